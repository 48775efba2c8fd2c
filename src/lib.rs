//! A terminal prompt inspector for the Zhin chat-bot framework.
//!
//! The command line and its JSON are the interface; `docs/architecture.md` maps the inside.

mod analysis;
mod bot;
mod cli;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod js;
mod model;
mod project;
mod query;
mod recording;
mod render;
mod say;
mod sdk;
mod source;
mod tap;
#[cfg(test)]
mod testing;
mod tui;
mod zhin;

pub use cli::run;
