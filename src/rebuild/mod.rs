//! Applying a release's rules to one call, and explaining a recording by the result.

mod attribute;
mod borrow;
mod call_model;
mod call_ref;
mod compacted;
mod conditions;
mod conversation;
mod detect;

mod events;
mod first_calls;
mod forms;
mod loading;
mod memory;
mod messages;
mod projection;
mod projector;
mod provenance;
mod recalled;
mod recorded_system;
mod replayer;
mod request;
mod schema;
mod start;
mod tail;
mod tools;
mod unsent;
mod what_if;
mod windowed;

pub use attribute::recorded;
pub use borrow::{first_recording, newest_lender, recording_of};
pub use call_ref::{CallRef, TurnName, TurnRef, by_prefix};
pub use conditions::Conditions;
pub use conversation::{CallFacts, Conversation};
pub use events::{Event, events, tools_called};
pub use first_calls::{FirstCall, first_calls};
pub use projection::project;
pub use projector::Projector;
pub use provenance::MOST_REDACTION_MARKS;
pub use recalled::recalled_session;
pub use request::{Recorded, Request, ZoneFrom};
pub use what_if::{Draft, WhatIf, WindowStart};
