//! What every report says of its run.

use sareplay_core::Counts;
use serde::{Deserialize, Serialize};

use crate::Place;
use crate::document::{Block, Cell, Medium, Row, Table};
use crate::text::{clipped, counted, thousands};

/// How much of the input a report covers, and what became of that.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Account {
    /// The balance of records.
    #[serde(flatten)]
    pub counts: Counts,
    /// The limit on records, if the run stopped at it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<u64>,
    /// Whether it left out records that an earlier run had done.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resumed: bool,
    /// The first rejects.
    pub rejects: Vec<RejectedRecord>,
    /// What else a person should know.
    #[serde(skip)]
    pub remarks: Vec<String>,
}

/// A reject, as a report shows it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct RejectedRecord {
    /// Where it was read.
    #[serde(flatten)]
    pub place: Place,
    /// The stage that rejected it, unless it could not be read.
    pub stage: Option<String>,
    /// Why.
    pub reason: String,
    /// The start of its text, unless the chain masks.
    pub start: String,
}

impl Account {
    /// How many rejects it lists.
    pub const MAX_REJECTS: usize = 100;

    /// Adds the account of the next shard.
    pub fn absorb(&mut self, later: Account) {
        self.counts += later.counts;
        self.limit = self.limit.or(later.limit);
        self.resumed |= later.resumed;
        self.rejects.extend(later.rejects);
        self.rejects.truncate(Account::MAX_REJECTS);
    }

    /// Why the report is not of the whole input, if it is not.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = Block> {
        let limit = self.limit.map(|limit| format!("it stopped at --limit {limit}"));
        let resumed = self.resumed.then(|| "it left out the records before --resume".to_owned());
        let warning = |why| Block::Warning(format!("This report is partial: {why}."));
        limit.into_iter().chain(resumed).map(warning)
    }

    pub(crate) fn tiles(&self) -> Block {
        let Counts { read, added, written, dropped, rejected } = self.counts;
        let mut tiles = vec![("same", read, "read")];
        tiles.extend((added > 0).then_some(("added", added, "derived")));
        tiles.push(("records", written, "written"));
        tiles.extend([("removed", dropped, "dropped"), ("rejected", rejected, "rejected")]);
        Block::Tiles(tiles)
    }
}

/// The section on `count` rejects, of which these are `listed`.
pub(crate) fn rejects(count: u64, listed: &[RejectedRecord], medium: Medium) -> Vec<Block> {
    if count == 0 {
        return Vec::new();
    }
    let listed = &listed[..listed.len().min(if medium == Medium::Page { usize::MAX } else { 10 })];
    let note = match listed.len() as u64 {
        0 => format!("{} in all. The rejects files list them.", thousands(count)),
        len if len < count => format!("The first {len} of {}.", thousands(count)),
        _ => counted(count, "record") + ".",
    };
    let mut blocks = vec![Block::Heading("Rejects".into()), Block::Note(note)];
    let rows = listed.iter().map(|RejectedRecord { place, stage, reason, start }| {
        let (reason, start) = match medium {
            Medium::Page => (Cell::Text(clipped(reason, 1000)), Cell::Code(start.clone())),
            _ => (Cell::Code(clipped(reason, 200)), Cell::EMPTY),
        };
        let stage = Cell::Code(stage.clone().unwrap_or("read".into()));
        Row::from(vec![Cell::Name(place.to_string()), stage, reason, start])
    });
    if !listed.is_empty() {
        blocks.push(Block::Table(Table::new(&["place", "stage", "reason", "text"], rows)));
    }
    blocks
}
