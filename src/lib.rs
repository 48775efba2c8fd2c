//! A terminal prompt inspector for the Zhin chat-bot framework.
//!
//! The command line and its JSON are the interface; `docs/architecture.md` maps the inside.

mod analysis;
mod bot;
mod cli;

mod js;
mod model;
mod open;
mod output;
mod parallel;
mod project;
mod recording;
mod say;
mod sdk;
mod source;
#[cfg(test)]
mod testing;
mod tui;
mod zhin;

pub use cli::run;
