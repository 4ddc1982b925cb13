//! Keeps tokens and passwords out of what is printed.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// `text` with stars for the secrets in its URLs and in its settings such as `password=…`.
pub fn hidden(text: &str) -> Cow<'_, str> {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let named = r#"((?i-u:token|pass|pwd|secret)[A-Za-z_]*=)[^&\s'"]+"#;
        Regex::new(&format!(r"{named}|(://[^/:@\s]*:|thin:[^/@\s]*/)\S+(@)")).expect("it is valid")
    });
    if text.contains(['=', '@']) {
        SECRET.replace_all(text, "${1}${2}***${3}")
    } else {
        text.into()
    }
}
