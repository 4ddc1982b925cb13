//! The `parameter` of the writer: which column becomes which part of a record.

use sareplay_converters::{Converters, Scope};
use sareplay_core::Clock;

use super::JobSettings;
use super::document::{Flaw, Node, Parsed};
use crate::names::check_job_name;

/// The value of each name in a row has a numbered slot. These come first.
pub const TIME: usize = 0;
pub const PROJECT: usize = 1;
pub const TOKEN: usize = 2;
pub const TIME_FREE: usize = 3;
pub const IS_LOGIN_ID: usize = 4;
pub const LIB: usize = 5;
pub const LIB_VERSION: usize = 6;
pub const EVENT_NAME: usize = 7;
pub const EVENT_LOGIN: usize = 8;
pub const USER_LOGIN: usize = 9;
const SPECIAL: [&str; 10] = [
    "$time",
    "$project",
    "$token",
    "$time_free",
    "$is_login_id",
    "$lib",
    "$lib_version",
    "eventEventName",
    "eventIsLoginId",
    "userIsLoginId",
];

pub struct Writer {
    pub columns: Vec<Column>,
    pub slots: Vec<Slot>,
    pub id: usize,
    pub record: RecordType,
    pub is_time_free: bool,
}

pub struct Column {
    pub index: usize,
    pub slot: usize,
    pub converters: Converters,
    /// Whether an empty value drops the row.
    pub gives_up: bool,
    /// Where its index is in the file.
    at: usize,
}

pub struct Slot {
    pub name: String,
    pub is_excluded: bool,
    pub is_property: bool,
}

pub enum RecordType {
    Track {
        event: String,
        is_login: bool,
        needs_time: bool,
    },
    User {
        is_login: bool,
    },
    /// With the slot of the item's type, or else the type itself.
    Item(Result<usize, String>),
}

/// The `sdkDataAddress`, and whether it is the prefix of files.
pub fn address(parameter: Node<'_>) -> Parsed<(String, bool)> {
    let address = parameter.need("sdkDataAddress")?;
    let text = address.text()?.trim();
    let is_url = ["http://", "https://"].iter().any(|it| text.to_ascii_lowercase().starts_with(it));
    match parameter.flag_of("isGenerateLog")? {
        Some(true) if is_url => {
            Err(address.flaw("this is a URL, but isGenerateLog asks for files; set that to false"))
        }
        Some(false) if !is_url => {
            Err(address.flaw("isGenerateLog is false, so this must start with http:// or https://"))
        }
        _ => Ok((text.to_owned(), !is_url)),
    }
}

