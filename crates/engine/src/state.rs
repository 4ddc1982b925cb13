//! States that are JSON.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{CheckpointProblem, Error, State};

/// `value` as a state.
pub fn to_state(value: &impl Serialize) -> State {
    serde_json::to_vec(value).expect("a state is JSON")
}

/// The reverse of [`to_state`].
pub fn from_state<T: DeserializeOwned>(state: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(state).map_err(|_| CheckpointProblem::Damaged.into())
}
