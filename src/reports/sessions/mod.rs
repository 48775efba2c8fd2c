//! `sessions`: the list of them.

mod view;

use crate::model::{SessionEntry, SessionStatus};
use crate::render::doc::{Tone, line};
use crate::render::json::versioned;
use crate::reports::screen::{Focus, OnScreen, Shown};
use crate::reports::subject::best_fits;
use crate::reports::{Diagnostic, Doc, Presenter, Question, RenderContext, Report, Work};
use crate::text::tr;
use anyhow::Result;
use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::Value;

pub struct Sessions {
    /// Part of a key, a name or a scene.
    pub filter: Option<String>,
}

pub struct SessionsReport {
    entries: Vec<SessionEntry>,
    zone: TimeZone,
    failure: Option<Diagnostic>,
}

impl Question for Sessions {
    type Answer = SessionsReport;

    fn answer(&self, work: &Work) -> Result<SessionsReport> {
        let (mut entries, failure) = work.bot.entries();
        if let Some(filter) = &self.filter {
            entries = best_fits(entries, filter);
        }
        Ok(SessionsReport { entries, zone: work.zone(), failure })
    }
}

impl Report for SessionsReport {
    fn lines(&self, context: RenderContext) -> Doc {
        view::sessions(self, "", context)
    }

    fn json(&self, presenter: &Presenter) -> Value {
        versioned(sessions(&self.entries, presenter))
    }

    fn notices(&self) -> Vec<Diagnostic> {
        Vec::from_iter(self.failure.clone())
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SessionsJson {
    sessions: Vec<SessionJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SessionJson {
    session_key: String,
    session_id: Option<String>,
    status: String,
    name: String,
    scene: &'static str,
    messages: usize,
    updated_at: i64,
}

fn sessions(entries: &[SessionEntry], presenter: &Presenter) -> SessionsJson {
    let session = |SessionEntry { info, name, scene, rows, .. }: &SessionEntry| SessionJson {
        session_key: presenter.data(&info.key),
        session_id: info.id.as_deref().map(|id| presenter.data(id)),
        status: match &info.status {
            SessionStatus::Other(word) => presenter.data(word),
            known => known.to_string(),
        },
        name: presenter.say(name),
        scene: scene.name(),
        messages: *rows,
        updated_at: info.updated_at,
    };
    SessionsJson { sessions: entries.iter().map(session).collect() }
}

impl OnScreen for SessionsReport {
    fn on_screen(&self, focus: &Focus, context: RenderContext) -> Shown {
        let summary = line(
            Tone::Dim,
            tr!("Type part of a name to narrow the list.", "输入名称的一部分即可筛选。"),
        );
        Shown { summary, lines: view::sessions(self, &focus.filter, context) }
    }
}
