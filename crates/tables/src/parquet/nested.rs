//! Puts lists, structs and maps together from their leaves, as JSON.

use std::ops::Range;

use parquet::basic::{ConvertedType, Repetition};
use parquet::schema::types::Type;
use sareplay_core::MAX_RECORD_LEN;
use sareplay_parser::{find_special, string};

use super::leaf::Leaf;
use crate::Kind;

/// A column, or a part of one.
pub struct Node {
    /// The definition from which it is not null.
    definition: i16,
    leaves: Range<usize>,
    shape: Shape,
}

enum Shape {
    Leaf,
    /// Each field, with its key as JSON.
    Struct(Vec<(String, Node)>),
    /// The repetition of its further items, and one item: an element, or a key and its value.
    Repeated(i16, Vec<Node>),
}

/// The levels above a field.
#[derive(Clone, Copy, Default)]
struct Levels {
    definition: i16,
    repetition: i16,
}

impl Node {
    /// The nodes of the top-level `fields`.
    pub fn all(fields: &[impl AsRef<Type>]) -> Vec<Node> {
        let mut leaves = 0;
        fields.iter().map(|it| Node::new(it.as_ref(), Levels::default(), &mut leaves)).collect()
    }

    /// Its index among the leaves, if it is one.
    #[inline]
    pub fn as_leaf(&self) -> Option<usize> {
        matches!(self.shape, Shape::Leaf).then_some(self.leaves.start)
    }

    /// Whether it has a value to read. An empty struct has none.
    pub fn has_leaves(&self) -> bool {
        !self.leaves.is_empty()
    }

    fn new(field: &Type, mut levels: Levels, leaves: &mut usize) -> Node {
        match field.get_basic_info().repetition() {
            // A repeated field by itself is a list of itself.
            Repetition::REPEATED => Node::repeated(levels, leaves, |inner, leaves| {
                vec![Node::content(field, inner, leaves)]
            }),
            repetition => {
                levels.definition += i16::from(repetition == Repetition::OPTIONAL);
                Node::content(field, levels, leaves)
            }
        }
    }

    /// What `field` holds where it is defined, at these `levels`.
    fn content(field: &Type, levels: Levels, leaves: &mut usize) -> Node {
        let (first, definition) = (*leaves, levels.definition);
        if field.is_primitive() {
            *leaves += 1;
            return Node { definition, leaves: first..*leaves, shape: Shape::Leaf };
        }
        let is_repeated = |it: &Type| it.get_basic_info().repetition() == Repetition::REPEATED;
        let width = |it: &Type| if it.is_group() { it.get_fields().len() } else { 0 };
        let fields_of = |item: &Type, inner, leaves: &mut usize| {
            item.get_fields().iter().map(|it| Node::new(it, inner, leaves)).collect()
        };
        match (field.get_basic_info().converted_type(), field.get_fields()) {
            (ConvertedType::LIST, [item]) if is_repeated(item) => {
                // Old writers have no group around the element.
                let is_element =
                    width(item) != 1 || item.name() == "array" || item.name().ends_with("_tuple");
                Node::repeated(levels, leaves, |inner, leaves| {
                    if is_element {
                        vec![Node::content(item, inner, leaves)]
                    } else {
                        fields_of(item, inner, leaves)
                    }
                })
            }
            (ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, [item])
                if is_repeated(item) && width(item) == 2 =>
            {
                Node::repeated(levels, leaves, |inner, leaves| fields_of(item, inner, leaves))
            }
            (_, fields) => {
                let key = |field: &Type| format!("\"{}\":", string::escape(field.name()));
                let all = fields.iter().map(|it| (key(it), Node::new(it, levels, leaves)));
                let shape = Shape::Struct(all.filter(|(_, node)| node.has_leaves()).collect());
                Node { definition, leaves: first..*leaves, shape }
            }
        }
    }

    fn repeated(
        levels: Levels,
        leaves: &mut usize,
        item: impl FnOnce(Levels, &mut usize) -> Vec<Node>,
    ) -> Node {
        let inner = Levels { definition: levels.definition + 1, repetition: levels.repetition + 1 };
        let first = *leaves;
        let shape = Shape::Repeated(inner.repetition, item(inner, leaves));
        Node { definition: levels.definition, leaves: first..*leaves, shape }
    }

    /// Takes its next value from `leaves`, and appends it. Says whether there is one.
    /// `room` is only to work in.
    pub fn write(&self, leaves: &mut [Leaf], room: &mut String, out: &mut Vec<u8>) -> bool {
        let first = self.leaves.start;
        match &self.shape {
            Shape::Leaf => return write_leaf(&mut leaves[first], room, out),
            _ if leaves[first].definition() < self.definition => {
                self.skip(leaves);
                return false;
            }
            Shape::Struct(fields) => {
                out.push(b'{');
                for (key, field) in fields {
                    let start = out.len();
                    out.extend_from_slice(key.as_bytes());
                    // Every row has every field of a struct, so a null one was absent.
                    if field.write(leaves, room, out) {
                        out.push(b',')
                    } else {
                        out.truncate(start)
                    }
                }
                close(b'}', out);
            }
            Shape::Repeated(repetition, item) => {
                let is_map = item.len() == 2;
                out.push(if is_map { b'{' } else { b'[' });
                let mut has_more = leaves[first].definition() > self.definition;
                if !has_more {
                    self.skip(leaves);
                }
                while has_more {
                    // A row that is past the limit is rejected, so the rest of it is not kept.
                    let kept = out.len().min(MAX_RECORD_LEN);
                    out.truncate(kept);
                    write_item(item, leaves, room, out);
                    has_more = leaves[first].repetition() >= *repetition;
                }
                close(if is_map { b'}' } else { b']' }, out);
            }
        }
        true
    }

    fn skip(&self, leaves: &mut [Leaf]) {
        leaves[self.leaves.clone()].iter_mut().for_each(Leaf::skip);
    }
}

fn write_item(item: &[Node], leaves: &mut [Leaf], room: &mut String, out: &mut Vec<u8>) {
    for (index, part) in item.iter().enumerate() {
        let (start, is_key) = (out.len(), index + 1 < item.len());
        if !part.write(leaves, room, out) {
            out.extend_from_slice(b"null");
        }
        if is_key && out[start] != b'"' {
            let key = out.split_off(start);
            write_string(&key, out);
        }
        out.push(if is_key { b':' } else { b',' });
    }
}

fn write_leaf(leaf: &mut Leaf, room: &mut String, out: &mut Vec<u8>) -> bool {
    let is_json = matches!(leaf.scalar.kind(), Kind::Bool | Kind::Long | Kind::Number | Kind::Json);
    match leaf.next(room) {
        Some(json) if is_json => out.extend_from_slice(json),
        Some(text) => write_string(text, out),
        None => return false,
    }
    true
}

/// Bytes that are not UTF-8 stay as they are, and their row is rejected for them.
fn write_string(bytes: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    if find_special(bytes).is_none() {
        out.extend_from_slice(bytes);
    } else {
        for piece in bytes.utf8_chunks() {
            out.extend_from_slice(string::escape(piece.valid()).as_bytes());
            out.extend_from_slice(piece.invalid());
        }
    }
    out.push(b'"');
}

fn close(bracket: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}
