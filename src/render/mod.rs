//! The kit that reports are shown with: styled lines, tables, themes, and the presenter that masks them.

pub mod conceal;
pub mod doc;
pub mod escape;
pub mod highlight;
pub mod json;
pub mod markdown;
mod presenter;
pub mod row;
pub mod table;
pub mod terminal;
pub mod theme;
pub mod transcript;
pub mod widgets;
pub mod wrap;

pub use presenter::{Presenter, RenderContext};
