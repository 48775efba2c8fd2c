//! One bot as a whole: its files, store and recordings, kept up to date and joined.

mod linking;
mod loader;
pub mod naming;
mod store_state;
mod sweep;
mod whole;

pub use loader::{Loader, Locations};
pub use sweep::{Progress, Sweep};
pub use whole::{Bot, Session};
