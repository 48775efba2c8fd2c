//! `verify`: every recorded request against its rebuild.

mod audit;
pub(super) mod json;
mod view;

use crate::analysis::stability::{SceneStability, stability};
use crate::bot::Session;
use crate::rebuild::Rebuilder;
use crate::render::json::versioned;
use crate::reports::subject::find_session;
use crate::reports::{Diagnostic, Doc, Presenter, Question, RenderContext, Report, Work};
use anyhow::Result;
use audit::Audit;
use serde_json::Value;

pub struct Verify {
    pub session: Option<String>,
}

pub struct VerifyReport {
    audit: Audit,
    stability: Vec<SceneStability>,
    /// Of the sessions whose rows could not be read.
    failures: Vec<Diagnostic>,
}

impl Question for Verify {
    type Answer = VerifyReport;

    fn answer(&self, work: &Work) -> Result<VerifyReport> {
        let Work { bot, cancel, .. } = *work;
        let mut report =
            VerifyReport { audit: Audit::default(), stability: Vec::new(), failures: Vec::new() };
        let chosen = self.session.as_ref().map(|name| find_session(bot, name)).transpose()?;
        if chosen.is_none() {
            report.stability =
                stability(&Rebuilder::new(bot.snapshot(&Session::default())), cancel)?;
            report.audit.add_other_requests(&bot.recorded.other_requests);
        }
        for info in bot.sessions.iter() {
            let is_chosen =
                chosen.as_ref().is_none_or(|name| info.key == *name || info.handle() == name);
            if !is_chosen || bot.recorded.of_session(&info.key).next().is_none() {
                continue;
            }
            let session = bot.read_session(info);
            let inspector = work.scenario.inspector(&Rebuilder::new(bot.snapshot(&session)));
            report.audit.add_session(&inspector, cancel)?;
            report.failures.extend(session.failure);
        }
        Ok(report)
    }
}

impl Report for VerifyReport {
    fn lines(&self, _: RenderContext) -> Doc {
        [view::verify(&self.audit), view::stability(&self.stability)].concat()
    }

    fn json(&self, presenter: &Presenter) -> Value {
        versioned(json::verify(self, presenter))
    }

    fn notices(&self) -> Vec<Diagnostic> {
        self.failures.clone()
    }

    fn has_failed(&self) -> bool {
        self.audit.has_difference()
    }
}
