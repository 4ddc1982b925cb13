//! The *flat table* of records: a row for each, with the top-level fields and then a column for each
//! property. These are the rules by which one is written, and read back.

pub mod csv;

/// The columns that every flat table starts with.
const FIRST: [&str; 3] = ["type", "event", "distinct_id"];
/// The columns between those and this one are top-level fields, whatever their names.
const TIME: &str = "time";
/// These are top-level fields wherever they stand.
const RESERVED: [&str; 8] = [
    "original_id",
    "project",
    "identities",
    "lib",
    "time_free",
    "_track_id",
    "_flush_time",
    "properties",
];
/// So are these, in a table that another program has laid out.
const USUAL: [&str; 4] = ["login_id", "anonymous_id", "item_type", "item_id"];
const PREFIX: &str = "properties.";

/// What a column holds.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub enum Field {
    /// A member of the record itself.
    Top(String),
    /// A member of its `properties`.
    Property(String),
}

/// The name and the field of each column, for records that have these `fields`.
pub fn lay_out(fields: &[Field]) -> Vec<(String, Field)> {
    let tops =
        fields.iter().filter_map(|it| if let Field::Top(name) = it { Some(&**name) } else { None });
    let unknown = tops.clone().filter(|name| !is_reserved(name));
    let known = RESERVED.into_iter().filter(|&name| tops.clone().any(|top| top == name));
    let tops = Vec::from_iter(FIRST.into_iter().chain(unknown).chain([TIME]).chain(known));

    let mut columns = Vec::from_iter(tops.iter().map(|&it| (it.into(), Field::Top(it.into()))));
    for field in fields {
        let Field::Property(name) = field else { continue };
        // To SQL, names differ by more than case.
        let clashes = is_reserved(name)
            || name.is_empty()
            || name.starts_with(PREFIX)
            || tops.iter().any(|top| top.eq_ignore_ascii_case(name));
        columns.push(([if clashes { PREFIX } else { "" }, name].concat(), field.clone()));
    }
    columns
}

/// The reverse of [`lay_out`].
pub fn fields_of(names: &[String]) -> Vec<Field> {
    let is_ours = names.first_chunk::<3>().is_some_and(|first| *first == FIRST);
    let time = names.iter().position(|name| name == TIME).filter(|_| is_ours);
    let field = |(index, name): (usize, &String)| {
        let is_top = time.map_or_else(|| USUAL.contains(&&**name), |time| index < time);
        if is_top || is_reserved(name) {
            Field::Top(name.clone())
        } else {
            Field::Property(name.strip_prefix(PREFIX).unwrap_or(name).to_owned())
        }
    };
    names.iter().enumerate().map(field).collect()
}

fn is_reserved(name: &str) -> bool {
    name == TIME || FIRST.contains(&name) || RESERVED.contains(&name)
}

#[cfg(test)]
mod tests {
    use super::{Field, fields_of, lay_out};

    #[test]
    fn each_name_leads_back_to_its_field() {
        let tops = ["lib", "item_id", "event", "properties.a"].map(|it| Field::Top(it.into()));
        let properties = ["price", "Item_ID", "project", "", "properties.b", "login_id"];
        let fields = [&tops[..], &properties.map(|it| Field::Property(it.into()))].concat();
        let (names, fields): (Vec<_>, Vec<_>) = lay_out(&fields).into_iter().unzip();
        assert_eq!(
            names.join(","),
            "type,event,distinct_id,item_id,properties.a,time,lib,price,properties.Item_ID,\
             properties.project,properties.,properties.properties.b,login_id"
        );
        assert_eq!(fields_of(&names), fields);
    }
}
