//! Finds the IDs in the text of one record.

use std::borrow::Cow;
use std::net::Ipv4Addr;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;
use sareplay_core::{Kind, Record, Result, Value};
use sareplay_parser::{Container, Document, Span, scan};

use super::fields::{Holds, Named, is_vendors_key};
use super::ids::{Hash, Ids};
use super::rewrite::Replacement;
use super::suspects::Suspects;
use super::{MaskIds, parameters, spelling};

/// How long an ID must be for these to be its copies, and not alike by chance: a string that is
/// equal to it, any text that has it or an equal number, and a number that has its digits.
const MIN_AS_STRING: usize = 4;
const MIN_IN_TEXT: usize = 6;
const MIN_IN_NUMBER: usize = 9;
/// About a second's search, which only a record with thousands of IDs and much text needs.
const MAX_STEPS: usize = 1 << 28;
/// A step is one byte of text, and starting a search costs as much as this many.
const STEPS_TO_START: usize = 16;
/// With more IDs, a look at each member is quicker than a sweep for each ID.
const MAX_SWEEPS: usize = 16;

pub struct Sightings<'a> {
    stage: &'a MaskIds,
    ids: Ids<'a>,
    /// The user IDs that are more than a plain string: each as JSON, and where the ID starts in its text.
    user_ids: HashMap<&'a str, usize>,
    suspects: Suspects,
    /// How many of those the walk has passed.
    passed: usize,
    replacements: Vec<Replacement>,
    /// The strings and numbers that may have copies, and whether each is a name.
    others: Vec<(Span, bool)>,
    /// All the strings and numbers that the walk has been to, in order.
    seen: Vec<Span>,
    steps: usize,
}

