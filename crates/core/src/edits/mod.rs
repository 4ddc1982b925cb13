//! The append-only log of a chunk's edits.
//!
//! Each edit links to the one before it on the same record, so a [`Version`] of a record is just
//! its newest edit: sending a record copies no text, and any earlier state can still be read.
//!
//! Offsets go on past the end of the input into the log's arena, so one [`Span`] type serves both.

mod editor;
mod splice;

use sareplay_parser::{Container, Document, Member, Span, scan};

pub(crate) use self::editor::Editor;
use crate::{StageId, Value, path};

/// An index that is past the end of any list.
const NO_EDIT: u32 = u32::MAX;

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
    newest: u32,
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

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Target {
    /// The member `key` of the object that ends at `object`.
    Member { object: u32, key: Span, path: Span },
    /// A member that a later one of the same key hides.
    Hidden,
    /// The whole record.
    Root,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edit {
    previous: u32,
    pub stage: StageId,
    pub target: Target,
    pub slot: Slot,
    /// Empty for a removal.
    pub value: Span,
}

#[derive(Default)]
pub(crate) struct EditLog {
    edits: Vec<Edit>,
    arena: String,
}

/// A point to which an [`EditLog`] can be rolled back.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark {
    edits: usize,
    arena: usize,
}

impl EditLog {
    pub fn mark(&self) -> Mark {
        Mark { edits: self.edits.len(), arena: self.arena.len() }
    }

    pub fn roll_back(&mut self, mark: Mark) {
        self.edits.truncate(mark.edits);
        self.arena.truncate(mark.arena);
    }
}

/// Reads the input as the edits leave it.
#[derive(Clone, Copy)]
pub(crate) struct Tree<'a> {
    pub document: &'a Document,
    pub log: &'a EditLog,
}

/// What a key leads to in some version of an object.
#[derive(Clone, Copy)]
enum Entry {
    Vacant,
    /// A member as it is written.
    Written(Member),
    /// A member that an edit has set, or removed if the span is empty.
    Edited(Slot, Span),
}

impl Entry {
    #[inline]
    fn node(self) -> Option<Node> {
        match self {
            Entry::Vacant => None,
            Entry::Written(member) => {
                Some(Node { span: member.value, container: member.container })
            }
            Entry::Edited(_, value) => (!value.is_empty()).then(|| Node::unindexed(value)),
        }
    }
}

impl<'a> Tree<'a> {
    /// The text that `offset` lies in, and the offset at which that text starts.
    #[inline(always)]
    fn region(self, offset: u32) -> (&'a str, u32) {
        let input = self.document.text();
        if self.is_input(offset) { (input, 0) } else { (&self.log.arena, input.len() as u32) }
    }

    #[inline(always)]
    pub fn is_input(self, offset: u32) -> bool {
        (offset as usize) < self.document.text().len()
    }

    #[inline(always)]
    pub fn text(self, span: Span) -> &'a str {
        let (text, base) = self.region(span.start);
        &text[(span.start - base) as usize..(span.end - base) as usize]
    }

    /// The value that is written at `span`, unless that is empty.
    #[inline]
    pub fn value(self, span: Span) -> Option<Value<'a>> {
        (!span.is_empty()).then(|| Value::new(self.text(span)))
    }

    #[inline(always)]
    pub fn is_object(self, span: Span) -> bool {
        let (text, base) = self.region(span.start);
        text.as_bytes()[(span.start - base) as usize] == b'{'
    }

    /// The edits that made `version`, from the newest.
    #[inline(always)]
    pub fn history(self, version: Version) -> impl Iterator<Item = &'a Edit> {
        let mut next = version.newest;
        std::iter::from_fn(move || {
            let edit = self.log.edits.get(next as usize)?;
            next = edit.previous;
            Some(edit)
        })
    }

    /// `version` without its newest edit, for a record that was read as `input`.
    pub fn undo(self, version: Version, input: Node) -> Version {
        let newest = self.history(version).next().map_or(NO_EDIT, |edit| edit.previous);
        let replaced =
            self.history(Version { newest, ..version }).find(|e| e.target == Target::Root);
        Version { root: replaced.map_or(input, |edit| Node::unindexed(edit.value)), newest }
    }

    /// The value at `path`. If it is an object, edits inside it may still apply.
    #[inline]
    pub fn resolve(self, version: Version, mut path: &str) -> Option<Node> {
        let mut node = version.root;
        loop {
            let (key, rest) = path::split_first(path);
            node = self.entry(version, node, &key).node()?;
            match rest {
                None => return Some(node),
                Some(rest) if self.is_object(node.span) => path = rest,
                Some(_) => return None,
            }
        }
    }

    #[inline(always)]
    fn entry(self, version: Version, object: Node, key: &str) -> Entry {
        for edit in self.history(version) {
            if let Target::Member { object: end, key: name, .. } = edit.target
                && end == object.span.end
                && name.range().len() == key.len()
                && self.text(name) == key
            {
                return Entry::Edited(edit.slot, edit.value);
            }
        }
        self.find_before(object, key, object.span.end).map_or(Entry::Vacant, Entry::Written)
    }

    #[inline(always)]
    fn find_before(self, object: Node, key: &str, limit: u32) -> Option<Member> {
        match object.container {
            Some(container) => self.document.find_before(container, key, limit),
            None => self.find_unindexed(object.span.start, key, limit),
        }
    }

    fn find_unindexed(self, open: u32, key: &str, limit: u32) -> Option<Member> {
        let (text, base) = self.region(open);
        let Member { start, value, .. } = scan::find_before(text, open - base, key, limit - base)?;
        let value = Span { start: value.start + base, end: value.end + base };
        Some(Member { start: start + base, value, container: None })
    }
}
