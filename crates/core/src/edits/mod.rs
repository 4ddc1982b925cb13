//! The append-only log of a chunk's edits.
//!
//! Each edit links to the one before it on the same record, so a [`Version`] of a record is just
//! its newest edit: sending a record copies no text, and any earlier state can still be read.
//!
//! Offsets go on past the end of the input into the log's arena, so one [`Span`] type serves both.

mod editor;
mod fields;
mod splice;

use sareplay_parser::{Container, Document, Member, Span, scan};

pub(crate) use self::editor::Editor;
use self::fields::{FieldId, Fields};
use crate::{StageId, Value};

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
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Target {
    /// A field of the object that ends at `object`.
    Member { object: u32, field: FieldId },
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
    pub fields: Fields,
    /// Whether an edit may have nested a record too deeply.
    pub may_be_deep: bool,
}

/// A point to which an [`EditLog`] can be rolled back.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    edits: usize,
    arena: usize,
}

impl EditLog {
    pub fn clear(&mut self) {
        self.roll_back(Mark { edits: 0, arena: 0 });
        self.may_be_deep = false;
    }

    /// No record has grown by more bytes than this.
    pub fn most_added(&self) -> usize {
        self.arena.len() + self.fields.label_bytes
    }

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
    #[inline(always)]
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

    #[inline(always)]
    fn bytes(self, span: Span) -> &'a [u8] {
        let (text, base) = self.region(span.start);
        &text.as_bytes()[(span.start - base) as usize..(span.end - base) as usize]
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

    pub fn path(self, field: FieldId) -> &'a str {
        &self.log.fields[field].path
    }

    /// The value of `field`. If it is an object, edits inside it may still apply.
    #[inline(always)]
    pub fn resolve(self, version: Version, field: FieldId) -> Option<Node> {
        self.entry(version, self.parent(version, field).ok()?, field).node()
    }

    /// The object that `field` belongs in. If there is none, the error has the first field on the
    /// way that is no object, and the object which that belongs in.
    #[inline(always)]
    fn parent(self, version: Version, field: FieldId) -> Result<Node, (Node, FieldId)> {
        let mut object = version.root;
        for &parent in &self.log.fields[field].parents {
            object = self.inner_object(version, object, parent).ok_or((object, parent))?;
        }
        Ok(object)
    }

    #[inline(always)]
    fn inner_object(self, version: Version, object: Node, field: FieldId) -> Option<Node> {
        if let Some(container) = object.container
            && self.edit_of(version, object, field).is_none()
        {
            let inner = self.log.fields[field].object_in(self.document, container)?;
            return Some(Node::indexed(self.document, inner));
        }
        self.edited_object(version.newest, object.span, object.container, field)
            .map(Node::unindexed)
    }

    /// Takes its arguments in parts, which stay in the caller's registers.
    #[cold]
    fn edited_object(
        self,
        newest: u32,
        span: Span,
        container: Option<Container>,
        field: FieldId,
    ) -> Option<Span> {
        let object = Node { span, container };
        let inner = self.entry(Version { root: object, newest }, object, field).node()?;
        self.is_object(inner.span).then_some(inner.span)
    }

    #[inline(always)]
    fn edit_of(self, version: Version, object: Node, field: FieldId) -> Option<&'a Edit> {
        let target = Target::Member { object: object.span.end, field };
        self.history(version).find(|edit| edit.target == target)
    }

    #[inline(always)]
    fn entry(self, version: Version, object: Node, field: FieldId) -> Entry {
        if let Some(edit) = self.edit_of(version, object, field) {
            return Entry::Edited(edit.slot, edit.value);
        }
        match self.find_before(object, field, object.span.end) {
            Some(member) => Entry::Written(member),
            None => Entry::Vacant,
        }
    }

    #[inline(always)]
    fn find_before(self, object: Node, field: FieldId, limit: u32) -> Option<Member> {
        let key = &self.log.fields[field].key;
        match object.container {
            Some(container) => self.document.find_before(container, key, limit),
            None => self.find_unindexed(object.span.start, key, limit),
        }
    }

    #[cold]
    fn find_unindexed(self, open: u32, key: &str, limit: u32) -> Option<Member> {
        let (text, base) = self.region(open);
        let member = scan::find_before(text, open - base, key, limit - base)?;
        let value = Span { start: member.value.start + base, end: member.value.end + base };
        Some(Member { start: member.start + base, value, ..member })
    }
}
