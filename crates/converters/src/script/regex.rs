//! `java.util.regex`, for `text.js`.

use std::sync::{Arc, LazyLock};

use fancy_regex::Regex;
use rquickjs::function::Func;
use rquickjs::{Ctx, Object, Result};

use super::host::or_throw;

/// The classes that are ASCII to Java, by what follows their backslash.
const CLASSES: [(&str, &str); 17] = [
    ("d", "digit"),
    ("s", "space"),
    ("w", "word"),
    ("h", "blank"),
    ("p{Lower}", "lower"),
    ("p{Upper}", "upper"),
    ("p{ASCII}", "ascii"),
    ("p{Alpha}", "alpha"),
    ("p{Digit}", "digit"),
    ("p{Alnum}", "alnum"),
    ("p{Punct}", "punct"),
    ("p{Graph}", "graph"),
    ("p{Print}", "print"),
    ("p{Blank}", "blank"),
    ("p{Cntrl}", "cntrl"),
    ("p{XDigit}", "xdigit"),
    ("p{Space}", "space"),
];

/// Gives an object that searches with `pattern`. A position is in bytes, and -1 asks for a match of
/// the whole text.
pub fn compile<'js>(ctx: Ctx<'js>, pattern: String) -> Result<Object<'js>> {
    let respelt = respell(&pattern);
    let compiled =
        Regex::new(&respelt).and_then(|it| Ok([it, Regex::new(&format!(r"\A(?:{respelt})\z"))?]));
    let compiled =
        Arc::new(or_throw(&ctx, compiled.map_err(|why| format!("the pattern {pattern}: {why}")))?);
    let [of_find, of_group, of_replace] = std::array::from_fn(|_| Arc::clone(&compiled));

    // Gives where the next search starts, if this one finds a match.
    let find = move |ctx: Ctx<'_>, text: String, from: i32| {
        let (text, start) = (text.as_str(), from.max(0) as usize);
        let found = (start <= text.len())
            .then(|| of_find[usize::from(from < 0)].find_from_pos(text, start));
        let found = or_throw(&ctx, found.transpose().map_err(|why| why.to_string()))?.flatten();
        let step = |at: usize| text[at..].chars().next().map_or(1, char::len_utf8);
        Ok::<_, rquickjs::Error>(
            found.map(|it| it.end() + if it.start() == it.end() { step(it.end()) } else { 0 }),
        )
    };
    let group = move |ctx: Ctx<'_>, text: String, from: i32, which: String| {
        let regex = &of_group[usize::from(from < 0)];
        let named = || regex.capture_names().position(|name| name == Some(&which));
        let index = which.parse().ok().or_else(named).filter(|&index| index < regex.captures_len());
        let groups = regex.captures_from_pos(&*text, from.max(0) as usize).ok().flatten();
        let group = groups
            .zip(index)
            .map(|(groups, index)| groups.get(index).map(|it| it.as_str().to_owned()));
        or_throw(&ctx, group.ok_or_else(|| format!("the match has no group {which}")))
    };
    let replace = move |ctx: Ctx<'_>, text: String, replacement: String, most: usize| {
        let replaced = of_replace[0].try_replacen(&text, most, respell_replacement(&replacement));
        or_throw(&ctx, replaced.map(String::from).map_err(|why| why.to_string()))
    };
    let object = Object::new(ctx)?;
    object.set("find", Func::from(find))?;
    object.set("group", Func::from(group))?;
    object.set("replace", Func::from(replace))?;
    Ok(object)
}

/// Rust's syntax is Java's, but for these.
fn respell(pattern: &str) -> String {
    static TOKEN: LazyLock<regex::Regex> = LazyLock::new(|| {
        regex::Regex::new(r"(?s)\\Q.*?(?:\\E|$)|\\[pP]\{[^}]*\}|\\.").expect("it is valid")
    });
    let respelt = TOKEN.replace_all(pattern, |token: &regex::Captures<'_>| {
        let escaped = &token[0][1..];
        let class = CLASSES.iter().find(|(name, _)| name.eq_ignore_ascii_case(escaped));
        match (escaped.strip_prefix('Q'), class) {
            (Some(quoted), _) => regex::escape(quoted.strip_suffix(r"\E").unwrap_or(quoted)),
            (_, Some((_, name))) if escaped.starts_with(char::is_uppercase) => {
                format!("[[:^{name}:]]")
            }
            (_, Some((_, name))) => format!("[[:{name}:]]"),
            _ if matches!(escaped, "<" | ">") => escaped.to_owned(),
            _ => token[0].to_owned(),
        }
    });
    respelt.into_owned()
}

fn respell_replacement(replacement: &str) -> String {
    static TOKEN: LazyLock<regex::Regex> =
        LazyLock::new(|| regex::Regex::new(r"(?s)\\(.)|\$([0-9])").expect("it is valid"));
    let respelt =
        TOKEN.replace_all(replacement, |token: &regex::Captures<'_>| match token.get(1) {
            Some(escaped) => escaped.as_str().replace('$', "$$"),
            None => format!("${{{}}}", &token[2]),
        });
    respelt.into_owned()
}
