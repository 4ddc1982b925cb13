use std::time::Duration;

use sareplay_plan::Outcome;
use sareplay_report::terminal::{size, table, thousands};

use crate::Baseline;
use crate::timings::Timings;

/// The result of a [`Benchmark`](crate::Benchmark).
pub struct Measurement {
    /// The timings of the replay, in the form in which they are saved.
    pub baseline: Baseline,
    pub(crate) copies: Timings,
    pub(crate) outcomes: Vec<Outcome>,
    pub(crate) peak_memory: Option<u64>,
}

impl Measurement {
    /// The figures, and where the time went.
    pub fn to_text(&self) -> String {
        format!("{}\n{}", self.figures(), self.shares())
    }

    fn figures(&self) -> String {
        let Baseline { records, bytes, threads, seconds, .. } = &self.baseline;
        let (median, [fastest, slowest], copy) =
            (seconds.median(), seconds.range().map(duration), self.copies.median());
        let rate = |amount: f64| thousands((amount / median).round() as u64);
        let rejected = thousands(self.outcomes[0].counts.rejected);
        let mut rows = vec![
            [
                "input",
                &format!(
                    "{} records ({rejected} rejected), {}, {threads} threads",
                    thousands(*records),
                    size(*bytes)
                ),
            ]
            .map(String::from),
            [
                "time",
                &format!(
                    "{} ± {:.1}%, median of {} ({fastest} to {slowest})",
                    duration(median),
                    100.0 * seconds.spread(),
                    seconds.0.len()
                ),
            ]
            .map(String::from),
            [
                "speed",
                &format!("{} records/s, {} MB/s", rate(*records as f64), rate(*bytes as f64 / 1e6)),
            ]
            .map(String::from),
            [
                "plain copy",
                &format!("{}; the replay takes {:.2} times that", duration(copy), median / copy),
            ]
            .map(String::from),
        ];
        rows.extend(self.peak_memory.map(|peak| ["peak memory".to_owned(), size(peak)]));
        table(&rows, &[])
    }

    fn shares(&self) -> String {
        let total = |of: &dyn Fn(&Outcome) -> Duration| {
            self.outcomes.iter().map(of).sum::<Duration>().as_secs_f64()
        };
        let mut parts = vec![
            ("(reading)", total(&|run| run.overhead.reading)),
            ("(indexing)", total(&|run| run.overhead.indexing)),
        ];
        parts.extend(
            self.outcomes[0]
                .stages
                .iter()
                .enumerate()
                .map(|(index, stage)| (&*stage.name, total(&|run| run.stages[index].elapsed))),
        );
        parts.push(("(writing)", total(&|run| run.overhead.preparing + run.overhead.committing)));
        let (whole, records) = (
            parts.iter().map(|(_, seconds)| seconds).sum::<f64>(),
            self.baseline.records * self.outcomes.len() as u64,
        );
        let rows = parts.iter().map(|&(name, seconds)| {
            [
                name.to_owned(),
                format!("{:.1}%", 100.0 * seconds / whole),
                thousands((1e9 * seconds / records as f64).round() as u64),
            ]
        });
        table(
            &Vec::from_iter(
                [["stage", "share", "ns/record"].map(String::from)].into_iter().chain(rows),
            ),
            &[1, 2],
        )
    }
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..0.01 => format!("{:.2} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}
