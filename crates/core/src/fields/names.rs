//! The paths that have been asked for, so that each is split only once.

use std::cell::Cell;
use std::ops::{Index, IndexMut};

use foldhash::HashMap;
use sareplay_parser::{Snippet, string};

use super::Handle;
use crate::path;

/// Stands for a field. By default it stands for none.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct FieldId(u32);

impl FieldId {
    /// A member that a later one of the same key hides.
    pub const HIDDEN: FieldId = FieldId(u32::MAX);
    /// The whole record.
    pub const ROOT: FieldId = FieldId(u32::MAX - 1);
}

impl Default for FieldId {
    fn default() -> FieldId {
        FieldId::HIDDEN
    }
}

pub(crate) struct Field {
    pub path: String,
    pub key: String,
    /// What goes before the value when the field is added to an object: `,"key":`.
    pub label: Snippet,
    /// The fields that this one is inside, from the outermost.
    pub parents: Vec<FieldId>,
    pub handle: Handle,
    /// How often it has been searched for in this chunk.
    pub searches: Cell<usize>,
}

#[derive(Default)]
pub(crate) struct Names {
    fields: Vec<Field>,
    by_path: HashMap<String, FieldId>,
    /// The length of all their labels.
    pub label_bytes: usize,
}

impl Names {
    pub fn len(&self) -> usize {
        self.fields.len()
    }

    #[inline(always)]
    pub fn get(&self, id: FieldId) -> Option<&Field> {
        self.fields.get(id.0 as usize)
    }

    /// The field at `path`, if it has been asked for. The path has no needless escape.
    pub fn known(&self, path: &str) -> Option<FieldId> {
        self.by_path.get(path).copied()
    }

    /// The field at `path`.
    pub fn add(&mut self, path: &str) -> FieldId {
        if let Some(id) = self.known(path) {
            return id;
        }
        let (mut ids, mut prefix) = (Vec::new(), String::new());
        for key in path::segments(path).map(path::unescape) {
            prefix.push_str(if ids.is_empty() { "" } else { "." });
            prefix.push_str(&path::escape(&key));
            let id = self
                .known(&prefix)
                .unwrap_or_else(|| self.push(prefix.clone(), key.into_owned(), &ids));
            ids.push(id);
        }
        ids.pop().expect("a path has a key")
    }

    fn push(&mut self, path: String, key: String, parents: &[FieldId]) -> FieldId {
        let id = FieldId(self.fields.len() as u32);
        let label = Snippet::new(&format!(",\"{}\":", string::escape(&key)));
        self.label_bytes += label.as_str().len();
        self.by_path.insert(path.clone(), id);
        let (parents, handle) = (parents.to_vec(), Handle { id, ..Handle::default() });
        self.fields.push(Field { path, key, label, parents, handle, searches: Cell::new(0) });
        id
    }

    /// The fields without a column that have been searched for this `often`. It forgets the counts.
    pub fn take_searched(&mut self, often: usize) -> Vec<FieldId> {
        let is_due = |field: &&Field| field.searches.take() >= often && !field.handle.has_column();
        self.fields.iter().filter(is_due).map(|field| field.handle.id).collect()
    }
}

impl Index<FieldId> for Names {
    type Output = Field;

    #[inline(always)]
    fn index(&self, id: FieldId) -> &Field {
        &self.fields[id.0 as usize]
    }
}

impl IndexMut<FieldId> for Names {
    fn index_mut(&mut self, id: FieldId) -> &mut Field {
        &mut self.fields[id.0 as usize]
    }
}
