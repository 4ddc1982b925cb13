//! Makes a record of the cells of a row.

use std::sync::Arc;

use sareplay_converters::number;
use sareplay_core::Clock;
use sareplay_engine::Error;
use sareplay_parser::{Snippet, explain, string};
use sareplay_tables::infer::Spelling;
use sareplay_tables::{Batch, Kind, Mapper};

use super::rows::{Cell, Name, RowReader};
use super::schema::{ORIGINAL_ID, Role, Schema, TableKind};
use super::{values, whole};
use crate::mapping::EMPTY;
use crate::names::{check_id, check_name};
use crate::time::TimeReader;

pub struct RecordMapper {
    pub reader: RowReader,
    pub schema: Schema,
    pub spelling: Arc<Spelling>,
    /// For a time that is a date, and for one that is a count from 1970.
    pub times: [TimeReader; 2],
    pub project: Option<String>,
    pub clock: Clock,
}

/// What becomes of a column.
struct Column {
    role: Role,
    /// As JSON, with its colon.
    key: Snippet,
    kind: Option<Kind>,
}

/// The parts of a record that are not written as they come. It is used again for each row.
#[derive(Default)]
struct Parts {
    /// Members, each with its comma.
    properties: String,
    identities: String,
    identity_count: usize,
    event: String,
    /// IDs as JSON.
    original_id: String,
    anonymous_id: String,
    login_id: String,
    /// The `distinct_id` that the SDKs make of it.
    first_identity: String,
    has_id: bool,
    has_time: bool,
    has_project: bool,
    /// Whether a column has given all of `properties`.
    has_properties: bool,
}

impl Mapper for RecordMapper {
    fn map(&self, batch: Batch<'_>) -> Result<(), Error> {
        let (mut reader, mut columns) = (self.reader.of(batch.feed), Vec::new());
        let (mut parts, now) = (Parts::default(), self.clock.millisecond());
        batch.for_each(|row, out| {
            let start = out.len();
            parts.clear();
            out.push('{');
            let record = reader.read(
                &row,
                #[inline(always)]
                |number, name, cell| {
                    if number >= columns.len() {
                        columns.resize_with(number + 1, || None);
                    }
                    let column = columns[number].get_or_insert_with(|| self.column(name));
                    self.add(column, cell, &mut parts, out)
                },
            )?;
            Ok(match record {
                Some(record) => {
                    out.truncate(start);
                    whole::write(record, self.project.as_deref(), out)
                }
                None => self.finish(&mut parts, now, out),
            }?)
        })
    }
}

impl RecordMapper {
    #[cold]
    fn column(&self, name: &Name) -> Column {
        let (role, key) = self.schema.role(name);
        let key = Snippet::new(&format!("\"{}\":", string::escape(key)));
        Column { role, key, kind: self.schema.kind(name) }
    }

    #[inline(always)]
    fn add(
        &self,
        column: &Column,
        cell: Cell<'_>,
        parts: &mut Parts,
        out: &mut String,
    ) -> Result<(), String> {
        match column.role {
            Role::Property => self.write_member(column, cell, &mut parts.properties),
            Role::Field => self.write_field(column, cell, parts, out),
            Role::LeftOut => Ok(()),
            _ if cell.text().is_empty() => Ok(()),
            _ => self.add_special(column, cell.text(), parts, out),
        }
    }

    #[inline(always)]
    fn write_member(
        &self,
        column: &Column,
        cell: Cell<'_>,
        out: &mut String,
    ) -> Result<(), String> {
        let start = out.len();
        column.key.push_to(out);
        if values::write(cell, column.kind, &self.spelling, out)? {
            out.push(',')
        } else {
            out.truncate(start)
        }
        Ok(())
    }

    /// Other programs may have changed the type of a field of a flat table.
    #[inline(always)]
    fn write_field(
        &self,
        column: &Column,
        cell: Cell<'_>,
        parts: &mut Parts,
        out: &mut String,
    ) -> Result<(), String> {
        let key = column.key.as_str();
        parts.has_project |= key == r#""project":"#;
        parts.has_properties |= key == r#""properties":"#;
        match cell {
            Cell::Date(text) if key == r#""time":"# => self.write_time(text, out),
            Cell::Text(text) if text.starts_with('{') && is_object_in_text(key, text) => {
                self.write_member(column, Cell::Json(text.trim_ascii()), out)
            }
            _ => self.write_member(column, cell, out),
        }
    }

