//! The real binary, run as a user runs it.

mod advice;
mod authoring;
mod bad_input;
mod browser;
mod caches;
mod captures;
mod cases;
mod flags;
mod gate;
mod harness;
mod live;
mod newest;
mod privacy;
mod real_bot;
mod recordings;
mod releases;
mod secrets;
mod servers;
mod snapshots;
mod stores;
mod terminal;
mod traces;
mod tui;
mod wal;
mod why;
