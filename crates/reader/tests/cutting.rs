//! However a file is stored and read, it is cut in the same places and nothing is lost.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sareplay_core::Feed;
use sareplay_engine::{BatchWait, Source};
use sareplay_reader::{Framing, InputFile, Mapping, Reader, Shard};

/// The first line and the text of each chunk that has any.
fn chunks(mut reader: Reader) -> Vec<(u64, Vec<u8>)> {
    let mut chunks = Vec::new();
    loop {
        let mut feed = Feed::default();
        if !reader.fill(&mut feed, BatchWait::NONE).unwrap() {
            return chunks;
        } else if !feed.text().is_empty() {
            chunks.push((feed.first_line, feed.text().to_vec()));
        }
    }
}

fn file(text: &str) -> InputFile {
    InputFile::copy("log", |out| out.write_all(text.as_bytes())).unwrap()
}

/// Rows that end with a semicolon and a newline.
struct Statements;

impl Framing for Statements {
    fn whole(&self, text: &[u8]) -> usize {
        text.windows(2).rposition(|pair| pair == b";\n").map_or(0, |at| at + 2)
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn mapped_read_and_in_memory_are_cut_alike(
        text in r#"(\{"n":[0-9]{1,40}\}\n|\{\n "a": 1\n\}\n|\[\n\{\},\n\{\}\n\]\n|\n|bad\n){0,30}(\{\})?"#,
        size in 1..200_usize,
    ) {
        let reader = |input| Reader::new(vec![input]).chunk_size(size);
        let read = chunks(reader(file(&text)).mapping(Mapping::Never));
        prop_assert_eq!(&chunks(reader(file(&text)).mapping(Mapping::Always)), &read);
        let memory = InputFile::Memory { name: String::new(), bytes: text.clone().into() };
        prop_assert_eq!(&chunks(reader(memory)), &read);

        let mut joined = Vec::new();
        for (first_line, chunk) in read {
            prop_assert_eq!(first_line, 1 + bytecount::count(&joined, b'\n') as u64);
            joined.extend(chunk);
        }
        prop_assert_eq!(joined, text.as_bytes());
    }

    #[test]
    fn shards_of_rows_start_with_a_row_and_add_up(text in "([a-z\n]{0,20};\n){1,20}z?", count in 1..40_u32) {
        let (input, framing) = (file(&text), Arc::new(Statements) as Arc<dyn Framing>);
        let mut joined = Vec::new();
        for shard in Shard::new(1, count).unwrap().all() {
            let part = shard.of(&[(&input, encoding_rs::UTF_8)], Some(&framing)).unwrap();
            let reader = Reader::new(part.into_iter().flatten().collect());
            for (first_line, chunk) in chunks(reader.framing(Arc::clone(&framing))) {
                prop_assert!(joined.is_empty() || joined.ends_with(b";\n"));
                prop_assert_eq!(first_line, 1 + bytecount::count(&joined, b'\n') as u64);
                joined.extend(chunk);
            }
        }
        prop_assert_eq!(joined, text.as_bytes());
    }
}

#[cfg(unix)]
#[test]
fn a_chunk_of_a_file_that_has_shrunk_can_be_read_and_says_so() {
    let InputFile::Copy { name, file } = file(&"{}\n".repeat(100_000)) else { unreachable!() };
    let input = InputFile::Copy { name, file: Arc::clone(&file) };
    let (mut reader, mut feed) =
        (Reader::new(vec![input]).mapping(Mapping::Always), Feed::default());
    reader.fill(&mut feed, BatchWait::NONE).unwrap();
    assert!(feed.mapped.is_some() && feed.check_text().is_ok());

    file.as_file().set_len(3).unwrap();
    assert_eq!(feed.text().last(), Some(&0));
    // Its length alone would no longer tell.
    file.as_file().set_len(300_000).unwrap();
    assert!(feed.check_text().unwrap_err().to_string().contains("shrank"));
}
