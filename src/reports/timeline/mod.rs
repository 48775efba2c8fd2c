//! `timeline`: every call of a session, with its size, the provider's count and what happened around it.

pub(super) mod json;
mod screen;
mod view;

use super::summary;
use crate::analysis::Inspector;
use crate::analysis::lists::percentile;
use crate::measure::{CallRow, Size, measure_in_full};
use crate::rebuild::{
    CallRef, CallSetup, Conversation, TimelineEvent, TurnRef, events, tools_called,
};
use crate::render::json::versioned;
use crate::reports::subject::Subject;
use crate::reports::{Doc, Presenter, Question, RenderContext, Report, Work};
use anyhow::Result;
use jiff::tz::TimeZone;
use serde_json::Value;
use std::sync::Arc;

/// Each call is rebuilt or read in full, so a long session is shown around the chosen turn.
const MOST_CALLS: usize = 200;

pub struct Timeline(pub Subject);

/// The timeline of the subject's turn alone.
pub struct TurnCalls(pub Subject);

pub struct TimelineReport {
    inspector: Inspector,
    chosen: CallRef,
    bars: Vec<Bar>,
    /// Calls of the session outside the bars.
    left_out: usize,
    zone: TimeZone,
}

/// A call's row, and what its trace says around it.
struct Bar {
    row: CallRow,
    size: Arc<Size>,
    /// The trace's own `estimated_tokens`.
    estimated: Option<usize>,
    attempts: usize,
    tools: Vec<String>,
    events: Vec<TimelineEvent>,
}

/// How an estimate compares with the provider's counts: the median of their ratio, less 1.
#[derive(serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Gap {
    median: f64,
    calls: usize,
}

impl Question for Timeline {
    type Answer = TimelineReport;

    fn answer(&self, work: &Work) -> Result<TimelineReport> {
        let Self(subject) = self;
        let (calls, left_out) = calls_around(&subject.rebuilder.conversation, subject.at.turn);
        Ok(TimelineReport { left_out, ..TimelineReport::of(work, subject, &calls)? })
    }
}

impl Question for TurnCalls {
    type Answer = TimelineReport;

    fn answer(&self, work: &Work) -> Result<TimelineReport> {
        let Self(subject) = self;
        TimelineReport::of(
            work,
            subject,
            &Vec::from_iter(subject.rebuilder.conversation.calls_of(subject.at.turn)),
        )
    }
}

impl TimelineReport {
    fn of(work: &Work, subject: &Subject, calls: &[CallRef]) -> Result<Self> {
        let inspector = subject.under(work.scenario);
        let conversation = inspector.conversation();
        let mut bars = Vec::new();
        for row in measure_in_full(work, &inspector, calls)? {
            let Some(size) = row.size.clone() else { continue };
            bars.push(Bar {
                estimated: conversation.recorded_call(row.at).and_then(|call| call.estimated),
                attempts: conversation.attempts(row.at).len(),
                tools: tools_called(conversation, row.at),
                events: events(conversation, row.at),
                row,
                size,
            });
        }
        let zone = CallSetup::of(&inspector.rebuilder, subject.at, &inspector.what_if).zone;
        Ok(Self { chosen: subject.at, left_out: 0, inspector, bars, zone })
    }

    /// Only recordings are compared, since only they are what the provider counted.
    fn gap(&self, estimate: impl Fn(&Bar) -> Option<usize>) -> Option<Gap> {
        let recorded = self.bars.iter().filter(|bar| bar.size.is_recorded);
        let ratios: Vec<f64> = recorded
            .filter_map(|bar| Some(estimate(bar)? as f64 / bar.row.count?.input as f64))
            .collect();
        (!ratios.is_empty())
            .then(|| Gap { calls: ratios.len(), median: percentile(ratios, 50) - 1.0 })
    }
}

impl Report for TimelineReport {
    fn lines(&self, context: RenderContext) -> Doc {
        view::timeline(self, context)
    }

    fn printed(&self, context: RenderContext) -> Doc {
        let release = self.inspector.release(self.chosen.turn);
        let heading = summary::session_and_rules(&self.inspector.rebuilder, release);
        [heading, self.lines(context)].concat()
    }

    fn json(&self, presenter: &Presenter) -> Value {
        versioned(json::timeline(self, presenter))
    }
}

/// The calls that get a bar, and how many do not.
fn calls_around(conversation: &Conversation, around: TurnRef) -> (Vec<CallRef>, usize) {
    let calls: Vec<CallRef> =
        conversation.past_turns().flat_map(|(turn, _)| conversation.calls_of(turn)).collect();
    let up_to_turn = calls.partition_point(|at| at.turn <= around);
    let end = (up_to_turn + MOST_CALLS / 4).max(MOST_CALLS).min(calls.len());
    let shown = &calls[end.saturating_sub(MOST_CALLS)..end];
    (shown.into(), calls.len() - shown.len())
}
