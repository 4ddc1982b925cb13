//! The rules by which a record keeps to a tracking plan.

use sareplay_core::path;

use super::top::{RecordKind, Top, text};
use super::tracking_plan::Table;
use super::{Judge, Rule, Verdict};

impl Judge {
    /// Goes by the properties that `verdict` says would be stored. Their types are judged already.
    pub(super) fn judge_by_plan<'a>(
        &mut self,
        top: &Top<'a>,
        kind: RecordKind,
        verdict: &mut Verdict<'a>,
    ) {
        let Some(plan) = &self.plan else { return };
        let (table, name) = (kind.table(), top.name(kind));
        verdict.name = name;
        let Some(section) = plan.section(table, &name.map(text).unwrap_or_default()) else {
            let field = if table == Table::Items { "item_type" } else { "event" };
            return verdict.find(Rule::UnplannedEvent, field, name);
        };
        self.is_present.clear();
        self.is_present.resize(section.required.len(), false);
        for index in 0..verdict.stored.len() {
            let (id, _, value) = verdict.stored[index];
            let property = &self.properties[id.index()];
            let rule = match property.column.and_then(|column| section.properties.get(&column)) {
                Some(planned) => {
                    if let Some(required) = planned.required {
                        self.is_present[required] = true;
                    }
                    planned.judge(value)
                }
                None => (!property.is_preset).then_some(Rule::UnplannedProperty),
            };
            if let Some(rule) = rule {
                verdict.find(rule, property.path(), Some(value));
            }
        }
        // Any other change of a profile or an item has only what changes.
        if table == Table::Events || top.sets_all() {
            for (name, _) in section.required.iter().zip(&self.is_present).filter(|(_, it)| !**it) {
                verdict.find(
                    Rule::MissingProperty,
                    format!("properties.{}", path::escape(name)),
                    None,
                );
            }
        }
    }
}
