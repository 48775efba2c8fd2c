//! Zhin's rules as pure functions, and the requests that they give.

mod attribute;
mod borrow;
pub mod bridge;
mod conversation;
pub mod history;
mod messages;
pub mod naming;
mod projector;
pub mod prompt;
mod recording;
pub mod redaction;
mod start;
mod tail;
pub mod tools;
mod turn;

pub use conversation::Conversation;
pub use projector::Projector;
pub use start::FirstCall;
pub use turn::Turn;
