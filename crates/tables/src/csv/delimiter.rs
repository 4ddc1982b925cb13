//! How people and files say what their delimiter is.

/// The delimiter that `written` stands for: itself, `\t`, or the code of a character as `\u0001`,
/// `\x01` or `\1`.
pub fn named(written: &str) -> Result<String, &'static str> {
    let coded = |code: &str| match code.strip_prefix(['u', 'x']) {
        Some(digits) => u32::from_str_radix(digits, 16).ok().and_then(char::from_u32),
        None if code == "t" => Some('\t'),
        None => code.parse().ok().and_then(char::from_u32),
    };
    let delimiter =
        written.strip_prefix('\\').and_then(coded).map_or(written.to_owned(), String::from);
    if delimiter.is_empty() || delimiter.contains(['\n', '\r']) {
        return Err(
            r"give the characters between fields, \t, or a backslash and a decimal code such as \9",
        );
    }
    Ok(delimiter)
}

/// The delimiter that a first line such as `sep=;` names for Excel.
pub fn of_first_line(text: &str) -> Option<&str> {
    let line = text[..text.find(['\n', '\r'])?].trim_start_matches('\u{FEFF}');
    let line = line.strip_prefix('"').and_then(|line| line.strip_suffix('"')).unwrap_or(line);
    let (key, rest) = line.split_at_checked("sep=".len())?;
    let len = rest.chars().next()?.len_utf8();
    // A spreadsheet that saves the line again fills it out with delimiters.
    (key.eq_ignore_ascii_case("sep=") && rest.trim_start_matches(&rest[..len]).trim().is_empty())
        .then(|| &rest[..len])
}
