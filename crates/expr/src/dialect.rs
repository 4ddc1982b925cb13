//! Parses the text of an expression.

use sqlparser::ast::{Expr, Ident, ObjectName};
use sqlparser::dialect::{Dialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Token};

use crate::Mistake;

pub const MAX_DEPTH: usize = 100;

/// Standard SQL, in which any word may name a field and `$` is a letter.
#[derive(Debug)]
struct RecordDialect;

impl Dialect for RecordDialect {
    fn is_identifier_start(&self, character: char) -> bool {
        character.is_alphabetic() || matches!(character, '_' | '$')
    }

    fn is_identifier_part(&self, character: char) -> bool {
        character.is_alphanumeric() || matches!(character, '_' | '$')
    }

    /// Otherwise a `CASE` with a mistake in it is tried again as a name, which hides the mistake.
    fn is_reserved_for_identifier(&self, _: Keyword) -> bool {
        true
    }

    /// By default `||` binds as `*` does. In DuckDB it comes after `+`.
    fn get_next_precedence(&self, parser: &Parser<'_>) -> Option<Result<u8, ParserError>> {
        let is_concat = parser.peek_token_ref().token == Token::StringConcat;
        is_concat.then(|| Ok(self.prec_value(Precedence::PgOther)))
    }

    /// Takes paths and calls before their names can be taken for keywords, as `user` or `trim` are.
    fn parse_prefix(&self, parser: &mut Parser<'_>) -> Option<Result<Expr, ParserError>> {
        let [first, second] = parser.peek_tokens_ref().map(|it| &it.token);
        let Token::Word(word) = first else { return None };
        match (word.keyword, second) {
            (Keyword::TRUE | Keyword::FALSE | Keyword::NULL | Keyword::NOT | Keyword::CASE, _)
            | (Keyword::CAST | Keyword::TRY_CAST, Token::LParen)
            | (Keyword::TIMESTAMP | Keyword::DATE, Token::SingleQuotedString(_))
            | (Keyword::INTERVAL, Token::SingleQuotedString(_) | Token::Number(..)) => None,
            (Keyword::AND | Keyword::OR | Keyword::THEN | Keyword::ELSE | Keyword::SELECT, _) => {
                Some(parser.expected("a value", parser.peek_token()))
            }
            (_, Token::LParen) => Some(
                parser
                    .parse_identifier()
                    .and_then(|name| parser.parse_function(ObjectName::from(vec![name]))),
            ),
            _ => Some(path(parser)),
        }
    }
}

fn path(parser: &mut Parser<'_>) -> Result<Expr, ParserError> {
    let mut keys: Vec<Ident> = vec![parser.parse_identifier()?];
    while parser.consume_token(&Token::Period) {
        keys.push(parser.parse_identifier()?);
    }
    Ok(Expr::CompoundIdentifier(keys))
}

pub fn parse(text: &str) -> Result<Expr, Mistake> {
    let parser = Parser::new(&RecordDialect).with_recursion_limit(MAX_DEPTH);
    let parsed = parser.try_with_sql(text).and_then(|mut parser| {
        let expression = parser.parse_expr()?;
        match parser.peek_token() {
            next if next.token == Token::EOF => Ok(expression),
            next => parser.expected("an operator or the end", next),
        }
    });
    parsed.map_err(|error| match error {
        ParserError::RecursionLimitExceeded => too_deep(),
        ParserError::ParserError(message) | ParserError::TokenizerError(message) => {
            mistake(text, &message)
        }
    })
}

pub fn too_deep() -> Mistake {
    let message = format!("it is nested over {MAX_DEPTH} levels deep; split it into several");
    Mistake { offset: 0, message }
}

/// The parser has the place only in its message, which ends as in ` at Line: 1, Column: 7`.
fn mistake(text: &str, message: &str) -> Mistake {
    let located = message.rsplit_once(" at Line: ").and_then(|(message, place)| {
        let (line, column) = place.split_once(", Column: ")?;
        Some((message, offset(text, Location::new(line.parse().ok()?, column.parse().ok()?))))
    });
    let (message, offset) = located.unwrap_or((message, text.trim_end().len()));
    let hint = match &text.as_bytes()[offset..] {
        [b'.', b'0'..=b'9', ..] => "; the first element of an array is [1]",
        [b'&', b'&', ..] => return Mistake { offset, message: "for &&, write AND".to_owned() },
        _ => "",
    };
    let message = message.replace("Expected:", "expected").replace("found: EOF", "found the end");
    Mistake { offset, message: message.replace("found:", "found") + hint }
}

/// The byte of `text` that is at this line and character.
pub fn offset(text: &str, Location { line, column }: Location) -> usize {
    let lines = text.split_inclusive('\n').take(line.saturating_sub(1) as usize);
    let start: usize = lines.map(str::len).sum();
    let characters = text[start..].chars().take(column.saturating_sub(1) as usize);
    start + characters.map(char::len_utf8).sum::<usize>()
}
