//! The index of recorded requests, from traces and captures alike. Only their outline is in
//! memory; the bulky fields are fetched when asked for.

use super::{CallFailure, CapturePlace, Diagnostic, ProviderCount, Scene, SessionInfo, Writers};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashMap;
use std::sync::Arc;

/// Where a JSON value lies in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ByteSpan {
    pub offset: u64,
    pub length: usize,
    /// Tells whether the file has been rewritten since.
    pub fingerprint: u64,
}

/// How the core gets at a value that was left in its file, without reading files itself.
pub trait Fetch: Send + Sync {
    fn fetch(&self, span: ByteSpan) -> Option<Arc<str>>;
}

/// A JSON value that stays in its file until it is asked for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Deferred {
    #[serde(skip, default = "no_file")]
    pub file: Arc<dyn Fetch>,
    pub span: ByteSpan,
}

/// A text in memory: an unpacked line, or one with bad UTF-8, which no longer lines up with its file.
impl Fetch for String {
    fn fetch(&self, span: ByteSpan) -> Option<Arc<str>> {
        Some(self.get(span.offset as usize..)?.get(..span.length)?.into())
    }
}

fn no_file() -> Arc<dyn Fetch> {
    Arc::new(String::new())
}

impl Deferred {
    /// For a value that is in no file.
    pub fn nowhere() -> Self {
        Self { file: no_file(), span: ByteSpan { offset: 0, length: 0, fingerprint: 0 } }
    }

    /// For a value that is in memory.
    pub fn held(json: impl Into<Arc<String>>) -> Self {
        let json = json.into();
        Self { span: ByteSpan { offset: 0, length: json.len(), fingerprint: 0 }, file: json }
    }

    pub fn json(&self) -> Option<Arc<str>> {
        self.file.fetch(self.span)
    }

    pub fn value(&self) -> Option<Value> {
        crate::js::parse(&self.json()?).ok()
    }
}

/// How a system prompt is put together. A recording lends only to releases of its own layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PromptLayout {
    /// Zhin's own text in a fixed order, then the workspace's files.
    WorkspaceLast,
    /// Sections sorted by kind and weight.
    Ranked,
}

/// What is known of a request that was recorded on its way to the provider.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exchange {
    pub writers: Writers,
    /// `None` if no reply came.
    pub status: Option<u16>,
    pub place: CapturePlace,
    /// Equal for a request that was repeated unchanged.
    pub body_hash: u64,
    /// A key in the body was masked before it was stored.
    pub is_redacted: bool,
    /// By its status, or by an error inside a reply that began well.
    pub has_failed: bool,
    pub receipt: super::Receipt,
}

/// One sending of a call.
#[derive(Clone, Serialize, Deserialize)]
pub struct Attempt {
    /// The SDK's input; with an `exchange`, a JSON string that holds the HTTP body.
    pub body: Deferred,
    pub sent_at: i64,
    pub exchange: Option<Exchange>,
}

impl Attempt {
    pub fn receipt(&self) -> Option<Arc<super::Receipt>> {
        Some(self.exchange.as_ref()?.receipt.clone().into())
    }
}

/// What a trace says of a call's body.
#[derive(Clone, Copy, Default, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum BodyStatus {
    Recorded,
    Disabled,
    TooLarge,
    #[default]
    Unstated,
}

/// One model call, joined with the provider's answer to it.
#[derive(Clone, Default)]
pub struct RecordedCall {
    pub model: Option<String>,
    /// The provider's alias in the config, or an id of the model catalog.
    pub service: Option<String>,
    /// In the order sent; none if the body was not recorded.
    pub attempts: Vec<Attempt>,
    pub body_status: BodyStatus,
    pub provider: Option<ProviderCount>,
    /// The call gave an assistant message.
    pub answered: bool,
    /// It was answered and billed, but Zhin made it again and stored only the later answer.
    pub is_discarded: bool,
    pub failure: Option<CallFailure>,
    pub started_at: Option<i64>,
    /// Compaction or a progress summary: not a step of the conversation.
    pub is_side_call: bool,
    pub has_tools: bool,
    /// The trace's `estimated_tokens.total`.
    pub estimated: Option<usize>,
}

impl RecordedCall {
    pub fn has_body(&self) -> bool {
        !self.attempts.is_empty()
    }

    /// That of its last attempt, if that was captured.
    pub fn receipt(&self) -> Option<Arc<super::Receipt>> {
        self.attempts.last()?.receipt()
    }
}

