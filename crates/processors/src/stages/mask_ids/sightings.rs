//! Finds the IDs in the text of one record.

use std::borrow::Cow;
use std::net::Ipv4Addr;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;
use sareplay_core::{Result, Value};
use sareplay_engine::Mask;
use sareplay_parser::{Span, scan, string};

use super::fields::{Holds, Named, is_vendors_key};
use super::rewrite::Replacement;
use super::{parameters, spelling};

/// How long an ID must be for these to be its copies, and not alike by chance: a string that is
/// equal to it, any text that has it or an equal number, and a number that has its digits.
const MIN_AS_STRING: usize = 4;
const MIN_IN_TEXT: usize = 6;
const MIN_IN_NUMBER: usize = 9;
/// About a second's search, which only a record with thousands of IDs and much text needs.
const MAX_STEPS: usize = 1 << 28;

pub struct Sightings<'a> {
    mask: &'a dyn Mask,
    /// Each ID and its hash.
    hashes: HashMap<String, String>,
    /// The hashes that the record had before it was walked.
    user_hashes: Vec<String>,
    replacements: Vec<Replacement>,
    /// The strings and numbers that may have copies, and whether each is a name.
    others: Vec<(Span, bool)>,
    steps: usize,
}

impl<'a> Sightings<'a> {
    pub fn new(mask: &'a dyn Mask) -> Sightings<'a> {
        Sightings {
            mask,
            hashes: HashMap::default(),
            user_hashes: Vec::new(),
            replacements: Vec::new(),
            others: Vec::with_capacity(64),
            steps: 0,
        }
    }

    /// Gives the hash of an ID that the caller replaces.
    pub fn add_user_id(&mut self, id: &str) -> String {
        let hash = self.add(id);
        self.user_hashes.push(hash.clone());
        hash
    }

    fn add(&mut self, id: &str) -> String {
        // Many records have these, and they are nobody's.
        if ["unknown", "undefined", "anonymous", "null"]
            .iter()
            .any(|word| id.eq_ignore_ascii_case(word))
        {
            return self.mask.hash(id);
        }
        for id in cores(id).chain([id]) {
            self.hashes.entry(id.to_owned()).or_insert_with(|| self.mask.hash(id));
        }
        self.hashes[id].clone()
    }

    /// What to replace in `record`, in the order of the text and without overlaps.
    pub fn find_in(&mut self, record: &str, named: &Named) -> Result<Vec<Replacement>> {
        self.walk(record, Span::new(0, record.len()), Holds::Anything, Some(named));
        let shortest = self.hashes.keys().map(String::len).min().unwrap_or(usize::MAX);
        for (span, is_name) in std::mem::take(&mut self.others) {
            if span.range().len() >= shortest {
                self.find_copies(&record[span.range()], span.start as usize, is_name)?;
            }
        }
        Ok(Replacement::without_overlaps(std::mem::take(&mut self.replacements)))
    }

    pub fn has_id(&mut self, text: &str) -> Result<bool> {
        Ok(!parameters::find(text).is_empty() || !self.copies(text, false)?.is_empty())
    }

    fn walk(&mut self, record: &str, value: Span, holds: Holds, named: Option<&Named>) {
        match record.as_bytes()[value.start as usize] {
            b'{' => {
                for (key, member) in scan::members(record, value.start) {
                    let name = string::decode(&record[key.range()]);
                    let named = named.and_then(|named| named.member(&name));
                    let holds = match Holds::of(&name, value.start == 0) {
                        own @ (Holds::DeviceList | Holds::EncodedDeviceList) => own,
                        _ if holds == Holds::Ids || named.is_some_and(|it| it.is_masked) => {
                            Holds::Ids
                        }
                        own => own,
                    };
                    if name.len() >= MIN_IN_TEXT && !is_vendors_key(&name) {
                        self.others.push((key, true));
                    }
                    self.walk(record, member, holds, named);
                }
            }
            b'[' => scan::elements(record, value.start)
                .for_each(|element| self.walk(record, element, holds, named)),
            b't' | b'f' | b'n' => {}
            _ => self.see_scalar(&record[value.range()], value, holds),
        }
    }

    fn see_scalar(&mut self, json: &str, span: Span, holds: Holds) {
        let (text, start) = (text_of(json), span.start as usize);
        match holds {
            Holds::Routing => {}
            Holds::Anything => {
                self.replace_parts(json, start, parameters::find(&text), &text, parameters::decode);
                self.others.push((span, false));
            }
            Holds::Name => self.others.push((span, true)),
            // SDKs write `1` when they have no list.
            _ if text.is_empty() || (holds != Holds::Ids && text == "1") => {}
            Holds::DeviceList if text.contains('=') => {
                self.replace_parts(json, start, device_ids(&text).collect(), &text, str::to_owned);
            }
            Holds::EncodedDeviceList => {
                let list = BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
                let list =
                    list.ok().and_then(|list| String::from_utf8(list).ok()).unwrap_or_default();
                device_ids(&list).for_each(|id| _ = self.add(&list[id]));
                self.replace_whole(span.range(), &text);
            }
            _ if self.user_hashes.iter().any(|hash| text.ends_with(hash)) => {}
            Holds::Ids | Holds::DeviceList => self.replace_whole(span.range(), &text),
        }
    }

    fn replace_whole(&mut self, range: Range<usize>, id: &str) {
        let text = format!("\"{}\"", self.add(id));
        self.replacements.push(Replacement { range, text });
    }

    /// Replaces these `parts` of the `text` that the string `json` stands for.
    fn replace_parts(
        &mut self,
        json: &str,
        start: usize,
        parts: Vec<Range<usize>>,
        text: &str,
        decode: fn(&str) -> String,
    ) {
        let hashed = parts.into_iter().map(|part| (part.clone(), self.add(&decode(&text[part]))));
        let hashed = Vec::from_iter(hashed);
        self.replacements.extend(Replacement::within_string(json, start, hashed));
    }

    fn find_copies(&mut self, json: &str, start: usize, is_name: bool) -> Result {
        let (text, whole) = (text_of(json), start..start + json.len());
        let is_string = json.starts_with('"');
        let least = if is_string { MIN_AS_STRING } else { MIN_IN_TEXT };
        if text.len() >= least && self.hashes.contains_key(&*text) {
            self.replace_whole(whole, &text);
        } else if is_string {
            let copies = self.copies(&text, is_name)?;
            self.replacements.extend(Replacement::within_string(json, start, copies));
        } else if self.copies(&text, false)?.iter().any(|(copy, _)| copy.len() >= MIN_IN_NUMBER) {
            let text = format!("\"{}\"", self.mask.hash(&text));
            self.replacements.push(Replacement { range: whole, text });
        }
        Ok(())
    }

    /// Where each copy is in `text`, with the hash for it. Names are made of words, so an ID such as
    /// `system` is in one by chance.
    fn copies(&mut self, text: &str, is_name: bool) -> Result<Vec<(Range<usize>, String)>> {
        let (text, mut copies) = (text.as_bytes(), Vec::new());
        for (id, hash) in self.hashes.iter().filter(|(id, _)| id.len() >= MIN_IN_TEXT) {
            if is_name && id.bytes().all(|byte| byte.is_ascii_alphabetic()) {
                continue;
            }
            let mut at = 0;
            while at + id.len() <= text.len() {
                let found = if spelling::may_start(text[at], id.as_bytes()[0]) {
                    spelling::len_of(&text[at..], id)
                } else {
                    Err(0)
                };
                let found = found.and_then(|len| {
                    if is_in_longer_number(text, at..at + len, id) { Err(len) } else { Ok(len) }
                });
                copies.extend(found.map(|len| (at..at + len, hash.clone())));
                at += found.unwrap_or(1);
                self.steps += 1 + found.unwrap_or_else(|read| read);
                if self.steps > MAX_STEPS {
                    return Err("the record has too many IDs, or too much text, to search".into());
                }
            }
        }
        Ok(copies)
    }
}

/// Whether `copy` is only a part of another number or address, as `10.0.0.1` is of `10.0.0.15`.
fn is_in_longer_number(text: &[u8], copy: Range<usize>, id: &str) -> bool {
    let is_short_number = id.len() < MIN_IN_NUMBER && id.bytes().all(|byte| byte.is_ascii_digit());
    let before = &text[copy.start.saturating_sub(16)..copy.start];
    // An escape may end in a digit too.
    let follows_digit = before.last().is_some_and(u8::is_ascii_digit)
        && memchr::memchr2(b'%', b'\\', before).is_none();
    (is_short_number || id.parse::<Ipv4Addr>().is_ok())
        && (follows_digit || text.get(copy.end).is_some_and(u8::is_ascii_digit))
}

/// What identifies someone without the rest of `id`: each address of a list, without its port, and
/// a mobile number without China's code.
fn cores(id: &str) -> impl Iterator<Item = &str> {
    let is_mobile = |number: &&str| {
        number.len() == 11 && number.starts_with('1') && number.parse::<u64>().is_ok()
    };
    let mobile = id
        .trim_start_matches(['+', '0'])
        .strip_prefix("86")
        .map(|it| it.trim_start_matches([' ', '-']));
    let addresses = id
        .split([',', ' ', ':'])
        .filter(|part| part.len() < id.len() && part.parse::<Ipv4Addr>().is_ok());
    addresses.chain(mobile.filter(is_mobile))
}

fn text_of(json: &str) -> Cow<'_, str> {
    crate::key::text_of(Value::from_valid(json))
}

/// Where the values are in `idfa=…##idfv=…`. An entry without a name is a value too.
fn device_ids(list: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    let values = list.split("##").map(move |entry| {
        let value = start + entry.find('=').map_or(0, |equals| equals + 1)..start + entry.len();
        start += entry.len() + "##".len();
        value
    });
    values.filter(|value| !value.is_empty())
}
