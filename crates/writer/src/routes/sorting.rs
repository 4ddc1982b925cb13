//! Sorts the records of a chunk by their files. This is done on all cores.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::tz::TimeZone;
use sareplay_core::Chunk;
use sareplay_engine::Error;

use super::Template;
use crate::compression::{Compression, Compressor};

/// A shorter text compresses badly, so it waits for more of its file.
const MIN_COMPRESSED: usize = 16 << 10;
/// Of more keys than this, the names are forgotten.
const MAX_KNOWN: usize = 4096;

/// The records of one chunk.
#[derive(Default)]
pub struct Sorted {
    text: Vec<u8>,
    /// In the order of their first records.
    groups: Vec<Group>,
    /// The number of each record's name, and then its place.
    order: Vec<u64>,
    names: Names,
    compressor: Compressor,
}

struct Group {
    name: u32,
    first: u32,
    bytes: Range<usize>,
    is_compressed: bool,
}

/// The names that have been made, each with a number.
#[derive(Default)]
struct Names {
    all: Vec<Arc<str>>,
    by_text: HashMap<Arc<str>, u32>,
    by_key: HashMap<Box<[u8]>, u32>,
}

impl Sorted {
    pub fn fill(
        &mut self,
        chunk: &Chunk,
        template: &Template,
        zone: &TimeZone,
        compression: Option<Compression>,
    ) -> Result<(), Error> {
        let Sorted { text, groups, order, names, compressor } = self;
        if names.by_key.len() > MAX_KNOWN {
            *names = Names::default();
        }
        // A key that was only just written is slow to read, so all are written first.
        let (mut key_ends, mut compressed) = (Vec::with_capacity(order.len()), Vec::new());
        text.clear();
        for record in chunk.records() {
            template.push_key(record, zone, text);
            key_ends.push(text.len());
        }
        let mut start = 0;
        order.clear();
        for ((place, record), end) in (0..).zip(chunk.records()).zip(key_ends) {
            let key = &text[std::mem::replace(&mut start, end)..end];
            let known = names.by_key.get(key).copied();
            let name = known.unwrap_or_else(|| names.add(key, template.name(record, zone)));
            order.push(u64::from(name) << 32 | place);
        }
        order.sort_unstable();
        text.clear();
        groups.clear();
        for own in order.chunk_by(|a, b| a >> 32 == b >> 32) {
            let start = text.len();
            chunk.write_some(own.iter().map(|&it| it as u32 as usize), text);
            let how = compression.filter(|_| text.len() - start >= MIN_COMPRESSED);
            if let Some(how) = how {
                compressor.compress(how, &text[start..], &mut compressed)?;
                text.truncate(start);
                text.append(&mut compressed);
            }
            let (name, first) = ((own[0] >> 32) as u32, own[0] as u32);
            groups.push(Group {
                name,
                first,
                bytes: start..text.len(),
                is_compressed: how.is_some(),
            });
        }
        groups.sort_unstable_by_key(|group| group.first);
        Ok(())
    }

    /// The name of each file, its bytes, and whether those are compressed.
    pub fn groups(&self) -> impl Iterator<Item = (&Arc<str>, &[u8], bool)> {
        self.groups.iter().map(|Group { name, bytes, is_compressed, .. }| {
            (&self.names.all[*name as usize], &self.text[bytes.clone()], *is_compressed)
        })
    }
}

impl Names {
    #[cold]
    fn add(&mut self, key: &[u8], name: String) -> u32 {
        let number = *self.by_text.entry(name.into()).or_insert_with_key(|name| {
            self.all.push(Arc::clone(name));
            self.all.len() as u32 - 1
        });
        self.by_key.insert(key.into(), number);
        number
    }
}
