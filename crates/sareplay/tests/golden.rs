//! Golden cases from `cargo test`, as users run theirs.

use std::fs;

use sareplay::{Batch, Processor, Registry, Result};

#[test]
fn our_own_cases_pass() {
    sareplay::test_cases(
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/golden"),
        &Registry::new(),
    );
}

/// Numbers its records, and stamps them with the run's time.
#[derive(Clone)]
struct Numbering(u64);

impl Processor for Numbering {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        for mut record in batch {
            self.0 += 1;
            record.set("n", self.0)?;
            record.set("at", record.clock().now().strftime("%F %T").to_string())?;
            record.send();
        }
        Ok(())
    }
}

fn run_numbering(registry: Registry) {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in [
        ("case.toml", "now = '1988-06-30T15:00:00Z'"),
        ("chain.toml", "[[stage]]\nuse = 'numbering'"),
        ("input.jsonl", "{}\n{}\n"),
        // Shanghai had summer time then.
        (
            "expected.jsonl",
            "{\"n\":1,\"at\":\"1988-07-01 00:00:00\"}\n{\"n\":2,\"at\":\"1988-07-01 00:00:00\"}\n",
        ),
    ] {
        fs::write(folder.path().join(name), content).unwrap();
    }
    sareplay::test_cases(folder.path(), &registry);
}

#[test]
fn an_ordered_stage_may_have_state_and_sees_the_fixed_clock() {
    run_numbering(Registry::new().ordered("numbering", |_| Ok(Numbering(0))));
}

#[test]
#[should_panic(expected = "the result differs in batches of one on several instances")]
fn hidden_state_in_a_parallel_stage_is_exposed() {
    run_numbering(Registry::new().parallel("numbering", |_| Ok(Numbering(0))));
}
