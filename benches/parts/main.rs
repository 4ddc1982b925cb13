//! Times the parts of a replay without any file: `cargo bench -p sareplay-benches`.

mod chain;
mod diff;
mod indexer;
mod scheduler;

use criterion::Criterion;

/// One chunk of the benchmark's events.
fn events() -> Vec<u8> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/workloads.py");
    let made = std::process::Command::new("python3").args([script, "events", "400"]).output();
    let made = made.expect("python3 makes the workload");
    assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    made.stdout
}

fn main() {
    let (mut criterion, events) = (Criterion::default().configure_from_args(), events());
    indexer::bench(&mut criterion, &events);
    scheduler::bench(&mut criterion);
    chain::bench(&mut criterion, &events);
    diff::bench(&mut criterion, &events);
    criterion.final_summary();
}
