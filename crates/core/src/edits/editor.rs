//! Adds edits to the log.

use std::cell::RefMut;

use sareplay_parser::{Document, MAX_DEPTH, Span, same_bytes};

use super::{Edit, EditLog, Entry, FieldId, Node, Slot, Target, Tree, Version};
use crate::{MAX_RECORD_LEN, StageId, ToJson, Value, ValueError};

/// Makes the next version of one record.
pub(crate) struct Editor<'a> {
    pub document: &'a Document,
    pub log: RefMut<'a, EditLog>,
    pub stage: StageId,
    pub version: &'a mut Version,
}

impl Editor<'_> {
    #[inline(always)]
    pub fn set(&mut self, path: &str, value: &impl ToJson) -> Result<(), ValueError> {
        let value = self.encode(value)?;
        self.set_encoded(path, value)
    }

    fn set_encoded(&mut self, path: &str, value: Span) -> Result<(), ValueError> {
        let field = self.log.fields.ask(path);
        // Each level takes a byte of one or the other.
        if path.len() + value.range().len() >= MAX_DEPTH {
            self.watch_depth(self.log.fields[field].parents.len() + 1, value);
        }
        let object = loop {
            match self.tree().parent(*self.version, field) {
                Ok(object) => break object,
                Err((object, missing)) => self.make_object(object, missing)?,
            }
        };
        let entry = self.tree().entry(*self.version, object, field);
        if !entry.node().is_some_and(|present| self.is_spelled_alike(present.span, value)) {
            self.put(object, field, entry, value);
        }
        Ok(())
    }

    /// Says whether there was anything to remove.
    pub fn remove(&mut self, path: &str) -> bool {
        let field = self.log.fields.ask(path);
        let Ok(object) = self.tree().parent(*self.version, field) else { return false };
        let entry = self.tree().entry(*self.version, object, field);
        let is_present = entry.node().is_some();
        if is_present {
            self.put(object, field, entry, Span::default());
        }
        is_present
    }

    pub fn replace(&mut self, record: Value<'_>) -> Result<(), ValueError> {
        let value = self.encode(&record)?;
        self.watch_depth(0, value);
        self.version.root = Node::unindexed(value);
        self.append(Target::Root, Slot::default(), value);
        Ok(())
    }

    /// Notes if `value`, inside so many `objects` and an envelope, could be nested too deeply.
    #[cold]
    fn watch_depth(&mut self, objects: usize, value: Span) {
        let brackets = match self.tree().bytes(value) {
            text @ [b'{' | b'[', ..] => memchr::memchr2_iter(b'{', b'[', text).count(),
            _ => 0,
        };
        self.log.may_be_deep |= objects + brackets >= MAX_DEPTH;
    }

    /// An object may have edits inside it that its text does not show.
    #[inline]
    fn is_spelled_alike(&self, present: Span, value: Span) -> bool {
        let tree = self.tree();
        same_bytes(tree.bytes(present), tree.bytes(value)) && !tree.is_object(value)
    }

    #[cold]
    fn make_object(&mut self, parent: Node, field: FieldId) -> Result<(), ValueError> {
        let (tree, start) = (self.tree(), self.end());
        let entry = tree.entry(*self.version, parent, field);
        let present = entry.node().and_then(|node| tree.value(node.span));
        if let Some(other) = present.filter(|value| value.json() != "null") {
            return Err(ValueError::expected(&format!("an object at {}", tree.path(field)), other));
        }
        self.log.arena.push_str("{}");
        self.put(parent, field, entry, Span::new(start, self.end()));
        Ok(())
    }

    #[inline(always)]
    fn put(&mut self, object: Node, field: FieldId, entry: Entry, value: Span) {
        let slot = match entry {
            Entry::Edited(slot, _) => slot,
            Entry::Vacant => {
                let rank = self.log.edits.len() as u32;
                Slot { at: object.span.end - 1, rank, written: Span::default() }
            }
            Entry::Written(member) => {
                if member.is_repeated {
                    self.remove_hidden(object, field, member.start);
                }
                Slot::of(member)
            }
        };
        self.append(Target::Member { object: object.span.end, field }, slot, value);
    }

    #[cold]
    fn remove_hidden(&mut self, object: Node, field: FieldId, mut limit: u32) {
        while let Some(hidden) = self.tree().find_before(object, field, limit) {
            self.append(Target::Hidden, Slot::of(hidden), Span::default());
            limit = hidden.start;
        }
    }

    #[inline(always)]
    fn append(&mut self, target: Target, slot: Slot, value: Span) {
        let previous = std::mem::replace(&mut self.version.newest, self.log.edits.len() as u32);
        self.log.edits.push(Edit { previous, stage: self.stage, target, slot, value });
    }

    #[inline(always)]
    fn encode(&mut self, value: &impl ToJson) -> Result<Span, ValueError> {
        let (mark, start) = (self.log.mark(), self.end());
        let written = value.write_json(&mut self.log.arena);
        if written.is_ok() && self.end() - start <= MAX_RECORD_LEN && self.end() < 1 << 31 {
            return Ok(Span::new(start, self.end()));
        }
        self.log.roll_back(mark);
        written?;
        Err(ValueError::new(
            "the value is over 16 MiB, or a stage has written 2 GiB at once".into(),
        ))
    }

    #[inline(always)]
    fn end(&self) -> usize {
        self.document.text().len() + self.log.arena.len()
    }

    #[inline(always)]
    fn tree(&self) -> Tree<'_> {
        Tree { document: self.document, log: &self.log }
    }
}
