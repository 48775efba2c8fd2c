//! `show`: one request, with how it is known.

mod annotate;
pub mod detail;
pub mod html;
pub(super) mod json;
pub mod view;
pub mod wire;
mod wire_caveats;
pub mod wire_view;

use crate::analysis::lint::lint;
use crate::analysis::{BothForms, Finding, Inspection, Inspector};
use crate::measure::Scenario;
use crate::rebuild::Request;
use crate::render::json::versioned;
use crate::reports::subject::Subject;
use crate::reports::{Diagnostic, Doc, Presenter, Question, RenderContext, Report, Work};
use crate::text::tr;
use annotate::{mark_first_change, mark_lints};
use anyhow::Result;
use serde_json::Value;

pub struct Show {
    pub subject: Subject,
    /// With the workspace's mistakes, and the first change since the call before.
    pub is_annotated: bool,
}

pub struct RequestReport {
    pub inspector: Inspector,
    pub inspection: Inspection,
}

impl Question for Show {
    type Answer = RequestReport;

    fn answer(&self, work: &Work) -> Result<RequestReport> {
        let Self { subject, is_annotated } = self;
        if *is_annotated {
            return Ok(CallBaseline::of(subject, work.scenario).under(subject, work.scenario));
        }
        let inspector = subject.under(work.scenario);
        Ok(RequestReport {
            inspection: inspector.inspect(&inspector.unchanged(subject.at)),
            inspector,
        })
    }
}

impl RequestReport {
    pub fn request(&self) -> &Request {
        &self.inspection.request
    }
}

impl Report for RequestReport {
    fn lines(&self, context: RenderContext) -> Doc {
        view::request(self, view::Look::default(), context)
    }

    fn json(&self, presenter: &Presenter) -> Value {
        versioned(json::show(self, presenter))
    }

    fn notices(&self) -> Vec<Diagnostic> {
        let request = self.request();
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

/// The part of an annotated request that no what-if changes. The TUI keeps it between keys.
pub struct CallBaseline {
    lints: Vec<Finding>,
    unchanged: BothForms,
}

impl CallBaseline {
    pub fn of(subject: &Subject, scenario: &Scenario) -> Self {
        let inspector = subject.under(scenario);
        let lints = lint(
            inspector.workspace(),
            inspector.release(subject.at.turn).rules,
            &inspector.tokenizer,
        );
        let mut unchanged = inspector.unchanged(subject.at);
        // The call before may be in a recording that has not been read yet.
        if !subject.rebuilder.snapshot.recorded.partial {
            let request = unchanged.recorded.as_mut().unwrap_or(&mut unchanged.rebuilt);
            mark_first_change(&subject.under(&scenario.unchanged()), request);
        }
        Self { lints, unchanged }
    }

    /// The scenario may differ from the one that this was made under in its what-if and its source.
    pub fn under(&self, subject: &Subject, scenario: &Scenario) -> RequestReport {
        let inspector = subject.under(scenario);
        let mut inspection = inspector.inspect(&self.unchanged);
        mark_lints(&mut inspection.request, &self.lints);
        RequestReport { inspector, inspection }
    }

    pub fn has_lints(&self) -> bool {
        !self.lints.is_empty()
    }
}
