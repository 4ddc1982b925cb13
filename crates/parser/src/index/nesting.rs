//! Pairs brackets and ends lines: the one part of the index that needs a stack.

use super::bits::{STRIPE, Stream};
use super::scalars;
use crate::{Container, Line, MAX_CONTAINERS, MAX_DEPTH, Span, is_space};

/// An object or array. Nodes are listed as they open, after a first one that stands for the text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Node {
    pub span: Span,
    /// The first node that is not nested in this one.
    pub after: u32,
}

pub struct Nesting {
    pub nodes: Vec<Node>,
    pub lines: Vec<Line>,
    /// The innermost open node at the start, and then after each stop of the walk.
    pub owners: Vec<u32>,
    /// Where, in the stripe last walked, the innermost container starts or stops being an object.
    pub switches: Stream,
    /// For each open container, the node around it and whether that is an object.
    stack: [(u32, bool); MAX_DEPTH],
    place: Place,
    line_start: usize,
    /// The first node of the line that has not ended yet, and whether that line has a fault.
    line_node: usize,
    is_faulty: bool,
    /// The end of the last scalar that was checked alone.
    checked_end: usize,
}

/// Where the walk is. By default that is outside any container.
#[derive(Clone, Copy, Default)]
struct Place {
    depth: usize,
    owner: u32,
    is_object: bool,
}

impl Default for Nesting {
    fn default() -> Nesting {
        Nesting {
            nodes: Vec::new(),
            lines: Vec::new(),
            owners: Vec::new(),
            switches: Stream::default(),
            stack: [(0, false); MAX_DEPTH],
            place: Place::default(),
            line_start: 0,
            line_node: 0,
            is_faulty: false,
            checked_end: 0,
        }
    }
}

impl Nesting {
    /// Starts a new text. The last one ended with a newline, which left no container open.
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.nodes.push(Node::default());
        self.owners.clear();
        self.owners.push(0);
        self.lines.clear();
        (self.line_start, self.line_node, self.checked_end) = (0, 1, 0);
    }

    /// Visits the brackets, newlines and doubtful scalars of one stripe.
    #[inline(always)]
    pub fn walk(&mut self, text: &[u8], offsets: &[u32]) {
        self.switches = Stream::default();
        let mut place = self.place;
        let first = self.owners.len();
        self.owners.resize(first + offsets.len(), 0);
        let mut owners = std::mem::take(&mut self.owners);
        for (&at, owner_after) in offsets.iter().zip(&mut owners[first..]) {
            let at = at as usize;
            let (byte, Place { depth, owner, is_object }) = (text[at], place);
            if byte == if is_object { b'}' } else { b']' } && depth.wrapping_sub(1) < MAX_DEPTH {
                let after = self.nodes.len() as u32;
                let node = &mut self.nodes[owner as usize];
                (node.span.end, node.after) = (at as u32 + 1, after);
                let (owner, is_object) = self.stack[depth - 1];
                place = Place { depth: depth - 1, owner, is_object };
            } else if byte | 0x20 == b'{' && depth < MAX_DEPTH {
                self.stack[depth] = (owner, is_object);
                let owner = self.nodes.len() as u32;
                self.nodes.push(Node { span: Span::new(at, at), after: 0 });
                place = Place { depth: depth + 1, owner, is_object: byte == b'{' };
            } else if byte == b'\n' {
                self.end_line(text, at);
                place = Place::default();
            } else if !scalars::is_literal(text, at) {
                self.check_alone(text, at);
            }
            *owner_after = place.owner;
            if place.is_object != is_object {
                self.switches.0[at % STRIPE / 64] |= 1 << (at % 64);
            }
        }
        (self.place, self.owners) = (place, owners);
    }

    /// Says whether the line that has not ended has too many containers, which makes it bad.
    #[inline(always)]
    pub fn is_overfull(&mut self) -> bool {
        let is_overfull = self.nodes.len() - self.line_node > MAX_CONTAINERS;
        self.is_faulty |= is_overfull;
        is_overfull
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

    /// A line is whole if its first container spans all of it.
    #[inline(always)]
    fn end_line(&mut self, text: &[u8], newline: usize) {
        let span = Span::new(self.line_start, newline);
        let is_whole = |node: &Node| node.span == span || is_padded(text, node.span, span);
        let is_bad = self.is_overfull() || self.is_faulty;
        let is_valid = !is_bad && self.nodes.get(self.line_node).is_some_and(is_whole);
        self.lines.push(Line { span, root: is_valid.then_some(Container(self.line_node as u32)) });
        (self.line_start, self.line_node, self.is_faulty) = (newline + 1, self.nodes.len(), false);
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
