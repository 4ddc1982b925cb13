//! What became of the cases, for people and for CI.

use std::path::PathBuf;
use std::time::Duration;

use sareplay_report::html::escape;
use sareplay_report::text::printable;

/// What became of one case.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Verdict {
    /// The result is the expected one.
    Passed,
    /// The result has become the expected one.
    Recorded,
    /// It has not passed, for the reason given in whole lines.
    Failed(String),
}

/// One case that has been run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// Its folder, from the one that was searched.
    pub name: String,
    /// What became of it.
    pub verdict: Verdict,
    /// How long it took.
    pub elapsed: Duration,
}

/// All the cases that have been run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Results {
    /// In name order.
    pub outcomes: Vec<Outcome>,
    /// The chain file and name of each stage that changed, dropped and rejected nothing in any case.
    pub unexercised: Vec<(PathBuf, String)>,
}

impl Results {
    /// How many cases failed.
    pub fn failed(&self) -> usize {
        self.outcomes.iter().filter(|outcome| matches!(outcome.verdict, Verdict::Failed(_))).count()
    }

    /// A line for each case, the failures in full, and the counts.
    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for Outcome { name, verdict, .. } in &self.outcomes {
            text += &match verdict {
                Verdict::Passed => format!("ok        {name}\n"),
                Verdict::Recorded => format!("recorded  {name}\n"),
                Verdict::Failed(reason) => format!("FAILED    {name}\n{reason}\n"),
            };
        }
        for (chain, stage) in &self.unexercised {
            text += &format!("no case exercises the stage `{stage}` of {}\n", chain.display());
        }
        let recorded =
            self.outcomes.iter().filter(|outcome| outcome.verdict == Verdict::Recorded).count();
        text += &format!(
            "{} passed, {} failed",
            self.outcomes.len() - recorded - self.failed(),
            self.failed()
        );
        if recorded > 0 {
            text += &format!(", {recorded} recorded");
        }
        text.lines().map(|line| printable(line) + "\n").collect()
    }

    /// The results as JUnit XML.
    pub fn to_junit(&self) -> String {
        let cases = self.outcomes.iter().map(|Outcome { name, verdict, elapsed }| {
            let failure = match verdict {
                Verdict::Failed(reason) => format!("<failure message=\"the case failed\">{}</failure>", escape(reason)),
                _ => String::new(),
            };
            let (name, seconds) = (escape(name), elapsed.as_secs_f64());
            format!("    <testcase classname=\"sareplay\" name=\"{name}\" time=\"{seconds:.3}\">{failure}</testcase>\n")
        });
        let counts = format!(
            "tests=\"{}\" failures=\"{}\" errors=\"0\"",
            self.outcomes.len(),
            self.failed()
        );
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n  <testsuite name=\"sareplay\" {counts}>\n{}  </testsuite>\n</testsuites>\n",
            String::from_iter(cases)
        )
    }
}
