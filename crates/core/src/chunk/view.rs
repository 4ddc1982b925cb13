//! Reads the records that leave a chain.

use super::{Chunk, Origin, Row};
use crate::compare::compare_indexed;
use crate::edits::Version;
use crate::object::Indexed;
use crate::{AsPath, Difference, Differences, Kind, MAX_MEMBERS, Value};

/// One record as it would be written, without its envelope.
#[derive(Clone, Copy)]
pub struct View<'a> {
    chunk: &'a Chunk,
    row: &'a Row,
}

impl Chunk {
    /// The records that would be written, in order.
    pub fn records(&self) -> impl Iterator<Item = View<'_>> {
        self.rows.iter().map(|row| View { chunk: self, row })
    }

    /// The one of those at this `index`.
    pub fn record(&self, index: usize) -> View<'_> {
        View { chunk: self, row: &self.rows[index] }
    }

    /// How many records of its first line were in earlier chunks, as those of a long array are.
    pub fn earlier_in_line(&self) -> u64 {
        self.earlier_in_line
    }

    #[inline]
    pub(crate) fn indexed(&self, version: Version) -> Indexed<'_> {
        match version.root.container {
            Some(root) if !version.is_edited() => Indexed::new(&self.document, root),
            _ => self.whole(version).into(),
        }
    }

    /// A `value` of `version`, with its place if it is an object that is still as it was read.
    #[inline]
    pub(crate) fn with_place<'a>(&'a self, version: Version, value: Value<'a>) -> Indexed<'a> {
        let start = self.document.text().as_bytes().element_offset(&value.json().as_bytes()[0]);
        match start.filter(|_| version.root.container.is_some() && value.kind() == Kind::Object) {
            Some(start) => Indexed::new(&self.document, self.document.container_at(start as u32)),
            None => value.into(),
        }
    }
}

impl<'a> View<'a> {
    /// Where the record, or the one that it was derived from, was read.
    #[inline]
    pub fn origin(self) -> Origin<'a> {
        self.chunk.origin(self.row.input)
    }

    /// A number that is larger for a record that was read later in the run.
    #[inline]
    pub fn rank(self) -> u64 {
        self.chunk.rank(self.row.input)
    }

    /// The place among the chunk's records, as they were read, of this one or of its source.
    #[inline]
    pub fn place(self) -> u32 {
        self.row.input
    }

    /// The value at `path`.
    #[inline]
    pub fn value(self, path: &(impl AsPath + ?Sized)) -> Option<Value<'a>> {
        let Version { root, newest } = &self.row.version;
        self.chunk.value((root, *newest), self.chunk.cells(self.row), path)
    }

    /// The whole record.
    pub fn whole(self) -> Value<'a> {
        self.chunk.whole(self.row.version)
    }

    /// Appends the whole record to `out`, which is quicker than [`View::whole`] for an edited one.
    pub fn write(self, out: &mut Vec<u8>) {
        self.chunk.with_tree(|tree| {
            let mut edits = Vec::new();
            tree.live_edits(self.row.version, &mut edits);
            tree.splice(self.row.version.root.span, &edits, out);
        });
    }

    /// Reports each field that differs from this record to `after`, as [`compare`](crate::compare) does.
    /// `room` is only to work in.
    pub fn compare(
        self,
        after: View<'a>,
        room: &mut Differences<'a>,
        report: &mut dyn FnMut(Difference<'_>),
    ) {
        let (before, after) = (self.indexed(), after.indexed());
        if let Some((document, root)) = before.place
            && room.find(document, root, after.value.json().as_bytes())
        {
            room.sort();
            room.iter().for_each(report);
        } else {
            compare_indexed(Some(before), Some(after), &mut String::new(), report);
        }
    }

    /// Finds the `differences` from this record to a `line` that has not been parsed, and says
    /// whether it could. It can only if the line is a valid record, and much like this one.
    pub fn compare_line(self, line: &'a [u8], differences: &mut Differences<'a>) -> bool {
        let Some((document, root)) = self.indexed().place else { return false };
        let input = &self.chunk.inputs[self.row.input as usize];
        // These fields tell a record from what wraps one.
        let may_be_wrapper = |it: Difference<'_>| match it.path {
            "type" => it.after.is_none(),
            path => matches!(path, "properties" | "payload"),
        };
        // A member takes at least five bytes.
        line.len() <= 5 * MAX_MEMBERS
            && input.outer == input.root.span
            && self.chunk.has_properties(root)
            && differences.find(document, root, line)
            && !differences.iter().any(may_be_wrapper)
    }

    /// The whole record, for a quick walk over its members.
    #[inline]
    pub fn indexed(self) -> Indexed<'a> {
        self.chunk.indexed(self.row.version)
    }
}
