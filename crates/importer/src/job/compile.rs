//! The mapping that the writer of a job stands for. Its columns are the writer's slots.

use std::sync::Arc;

use sareplay_core::Clock;
use sareplay_tables::infer::Spelling;

use super::writer::{
    Column, EVENT_NAME, IS_LOGIN_ID, Key, LIB, LIB_VERSION, PROJECT, RecordType, TIME, TIME_FREE,
    TOKEN, Writer,
};
use crate::identities::Identities;
use crate::mapping::{Form, IfEmpty, Member, RowMapping, constant, constant_text, joined};

/// The server picks its time window by `$lib`, so records stay those of the Java SDK.
const LIB_BLOCK: &str = r#"{"$lib":"Java","$lib_version":"3.2.0","$lib_method":"code","$lib_detail":"sareplay##job##job##1"}"#;

impl Writer {
    pub fn mapping(&self, clock: &Clock, is_of_file: bool) -> RowMapping {
        let zone = clock.zone().clone();
        RowMapping {
            columns: self.slots.iter().map(|slot| slot.name.clone()).collect(),
            fields: joined(self.fields()),
            properties: joined(self.properties()),
            spelling: Arc::new(Spelling { decimal_mark: None, date_format: None, zone }),
            has_dressed_ids: is_of_file,
            skips_placeholders: false,
        }
    }

    fn fields(&self) -> Vec<Member> {
        let of_type = |name| Member::Constant(constant_text("type", name));
        let event = |name| Member::Constant(constant_text("event", name));
        let mut fields = Vec::new();
        match &self.record {
            RecordType::Track { event, needs_time, .. } => {
                let usual = IfEmpty::Write(constant_text("event", event));
                fields.extend([
                    of_type("track"),
                    self.special("event", EVENT_NAME, Form::JobName, usual),
                ]);
                fields.extend(self.user(if *needs_time { IfEmpty::Reject } else { IfEmpty::Now }));
            }
            RecordType::User { .. } => {
                fields.push(of_type("profile_set"));
                fields.extend(self.user(IfEmpty::Now));
            }
            RecordType::Bind => {
                fields.extend([of_type("track_id_bind"), event("$BindID")]);
                fields.extend(self.user(IfEmpty::Now));
            }
            RecordType::Unbind => {
                fields.extend([of_type("track_id_unbind"), event("$UnbindID")]);
                fields.extend(self.user(IfEmpty::Now));
            }
            RecordType::Item { item_type, is_deleted } => {
                let item_type = match item_type {
                    Ok(slot) => Member::column("item_type", *slot, Form::JobName, IfEmpty::Reject),
                    Err(name) => Member::Constant(constant_text("item_type", name)),
                };
                let kind = of_type(if *is_deleted { "item_delete" } else { "item_set" });
                fields.extend([kind, item_type, self.key("item_id"), Member::Now]);
            }
        }
        fields.extend([
            self.special("project", PROJECT, Form::String, IfEmpty::LEAVE_OUT),
            self.special("token", TOKEN, Form::String, IfEmpty::LEAVE_OUT),
            Member::Constant(constant("lib", LIB_BLOCK)),
        ]);
        fields
    }

    fn user(&self, without_time: IfEmpty) -> [Member; 4] {
        // To the server, even false lifts the window.
        let time_free =
            if self.is_time_free { constant("time_free", "true") } else { String::new() };
        [
            self.key("distinct_id"),
            self.special("time", TIME, Form::Date, without_time),
            Member::TrackId,
            self.special("time_free", TIME_FREE, Form::Switch, IfEmpty::Write(time_free)),
        ]
    }

    fn key(&self, name: &str) -> Member {
        match &self.key {
            Key::Id(slot) => Member::column(name, *slot, Form::Id, IfEmpty::Reject),
            Key::Identities(_) => Member::Identities(self.identities()),
        }
    }

    fn identities(&self) -> Identities {
        let counts = match self.record {
            RecordType::Bind => 2..=usize::MAX,
            RecordType::Unbind => 1..=1,
            _ => 1..=usize::MAX,
        };
        let mut identities = Identities::new(true, counts);
        if let Key::Identities(all) = &self.key {
            for (name, source) in all {
                identities.add(name, source.clone()).expect("the job was checked");
            }
        }
        identities
    }

    /// A member from a slot that the job may have excluded, or may never fill.
    fn special(&self, name: &str, slot: usize, form: Form, if_empty: IfEmpty) -> Member {
        // A script can fill any slot.
        let fills = |column: &Column| column.slot == slot || column.converters.has_script();
        let is_empty = self.slots[slot].is_excluded
            || !(slot == IS_LOGIN_ID || self.columns.iter().any(fills));
        match if_empty {
            IfEmpty::Write(text) if is_empty => Member::Constant(text),
            IfEmpty::Now if is_empty => Member::Now,
            if_empty => Member::column(name, slot, form, if_empty),
        }
    }

    fn properties(&self) -> Vec<Member> {
        let is_event =
            matches!(self.record, RecordType::Track { .. } | RecordType::Bind | RecordType::Unbind);
        let slots = self.slots.iter().enumerate().filter(|(_, slot)| slot.is_property);
        let members = slots.map(|(index, slot)| {
            if index == IS_LOGIN_ID
                && let Some(flag) = self.identities().login_flag()
            {
                return flag;
            }
            let usual = match index {
                LIB if is_event => constant_text(&slot.name, "Java"),
                LIB_VERSION if is_event => constant_text(&slot.name, "3.2.0"),
                _ => String::new(),
            };
            self.special(&slot.name, index, Form::Any, IfEmpty::Write(usual))
        });
        members.collect()
    }
}
