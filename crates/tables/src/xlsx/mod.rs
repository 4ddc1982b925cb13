//! Reads one sheet of an XLSX file into a temporary file of rows.
//!
//! The cells stream. What is held in memory is the workbook's table of distinct strings.

mod cell;
mod merged;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, Write};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxCellReader};
use sareplay_engine::{Error, panic};
use sareplay_reader::{Expansion, InputFile};
use zip::ZipArchive;

use self::merged::Merged;
use crate::decorations::is_placeholder;
use crate::sql::Columns;
use crate::table::NO_ROW;
use crate::{HeaderRow, Kind, Sheet, TableWriter, TypedFile};

/// The header is among so many rows that are not blank.
const TOP_ROWS: usize = 100;
/// The size of a sheet in Excel.
const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: usize = 1 << 14;
/// The XML of a sheet packs to about a tenth. A part that is over both of these is refused.
const MAX_RATIO: u64 = 100;
const ALWAYS_ALLOWED: u64 = 16 << 20;

type Workbook = Xlsx<BufReader<File>>;

/// A row that is not blank: its index, and its cells up to the last that has a value.
struct Row<'a> {
    index: u32,
    cells: Vec<Option<(Cow<'a, str>, Kind)>>,
}

pub fn open(
    input: &InputFile,
    sheet_name: Option<&str>,
    header: HeaderRow<'_>,
) -> Result<TypedFile, Error> {
    let mut found = None;
    let copy = InputFile::copy(input, |out| {
        let read = || {
            check_parts(input.open()?)?;
            let mut workbook = Xlsx::new(BufReader::new(input.open()?)).map_err(damaged)?;
            let name = choose_sheet(&mut workbook, sheet_name)?;
            let merged = Merged::new(workbook.merge_cells_by_sheet_name(&name).map_err(damaged)?);
            let rows = Rows::new(&mut workbook, &name)?;
            copy_rows(rows, merged, header, &Expansion::of(input.size().unwrap_or(0)), out)
        };
        found = Some(panic::catch(read).map_err(damaged)??);
        Ok(())
    })?;
    let (columns, header_below_title) = found.expect("the rows were copied");
    Ok(TypedFile { sheet: Sheet::new(copy, encoding_rs::UTF_8), columns, header_below_title })
}

/// Refuses a part that is too large. The library stops before the checksum of a part, so that is
/// tested here.
fn check_parts(file: File) -> io::Result<()> {
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    let expansion = Expansion::of(archive.central_directory_start());
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(damaged)?;
        expansion.add(part.size())?;
        if part.size() > ALWAYS_ALLOWED.max(part.compressed_size().saturating_mul(MAX_RATIO)) {
            return Err(io::Error::other(format!(
                "a part of it expands to over {MAX_RATIO} times its size; save the sheet as CSV"
            )));
        }
        io::copy(&mut part, &mut io::sink()).map_err(damaged)?;
    }
    Ok(())
}

fn choose_sheet(workbook: &mut Workbook, wanted: Option<&str>) -> io::Result<String> {
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let list = |names: Vec<String>| format!("`{}`", names.join("`, `"));
    if let Some(wanted) = wanted {
        let names = Vec::from_iter(sheets.into_iter().map(|sheet| sheet.name));
        // Excel takes two names that differ only in case for one.
        let is_wanted = |name: &&String| name.trim().eq_ignore_ascii_case(wanted.trim());
        let found = names.iter().find(|name| *name == wanted).or(names.iter().find(is_wanted));
        return found.cloned().ok_or_else(|| {
            io::Error::other(format!("it has no sheet `{wanted}`, but {:.500}", list(names)))
        });
    }
    let mut filled = Vec::new();
    for sheet in sheets.into_iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        if Rows::new(workbook, &sheet.name)?.next()?.is_some() {
            filled.push(sheet.name);
        }
    }
    match filled.len() {
        0 => Err(io::Error::other("no sheet of it has data")),
        1 => Ok(filled.remove(0)),
        _ => Err(io::Error::other(format!(
            "the sheets {:.500} have data; name one with --sheet, or with `sheet` in a lookup",
            list(filled)
        ))),
    }
}

