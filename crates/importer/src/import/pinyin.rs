//! The names that FormatImporter gives to columns.
//!
//! Some are poor Chinese (`用户行为` is `yonghuhangwei`), but users' projects have them.

const TABLE: &str = include_str!("pinyin.txt");
const MAX_LEN: usize = 90;

pub fn property_name(header: &str) -> String {
    let is_kept = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    if header.strip_prefix('$').unwrap_or(header).bytes().all(is_kept) {
        return header.to_owned();
    }
    let (characters, phrases) =
        TABLE.split_at(TABLE.find("\n\n").expect("the table has two parts"));
    let characters = &characters[characters.find("\na ").expect("readings follow the credit")..];
    let mut name = String::new();
    for run in Vec::from_iter(header.chars()).chunk_by(|&a, &b| is_han(a) == is_han(b)) {
        let text = String::from_iter(run);
        if !is_han(run[0]) {
            name.extend(text.to_lowercase().chars().filter(char::is_ascii_alphanumeric));
        } else if let Some(phrase) = reading(phrases, &format!(" {text}\n")) {
            name.push_str(phrase);
        } else {
            name.extend(
                run.iter().filter_map(|it| reading(characters, it.encode_utf8(&mut [0; 4]))),
            );
        }
    }
    name.truncate(MAX_LEN);
    name
}

/// The first word of the line that has `text`.
fn reading<'a>(lines: &'a str, text: &str) -> Option<&'a str> {
    let at = memchr::memmem::find(lines.as_bytes(), text.as_bytes())?;
    lines[..at].rsplit('\n').next()?.split(' ').next()
}

fn is_han(character: char) -> bool {
    matches!(character, '\u{3400}'..='\u{4DBF}' | '\u{4E00}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}')
}
