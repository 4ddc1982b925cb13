//! What events, properties and the like may be called.

use super::{Limits, Rule};

const RESERVED: [&str; 13] = [
    "date",
    "datetime",
    "distinct_id",
    "event",
    "events",
    "first_id",
    "id",
    "original_id",
    "properties",
    "second_id",
    "time",
    "user_id",
    "users",
];

/// The presets that the official SDKs send, without their `$`. No complete list is published.
const PRESETS: &str = "lib lib_version lib_method lib_detail lib_plugin_version is_login_id ip os \
    os_version model brand manufacturer screen_width screen_height screen_orientation viewport_width \
    viewport_height viewport_position wifi carrier network_type browser browser_version bot_name \
    app_id app_name app_version app_state device_id anonymization_id timezone_offset latitude longitude \
    geo_coordinate_system country province city url url_path url_query url_host title screen_name \
    referrer referrer_host referrer_title user_agent element_id element_name element_type \
    element_content element_class_name element_position element_selector element_path \
    element_target_url page_x page_y page_height event_duration resume_from_background is_first_time \
    is_first_day scene share_depth share_distinct_id share_url_path share_method \
    ios_install_source track_signup_original_id signup_time name search_keyword search_keyword_id";

/// Families such as `$utm_source` and `$latest_referrer`.
const PRESET_PREFIXES: [&str; 5] = ["utm_", "latest_", "first_", "identity_", "sf_"];

static IS_IN_NAME: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

#[inline]
pub fn is_well_formed(name: &str, limits: &Limits) -> bool {
    name.len() <= limits.name_length
        && name.bytes().next().is_some_and(|first| !first.is_ascii_digit())
        && name.bytes().all(|byte| IS_IN_NAME[usize::from(byte)])
}

/// Whether an event, a property or a type of item may have this name.
#[inline]
pub fn is_usable(name: &str, limits: &Limits) -> bool {
    is_well_formed(name, limits) && !is_reserved(name)
}

#[inline]
fn is_reserved(name: &str) -> bool {
    RESERVED.iter().any(|reserved| reserved.eq_ignore_ascii_case(name))
}

/// The rule that a property meets by its name alone.
pub fn judge_property(name: &str, limits: &Limits) -> Option<Rule> {
    let lower = name.to_ascii_lowercase();
    let is_preset = |bare: &str| {
        PRESETS.split_whitespace().any(|preset| preset == bare)
            || PRESET_PREFIXES.iter().any(|prefix| bare.starts_with(prefix))
            || limits.presets.iter().any(|preset| preset == name)
    };
    match &*lower {
        _ if !is_well_formed(name, limits) => Some(Rule::BadPropertyName),
        _ if is_reserved(name) => Some(Rule::ReservedName),
        _ if name == "event_duration" => Some(Rule::EventDuration),
        "event_id" | "device_id" => Some(Rule::MaybeReserved),
        _ if lower.starts_with("user_group") || lower.starts_with("user_tag") => {
            Some(Rule::MaybeReserved)
        }
        _ => name.strip_prefix('$').filter(|bare| !is_preset(bare)).map(|_| Rule::UnknownPreset),
    }
}
