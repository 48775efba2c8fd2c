//! One request, recorded or rebuilt, with how each part of it is known.

use super::call_ref::CallRef;
use super::conversation::CallFacts;
use crate::model::{
    Area, Block, BlockId, Body, Bound, Diagnostic, Exchange, Format, Known, Message, Model, Origin,
    ProviderCount, Scene, Segment, SystemPrompt,
};
use crate::recording::RawBody;
use crate::text::{Text, counted, tr};
use crate::zhin::release::Detected;
use strum::IntoStaticStr;

/// What decided where the history starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum StartFrom {
    Recorded,
    Replay,
    Cold,
    Row,
    /// The release has no window to remember.
    RowLimit,
    #[default]
    Unknown,
}

/// Where a request's history starts, and what it costs.
#[derive(Clone, Debug, Default)]
pub struct HistoryInfo {
    pub budget: Bound,
    /// What the window costs under Zhin's estimate; unknown without stored rows.
    pub cost: Option<usize>,
    /// The first stored row in the window that is older than the turn.
    pub first_row: Option<i64>,
    /// The first stored row that is sent, the turn's own included.
    pub start_row: Option<i64>,
    pub dropped: usize,
    pub start_from: StartFrom,
    pub start_reason: Text,
}

/// What named the time zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum ZoneFrom {
    Flag,
    Recording,
    /// The turn context of a stored message.
    Row,
    Local,
}

/// What only a recorded request has.
#[derive(Clone, Debug)]
pub struct Recorded {
    pub raw: RawBody,
    /// The provider family that it was made for, if it says.
    pub format: Option<Format>,
    /// From 1, of `attempts`.
    pub attempt: usize,
    pub attempts: usize,
    pub sent_at: i64,
    pub exchange: Option<Exchange>,
}

/// The time zone that a request's times are in.
#[derive(Clone, Debug)]
pub struct ZoneInfo {
    pub zone: jiff::tz::TimeZone,
    pub name: String,
    pub from: ZoneFrom,
    /// A recording names another zone.
    pub is_contradicted: bool,
}

/// One call's request, recorded or rebuilt, with how each part of it is known.
#[derive(Clone, Debug)]
pub struct Request {
    pub at: CallRef,
    pub session_key: Option<String>,
    pub turn_id: String,
    pub scene: Scene,
    pub model: Model,
    pub release: Detected,
    pub prompt: SystemPrompt,
    pub body: Body,
    pub recorded: Option<Recorded>,
    /// Zhin's message list before the bridge, for a rebuilt one.
    pub messages: Vec<Message>,
    /// In the order that providers cache. Those of the system area join to the system prompt.
    pub blocks: Vec<Block>,
    pub history: HistoryInfo,
    pub bootstrap_text: String,
    pub skipped: Vec<String>,
    pub zone: ZoneInfo,
    pub provider: Option<ProviderCount>,
    pub facts: CallFacts,
    pub notices: Vec<Diagnostic>,
}

impl Request {
    pub fn is_recorded(&self) -> bool {
        self.recorded.is_some()
    }

    /// True for HTTP bytes with nothing masked in them.
    pub fn is_verbatim(&self) -> bool {
        let exchange = self.recorded.as_ref().and_then(|recorded| recorded.exchange.as_ref());
        exchange.is_some_and(|exchange| !exchange.is_redacted)
    }

    /// True for a recording that is viewed under another provider family than its own.
    pub fn is_for_another_provider(&self) -> bool {
        let recorded_format = self.recorded.as_ref().and_then(|recorded| recorded.format);
        recorded_format.zip(self.model.format).is_some_and(|(then, now)| then.sdk() != now.sdk())
    }

    pub fn is_borrowed_from_elsewhere(&self, block: &Block) -> bool {
        let is_own = match &block.origin {
            Origin::Recording { turn_id, call, .. } => {
                *turn_id == self.turn_id && *call == self.at.call
            }
            _ => false,
        };
        block.known == Known::Borrowed && !is_own
    }

    /// The model that the call went to, whatever the config names now.
    pub fn model_id(&self) -> Option<&str> {
        self.facts.model.as_deref().or(self.model.id.as_deref())
    }

    /// What Zhin's window counts in the history, and no provider gets.
    pub fn unsent_tokens(&self) -> usize {
        let marks = self.in_area(Area::History).flat_map(|block| &block.marks);
        marks.filter(|mark| mark.uses_budget).filter_map(|mark| mark.tokens).sum()
    }

    pub fn total(&self) -> usize {
        self.blocks.iter().map(|block| block.tokens).sum()
    }

    pub fn tokens_where(&self, keep: impl Fn(&Block) -> bool) -> usize {
        self.blocks.iter().filter(|block| keep(block)).map(|block| block.tokens).sum()
    }

    pub fn largest_blocks(&self, count: usize) -> Vec<&Block> {
        let mut blocks: Vec<&Block> = self.blocks.iter().filter(|block| block.tokens > 0).collect();
        blocks.sort_by_key(|block| std::cmp::Reverse(block.tokens));
        blocks.truncate(count);
        blocks
    }

    pub fn segments(&self) -> Vec<(Segment, usize)> {
        Segment::all()
            .map(|segment| (segment, self.tokens_where(|block| block.segment == segment)))
            .collect()
    }

    pub fn block(&self, id: &BlockId) -> Option<&Block> {
        self.blocks.iter().find(|block| block.id == *id)
    }

    /// The tokens that files and rows decide under any release: the bootstrap files and the
    /// messages. Zhin's own text and the current turn's context are left out, since a release that
    /// has not run has shown neither.
    pub fn comparable_tokens(&self) -> usize {
        self.tokens_where(|block| {
            let is_from_the_bot = block.known == Known::Borrowed
                || (block.area == Area::Turn && block.is_turn_context());
            block.segment == Segment::Bootstrap || (block.area >= Area::History && !is_from_the_bot)
        })
    }

    pub fn in_area(&self, area: Area) -> impl DoubleEndedIterator<Item = &Block> + Clone {
        self.blocks.iter().filter(move |block| block.area == area)
    }

    /// False when some part is unknown, so that totals are lower bounds.
    pub fn is_complete(&self) -> bool {
        self.blocks.iter().all(|block| block.known != Known::Unknown)
    }

    /// What the provider counted beyond the known parts; `None` if that shows nothing.
    pub fn unknown_tokens(&self) -> Option<usize> {
        if self.is_complete() || self.release.is_what_if() {
            return None;
        }
        self.provider?.input.checked_sub(self.total()).filter(|&tokens| tokens > 0)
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
