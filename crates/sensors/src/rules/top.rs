//! The rules for a record's own fields: its type, IDs and names.

use std::borrow::Cow;

use sareplay_core::{Indexed, Kind, Value, path};
use sareplay_parser::string;

use super::tracking_plan::Table;
use super::{Limits, RepeatKey, Rule, Verdict, names};

/// What a record is, as far as the rules care.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum RecordKind {
    Track,
    Signup,
    /// With the least number of identities.
    Bind(usize),
    ProfileSet,
    ProfileIncrement,
    ProfileAppend,
    ProfileRemove,
    Item,
}

impl RecordKind {
    pub fn is_event(self) -> bool {
        matches!(self, RecordKind::Track | RecordKind::Signup | RecordKind::Bind(_))
    }

    pub fn table(self) -> Table {
        match self {
            RecordKind::Item => Table::Items,
            _ if self.is_event() => Table::Events,
            _ => Table::Users,
        }
    }

    fn named(name: &str, limits: &Limits) -> Option<RecordKind> {
        Some(match name {
            "track" | "track_installation" => RecordKind::Track,
            "track_signup" => RecordKind::Signup,
            "track_id_bind" if limits.id_binding => RecordKind::Bind(2),
            "track_id_unbind" if limits.id_binding => RecordKind::Bind(1),
            "profile_set" | "profile_set_once" => RecordKind::ProfileSet,
            "profile_increment" => RecordKind::ProfileIncrement,
            "profile_append" => RecordKind::ProfileAppend,
            "profile_unset" | "profile_delete" => RecordKind::ProfileRemove,
            "item_set" | "item_delete" => RecordKind::Item,
            _ if name.bytes().any(|byte| byte.is_ascii_uppercase()) => {
                return RecordKind::named(&name.to_ascii_lowercase(), limits);
            }
            _ => return None,
        })
    }
}

/// Whether records of this `type` are events.
#[inline]
pub fn is_event(kind: &str) -> bool {
    kind.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("track"))
}

/// The fields that the server reads. To it, null is absent.
#[derive(Default)]
pub struct Top<'a> {
    kind: Option<Value<'a>>,
    version: Option<Value<'a>>,
    event: Option<Value<'a>>,
    distinct_id: Option<Value<'a>>,
    original_id: Option<Value<'a>>,
    login_id: Option<Value<'a>>,
    anonymous_id: Option<Value<'a>>,
    item_id: Option<Value<'a>>,
    track_id: Option<Value<'a>>,
    identities: Option<Indexed<'a>>,
    pub item_type: Option<Value<'a>>,
    pub project: Option<Value<'a>>,
    pub time: Option<Value<'a>>,
    pub time_free: Option<Value<'a>>,
    pub flush_time: Option<Value<'a>>,
    pub lib: Option<Indexed<'a>>,
    pub properties: Option<Indexed<'a>>,
}

