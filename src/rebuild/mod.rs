//! Applying a release's rules to one call, and explaining a recording by the result.

mod borrowed;
mod call_ref;
mod conversation;
mod first_calls;
mod lenders;
mod made_rows;
mod marks;
mod memory;
mod messages;
mod one_call;
mod rebuilder;
mod recorded;
mod replayer;
mod request;
mod setup;
mod what_if;

pub use borrowed::{tail_tokens, unpadded};
pub use call_ref::{CallRef, TurnName, TurnRef, by_prefix};
pub use conversation::{
    CallFacts, Conversation, TimelineEvent, events, tools_called, written_words,
};
pub use first_calls::{FirstCall, first_calls, sizes_as_history};
pub use lenders::{first_recording, newest_lender, recording_of};
pub use made_rows::with_made_rows;
pub use marks::MOST_REDACTION_MARKS;
pub use one_call::rebuild_call;
pub use rebuilder::Rebuilder;
pub use recorded::recorded;
pub use request::{Recorded, Request, StartFrom, ZoneFrom};
pub use setup::CallSetup;
pub use what_if::{Draft, WhatIf, WindowStart};
