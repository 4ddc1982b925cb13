//! Golden cases: folders that pin what a chain makes of some input.

mod case;
mod distil;
mod expectation;
mod feeder;
mod masking;
mod memory;
mod replaying;
mod results;
mod suite;

pub use distil::{CaseChain, Distilled, write_case};
pub use memory::{InMemory, in_memory};
pub use results::{Outcome, Results, Verdict};
pub use suite::{Mode, run};
