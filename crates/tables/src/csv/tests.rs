use proptest::prelude::*;

use super::*;

/// Each row with the end of its text, or `None` if a quote is not closed.
fn rows(dialect: &Dialect, text: &str) -> Option<Vec<(Vec<String>, usize)>> {
    let (mut rows, mut start, mut lines) = (Vec::new(), 0, 0);
    while start < text.len() {
        let mut cells = Vec::new();
        let split = dialect.split(&text[start..], &mut cells);
        (start, lines) = (start + split.len, lines + u64::from(split.lines));
        if let Some(Skip::Fatal(_)) = split.skip {
            return None;
        }
        assert!(start == text.len() || lines == dialect.count_lines(&text.as_bytes()[..start]));
        rows.push((cells.into_iter().flatten().map(String::from).collect(), start));
    }
    Some(rows)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn agrees_with_the_csv_crate(text in "[a水,\"\n ]{0,24}") {
        let Some(ours) = rows(&Dialect::new(",", encoding_rs::UTF_8), &text) else { return Ok(()) };
        let mut theirs = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
        let theirs = theirs.records().map(|row| Vec::from_iter(row.unwrap().iter().map(String::from)));
        let is_row = |row: &Vec<String>| *row != [""];
        let ours = Vec::from_iter(ours.into_iter().map(|(row, _)| row).filter(is_row));
        prop_assert_eq!(ours, Vec::from_iter(theirs.filter(is_row)));
    }

    #[test]
    fn cuts_only_between_rows(
        text in "[a，,\"\\\\#\n\r ]{0,24}",
        delimiter in prop::sample::select(vec![",", "，", ",a"]),
        escapes in prop::sample::select(vec![Escapes::None, Escapes::InQuotes, Escapes::Everywhere]),
        (trims, has_comments) in any::<(bool, bool)>(),
    ) {
        // Only a job has comments and padding, and only an import escapes everywhere.
        let is_job = escapes != Escapes::Everywhere;
        let (comment, trims) = ((has_comments && is_job).then_some(b'#'), trims && is_job);
        let dialect = Dialect { trims, escapes, comment, ..Dialect::new(delimiter, encoding_rs::UTF_8) };
        // A last row that ends in an escaped line break could go on.
        let text = if is_job { text } else { text + "\na" };
        let Some(rows) = rows(&dialect, &text) else { return Ok(()) };
        for len in 0..=text.len() {
            let cut = dialect.whole(&text.as_bytes()[..len]);
            prop_assert!(cut == 0 || rows.iter().any(|&(_, end)| end == cut), "{len} {cut}");
            let last_line = rows.iter().rfind(|&&(_, end)| end <= len && text[..end].ends_with('\n'));
            prop_assert!(cut >= last_line.map_or(0, |&(_, end)| end));
        }
    }
}
