//! Settles what becomes of each column.

mod problems;
mod properties;

use std::sync::Arc;

use sareplay_converters::date::Pattern;
use sareplay_core::Heading;
use sareplay_engine::{Error, Source};
use sareplay_tables::infer::Spelling;
use sareplay_tables::sql::Results;
use sareplay_tables::{CHUNK_SIZE, Kind, Reading, Rows};

use super::Records;
use super::cell::CellReader;
use super::flags::{Event, Refinements};
use super::mapper::{ImportMapper, LIB_VERSION, lib_block};
use super::survey::{Findings, Survey};
use super::table::{Supply, Table, Traits};
use crate::identities::Identities;
use crate::mapping::{Form, IfEmpty, Member, RowMapping, constant, constant_text};
use crate::names::check_name;
use crate::time::TimeReader;
use crate::{Opened, ReadContext};

/// What an import would do.
pub struct Plan {
    /// What becomes of each column.
    pub columns: Vec<Column>,
    /// Why it must not be run, if there is any reason.
    pub problems: Vec<String>,
    /// What was assumed or noticed.
    pub notes: Vec<String>,
    /// What `--add_cname` asks for.
    pub display_names: Option<DisplayNames>,
    /// The records.
    pub opened: Opened,
}

/// One column of the input.
pub struct Column {
    /// Its header.
    pub name: String,
    /// The fields that it becomes.
    pub paths: Vec<String>,
    /// The type of its property.
    pub kind: Option<String>,
    /// Its first value.
    pub example: Option<String>,
}

/// The display names to set after an import, and where.
#[derive(Clone)]
pub struct DisplayNames {
    /// The address of the console.
    pub web_url: String,
    /// The login.
    pub username: String,
    /// Its password.
    pub password: String,
    /// Each property whose header is not its name, and that header.
    pub names: Vec<(String, String)>,
}

