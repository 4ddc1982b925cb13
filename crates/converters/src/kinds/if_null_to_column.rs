use super::{Built, Convert, Kind};
use crate::param::Param;
use crate::{Fault, Row, Scope, Value};

pub const KIND: Kind = Kind {
    name: "IfNull2Column",
    summary: "An empty value becomes that of the earlier column `targetColumnName`.",
    keys: &["targetColumnName"],
    examples: &[(r#"{"targetColumnName":"earlier"}"#, Value::Null)],
    build,
};

struct IfNull2Column(String);

fn build(param: Param<'_>, scope: Scope<'_>) -> Built {
    let target =
        param.words("targetColumnName")?.ok_or("`targetColumnName` is missing")?.into_owned();
    if scope.earlier.is_some_and(|earlier| !earlier.contains(&target)) {
        return Err(format!("no column `{target}` comes before this one; move it up"));
    }
    Ok(Box::new(IfNull2Column(target)))
}

impl Convert for IfNull2Column {
    fn apply<'a>(&'a self, value: &mut Value<'a>, row: &mut dyn Row) -> Result<(), Fault> {
        if value.is_empty() {
            value.set(row.get(&self.0).into_owned());
        }
        Ok(())
    }
}
