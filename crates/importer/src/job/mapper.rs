//! Converts the rows of a job, and gives them to its mapping.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use sareplay_converters::{Fault, Value};
use sareplay_core::Clock;
use sareplay_engine::{Concurrency, Error};
use sareplay_tables::decorations::of_formula;
use sareplay_tables::{Batch, Cell, Kind, Mapper, Skip};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::reader::{Columns, Field, too_few};
use super::row::{MAX_STRING_UNITS, Resolved};
use super::writer::{Column, Key, Writer};
use crate::mapping::RowMapping;

pub struct JobMapper {
    fields: Columns,
    writer: Writer,
    mapping: RowMapping,
    clock: Clock,
    has_started: AtomicBool,
    cut_strings: AtomicU64,
}

impl JobMapper {
    pub fn new(fields: Columns, writer: Writer, clock: &Clock) -> JobMapper {
        JobMapper {
            mapping: writer.mapping(clock, !matches!(fields, Columns::Headed)),
            fields,
            writer,
            clock: clock.clone(),
            has_started: false.into(),
            cut_strings: 0.into(),
        }
    }

    pub fn remarks(&self) -> Vec<String> {
        let cut = Some(self.cut_strings.load(Ordering::Relaxed)).filter(|&count| count > 0);
        Vec::from_iter(
            cut.map(|count| format!("strings cut to {MAX_STRING_UNITS} characters: {count}")),
        )
    }

    /// A script's globals last for one file, table or query.
    fn start_task(&self) -> Result<(), String> {
        let is_used = self.has_started.swap(true, Ordering::Relaxed);
        self.writer.columns.iter().filter(|_| is_used).try_for_each(|it| it.converters.restart())
    }

    #[inline]
    fn read<'a>(
        &self,
        fields: &'a [Field],
        cells: &[Cell<'a>],
        values: &mut Vec<Value<'a>>,
    ) -> Result<(), Skip> {
        values.resize(fields.len(), Value::Null);
        for (index, (field, value)) in fields.iter().zip(values).enumerate() {
            match field.read(cells, self.clock.zone()) {
                Ok(read) => value.set(read),
                Err(why) => *value = self.read_again(index, field, cells, &why)?,
            }
        }
        Ok(())
    }

    /// The value of the field at `index`, which did not fit for this reason.
    #[cold]
    fn read_again(
        &self,
        index: usize,
        field: &Field,
        cells: &[Cell<'_>],
        why: &str,
    ) -> Result<Value<'static>, String> {
        if let Columns::Listed(_) | Columns::Typed = self.fields
            && let Some(value) = field.read_decorated(cells, self.clock.zone())
        {
            return Ok(value);
        }
        Err(match self.writer.columns.iter().find(|column| column.index == index) {
            Some(column) => self.mapping.fault(column.slot, why),
            None => format!("column {index} of the reader: {why}"),
        })
    }

    /// `field` gives each of the row's `width` values.
    #[inline(always)]
    fn convert<'a>(
        &'a self,
        width: usize,
        field: impl Fn(usize) -> Value<'a>,
        row: &mut Resolved<'a>,
    ) -> Result<(), Skip> {
        for column in &self.writer.columns {
            if column.index >= width {
                return Err(self.fault(
                    column,
                    format!("its index is {}, and {}", column.index, too_few(width)).into(),
                ));
            }
            let mut value = field(column.index);
            column.converters.apply(&mut value, row).map_err(|fault| self.fault(column, fault))?;
            match value.is_empty() {
                true if column.gives_up => return Err(Skip::Filtered),
                true => {}
                false => row.values[column.slot].set(value),
            }
        }
        Ok(())
    }

    #[cold]
    fn fault(&self, column: &Column, fault: Fault) -> Skip {
        match fault.within(format_args!("column `{}`", self.writer.slots[column.slot].name)) {
            Fault { reason, is_fatal: true } => Skip::Fatal(reason),
            Fault { reason, is_fatal: false } => Skip::Dirty(reason),
        }
    }
}

impl Mapper for JobMapper {
    fn map(&self, batch: Batch<'_>) -> Result<(), Error> {
        let feed = batch.feed;
        if feed.first_line == 1 && !feed.text().is_empty() {
            self.start_task().map_err(|why| Error::input(&feed.file, why))?;
        }
        let kinds = feed.heading.as_ref().map(|heading| Kind::split(&heading.types)).transpose();
        let kinds =
            kinds.map_err(|why| Error::input(&feed.file, why))?.into_iter().flatten().enumerate();
        let headed = Vec::from_iter(kinds.map(|(index, kind)| Field::Cell(index, kind)));
        let fields = if let Columns::Listed(listed) = &self.fields { listed } else { &headed };
        // Without its folder, so that the IDs are the same on any host.
        let file = xxh3_64(feed.file.rsplit(['/', '\\']).next().unwrap_or_default().as_bytes());

        let is_of_file = !matches!(self.fields, Columns::Headed);
        let has_formulas = is_of_file && memchr::memmem::find(feed.text(), b"=\"").is_some();
        let (mut values, mut row) = (Vec::new(), Resolved::new(&self.writer));
        let (now, has_identities) =
            (self.clock.millisecond(), matches!(self.writer.key, Key::Identities(_)));
        batch.for_each(|source, out| {
            row.start(xxh3_64_with_seed(source.text.as_bytes(), file ^ source.line));
            if has_formulas {
                source.cells.iter_mut().flatten().for_each(undo_formula);
            }
            if let Columns::Strings = self.fields {
                let text =
                    |index: usize| source.cells[index].clone().map_or(Value::Null, Value::Text);
                self.convert(source.cells.len(), text, &mut row)?;
            } else {
                self.read(fields, source.cells, &mut values)?;
                self.convert(values.len(), |index| copy(&values[index]), &mut row)?;
            }
            if has_identities && self.mapping.lacks_identities(&row) {
                return Err(Skip::Filtered);
            }
            row.finish(&self.mapping)?;
            Ok(self.mapping.write(&row, now, out)?)
        })?;
        self.cut_strings.fetch_add(row.cut_strings, Ordering::Relaxed);
        Ok(())
    }

    fn concurrency(&self) -> Concurrency {
        if self.writer.columns.iter().any(|column| column.converters.has_script()) {
            Concurrency::Ordered
        } else {
            Concurrency::Parallel
        }
    }
}

fn undo_formula(cell: &mut Cow<'_, str>) {
    if let Some(text) = of_formula(cell) {
        *cell = text.to_owned().into();
    }
}

/// As `clone`, which is too large to be inlined.
#[inline(always)]
fn copy<'a>(value: &Value<'a>) -> Value<'a> {
    match *value {
        Value::Text(Cow::Borrowed(text)) => text.into(),
        Value::Long(long) => Value::Long(long),
        _ => value.clone(),
    }
}
