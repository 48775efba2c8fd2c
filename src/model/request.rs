//! One request, recorded or projected, with how each part of it is known.

use super::{
    Area, Block, Body, CallRef, Diagnostic, Known, Message, Model, ProviderCount, Scene, Segment,
};
use crate::say::{Text, counted, tr};
use serde_json::Value;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct HistoryInfo {
    /// 0 is no limit.
    pub budget: usize,
    /// What the window costs under Zhin's estimate; unknown without stored rows.
    pub cost: Option<usize>,
    /// The first stored row in the window that is older than the turn.
    pub first_row: Option<i64>,
    /// The first stored row that is sent, the turn's own included.
    pub start_row: Option<i64>,
    pub dropped: usize,
    /// `recorded`, `replay`, `cold` or `row`.
    pub start_from: &'static str,
    pub start_reason: Text,
}

#[derive(Clone, Debug, Default)]
pub struct ZoneInfo {
    pub name: String,
    /// `flag`, `recording` or `local`.
    pub from: &'static str,
    /// A recording names another zone.
    pub is_contradicted: bool,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub at: CallRef,
    pub session_key: Option<String>,
    pub turn_id: String,
    pub scene: Scene,
    pub model: Model,
    pub prompt: super::SystemPrompt,
    pub body: Body,
    /// The trace's own JSON, for a recorded request.
    pub recording: Option<Arc<Value>>,
    /// The provider family that the recording was made for, if it says.
    pub recorded_format: Option<super::Format>,
    /// Zhin's message list before the bridge, for a projected one.
    pub messages: Vec<Message>,
    /// In the order that providers cache. Those of the system area join to the system prompt.
    pub blocks: Vec<Block>,
    pub history: HistoryInfo,
    pub bootstrap_text: String,
    pub skipped: Vec<String>,
    pub zone: ZoneInfo,
    pub provider: Option<ProviderCount>,
    pub notices: Vec<Diagnostic>,
}

impl Request {
    pub fn is_recorded(&self) -> bool {
        self.recording.is_some()
    }

    /// True for a recording that is viewed under another provider family than its own.
    pub fn is_for_another_provider(&self) -> bool {
        self.recorded_format
            .zip(self.model.format)
            .is_some_and(|(then, now)| then.sdk() != now.sdk())
    }

    pub fn is_borrowed_from_elsewhere(&self, block: &Block) -> bool {
        let is_own = matches!(&block.origin, super::Origin::Trace { turn_id, call } if *turn_id == self.turn_id && *call == self.at.call);
        block.known == Known::Borrowed && !is_own
    }

    pub fn total(&self) -> usize {
        self.blocks.iter().map(|block| block.tokens).sum()
    }

    pub fn tokens_where(&self, keep: impl Fn(&Block) -> bool) -> usize {
        self.blocks.iter().filter(|block| keep(block)).map(|block| block.tokens).sum()
    }

    pub fn segments(&self) -> [(Segment, usize); 11] {
        Segment::ALL.map(|segment| (segment, self.tokens_where(|block| block.segment == segment)))
    }

    pub fn in_area(&self, area: Area) -> impl DoubleEndedIterator<Item = &Block> + Clone {
        self.blocks.iter().filter(move |block| block.area == area)
    }

    /// False when some part is unknown, so that totals are lower bounds.
    pub fn is_complete(&self) -> bool {
        self.blocks.iter().all(|block| block.known != Known::Unknown)
    }

    /// What an output of only the sent text must say of an incomplete request.
    pub fn unknown_left_out(&self) -> Text {
        let unknown = self.blocks.iter().filter(|block| block.known == Known::Unknown).count();
        tr!(
            "{n} unknown and left out",
            "有 {n} 个部分未知，已略去",
            n = counted(unknown, "part is", "parts are")
        )
    }
}
