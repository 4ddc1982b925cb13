use super::Kind;
use crate::Value;

pub const KIND: Kind = Kind {
    name: "IfElse",
    summary: "Runs the JavaScript in `if`, and then that in `value` or in `else`. `sharedPool` runs \
        once before them. See [Scripts](#scripts).",
    keys: &["if", "value", "else", "sharedPool"],
    examples: &[
        (
            r#"{"if":"return value > 3","value":"return value * 1000","else":"return null"}"#,
            Value::Long(5),
        ),
        (
            r#"{"else":"return twice(resolvedValues.earlier)","sharedPool":"function twice(s) { return s + s }"}"#,
            Value::Null,
        ),
    ],
    #[cfg(feature = "scripts")]
    build: |param, scope| Ok(Box::new(crate::script::Script::new(param, scope)?)),
    #[cfg(not(feature = "scripts"))]
    build: |_, _| Err(sareplay_core::NotBuilt { what: "scripts", feature: "scripts" }.to_string()),
};
