//! A terminal prompt inspector for the Zhin chat-bot framework.
//!
//! The command line and its JSON are the interface; `docs/architecture.md` maps the inside.

mod analysis;
mod cli;
#[cfg(test)]
mod fuzz;
mod js;
mod model;
mod open;
mod output;
mod parallel;
mod project;
mod say;
mod source;
#[cfg(test)]
mod testing;
mod tui;

pub use cli::run;
