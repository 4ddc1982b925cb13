//! Adds edits to the log.

use sareplay_parser::{Document, MAX_DEPTH, Member, Span, same_bytes, string};

use super::tree::Entry;
use super::{Edit, EditLog, NO_EDIT, Node, Slot, Tree, Version};
use crate::fields::{Content, FieldId, GridRow, Handle, Names};
use crate::{MAX_RECORD_LEN, StageId, ToJson, Value, ValueError};

/// Makes the next version of one record.
pub(crate) struct Editor<'a, 'g> {
    pub document: &'a Document,
    pub log: &'a mut EditLog,
    pub names: &'a Names,
    pub stage: StageId,
    /// The record, and its newest edit so far.
    pub root: &'a Node,
    pub newest: u32,
    pub cells: GridRow<'g>,
}

/// Where a member is or would go, and what it is there.
#[derive(Clone, Copy)]
struct Place {
    slot: Slot,
    /// The edit that made it so, if any.
    edit: u32,
    /// Empty if it is absent.
    value: Span,
}

impl Editor<'_, '_> {
    #[inline(always)]
    pub fn set(&mut self, field: Handle, value: &impl ToJson) -> Result<(), ValueError> {
        let value = self.encode(value)?;
        // Each level of nesting takes a byte, and a field with a column lies less than half as deep.
        if value.range().len() >= MAX_DEPTH / 2 {
            self.watch_depth(MAX_DEPTH / 2, value);
        }
        match self.place_by_grid(field) {
            Some(place) if self.is_spelled_alike(place.value, value) => {}
            Some(place) => self.put(field, place, value),
            None => self.search_and_set(field, value)?,
        }
        Ok(())
    }

    /// Says whether there was anything to remove.
    #[inline(always)]
    pub fn remove(&mut self, field: Handle) -> bool {
        if let Some(Content::Absent) = self.cells.get(field.column) {
            return false;
        }
        match self.place_by_grid(field) {
            Some(place) if place.value.is_empty() => false,
            Some(place) => {
                self.put(field, place, Span::default());
                true
            }
            None => self.search_and_remove(field),
        }
    }

    /// Gives the version that is `record` in the place of the whole.
    pub fn replace(&mut self, record: Value<'_>) -> Result<Version, ValueError> {
        let value = self.encode(&record)?;
        self.watch_depth(0, value);
        self.append(FieldId::ROOT, Slot::default(), NO_EDIT, value);
        Ok(Version { root: Node::unindexed(value), newest: self.newest })
    }

    #[inline(always)]
    fn place_by_grid(&self, field: Handle) -> Option<Place> {
        let text = self.document.text().as_bytes();
        Some(match self.cells.get(field.column)? {
            Content::Written(start) => {
                // The key has quotes and a colon, and maybe one space after that.
                let around = 3 + u32::from(text[start as usize - 1] == b' ');
                let written = self.document.value_at(start);
                let slot = Slot { at: start - around - u32::from(field.key_len), rank: 0, written };
                Place { slot, edit: NO_EDIT, value: written }
            }
            Content::Edited(number) => self.edited(number),
            Content::Absent if field.parent == 0 => self.vacant(self.root.span),
            Content::Absent => match self.cells.get(field.parent.into())? {
                Content::Written(start) if text[start as usize] == b'{' => {
                    self.vacant(self.document.span(self.document.container_at(start)))
                }
                _ => return None,
            },
        })
    }

    #[inline(always)]
    fn edited(&self, number: u32) -> Place {
        let edit = self.log.get(number).expect("it is in the log");
        Place { slot: edit.slot, edit: number, value: edit.value }
    }

    #[inline(always)]
    fn vacant(&self, object: Span) -> Place {
        let rank = self.log.edits.len() as u32;
        let slot = Slot { at: object.end - 1, rank, written: Span::default() };
        Place { slot, edit: NO_EDIT, value: Span::default() }
    }

    #[inline(never)]
    fn search_and_set(&mut self, field: Handle, value: Span) -> Result<(), ValueError> {
        let known = &self.names[field.id];
        known.searches.update(|count| count + 1);
        if known.parents.len() + value.range().len() + 1 >= MAX_DEPTH {
            self.watch_depth(known.parents.len() + 1, value);
        }
        let object = loop {
            match self.tree().parent(self.version(), field.id) {
                Ok(object) => break object,
                Err((object, missing)) => self.make_object(object, missing)?,
            }
        };
        let entry = self.tree().entry(self.version(), object, field.id);
        let present = self.tree().node(entry).unwrap_or_default();
        if !self.is_spelled_alike(present.span, value) {
            self.put_at(object, field, entry, value);
        }
        Ok(())
    }

