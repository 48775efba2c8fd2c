//! The real binary, run as a user runs it.

mod authoring;
mod bad_input;
mod browser;
mod harness;
mod live;
mod privacy;
mod recordings;
mod servers;
mod snapshots;
mod stores;
mod terminal;
mod tui;
mod why;
