//! `why` for one turn: what makes it large.

pub(super) mod json;
mod ledger;
mod markdown;
pub(super) mod screen;
mod upgrade;
pub(super) mod view;

use super::{story, summary};
use crate::advice::{BotFacts, Judgement, Precision, judge};
use crate::analysis::Inspector;
use crate::measure::Pricing;
use crate::render::json::versioned;
use crate::reports::story::TurnSummary;
use crate::reports::subject::Subject;
use crate::reports::{Diagnostic, Doc, Presenter, Question, RenderContext, Report, Work};
use anyhow::Result;
use ledger::Ledger;
use serde_json::Value;
use upgrade::Upgrade;

pub struct Why(pub Subject);

pub struct WhyReport {
    inspector: Inspector,
    pub(super) judged: Judgement,
    upgrade: Option<Upgrade>,
    story: Option<TurnSummary>,
    pricing: Pricing,
    /// That of the turn's largest call.
    ledger: Option<Ledger>,
}

impl Question for Why {
    type Answer = WhyReport;

    fn answer(&self, work: &Work) -> Result<WhyReport> {
        let Self(subject) = self;
        let inspector = subject.under(work.scenario);
        let judged =
            judge(&inspector, subject.at.turn, &BotFacts::new(work), Precision::Projecting)?;
        Ok(WhyReport {
            upgrade: upgrade::upgrade(&inspector, &judged),
            story: story::story(&inspector.rebuilder, subject.at.turn, &inspector.what_if),
            pricing: Pricing::of(&inspector.rebuilder.snapshot),
            ledger: ledger::ledger(&inspector, &judged.largest),
            inspector,
            judged,
        })
    }
}

impl WhyReport {
    pub fn markdown(&self, presenter: &Presenter) -> String {
        markdown::why(self, presenter)
    }
}

impl Report for WhyReport {
    fn lines(&self, context: RenderContext) -> Doc {
        view::why(self, context)
    }

    fn printed(&self, context: RenderContext) -> Doc {
        let request = &self.judged.largest;
        [
            vec![summary::identity(&self.inspector, request), summary::rules(request.release)],
            self.lines(context),
        ]
        .concat()
    }

    fn json(&self, presenter: &Presenter) -> Value {
        versioned(json::why(self, presenter))
    }

    fn notices(&self) -> Vec<Diagnostic> {
        self.judged.largest.notices.clone()
    }
}
