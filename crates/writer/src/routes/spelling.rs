//! Spells any text as a part of a file's name, so that no two texts are spelt alike.

use std::fmt::Write;

use xxhash_rust::xxh3::xxh3_64;

/// For a field that is absent or null.
pub const ABSENT: &str = "@absent";
/// For a value that should be a time, and is none.
pub const INVALID: &str = "@invalid";
const EMPTY: &str = "@empty";

/// A longer text is cut, and ends in a hash. A name may have 255 bytes, and several values.
const MAX_LEN: usize = 60;

/// Appends `text`, with all that a file system or a shell might take amiss percent-encoded. So is
/// the `separator`.
pub fn push(text: &str, separator: Option<char>, name: &mut String) {
    if text.is_empty() {
        return name.push_str(EMPTY);
    }
    let (start, is_taken) = (name.len(), is_reserved(text));
    for (at, character) in text.char_indices() {
        if name.len() - start >= MAX_LEN {
            let _ = write!(name, "~{:016x}", xxh3_64(text.as_bytes()));
            break;
        }
        let is_harmful = match character {
            _ if Some(character) == separator || (at == 0 && is_taken) => true,
            // Readers of a folder, ours too, pass over `_SUCCESS`, `a.rejects.jsonl` and their like.
            '-' | '_' => at == 0,
            '.' if text[at..].starts_with(".rejects") || text[at..].starts_with("._") => true,
            '.' | ' ' => at == 0 || at + 1 == text.len(),
            _ => !is_plain(character),
        };
        if is_harmful {
            character
                .encode_utf8(&mut [0; 4])
                .bytes()
                .for_each(|byte| _ = write!(name, "%{byte:02X}"));
        } else {
            name.push(character);
        }
    }
}

/// No file system takes one of these for another, apart from case. The marks and the parts of
/// syllables that they could be composed of are not among them.
fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric()
        || matches!(character, '$' | '+' | '@' | ',' | '=')
        || matches!(character, 'À'..='ÿ' | 'А'..='я' | 'ぁ'..='ゖ' | 'ァ'..='ー' | '一'..='鿿' | '가'..='힣')
}

/// Whether `text` is one of our own names, or starts as that of a device on Windows.
fn is_reserved(text: &str) -> bool {
    let stem = text.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let is_port = matches!(stem.as_bytes(), [b'C', b'O', b'M', digit] | [b'L', b'P', b'T', digit] if digit.is_ascii_digit());
    is_port
        || ["CON", "PRN", "AUX", "NUL"].contains(&&*stem)
        || [ABSENT, INVALID, EMPTY].contains(&text)
}
