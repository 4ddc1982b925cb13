//! The progress bar, on standard error.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sareplay_engine::Notify;
use sareplay_plan::OnProgress;

/// A run that is over by then shows no bar.
const DELAY: Duration = Duration::from_millis(100);

/// Draws a bar if standard error is a terminal, and takes it away when it is dropped.
pub fn bar() -> Option<OnProgress> {
    let (started, bar) = (Instant::now(), OnceLock::new());
    let draw = move |read, total| {
        if started.elapsed() > DELAY {
            bar.get_or_init(|| new_bar(total)).set_position(read);
        }
    };
    io::stderr().is_terminal().then(|| Arc::new(draw) as _)
}

fn new_bar(total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (
            ProgressBar::new(total),
            "{wide_bar} {decimal_bytes}/{decimal_total_bytes}  {decimal_bytes_per_sec}  {eta}",
        ),
        None => (ProgressBar::no_length(), "{spinner} {decimal_bytes}  {decimal_bytes_per_sec}"),
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Shows the latest line of a load test. Off a terminal, every tenth is printed.
pub fn live_line() -> Notify {
    if !io::stderr().is_terminal() {
        let count = AtomicU64::new(1);
        return Arc::new(move |line| {
            if count.fetch_add(1, Ordering::Relaxed).is_multiple_of(10) {
                super::say(line);
            }
        });
    }
    let style = ProgressStyle::with_template("{wide_msg}").expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    Arc::new(move |line| bar.set_message(line.to_owned()))
}
