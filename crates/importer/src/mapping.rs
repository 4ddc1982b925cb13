//! How a row becomes a record. The flags of an import and the writer of a job both compile to a
//! [`RowMapping`].

use std::borrow::Cow;
use std::sync::Arc;

use sareplay_converters::Value;
use sareplay_converters::date::write_datetime;
use sareplay_parser::{Snippet, string};
use sareplay_tables::decorations::{id_of_file, is_placeholder, unpadded};
use sareplay_tables::infer::Spelling;
use sareplay_tables::{Kind, cells};

use crate::identities::Identities;
use crate::names::{check_id, check_job_name, check_length, check_name, is_no_value};
use crate::time::TimeReader;

/// The members of a record, in the order in which they are written.
pub struct RowMapping {
    /// The name of each column.
    pub columns: Vec<String>,
    pub fields: Vec<Member>,
    pub properties: Vec<Member>,
    /// How numbers and dates are spelt, and the zone of the run.
    pub spelling: Arc<Spelling>,
    /// Whether the rows are a file's, in which an exporter may have dressed an ID up.
    pub has_dressed_ids: bool,
    /// Whether a cell such as `N/A` counts as empty where it does not fit.
    pub skips_placeholders: bool,
}

pub enum Member {
    /// Any number of members as JSON, each with its comma.
    Constant(String),
    /// `time`, as the present.
    Now,
    /// `_track_id`, as the row gives it.
    TrackId,
    Column(Field),
    /// `identities`, and perhaps `distinct_id`.
    Identities(Identities),
    /// `$is_login_id`, if this column has an ID. With no column it is always there.
    LoginFlag(Option<usize>),
}

/// A member whose value is a column's.
pub struct Field {
    pub column: usize,
    /// The key as JSON, with its colon.
    key: Snippet,
    form: Form,
    if_empty: IfEmpty,
}

pub enum IfEmpty {
    Reject,
    /// This is written as a [`Member::Constant`] is.
    Write(String),
    Now,
}

/// What a cell must hold, and how that is written.
pub enum Form {
    Id,
    Name,
    /// A name by the Java SDK's rules.
    JobName,
    /// The first of the addresses in the cell.
    Address,
    /// A moment, from its text.
    Time(Box<TimeReader>),
    /// A moment that a converter has made.
    Date,
    /// The member is `true`, or else left out.
    Switch,
    /// Text, and no other type.
    String,
    /// Whatever it is.
    Any,
    /// Text that spells a value of this type.
    Stated(Kind),
    /// The same, where a cell that a sample did not show may be of another.
    Inferred(Kind),
}

/// A cell that is not empty.
#[derive(Clone, Copy)]
pub enum Content<'a> {
    Text(&'a str),
    Typed(&'a Value<'a>),
}

/// What a [`RowMapping`] reads.
pub trait Row {
    /// Gives `None` if the cell is empty.
    fn content(&self, column: usize) -> Option<Content<'_>>;

    /// Says why a record cannot do with that empty cell.
    fn lack(&self, column: usize) -> &'static str;

    fn track_id(&self) -> i32 {
        0
    }

