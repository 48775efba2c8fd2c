//! The real binary, run as a user runs it.

mod advice;
mod authoring;
mod bad_input;
mod browser;
mod caches;
#[cfg(unix)]
mod capture_cache;
mod captures;
mod cases;
mod export;
mod export_refusals;
mod flags;
mod gate;
mod harness;
mod judge;
mod live;
mod money;
mod newest;
mod npm;
mod pricing;
mod privacy;
mod real_bot;
mod real_bot_more;
mod recordings;
mod releases;
mod replies;
mod secrets;
mod servers;
mod snapshots;
mod stores;
mod surroundings;
mod tap;
mod tap_keeping;
mod tap_routes;
mod tap_signals;
mod terminal;
mod traces;
mod tui;
#[cfg(unix)]
mod upstream;
mod wal;
mod whole_bot;
mod why;