impl Writer {
    pub fn parse(parameter: Node<'_>, settings: &JobSettings, clock: &Clock) -> Parsed<Writer> {
        if let Some(plugin) = parameter.list("plugin").first() {
            return Err(plugin.flaw("Java plugins are not run; use IfElse, or --chain"));
        }
        if let Some(identity) = parameter.list("identity").first() {
            return Err(
                identity.flaw("ID Mapping 3 is not supported; set `identities` with --chain")
            );
        }
        let (listed, mut slots) = (parameter.need("column")?, Vec::from(SPECIAL.map(Slot::new)));
        let (mut columns, mut earlier) = (Vec::new(), Vec::new());
        for entry in listed.items() {
            columns.push(Column::parse(entry, &mut slots, &earlier, clock)?);
            earlier.push(entry.need("name")?.text()?.to_owned());
        }
        let slot_of = |name: Node<'_>| {
            let text = name.text()?;
            let slot =
                columns.iter().map(|column| column.slot).find(|&slot| slots[slot].name == text);
            slot.ok_or_else(|| name.flaw(format_args!("the writer has no column `{text}`")))
        };
        let constant = |name: Node<'_>| {
            check_job_name(name.text()?)
                .map_err(|why| name.flaw(why))
                .and(name.text().map(String::from))
        };
        let block = |name, known: &[&str]| {
            parameter.need(name).and_then(|it| it.refuse_slips(known).map(|()| it))
        };
        let kind = parameter.need("type")?;
        let (id, record, taken) = match &*kind.text()?.to_ascii_lowercase() {
            "track" => {
                let block = block("track", &["distinctIdColumn", "eventName", "isLoginId"])?;
                let record = RecordType::Track {
                    event: constant(block.need("eventName")?)?,
                    is_login: block.flag_of("isLoginId")?.unwrap_or(true),
                    needs_time: columns.iter().any(|it| it.slot == TIME)
                        && !slots[TIME].is_excluded,
                };
                (
                    block.need("distinctIdColumn")?,
                    record,
                    vec![TIME, TIME_FREE, EVENT_NAME, EVENT_LOGIN],
                )
            }
            "user" => {
                let block = block("user", &["distinctIdColumn", "isLoginId"])?;
                let record =
                    RecordType::User { is_login: block.flag_of("isLoginId")?.unwrap_or(true) };
                (block.need("distinctIdColumn")?, record, vec![TIME, TIME_FREE, USER_LOGIN])
            }
            "item" => {
                let block = block("item", &["itemIdColumn", "itemType", "typeIsColumn"])?;
                let item_type = if block.flag_of("typeIsColumn")?.unwrap_or(true) {
                    Ok(slot_of(block.need("itemType")?)?)
                } else {
                    Err(constant(block.need("itemType")?)?)
                };
                let taken = item_type.iter().copied().collect();
                (block.need("itemIdColumn")?, RecordType::Item(item_type), taken)
            }
            _ => return Err(kind.flaw("expected track, user or item")),
        };
        let id = slot_of(id)?;
        for slot in taken.into_iter().chain([id, PROJECT, TOKEN]) {
            slots[slot].is_property = false;
        }
        for (column, entry) in
            columns.iter().zip(listed.items()).filter(|(it, _)| slots[it.slot].is_property)
        {
            let cure = |why| entry.flaw(format_args!("{why}; rename the column, or exclude it"));
            check_job_name(&slots[column.slot].name).map_err(cure)?;
        }
        Ok(Writer { columns, slots, id, record, is_time_free: !settings.keeps_time_window })
    }

    pub fn check_width(&self, width: usize) -> Parsed<()> {
        self.columns.iter().find(|column| column.index >= width).map_or(
            Ok(()),
            |Column { index, at, .. }| {
                let message = format!(
                    "index: {index} is past the reader's {width} columns, which count from 0"
                );
                Err(Flaw { at: *at, message })
            },
        )
    }
}

impl Slot {
    fn new(name: &str) -> Slot {
        Slot { name: name.to_owned(), is_excluded: false, is_property: true }
    }
}

impl Column {
    fn parse(
        entry: Node<'_>,
        slots: &mut Vec<Slot>,
        earlier: &[String],
        clock: &Clock,
    ) -> Parsed<Column> {
        entry.refuse_slips(&["name", "index", "dataConverters", "ifNullGiveUp", "exclude"])?;
        let (name, index) = (entry.need("name")?.text()?, entry.need("index")?);
        let slot = slots.iter().position(|slot| slot.name == name).unwrap_or_else(|| {
            slots.push(Slot::new(name));
            slots.len() - 1
        });
        if entry.flag_of("exclude")? == Some(true) {
            (slots[slot].is_excluded, slots[slot].is_property) = (true, false);
        }
        let (mut converters, scope) =
            (Converters::default(), Scope { column: name, earlier: Some(earlier), clock });
        for converter in entry.list("dataConverters") {
            converter.refuse_slips(&["type", "param"])?;
            converters.push(converter.json()?.value(), scope).map_err(|why| converter.flaw(why))?;
        }
        Ok(Column {
            index: index.number("a position from 0")?,
            slot,
            converters,
            gives_up: entry.flag_of("ifNullGiveUp")?.unwrap_or(false),
            at: index.at(),
        })
    }
}
