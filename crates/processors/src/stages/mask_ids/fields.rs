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

impl Holds {
    /// What the member `key` holds. Some names mean an ID only in the record itself.
    pub fn of(key: &str, is_top_level: bool) -> Holds {
        match key.strip_prefix('$') {
            Some(preset) => Holds::of_preset(preset),
            None => {
                match key {
                    "distinct_id" | "login_id" | "anonymous_id" | "identities" | "user_id"
                    | "ip" => Holds::Ids,
                    _ if !is_top_level => Holds::Anything,
                    "original_id" | "first_id" | "second_id" | "map_id" | "ngx_ip"
                    | "device_id" => Holds::Ids,
                    "event" => Holds::Name,
                    "type" | "project" | "time" | "otime" | "_flush_time" | "_track_id" => {
                        Holds::Routing
                    }
                    _ => Holds::Anything,
                }
            }
        }
    }

    fn of_preset(name: &str) -> Holds {
        match name {
            "ip"
            | "device_id"
            | "device_id_list"
            | "anonymization_id"
            | "mac_serial_id"
            | "idfa"
            | "idfv"
            | "imei"
            | "meid"
            | "imsi"
            | "mac"
            | "android_id"
            | "oaid"
            | "gaid"
            | "dvid"
            | "distinct_id"
            | "login_id"
            | "anonymous_id"
            | "track_signup_original_id"
            | "share_distinct_id"
            | "latest_share_distinct_id"
            | "mp_id"
            | "mp_openid"
            | "mp_unionid"
            | "sf_internal_login_id"
            | "sf_internal_anonymous_id"
            | "latest_wx_ad_click_id"
            | "asa_adservices_info" => Holds::Ids,
            "ios_install_source" | "android_install_source" | "channel_device_info" => {
                Holds::DeviceList
            }
            "ad_device_info" => Holds::EncodedDeviceList,
            _ if name.starts_with("identity_") || name.starts_with("app_push_id_") => Holds::Ids,
            _ => Holds::Anything,
        }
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
            let keys = Vec::from_iter(path::segments(field).map(path::unescape));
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

    pub fn member(&self, key: &str) -> Option<&Named> {
        self.members.iter().find(|(it, _)| it == key).map(|(_, member)| member)
    }
}
