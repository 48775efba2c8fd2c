//! A terminal prompt inspector for the Zhin chat-bot framework.
//!
//! The command line and its JSON are the interface; `docs/architecture.md` maps the inside.

mod advice;
mod analysis;
mod bot;
mod cli;
mod export;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod js;
mod mask;
mod measure;
mod model;
mod rebuild;
mod recording;
mod render;
mod reports;
mod sdk;
mod source;
mod tap;
#[cfg(test)]
mod testing;
mod text;
mod tui;
mod zhin;

pub use cli::run;
