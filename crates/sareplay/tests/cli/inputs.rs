//! Input as users have it.

use crate::workdir::{gzip, numbered};

const CLEAN: &str = "{\"n\":1,\"city\":\"北京 市\"}\n{\"n\":2,\"p\":{\"l\":[{},1]}}\n";

#[test]
fn the_logs_of_every_sdk_pass_an_empty_chain_byte_for_byte() {
    let dir = super::workdir().with_fixture("sdk");
    let logs = Vec::from_iter(std::fs::read_dir(dir.path("fixtures/sdk")).unwrap());
    assert_eq!(logs.len(), 5);
    for log in logs {
        let name = format!("fixtures/sdk/{}", log.unwrap().file_name().display());
        assert_eq!(dir.run(&format!("run {name}")).exits(0), dir.read(&name));
    }
}

#[test]
fn every_way_of_saving_a_file_reads_as_the_clean_one() {
    let (first, second) = CLEAN.trim_end().split_once('\n').unwrap();
    let indented = "{\n  \"n\": 1,\n\n  \"city\": \"北京 市\"\n}\n{\n\t\"n\": 2, \"p\": {\"l\": [\n\t{},\n\t1]}\n}";
    let utf16: Vec<u8> =
        format!("\u{FEFF}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [(&str, Vec<u8>); 16] = [
        ("a BOM", format!("\u{FEFF}{CLEAN}").into()),
        ("two files with BOMs, joined", format!("\u{FEFF}{first}\n\u{FEFF}{second}\n").into()),
        ("CRLF", CLEAN.replace('\n', "\r\n").into()),
        ("blank lines", format!("\n \t\r\n{first}\n\n[]\n{second}\n\n").into()),
        ("spaces around lines", format!("  {first} \n\t{second}\t\n").into()),
        ("no last newline", CLEAN.trim_end().into()),
        ("an array", format!("[{first}, {second}]\n").into()),
        ("an array over lines", format!("[\n{first},\n{second}\n]\n").into()),
        ("an indented array", format!("[\n  {first},\n  {second}\n]").into()),
        ("indented records", indented.into()),
        ("indented, CRLF and a BOM", format!("\u{FEFF}{indented}").replace('\n', "\r\n").into()),
        ("UTF-16", utf16),
        ("gzip", gzip(CLEAN)),
        ("gzip members cut in mid-line", [gzip(&CLEAN[..5]), gzip(&CLEAN[5..])].concat()),
        ("zstd", zstd::encode_all(CLEAN.as_bytes(), 0).unwrap()),
        (
            "zstd frames",
            [&CLEAN[..5], &CLEAN[5..]]
                .map(|part| zstd::encode_all(part.as_bytes(), 0).unwrap())
                .concat(),
        ),
    ];
    for (name, bytes) in variants {
        let dir = super::workdir().with("log", &bytes);
        assert_eq!(dir.run("run log").exits(0), CLEAN, "{name}");
        assert_eq!(dir.feed("run -", &bytes).exits(0), CLEAN, "{name} in a pipe");
    }
}

#[test]
fn values_keep_their_spelling_beside_an_edit() {
    let members = r#""distinct_id":9007199254740993,"a":18446744073709551615,"b":123456789012345678901234567890,"lat":39.904200000000003, "price" : 19.90,"n":1e3,"s":"\ud83c\/","d":2.5,"d":"2.5""#;
    let dir = super::workdir()
        .with("log", format!("{{{members}}}\n"))
        .with("chain.toml", "[[stage]]\nuse = 'set'\nfields = { x = 1 }");
    assert_eq!(dir.run("run log --chain chain.toml").exits(0), format!("{{{members},\"x\":1}}\n"));
}

#[test]
fn processors_see_the_record_inside_an_envelope() {
    let log = "{\"id\":1,\"payload\": {\"type\":\"track\"} }\n{\"type\":\"track\",\"payload\":{}}\n{\"payload\":[]}\n";
    let dir = super::workdir()
        .with("log", log)
        .with("chain.toml", "[[stage]]\nuse = 'set'\nfields = { x = 1 }");
    let expected = "{\"id\":1,\"payload\": {\"type\":\"track\",\"x\":1} }\n{\"type\":\"track\",\"payload\":{},\"x\":1}\n{\"payload\":[],\"x\":1}\n";
    assert_eq!(dir.run("run log --chain chain.toml").exits(0), expected);
}

#[test]
fn directories_and_globs_are_read_in_plain_name_order() {
    let dir = super::workdir()
        .with("logs/log.2", "{\"n\":2}")
        .with("logs/log.10", "{\"n\":10}")
        .with("logs/more/log.gz", gzip("{\"n\":3}\n"))
        .with("logs/empty", "")
        .with("logs/.DS_Store", "junk")
        .with("[odd].log", "{}\n");
    assert_eq!(dir.run("run logs").exits(0), "{\"n\":10}\n{\"n\":2}\n{\"n\":3}\n");
    assert_eq!(dir.run("run logs/log.* [odd].log").exits(0), "{\"n\":10}\n{\"n\":2}\n{}\n");
}

