//! The library, as a program that embeds it sees it.

use sareplay::changes::ChangeKind;
use sareplay::{
    Batch, Chain, Conflict, ErrorKind, Input, Output, Processor, Registry, Replay, Result, Trial,
};

const LOG: &str = "{\"type\":\"track\",\"price\":2}\n{\"price\":\"free\"}\nbroken\n";

#[derive(Clone)]
struct Double;

impl Processor for Double {
    fn process(&mut self, batch: Batch) -> Result {
        for mut record in batch {
            let price: Option<i64> = record.get("price")?;
            record.set("price", price.map(|price| 2 * price))?;
            record.send();
        }
        Ok(())
    }
}

#[derive(Clone)]
struct Stamp;

impl Processor for Stamp {
    fn process(&mut self, batch: Batch) -> Result {
        for mut record in batch {
            record.set("at", record.clock().now().strftime("%F %R").to_string())?;
            record.set("from", &record.request().ip)?;
            record.send();
        }
        Ok(())
    }
}

#[test]
fn a_replay_gives_its_counts_rejects_and_changes_as_values() {
    let folder = tempfile::tempdir().unwrap();
    let (log, out) = (folder.path().join("log"), folder.path().join("out"));
    std::fs::write(&log, LOG).unwrap();
    let outcome = Replay::from(Input::paths([&log]))
        .chain(Chain::new().parallel("double", Double))
        .to(Output::file(&out))
        .to(Output::memory())
        .changes()
        .run()
        .unwrap();

    assert_eq!((outcome.counts.read, outcome.counts.written, outcome.counts.rejected), (3, 1, 2));
    assert_eq!(outcome.records, [r#"{"type":"track","price":4}"#]);
    assert_eq!(std::fs::read_to_string(out).unwrap().trim_end(), outcome.records[0]);
    let rejects = outcome.rejects.iter().map(|reject| (reject.line, reject.stage.as_deref()));
    assert_eq!(Vec::from_iter(rejects), [(2, Some("double")), (3, None)]);
    let changes = outcome.changes.unwrap();
    let price = changes.groups.iter().find(|group| group.path == "price").unwrap();
    assert_eq!((price.kind, price.count), (ChangeKind::Changed, 1));
}

#[test]
fn a_chain_can_be_loaded_and_then_added_to() {
    let text = "[[stage]]\nuse = 'set'\nfields.price = 5";
    let chain = Registry::new().parse_chain(text, "chain.toml".as_ref()).unwrap();
    let outcome = Trial::of_chain(chain.parallel("double", Double)).run("{}").unwrap();
    assert_eq!(outcome.records, [r#"{"price":10}"#]);
}

#[test]
fn a_trial_has_the_clock_and_the_request_that_it_is_given() {
    let trial = Trial::new(Stamp).now("2025-06-01T00:30:00Z").request("ip", "192.0.2.1");
    let record = |trial: &Trial| trial.run("{}").unwrap().records.concat();
    assert_eq!(record(&trial), r#"{"at":"2025-06-01 08:30","from":"192.0.2.1"}"#);
    assert_eq!(record(&trial.zone("UTC")), r#"{"at":"2025-06-01 00:30","from":"192.0.2.1"}"#);
}

#[test]
fn errors_have_kinds() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    let replay = Replay::from(Input::paths([&log]));
    let error = replay.clone().run().unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Read { name, .. } if name.ends_with("log")));

    std::fs::write(&log, LOG).unwrap();
    let error = replay.to(Output::file(&log)).run().unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Conflict(Conflict::WritesInput { .. })), "{error}");

    let error = Registry::new().parse_chain("\n[[stage]]\nuse = 'sett'", "chain.toml".as_ref());
    let Err(ErrorKind::Settings(error)) = error else { panic!("it has no such stage") };
    assert_eq!(error.place, Some((3, 7)));
}

#[test]
fn a_whole_record_decodes_and_one_of_its_ids_is_replaced() {
    #[derive(serde::Deserialize)]
    struct Signup {
        original_id: String,
    }
    #[derive(Clone)]
    struct Forget;
    impl Processor for Forget {
        fn process(&mut self, batch: Batch) -> Result {
            for mut record in batch {
                let Signup { original_id } = record.decode_whole()?;
                record.replace_user_id(&original_id, "gone")?;
                record.send();
            }
            Ok(())
        }
    }
    let outcome =
        Trial::new(Forget).run(r#"{"distinct_id":"u","original_id":"a","anonymous_id":"a"}"#);
    assert_eq!(
        outcome.unwrap().records,
        [r#"{"distinct_id":"u","original_id":"gone","anonymous_id":"gone"}"#]
    );
}

#[test]
fn a_clock_takes_a_date_as_the_command_line_does() {
    let [date, time] = ["2025-01-01", "2024-12-31T16:00:00Z"].map(sareplay::Clock::at);
    assert_eq!(date.unwrap().millisecond(), time.unwrap().millisecond());
}
