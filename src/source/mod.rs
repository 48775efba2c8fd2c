//! Reading the outside: config, workspace files, stores and traces. Nothing here writes to them.

mod config;
pub mod demo;
pub mod document;
mod env;
pub mod file;
mod flaw;
pub mod git;
mod lines;
mod loader;
mod skills;
pub mod store;
mod trace_record;
mod traces;
pub mod usage;
pub mod watch;
pub mod workspace;

pub use loader::{Loader, Locations};
