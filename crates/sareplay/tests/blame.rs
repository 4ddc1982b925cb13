//! What is said of processors that fan out, or that do not repeat themselves.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use sareplay::changes::Changes;
use sareplay::{Baseline, Batch, Chain, Input, Processor, Record, Replay, Result};

#[derive(Clone)]
struct Each<F>(F);

impl<F: FnMut(Record<'_>) -> Result> Processor for Each<F> {
    fn process(&mut self, batch: Batch) -> Result {
        batch.into_iter().try_for_each(&mut self.0)
    }
}

fn chain(each: impl FnMut(Record<'_>) -> Result + Clone + Send + 'static) -> Chain {
    Chain::new().parallel("own", Each(each))
}

fn groups(changes: &Changes) -> Vec<String> {
    changes
        .groups
        .iter()
        .map(|group| format!("{:?} {} {}", group.kind, group.path, group.count))
        .collect()
}

#[test]
fn a_record_that_is_renamed_is_still_the_successor() {
    let fan_out = chain(|mut record: Record<'_>| {
        let mut item = record.clone();
        item.remove("_track_id");
        item.remove("items");
        item.set("sku", 7)?;
        item.send();
        record.set("event", "Order")?;
        record.send();
        Ok(())
    });
    let log = "{\"event\":\"Pay\",\"_track_id\":1}\n{\"event\":\"Pay\",\"items\":[7]}\n";
    let changes = Replay::from(Input::text(log)).chain(fan_out).changes().run().unwrap().changes;
    assert_eq!(groups(&changes.unwrap()), ["Added  2", "Changed event 2"]);
}

#[test]
fn only_the_values_of_noise_are_left_out() {
    let counter = Arc::new(AtomicU64::new(0));
    let noisy = |finish: fn(&mut Record<'_>) -> Result| {
        let counter = Arc::clone(&counter);
        chain(move |mut record: Record<'_>| {
            let serial = counter.fetch_add(1, Ordering::Relaxed);
            record.set("serial", serial)?;
            record.set("coin", fastrand::Rng::with_seed(serial).bool())?;
            if record.get("n")? == Some(5) {
                return Err("both chains fail on it".into());
            }
            finish(&mut record)?;
            record.send();
            Ok(())
        })
    };
    let compare = |new| {
        let log = String::from_iter((0..200).map(|n| format!("{{\"n\":{n}}}\n")));
        let plan = Replay::from(Input::text(log)).chain(new).to(sareplay::Output::memory());
        let outcome = plan.changes_since(Baseline::Chain(noisy(|_| Ok(())))).run().unwrap();
        assert_eq!(
            (outcome.stages.len(), outcome.rejects.len(), outcome.records.len()),
            (2, 1, 199)
        );
        outcome.changes.unwrap()
    };
    let same = compare(noisy(|_| Ok(())));
    assert_eq!(
        (&same.noise[..], same.records.same, groups(&same)),
        (&["coin", "serial"].map(String::from)[..], 199, vec![])
    );

    let broken = compare(noisy(|record| {
        match record.get("n")? {
            Some(1) => record.set("serial", "text")?,
            Some(2) => _ = record.remove("coin"),
            Some(3) => record.set("n", 0)?,
            _ => {}
        }
        Ok(())
    }));
    assert_eq!(groups(&broken), ["Removed coin 1", "Changed n 1", "Retyped serial 1"]);
    assert_eq!((broken.records.changed, broken.by_stage.iter().map(|it| it.records).sum()), (3, 3));
}
