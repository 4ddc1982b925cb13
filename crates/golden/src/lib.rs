//! Golden cases: folders that pin what a chain makes of some input.

mod case;
mod distil;
mod expectation;
mod making;
mod masking;
mod replaying;
mod results;
mod suite;

pub use making::{CaseChain, Gained, chain_of_case, make_case, refresh_case};
pub use results::{Outcome, Results, Verdict};
pub use suite::{Mode, run};
