//! Regular expressions as arguments.

use std::cell::{RefCell, RefMut};

use regex::{CaptureLocations, Regex, RegexBuilder};

use crate::call::{Arguments, Objection};
use crate::value::Value;

/// Where every function has its pattern.
const PATTERN: usize = 1;

/// Compiles the pattern that some arguments give.
type Compile = fn(Arguments<'_, '_>, usize) -> Result<Regex, Objection>;

/// A pattern that is compiled at load if it is a constant, and else whenever it changes.
#[derive(Clone)]
pub struct Pattern {
    compile: Compile,
    /// The index of the argument that says how it is meant.
    options: usize,
    is_constant: bool,
    last: RefCell<Option<Compiled>>,
}

#[derive(Clone)]
pub struct Compiled {
    texts: [String; 2],
    pub regex: Regex,
    pub groups: CaptureLocations,
}

impl Pattern {
    /// `constants` has the arguments that are known at load.
    pub fn new(
        compile: Compile,
        options: usize,
        constants: &[Option<Value<'_>>],
    ) -> Result<Pattern, Objection> {
        let mut pattern =
            Pattern { compile, options, is_constant: false, last: RefCell::default() };
        if constants[PATTERN].is_some() && constants.get(options).is_none_or(Option::is_some) {
            let known = Vec::from_iter(constants.iter().map(|it| it.unwrap_or(Value::Null)));
            pattern.get(Arguments(&known))?;
            pattern.is_constant = true;
        }
        Ok(pattern)
    }

    /// That of a `when` table.
    pub fn fixed(regex: Regex) -> Pattern {
        let compiled =
            Compiled { texts: Default::default(), groups: regex.capture_locations(), regex };
        Pattern {
            compile: regexp,
            options: 0,
            is_constant: true,
            last: RefCell::new(Some(compiled)),
        }
    }

    /// How many groups it has, if that is known at load.
    pub fn groups(&self) -> Option<usize> {
        self.last.borrow().as_ref().map(|compiled| compiled.regex.captures_len() - 1)
    }

    #[inline]
    pub fn get(&self, arguments: Arguments<'_, '_>) -> Result<RefMut<'_, Compiled>, Objection> {
        let mut last = self.last.borrow_mut();
        if !self.is_constant {
            let texts = [PATTERN, self.options].map(|index| arguments.text(index));
            if last.as_ref().is_none_or(|last| last.texts != texts) {
                let regex = (self.compile)(arguments, self.options)?;
                let (texts, groups) = (texts.map(String::from), regex.capture_locations());
                *last = Some(Compiled { texts, regex, groups });
            }
        }
        Ok(RefMut::map(last, |last| last.as_mut().expect("it has been compiled")))
    }
}

/// A pattern as DuckDB reads it, with the letters of its `options`.
pub fn regexp(arguments: Arguments<'_, '_>, options: usize) -> Result<Regex, Objection> {
    let letters = arguments.text(options);
    if letters.contains(|letter| !"cgilmnps".contains(letter)) {
        return Err(Objection::Value(options, "a string of the options c, g, i, l, m and s"));
    }
    let text = arguments.text(PATTERN);
    let text = if letters.contains('l') { regex::escape(text) } else { with_ascii_classes(text) };
    let mut builder = RegexBuilder::new(&text);
    build(
        builder.case_insensitive(letters.contains('i')).dot_matches_new_line(letters.contains('s')),
    )
}

pub fn build(builder: &RegexBuilder) -> Result<Regex, Objection> {
    builder.build().map_err(|error| {
        // The lines before the last quote the pattern.
        let message = error.to_string();
        let why = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Objection::Because(PATTERN, format!("it is no pattern ({why})").into())
    })
}

/// In SQL engines `\w`, `\d`, `\s` and `\b` know only ASCII.
fn with_ascii_classes(pattern: &str) -> String {
    let (mut out, mut rest) = (String::new(), pattern.chars());
    while let Some(next) = rest.next() {
        match if next == '\\' { rest.next() } else { None } {
            Some('w') => out.push_str("[[:word:]]"),
            Some('W') => out.push_str("[[:^word:]]"),
            Some('d') => out.push_str("[0-9]"),
            Some('D') => out.push_str("[^0-9]"),
            Some('s') => out.push_str(r"[\t\n\f\r ]"),
            Some('S') => out.push_str(r"[^\t\n\f\r ]"),
            Some('b') => out.push_str(r"(?-u:\b)"),
            escaped => out.extend([next].into_iter().chain(escaped)),
        }
    }
    out
}
