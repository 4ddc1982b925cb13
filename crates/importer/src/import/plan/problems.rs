//! Finds what forbids an import, other than the name or the type of a property.

use sareplay_converters::Value;
use sareplay_tables::Kind;

use super::{Draft, Time};
use crate::import::csv::ESCAPE_CURE;
use crate::import::survey::Findings;

impl Draft {
    pub(super) fn refuse_bytes(&mut self, column: usize) {
        if self.table.columns[column].kind == Some(Kind::Bytes) {
            let name = &self.columns[column].name;
            self.problems.push(format!("column `{name}` is binary; leave it out, or convert it in the query with HEX() or CAST()"));
        }
    }

    pub(super) fn check_time(&mut self, findings: &Findings) {
        let example = findings
            .ambiguous_time
            .as_ref()
            .or(findings.bad_time.as_ref().filter(|_| !findings.has_time));
        if let (Time::Column(column, reader), Some((line, text))) = (&self.time, example) {
            self.problems.push(format!(
                "column `{}`, line {line}: {}",
                self.columns[*column].name,
                reader.misfit(text)
            ));
        }
    }

    pub(super) fn check_backslashes(&mut self, findings: &Findings) {
        if let Some((line, text)) = findings.backslashes.doubt() {
            self.problems.push(format!(
                "line {line}: {} has a backslash; if that is an escape, as databases write them, {ESCAPE_CURE}",
                Value::from(&**text)
            ));
        }
    }
}
