//! Every rule, with what it costs and how to mend it.

use serde::Serialize;

use super::Limits;

/// What the server does about a rule, from the worst.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    /// It discards the record.
    Reject,
    /// It discards the property, or the link between two IDs.
    Drop,
    /// It discards the end of the value.
    Cut,
    /// It may store the record, but the tracking plan does not allow it.
    Plan,
    /// It stores the property under another name.
    Rename,
    /// It stores the event at another time.
    Shift,
    /// It stores the value in another form.
    Rewrite,
    /// What it does is not confirmed.
    Warn,
}

impl Effect {
    /// Whether data is lost.
    pub fn is_loss(self) -> bool {
        self <= Effect::Cut
    }

    /// The word for it.
    pub fn name(self) -> &'static str {
        ["reject", "drop", "cut", "plan", "rename", "shift", "rewrite", "warn"][self as usize]
    }
}

macro_rules! rules {
    ($($rule:ident, $effect:ident, $code:literal, $cure:literal;)+) => {
        /// One way in which a record falls short.
        #[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd, serde::Deserialize, Serialize)]
        #[non_exhaustive]
        pub enum Rule {
            $(#[doc = $cure] $rule,)+
        }

        impl Rule {
            /// What the server does.
            pub fn effect(self) -> Effect {
                match self { $(Rule::$rule => Effect::$effect,)+ }
            }

            /// The server's error code in capitals or, where it has none, ours in small letters.
            pub fn code(self) -> &'static str {
                match self { $(Rule::$rule => $code,)+ }
            }

            fn cure_template(self) -> &'static str {
                match self { $(Rule::$rule => $cure,)+ }
            }
        }
    };
}

impl Rule {
    /// Whether it takes a tracking plan to meet it.
    pub fn is_of_plan(self) -> bool {
        self.effect() == Effect::Plan
            || matches!(self, Rule::PlannedWrongType | Rule::PlannedCaseClash)
    }

    /// What is wrong, and how to mend it for a server with these `limits`.
    pub fn cure(self, limits: &Limits) -> String {
        let values: [(&str, &dyn ToString); 12] = [
            ("{id_length}", &limits.id_length),
            ("{name_length}", &limits.name_length),
            ("{string_bytes}", &limits.string_bytes),
            ("{item_string_bytes}", &limits.item_string_bytes),
            ("{list_length}", &limits.list_length),
            ("{element_bytes}", &limits.element_bytes),
            ("{number}", &format!("{:e}", limits.number)),
            ("{decimals}", &limits.decimals),
            ("{properties}", &limits.properties),
            ("{front_end_days}", &limits.front_end_days),
            ("{back_end_days}", &limits.back_end_days),
            ("{future_hours}", &limits.future_hours),
        ];
        let mut cure = self.cure_template().to_owned();
        for (name, value) in values {
            if cure.contains(name) {
                cure = cure.replace(name, &value.to_string());
            }
        }
        cure
    }
}