/// What the server makes of a value where it wants a string.
#[inline(always)]
pub fn text(value: Value<'_>) -> Cow<'_, str> {
    if value.kind() == Kind::String { string::decode(value.json()) } else { value.json().into() }
}

impl<'a> Top<'a> {
    pub fn of(record: Indexed<'a>) -> Top<'a> {
        let mut top = Top::default();
        record.for_each_member(
            #[inline(always)]
            |key, member| {
                let member = Some(member).filter(|member| member.value.kind() != Kind::Null);
                *match &*key {
                    "identities" => return top.identities = member,
                    "lib" => return top.lib = member,
                    "properties" => return top.properties = member,
                    "type" => &mut top.kind,
                    "version" => &mut top.version,
                    "event" => &mut top.event,
                    "distinct_id" => &mut top.distinct_id,
                    "original_id" => &mut top.original_id,
                    "login_id" => &mut top.login_id,
                    "anonymous_id" => &mut top.anonymous_id,
                    "_track_id" => &mut top.track_id,
                    "item_id" => &mut top.item_id,
                    "item_type" => &mut top.item_type,
                    "project" => &mut top.project,
                    "time" => &mut top.time,
                    "time_free" => &mut top.time_free,
                    "_flush_time" => &mut top.flush_time,
                    _ => return,
                } = member.map(|member| member.value);
            },
        );
        top
    }

    pub fn is_schema(&self) -> bool {
        self.version.and_then(Value::as_str).is_some_and(|version| version == "2.0")
    }

    /// Its event, its type of item, or else its type.
    pub fn name(&self, kind: RecordKind) -> Option<Value<'a>> {
        match kind.table() {
            Table::Events => self.event,
            Table::Items => self.item_type,
            Table::Users => self.kind,
        }
    }

    /// Whether it may be the first record of a user or an item.
    pub fn sets_all(&self) -> bool {
        let is = |name: &str| self.kind.is_some_and(|kind| text(kind).eq_ignore_ascii_case(name));
        is("profile_set") || is("item_set")
    }

    pub fn repeat_key(&self) -> Option<RepeatKey<'a>> {
        Some(RepeatKey { track_id: self.track_id?, project: self.project, user: self.distinct_id })
    }

    /// Gives `None` if the type is not known, in which case these rules do not apply.
    pub fn judge(&self, limits: &Limits, verdict: &mut Verdict<'a>) -> Option<RecordKind> {
        let Some(kind) = self.kind.and_then(|name| RecordKind::named(&text(name), limits)) else {
            verdict.find(self.kind.map_or(Rule::NoType, |_| Rule::UnknownType), "type", self.kind);
            return None;
        };
        if kind.is_event() {
            self.judge_event(kind, limits, verdict);
        }
        if kind == RecordKind::Item {
            let judge = |name| names::judge_item_type(&text(name), limits);
            if let Some(rule) = self.item_type.map_or(Some(Rule::NoItemType), judge) {
                verdict.find(rule, "item_type", self.item_type);
            }
            if self.item_id.is_none_or(|id| text(id).is_empty()) {
                verdict.find(Rule::NoItemId, "item_id", self.item_id);
            }
        } else {
            self.judge_ids(kind, limits, verdict);
            self.judge_identities(kind, limits, verdict);
        }
        let is_misnamed =
            |name: Cow<'_, str>| !name.is_empty() && !names::is_well_formed(&name, limits);
        if self.project.map(text).is_some_and(is_misnamed) {
            verdict.find(Rule::BadProjectName, "project", self.project);
        }
        Some(kind)
    }

    fn judge_event(&self, kind: RecordKind, limits: &Limits, verdict: &mut Verdict<'a>) {
        let rule = match self.event.map(text).as_deref() {
            None => Some(Rule::NoEvent),
            Some("$SignUp") if kind != RecordKind::Signup => Some(Rule::LinkAsPlainEvent),
            Some("$BindID") if kind != RecordKind::Bind(2) => Some(Rule::LinkAsPlainEvent),
            Some("$UnbindID") if kind != RecordKind::Bind(1) => Some(Rule::LinkAsPlainEvent),
            Some(name) => names::judge_event(name, limits),
        };
        if let Some(rule) = rule {
            verdict.find(rule, "event", self.event);
        }
    }

    fn judge_ids(&self, kind: RecordKind, limits: &Limits, verdict: &mut Verdict<'a>) {
        let mut judge = |field, id: Option<Value<'a>>, missing, long| {
            let rule = match id {
                Some(id) if is_too_long(id, limits) => long,
                Some(id) if id.kind() != Kind::String => Rule::IdNotString,
                Some(id) if id.json() != "\"\"" => return,
                _ => missing,
            };
            verdict.find(rule, field, id);
        };
        judge("distinct_id", self.distinct_id, Rule::NoDistinctId, Rule::LongDistinctId);
        if kind == RecordKind::Signup {
            judge("original_id", self.original_id, Rule::NoOriginalId, Rule::LongOriginalId);
            if self.original_id.is_some()
                && self.original_id.map(text) == self.distinct_id.map(text)
            {
                verdict.find(Rule::SignupToItself, "original_id", self.original_id);
            }
        }
    }

    fn judge_identities(&self, kind: RecordKind, limits: &Limits, verdict: &mut Verdict<'a>) {
        let mut count = 0;
        if let Some(identities) = self.identities {
            if !identities.is_object() {
                verdict.find(Rule::BadIdentity, "identities", Some(identities.value));
            }
            identities.for_each_member(|name, Indexed { value, .. }| {
                count += 1;
                let (field, mirror) = match &*name {
                    "$identity_login_id" => ("login_id", self.login_id),
                    "$identity_anonymous_id" => ("anonymous_id", self.anonymous_id),
                    _ => ("", None),
                };
                if mirror.is_some_and(|mirror| text(mirror) != text(value)) {
                    verdict.find(Rule::IdentityMismatch, field, mirror);
                }
                let is_named_well = !field.is_empty() || names::is_usable(&name, limits);
                let is_text = value.kind() == Kind::String && value.json() != "\"\"";
                if !is_named_well || !is_text || is_too_long(value, limits) {
                    verdict.find(
                        Rule::BadIdentity,
                        format!("identities.{}", path::escape(&name)),
                        Some(value),
                    );
                }
            });
        }
        if matches!(kind, RecordKind::Bind(least) if count < least) {
            verdict.find(
                Rule::BindWithoutIdentities,
                "identities",
                self.identities.map(|all| all.value),
            );
        }
    }
}

/// The server is in Java, to which an emoji is two characters.
#[inline]
fn is_too_long(id: Value<'_>, limits: &Limits) -> bool {
    id.json().len() > limits.id_length && text(id).encode_utf16().count() > limits.id_length
}
