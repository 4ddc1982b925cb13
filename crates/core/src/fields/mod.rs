//! The fields that stages ask for, and where each record has them.
//!
//! A field that is asked of many records gets a *column*. From the next chunk on, one sweep fills in
//! a [`Grid`] with a cell for each column and record, so that reading the field is a load. Any
//! other field is searched for when it is wanted, with the same result.

mod grid;
mod names;

use std::cell::{Cell, Ref, RefCell};

use sareplay_parser::{Finder, Key, MAX_DEPTH, same_bytes};

pub(crate) use self::grid::{Content, Grid, GridRow};
pub(crate) use self::names::{Field, FieldId, Names};
use crate::AsPath;

/// Paths that are made from data would fill the memory if they were kept for good.
const MAX_KEPT: usize = 20_000;
const MAX_COLUMNS: usize = 4096;
/// The sweep costs every record a little, so a field must be asked of one in this many.
const RARITY: usize = 50;
const NO_COLUMN: u32 = u32::MAX;

/// What an access needs to know of a field.
#[derive(Clone, Copy)]
pub(crate) struct Handle {
    pub id: FieldId,
    pub column: u32,
    /// The column of the object that it is in, or 0 for the record itself.
    pub parent: u16,
    pub key_len: u8,
    /// Whether any of its members has a column.
    pub is_parent: bool,
}

impl Default for Handle {
    fn default() -> Handle {
        Handle {
            id: FieldId::default(),
            column: NO_COLUMN,
            parent: 0,
            key_len: 0,
            is_parent: false,
        }
    }
}

pub(crate) struct Fields {
    names: RefCell<Names>,
    /// The fields that were last asked for, by the serial of a path and by a hash of its text.
    by_serial: Box<[Cell<(u64, Handle)>; 256]>,
    by_text: Box<[Cell<Handle>; 1024]>,
    /// The field of each column, from the first.
    columns: Vec<FieldId>,
    finder: Option<Finder>,
}

impl Default for Fields {
    fn default() -> Fields {
        Fields {
            names: RefCell::default(),
            by_serial: Box::new(std::array::from_fn(|_| Cell::default())),
            by_text: Box::new(std::array::from_fn(|_| Cell::default())),
            columns: Vec::new(),
            finder: None,
        }
    }
}

impl Fields {
    #[inline(always)]
    pub fn names(&self) -> Ref<'_, Names> {
        self.names.borrow()
    }

    /// The field at `path`.
    #[inline(always)]
    pub fn handle(&self, path: &(impl AsPath + ?Sized)) -> Handle {
        let Some(serial) = path.serial() else { return self.handle_by_text(path.text()) };
        let cached = &self.by_serial[serial as u8 as usize];
        match cached.get() {
            (known, handle) if known == serial => handle,
            _ => {
                cached.set((serial, self.look_up(path.text())));
                cached.get().1
            }
        }
    }

    /// For a literal, the compiler works out the hash and unrolls the comparison.
    #[inline(always)]
    fn handle_by_text(&self, path: &str) -> Handle {
        let bytes = path.as_bytes();
        let byte = |at: usize| bytes.get(at).map_or(0, |&it| u64::from(it));
        let ending =
            bytes.last_chunk().map_or_else(|| byte(0) | byte(2) << 8, |&it| u64::from_le_bytes(it));
        let hash = (ending ^ bytes.len() as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 54;
        let cached = &self.by_text[hash as usize];
        let is_known = self
            .names()
            .get(cached.get().id)
            .is_some_and(|it| same_bytes(bytes, it.path.as_bytes()));
        if !is_known {
            cached.set(self.look_up(path));
        }
        cached.get()
    }

    #[inline(never)]
    fn look_up(&self, path: &str) -> Handle {
        let mut names = self.names.borrow_mut();
        let id = names.add(path);
        names[id].handle
    }

    /// Gets ready for another chunk, after one of so many `records`.
    pub fn learn(&mut self, records: usize) {
        if self.names.get_mut().len() > MAX_KEPT {
            *self = Fields::default();
        }
        let (names, known) = (self.names.get_mut(), self.columns.len());
        for id in names.take_searched(records.div_ceil(RARITY).max(1)) {
            let lineage = Vec::from_iter(names[id].parents.iter().copied().chain([id]));
            let has_room =
                self.columns.len() + lineage.len() <= MAX_COLUMNS && lineage.len() < MAX_DEPTH / 2;
            if !has_room || !lineage.iter().all(|&it| Finder::takes(&names[it].key)) {
                continue;
            }
            let mut parent = 0;
            for member in lineage {
                let Field { handle, key, .. } = &mut names[member];
                if handle.column == NO_COLUMN {
                    self.columns.push(member);
                    (handle.column, handle.parent) = (self.columns.len() as u32, parent);
                    handle.key_len = key.len() as u8;
                }
                handle.is_parent |= member != id;
                parent = handle.column as u16;
            }
        }
        if self.columns.len() > known {
            let key = |&id: &FieldId| Key {
                parent: names[id].handle.parent.into(),
                name: names[id].key.clone(),
            };
            self.finder = Some(Finder::new(&Vec::from_iter(self.columns.iter().map(key))));
            self.by_serial.fill(Cell::default());
            self.by_text.fill(Cell::default());
        }
    }

    /// What fills in the grid, if any field has a column.
    pub fn finder(&mut self) -> Option<&mut Finder> {
        self.finder.as_mut()
    }
}

impl Handle {
    #[inline]
    pub fn has_column(self) -> bool {
        self.column != NO_COLUMN
    }
}
