//! Reading the outside: config, workspace files, stores and traces. Nothing here writes to them.

mod capture_cache;
pub mod captures;
pub mod config;
pub mod demo;
pub mod document;
pub mod dotenv;
mod env;
pub mod error;
pub mod file;
mod flaw;
pub mod git;
mod indexed;
mod lines;
pub mod local;
pub mod ports;
pub mod prices;
pub mod records;
pub mod secrets;
pub mod skills;
pub mod store;
pub mod tls;
mod trace_record;
pub mod traces;
pub mod usage;
pub mod watch;
pub mod workspace;
mod workspace_reader;
