/// The error of a build that lacks a part which the run needs.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[error("this sareplay was built without {what}; turn on its cargo feature `{feature}`")]
pub struct NotBuilt {
    /// The part.
    pub what: &'static str,
    /// The feature that has it.
    pub feature: &'static str,
}