/// Writes the rows below the header. Gives the columns, and the header's row if a title is above it.
fn copy_rows<'a>(
    mut rows: Rows<'a>,
    mut merged: Merged<'a>,
    wanted: HeaderRow<'_>,
    expansion: &Expansion,
    out: &mut dyn Write,
) -> io::Result<(Columns, Option<u64>)> {
    let mut top = Vec::new();
    while top.len() < TOP_ROWS
        && let Some(row) = rows.next()?
    {
        top.push(row);
    }
    let (mut names, mut header_below_title) = (Vec::new(), None);
    if let HeaderRow::Having(wanted) = wanted {
        let place = find_header(&top, wanted)?;
        header_below_title = (place > 0).then_some(u64::from(top[place].index) + 1);
        names = top[place].names();
        top.drain(..=place);
    } else {
        let widest = top.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        names.resize(widest.max(rows.declared_width()), String::new());
    }

    let (mut kinds, mut table) = (vec![None; names.len()], TableWriter::default());
    let (mut top, mut next_index) = (top.into_iter(), 0);
    while let Some(mut row) = top.next().map_or_else(|| rows.next(), |it| Ok(Some(it)))? {
        merged.fill(&mut row);
        let Row { index, cells } = row;
        table.bytes.clear();
        (next_index..index).for_each(|_| table.bytes.extend_from_slice(NO_ROW.as_bytes()));
        next_index = index + 1;
        for place in 0..names.len().max(cells.len()) {
            let Some(Some((text, kind))) = cells.get(place) else {
                table.null();
                continue;
            };
            table.text(text.as_bytes());
            // A word such as `N/A` does not make text of a column of numbers.
            if let Some(all) = kinds.get_mut(place).filter(|_| !is_placeholder(text.trim())) {
                *all = Some(if all.is_none_or(|all| all == *kind) { *kind } else { Kind::Text });
            }
        }
        table.end_row();
        expansion.add(table.bytes.len() as u64)?;
        out.write_all(&table.bytes)?;
    }
    let kinds = kinds.into_iter().map(|kind| kind.unwrap_or(Kind::Text));
    Ok((names.into_iter().zip(kinds).collect(), header_below_title))
}

fn find_header(top: &[Row<'_>], wanted: &[&str]) -> io::Result<usize> {
    let filled = |row: &Row<'_>| row.cells.iter().flatten().count();
    let fullest = top.iter().map(filled).max().unwrap_or(0);
    let is_header = |row: &Row<'_>| match (wanted, row.names()) {
        ([], _) => 2 * filled(row) > fullest,
        (_, names) => wanted.iter().all(|&it| names.iter().any(|name| name == it)),
    };
    top.iter().position(is_header).ok_or_else(|| match top.first() {
        None => io::Error::other("the sheet is empty"),
        Some(first) => io::Error::other(format!(
            "no row at the top has the columns `{}`; the first is `{:.300}`. Check their spelling",
            wanted.join("`, `"),
            first.names().join(",")
        )),
    })
}

impl Row<'_> {
    fn names(&self) -> Vec<String> {
        let name = |cell: &Option<(Cow<'_, str>, _)>| cell.as_ref().map(|(it, _)| it.trim().into());
        self.cells.iter().map(|cell| name(cell).unwrap_or_default()).collect()
    }
}

/// Gathers the cells of a sheet into rows.
struct Rows<'a> {
    cells: XlsxCellReader<'a, BufReader<File>>,
    /// The row that is being gathered.
    current: Option<Row<'a>>,
    has_ended: bool,
}

impl<'a> Rows<'a> {
    fn new(workbook: &'a mut Workbook, name: &str) -> io::Result<Rows<'a>> {
        let cells = workbook.worksheet_cells_reader(name).map_err(damaged)?;
        Ok(Rows { cells, current: None, has_ended: false })
    }

    /// Some programs declare the whole sheet.
    fn declared_width(&self) -> usize {
        Some(self.cells.dimensions().end.1 as usize + 1).filter(|&it| it <= 1024).unwrap_or(0)
    }

    fn next(&mut self) -> io::Result<Option<Row<'a>>> {
        while !self.has_ended {
            let next = self.cells.next_cell_with_formula_metadata().map_err(damaged)?;
            let Some(cell) = next else { break };
            let (index, column) = (cell.pos.0, cell.pos.1 as usize);
            if cell.formula.is_some() && cell.value == DataRef::Empty {
                return Err(io::Error::other(format!(
                    "a formula in row {} has never been worked out; open the workbook in a \
                     spreadsheet, and save it",
                    index + 1
                )));
            }
            let Some(content) = cell::read(cell.value) else { continue };
            let is_in_order = self.current.as_ref().is_none_or(|row| row.index <= index);
            if index >= MAX_ROWS || column >= MAX_COLUMNS || !is_in_order {
                return Err(damaged(format_args!("a cell of row {} is out of place", index + 1)));
            }
            let finished = self.current.take_if(|row| row.index < index);
            let cells = &mut self.current.get_or_insert(Row { index, cells: Vec::new() }).cells;
            cells.resize(cells.len().max(column + 1), None);
            cells[column] = Some(content);
            if finished.is_some() {
                return Ok(finished);
            }
        }
        self.has_ended = true;
        Ok(self.current.take())
    }
}

fn damaged(error: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("it is damaged, or is no XLSX file: {error}"))
}