/// A plan while it is being made.
struct Draft {
    table: Table,
    mapping: RowMapping,
    time: Time,
    columns: Vec<Column>,
    problems: Vec<String>,
    /// The properties that the tool adds, each with its value.
    presets: Vec<(&'static str, String)>,
}

/// Where the time of each record comes from.
enum Time {
    Now,
    Fixed(i64),
    Column(usize, TimeReader),
}

pub fn make(
    mut table: Table,
    records: &Records,
    identities: &[(String, String)],
    refinements: &Refinements,
    project: Option<&str>,
    context: ReadContext<'_>,
) -> Result<Plan, Error> {
    let roles =
        records.roles().into_iter().map(|(field, name)| Ok((field, table.find(field, name)?)));
    let roles: Vec<_> = roles.collect::<Result<_, Error>>()?;
    let time = match records {
        Records::Event(event) => time(event, refinements, &table, context)?,
        _ => Time::Now,
    };
    for (column, name) in &refinements.rename {
        let index = table.find("--rename", column)?;
        table.columns[index].property.clone_from(name);
    }
    for (column, kind) in &refinements.column_type {
        table.force("--column_type", &[column], *kind)?;
    }
    let mut draft = Draft::new(table, records, time, spelling(refinements, context)?)?;
    let mut wanted = draft.wanted(records, &roles);
    let has_id = roles.iter().any(|&(field, _)| field == "distinct_id");
    draft.add_identities(identities, has_id, &mut wanted)?;
    let findings = draft.survey(&wanted, context)?;

    roles.into_iter().for_each(|(field, column)| draft.add_role(field, column));
    let mut project = project.map(|name| constant_text("project", name));
    for column in wanted {
        draft.add_property(column, findings.as_ref().map(|it| &it.columns[column]), &mut project);
    }
    draft.mapping.fields.splice(..0, project.map(Member::Constant));
    if let Some(findings) = &findings {
        draft.check_time(findings);
        draft.check_backslashes(findings);
    }
    draft.finish(context)
}

fn time(
    event: &Event,
    refinements: &Refinements,
    table: &Table,
    context: ReadContext<'_>,
) -> Result<Time, Error> {
    let reader = |kind| {
        TimeReader::new(event.timestamp_format.as_deref(), refinements.timestamp_unit, kind)
            .map_err(|why| Error::setting(format!("--timestamp_format: {why}")))
    };
    if let Some(text) = &event.timestamp_default {
        let reader = reader(None)?;
        let time = reader.read(text, context.options.clock.zone());
        return time.map(Time::Fixed).ok_or_else(|| {
            Error::setting(format!("--timestamp_default: {}", reader.misfit(text)))
        });
    }
    let Some(name) = &event.timestamp_from else { return Ok(Time::Now) };
    let column = table.find("--timestamp_from", name.trim())?;
    let is_typed = match table.traits {
        Traits::Query { .. } => true,
        // A spreadsheet takes `20240301` for a number.
        Traits::Typed => {
            event.timestamp_format.is_none() || table.columns[column].kind == Some(Kind::Date)
        }
        Traits::Csv | Traits::Log => false,
    };
    Ok(Time::Column(column, reader(table.columns[column].kind.filter(|_| is_typed))?))
}

pub(super) fn spelling(
    refinements: &Refinements,
    context: ReadContext<'_>,
) -> Result<Spelling, Error> {
    let date_format = refinements.date_format.as_deref().map(Pattern::python).transpose();
    Ok(Spelling {
        decimal_mark: refinements.decimal_mark,
        date_format: date_format.map_err(|why| Error::setting(format!("--date_format: {why}")))?,
        zone: context.options.clock.zone().clone(),
    })
}

impl Draft {
    fn new(
        table: Table,
        records: &Records,
        time: Time,
        spelling: Spelling,
    ) -> Result<Draft, Error> {
        let (kind, event, is_login) = match records {
            Records::Event(event) => ("track", event.event_default.as_deref(), event.user.is_login),
            Records::Profile(user) => ("profile_set", None, user.is_login),
            Records::Item(_) => ("item_set", None, false),
            Records::Signup(_) => ("track_signup", Some("$SignUp"), false),
        };
        event
            .map(check_name)
            .transpose()
            .map_err(|why| Error::setting(format!("--event_default: {why}")))?;
        let mut head = constant_text("type", kind);
        head.extend(event.map(|name| constant_text("event", name)));
        if kind != "item_set" {
            head += &constant("time_free", "true");
        }
        head += &constant("lib", &lib_block(&table.detail));
        let time_member = match &time {
            Time::Now => Member::Now,
            Time::Fixed(time) => Member::Constant(constant("time", &time.to_string())),
            Time::Column(column, reader) => {
                Member::column("time", *column, Form::Time(reader.clone().into()), IfEmpty::Reject)
            }
        };
        let mut presets = Vec::from_iter(is_login.then(|| ("$is_login_id", "true".to_owned())));
        if kind.starts_with("track") {
            presets.extend([
                ("$lib", r#""FormatImporter""#.to_owned()),
                ("$lib_version", format!(r#""{LIB_VERSION}""#)),
            ]);
        }
        let mapping = RowMapping {
            columns: table.columns.iter().map(|column| column.name.clone()).collect(),
            fields: vec![Member::Constant(head), time_member],
            properties: Vec::new(),
            spelling: Arc::new(spelling),
            has_dressed_ids: table.traits == Traits::Csv,
            skips_placeholders: true,
        };
        let column = |name: &String| Column {
            name: name.clone(),
            paths: Vec::new(),
            kind: None,
            example: None,
        };
        Ok(Draft {
            columns: mapping.columns.iter().map(column).collect(),
            table,
            mapping,
            time,
            problems: Vec::new(),
            presets,
        })
    }

    /// The columns of properties. Of the roles, only a user's ID can be one, by being listed.
    fn wanted(&self, records: &Records, roles: &[(&str, usize)]) -> Vec<usize> {
        let is_listed = self.table.chosen.is_some();
        let has_role = |column: usize| {
            roles.iter().any(|&(field, it)| it == column && !(is_listed && field == "distinct_id"))
        };
        let all = 0..self.table.columns.len();
        let is_chosen = |column: &usize| {
            self.table.chosen.as_ref().is_none_or(|chosen| chosen.contains(column))
        };
        let is_margin = |column: usize| {
            self.table.traits == Traits::Typed
                && self.table.columns[column].name.is_empty()
                && self.table.examples.get(column).is_none_or(Option::is_none)
        };
        all.filter(is_chosen)
            .filter(|&column| !has_role(column) && !matches!(records, Records::Signup(_)))
            .filter(|&column| !is_margin(column))
            .collect()
    }

    fn survey(
        &self,
        wanted: &[usize],
        context: ReadContext<'_>,
    ) -> Result<Option<Findings>, Error> {
        let (Some(Supply::Sheets(sheets, reading)), Traits::Csv | Traits::Log) =
            (&self.table.supply, self.table.traits)
        else {
            return Ok(None);
        };
        let survey = Survey {
            width: self.columns.len(),
            wanted: wanted.to_vec(),
            time: if let Time::Column(column, reader) = &self.time {
                Some((*column, reader.clone()))
            } else {
                None
            },
            cells: CellReader::of(&self.table),
            watches_backslashes: self.table.presumes_no_escapes,
            sample: self.table.sample,
            spelling: Arc::clone(&self.mapping.spelling),
        };
        survey.run(sheets, reading, context).map(Some)
    }

    fn add_role(&mut self, field: &str, column: usize) {
        self.columns[column].paths.push(field.to_owned());
        self.refuse_bytes(column);
        if field != "time" {
            let form = if field.ends_with("_id") { Form::Id } else { Form::Name };
            self.mapping.fields.push(Member::column(field, column, form, IfEmpty::Reject));
        }
    }

    /// Each of the `identities` is a name and a column, which is a property only if it is listed.
    /// They give the record its `distinct_id`, unless it `has_id` from a column of its own.
    fn add_identities(
        &mut self,
        identities: &[(String, String)],
        has_id: bool,
        wanted: &mut Vec<usize>,
    ) -> Result<(), Error> {
        if identities.is_empty() {
            return Ok(());
        }
        let mut all = Identities::new(!has_id, 1..=usize::MAX);
        for (name, column) in identities {
            let column = self.table.find("--identity", column)?;
            all.add(name, Ok(column))
                .map_err(|why| Error::setting(format!("--identity: {why}")))?;
            self.columns[column].paths.push(format!("identities.{name}"));
            self.refuse_bytes(column);
            wanted.retain(|&it| it != column || self.table.chosen.is_some());
        }
        if !has_id {
            if self.presets.iter().any(|(name, _)| *name == "$is_login_id") {
                let cure = "name the column with --identity '$identity_login_id=COLUMN'";
                return Err(Error::setting(format!(
                    "--is_login needs --distinct_id_from; or {cure}"
                )));
            }
            self.mapping.properties.extend(all.login_flag());
        }
        self.mapping.fields.push(Member::Identities(all));
        Ok(())
    }

    fn finish(self, context: ReadContext<'_>) -> Result<Plan, Error> {
        let Draft { table, mut mapping, mut columns, problems, presets, .. } = self;
        let has_own_ip =
            columns.iter().flat_map(|column| &column.paths).any(|path| path == "properties.$ip");
        if let Some(column) = table.ip.filter(|_| !has_own_ip) {
            columns[column].paths.push("properties.$ip".to_owned());
            let ip = Member::column("$ip", column, Form::Address, IfEmpty::LEAVE_OUT);
            mapping.properties.push(ip);
        }
        let presets = presets.iter().map(|(name, value)| constant(name, value));
        mapping.properties.push(Member::Constant(presets.collect()));
        let (reader, clock) = (CellReader::of(&table), context.options.clock.clone());
        let mapper = ImportMapper { mapping, reader, clock };

        let is_query = matches!(table.supply, Some(Supply::Query(_)));
        let (bytes, reading): (Box<dyn Source>, _) =
            match table.supply.expect("a table that is open has rows") {
                Supply::Query(prepared) => (
                    Box::new(Results::start(vec![prepared], CHUNK_SIZE, context.progress)?),
                    Reading::of_table(),
                ),
                Supply::Sheets(mut sheets, reading) => {
                    let types = Kind::join(
                        table.columns.iter().map(|column| column.kind.unwrap_or(Kind::Text)),
                    );
                    let heading = Arc::new(Heading { header: table.header, types });
                    for sheet in &mut sheets {
                        sheet.heading.get_or_insert_with(|| Arc::clone(&heading));
                    }
                    (Box::new(context.files(sheets, &reading)?), reading)
                }
            };

        let notes =
            [table.notes, table.remarks.map(|remarks| remarks()).unwrap_or_default()].concat();
        let opened = Opened::new(Rows { bytes, reading, mapper: Arc::new(mapper) }, table.inputs);
        let opened = Opened { is_query, settings: table.settings, ..opened };
        Ok(Plan { columns, problems, notes, display_names: table.display_names, opened })
    }
}