impl<'a> Sightings<'a> {
    pub fn new(stage: &'a MaskIds) -> Sightings<'a> {
        Sightings {
            stage,
            ids: Ids::new(&stage.hasher),
            user_ids: HashMap::default(),
            suspects: Suspects::new(),
            passed: 0,
            replacements: Vec::new(),
            others: Vec::new(),
            seen: Vec::new(),
            steps: 0,
        }
    }

    /// Finds what to replace in `record`, which is `root` in `document`.
    pub fn find_in<'r: 'a>(
        &mut self,
        record: &Record<'r>,
        document: &Document,
        root: Container,
    ) -> Result {
        self.ids.clear();
        self.user_ids.clear();
        self.steps = 0;
        record.for_each_user_id(|user| {
            let is_inexact =
                || user.value.kind() == Kind::Number && text_of(user.value.json()) != user.id;
            if user.name.is_some() || is_inexact() {
                self.user_ids.insert(user.value.json(), user.name.map_or(0, |name| name.len() + 1));
            }
        })?;
        self.suspects.start(document, root, &self.stage.sieve);
        self.walk_record(document, root);
        if self.suspect_copies(document.text().as_bytes(), document.span(root)) {
            self.walk_record(document, root);
        }
        for index in 0..self.others.len() {
            let (span, is_name) = self.others[index];
            self.find_copies(&document.text()[span.range()], span.start as usize, is_name)?;
        }
        Replacement::settle_overlaps(&mut self.replacements);
        Ok(())
    }

    /// What was found, in the order of the text and without overlaps.
    pub fn replacements(&self) -> &[Replacement] {
        &self.replacements
    }

    pub fn has_id(&mut self, text: &str) -> Result<bool> {
        Ok(!parameters::find(text).is_empty() || !self.copies(text, false)?.is_empty())
    }

    /// Now that the IDs are known, says whether they may have copies where the walk has not been.
    fn suspect_copies(&mut self, text: &[u8], record: Span) -> bool {
        let count = self.suspects.count();
        if self.ids.iter().len() > MAX_SWEEPS {
            self.suspects.add_all();
        }
        let seen = |at| {
            self.seen
                .get(self.seen.partition_point(|it| it.end <= at))
                .is_some_and(|it| it.contains(at))
        };
        let mut has_number = false;
        for (id, _) in self.ids.iter().filter(|(id, _)| id.len() >= MIN_AS_STRING) {
            self.suspects.add_copies(text, record, id.as_bytes(), seen);
            has_number |= id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'-'));
        }
        if has_number {
            self.suspects.add_exponents(text, record);
        }
        self.suspects.sort();
        self.suspects.count() > count
    }

    fn walk_record(&mut self, document: &Document, root: Container) {
        self.replacements.clear();
        self.others.clear();
        self.seen.clear();
        self.passed = 0;
        self.walk_object(document, root, Holds::Anything, Some(&self.stage.named), true);
    }

    /// The first place from `offset` on that must be looked at, in a field that `holds` this.
    #[inline(always)]
    fn next_place(&mut self, offset: u32, holds: Holds) -> u32 {
        if holds.is_masked() {
            offset
        } else {
            self.suspects.next(offset, &mut self.passed).unwrap_or(u32::MAX)
        }
    }

    fn walk_object(
        &mut self,
        document: &Document,
        object: Container,
        holds: Holds,
        named: Option<&Named>,
        is_top_level: bool,
    ) {
        let Span { start: mut offset, end } = document.span(object);
        loop {
            let first = document.next_key(offset, end);
            let place = self.next_place(first, holds);
            if place >= end - 1 {
                return;
            }
            let (written, member) = document.member_at(if place == first {
                first
            } else {
                document.member_around(object, place)
            });
            let key = Span::new(member.start as usize, member.start as usize + written.len() + 2);
            let name = document.name_of(written, member);
            let named = named.and_then(|named| named.member(&name));
            let own = match Holds::of(&name, is_top_level) {
                own @ (Holds::DeviceList | Holds::EncodedDeviceList) => own,
                _ if holds == Holds::Ids || named.is_some_and(|it| it.is_masked) => Holds::Ids,
                own => own,
            };
            if name.len() >= MIN_IN_TEXT
                && !is_vendors_key(&name)
                && self.next_place(key.start, holds) < key.end
            {
                self.others.push((key, true));
            }
            self.walk(document, member.value, own, named);
            offset = member.value.end;
        }
    }

    #[inline(always)]
    fn walk(&mut self, document: &Document, value: Span, holds: Holds, named: Option<&Named>) {
        match document.text().as_bytes()[value.start as usize] {
            b'{' => {
                self.walk_object(document, document.container_at(value.start), holds, named, false)
            }
            b'[' => self.walk_array(document, value, holds, named),
            b't' | b'f' | b'n' => {}
            _ => self.see_scalar(&document.text()[value.range()], value, holds),
        }
    }

    fn walk_array(
        &mut self,
        document: &Document,
        array: Span,
        holds: Holds,
        named: Option<&Named>,
    ) {
        for element in scan::elements(document.text(), array.start) {
            if self.next_place(element.start, holds) < element.end {
                self.walk(document, element, holds, named);
            }
        }
    }

    fn see_scalar(&mut self, json: &str, span: Span, holds: Holds) {
        let (text, start) = (text_of(json), span.start as usize);
        self.seen.push(span);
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
                device_ids(&list).for_each(|id| _ = self.ids.add(&list[id]));
                self.replace_whole(span.range(), &text);
            }
            Holds::Ids | Holds::DeviceList => match self.user_ids.get(json) {
                Some(0) => self.replace_whole(span.range(), json),
                Some(&at) => self.replace_parts(
                    json,
                    start,
                    Vec::from_iter(Some(at..text.len())),
                    &text,
                    str::to_owned,
                ),
                None => self.replace_whole(span.range(), &text),
            },
        }
    }

    #[inline]
    fn replace_whole(&mut self, range: Range<usize>, id: &str) {
        self.replacements.push(Replacement { range, hash: self.ids.add(id), is_whole: true });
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
        let hashed =
            parts.into_iter().map(|part| (part.clone(), self.ids.add(&decode(&text[part]))));
        let hashed = Vec::from_iter(hashed);
        self.replacements.extend(Replacement::within_string(json, start, hashed));
    }

    fn find_copies(&mut self, json: &str, start: usize, is_name: bool) -> Result {
        let (text, whole) = (text_of(json), start..start + json.len());
        let is_string = json.starts_with('"');
        let least = if is_string { MIN_AS_STRING } else { MIN_IN_TEXT };
        if text.len() >= least && self.ids.get(&text).is_some() {
            self.replace_whole(whole, &text);
        } else if is_string {
            let copies = self.copies(&text, is_name)?;
            self.replacements.extend(Replacement::within_string(json, start, copies));
        } else if self.copies(&text, false)?.iter().any(|(copy, _)| copy.len() >= MIN_IN_NUMBER) {
            self.replacements.push(Replacement {
                range: whole,
                hash: self.ids.hash(&text),
                is_whole: true,
            });
        }
        Ok(())
    }

    /// Where each copy is in `text`, with the hash for it. Names are made of words, so an ID such as
    /// `system` is in one by chance.
    fn copies(&mut self, text: &str, is_name: bool) -> Result<Vec<(Range<usize>, Hash)>> {
        let (text, mut copies) = (text.as_bytes(), Vec::new());
        for (id, &hash) in self.ids.iter().filter(|(id, _)| id.len() >= MIN_IN_TEXT) {
            if is_name && id.bytes().all(|byte| byte.is_ascii_alphabetic()) {
                continue;
            }
            let starts = &text[..(text.len() + 1).saturating_sub(id.len())];
            let mut at = 0;
            self.steps += STEPS_TO_START + starts.len();
            while self.steps <= MAX_STEPS
                && let Some(skipped) =
                    starts.get(at..).and_then(|rest| spelling::find_start(rest, id.as_bytes()[0]))
            {
                at += skipped;
                let found = spelling::len_of(&text[at..], id).and_then(|len| {
                    if is_in_longer_number(text, at..at + len, id) { Err(len) } else { Ok(len) }
                });
                copies.extend(found.map(|len| (at..at + len, hash)));
                at += found.unwrap_or(1);
                self.steps += found.unwrap_or_else(|read| read);
            }
            if self.steps > MAX_STEPS {
                return Err("the record has too many IDs, or too much text, to search".into());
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

#[inline]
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
