//! One variable of a `log_format`, and where its value ends.

pub struct Variable {
    pub name: String,
    /// The text that follows it.
    pub following: String,
    shape: Shape,
}

/// The spaces that a value has of its own, which do not end it.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Shape {
    /// One after each comma, as in a list of addresses.
    Plain,
    /// Those, and one on each side of a colon: `0.004, 0.001 : 0.012` is three tries in two groups.
    Upstreams,
    /// One before the offset.
    LocalTime,
}

impl Variable {
    pub fn new(name: &str, following: &str) -> Variable {
        let shape = match name {
            _ if !following.starts_with([' ', ',']) => Shape::Plain,
            "time_local" => Shape::LocalTime,
            _ if name.starts_with("upstream_") => Shape::Upstreams,
            _ => Shape::Plain,
        };
        Variable { name: name.to_owned(), following: following.to_owned(), shape }
    }

    /// Where its value ends in `text`, which is the rest of a line.
    #[inline]
    pub fn end(&self, text: &[u8]) -> Option<usize> {
        let (needle, mut at) = (self.following.as_bytes(), 0);
        loop {
            at += sareplay_parser::find_any(&text[at..], [needle[0]])?;
            let (before, rest) = text.split_at(at);
            let is_next =
                rest.len() >= needle.len() && needle.iter().zip(rest).all(|(a, b)| a == b);
            if is_next && !self.goes_on(before, rest) {
                return Some(at);
            }
            at += 1;
        }
    }

    /// Whether a value that has come as far as `before` goes on in `rest`.
    #[inline]
    fn goes_on(&self, before: &[u8], rest: &[u8]) -> bool {
        match (self.following.as_bytes(), self.shape) {
            // With `escape=json`, a quote within a value has a backslash before it.
            ([b'"', ..], _) => {
                before.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
            }
            ([b' '], _) if before.ends_with(b",") => true,
            ([b' '] | [b' ', b'-', ..], Shape::Upstreams) => {
                rest.starts_with(b" : ") || before.ends_with(b" :") || before.ends_with(b",")
            }
            ([b' '], Shape::LocalTime) => {
                !before.contains(&b' ') && matches!(rest, [b' ', b'+' | b'-', b'0'..=b'9', ..])
            }
            _ => false,
        }
    }
}
