//! Plain values that the other layers pass around.

mod block;
mod block_id;
mod body;
mod bound;
mod catalog;
mod config;
mod diagnostic;
mod json;
mod logged;
mod mark;
mod message;
mod origin;
mod price;
mod provider;
mod recorded;
mod scene;
mod secret;
mod segment;
mod session_entry;
mod snapshot;
mod store;
mod switch;

mod measured_text;
mod service;
mod tool_counts;
mod usage;
mod workspace;

pub use block::*;
pub use block_id::*;
pub use body::*;
pub use bound::*;
pub use catalog::*;
pub use config::*;
pub use diagnostic::*;
pub use json::*;
pub use logged::*;
pub use mark::*;
pub use message::*;
pub use origin::*;
pub use price::*;
pub use provider::*;
pub use recorded::*;
pub use scene::*;
pub use secret::*;
pub use segment::*;
pub use service::Service;
pub use session_entry::*;
pub use snapshot::*;
pub use store::*;
pub use switch::*;

pub use measured_text::*;
pub use tool_counts::*;
pub use usage::*;
pub use workspace::*;

mod cancel;
pub use cancel::{Cancel, Cancelled};

pub use recorded::BodyStatus;
