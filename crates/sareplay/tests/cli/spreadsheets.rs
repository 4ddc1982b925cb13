//! XLSX files as sources of rows.

use serde_json::json;

use crate::archives::zip;
use crate::workdir::Workdir;

/// Each row has `|` between its cells. `@` starts a date's serial number, `?` a boolean, `!` an
/// error, `=` a formula and `'` text, and `^` is merged with the cell above.
/// Any other is a number if it looks like one.
fn workbook(is_1904: bool, sheets: &[(&str, &[&str])]) -> Vec<u8> {
    const OFFICE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let cell = |(column, text): (u8, &str), row: usize| {
        let at = format!("r=\"{}{row}\"", char::from(column));
        match (text.get(..1), text.get(1..).unwrap_or(text)) {
            _ if text.is_empty() => String::new(),
            (Some("@"), serial) => format!("<c {at} s=\"1\"><v>{serial}</v></c>"),
            (Some("?"), flag) => format!("<c {at} t=\"b\"><v>{flag}</v></c>"),
            (Some("="), "\"\"") => format!("<c {at} t=\"str\"><f>\"\"</f><v></v></c>"),
            (Some("="), formula) => format!("<c {at}><f>{formula}</f><v/></c>"),
            (Some("^"), _) => String::new(),
            (Some("!"), error) => format!("<c {at} t=\"e\"><v>{error}</v></c>"),
            _ if text.parse::<f64>().is_ok() => format!("<c {at}><v>{text}</v></c>"),
            _ => format!(
                "<c {at} t=\"inlineStr\"><is><t>{}</t></is></c>",
                text.trim_start_matches('\'')
            ),
        }
    };
    let (mut listed, mut related, mut parts) = (String::new(), String::new(), Vec::new());
    for (n, (name, rows)) in sheets.iter().enumerate() {
        listed += &format!("<sheet name=\"{name}\" sheetId=\"{n}\" r:id=\"r{n}\"/>");
        related += &format!(
            "<Relationship Id=\"r{n}\" Type=\"{OFFICE}/worksheet\" Target=\"worksheets/{n}.xml\"/>"
        );
        let merged = (1..).zip(*rows).flat_map(|(number, row)| {
            let columns = ('A'..).zip(row.split('|')).filter(|&(_, text)| text == "^");
            columns
                .map(move |(it, _)| format!("<mergeCell ref=\"{it}{}:{it}{number}\"/>", number - 1))
        });
        let merged = format!("<mergeCells>{}</mergeCells>", String::from_iter(merged));
        let rows = (1..).zip(*rows).map(|(number, row)| {
            let cells = String::from_iter((b'A'..).zip(row.split('|')).map(|it| cell(it, number)));
            format!("<row r=\"{number}\">{cells}</row>")
        });
        let sheet = format!(
            "<worksheet><sheetData>{}</sheetData>{merged}</worksheet>",
            String::from_iter(rows)
        );
        parts.push((format!("xl/worksheets/{n}.xml"), sheet));
    }
    let date1904 = u8::from(is_1904);
    parts.extend([
        ("[Content_Types].xml", "<Types/>".to_owned()),
        ("_rels/.rels", format!("<Relationships><Relationship Id=\"r\" Type=\"{OFFICE}/officeDocument\" Target=\"xl/workbook.xml\"/></Relationships>")),
        ("xl/workbook.xml", format!("<workbook xmlns:r=\"{OFFICE}\"><workbookPr date1904=\"{date1904}\"/><sheets>{listed}</sheets></workbook>")),
        ("xl/_rels/workbook.xml.rels", format!("<Relationships>{related}</Relationships>")),
        // The second is built into Chinese Excel and WPS: yyyy年m月d日.
        ("xl/styles.xml", r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="31"/></cellXfs></styleSheet>"#.to_owned()),
    ].map(|(name, text)| (name.to_owned(), text)));
    zip(&Vec::from_iter(parts.iter().map(|(name, text)| (&**name, text.clone().into_bytes()))))
}

const MEMBERS: [&str; 8] = [
    "会员名单",
    "",
    "phone|joined|zip|score|vip|note",
    "13800000000|@45352.416666666664|'007|0.30000000000000004|?1|7",
    "",
    "1.3800000001E10|@45353|'310000|N/A|?0|a",
    "1.1010119900307001E17|@45353|'1|1|?0|b",
    "u4||'1|!#DIV/0!",
];

#[test]
fn cells_keep_their_types() {
    let dir = Workdir::new().with("a.xlsx", workbook(false, &[("空", &[]), ("会员", &MEMBERS)]));
    let ran = dir.run("import csv_profile -f a.xlsx -df phone -O out");
    ran.says("the header is on line 3").says("a.xlsx:7: column `phone`").says("rounded").exits(1);
    assert_eq!(dir.column("out", "/distinct_id"), r#"["13800000000","13800000001","u4"]"#);
    let expected = json!([
        {"joined": "2024-03-01 10:00:00.0", "zip": "007", "score": 0.3, "vip": true, "note": "7"},
        {"joined": "2024-03-02 00:00:00.0", "zip": "310000", "vip": false, "note": "a"},
        {"zip": "1"},
    ]);
    assert_eq!(dir.column("out", "/properties"), expected.to_string());

    let rounded = regex::Regex::new(r"1\.10101\d*e\+17").unwrap();
    dir.write("mended", &*rounded.replace_all(&dir.read("out.rejects.jsonl"), "u3"));
    dir.run("import csv_profile -f mended -df phone -O more").exits(0);
    assert_eq!(dir.json("more")["properties"]["zip"], "1");
    let piped =
        dir.feed("import csv_profile -f - -df phone -O - --rejects r", &dir.bytes("a.xlsx"));
    assert_eq!(piped.exits(1).lines().count(), 3);
}

#[test]
fn dates_are_right_in_both_systems() {
    for (is_1904, serial) in [(false, "45352.99999999999"), (true, "43890.99999999999")] {
        let row = format!("u1|@{serial}|@0.5");
        let dir =
            Workdir::new().with("a.xlsx", workbook(is_1904, &[("a", &["uid|at|noon", &row])]));
        dir.run("import csv_event -f a.xlsx -df uid -ed Pay -tf at -O out").exits(0);
        let record = dir.json("out");
        assert_eq!(record["time"], 1_709_308_800_000_i64, "2024-03-02 in Shanghai");
        assert_eq!(record["properties"]["noon"], "12:00:00");
    }
}

#[test]
fn several_sheets_with_data_need_a_name() {
    let dir = Workdir::new()
        .with("a.xlsx", workbook(false, &[("a", &["uid", "1"]), ("b", &["uid", "2"])]));
    let import = |more: &str| dir.run(&format!("import csv_profile -f a.xlsx -df uid -O - {more}"));
    import("").says("`a`, `b` have data; name one with --sheet").exits(2);
    import("--sheet c").says("no sheet `c`").exits(2);
    assert!(import("--sheet b").exits(0).contains(r#""distinct_id":"2""#));
}

#[test]
fn jobs_and_lookups_read_them_too() {
    let job = r#"{"job": {"content": [{
      "reader": {"name": "txtfilereader", "parameter": {"path": "a.xlsx", "skipHeader": true}},
      "writer": {"name": "sahistorywriter", "parameter": {"type": "track", "sdkDataAddress": "log",
        "track": {"distinctIdColumn": "uid", "eventName": "Join", "isLoginId": false},
        "column": [{"name": "uid", "index": 0}, {"name": "$time", "index": 1}, {"name": "vip", "index": 4}]}}
    }]}}"#;
    let chain =
        "[[stage]]\nuse = 'lookup'\nfile = 'a.xlsx'\nsheet = 'b'\nfrom = 'id'\ncolumn = 'phone'";
    let book = workbook(false, &[("a", &["other"]), ("b", &MEMBERS)]);
    let dir = Workdir::new().with("a.xlsx", book).with("job.json", job).with("chain", chain);
    dir.run("job job.json --sheet b -o out").says("2 rejected").exits(1);
    assert_eq!(dir.column("out", "/time"), "[1709258400000,1709308800000]");
    assert_eq!(dir.column("out", "/properties/vip"), "[true,false]");
    dir.run("job job.json --from-rejects out.rejects.jsonl -o again").says("2 rejected").exits(1);

    assert_eq!(
        dir.feed("run - --chain chain", br#"{"id":"13800000000"}"#).exits(0),
        "{\"id\":\"13800000000\",\"properties\":{\"joined\":\"2024-03-01 10:00:00\",\"zip\":\"007\",\
         \"score\":0.3,\"vip\":true,\"note\":\"7\"}}\n"
    );
}

#[test]
fn one_that_is_damaged_or_expands_beyond_reason_is_refused() {
    let good = workbook(false, &[("a", &MEMBERS)]);
    let (mut flipped, long) = (good.clone(), "a".repeat(20 << 20));
    flipped[150] ^= 4;
    for (bytes, why) in [
        (good[..good.len() / 2].to_vec(), "damaged"),
        (flipped, "damaged"),
        (workbook(false, &[("a", &["phone", &long])]), "over 100 times its size"),
        (b"\xD0\xCF\x11\xE0\xA1\xB1".to_vec(), "save it as .xlsx"),
    ] {
        let dir = Workdir::new().with("a.xlsx", bytes);
        dir.run("import csv_profile -f a.xlsx -df phone -O out").says("a.xlsx").says(why).exits(2);
    }
}

#[test]
fn no_value_that_the_sheet_shows_is_lost() {
    let import = |rows| {
        let dir = Workdir::new().with("a.xlsx", workbook(false, &[("a", rows)]));
        (dir.run("import csv_profile -f a.xlsx -df uid -O out"), dir)
    };
    let (ran, dir) = import(&["uid|city", "u1|杭州", "u2|^", "u3|=\"\"", "u4|北京"]);
    ran.exits(0);
    let cities = dir.json_lines("out").into_iter().map(|it| it["properties"]["city"].clone());
    assert_eq!(json!(Vec::from_iter(cities)), json!(["杭州", "杭州", null, "北京"]));
    import(&["uid|sum", "u1|=1+1"]).0.says("row 2 has never been worked out").exits(2);
}
