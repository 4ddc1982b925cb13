//! Users' own processors on the engine: batches, the failure rule, and the same bytes on any path.

use std::num::NonZero;
use std::path::Path;
use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sareplay::{Batch, Processor, Record, Registry, Result};
use sareplay_core::Counts;
use sareplay_diff::{Ledger, Lens};
use sareplay_engine::{Options, Sinks, replay};
use sareplay_reader::{InputFile, Mapping, Reader};
use sareplay_report::{Format, Report, Subject};
use sareplay_writer::{Records, Rejects, RejectsFile, Target};

#[derive(Clone)]
struct Each<F>(F);

impl<F: FnMut(Record<'_>) -> Result> Processor for Each<F> {
    fn process(&mut self, mut batch: Batch<'_>) -> Result {
        batch.try_for_each(&mut self.0)
    }
}

/// Sends the records of a batch from the last, with the batch's size.
#[derive(Clone)]
struct Backwards;

impl Processor for Backwards {
    fn process(&mut self, batch: Batch<'_>) -> Result {
        let len = batch.len();
        for mut record in Vec::from_iter(batch).into_iter().rev() {
            record.set("of", len)?;
            record.send();
        }
        Ok(())
    }
}

fn fragile(mut record: Record<'_>) -> Result {
    record.set("seen", true)?;
    record.send();
    match record.str("do") {
        Some("fail") => Err("told to fail".into()),
        Some("panic") => panic!("told to panic"),
        Some("reject") => {
            record.reject("told to reject");
            Ok(())
        }
        _ => Ok(()),
    }
}

