use anyhow::Result;
use sareplay_core::Chunk;
use sareplay_engine::{Error, Sink, Sinks};
use sareplay_importer::Column;
use sareplay_plan::{RejectsTo, Replay};
use sareplay_report::terminal::table;
use sareplay_report::text::{clipped, printable, thousands};

use crate::cli::{Exit, print, say};

/// Prints the columns of `plan`, its problems, and each row that would be rejected.
pub fn show(mut plan: Replay) -> Result<Exit> {
    (plan.rejects, plan.sending, plan.on_progress) = (RejectsTo::Nowhere, Default::default(), None);
    (plan.checkpoint, plan.summary, plan.report) = (None, None, None);
    let mut run = plan.open()?;
    let (problems, hides_data) = (run.take_problems(), run.chain().has_mask());
    let heading = ["#", "column", "becomes", "type", "example"].map(String::from);
    let rows = (1..).zip(run.columns()).map(|(place, Column { name, paths, kind, example })| {
        let cells = [
            format!("{place}"),
            name.clone(),
            if paths.is_empty() { "(left out)".to_owned() } else { paths.join(", ") },
            kind.clone().unwrap_or_default(),
            example.clone().filter(|_| !hides_data).unwrap_or_default(),
        ];
        cells.map(|cell| clipped(&printable(&cell), 60))
    });
    let rows = Vec::from_iter([heading].into_iter().chain(rows));
    if rows.len() > 1 {
        print(&(table(&rows, &[0]) + "\n"))?;
    }
    problems.iter().try_for_each(|problem| print(&(printable(problem) + "\n")))?;

    let counts = run.run(Sinks::default().with("listing", &mut Listing { hides_data }))?.counts;
    let [read, rejected] = [counts.read, counts.rejected].map(thousands);
    let problems = problems.len();
    say(&format!(
        "{read} read   {rejected} would be rejected   {problems} problems that stop the import"
    ));
    Ok(Exit::findings_if(problems > 0 || counts.rejected > 0))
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
