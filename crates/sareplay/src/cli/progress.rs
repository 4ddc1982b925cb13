use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sareplay_core::Chunk;
use sareplay_engine::{Error, Sink};
use sareplay_reader::{Input, Progress};

/// A run that is over by then shows no bar.
const DELAY: Duration = Duration::from_millis(100);

/// A sink that draws a progress bar on standard error, and takes it away when dropped.
pub struct Bar {
    bar: ProgressBar,
    progress: Progress,
    started: Instant,
}

impl Bar {
    /// Gives `None` unless standard error is a terminal that the inputs are not typed at.
    pub fn new(inputs: &[Input], progress: Progress) -> Option<Bar> {
        let is_typed = inputs.iter().any(Input::is_stdin) && io::stdin().is_terminal();
        if is_typed || !io::stderr().is_terminal() {
            return None;
        }
        let (bar, template) = match inputs
            .iter()
            .map(Input::size)
            .sum::<Option<u64>>()
            .filter(|&total| total > 0)
        {
            Some(total) => (
                ProgressBar::new(total),
                "{wide_bar} {decimal_bytes}/{decimal_total_bytes}  {decimal_bytes_per_sec}  {eta}",
            ),
            None => {
                (ProgressBar::no_length(), "{spinner} {decimal_bytes}  {decimal_bytes_per_sec}")
            }
        };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        Some(Bar { bar, progress, started: Instant::now() })
    }

    pub fn tick(&self) {
        if self.started.elapsed() > DELAY {
            self.bar.set_position(self.progress.bytes());
        }
    }
}

impl Sink for Bar {
    type Part = ();

    fn commit(&mut self, _: &Chunk, (): &mut ()) -> Result<(), Error> {
        self.tick();
        Ok(())
    }
}
