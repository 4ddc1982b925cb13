//! Archives, xz and LZ4.

use std::io::{Cursor, Write};

use crate::workdir::{Workdir, gzip, numbered};

type Members<'a> = [(&'a str, Vec<u8>)];

pub fn tar(members: &Members<'_>) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        // The builder would refuse a name that leaves its folder.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_cksum();
        builder.append(&header, &bytes[..]).unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn zip(members: &Members<'_>) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn xz(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    liblzma::encode_all(bytes.as_ref(), 0).unwrap()
}

fn lz4(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = lz4::EncoderBuilder::new().build(Vec::new()).unwrap();
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().0
}

fn every_form(members: &Members<'_>) -> [(&'static str, Vec<u8>); 6] {
    let plain = tar(members);
    [
        ("a.tar.gz", gzip(&plain)),
        ("a.tar.xz", xz(&plain)),
        ("a.tar.lz4", lz4(&plain)),
        ("a.tar.zst", zstd::encode_all(&plain[..], 1).unwrap()),
        ("a.tar", plain),
        ("a.zip", zip(members)),
    ]
}

#[test]
fn members_are_read_as_the_files_of_a_directory_are() {
    let members = [
        ("./logs/b.log", numbered(8_000).into()),
        ("logs/a.log", "{\"n\":\"a\"}\nbad\n{\"n\":\"no newline\"}".into()),
        ("logs/c/1.gz", gzip("{\"n\":\"c\"}\n")),
        ("logs/c.zip", zip(&[("inner", xz("{\"n\":\"inner\"}\n"))])),
        ("logs/empty", Vec::new()),
        ("logs/._a.log", "junk".into()),
        ("logs/.hidden/x", "junk".into()),
        ("logs/_SUCCESS", "junk".into()),
        ("logs/a.log.rejects.jsonl", "junk".into()),
    ];
    let dir = members.iter().fold(Workdir::new(), |dir, (name, bytes)| dir.with(name, bytes));
    let expected = dir.run("run logs --rejects r").exits(1);
    assert_eq!(expected.lines().count(), 8_004);
    for (name, bytes) in every_form(&members) {
        dir.write(name, &bytes);
        for threads in [1, 8] {
            let written = dir.run(&format!("run {name} --rejects r --threads {threads}")).exits(1);
            assert!(written == expected, "{name}");
            let reject = dir.json("r");
            assert_eq!(reject["file"], format!("{name}/logs/a.log"));
            assert_eq!(reject["line"], 2);
        }
        assert!(dir.feed("run - --rejects r", &bytes).exits(1) == expected, "{name} in a pipe");
        let shards = (1..=3).map(|n| dir.run(&format!("run {name} --rejects r --shard {n}/3")));
        assert!(String::from_iter(shards.map(|ran| ran.stdout)) == expected, "{name} in shards");
    }
}

#[test]
fn the_name_of_a_member_is_only_shown() {
    let members = [("../../outside", "{}\n".into()), ("/absolute", "{}\n".into())];
    for (name, bytes) in every_form(&members) {
        let dir = Workdir::new().with(&format!("in/deep/{name}"), bytes);
        assert_eq!(dir.run("run in").exits(0), "{}\n{}\n");
        assert_eq!(dir.names(), ["in"]);
    }
}

#[test]
fn xz_and_lz4_may_have_several_members() {
    for member in [xz("{}\n"), lz4("{}\n")] {
        let joined = [&member[..], &[0; 8], &member].concat();
        let dir = Workdir::new().with("log", &joined);
        assert_eq!(dir.run("run log").exits(0), "{}\n{}\n");
        assert_eq!(dir.feed("run -", &joined).exits(0), "{}\n{}\n");
        assert_eq!(dir.run("run log --follow --limit 2").exits(0), "{}\n{}\n");
    }
}

#[test]
fn a_damaged_one_stops_the_run_and_is_named() {
    let members = [("a", numbered(3_000).into()), ("b", numbered(3_000).into())];
    let packed = [("a.xz", xz(numbered(3_000))), ("a.lz4", lz4(numbered(3_000)))];
    for (name, bytes) in every_form(&members).into_iter().chain(packed) {
        let mut damaged =
            vec![bytes[..bytes.len() / 2].to_vec(), bytes[..bytes.len() - 3].to_vec()];
        if name == "a.tar" {
            damaged[1] = bytes[..(bytes.len() - 1024) / 2].to_vec();
        } else {
            damaged.push(bytes.clone());
            damaged[2][bytes.len() / 3] ^= 0x55;
        }
        // A frame of zstd need have no checksum.
        damaged.truncate(if name == "a.tar.zst" { 2 } else { 3 });
        for bytes in damaged {
            let dir = Workdir::new().with(name, bytes);
            let ran = dir.run(&format!("run {name} -o out --rejects /dev/null"));
            ran.says(&format!("cannot read {name}")).says("damaged or cut off").exits(2);
            assert_eq!(dir.names(), [name]);
        }
    }
}

#[test]
fn one_that_is_not_plainly_a_folder_of_logs_is_refused() {
    let mut nested = b"{}\n".to_vec();
    (0..5).for_each(|_| nested = zip(&[("a", nested.clone())]));
    for (bytes, why) in [
        (nested, "an archive inside 4 others"),
        (tar(&[("a", "{}".into()), ("./a", "{}".into())]), "has a twice"),
        (zip(&[(".DS_Store", "junk".into())]), "has no file to read"),
        (zip(&[("[Content_Types].xml", "<x/>".into())]), "it is a spreadsheet"),
    ] {
        Workdir::new().with("a", bytes).run("run a").says(why).exits(2);
    }
}

#[test]
fn one_that_expands_beyond_reason_is_refused() {
    let mut header = tar::Header::new_gnu();
    header.set_size(1 << 40);
    header.set_cksum();
    let zeros = zstd::encode_all(&vec![0; 16 << 20][..], 1).unwrap().repeat(64);
    let start = zstd::encode_all(&header.as_bytes()[..], 1).unwrap();
    for bomb in [[start, zeros.clone()].concat(), zip(&[("a.zst", zeros)])] {
        Workdir::new().with("a", bomb).run("run a").says("over 500 times its size").exits(2);
    }
}
