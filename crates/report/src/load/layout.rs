//! A load test, for people.

use super::{Latency, Load, Period};
use crate::document::{Block, Cell, Chart, Medium, Row, Table};
use crate::text::{counted, percent, thousands};

pub fn layout(load: &Load, medium: Medium) -> Vec<Block> {
    let (Latency { p50, p90, p99, max }, seconds) = (load.latency_ms, load.traffic.seconds);
    let rate = load.records_per_second.round() as u64;
    let mut blocks = warnings(load);
    blocks.push(Block::Tiles(vec![
        ("records", rate, "records a second"),
        ("same", load.records, "records sent"),
        ("same", load.traffic.requests, "requests"),
        ("removed", load.errors, "errors"),
    ]));
    let asked = load.asked_rate.map(|rate| format!(", of {} asked for", figure(rate)));
    blocks.push(Block::Note(format!(
        "{} records a second for {seconds:.1} s{}, on up to {}",
        figure(load.records_per_second),
        asked.unwrap_or_default(),
        counted(load.connections, "connection")
    )));

    blocks.push(Block::Heading("Latency in ms".into()));
    let cells = [p50, p90, p99, max]
        .map(|it| Cell::Figure(if max > 0.0 { format!("{it:.1}") } else { "none".to_owned() }));
    blocks.push(Block::Table(Table::new(&["p50", "p90", "p99", "max"], [cells_row(cells)])));

    blocks.push(Block::Heading("Answers".into()));
    let rows = load.traffic.statuses.iter().map(|(status, &count)| {
        let share = Cell::Figure(percent(count, load.traffic.requests));
        cells_row([Cell::Code(status.clone()), Cell::count(count), share])
    });
    blocks.push(Block::Table(Table::new(&["status", "requests", "share"], rows)));
    blocks.extend(load.first_failure.iter().map(|why| Block::Note(format!("first error: {why}"))));

    if medium == Medium::Page && !load.periods.is_empty() {
        blocks.push(Block::Heading("Over time".into()));
        blocks.extend(charts(load).map(Block::Chart));
    }
    blocks
}

fn cells_row<const N: usize>(cells: [Cell; N]) -> Row {
    Row::from(Vec::from(cells))
}

fn figure(number: f64) -> String {
    if number < 100.0 { format!("{number:.1}") } else { thousands(number.round() as u64) }
}

fn warnings(load: &Load) -> Vec<Block> {
    let mut warnings = Vec::new();
    if load.fell_behind() {
        warnings.push(format!(
            "sareplay itself could not keep the rate, and fell behind by up to {:.1} s. That is \
             not counted as latency. Give it more cores, or run it on several machines.",
            load.own_delay_ms / 1000.0
        ));
    }
    if load.has_run_dry {
        let why = "The test ended early, since a whole lap had no record left. A stage such as \
                   `dedupe` drops what it has seen before.";
        warnings.push(why.to_owned());
    }
    if load.queued_ms > 0.0 {
        warnings.push(format!(
            "All {} were waiting for the server, so requests were held for up to {:.0} ms. That \
             is counted as latency.",
            counted(load.connections, "connection"),
            load.queued_ms
        ));
    }
    warnings.into_iter().map(Block::Warning).collect()
}

fn charts(load: &Load) -> [Chart; 4] {
    let chart = |caption: &str, value: &dyn Fn(&Period) -> f64| {
        let column = |it: &Period| (format!("{} s", it.second), value(it).round() as u64);
        let columns = load.periods.iter().map(column).collect();
        Chart { caption: caption.into(), columns, end: format!("{:.0} s", load.traffic.seconds) }
    };
    // The last period may be cut short.
    let seconds = |period: &Period| {
        (load.traffic.seconds - period.second as f64).clamp(1.0, load.period_seconds as f64)
    };
    let (unit, scale) = if load.latency_ms.p99 < 10.0 { ("µs", 1000.0) } else { ("ms", 1.0) };
    [
        chart("Records a second", &|period| period.records as f64 / seconds(period)),
        chart(&format!("Median latency in {unit}"), &|period| period.latency_ms.p50 * scale),
        chart(&format!("p99 latency in {unit}"), &|period| period.latency_ms.p99 * scale),
        chart("Errors", &|period| period.errors as f64),
    ]
}
