//! Applying a release's rules to one call, and explaining a recording by the result.

mod attribute;
mod borrow;
mod compacted;
mod conversation;
mod detect;
mod messages;
mod projector;
mod request;
mod settings;
mod start;
mod tail;
mod tools;

pub use conversation::Conversation;
pub use projector::Projector;
pub use request::{HistoryInfo, Recorded, Request, StartFrom, ZoneFrom, ZoneInfo};
pub use settings::{CallRef, Draft, Edit, Settings, SourceChoice, WindowStart};
pub use start::FirstCall;