rules! {
    NotJson, Reject, "PARSE_JSON_LOG_FAILED", "The line is no JSON object. Mend whatever wrote it.";
    NoType, Reject, "TYPE_IS_NULL", "Set `type`, as to track or profile_set.";
    UnknownType, Reject, "TYPE_IS_INVALID", "Use a `type` that the server knows, such as track or profile_set.";
    BindWithoutIdentities, Reject, "TYPE_IS_INVALID", "Give a bind two `identities` or more, and an unbind one.";
    NoDistinctId, Reject, "DISTINCT_ID_IS_NULL", "Set `distinct_id` to a string that is not empty.";
    LongDistinctId, Reject, "DISTINCT_ID_TOO_LONG", "Shorten the ID to {id_length} characters, or hash it.";
    NoOriginalId, Reject, "TRACK_SIGNUP_WITHOUT_ORIGINAL_ID", "Set `original_id` to the user's anonymous ID.";
    LongOriginalId, Reject, "ORIGINAL_ID_TOO_LONG", "Shorten the ID to {id_length} characters, or hash it.";
    SignupToItself, Reject, "signup_to_itself", "A signup links two different IDs. Drop this one.";
    NoEvent, Reject, "TRACK_WITHOUT_EVENT", "Set `event`.";
    BadEventName, Reject, "EVENT_NAME_INVALID", "Use letters, digits and _, with no digit first and no reserved word.";
    LongEventName, Reject, "EVENT_NAME_INVALID", "Shorten the name to {name_length} characters.";
    NoItemId, Reject, "ITEM_ID_IS_NULL", "Set `item_id`.";
    NoItemType, Reject, "ITEM_TYPE_IS_NULL", "Set `item_type`.";
    BadItemType, Reject, "ITEM_TYPE_INVALID", "Use letters, digits and _, with no digit first and no reserved word.";
    LongItemType, Reject, "ITEM_TYPE_INVALID", "Shorten the name to {name_length} characters.";
    BadProjectName, Reject, "PROJECT_NOT_EXIST", "No project can have this name. Use the project's English name.";
    TimeNotNumeric, Reject, "TIME_IS_NULL", "Give `time` in milliseconds since the epoch.";
    TimeOutOfRange, Reject, "TIME_IS_INVALID", "Give `time` in milliseconds since the epoch, from September 2001 on.";
    TooOld, Reject, "EXPIRED_RECORD", "The event is too old: over {front_end_days} days from an app or a browser, or {back_end_days} from a server. Set `time_free` to true.";
    TooNew, Reject, "EXPIRED_RECORD", "The event is over {future_hours} h in the future. Check the sender's clock and time zone.";
    PropertiesNotObject, Reject, "INIT_FAILED", "Make `properties` an object, and {} if there are none.";
    BadPropertyName, Reject, "PROPERTY_NAME_INVALID", "Rename it, to letters, digits and _ with no digit first.";
    LongPropertyName, Reject, "PROPERTY_NAME_INVALID", "Shorten the name to {name_length} characters.";
    ElementNotString, Reject, "VALUE_IN_LIST_MUST_BE_STRING", "Make every element a string.";
    LongList, Reject, "LIST_ELEMENT_SIZE_EXCEED", "Shorten the list to {list_length} elements.";
    AppendNotList, Reject, "PROPERTY_IN_PROFILE_APPEND_MUST_BE_LIST", "Make it a list, or use profile_set.";
    IncrementNotNumber, Reject, "PROPERTY_IN_PROFILE_INCREMENT_MUST_BE_NUMBER", "Make it a number, or use profile_set.";
    WrongType, Reject, "PROPERTY_WITH_WRONG_TYPE", "The first value fixed the type. Convert this one, or rename it.";
    PresetWrongType, Reject, "PROPERTY_WITH_WRONG_TYPE", "This preset is a number or a boolean on every server, and the text is not one. Convert it, or use a name of your own.";
    CaseClash, Reject, "name_differs_by_case", "Names may not differ only by case. Rename it to the first spelling.";
    PlannedWrongType, Reject, "PROPERTY_WITH_WRONG_TYPE", "The server has the plan's type, which this value cannot become. Convert it, or rename it.";
    PlannedCaseClash, Reject, "name_differs_by_case", "The server has this name in the plan's spelling, and names may not differ only by case. Rename it.";
    NumberOverflow, Drop, "NUMBER_PROPERTY_OVERFLOW", "The number is beyond {number}. Send it as a string.";
    ObjectValue, Drop, "PROPERTY_TYPE_UNKNOWN", "Objects are not stored. Flatten it, or send it as a string.";
    LinkAsPlainEvent, Drop, "link_as_plain_event", "It links nobody. Give $SignUp the `type` track_signup, $BindID track_id_bind, and $UnbindID track_id_unbind.";
    LongString, Cut, "string_too_long", "Shorten it to {string_bytes} bytes, or {item_string_bytes} in an item, or have the server's limit raised.";
    LongElement, Cut, "element_too_long", "Shorten the list's elements to {element_bytes} bytes.";
    TextAfterRecord, Cut, "text_after_record", "LogAgent ignores what follows the record. Write one record a line.";
    UnplannedEvent, Plan, "unplanned_event", "The plan lacks this event, or this type of item. Add it there, or drop it.";
    UnplannedProperty, Plan, "unplanned_property", "The plan lacks this property here. Add it there, or remove it.";
    MissingProperty, Plan, "missing_property", "The plan requires this property. Set it, or make it optional there.";
    PlannedTypeDiffers, Plan, "wrong_type", "The plan gives it another type, so the server may convert or refuse it. Convert it, as with CAST in `compute`.";
    UnplannedValue, Plan, "value_not_allowed", "It is not among the plan's `values`. Mend it, or add it there.";
    PatternMismatch, Plan, "pattern_mismatch", "It does not match the plan's `pattern`. Mend the one or the other.";
    ReservedName, Rename, "reserved_name", "It gets a leading _, and newer servers may not store it. Rename it.";
    EventDuration, Rename, "event_duration", "It becomes $event_duration. Rename it if it means something else.";
    NoTime, Shift, "time_missing", "The event gets the time of its arrival. Set `time`.";
    TimeInSeconds, Shift, "time_in_seconds", "It is multiplied by 1000. Give milliseconds.";
    StaleFlushTime, Shift, "stale_flush_time", "The event is moved by the age of `_flush_time`. Remove that field.";
    IdNotString, Rewrite, "id_not_string", "It becomes its JSON text. Send a string.";
    NullProperty, Rewrite, "null_removed", "Nulls are left out. Set a default if one is meant.";
    ControlCharacter, Rewrite, "control_character", "Line feeds and U+0000 to U+0004 become spaces.";
    ExtraDecimals, Rewrite, "extra_decimals", "Only {decimals} decimals are stored. Use a smaller unit.";
    IosSpelling, Rewrite, "ios_spelling", "It becomes iOS.";
    IpOnNonEvent, Rewrite, "ip_on_non_event", "Only events keep $ip.";
    NumberToString, Rewrite, "type_changes", "The first value fixed the type as a string, so this becomes its text.";
    TypeChanges, Warn, "type_changes", "The first value fixed the type, and this may be converted or refused. Convert it, as with CAST in `compute`.";
    MaybeReserved, Warn, "reserved_name", "The manual reserves this name, though LogAgent lets it pass. Rename it.";
    UnknownPreset, Warn, "PRESET_PROPERTY_NAME_INVALID", "A $ name is stored only if it is a preset. Check its spelling, drop the $, or list it in `presets`.";
    UnknownPresetEvent, Warn, "preset_event_unknown", "A $ name is for the vendor's own events. Drop the $, or list it in `presets`.";
    PresetTypeDiffers, Warn, "preset_type", "This preset has another type on every server, so this may be converted or refused. Convert it, as with CAST in `compute`.";
    RepeatedTrackId, Warn, "CONTENT_DUPLICATE", "A record shortly before has this `_track_id`, so this one may be discarded as a repeat. If they are one event, drop the repeats with `dedupe`. If not, remove the field.";
    BadIdentity, Warn, "identity_invalid", "An identity needs a valid name and a string of 1 to {id_length} characters.";
    IdentityMismatch, Warn, "identity_mismatch", "It disagrees with its mirror in `identities`. Change both together.";
    TooManyProperties, Warn, "too_many_properties", "The project is over its limit of {properties} properties. Keep data out of names.";
}
