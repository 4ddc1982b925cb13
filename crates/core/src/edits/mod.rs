//! The append-only log of a chunk's edits.
//!
//! Each edit links to the one before it on the same record, so a [`Version`] of a record is just
//! its newest edit: sending a record copies no text, and any earlier state can still be read.
//!
//! Offsets go on past the end of the input into the log's arena, so one [`Span`] type serves both.

mod editor;
mod memo;
mod splice;
mod tree;

use std::cell::RefCell;

use sareplay_parser::{Container, Document, Member, Span};

pub(crate) use self::editor::Editor;
use self::memo::Memo;
pub(crate) use self::tree::Tree;
use crate::StageId;
use crate::fields::FieldId;

/// Edits are numbered from 1.
pub(crate) const NO_EDIT: u32 = 0;

/// A value in the input or in the arena.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) struct Node {
    pub span: Span,
    /// Its entry in the index, if it is an object or array of the input.
    pub container: Option<Container>,
}

impl Node {
    #[inline]
    pub fn indexed(document: &Document, container: Container) -> Node {
        Node { span: document.span(container), container: Some(container) }
    }

    #[inline]
    pub fn unindexed(span: Span) -> Node {
        Node { span, container: None }
    }
}

/// One state of one record.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Version {
    pub root: Node,
    pub newest: u32,
}

impl Version {
    #[inline]
    pub fn unedited(root: Node) -> Version {
        Version { root, newest: NO_EDIT }
    }

    #[inline]
    pub fn is_edited(self) -> bool {
        self.newest != NO_EDIT
    }
}

/// Where a member is, or is to go. Edits of one slot replace each other.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) struct Slot {
    /// The start of the member, or the closing brace before which it goes.
    pub at: u32,
    /// Orders the members that go before one brace.
    rank: u32,
    /// The value that is written there, which is empty for a new member.
    pub written: Span,
}

impl Slot {
    #[inline(always)]
    fn of(member: Member) -> Slot {
        Slot { at: member.start, rank: 0, written: member.value }
    }

    /// Slots are in the order of the text by this.
    #[inline(always)]
    fn order(self) -> u64 {
        u64::from(self.at) << 32 | u64::from(self.rank)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edit {
    previous: u32,
    /// The edit of the same slot that this one overrides.
    pub overrides: u32,
    pub stage: StageId,
    pub field: FieldId,
    pub slot: Slot,
    /// Empty for a removal.
    pub value: Span,
}

#[derive(Default)]
pub(crate) struct EditLog {
    edits: Vec<Edit>,
    arena: String,
    memo: RefCell<Memo>,
    /// Whether an edit may have nested a record too deeply.
    pub may_be_deep: bool,
}

impl EditLog {
    pub fn clear(&mut self) {
        self.edits.clear();
        self.arena.clear();
        *self.memo.get_mut() = Memo::default();
        self.may_be_deep = false;
    }

    /// The length of all the values that edits have written.
    pub fn arena_len(&self) -> usize {
        self.arena.len()
    }

    /// Its size in memory.
    pub fn footprint(&self) -> usize {
        size_of_val(&self.edits[..]) + self.arena.len()
    }

    #[inline(always)]
    pub fn get(&self, number: u32) -> Option<&Edit> {
        self.edits.get((number as usize).wrapping_sub(1))
    }
}
