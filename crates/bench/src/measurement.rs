use std::time::Duration;

use sareplay_plan::Outcome;
use sareplay_report::terminal::table;
use sareplay_report::text::{size, thousands};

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
        let plural = if *threads == 1 { "" } else { "s" };
        let (median, [fastest, slowest], copy) =
            (seconds.median(), seconds.range().map(duration), self.copies.median());
        let rate = |amount: f64| thousands((amount / median).round() as u64);
        let rejected = thousands(self.outcomes[0].counts.rejected);
        let mut rows = vec![
            [
                "input",
                &format!(
                    "{} records ({rejected} rejected), {}, {threads} thread{plural}",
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
        rows.push(["in order".to_owned(), self.ordered_steps()]);
        rows.extend(self.peak_memory.map(|peak| ["peak memory".to_owned(), size(peak)]));
        table(&rows, &[])
    }

    /// The seconds that all the runs have spent on something.
    fn total(&self, of: impl Fn(&Outcome) -> Duration) -> f64 {
        self.outcomes.iter().map(of).sum::<Duration>().as_secs_f64()
    }

    /// The steps that take one chunk at a time. They run beside each other, so the slowest of them
    /// limits the speed.
    fn ordered_steps(&self) -> String {
        let whole: f64 = self.parts().iter().map(|(_, seconds)| seconds).sum();
        let steps = [
            self.total(|run| run.overhead.reading),
            self.total(|run| run.overhead.ordered),
            self.total(|run| run.overhead.committing),
        ];
        let [reading, stages, writing] = steps.map(|seconds| 100.0 * seconds / whole);
        let cores = 100.0 / reading.max(stages).max(writing);
        format!(
            "{:.1}% of the work (reading {reading:.1}%, stages {stages:.1}%, writing {writing:.1}%); \
             it could keep {cores:.1} cores busy",
            reading + stages + writing
        )
    }

    /// Each step, and its seconds.
    fn parts(&self) -> Vec<(&str, f64)> {
        let mut parts = vec![
            ("(reading)", self.total(|run| run.overhead.reading)),
            ("(indexing)", self.total(|run| run.overhead.indexing)),
        ];
        for (index, stage) in self.outcomes[0].stages.iter().enumerate() {
            parts.push((&stage.name, self.total(|run| run.stages[index].elapsed)));
        }
        parts.push(("(splicing)", self.total(|run| run.overhead.preparing)));
        parts.push(("(writing)", self.total(|run| run.overhead.committing)));
        parts
    }

    fn shares(&self) -> String {
        let parts = self.parts();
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
