//! Compiles date patterns.

/// A compiled date pattern.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub(super) tokens: Vec<Token>,
    /// The first of the hundred years that two digits can mean.
    pub(super) century: i32,
    /// Whether each number has just as many digits as letters, and no space before it.
    pub(super) is_exact: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Literal(String),
    /// Any run of spaces.
    Spaces,
    /// A letter of `SimpleDateFormat`, or [`FRACTION`], and how often it is repeated.
    Field(u8, usize),
}

/// Decimals of a second, where `S` counts milliseconds.
pub(super) const FRACTION: u8 = b'f';

impl Token {
    pub(super) fn is_number(&self) -> bool {
        match *self {
            Token::Field(b'M', count) => count < 3,
            Token::Field(letter, _) => b"ydDuHkKhmsSfwWF".contains(&letter),
            _ => false,
        }
    }
}

impl Pattern {
    /// Compiles a pattern of `java.text.SimpleDateFormat`, to write dates with.
    pub fn java(pattern: &str) -> Result<Pattern, String> {
        let (mut compiled, mut is_quoted) = (Pattern::empty(), false);
        let mut rest = pattern.chars().peekable();
        while let Some(next) = rest.next() {
            match next {
                '\'' if rest.next_if_eq(&'\'').is_some() => compiled.push_literal('\''),
                '\'' => is_quoted = !is_quoted,
                _ if is_quoted || !next.is_ascii_alphabetic() => compiled.push_literal(next),
                'Y' => {
                    return Err(format!(
                        "the pattern `{pattern}` has Y, the year of the week, which is wrong \
                         around New Year; use y"
                    ));
                }
                _ if !"GyMLwWDdFEuaHkKhmsSzZX".contains(next) => {
                    return Err(format!(
                        "`{next}` is no field in the pattern `{pattern}`; as text, write '{next}'"
                    ));
                }
                _ => {
                    let count = 1 + std::iter::from_fn(|| rest.next_if_eq(&next)).count();
                    let letter = match (next, compiled.tokens.last()) {
                        ('S', Some(Token::Literal(text))) if text.ends_with(['.', ',']) => FRACTION,
                        ('L', _) => b'M',
                        _ => next as u8,
                    };
                    compiled.tokens.push(Token::Field(letter, count));
                }
            }
        }
        match (is_quoted, pattern.trim().is_empty()) {
            (true, _) => Err(format!("the pattern `{pattern}` has a quote that is not closed")),
            (_, true) => Err("the pattern is blank".to_owned()),
            _ => Ok(compiled),
        }
    }

    /// The same, to read dates with. A year of two digits is at most 20 after `this_year`.
    pub fn java_input(pattern: &str, this_year: i16) -> Result<Pattern, String> {
        let compiled = Pattern::java(pattern)?;
        let is_week = |token: &Token| matches!(token, Token::Field(b'w' | b'W' | b'F', _));
        if compiled.tokens.iter().any(is_week) {
            return Err(format!("the pattern `{pattern}` has a week, which cannot be read; use d"));
        }
        let count = |letter| {
            compiled
                .tokens
                .iter()
                .filter(|it| matches!(it, Token::Field(of, _) if *of == letter))
                .count()
        };
        let [years, months, days, days_of_year] = b"yMdD".map(count);
        if b"yMdHms".iter().any(|&letter| count(letter) > 1)
            || months * days_of_year > 0
            || (years * days > 0 && months == 0)
        {
            return Err(format!(
                "the pattern `{pattern}` has a field twice or lacks the month; M is the month, m the \
                 minute, d the day of the month and D that of the year"
            ));
        }
        Ok(Pattern { century: i32::from(this_year) - 79, ..compiled })
    }

    /// Compiles a pattern of Python's `strptime`, to read dates with.
    pub fn python(pattern: &str) -> Result<Pattern, String> {
        let (mut compiled, mut rest) = (Pattern::empty(), pattern.chars());
        while let Some(next) = rest.next() {
            if next.is_ascii_whitespace() {
                if compiled.tokens.last() != Some(&Token::Spaces) {
                    compiled.tokens.push(Token::Spaces);
                }
                continue;
            }
            let (letter, count) = match if next == '%' { rest.next() } else { Some('%') } {
                Some('%') => {
                    compiled.push_literal(next);
                    continue;
                }
                Some('Y') => (b'y', 4),
                Some('y') => (b'y', 2),
                Some('m') => (b'M', 2),
                Some('b' | 'B') => (b'M', 3),
                Some('d') => (b'd', 2),
                Some('j') => (b'D', 3),
                Some('a' | 'A') => (b'E', 3),
                Some('H') => (b'H', 2),
                Some('I') => (b'h', 2),
                Some('p') => (b'a', 1),
                Some('M') => (b'm', 2),
                Some('S') => (b's', 2),
                Some('f') => (FRACTION, 6),
                Some('z') => (b'Z', 1),
                Some('Z') => (b'z', 1),
                other => {
                    return Err(format!(
                        "%{} is not understood in `{pattern}`; use %Y %y %m %b %d %j %a %H %I %p \
                         %M %S %f %z or %Z",
                        String::from_iter(other)
                    ));
                }
            };
            compiled.tokens.push(Token::Field(letter, count));
        }
        Ok(compiled)
    }

    /// One of the shapes that are picked by their count of digits.
    pub fn exact(pattern: &'static str) -> Pattern {
        Pattern { is_exact: true, ..Pattern::java(pattern).expect("the shape is valid") }
    }

    fn empty() -> Pattern {
        Pattern { tokens: Vec::new(), century: 1969, is_exact: false }
    }

    fn push_literal(&mut self, character: char) {
        match self.tokens.last_mut() {
            Some(Token::Literal(text)) => text.push(character),
            _ => self.tokens.push(Token::Literal(character.into())),
        }
    }
}
