//! What all reports are made of: examples, and the layout for a terminal and for a page.

mod examples;
pub mod html;
pub mod terminal;

pub use examples::{Earliest, MAX_EXAMPLE_LEN, Place, as_text, bounded, raw_json};