    /// Properties of this row alone.
    fn added(&self) -> &[(String, Value<'static>)] {
        &[]
    }
}

pub const EMPTY: &str = "it is empty, and the record needs it";

impl Member {
    pub fn column(name: &str, column: usize, form: Form, if_empty: IfEmpty) -> Member {
        Member::Column(Field { column, key: Snippet::new(&key(name)), form, if_empty })
    }
}

impl IfEmpty {
    pub const LEAVE_OUT: IfEmpty = IfEmpty::Write(String::new());
}

/// A member whose value is `json`, with its comma.
pub fn constant(name: &str, json: &str) -> String {
    format!("{}{json},", key(name))
}

/// The same for a string.
pub fn constant_text(name: &str, text: &str) -> String {
    constant(name, &format!("\"{}\"", string::escape(text)))
}

fn key(name: &str) -> String {
    format!("\"{}\":", string::escape(name))
}

/// Makes one of each run of constants.
pub fn joined(members: Vec<Member>) -> Vec<Member> {
    let mut joined = Vec::new();
    for member in members {
        match (joined.last_mut(), member) {
            (Some(Member::Constant(text)), Member::Constant(more)) => *text += &more,
            (_, member) => joined.push(member),
        }
    }
    joined
}

impl RowMapping {
    /// Appends the record of `row`, or says why it has none.
    #[inline]
    pub fn write(&self, row: &impl Row, now: i64, out: &mut String) -> Result<(), String> {
        out.push('{');
        self.write_members(&self.fields, row, now, out)?;
        out.push_str(r#""properties":{"#);
        self.write_members(&self.properties, row, now, out)?;
        for (name, value) in row.added() {
            out.extend(["\"", name, "\":"]);
            value.write_json(&self.spelling.zone, out).map_err(|why| in_column(name, &why))?;
            out.push(',');
        }
        out.truncate(out.strip_suffix(',').unwrap_or(out).len());
        out.push_str("}}");
        Ok(())
    }

    /// Whether `row` has an identity, and nothing to bind that to.
    #[inline]
    pub fn lacks_identities(&self, row: &impl Row) -> bool {
        self.fields.iter().any(|member| {
            matches!(member, Member::Identities(identities) if identities.are_lacking_in(self, row))
        })
    }

    /// The ID in `column`, unless that is empty or has a word for no value.
    pub fn id<'r>(&self, row: &'r impl Row, column: usize) -> Result<Option<Cow<'r, str>>, String> {
        let id = match row.content(column) {
            Some(Content::Text(text)) => self.bare_id(text),
            Some(Content::Typed(value)) => value.borrowed().into_text()?,
            None => return Ok(None),
        };
        if is_no_value(&id) { Ok(None) } else { check_id(&id).map(|()| Some(id)) }
    }

    /// Whether `column` has an ID, good or bad.
    pub fn has_id(&self, row: &impl Row, column: usize) -> bool {
        !matches!(self.id(row, column), Ok(None))
    }

