//! Golden cases: folders that pin what a chain makes of some input.

mod case;
mod distil;
mod expectation;
mod masking;
mod replaying;
mod results;
mod suite;

pub use distil::{CaseChain, Distilled, refuse_existing, write_case};
pub use results::{Outcome, Results, Verdict};
pub use suite::{Mode, run};