/// The recorded calls of one turn, or one request that belongs to no turn.
#[derive(Clone, Default)]
pub struct RecordedTurn {
    /// Zhin wrote a trace of it, so its id is Zhin's and `zhin usage report` counts it.
    pub is_traced: bool,
    /// A job's run, in a release that gives it a prompt of its own and no rows.
    pub is_scheduled: bool,
    /// `None` if no call shows it.
    pub layout: Option<PromptLayout>,
    pub id: String,
    pub session_key: String,
    /// The turn that this sub-agent turn ran under.
    pub parent: Option<String>,
    pub started_at: i64,
    pub ended_at: i64,
    pub scene: Scene,
    /// The chat's or the person's name, where the trace has one.
    pub chat_name: Option<String>,
    pub scene_id: Option<String>,
    /// What Zhin's own commands call the session.
    pub display_name: Option<String>,
    pub sender: Option<super::Actor>,
    /// The model profile that was chosen.
    pub profile: Option<String>,
    /// Its `version` is not one that we know.
    pub is_of_later_format: bool,
    pub message_id: Option<String>,
    pub trigger: Option<String>,
    pub calls: Vec<RecordedCall>,
    pub context_budget: Option<Deferred>,
    pub timeline: Option<Deferred>,
    pub tool_calls: Option<Deferred>,
}

impl RecordedTurn {
    /// A trace names no epoch of its session: it is the last that began before the turn ended.
    pub fn epoch<'a>(&self, sessions: &'a [SessionInfo]) -> Option<&'a SessionInfo> {
        let epochs = || sessions.iter().filter(|info| info.key == self.session_key);
        let begun = epochs()
            .filter(|info| info.created_at <= self.ended_at)
            .max_by_key(|info| info.created_at);
        begun.or_else(|| epochs().min_by_key(|info| info.created_at))
    }

    pub fn context_budget(&self) -> Value {
        self.context_budget.as_ref().and_then(Deferred::value).unwrap_or_default()
    }

    /// `None` if the recording does not say.
    pub fn tools_called(&self) -> Option<Vec<String>> {
        if let Some(calls) = self.tool_calls.as_ref().and_then(Deferred::value) {
            return Some(
                super::items(&calls)
                    .iter()
                    .filter_map(|call| super::string_at(call, "tool_name"))
                    .collect(),
            );
        }
        let timeline = self.timeline.as_ref()?.value()?;
        let calls = super::items(&timeline).iter().filter(|entry| entry["kind"] == "tool_call");
        Some(
            calls
                .filter_map(|entry| entry["detail"].as_str()?.split(' ').next())
                .map(Into::into)
                .collect(),
        )
    }

    pub fn timeline(&self) -> Value {
        self.timeline.as_ref().and_then(Deferred::value).unwrap_or_default()
    }
}

/// A captured request that is no model call, such as one for the list of models.
#[derive(Clone, Serialize, Deserialize)]
pub struct OtherRequest {
    pub sent_at: i64,
    pub path: String,
    pub place: CapturePlace,
}

/// Every recorded turn, without its bodies.
#[derive(Clone, Default)]
pub struct RecordIndex {
    pub other_requests: Vec<OtherRequest>,
    /// By rising start time, one for each id.
    pub turns: Vec<Arc<RecordedTurn>>,
    /// The turns together with those that only lend, if there are any such.
    with_lenders: Vec<Arc<RecordedTurn>>,
    /// For each session key, the places of its turns.
    by_session: HashMap<String, Vec<usize>>,
    /// Only the newest lines have been read so far.
    pub partial: bool,
    pub diagnostics: Vec<Diagnostic>,
}

impl RecordIndex {
    /// Of two records with one id, the later in `records` wins, as in `zhin trace`.
    pub fn new(records: Vec<Arc<RecordedTurn>>, diagnostics: Vec<Diagnostic>) -> Self {
        let mut seen = std::collections::HashSet::new();
        let mut turns: Vec<_> =
            records.into_iter().rev().filter(|turn| seen.insert(turn.id.clone())).collect();
        turns.reverse();
        turns.sort_by_key(|turn| turn.started_at);
        let mut by_session: HashMap<String, Vec<usize>> = HashMap::new();
        for (place, turn) in turns.iter().enumerate() {
            by_session.entry(turn.session_key.clone()).or_default().push(place);
        }
        Self { turns, by_session, diagnostics, ..Self::default() }
    }

    pub fn add_lenders(&mut self, lenders: &[Arc<RecordedTurn>]) {
        self.with_lenders = [&self.turns, lenders].concat();
        self.with_lenders.sort_by_key(|turn| turn.started_at);
    }

    /// Every turn that a rebuild may borrow from, by rising start time.
    pub fn lenders(&self) -> &[Arc<RecordedTurn>] {
        if self.with_lenders.is_empty() { &self.turns } else { &self.with_lenders }
    }

    /// Changes whenever a recording is added.
    pub fn newest(&self) -> (usize, Option<(&str, usize)>) {
        (self.turns.len(), self.turns.last().map(|turn| (turn.id.as_str(), turn.calls.len())))
    }

    pub fn of_session(
        &self,
        key: &str,
    ) -> impl DoubleEndedIterator<Item = &Arc<RecordedTurn>> + use<'_> {
        self.by_session.get(key).into_iter().flatten().map(|&place| &self.turns[place])
    }
}