#[test]
fn files_that_start_alike_keep_their_own_origins() {
    let dir = super::workdir().with("a", "{}\nbad\n").with("b", "{}\n\nbad\n");
    assert_eq!(dir.run("run a b --rejects r").exits(1), "{}\n{}\n");
    let origins = dir.json_lines("r").into_iter().map(|r| format!("{}:{}", r["file"], r["line"]));
    assert_eq!(Vec::from_iter(origins), [r#""a":2"#, r#""b":3"#]);
}

#[test]
fn a_declared_encoding_is_read_and_a_bom_overrides_it() {
    let dir = super::workdir()
        .with("gbk", b"{\"city\":\"\xB1\xB1\xBE\xA9\x81\x5C\"}\n")
        .with("bom", "\u{FEFF}{\"city\":\"北京\"}");
    assert_eq!(
        dir.run("run gbk bom --encoding GBK").exits(0),
        "{\"city\":\"北京乗\"}\n{\"city\":\"北京\"}\n"
    );
    dir.run("run gbk --encoding klingon").says("try utf-8, gbk").exits(2);
}

#[test]
fn the_hole_that_copytruncate_leaves_is_skipped_and_reported() {
    let log = [&vec![0; 20 << 20][..], b"{\"n\":1}\n\0\0\0{\"n\":2}\n\0"].concat();
    let dir = super::workdir().with("log", log);
    assert_eq!(
        dir.run("run log").says("skipped 20,971,524 NUL bytes").exits(0),
        "{\"n\":1}\n{\"n\":2}\n"
    );
}

#[test]
fn limit_counts_records_across_files_and_reads_no_further() {
    let dir = super::workdir()
        .with("a", numbered(10_000))
        .with("b", "[{},{},{}]\n")
        .with("c", &gzip("{}")[..12]);
    assert_eq!(dir.run("run a b c --limit 10002").exits(0), numbered(10_000) + "{}\n{}\n");
    assert_eq!(dir.run("run a --limit 0").exits(0), "");
}

#[test]
fn an_input_that_cannot_be_read_stops_the_run_and_is_named() {
    let (packed, mut flipped) = (gzip(numbered(10_000)), gzip(numbered(10)));
    *flipped.iter_mut().nth_back(6).unwrap() ^= 1;
    let dir = super::workdir()
        .with("good", CLEAN)
        .with("cut.gz", &packed[..packed.len() / 2])
        .with("flipped.gz", flipped)
        .with("cut.zst", &zstd::encode_all(numbered(100).as_bytes(), 0).unwrap()[..100])
        .with("logs.zip", "PK\x03\x04")
        .with("hollow/.keep", "");
    let before = dir.names();
    for (input, cause) in [
        ("missing", "No such file"),
        ("none*", "no file is found there"),
        ("hollow", "no file is found there"),
        ("cut.gz", "its gzip data is damaged or cut off"),
        ("flipped.gz", "its gzip data is damaged or cut off"),
        ("cut.zst", "its zstd data is damaged or cut off"),
        ("logs.zip", "its zip data is damaged or cut off"),
    ] {
        dir.run(&format!("run good {input} -o out"))
            .says(&format!("cannot read {input}: {cause}"))
            .exits(2);
        assert_eq!(dir.names(), before);
    }
}

#[cfg(unix)]
#[test]
fn a_file_is_read_once_and_in_the_place_of_its_own_name() {
    let dir = super::workdir()
        .with("logs/events-1.log", "{\"n\":1}\n")
        .with("logs/events-2.log", "{\"n\":2}\n");
    std::os::unix::fs::symlink("events-2.log", dir.path("logs/current.log")).unwrap();
    std::fs::hard_link(dir.path("logs/events-1.log"), dir.path("logs/old.log")).unwrap();
    dir.write("agent", "path=logs\npattern=*.log");
    for inputs in [
        "logs",
        "'logs/*.log'",
        "logs logs/events-1.log ./logs",
        "--logagent agent",
        "logs --start events-1.log",
    ] {
        assert_eq!(
            dir.run(&format!("run {inputs}")).exits(0),
            "{\"n\":1}\n{\"n\":2}\n",
            "{inputs}"
        );
    }
}

#[test]
fn what_is_no_log_is_passed_over() {
    let dir = super::workdir();
    for (name, n) in [
        ("all/job/_SUCCESS", 0),
        ("all/job/_temporary/0/part-00001", 0),
        ("all/job/_logs/history", 0),
        ("all/job/.part-00000.crc", 0),
        ("all/job/part-00002._COPYING_", 0),
        ("all/job/_day=1/part-00000", 1),
        ("all/job/part-00000", 2),
        ("all/plain/_events.log", 3),
        ("all/plain/out", 4),
        ("all/plain/out.rejects.jsonl", 0),
        ("all/plain/out.2.rejects.jsonl", 0),
        ("all/rotated/out.1", 5),
        ("all/rotated/out.rejects.jsonl", 0),
    ] {
        dir.write(name, format!("{{\"n\":{n}}}\n"));
    }
    for inputs in ["all", "'all/*/*'", "all/job all/plain all/rotated"] {
        dir.run(&format!("run {inputs} -o out")).exits(0);
        assert_eq!(dir.column("out", "/n"), "[1,2,3,4,5]", "{inputs}");
    }
    dir.run("run all/job/_temporary 'all/plain/*.rejects.jsonl'").says("3 read").exits(0);
}

#[test]
fn no_line_depends_on_its_neighbours() {
    let request = crate::access_log::line("GET", "eyJuIjoxfQ==", "-");
    let lines: [&[u8]; 9] = [
        br#"{"version":1,"file":"a","line":1,"reason":"r","raw":"{\"x\":1}","properties":{}}"#,
        br#"{"version":1,"file":"a","line":1,"reason":"r","raw":"{\"x\":1}"}"#,
        br#"{"payload": {"n":1}, "k":2}"#,
        b" [{\"n\":1}, {\"n\":2}]\r",
        b"{\n  \"n\": 1\n}",
        b"\0\0{\"n\":1}",
        request.trim_end().as_bytes(),
        b"\xFF",
        b"bad\" ++_ \"",
    ];
    let run = |lines: &[&[u8]]| {
        let dir = super::workdir().with("log", [lines.join(&b'\n'), vec![b'\n']].concat());
        dir.run("run log --rejects r").stdout
    };
    let alone = lines.map(|line| run(&[line]));
    assert_eq!(alone[0].trim_end().as_bytes(), lines[0]);
    for (first, first_alone) in lines.iter().zip(&alone) {
        for (second, second_alone) in lines.iter().zip(&alone) {
            assert_eq!(run(&[first, second]), format!("{first_alone}{second_alone}"));
        }
    }
}

#[test]
fn archives_may_be_padded_or_have_a_long_window() {
    let mut long = zstd::Encoder::new(Vec::new(), 1).unwrap();
    long.window_log(28).unwrap();
    std::io::Write::write_all(&mut long, b"{}\n").unwrap();
    let bzip2 = b"\x42\x5A\x68\x39\x31\x41\x59\x26\x53\x59\x57\xC8\xDE\x96\x00\x00\x00\xC0\x80\x00\x10\x00\x0A\x20\x00\x21\x98\x19\x84\x61\x77\x24\x53\x85\x09\x05\x7C\x8D\xE9\x60";
    for member in [long.finish().unwrap(), gzip("{}\n"), bzip2.to_vec()] {
        let dir =
            super::workdir().with("log", [&member[..], &[0; 100_000], &member, &[0; 7]].concat());
        assert_eq!(dir.run("run log").exits(0), "{}\n{}\n");
        dir.write("log", [&member[..], &[0; 7], b"junk and more junk"].concat());
        dir.run("run log").says("damaged").exits(2);
    }
}

#[test]
fn files_that_are_unpacked_at_once_keep_their_order_and_their_errors() {
    let text =
        |file| String::from_iter((0..30_000).map(|n| format!("{{\"file\":{file},\"n\":{n}}}\n")));
    let dir = super::workdir().with("logs/4", text(4));
    [0, 1, 2, 3, 5, 6]
        .into_iter()
        .for_each(|file| dir.write(&format!("logs/{file}.gz"), gzip(text(file))));
    assert!(dir.run("run logs --threads 8").exits(0) == String::from_iter((0..7).map(text)));
    dir.write("logs/3.gz", &gzip(text(3))[..50_000]);
    let written = dir.run("run logs --threads 8").says("3.gz").says("damaged or cut off").exits(2);
    assert!(
        written.starts_with(&String::from_iter((0..3).map(text)))
            && !written.contains("\"file\":4")
    );
    assert_eq!(dir.run("run logs --threads 8 --limit 2").exits(0).lines().count(), 2);
}

#[test]
fn a_lone_surrogate_in_utf16_is_rejected() {
    let units = "\u{FEFF}{\"s\":\"😀\"}\n{\"s\":\""
        .encode_utf16()
        .chain([0xD800])
        .chain("\"}\n{}".encode_utf16());
    let dir = super::workdir().with("log", Vec::from_iter(units.flat_map(u16::to_le_bytes)));
    assert_eq!(dir.run("run log --rejects r").says("log:2").exits(1), "{\"s\":\"😀\"}\n{}\n");
}
