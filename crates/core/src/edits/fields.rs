//! The fields that processors have asked for, so that each path is split only once.

use std::cell::Cell;

use foldhash::HashMap;
use sareplay_parser::{Container, Document, same_bytes, string};

use crate::path;

/// Paths that are made from data would fill the memory if they were kept for good.
const MAX_KEPT: usize = 1000;

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) struct FieldId(u32);

#[derive(Default)]
pub(crate) struct Fields {
    fields: Vec<Field>,
    by_path: HashMap<String, FieldId>,
    /// Processors ask for the same fields in the same order, record after record.
    last_asked: FieldId,
    /// The length of all their labels.
    pub label_bytes: usize,
}

pub(crate) struct Field {
    pub path: String,
    pub key: String,
    /// What goes before the value when the field is added to an object: `,"key":`.
    pub label: String,
    /// The fields that this one is inside, from the outermost.
    pub parents: Vec<FieldId>,
    /// The last two fields that were asked for after this one.
    followers: [FieldId; 2],
    /// By containing object, the object that this field has been found to hold.
    objects: Vec<Cell<Option<Container>>>,
}

impl Field {
    /// The object that this field holds in `parent`, as the input has it.
    #[inline(always)]
    pub fn object_in(&self, document: &Document, parent: Container) -> Option<Container> {
        let known = self.objects.get(parent.index());
        known.and_then(Cell::get).or_else(|| {
            let object = document.find_object(parent, &self.key);
            known.inspect(|known| known.set(object));
            object
        })
    }
}

impl Fields {
    /// Gets ready for another document.
    pub fn reset(&mut self, document: &Document) {
        if self.fields.len() > MAX_KEPT {
            *self = Fields::default();
        }
        // Records have few objects; the limit is for paths that are made from data.
        let parents = self.fields.iter().flat_map(|field| &field.parents);
        let mut parents: Vec<_> = parents.map(|id| id.0 as usize).collect();
        parents.sort_unstable();
        parents.dedup();
        self.fields.iter_mut().for_each(|field| field.objects.clear());
        for &parent in parents.iter().take(8) {
            self.fields[parent].objects.resize(document.containers().min(1 << 16), Cell::new(None));
        }
    }

    /// The field at `path`.
    #[inline(always)]
    pub fn ask(&mut self, path: &str) -> FieldId {
        if let Some(last) = self.fields.get(self.last_asked.0 as usize) {
            for id in last.followers {
                if same_bytes(self[id].path.as_bytes(), path.as_bytes()) {
                    self.last_asked = id;
                    return id;
                }
            }
        }
        self.look_up(path)
    }

    #[cold]
    fn look_up(&mut self, path: &str) -> FieldId {
        let id = self.by_path.get(path).copied().unwrap_or_else(|| self.add(path));
        let last = std::mem::replace(&mut self.last_asked, id);
        let followers = &mut self.fields[last.0 as usize].followers;
        *followers = [id, followers[0]];
        id
    }

    fn add(&mut self, path: &str) -> FieldId {
        let (mut ids, mut prefix) = (Vec::new(), String::new());
        for key in path::segments(path).map(path::unescape) {
            prefix.push_str(if ids.is_empty() { "" } else { "." });
            prefix.push_str(&path::escape(&key));
            let id = *self.by_path.entry(prefix.clone()).or_insert_with(|| {
                let label = format!(",\"{}\":", string::escape(&key));
                self.label_bytes += label.len();
                self.fields.push(Field {
                    path: prefix.clone(),
                    label,
                    key,
                    parents: ids.clone(),
                    followers: Default::default(),
                    objects: Vec::new(),
                });
                FieldId(self.fields.len() as u32 - 1)
            });
            ids.push(id);
        }
        ids.pop().expect("a path has a key")
    }
}

impl std::ops::Index<FieldId> for Fields {
    type Output = Field;

    #[inline(always)]
    fn index(&self, id: FieldId) -> &Field {
        &self.fields[id.0 as usize]
    }
}
