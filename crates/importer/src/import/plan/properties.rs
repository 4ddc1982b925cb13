//! Settles the name and the type of each column that becomes a property.

use sareplay_converters::Value;
use sareplay_tables::Kind;
use sareplay_tables::infer::{self, BOOL, DATE, Doubt, NUMBER, TEXT};

use super::Draft;
use crate::import::survey::Seen;
use crate::import::table::Traits;
use crate::mapping::{Form, IfEmpty, Member, RowMapping, constant};
use crate::names::check_name;

impl Draft {
    /// A column of `$project` takes the `project` of the flag as its default.
    pub(super) fn add_property(
        &mut self,
        column: usize,
        seen: Option<&Seen>,
        project: &mut Option<String>,
    ) {
        let (header, name) =
            (self.columns[column].name.clone(), self.table.columns[column].property.clone());
        if seen.is_some_and(|seen| seen.looks() == 0) {
            let is_named = self.table.traits == Traits::Log;
            return self.table.notes.extend(
                is_named
                    .then(|| format!("no line has `{header}`, among those that fit the format")),
            );
        }
        let form = self.form(column, seen);
        let surveyed = seen.and_then(|seen| seen.first.clone()).map(|(_, text)| text);
        self.columns[column].example =
            surveyed.or(self.table.examples.get(column).cloned().flatten());
        let path = match &*name {
            "$project" | "$token" => name[1..].to_owned(),
            "$is_login_id" if self.presets.iter().any(|(it, _)| *it == name) => return,
            _ => format!("properties.{name}"),
        };
        let rename = format!("give it another with --rename '#{}=NAME'", column + 1);
        if let Err(why) = check_name(&name) {
            self.problems.push(format!("column `{header}`: {why}; {rename}"));
        } else if let Some(other) =
            self.columns.iter().find(|it| it.paths.iter().any(|it| it.eq_ignore_ascii_case(&path)))
        {
            self.problems.push(format!(
                "column `{header}` has the name {name}, as `{}` does; {rename}",
                other.name
            ));
        }
        self.columns[column].paths.push(path);
        let preset = self.presets.extract_if(.., |(it, _)| *it == name).next();
        let preset = preset.map(|(_, value)| constant(&name, &value)).unwrap_or_default();
        let RowMapping { fields, properties, .. } = &mut self.mapping;
        match &*name {
            "$project" => {
                let if_empty = IfEmpty::Write(project.take().unwrap_or_default());
                fields.push(Member::column("project", column, Form::Name, if_empty));
            }
            "$token" => {
                let form = Form::Stated(Kind::Text);
                fields.push(Member::column("token", column, form, IfEmpty::LEAVE_OUT));
            }
            _ => properties.push(Member::column(&name, column, form, IfEmpty::Write(preset))),
        }
        if let Some(wanted) = self.table.display_names.as_mut().filter(|_| name != header) {
            wanted.names.push((name, header));
        }
    }

    fn form(&mut self, column: usize, seen: Option<&Seen>) -> Form {
        self.refuse_bytes(column);
        let (stated, looks) = (self.table.columns[column].kind, seen.map_or(0, Seen::looks));
        let kind = stated.unwrap_or(infer::kind(looks));
        let is_settled = |doubt: &Doubt| {
            matches!(stated, Some(Kind::Text | Kind::List))
                || (*doubt == Doubt::CodeOrNumber && stated.is_some())
        };
        if let Some(doubt) = Doubt::of(looks).filter(|doubt| !is_settled(doubt))
            && let Some((line, text)) = seen.and_then(|seen| seen.ambiguous.as_ref())
            && self.table.traits == Traits::Csv
        {
            let (name, text) = (&self.columns[column].name, Value::from(&**text));
            let flags = match doubt {
                Doubt::DecimalMark => "--decimal_mark , or --decimal_mark .".to_owned(),
                Doubt::DayOrMonthFirst => "--date_format, as in %d/%m/%Y".to_owned(),
                Doubt::CodeOrNumber => format!("--column_type '{name}=string' or '{name}=number'"),
            };
            self.problems.push(format!(
                "column `{name}`, line {line}: {text} {}; say which with {flags} (--skip_identify keeps it as text)",
                doubt.question()
            ));
        }
        if let Some((line, text)) = seen.and_then(|seen| seen.text.as_ref())
            && stated.is_none()
            && [BOOL, DATE, NUMBER].contains(&(looks ^ TEXT))
        {
            let (name, text) = (&self.columns[column].name, Value::from(&**text));
            self.table.notes.push(format!("column `{name}` is text because of {text} on line {line}; see --ignore_value and --column_type"));
        }
        self.table.columns[column].kind = Some(kind);
        self.columns[column].kind = Some(
            match kind {
                Kind::Long => Kind::Number,
                Kind::Json => Kind::List,
                other => other,
            }
            .to_string(),
        );
        if stated.is_some() { Form::Stated(kind) } else { Form::Inferred(kind) }
    }
}
