//! Reports as styled lines, JSON, HTML and HTTP bodies. The TUI draws the same lines.

pub mod conceal;
pub mod doc;
pub mod escape;
pub mod highlight;
pub mod html;
pub mod json;
pub mod markdown;
mod presenter;
pub mod row;
#[cfg(test)]
mod secrecy;
pub mod table;
pub mod terminal;
pub mod theme;
pub mod transcript;
pub mod views;
pub mod wire;
mod wire_caveats;
pub mod wrap;

pub use presenter::{Presenter, Sheet};