    #[inline(always)]
    fn bare_id<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.has_dressed_ids { id_of_file(text) } else { unpadded(text).into() }
    }

    /// `why`, with the name of its column.
    #[cold]
    pub fn fault(&self, column: usize, why: &str) -> String {
        in_column(&self.columns[column], why)
    }

    #[inline(always)]
    fn write_members(
        &self,
        members: &[Member],
        row: &impl Row,
        now: i64,
        out: &mut String,
    ) -> Result<(), String> {
        for member in members {
            match member {
                Member::Column(field) => self.write_field(field, row, now, out)?,
                Member::Constant(text) => out.push_str(text),
                Member::Now => write_integer(r#""time":"#, now, out),
                Member::Identities(identities) => identities.write(self, row, out)?,
                Member::LoginFlag(column) if column.is_none_or(|it| self.has_id(row, it)) => {
                    out.push_str(r#""$is_login_id":true,"#);
                }
                Member::LoginFlag(_) => {}
                Member::TrackId => write_integer(r#""_track_id":"#, row.track_id().into(), out),
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn write_field(
        &self,
        Field { column, key, form, if_empty }: &Field,
        row: &impl Row,
        now: i64,
        out: &mut String,
    ) -> Result<(), String> {
        if let Some(content) = row.content(*column) {
            let start = out.len();
            key.push_to(out);
            let written = match content {
                Content::Text(text) => self.write_text(text, form, out),
                Content::Typed(value) => self.write_typed(value, form, out),
            };
            match written {
                Ok(()) if matches!(form, Form::Switch) && !out.ends_with("true") => {
                    out.truncate(start);
                    return Ok(());
                }
                Ok(()) => {
                    out.push(',');
                    return Ok(());
                }
                Err(_) if self.counts_as_empty(content, if_empty) => out.truncate(start),
                Err(why) => return Err(self.fault(*column, &why)),
            }
        }
        match if_empty {
            IfEmpty::Write(text) if text.is_empty() => {}
            IfEmpty::Write(text) => out.push_str(text),
            IfEmpty::Now => write_integer(key.as_str(), now, out),
            IfEmpty::Reject => return Err(self.fault(*column, row.lack(*column))),
        }
        Ok(())
    }

    #[cold]
    fn counts_as_empty(&self, content: Content<'_>, if_empty: &IfEmpty) -> bool {
        self.skips_placeholders
            && matches!(if_empty, IfEmpty::Write(_))
            && matches!(content, Content::Text(text) if is_placeholder(text.trim_ascii()))
    }

    #[inline(always)]
    fn write_typed(&self, value: &Value<'_>, form: &Form, out: &mut String) -> Result<(), String> {
        match (form, value) {
            (Form::Any, _) => value.write_json(&self.spelling.zone, out),
            (Form::Date, Value::Date(instant)) => {
                out.push_str(itoa::Buffer::new().format(*instant));
                Ok(())
            }
            (Form::Date, _) => Err(not_a_date(value)),
            (Form::Id, _) => write_id(&value.borrowed().into_text()?, out),
            (Form::String, _) => Err(value.unexpected("a string")),
            _ => self.write_text_of(value, form, out),
        }
    }

    #[inline(never)]
    fn write_text_of(
        &self,
        value: &Value<'_>,
        form: &Form,
        out: &mut String,
    ) -> Result<(), String> {
        self.write_text(&value.borrowed().into_text()?, form, out)
    }

    #[inline(always)]
    fn write_text(&self, text: &str, form: &Form, out: &mut String) -> Result<(), String> {
        let misfit = |wanted: &str| Value::from(text).unexpected(wanted) + "; see --column_type";
        let (spelling, zone) = (&*self.spelling, &self.spelling.zone);
        match *form {
            Form::Any | Form::String => string::encode(text, out),
            Form::Id => write_id(&self.bare_id(text), out)?,
            Form::Name => {
                check_name(text)?;
                string::encode(text, out);
            }
            Form::JobName => {
                check_job_name(text)?;
                string::encode(text, out);
            }
            Form::Address => string::encode(text.split([',', ' ']).next().unwrap_or(text), out),
            Form::Time(ref reader) => {
                let time = reader.read(text, zone).ok_or_else(|| reader.misfit(text))?;
                out.push_str(itoa::Buffer::new().format(time));
            }
            Form::Date => return Err(not_a_date(&text.into())),
            Form::Switch => out.push_str(if cells::flag(text)? { "true" } else { "false" }),
            Form::Inferred(Kind::Number) => {
                out.push_str(&spelling.exact_number(text).ok_or_else(|| misfit("a number"))?);
            }
            Form::Stated(Kind::Number | Kind::Long) => out.push_str(&spelling.number(text)?),
            Form::Inferred(Kind::Bool) => {
                let flag =
                    cells::word_flag(text.trim_ascii()).ok_or_else(|| misfit("true or false"))?;
                out.push_str(if flag { "true" } else { "false" });
            }
            Form::Stated(Kind::Date) if cells::is_zero_date(text) => string::encode(text, out),
            Form::Inferred(Kind::Date) | Form::Stated(Kind::Date) => {
                out.push('"');
                write_datetime(spelling.datetime(text).ok_or_else(|| misfit("a date"))?, out);
                // FormatImporter writes no milliseconds as one zero.
                out.truncate(out.len() - if out.ends_with(".000") { 2 } else { 0 });
                out.push('"');
            }
            Form::Inferred(Kind::Text) | Form::Stated(Kind::Text) => {
                check_length(text)?;
                string::encode(text, out);
            }
            Form::Inferred(kind) | Form::Stated(kind) => {
                let text = if kind == Kind::List { text } else { text.trim_ascii() };
                cells::read(text.into(), kind, zone)?.write_json(zone, out)?;
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn write_id(id: &str, out: &mut String) -> Result<(), String> {
    check_id(id).map(|()| string::encode(id, out))
}

#[inline(always)]
fn write_integer(key: &str, number: i64, out: &mut String) {
    out.push_str(key);
    out.push_str(itoa::Buffer::new().format(number));
    out.push(',');
}

#[cold]
fn not_a_date(value: &Value<'_>) -> String {
    value.unexpected("a date") + "; use Str2Date or Long2Date"
}

fn in_column(name: &str, why: &str) -> String {
    format!("column `{name}`: {why}")
}