fn derive(record: Record<'_>) -> Result {
    let wish = record.str("derived").unwrap_or("nothing");
    record.send_json(&format!(r#"[{{"type":"profile_set","do":"{wish}"}}]"#))?;
    record.send();
    Ok(())
}

fn registry() -> Registry {
    Registry::new()
        .parallel("backwards", |_| Ok(Backwards))
        .parallel("derive", |_| Ok(Each(derive)))
        .parallel("fragile", |_| Ok(Each(fragile)))
        .ordered("fragile in order", |_| Ok(Each(fragile)))
        .ordered("number", |_| {
            let mut count = 0;
            Ok(Each(move |mut record: Record<'_>| {
                count += 1;
                record.set("number", [count, record.origin().line])?;
                record.send();
                Ok(())
            }))
        })
}

#[derive(Debug, PartialEq)]
struct Outcome {
    output: String,
    rejects: String,
    report: String,
    counts: Counts,
}

struct Way {
    threads: usize,
    chunk_size: usize,
    limit: Option<u64>,
    mapping: Mapping,
}

const USUAL: Way = Way { threads: 2, chunk_size: 1 << 16, limit: None, mapping: Mapping::Never };

fn run_with(registry: &Registry, stages: &str, input: &[u8], way: Way) -> Result<Outcome, String> {
    let folder = tempfile::tempdir().unwrap();
    let [log, output, rejects] = ["log", "output", "rejects"].map(|name| folder.path().join(name));
    std::fs::write(&log, input).unwrap();
    let chain = registry.parse_chain(&format!("stage = [{stages}]"), Path::new("")).unwrap();
    let mut reader =
        Reader::new(vec![InputFile::File(log)]).chunk_size(way.chunk_size).mapping(way.mapping);
    let mut records = Records::new(Target::new(&output), None).unwrap();
    let mut refused = Rejects::new(RejectsFile::new(Target::new(&rejects)), &chain, None).unwrap();
    let mut ledger = Ledger::new(Lens::of(&chain), std::io::sink());
    let threads = NonZero::new(way.threads).unwrap();
    let options = Options { threads, limit: way.limit, ..Options::default() };
    let local = |text: String| text.replace(&format!("{}/", folder.path().display()), "");
    let mut sinks =
        Sinks::default().with("", &mut records).with("", &mut refused).with("", &mut ledger);
    let summary = replay(&mut reader, &chain, &mut sinks, &options, None)
        .map_err(|error| local(error.to_string()))?;
    sinks.seal().and_then(|()| sinks.publish()).unwrap();
    let [output, rejects] =
        [output, rejects].map(|path| local(std::fs::read_to_string(path).unwrap_or_default()));
    let subject = Subject::Changes(&ledger.finish());
    let report = Report { title: "", subject, account: None, shard: None, totals: None };
    let mut json = Vec::new();
    report.write(Format::Json, &mut json).unwrap();
    let report = local(String::from_utf8(json).unwrap());
    Ok(Outcome { output, rejects, report, counts: summary.counts })
}

fn run(stages: &str, input: &str) -> Result<Outcome, String> {
    run_with(&registry(), stages, input.as_bytes(), USUAL)
}

const MIXED: &str = "{\"n\":1}\n{\"do\":\"fail\"}\n{\"do\":\"panic\"}\n{\"n\":4}\n";

#[test]
fn a_failed_batch_is_undone_and_only_its_bad_records_are_rejected() {
    let outcome = run(r#"{ use = "fragile" }"#, MIXED).unwrap();
    assert_eq!(outcome.output, "{\"n\":1,\"seen\":true}\n{\"n\":4,\"seen\":true}\n");
    let rejects = Vec::from_iter(outcome.rejects.lines());
    let first = r#"{"version":1,"file":"log","line":2,"stage":"fragile","reason":"told to fail","raw":"{\"do\":\"fail\"}"}"#;
    assert_eq!((rejects[0], rejects.len()), (first, 2));
    assert!(
        rejects[1].contains("engine.rs:") && rejects[1].contains("told to panic"),
        "{rejects:?}"
    );
}

#[test]
fn on_error_original_passes_the_record_as_it_entered_the_stage() {
    let stages =
        r#"{ use = "set", fields = { a = 1 } }, { use = "fragile", on_error = "original" }"#;
    let outcome = run(stages, MIXED).unwrap();
    assert_eq!(outcome.output.lines().nth(2), Some(r#"{"do":"panic","a":1}"#));
    assert_eq!((outcome.counts.written, &*outcome.rejects), (4, ""));
}

#[test]
fn on_error_stop_names_the_record() {
    let error = run(r#"{ use = "fragile", on_error = "stop" }"#, MIXED).unwrap_err();
    assert!(error.starts_with("log:2: stage `fragile` failed: told to fail"), "{error}");
}

#[test]
fn an_ordered_stage_is_never_retried_but_may_reject() {
    let error = run(r#"{ use = "fragile in order", on_error = "reject" }"#, MIXED).unwrap_err();
    assert!(error.starts_with("log:1: stage `fragile in order` failed: told to fail"), "{error}");
    let outcome = run(r#"{ use = "fragile in order" }"#, "{\"do\":\"reject\"}\n{}\n").unwrap();
    assert_eq!((&*outcome.output, outcome.counts.rejected), ("{\"seen\":true}\n", 1));
}

#[test]
fn a_processor_that_has_panicked_is_not_used_again() {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&calls);
    let registry = Registry::new().parallel("counting", move |_| {
        let (log, mut count) = (Arc::clone(&log), 0);
        Ok(Each(move |record: Record<'_>| {
            count += 1;
            log.lock().unwrap().push(count);
            fragile(record)
        }))
    });
    run_with(&registry, r#"{ use = "counting" }"#, b"{}\n{\"do\":\"panic\"}\n{}\n", USUAL).unwrap();
    assert_eq!(*calls.lock().unwrap(), [1, 2, 1, 2, 1]);
}

#[test]
fn each_stage_has_its_batch_size_and_output_follows_the_input() {
    let stages = r#"{ use = "backwards", batch_size = 3, when = { n = { not = 2 } } }"#;
    let outcome = run(stages, "{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n{\"n\":4}\n").unwrap();
    assert_eq!(
        outcome.output,
        "{\"n\":1,\"of\":2}\n{\"n\":2}\n{\"n\":3,\"of\":2}\n{\"n\":4,\"of\":1}\n"
    );
}

#[test]
fn a_reject_withholds_all_that_was_derived_from_its_record() {
    let input = "{\"type\":\"track\",\"derived\":\"fail\"}\n{\"type\":\"track\"}\n";
    let outcome = run(r#"{ use = "derive" }, { use = "fragile" }"#, input).unwrap();
    assert_eq!(outcome.counts, Counts { read: 2, added: 1, written: 2, dropped: 0, rejected: 1 });
    assert!(outcome.rejects.contains(r#""raw":"{\"type\":\"track\",\"derived\":\"fail\"}""#));
}

#[test]
fn a_fan_out_shifts_nothing_in_the_report_and_each_record_keeps_the_envelope() {
    let outcome =
        run(r#"{ use = "derive" }"#, "{\"payload\":{\"type\":\"track\"},\"id\":7}\n").unwrap();
    let derived = r#"{"payload":{"type":"profile_set","do":"nothing"},"id":7}"#;
    assert_eq!(
        outcome.output,
        format!("{derived}\n{{\"payload\":{{\"type\":\"track\"}},\"id\":7}}\n")
    );
    let report: serde_json::Value = serde_json::from_str(&outcome.report).unwrap();
    let records =
        serde_json::json!({"same": 1, "changed": 0, "added": 1, "removed": 0, "rejected": 0});
    assert_eq!(report["records"], records);
}

fn messy_log() -> impl Strategy<Value = Vec<u8>> {
    let piece = prop_oneof![
        6 => r#"\{"n":[0-9],"(do|derived)":"(fail|reject|苹果|x)"\}\r?\n"#,
        1 => r#"\[\{"n":1\},\{"n":2\}\]\n|\{"payload":\{"n":3\}\}\n|\{\n  "n": 4\n\}\n|\[\n\{"n":5\},\n\{"n":6\}\n\]\n"#,
        2 => r#"(\{|\[|\}|\]|  "n": 1,?|\{"n":"cut|\{"n":7\},|\u{FEFF}|\x00{1,9}|)\n?"#,
    ];
    prop::collection::vec(piece, 0..40).prop_map(|pieces| pieces.concat().into())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_result_is_the_same_for_any_threads_chunks_batches_and_way_of_reading(
        log in messy_log(),
        (threads, chunk_size, batch_size) in (1..9_usize, 1..200_usize, 1..9),
        limit in prop::option::weighted(0.3, 0..30_u64),
        way_of_reading in 0..3,
    ) {
        let stages = |size| format!(
            r#"{{ use = "derive", when = {{ n = 1 }} }}, {{ use = "drop", when = {{ n = 2 }} }},
               {{ use = "number", batch_size = {size} }}, {{ use = "fragile", batch_size = {size} }}"#
        );
        let expected = run_with(&registry(), &stages(30), &log, Way { threads: 1, limit, ..USUAL }).unwrap();
        let stored = match way_of_reading {
            0 => log,
            1 => zstd::encode_all(&log[..], 1).unwrap(),
            _ => {
                let mut gzip = Vec::new();
                std::io::copy(&mut flate2::read::GzEncoder::new(&log[..], <_>::default()), &mut gzip).unwrap();
                gzip
            }
        };
        let actual = run_with(&registry(), &stages(batch_size), &stored, Way { threads, chunk_size, limit, mapping: if chunk_size % 2 == 0 { Mapping::Always } else { Mapping::Never } });
        prop_assert_eq!(actual.as_ref(), Ok(&expected));
        let Counts { read, added, written, dropped, rejected } = expected.counts;
        prop_assert_eq!(read + added, written + dropped + rejected);
        prop_assert_eq!([written, rejected], [&expected.output, &expected.rejects].map(|text| text.lines().count() as u64));
    }
}
