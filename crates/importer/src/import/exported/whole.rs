//! A whole record from a server's `event_topic`, or from a query with `format=event_json`.

use sareplay_core::Value;
use sareplay_parser::string;
use sareplay_sensors::is_event;

use super::schema::{ADDED_PROPERTIES, ORIGINAL_ID};

/// The fields that the server has added.
const ADDED: [&str; 7] =
    ["user_id", "project_id", "recv_time", "map_id", "extractor", "ngx_ip", "error_type"];

/// Appends `record` as it was sent. It gets the `project` if it names none.
pub fn write(record: Value<'_>, project: Option<&str>, out: &mut String) -> Result<(), String> {
    let members = Vec::from_iter(record.members());
    let get = |key: &str| members.iter().rfind(|(it, _)| it == key).map(|&(_, value)| value);
    let text = |key| get(key).and_then(Value::as_str).filter(|text| !text.is_empty());
    let properties = get("properties").expect("it has them");
    let kind = text("type").ok_or("type: it is missing, and the record needs it")?;
    let is_signup =
        kind == "track_signup" || (kind == "track" && text("event").as_deref() == Some("$SignUp"));

    out.push('{');
    let is_replaced = |key: &str| match key {
        "properties" => true,
        "type" | "original_id" => is_signup,
        "time_free" => is_event(&kind),
        "project" => project.is_some() && text("project").is_none(),
        _ => ADDED.contains(&key),
    };
    members
        .iter()
        .filter(|(key, _)| !is_replaced(key))
        .for_each(|(key, it)| push(key, it.json(), out));
    if is_signup {
        let original =
            get("original_id").filter(|it| it.json() != "null").or(properties.get(ORIGINAL_ID));
        let original = original.ok_or("original_id: it is missing, and a signup needs it")?;
        push("type", r#""track_signup""#, out);
        push("original_id", original.json(), out);
    }
    if is_event(&kind) {
        push("time_free", "true", out);
    }
    if let Some(project) = project.filter(|_| is_replaced("project")) {
        push("project", &format!("\"{project}\""), out);
    }
    out.push_str(r#""properties":{"#);
    for (key, value) in properties.members() {
        if key != ORIGINAL_ID && !ADDED_PROPERTIES.contains(&&*key) {
            push(&key, value.json(), out);
        }
    }
    out.truncate(out.strip_suffix(',').unwrap_or(out).len());
    out.push_str("}}");
    Ok(())
}

fn push(key: &str, json: &str, out: &mut String) {
    string::encode(key, out);
    out.extend([":", json, ","]);
}