    #[inline(never)]
    fn search_and_remove(&mut self, field: Handle) -> bool {
        self.names[field.id].searches.update(|count| count + 1);
        let Ok(object) = self.tree().parent(self.version(), field.id) else { return false };
        let entry = self.tree().entry(self.version(), object, field.id);
        let is_present = self.tree().node(entry).is_some();
        if is_present {
            self.put_at(object, field, entry, Span::default());
        }
        is_present
    }

    /// Notes if `value`, inside so many `objects` and an envelope, could be nested too deeply.
    #[inline(never)]
    fn watch_depth(&mut self, objects: usize, value: Span) {
        let brackets = match self.tree().text(value).as_bytes() {
            text @ [b'{' | b'[', ..] => memchr::memchr2_iter(b'{', b'[', text).count(),
            _ => 0,
        };
        self.log.may_be_deep |= objects + brackets >= MAX_DEPTH;
    }

    /// An object may have edits inside it that its text does not show.
    #[inline(always)]
    fn is_spelled_alike(&self, present: Span, value: Span) -> bool {
        let (tree, len) = (self.tree(), value.range().len());
        present.range().len() == len
            && same_bytes(
                &tree.bytes_from(present.start)[..len],
                &tree.bytes_from(value.start)[..len],
            )
            && !tree.is_object(value)
    }

    #[cold]
    fn make_object(&mut self, parent: Node, field: FieldId) -> Result<(), ValueError> {
        let (tree, start, known) = (self.tree(), self.end(), &self.names[field]);
        let entry = tree.entry(self.version(), parent, field);
        let present = tree.node(entry).and_then(|node| tree.value(node.span));
        if let Some(other) = present.filter(|value| value.json() != "null") {
            return Err(ValueError::expected(&format!("an object at {}", known.path), other));
        }
        self.log.arena.push_str("{}");
        self.put_at(parent, known.handle, entry, Span::new(start, self.end()));
        Ok(())
    }

    fn put_at(&mut self, object: Node, field: Handle, entry: Entry, value: Span) {
        let place = match entry {
            Entry::Vacant => self.vacant(object.span),
            Entry::Edited(number) => self.edited(number),
            Entry::Written(member) => {
                if member.is_repeated {
                    self.remove_hidden(object, field.id, member);
                }
                Place { slot: Slot::of(member), edit: NO_EDIT, value: member.value }
            }
        };
        self.put(field, place, value);
    }

    #[inline(always)]
    fn put(&mut self, field: Handle, place: Place, value: Span) {
        self.append(field.id, place.slot, place.edit, value);
        if field.is_parent {
            self.cells.give_up();
        } else {
            self.cells.follow(self.newest, field.column);
        }
    }

    #[cold]
    fn remove_hidden(&mut self, object: Node, field: FieldId, last: Member) {
        let earlier = self.tree().members(object).take_while(|(_, it)| it.start < last.start);
        let hidden = earlier.filter(|(key, _)| string::equals(key, &self.names[field].key));
        for slot in Vec::from_iter(hidden.map(|(_, member)| Slot::of(member))) {
            self.append(FieldId::HIDDEN, slot, NO_EDIT, Span::default());
        }
    }

    #[inline(always)]
    fn append(&mut self, field: FieldId, slot: Slot, overrides: u32, value: Span) {
        let (previous, stage) = (self.newest, self.stage);
        self.log.edits.push(Edit { previous, overrides, stage, field, slot, value });
        self.newest = self.log.edits.len() as u32;
    }

    #[inline(always)]
    fn encode(&mut self, value: &impl ToJson) -> Result<Span, ValueError> {
        let (len, start) = (self.log.arena.len(), self.end());
        let written = value.write_json(&mut self.log.arena);
        if written.is_ok() && self.end() - start <= MAX_RECORD_LEN && self.end() < 1 << 31 {
            return Ok(Span::new(start, self.end()));
        }
        self.log.arena.truncate(len);
        Err(written.err().unwrap_or_else(too_long))
    }

    #[inline(always)]
    fn end(&self) -> usize {
        self.document.text().len() + self.log.arena.len()
    }

    #[inline(always)]
    fn version(&self) -> Version {
        Version { root: *self.root, newest: self.newest }
    }

    #[inline(always)]
    fn tree(&self) -> Tree<'_> {
        Tree { document: self.document, log: self.log, names: self.names }
    }
}

#[cold]
fn too_long() -> ValueError {
    ValueError::new("the value is over 16 MiB, or a stage has written 2 GiB at once".into())
}
