//! Pairs brackets and ends lines: the one part of the index that needs a stack.

use super::bits::Words;
use crate::{Container, Line, MAX_DEPTH, Span, is_space};

/// An object or array. Nodes are listed as they close, so a node directly follows its last child.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub span: Span,
    /// The first node nested in this one, or this one if it has none.
    pub first_nested: u32,
}

#[derive(Clone, Copy, Default)]
struct Open {
    start: u32,
    first_nested: u32,
    is_object: bool,
}

pub struct Nesting {
    /// Level 0 stands for the line itself, which is no object.
    stack: [Open; MAX_DEPTH + 1],
    depth: usize,
    line_start: usize,
    /// Whether the line that has not ended yet has a fault.
    is_faulty: bool,
}

impl Nesting {
    pub fn new() -> Nesting {
        let stack = [Open::default(); MAX_DEPTH + 1];
        Nesting { stack, depth: 0, line_start: 0, is_faulty: false }
    }

    /// Follows the brackets and newlines at `offsets` from `base`, and marks in `switches` those
    /// at which the innermost container starts or stops being an object.
    #[inline(always)]
    pub fn walk(
        &mut self,
        text: &[u8],
        (base, offsets): (usize, &[u16]),
        switches: &mut [Words],
        (nodes, lines): (&mut Vec<Node>, &mut Vec<Line>),
    ) {
        let switches = switches.as_flattened_mut();
        let mut depth = self.depth;
        let mut in_object = self.stack[depth].is_object;
        for &offset in offsets {
            let (offset, was_in_object) = (usize::from(offset), in_object);
            let at = base + offset;
            match text[at] {
                bracket @ (b'{' | b'[') if depth < MAX_DEPTH => {
                    depth += 1;
                    in_object = bracket == b'{';
                    let first_nested = nodes.len() as u32;
                    self.stack[depth] =
                        Open { start: at as u32, first_nested, is_object: in_object };
                }
                bracket @ (b'}' | b']') if depth > 0 && in_object == (bracket == b'}') => {
                    let Open { start, first_nested, .. } = self.stack[depth];
                    nodes.push(Node { span: Span { start, end: at as u32 + 1 }, first_nested });
                    depth -= 1;
                    in_object = self.stack[depth].is_object;
                }
                b'\n' => {
                    lines.push(self.end_line(text, at, nodes));
                    (depth, in_object) = (0, false);
                }
                _ => self.is_faulty = true,
            }
            switches[offset / 64] |= u64::from(in_object != was_in_object) << (offset % 64);
        }
        self.depth = depth;
    }

    /// A line is whole if the last container to close spans all of it.
    #[inline(always)]
    fn end_line(&mut self, text: &[u8], newline: usize, nodes: &[Node]) -> Line {
        let (mut start, mut end) = (self.line_start, newline);
        while start < end && is_space(text[start]) {
            start += 1;
        }
        while start < end && is_space(text[end - 1]) {
            end -= 1;
        }
        let is_whole = nodes.last().is_some_and(|node| node.span == Span::new(start, end));
        let root = (is_whole && !self.is_faulty).then(|| Container(nodes.len() as u32 - 1));
        let line = Line { span: Span::new(self.line_start, newline), root };
        (self.line_start, self.is_faulty) = (newline + 1, false);
        line
    }

    /// Marks as bad the line that the byte at `at`, which has been walked, is in or ends.
    #[cold]
    pub fn fault(&mut self, at: usize, lines: &mut [Line]) {
        match lines.get_mut(lines.partition_point(|line| (line.span.end as usize) < at)) {
            Some(line) => line.root = None,
            None => self.is_faulty = true,
        }
    }
}
