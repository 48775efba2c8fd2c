//! One bot as a whole: its files, store and recordings, kept up to date and joined.

mod linking;
mod loader;
pub mod naming;

pub use loader::{Loader, Locations};
