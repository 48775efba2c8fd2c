//! Zhin's rules as pure functions. A [`release::RuleSet`] lists those that one release applies.

pub mod bridge;
pub mod display_name;
pub mod endpoint;
pub mod history;
pub mod prompt;
pub mod redaction;
pub mod release;
pub mod reply;
pub mod rows;
pub mod scene;
pub mod tools;
pub mod turns;