    /// A cell of a server's table that is no property.
    fn add_special(
        &self,
        column: &Column,
        text: &str,
        parts: &mut Parts,
        out: &mut String,
    ) -> Result<(), String> {
        let write_id = |out: &mut String| check_id(text).map(|()| string::encode(text, out));
        match column.role {
            Role::Event => {
                check_name(text)?;
                parts.event.push_str(text);
            }
            Role::Time => {
                self.write_time(text, out)?;
                parts.has_time = true;
            }
            Role::DistinctId => {
                column.key.push_to(out);
                write_id(out)?;
                out.push(',');
                parts.has_id = true;
            }
            Role::Identity if text.contains('\n') || text.starts_with('[') => {
                let cure =
                    "leave the column out of the export, since $BindID events have its links";
                return Err(format!("it has several IDs, and a record can have one; {cure}"));
            }
            Role::Identity => {
                column.key.push_to(&mut parts.identities);
                write_id(&mut parts.identities)?;
                parts.identities.push(',');
                parts.identity_count += 1;
                match column.key.as_str().trim_matches(['"', ':']) {
                    "$identity_login_id" if parts.login_id.is_empty() => {
                        write_id(&mut parts.login_id)?
                    }
                    name if parts.first_identity.is_empty() => {
                        string::encode(&format!("{name}+{text}"), &mut parts.first_identity);
                    }
                    _ => {}
                }
            }
            Role::OriginalId => write_id(&mut parts.original_id)?,
            Role::AnonymousId => write_id(&mut parts.anonymous_id)?,
            Role::LoginId => {
                parts.login_id.clear();
                write_id(&mut parts.login_id)?;
            }
            Role::LeftOut | Role::Property | Role::Field => unreachable!("those are not special"),
        }
        Ok(())
    }

    fn write_time(&self, text: &str, out: &mut String) -> Result<(), String> {
        let reader = &self.times[usize::from(number::is_plain(text))];
        let of_format = || self.spelling.moment(text)?.millisecond(&self.spelling.zone);
        let time = reader.read(text, &self.spelling.zone).or_else(of_format);
        let time = time.ok_or_else(|| {
            format!("{text:.80} is not a time that is understood; see --date_format and --timestamp_unit")
        })?;
        out.extend([r#""time":"#, itoa::Buffer::new().format(time), ","]);
        Ok(())
    }

    fn finish(&self, parts: &mut Parts, now: i64, out: &mut String) -> Result<(), String> {
        match self.schema.table {
            TableKind::Records => {}
            TableKind::Events => parts.finish_event(out)?,
            TableKind::Users => parts.finish_user(now, out)?,
        }
        if let Some(identities) = parts.identities.strip_suffix(',') {
            out.extend([r#""identities":{"#, identities, "},"]);
        }
        if let Some(project) = self.project.as_deref().filter(|_| !parts.has_project) {
            out.extend([r#""project":""#, project, "\","]);
        }
        match parts.properties.strip_suffix(',') {
            Some(_) if parts.has_properties => {
                return Err("the row has the column `properties`, and other properties".to_owned());
            }
            None if parts.has_properties => _ = out.pop(),
            members => out.extend([r#""properties":{"#, members.unwrap_or_default(), "}"]),
        }
        out.push('}');
        Ok(())
    }
}

#[cold]
fn is_object_in_text(key: &str, text: &str) -> bool {
    [r#""lib":"#, r#""identities":"#, r#""properties":"#].contains(&key)
        && !text.contains('\n')
        && explain(text).is_none()
}

impl Parts {
    #[inline]
    fn clear(&mut self) {
        let Parts { properties, identities, event, original_id, anonymous_id, login_id, .. } = self;
        [properties, identities, event, original_id, anonymous_id, login_id]
            .into_iter()
            .for_each(String::clear);
        self.first_identity.clear();
        (self.has_id, self.has_time, self.has_project) = (false, false, false);
        (self.has_properties, self.identity_count) = (false, 0);
    }

    fn finish_event(&self, out: &mut String) -> Result<(), String> {
        let needed = [
            ("event", !self.event.is_empty()),
            ("distinct_id", self.has_id),
            ("time", self.has_time),
        ];
        if let Some((name, _)) = needed.iter().find(|(_, is_there)| !is_there) {
            return Err(format!("column `{name}`: {EMPTY}"));
        }
        let kind = match (&*self.event, self.identity_count) {
            ("$SignUp", _) if self.original_id.is_empty() => {
                return Err(format!(
                    "column `{ORIGINAL_ID}`: it is empty, and a signup would link nobody"
                ));
            }
            ("$SignUp", _) => {
                out.extend([r#""original_id":"#, &self.original_id, ","]);
                "track_signup"
            }
            ("$BindID", 2..) => "track_id_bind",
            ("$UnbindID", 1..) => "track_id_unbind",
            ("$BindID" | "$UnbindID", _) => {
                return Err(
                    "the row lacks the columns `$identity_…` of the IDs that it links".to_owned()
                );
            }
            _ => "track",
        };
        out.extend([r#""type":""#, kind, r#"","event":""#, &self.event, r#"","time_free":true,"#]);
        Ok(())
    }

    fn finish_user(&mut self, now: i64, out: &mut String) -> Result<(), String> {
        let id = match (&*self.login_id, &*self.anonymous_id) {
            ("", "") if !self.first_identity.is_empty() => &self.first_identity,
            ("", "") => return Err("the row has neither `first_id` nor `second_id`".to_owned()),
            ("", anonymous) => anonymous,
            (login, _) => {
                if !self.properties.contains(r#""$is_login_id":"#) {
                    self.properties.push_str(r#""$is_login_id":true,"#);
                }
                login
            }
        };
        out.extend([r#""type":"profile_set","distinct_id":"#, id, r#","time":"#]);
        out.extend([itoa::Buffer::new().format(now), ","]);
        Ok(())
    }
}
