//! The system prompt: workspace files, catalogs, and the sections borrowed from a recording.

mod assemble;
pub mod bootstrap;
mod cap;
pub mod catalog;
mod global;
mod orchestration;
pub mod outline;
pub mod scope;
pub mod section;
pub mod split;
#[cfg(test)]
mod vectors;

pub use assemble::{Sources, assemble};
