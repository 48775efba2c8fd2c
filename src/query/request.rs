//! Queries about one request.

use super::{Subject, Target, find_call, open};
use crate::analysis::annotate::{mark_first_change, mark_lints};
use crate::analysis::diff::{Diff, compare, previous_request};
use crate::analysis::lint::lint;
use crate::analysis::why::{Surroundings, Why};
use crate::analysis::{Finding, Inspection, Inspector, SourceChoice, Unchanged};
use crate::bot::Bot;
use crate::model::{Cancel, Cancelled, Diagnostic};
use crate::rebuild::{CallRef, Request, TurnName};
use crate::text::{Text, tr};
use std::sync::LazyLock;

pub struct RequestReport {
    pub inspector: Inspector,
    pub inspection: Inspection,
}

impl RequestReport {
    pub(super) fn plain(Subject { inspector, at }: &Subject) -> Self {
        Self {
            inspection: inspector.inspect(&inspector.unchanged(*at)),
            inspector: inspector.clone(),
        }
    }

    pub(super) fn for_page(subject: &Subject) -> Self {
        let Subject { inspector, at } = subject;
        let mut report = Self::plain(subject);
        mark_lints(&mut report.inspection.request, &lints_of(inspector, *at));
        mark_first_change(inspector, &mut report.inspection.request);
        report
    }

    pub(super) fn notices(&self) -> Vec<Diagnostic> {
        let request = &self.inspection.request;
        let mut notices = request.notices.clone();
        if request.is_recorded() && self.inspector.is_what_if(request.at.turn) {
            notices.push(Diagnostic::warning(tr!(
                "what-if flags do not change a recording",
                "假设选项不会改变实录"
            )));
        }
        notices
    }
}

fn lints_of(inspector: &Inspector, at: CallRef) -> Vec<Finding> {
    lint(inspector.workspace(), inspector.release(at.turn).rules, &inspector.tokenizer)
}

/// The part of an annotated request that no what-if changes. The TUI keeps it between keys.
pub struct Groundwork {
    pub lints: Vec<Finding>,
    unchanged: Unchanged,
}

impl Groundwork {
    pub fn of(Subject { inspector, at }: &Subject) -> Self {
        let lints = lints_of(inspector, *at);
        let mut unchanged = inspector.unchanged(*at);
        // The call before may be in a recording that has not been read yet.
        if !inspector.projector.snapshot.recorded.partial {
            let as_it_was = Inspector {
                what_if: inspector.what_if.baseline(),
                source: SourceChoice::Auto,
                ..inspector.clone()
            };
            mark_first_change(
                &as_it_was,
                unchanged.recorded.as_mut().unwrap_or(&mut unchanged.projected),
            );
        }
        Self { lints, unchanged }
    }

    /// The subject may differ from the one that this was made of in its what-if and its source.
    pub fn annotated(&self, Subject { inspector, .. }: &Subject) -> RequestReport {
        let mut inspection = inspector.inspect(&self.unchanged);
        mark_lints(&mut inspection.request, &self.lints);
        RequestReport { inspector: inspector.clone(), inspection }
    }
}

/// What a diff compares with.
pub enum Against {
    CallBefore,
    /// By default the subject's own turn, and its first call.
    Named {
        turn: Option<TurnName>,
        call: Option<usize>,
    },
    Pinned(Box<Request>),
}

pub(super) fn diff(
    bot: &Bot,
    Subject { inspector, at }: &Subject,
    against: &Against,
) -> Result<Diff, Text> {
    let before = match against {
        Against::CallBefore => previous_request(inspector, *at),
        Against::Pinned(request) => Some(Request::clone(request)),
        Against::Named { turn, call } => {
            let turn =
                turn.clone().unwrap_or_else(|| inspector.conversation().turn_id(at.turn).into());
            Some(named_request(bot, inspector, Target { session: None, turn, call: *call })?)
        }
    };
    Ok(compare(before, inspector.request(*at), &inspector.tokenizer))
}

/// In the inspector's session, else in any.
fn named_request(bot: &Bot, inspector: &Inspector, target: Target) -> Result<Request, Text> {
    if let Ok(at) = find_call(inspector.conversation(), &target.turn, target.call) {
        return Ok(inspector.request(at));
    }
    let (projector, at) = open(bot, &target)?;
    Ok(Inspector { projector, attempt: None, ..inspector.clone() }.request(at))
}

pub(super) fn why_of(
    bot: &Bot,
    Subject { inspector, at }: &Subject,
    cancel: &Cancel,
) -> Result<Why, Cancelled> {
    let counts = LazyLock::new(|| bot.tool_counts());
    crate::analysis::why::why(
        inspector,
        at.turn,
        Surroundings { tool_counts: &|| counts.as_ref(), cancel },
    )
}
