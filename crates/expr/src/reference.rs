//! The functions' part of the manual.

use std::fmt::Write;

use crate::functions::ALL;

/// The name of each function, and a Markdown section on it.
pub fn reference() -> Vec<(&'static str, String)> {
    let sections = ALL.iter().map(|function| {
        let mut section = format!("### {}\n\n{}\n\n```sql\n", function.usage, function.summary);
        for (example, value) in function.examples {
            let _ = writeln!(section, "{example}  -- {value}");
        }
        (function.name(), section + "```\n")
    });
    sections.collect()
}
