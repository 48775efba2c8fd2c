//! The HTTP bodies that the AI SDK writes: a file for each API, which encodes and decodes it.
//! Nothing here sends anything.

mod anthropic;
mod chat;
mod codex;
mod dropped;
mod formats;
mod gemini;
mod reading;
mod reply;
mod responses;
mod usage;
#[cfg(test)]
mod vectors;
mod writing;

pub use dropped::why_dropped;
pub use formats::{as_carried, decode, encode, identify, model_id, refusal};
pub use reply::read_reply;
pub use writing::{SOURCE_KEY, without_sources};
