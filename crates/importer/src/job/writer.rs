//! The `parameter` of the writer: which column becomes which part of a record.

use sareplay_converters::{Converters, Scope};
use sareplay_core::Clock;

use super::JobSettings;
use super::document::{Flaw, Node, Parsed};
use crate::identities::Identities;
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
    pub key: Key,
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

/// Whose a record is.
pub enum Key {
    /// The slot of the user's ID, or the item's.
    Id(usize),
    /// The name of each identity, with its slot or else its value.
    Identities(Vec<(String, Result<usize, String>)>),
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
    Bind,
    Unbind,
    Item {
        /// The slot of the item's type, or else the type itself.
        item_type: Result<usize, String>,
        is_deleted: bool,
    },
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
        parameter.refuse_slips(&["identity", "useIDM3", "isBind", "isUnBind"])?;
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
        let identities = identities(parameter, slot_of)?;
        let user_key = |block: Option<Node<'_>>, name| match (identities.clone(), block) {
            (Some(identities), _) => Ok(Key::Identities(identities)),
            (None, Some(block)) if let Some(list) = block.get("identity") => {
                Err(list.flaw(format_args!("put it beside `{name}`, and not inside")))
            }
            (None, Some(block)) => slot_of(block.need("distinctIdColumn")?).map(Key::Id),
            (None, None) => Err(parameter.flaw(format_args!("`{name}` is missing"))),
        };
        // With identities, the login ID is one of them.
        let is_login = |block: Option<Node<'_>>| match block.filter(|_| identities.is_none()) {
            Some(block) => Ok(block.flag_of("isLoginId")?.unwrap_or(true)),
            None => Ok(false),
        };
        let kind = parameter.need("type")?;
        let (key, record, taken) = match &*kind.text()?.to_ascii_lowercase() {
            "track" => {
                let block = block("track", &["distinctIdColumn", "eventName", "isLoginId"])?;
                let record = RecordType::Track {
                    event: constant(block.need("eventName")?)?,
                    is_login: is_login(Some(block))?,
                    needs_time: columns.iter().any(|it| it.slot == TIME)
                        && !slots[TIME].is_excluded,
                };
                let taken = vec![TIME, TIME_FREE, EVENT_NAME, EVENT_LOGIN];
                (user_key(Some(block), "track")?, record, taken)
            }
            "user" => {
                let known = ["distinctIdColumn", "isLoginId"];
                let block = parameter.get("user").map(|_| block("user", &known)).transpose()?;
                let record = link_type(parameter, identities.as_deref())?
                    .unwrap_or(RecordType::User { is_login: is_login(block)? });
                (user_key(block, "user")?, record, vec![TIME, TIME_FREE, USER_LOGIN])
            }
            name @ ("item" | "itemdelete") => {
                let is_deleted = name == "itemdelete";
                let name = if is_deleted { "itemDelete" } else { "item" };
                let block = block(name, &["itemIdColumn", "itemType", "typeIsColumn"])?;
                let item_type = if block.flag_of("typeIsColumn")?.unwrap_or(true) {
                    Ok(slot_of(block.need("itemType")?)?)
                } else {
                    Err(constant(block.need("itemType")?)?)
                };
                let taken = item_type.iter().copied().collect();
                let key = Key::Id(slot_of(block.need("itemIdColumn")?)?);
                (key, RecordType::Item { item_type, is_deleted }, taken)
            }
            _ => return Err(kind.flaw("expected track, user, item or itemDelete")),
        };
        let is_link = matches!(record, RecordType::Bind | RecordType::Unbind);
        if !is_link && link_type(parameter, identities.as_deref())?.is_some() {
            return Err(kind.flaw("isBind and isUnBind are for the type user"));
        }
        let ids = match &key {
            Key::Id(slot) => vec![*slot],
            Key::Identities(all) => all.iter().filter_map(|(_, it)| it.clone().ok()).collect(),
        };
        // A link has no properties of the row.
        let unused = (SPECIAL.len()..slots.len()).filter(|_| is_link);
        for slot in taken.into_iter().chain(ids).chain(unused).chain([PROJECT, TOKEN]) {
            slots[slot].is_property = false;
        }
        for (column, entry) in
            columns.iter().zip(listed.items()).filter(|(it, _)| slots[it.slot].is_property)
        {
            let cure = |why| entry.flaw(format_args!("{why}; rename the column, or exclude it"));
            check_job_name(&slots[column.slot].name).map_err(cure)?;
        }
        Ok(Writer { columns, slots, key, record, is_time_free: !settings.keeps_time_window })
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

type Identity = (String, Result<usize, String>);

/// The `identity` list, unless the job is of ID Mapping 2.
fn identities(
    parameter: Node<'_>,
    slot_of: impl Fn(Node<'_>) -> Parsed<usize>,
) -> Parsed<Option<Vec<Identity>>> {
    let entries = parameter.list("identity");
    if entries.is_empty() || parameter.flag_of("useIDM3")? == Some(false) {
        return Ok(None);
    }
    let (mut all, mut checked) = (Vec::new(), Identities::new(true, 0..=0));
    for entry in entries {
        entry.refuse_slips(&["idName", "columnName", "column", "isColumn"])?;
        let (name, column) = (entry.need("idName")?.text()?, entry.need("columnName")?);
        let is_column = entry.flag_of("column")?.or(entry.flag_of("isColumn")?).unwrap_or(true);
        let source = if is_column { Ok(slot_of(column)?) } else { Err(column.text()?.to_owned()) };
        checked.add(name, source.clone()).map_err(|why| entry.flaw(why))?;
        all.push((name.to_owned(), source));
    }
    Ok(Some(all))
}

/// The type of record that `isBind` or `isUnBind` asks for.
fn link_type(parameter: Node<'_>, identities: Option<&[Identity]>) -> Parsed<Option<RecordType>> {
    let is_on = |key| Ok(parameter.flag_of(key)? == Some(true));
    let count = identities.map_or(0, <[_]>::len);
    match (is_on("isBind")?, is_on("isUnBind")?) {
        (false, false) => Ok(None),
        (true, true) => Err(parameter.need("isBind")?.flaw("isUnBind is true too; choose one")),
        (true, false) if count < 2 => {
            Err(parameter.need("isBind")?.flaw("a bind needs two entries in `identity`"))
        }
        (false, true) if count == 0 => {
            Err(parameter.need("isUnBind")?.flaw("an unbind needs an entry in `identity`"))
        }
        (true, false) => Ok(Some(RecordType::Bind)),
        (false, true) => Ok(Some(RecordType::Unbind)),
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
