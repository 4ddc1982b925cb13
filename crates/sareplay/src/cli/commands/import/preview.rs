use anyhow::Result;
use sareplay_core::Chunk;
use sareplay_engine::{Chain, Error, Options, Sink, replay};
use sareplay_importer::{Column, Opened, Plan};
use sareplay_report::terminal::{clipped, printable, table, thousands};

use crate::cli::{Outcome, print, say};

/// Prints the columns of `plan`, its problems, and each row that would be rejected.
pub fn show(plan: Plan, mut chain: Chain, options: &Options) -> Result<Outcome> {
    let heading = ["#", "column", "becomes", "type", "example"].map(String::from);
    let rows = (1..).zip(plan.columns).map(|(place, Column { name, paths, kind, example })| {
        let paths = if paths.is_empty() { "(left out)".to_owned() } else { paths.join(", ") };
        let cells = [
            format!("{place}"),
            name,
            paths,
            kind.unwrap_or_default(),
            example.filter(|_| !chain.has_mask()).unwrap_or_default(),
        ];
        cells.map(|cell| clipped(&printable(&cell), 60))
    });
    let rows = Vec::from_iter([heading].into_iter().chain(rows));
    if rows.len() > 1 {
        print(&(table(&rows, &[0]) + "\n"))?;
    }
    plan.problems.iter().try_for_each(|problem| print(&(printable(problem) + "\n")))?;

    let Opened { mut source, stage, .. } = plan.opened;
    chain.stages.splice(..0, stage);
    let counts = replay(
        &mut *source,
        &chain,
        Listing { hides_data: chain.has_mask() },
        &Options { tolerance: None, ..options.clone() },
    )?
    .counts;
    let [read, rejected] = [counts.read, counts.rejected].map(thousands);
    let problems = plan.problems.len();
    say(&format!(
        "{read} read   {rejected} would be rejected   {problems} problems that stop the import"
    ));
    Ok(Outcome::findings_if(problems > 0 || counts.rejected > 0))
}

struct Listing {
    hides_data: bool,
}

impl Sink for Listing {
    type Part = ();

    fn commit(&mut self, chunk: &Chunk, (): &mut ()) -> Result<(), Error> {
        let lines =
            chunk.rejects().map(|reject| printable(&reject.describe(self.hides_data)) + "\n");
        print(&String::from_iter(lines))
    }
}
