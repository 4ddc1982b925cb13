use serde::Deserialize;

/// The limits of one server. The defaults are the vendor's.
#[derive(Clone, Debug, Deserialize, serde::Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// The most characters in a user's ID.
    pub id_length: usize,
    /// The most characters in a name.
    pub name_length: usize,
    /// The most bytes in a string.
    pub string_bytes: usize,
    /// The most bytes in a string of an item.
    pub item_string_bytes: usize,
    /// The most elements in a list.
    pub list_length: usize,
    /// The most bytes in an element of a list.
    pub element_bytes: usize,
    /// The largest size of a number.
    pub number: f64,
    /// How many decimals of a number are stored.
    pub decimals: u8,
    /// The most properties in a project.
    pub properties: usize,
    /// How old an event from a browser or an app may be.
    pub front_end_days: u32,
    /// How old an event from a server may be.
    pub back_end_days: u32,
    /// How far ahead an event may be.
    pub future_hours: u32,
    /// How far ahead an event with `time_free` may be.
    pub time_free_future_days: u32,
    /// How far off `_flush_time` may be before the event is moved.
    pub clock_skew_seconds: u32,
    /// Whether the server knows `track_id_bind` and `track_id_unbind`.
    pub id_binding: bool,
    /// Further `$` properties and events that the server knows.
    pub presets: Vec<String>,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            id_length: 255,
            name_length: 100,
            string_bytes: 1024,
            item_string_bytes: 1 << 20,
            list_length: 500,
            element_bytes: 255,
            number: 9e15,
            decimals: 3,
            properties: 2000,
            front_end_days: 10,
            back_end_days: 730,
            future_hours: 1,
            time_free_future_days: 365,
            clock_skew_seconds: 60,
            id_binding: true,
            presets: Vec::new(),
        }
    }
}
