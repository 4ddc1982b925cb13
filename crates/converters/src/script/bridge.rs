//! Carries values into JavaScript and back.

use rquickjs::{Array, Ctx, Exception, Function, IntoJs, Object, Result, Type, Value as Js};

use crate::{Value, number};

/// Beyond this a double does not tell one whole number from the next.
const MAX_EXACT: u64 = 1 << 53;

/// The functions that `row.js` exports.
pub struct Bridge<'c, 'js>(&'c Ctx<'js>);

const EXPORTS: [&str; 3] = ["run", "wrap", "unwrap"];

impl<'c, 'js> Bridge<'c, 'js> {
    pub fn store(ctx: &Ctx<'js>, exports: &Object<'js>) -> Result<()> {
        let functions: Result<Vec<Function<'js>>> =
            EXPORTS.into_iter().map(|name| exports.get(name)).collect();
        ctx.store_userdata(functions?).map(drop).map_err(|_| rquickjs::Error::Unknown)
    }

    pub fn of(ctx: &'c Ctx<'js>) -> Bridge<'c, 'js> {
        Bridge(ctx)
    }

    fn export(&self, name: &str) -> Function<'js> {
        let functions = self.0.userdata::<Vec<Function<'js>>>().expect("stored at the start");
        functions[EXPORTS.iter().position(|it| *it == name).expect("it is exported")].clone()
    }

    /// Runs the script. Gives `None` if it hands its argument back.
    pub fn run(&self, value: &Value<'_>) -> Result<Option<Value<'static>>> {
        let argument = self.to_js(value)?;
        let result: Js = self.export("run").call((argument.clone(),))?;
        // An array or a date can be changed in place.
        let is_untouched = result == argument && !matches!(value, Value::List(_) | Value::Date(_));
        if is_untouched { Ok(None) } else { self.to_value(result).map(Some) }
    }

    pub fn to_js(&self, value: &Value<'_>) -> Result<Js<'js>> {
        let ctx = self.0;
        let wrap = |kind: &str, content: Js<'js>| self.export("wrap").call((kind, content));
        match value {
            Value::Null => Ok(Js::new_null(ctx.clone())),
            Value::Text(text) => text.into_js(ctx),
            Value::Bool(flag) => flag.into_js(ctx),
            Value::Double(double) => double.into_js(ctx),
            Value::Long(long) if long.unsigned_abs() <= MAX_EXACT => long.into_js(ctx),
            Value::Long(long) => wrap("long", long.to_string().into_js(ctx)?),
            Value::Huge(digits) => wrap("long", digits.into_js(ctx)?),
            Value::Decimal(digits) => wrap("decimal", digits.into_js(ctx)?),
            Value::Date(instant) => wrap("date", instant.into_js(ctx)?),
            Value::Bytes(bytes) => wrap("bytes", (&**bytes).into_js(ctx)?),
            Value::List(list) => wrap("list", (&**list).into_js(ctx)?),
        }
    }

    pub fn to_value(&self, js: Js<'js>) -> Result<Value<'static>> {
        let refuse = |why: String| Exception::throw_type(self.0, &why);
        Ok(match js.type_of() {
            Type::Null | Type::Undefined => Value::Null,
            Type::Bool => Value::Bool(js.get()?),
            Type::String => Value::Text(js.get::<String>()?.into()),
            Type::Int | Type::Float => match js.get::<f64>()? {
                it if it.fract() == 0.0 && it.abs() <= MAX_EXACT as f64 => Value::Long(it as i64),
                it if it.is_finite() => Value::Double(it),
                it => return Err(refuse(format!("the result is {it}, not a finite number"))),
            },
            _ => {
                let pair: Array = self.export("unwrap").call((js,))?;
                let digits = || pair.get::<String>(1).map(Into::into);
                match &*pair.get::<String>(0)? {
                    "long" => number::whole(digits()?).map_err(refuse)?,
                    "decimal" => Value::Decimal(number::decimal(digits()?).map_err(refuse)?),
                    "date" => Value::Date(pair.get(1)?),
                    "bytes" => Value::Bytes(pair.get::<Vec<u8>>(1)?.into()),
                    _ => Value::List(pair.get::<Vec<String>>(1)?.into()),
                }
            }
        })
    }
}
