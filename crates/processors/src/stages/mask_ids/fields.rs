//! Which fields hold IDs: by the names that the SDKs' sources and the server's exports give them,
//! and by the stage's settings.

use sareplay_core::{Path, path};

/// What a field holds.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Holds {
    /// Anything, and so perhaps copies of IDs.
    Anything,
    /// The name of an event, which may have a copy too.
    Name,
    /// An ID in each string and number.
    Ids,
    /// `idfa=…##idfv=…`.
    DeviceList,
    /// The same in base64.
    EncodedDeviceList,
    /// What says where and when the record is stored. An ID that is equal to it is so by chance.
    Routing,
}

/// These keys hold IDs wherever they are.
const IDS: [&str; 6] = ["distinct_id", "login_id", "anonymous_id", "identities", "user_id", "ip"];
/// These do only in the record itself.
const TOP_LEVEL_IDS: [&str; 6] =
    ["original_id", "first_id", "second_id", "map_id", "ngx_ip", "device_id"];
const ROUTING: [&str; 6] = ["type", "project", "time", "otime", "_flush_time", "_track_id"];
const PRESET_IDS: [&str; 28] = [
    "$ip",
    "$device_id",
    "$device_id_list",
    "$anonymization_id",
    "$mac_serial_id",
    "$idfa",
    "$idfv",
    "$imei",
    "$meid",
    "$imsi",
    "$mac",
    "$android_id",
    "$oaid",
    "$gaid",
    "$dvid",
    "$distinct_id",
    "$login_id",
    "$anonymous_id",
    "$track_signup_original_id",
    "$share_distinct_id",
    "$latest_share_distinct_id",
    "$mp_id",
    "$mp_openid",
    "$mp_unionid",
    "$sf_internal_login_id",
    "$sf_internal_anonymous_id",
    "$latest_wx_ad_click_id",
    "$asa_adservices_info",
];
/// So does any key that starts with one of these.
const ID_PREFIXES: [&str; 2] = ["$identity_", "$app_push_id_"];
const DEVICE_LISTS: [&str; 3] =
    ["$ios_install_source", "$android_install_source", "$channel_device_info"];
const ENCODED_DEVICE_LIST: &str = "$ad_device_info";

impl Holds {
    /// What the member `key` holds.
    #[inline]
    pub fn of(key: &str, is_top_level: bool) -> Holds {
        if key.starts_with('$') {
            return Holds::of_preset(key);
        }
        match key {
            _ if is_among(key, IDS) => Holds::Ids,
            _ if !is_top_level => Holds::Anything,
            _ if is_among(key, TOP_LEVEL_IDS) => Holds::Ids,
            _ if is_among(key, ROUTING) => Holds::Routing,
            "event" => Holds::Name,
            _ => Holds::Anything,
        }
    }

    #[inline]
    fn of_preset(key: &str) -> Holds {
        match key {
            _ if ID_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) => Holds::Ids,
            _ if is_among(key, PRESET_IDS) => Holds::Ids,
            _ if is_among(key, DEVICE_LISTS) => Holds::DeviceList,
            ENCODED_DEVICE_LIST => Holds::EncodedDeviceList,
            _ => Holds::Anything,
        }
    }

    /// Whether all that is inside the field is masked.
    #[inline]
    pub fn is_masked(self) -> bool {
        matches!(self, Holds::Ids | Holds::DeviceList | Holds::EncodedDeviceList)
    }
}

#[inline(always)]
fn is_among<const N: usize>(key: &str, keys: [&str; N]) -> bool {
    keys.contains(&key)
}

/// Tells from the first bytes of a key that it is not one of a masked field.
#[derive(Clone)]
pub struct KeySieve(Box<[bool; 1 << KeySieve::BITS]>);

impl KeySieve {
    const BITS: u32 = 14;

    pub fn new(named: &Named) -> KeySieve {
        let mut keys = [
            &IDS[..],
            &TOP_LEVEL_IDS,
            &PRESET_IDS,
            &ID_PREFIXES,
            &DEVICE_LISTS,
            &[ENCODED_DEVICE_LIST],
        ]
        .concat();
        named.list_masked(&mut keys);
        let mut sieve = Box::new([false; _]);
        for key in keys {
            // A short key is followed by its quote, and then by anything that may come before a value.
            for next in u8::MIN..=u8::MAX {
                let text = [b"\"", key.as_bytes(), &[b'"', next, next]].concat();
                sieve[KeySieve::index(&text)] = true;
            }
        }
        KeySieve(sieve)
    }

    /// `text` starts with the key's opening quote.
    #[inline(always)]
    pub fn may_be_masked(&self, text: &[u8]) -> bool {
        self.0[KeySieve::index(text)]
    }

    #[inline(always)]
    fn index(text: &[u8]) -> usize {
        let start = u32::from_le_bytes(*text.first_chunk().expect("a colon and a value follow"));
        (start.wrapping_mul(0x9E37_79B1) >> (32 - KeySieve::BITS)) as usize
    }
}

/// Whether `key` is the vendor's, and so no copy of an ID such as `anonymous`.
pub fn is_vendors_key(key: &str) -> bool {
    const OTHERS: [&str; 6] =
        ["properties", "time_free", "item_type", "item_id", "version", "schema"];
    key.starts_with('$') || Holds::of(key, true) != Holds::Anything || OTHERS.contains(&key)
}

/// The stage's `fields` as a tree of keys.
#[derive(Clone, Default)]
pub struct Named {
    /// Whether a path ends here.
    pub is_masked: bool,
    members: Vec<(String, Named)>,
}

impl Named {
    /// A slip in a path must not leave a field in clear. So each also names the field under
    /// `properties`, and an index names every element of its list.
    pub fn with(mut self, fields: &[Path]) -> Named {
        for field in fields {
            let keys =
                Vec::from_iter(path::segments(field).map(|it| path::unescape(it).into_owned()));
            let unindexed =
                keys.iter().filter(|key| key.parse::<usize>().is_err()).cloned().collect();
            for keys in [keys, unindexed].into_iter().filter(|keys| !keys.is_empty()) {
                self.add_member("properties".to_owned()).add_path(&keys);
                self.add_path(&keys);
            }
        }
        self
    }

    fn add_path(&mut self, keys: &[String]) {
        keys.iter().cloned().fold(self, Named::add_member).is_masked = true;
    }

    fn add_member(&mut self, key: String) -> &mut Named {
        let known = self.members.iter().position(|(it, _)| *it == key);
        let index = known.unwrap_or_else(|| {
            self.members.push((key, Named::default()));
            self.members.len() - 1
        });
        &mut self.members[index].1
    }

    fn list_masked<'a>(&'a self, keys: &mut Vec<&'a str>) {
        for (key, member) in &self.members {
            keys.extend(member.is_masked.then_some(key.as_str()));
            member.list_masked(keys);
        }
    }

    #[inline]
    pub fn member(&self, key: &str) -> Option<&Named> {
        self.members.iter().find(|(it, _)| it == key).map(|(_, member)| member)
    }
}
