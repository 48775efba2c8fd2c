//! Every call of a session, with its size, the provider's count and what happened around it.

use super::Inspector;
use super::cache::expect;
use super::diff::has_moved;
use super::lists::percentile;
use crate::analysis::cache::Expectation;
use crate::analysis::diff::{is_comparable, prefix_since};
use crate::model::{Cancel, Cancelled, ProviderCount, Segment};
use crate::rebuild::{
    CallFacts, CallRef, Conversation, Event, Request, TurnRef, events, tools_called,
};
use crate::zhin::turns::Turn;
use jiff::tz::TimeZone;

/// Each call is projected or read in full, so a long session is shown around the chosen turn.
const MOST_CALLS: usize = 200;

#[derive(Clone)]
pub struct Bar {
    pub at: CallRef,
    /// Neither it nor the call before has a part that a later recording could change.
    pub is_final: bool,
    pub is_recorded: bool,
    pub is_complete: bool,
    pub segments: Vec<(Segment, usize)>,
    pub total: usize,
    pub provider: Option<ProviderCount>,
    /// The trace's own `estimated_tokens`.
    pub estimated: Option<usize>,
    pub window_moved: bool,
    pub facts: CallFacts,
    /// `None` for a call that is no step of the conversation.
    pub cache: Option<Expectation>,
    /// By the provider's count; `None` without one.
    pub cost: Option<crate::model::Cost>,
    pub attempts: usize,
    pub tools: Vec<String>,
    pub events: Vec<Event>,
}

pub struct Timeline {
    pub bars: Vec<Bar>,
    /// Calls of the session outside the bars.
    pub left_out: usize,
    /// The bot's.
    pub zone: TimeZone,
}

/// How an estimate compares with the provider's counts: the median of their ratio, less 1.
pub struct Gap {
    pub median: f64,
    pub calls: usize,
}

impl Timeline {
    /// Only complete recordings are compared, since only they are what the provider counted.
    pub fn gap(&self, estimate: impl Fn(&Bar) -> Option<usize>) -> Option<Gap> {
        let recorded = self.bars.iter().filter(|bar| bar.is_recorded);
        let ratios: Vec<f64> = recorded
            .filter_map(|bar| Some(estimate(bar)? as f64 / bar.provider?.input as f64))
            .collect();
        (!ratios.is_empty())
            .then(|| Gap { calls: ratios.len(), median: percentile(ratios, 50) - 1.0 })
    }
}

/// The calls that get a bar, and how many do not.
pub fn calls_around(conversation: &Conversation, around: TurnRef) -> (Vec<CallRef>, usize) {
    let calls: Vec<CallRef> =
        conversation.past_turns().flat_map(|(turn, _)| conversation.calls_of(turn)).collect();
    let up_to_turn = calls.partition_point(|at| at.turn <= around);
    let end = (up_to_turn + MOST_CALLS / 4).max(MOST_CALLS).min(calls.len());
    let shown = &calls[end.saturating_sub(MOST_CALLS)..end];
    (shown.into(), calls.len() - shown.len())
}

fn is_final(request: &Request) -> bool {
    request.is_complete()
        && !request.blocks.iter().any(|block| request.is_borrowed_from_elsewhere(block))
}

/// The calls must follow each other.
pub fn bars(
    inspector: &Inspector,
    calls: &[CallRef],
    cancel: &Cancel,
) -> Result<Vec<Bar>, Cancelled> {
    let inspector = &inspector.measuring();
    let conversation = inspector.conversation();
    let mut bars = Vec::new();
    let mut previous: Option<Request> = None;
    for &at in calls {
        cancel.check()?;
        let request = inspector.request(at);
        let mut bar = bar_of(conversation, &request);
        bar.cost = request
            .provider
            .map(|count| super::prices::cost(&inspector.projector.snapshot, &request.facts, count));
        if !conversation.turn(at.turn).is_some_and(Turn::is_nested)
            && !conversation.is_side_call(at)
        {
            previous =
                previous.or_else(|| Some(inspector.request(conversation.previous_call(at)?)));
            bar.is_final &= previous.as_ref().is_none_or(is_final);
            bar.window_moved =
                previous.as_ref().is_some_and(|previous| has_moved(previous, &request));
            let before =
                previous.as_ref().filter(|previous| is_comparable(conversation, previous.at, at));
            bar.cache = Some(expect(
                before,
                &request,
                &prefix_since(before, &request, &inspector.tokenizer),
            ));
            previous = Some(request);
        }
        bars.push(bar);
    }
    Ok(bars)
}

fn bar_of(conversation: &Conversation, request: &Request) -> Bar {
    let at = request.at;
    Bar {
        at,
        is_final: is_final(request),
        is_recorded: request.is_recorded(),
        is_complete: request.is_complete(),
        segments: request.segments(),
        total: request.total(),
        provider: request.provider,
        estimated: conversation.recorded_call(at).and_then(|call| call.estimated),
        window_moved: false,
        facts: request.facts.clone(),
        cache: None,
        cost: None,
        attempts: conversation.attempts(at).len(),
        tools: tools_called(conversation, at),
        events: events(conversation, at),
    }
}
