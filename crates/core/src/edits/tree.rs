//! Reads the input as the edits leave it, by searching both.

use sareplay_parser::{Document, Member, Span, scan};

use super::{Edit, EditLog, NO_EDIT, Node, Version};
use crate::fields::{FieldId, Names};
use crate::{Value, path};

/// A longer history, or a longer object, is not searched again and again. See [`super::memo`].
const SHORT_HISTORY: usize = 24;
const SMALL_OBJECT: usize = 8 << 10;

#[derive(Clone, Copy)]
pub(crate) struct Tree<'a> {
    pub document: &'a Document,
    pub log: &'a EditLog,
    pub names: &'a Names,
}

/// What a key leads to in some version of an object.
#[derive(Clone, Copy)]
pub(super) enum Entry {
    Vacant,
    /// A member as it is written.
    Written(Member),
    /// A member that this edit has set or removed.
    Edited(u32),
}

impl<'a> Tree<'a> {
    /// The text that `offset` lies in, and the offset at which that text starts.
    #[inline(always)]
    pub(super) fn region(self, offset: u32) -> (&'a str, u32) {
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

    /// The bytes from `offset` to the end of its region.
    #[inline(always)]
    pub(super) fn bytes_from(self, offset: u32) -> &'a [u8] {
        let (text, base) = self.region(offset);
        &text.as_bytes()[(offset - base) as usize..]
    }

