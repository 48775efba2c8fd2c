//! `diff`: what changed between two calls.

pub(super) mod json;
mod view;

use super::summary;
use crate::analysis::Inspector;
use crate::analysis::diff::{Diff, compare, previous_request};
use crate::rebuild::{Request, TurnName};
use crate::render::json::versioned;
use crate::reports::screen::{Focus, OnScreen, Shown};
use crate::reports::subject::{Subject, Target, find_call};
use crate::reports::{Diagnostic, Doc, Presenter, Question, RenderContext, Report, Work};
use crate::text::Text;
use anyhow::Result;
use serde_json::Value;

pub struct Compare {
    pub subject: Subject,
    pub against: Against,
}

/// The call that the chosen one is compared with.
pub enum Against {
    CallBefore,
    /// By default the subject's own turn, and its first call.
    Named {
        turn: Option<TurnName>,
        call: Option<usize>,
    },
    Pinned(Box<Request>),
}

pub struct DiffReport {
    inspector: Inspector,
    diff: Diff,
}

impl Question for Compare {
    type Answer = DiffReport;

    fn answer(&self, work: &Work) -> Result<DiffReport> {
        let inspector = self.subject.under(work.scenario);
        let at = self.subject.at;
        let before = match &self.against {
            Against::CallBefore => previous_request(&inspector, at),
            Against::Pinned(request) => Some(Request::clone(request)),
            Against::Named { turn, call } => {
                let turn = turn
                    .clone()
                    .unwrap_or_else(|| inspector.conversation().turn_id(at.turn).into());
                Some(named_request(work, &inspector, Target { session: None, turn, call: *call })?)
            }
        };
        Ok(DiffReport {
            diff: compare(before, inspector.request(at), &inspector.tokenizer),
            inspector,
        })
    }
}

/// In the inspector's session, else in any.
fn named_request(work: &Work, inspector: &Inspector, target: Target) -> Result<Request, Text> {
    if let Ok(at) = find_call(inspector.conversation(), &target.turn, target.call) {
        return Ok(inspector.request(at));
    }
    let other = Subject::open(work.bot, &target)?;
    Ok(other.under(work.scenario).request(other.at))
}

impl Report for DiffReport {
    fn lines(&self, context: RenderContext) -> Doc {
        view::diff(&self.inspector, &self.diff, context.presenter)
    }

    fn printed(&self, context: RenderContext) -> Doc {
        [vec![summary::rules(self.diff.after.release)], self.lines(context)].concat()
    }

    fn json(&self, presenter: &Presenter) -> Value {
        versioned(json::diff(&self.diff, &self.inspector.tokenizer, presenter))
    }

    fn notices(&self) -> Vec<Diagnostic> {
        self.diff.after.notices.clone()
    }
}

impl OnScreen for DiffReport {
    fn on_screen(&self, _: &Focus, context: RenderContext) -> Shown {
        Shown::headed(self.lines(context))
    }
}
