//! The page for a [`Report`]. Its script draws it from the data that is made here.

use std::collections::BTreeMap;

use sareplay_core::{Json, Patterns, Value};
use sareplay_report::terminal::readable;
use serde_json::{Value as Data, json};

use crate::leaves::for_each_leaf;
use crate::text::stage_label;
use crate::{Example, Report};

impl Report {
    /// The report for a review. It needs a [`Lens`](crate::Lens) that is detailed.
    pub fn to_html(&self, title: &str) -> String {
        let shares = self.groups.iter().flat_map(|group| {
            group.events.iter().map(move |share| {
                json!({
                    "path": group.path,
                    "kind": group.kind,
                    "stage": stage_label(group.stage.clone(), group.is_old_stage),
                    "event": share.event,
                    "count": share.count,
                    "examples": Vec::from_iter(share.examples.iter().map(|it| example(&group.path, it, &self.ignored))),
                })
            })
        });
        let rejects = self.refusals.iter().map(|refusal| {
            json!([
                refusal.place.to_string(),
                refusal.stage.as_deref().unwrap_or("read"),
                refusal.reason,
                refusal.start
            ])
        });
        let data = json!({"records": self.records, "shares": Vec::from_iter(shares), "rejects": Vec::from_iter(rejects)});
        // Without `<`, nothing in the data can end its element.
        let data = data.to_string().replace('<', "\\u003c");
        let (markup, script) = (include_str!("changes.html"), include_str!("changes.js"));
        let body = format!(
            "{markup}<script type=\"application/json\" id=\"data\">{data}</script>\n<script>\n{script}</script>\n"
        );
        sareplay_report::html::page(title, &body)
    }
}

/// The two records side by side: for each field its path, its two values, and whether they differ.
fn example(path: &str, example: &Example, ignored: &Patterns) -> Data {
    let (root, sides) = match [&example.old_record, &example.new_record] {
        records @ [Some(_), Some(_)] => ("", records),
        _ => (path, [&example.before, &example.after]),
    };
    let mut fields: BTreeMap<String, [Option<Value<'_>>; 2]> = BTreeMap::new();
    for (side, value) in sides.into_iter().enumerate() {
        if let Some(value) = value.as_ref().map(Json::value) {
            for_each_leaf(value, &mut root.to_owned(), &mut |path, leaf| {
                fields.entry(path.to_owned()).or_default()[side] = Some(leaf)
            });
        }
    }
    fields.retain(|path, _| !ignored.matches(path));
    let rows = fields.into_iter().map(|(path, [before, after])| {
        json!([path, before.map(readable), after.map(readable), before != after])
    });
    let places = [Some(&example.place), example.new_place.as_ref()].into_iter().flatten();
    json!({"places": Vec::from_iter(places.map(ToString::to_string)), "rows": Vec::from_iter(rows)})
}
