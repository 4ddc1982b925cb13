use std::io::Write;

use sareplay_core::{Change, Chunk, Difference, Fate, Feed};
use sareplay_engine::{Chain, Error, Sink};
use sareplay_report::changes::list;
use sareplay_report::text::printable;

use crate::Lens;

/// A sink that prints each record as it passes: its input, its outputs and its changes.
pub struct Narrator<W> {
    lens: Lens,
    is_wanted: fn(&Feed) -> bool,
    out: W,
}

impl<W> Narrator<W> {
    /// It tells of the chunks that are wanted.
    pub fn new(lens: Lens, is_wanted: fn(&Feed) -> bool, out: W) -> Narrator<W> {
        Narrator { lens, is_wanted, out }
    }
}

impl<W: Write + Send> Sink for Narrator<W> {
    type Part = ();

    const TAKES_DRY_RUNS: bool = true;

    fn set_chain(&mut self, chain: &Chain) {
        self.lens = Lens::of(chain);
    }

    fn commit(&mut self, chunk: &Chunk, (): &mut ()) -> Result<(), Error> {
        if !(self.is_wanted)(chunk.feed()) {
            return Ok(());
        }
        let (mut story, mut places, lens) = (String::new(), 0.., &self.lens);
        let (mut records, mut rejects) = (chunk.records().peekable(), chunk.rejects());
        let line = |label: &str, text: &str| format!("  {label:4} {}\n", printable(text));
        let unmasked = |text| if lens.is_hidden[0] { "(hidden)" } else { text };
        chunk.trace(|trace| {
            let place = places.next().unwrap_or_default();
            let note = if chunk.feed().is_dry_run() { " (dry run)" } else { "" };
            story += &format!("{}{note}\n", printable(&trace.origin().to_string()));
            story += &line("in", unmasked(trace.as_read().json()));
            while let Some(record) = records.next_if(|record| record.place() == place) {
                story += &line("out", record.whole().json());
            }
            let name = |stage| lens.name(stage).unwrap_or("the reader");
            trace.changes(|Change { difference, stage }| {
                if !difference.path.is_empty() {
                    let path = lens.shown_path(difference, Some(stage));
                    list(
                        None,
                        Difference { path, ..lens.shown(difference) },
                        (lens.name(Some(stage)), false),
                        &mut story,
                    );
                }
            });
            story += &match trace.fate() {
                Fate::Dropped(stage) => line("dropped by", name(Some(stage))),
                Fate::Rejected(stage) => {
                    let reason =
                        rejects.next().map(|reject| reject.shown_reason(lens.is_hidden[0]));
                    line("rejected by", &format!("{}: {}", name(stage), reason.unwrap_or_default()))
                }
                _ => String::new(),
            };
        });
        self.out.write_all(story.as_bytes()).map_err(|cause| Error::write("<stdout>", cause))
    }
}
