//! The operators that work as functions do.

pub mod access;
pub mod arithmetic;
pub mod cast;
pub mod like;
pub mod literal;