    /// The value that is written at `span`, unless that is empty.
    #[inline]
    pub fn value(self, span: Span) -> Option<Value<'a>> {
        (!span.is_empty()).then(|| Value::new(self.text(span)))
    }

    #[inline(always)]
    pub fn is_object(self, span: Span) -> bool {
        !span.is_empty() && self.bytes_from(span.start)[0] == b'{'
    }

    /// The edits that made `version`, from the newest, each with its number.
    #[inline(always)]
    pub fn numbered_history(self, version: Version) -> impl Iterator<Item = (u32, &'a Edit)> {
        let mut next = version.newest;
        std::iter::from_fn(move || {
            let edit = self.log.get(next)?;
            Some((std::mem::replace(&mut next, edit.previous), edit))
        })
    }

    #[inline(always)]
    pub fn history(self, version: Version) -> impl Iterator<Item = &'a Edit> {
        self.numbered_history(version).map(|(_, edit)| edit)
    }

    /// From the first, each stage that has edited `version` and the version that it was given.
    /// The record was read as `input`.
    pub fn stages(self, version: Version, input: Node) -> Vec<(crate::StageId, Version)> {
        let (mut stages, mut given) = (Vec::new(), Version::unedited(input));
        for (number, edit) in Vec::from_iter(self.numbered_history(version)).into_iter().rev() {
            if stages.last().is_none_or(|&(stage, _)| stage != edit.stage) {
                stages.push((edit.stage, given));
            }
            given.newest = number;
            if edit.field == FieldId::ROOT {
                given.root = Node::unindexed(edit.value);
            }
        }
        stages
    }

    /// The value of `field`. If it is an object, edits inside it may still apply.
    #[inline(always)]
    pub fn resolve(self, version: Version, field: FieldId) -> Option<Node> {
        self.node(self.entry(version, self.parent(version, field).ok()?, field))
    }

    /// Whether `field` hides an earlier member with its key.
    pub fn repeats(self, version: Version, field: FieldId) -> bool {
        let entry = self.parent(version, field).map(|object| self.entry(version, object, field));
        matches!(entry, Ok(Entry::Written(member)) if member.is_repeated)
    }

    /// [`Tree::resolve`] for a `path` that no stage need have asked for.
    pub fn resolve_path(self, version: Version, path: &str) -> Option<Node> {
        let (mut node, mut end) = (version.root, 0);
        for segment in path::segments(path) {
            end += segment.len() + 1;
            let object = Some(node).filter(|node| self.is_object(node.span))?;
            node = self.node(match self.names.known(&path[..end - 1]) {
                Some(field) => self.entry(version, object, field),
                None => self
                    .find(object, &path::unescape(segment))
                    .map_or(Entry::Vacant, Entry::Written),
            })?;
        }
        Some(node)
    }

    #[inline(always)]
    pub(super) fn node(self, entry: Entry) -> Option<Node> {
        match entry {
            Entry::Vacant => None,
            Entry::Written(member) => {
                Some(Node { span: member.value, container: member.container })
            }
            Entry::Edited(number) => {
                let value = self.log.get(number)?.value;
                (!value.is_empty()).then(|| Node::unindexed(value))
            }
        }
    }

    /// The object that `field` belongs in. If there is none, the error has the first field on the
    /// way that is no object, and the object which that belongs in.
    #[inline(always)]
    pub(super) fn parent(self, version: Version, field: FieldId) -> Result<Node, (Node, FieldId)> {
        let mut object = version.root;
        for &parent in &self.names[field].parents {
            object = self.inner_object(version, object, parent).ok_or((object, parent))?;
        }
        Ok(object)
    }

    #[inline(always)]
    fn inner_object(self, version: Version, object: Node, field: FieldId) -> Option<Node> {
        let inner = match (self.edit_of(version, object, field), object.container) {
            (NO_EDIT, Some(container)) if object.span.range().len() <= SMALL_OBJECT => {
                let inner = self.document.find_object(container, &self.names[field].key)?;
                return Some(Node::indexed(self.document, inner));
            }
            (NO_EDIT, _) => Entry::Written(self.find(object, &self.names[field].key)?),
            (number, _) => Entry::Edited(number),
        };
        self.node(inner).filter(|inner| self.is_object(inner.span))
    }

    #[inline(always)]
    pub(super) fn entry(self, version: Version, object: Node, field: FieldId) -> Entry {
        match self.edit_of(version, object, field) {
            NO_EDIT => {
                self.find(object, &self.names[field].key).map_or(Entry::Vacant, Entry::Written)
            }
            number => Entry::Edited(number),
        }
    }

    /// An object that has been replaced never comes back, so only the field's newest edit counts.
    #[inline(always)]
    fn edit_of(self, version: Version, object: Node, field: FieldId) -> u32 {
        let mut newest = NO_EDIT;
        for (steps, (number, edit)) in self.numbered_history(version).enumerate() {
            if edit.field == field {
                newest = number;
                break;
            } else if steps == SHORT_HISTORY {
                newest = self.log.memo.borrow_mut().newest_edit(self, version, field);
                break;
            }
        }
        let is_inside = self.log.get(newest).is_some_and(|edit| object.span.contains(edit.slot.at));
        if is_inside { newest } else { NO_EDIT }
    }

    #[inline(always)]
    fn find(self, object: Node, key: &str) -> Option<Member> {
        if object.span.range().len() > SMALL_OBJECT {
            return self.log.memo.borrow_mut().member(self, object, key);
        }
        self.search(object, key)
    }

    #[inline(always)]
    pub(super) fn search(self, object: Node, key: &str) -> Option<Member> {
        match object.container {
            Some(container) => self.document.find(container, key),
            None => self.search_unindexed(object.span.start, key),
        }
    }

    #[inline(never)]
    fn search_unindexed(self, open: u32, key: &str) -> Option<Member> {
        let (text, base) = self.region(open);
        let member = scan::find(text, open - base, key)?;
        Some(Member { start: member.start + base, value: moved(member.value, base), ..member })
    }

    /// The members of `object` as they are written, each with its key in quotes.
    pub(super) fn members(self, object: Node) -> impl Iterator<Item = (&'a str, Member)> {
        let (text, base) = self.region(object.span.start);
        scan::members(text, object.span.start - base).map(move |(key, value)| {
            let is_indexed =
                object.container.is_some() && text[value.range()].starts_with(['{', '[']);
            let container = is_indexed.then(|| self.document.container_at(value.start));
            let (start, value) = (key.start + base, moved(value, base));
            (&text[key.range()], Member { start, value, container, is_repeated: false })
        })
    }
}

fn moved(span: Span, by: u32) -> Span {
    Span { start: span.start + by, end: span.end + by }
}
