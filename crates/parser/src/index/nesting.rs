//! Pairs brackets and ends lines: the one part of the index that needs a stack.

use super::bits::{STRIPE, Stream};
use super::scalars;
use crate::{Container, Line, MAX_DEPTH, Span, is_space};

/// An object or array. Nodes are listed as they close, so a node directly follows its last child.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub span: Span,
    /// The first node nested in this one, or this one if it has none.
    pub first_nested: u32,
}

/// A container that has not closed yet.
#[derive(Clone, Copy, Default)]
struct Open {
    start: u32,
    first_nested: u32,
}

pub struct Nesting {
    pub nodes: Vec<Node>,
    pub lines: Vec<Line>,
    /// Where, in the stripe last walked, the innermost container starts or stops being an object.
    pub switches: Stream,
    stack: [Open; MAX_DEPTH],
    /// Whether the container around each open one is an object. The line itself is none.
    is_in_object: [bool; MAX_DEPTH],
    depth: usize,
    in_object: bool,
    line_start: usize,
    /// Whether the line that has not ended yet has a fault.
    is_faulty: bool,
    /// The end of the last scalar that was checked alone.
    checked_end: usize,
}

impl Default for Nesting {
    fn default() -> Nesting {
        Nesting {
            nodes: Vec::new(),
            lines: Vec::new(),
            switches: Default::default(),
            stack: [Open::default(); MAX_DEPTH],
            is_in_object: [false; MAX_DEPTH],
            depth: 0,
            in_object: false,
            line_start: 0,
            is_faulty: false,
            checked_end: 0,
        }
    }
}

impl Nesting {
    /// Starts a new text. The last one ended with a newline, which left no container open.
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.lines.clear();
        (self.line_start, self.checked_end) = (0, 0);
    }

    /// Visits the brackets, newlines and doubtful scalars of one stripe.
    #[inline(always)]
    pub fn walk(&mut self, text: &[u8], offsets: impl Iterator<Item = usize>) {
        self.switches = Default::default();
        let (mut depth, mut in_object) = (self.depth, self.in_object);
        for at in offsets {
            let (byte, was_in_object) = (text[at], in_object);
            if byte == if in_object { b'}' } else { b']' } && depth.wrapping_sub(1) < MAX_DEPTH {
                depth -= 1;
                let Open { start, first_nested } = self.stack[depth];
                self.nodes.push(Node { span: Span { start, end: at as u32 + 1 }, first_nested });
                in_object = self.is_in_object[depth];
            } else if byte | 0x20 == b'{' && depth < MAX_DEPTH {
                self.stack[depth] =
                    Open { start: at as u32, first_nested: self.nodes.len() as u32 };
                self.is_in_object[depth] = in_object;
                (depth, in_object) = (depth + 1, byte == b'{');
            } else if byte == b'\n' {
                self.end_line(text, at);
                (depth, in_object) = (0, false);
            } else if !scalars::is_literal(text, at) {
                self.check_alone(text, at);
            }
            if in_object != was_in_object {
                self.switches.0[at % STRIPE / 64] |= 1 << (at % 64);
            }
        }
        (self.depth, self.in_object) = (depth, in_object);
    }

    /// Takes a rare scalar, or a bracket that is out of place.
    #[cold]
    fn check_alone(&mut self, text: &[u8], at: usize) {
        if matches!(text[at] | 0x20, b'{' | b'}') {
            self.is_faulty = true;
        } else if at >= self.checked_end {
            let is_valid;
            (is_valid, self.checked_end) = scalars::check(text, at);
            self.is_faulty |= !is_valid;
        }
    }

    /// A line is whole if the last container to close spans all of it.
    #[inline(always)]
    fn end_line(&mut self, text: &[u8], newline: usize) {
        let span = Span::new(self.line_start, newline);
        let is_whole = |node: &Node| node.span == span || is_padded(text, node.span, span);
        let is_valid = !self.is_faulty && self.nodes.last().is_some_and(is_whole);
        let root = is_valid.then(|| Container(self.nodes.len() as u32 - 1));
        self.lines.push(Line { span, root });
        (self.line_start, self.is_faulty) = (newline + 1, false);
    }

    /// Marks as bad the line that the byte at `at`, which has been walked, is in or ends.
    #[cold]
    pub fn fault(&mut self, at: usize) {
        let index = self.lines.partition_point(|line| (line.span.end as usize) < at);
        match self.lines.get_mut(index) {
            Some(line) => line.root = None,
            None => self.is_faulty = true,
        }
    }
}

/// Whether `line` is `inner` with white space around it.
#[inline(never)]
fn is_padded(text: &[u8], inner: Span, line: Span) -> bool {
    let is_blank =
        |start, end| text[Span { start, end }.range()].iter().all(|&byte| is_space(byte));
    line.contains(inner.start) && is_blank(line.start, inner.start) && is_blank(inner.end, line.end)
}
