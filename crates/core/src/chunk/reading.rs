//! Reads the fields of a chunk's records.

use sareplay_parser::Span;

use super::{Chunk, Row};
use crate::edits::{NO_EDIT, Node, Tree, Version};
use crate::fields::{Content, FieldId, GridRow};
use crate::{AsPath, Value};

impl Chunk {
    #[inline(always)]
    pub(super) fn with_tree<T>(&self, read: impl FnOnce(Tree<'_>) -> T) -> T {
        read(Tree {
            document: &self.document,
            log: &self.log.borrow(),
            names: &self.fields.names(),
        })
    }

    /// Finds the fields that have columns, in the records as they were read.
    pub(super) fn fill_grid(&mut self) {
        if let Some(finder) = self.fields.finder() {
            self.grid.fill(finder, &self.document, self.inputs.iter().map(|it| it.root.container));
        }
    }

    /// Of the records that come from one input, only its successor has its cells.
    #[inline(always)]
    pub(crate) fn cells(&self, row: &Row) -> GridRow<'_> {
        match row.derived_by {
            None => self.grid.row(row.input, row.version.newest),
            Some(_) => GridRow::default(),
        }
    }

    /// The value at `path` in the version of `root` with this `newest` edit, which has these `cells`.
    #[inline(always)]
    pub(crate) fn value(
        &self,
        (root, newest): (&Node, u32),
        cells: GridRow<'_>,
        path: &(impl AsPath + ?Sized),
    ) -> Option<Value<'_>> {
        let (field, text) = (self.fields.handle(path), self.document.text());
        match cells.get(field.column) {
            Some(Content::Absent) => None,
            // An object may have edits inside it.
            Some(Content::Written(start))
                if text.as_bytes()[start as usize] != b'{' || newest == NO_EDIT =>
            {
                Some(Value::new(&text[self.document.value_at(start).range()]))
            }
            Some(Content::Edited(number)) => self.edited_value(root, newest, number),
            _ => self.search(root, newest, field.id),
        }
    }

    #[inline(never)]
    fn edited_value(&self, root: &Node, newest: u32, edit: u32) -> Option<Value<'_>> {
        self.with_tree(|tree| {
            let span = tree.log.get(edit).map(|edit| edit.value).filter(|it| !it.is_empty())?;
            Some(self.detach(tree, Version { root: *root, newest }, span))
        })
    }

    #[inline(never)]
    fn search(&self, root: &Node, newest: u32, field: FieldId) -> Option<Value<'_>> {
        self.with_tree(|tree| {
            let version = Version { root: *root, newest };
            tree.names[field].searches.update(|count| count + 1);
            Some(self.detach(tree, version, tree.resolve(version, field)?.span))
        })
    }

    #[inline(never)]
    pub(crate) fn repeats(&self, version: Version, field: FieldId) -> bool {
        self.with_tree(|tree| {
            tree.names[field].searches.update(|count| count + 1);
            tree.repeats(version, field)
        })
    }

    /// The value at `path` in any `version`.
    pub(crate) fn value_in(
        &self,
        version: Version,
        path: &(impl AsPath + ?Sized),
    ) -> Option<Value<'_>> {
        self.search(&version.root, version.newest, self.fields.handle(path).id)
    }

    pub(crate) fn value_as_read(
        &self,
        input: u32,
        path: &(impl AsPath + ?Sized),
    ) -> Option<Value<'_>> {
        self.value_in(Version::unedited(self.inputs[input as usize].root), path)
    }

    pub(crate) fn whole(&self, version: Version) -> Value<'_> {
        self.with_tree(|tree| self.detach(tree, version, version.root.span))
    }

    /// The value at `span`, as text that later edits cannot move.
    #[inline(always)]
    pub(super) fn detach(&self, tree: Tree<'_>, version: Version, span: Span) -> Value<'_> {
        let has_edits = || tree.history(version).any(|edit| span.contains(edit.slot.at));
        Value::new(if tree.is_object(span) && has_edits() {
            self.scratch.alloc_str(&tree.spliced(version, span))
        } else if tree.is_input(span.start) {
            &self.document.text()[span.range()]
        } else {
            self.scratch.alloc_str(tree.text(span))
        })
    }
}
