//! One call, counted and verified: what the TUI and every command start from.

use super::Tokenizer;
use super::verify::{Verdict, verify};
use crate::model::{CallRef, Request, Settings, SourceChoice};
use crate::project::{Conversation, Projector, Turn};
use crate::say::{Text, tr};
use std::sync::Arc;

#[derive(Clone)]
pub struct Inspector {
    pub projector: Projector,
    pub tokenizer: Arc<Tokenizer>,
    pub settings: Settings,
    pub source: SourceChoice,
}

#[derive(Clone)]
pub struct Inspection {
    pub request: Request,
    pub verdict: Verdict,
    /// The total that a projection is compared with: the recording's, else that with no changes.
    pub reference: Option<usize>,
    pub has_recording: bool,
}

pub struct Unchanged {
    pub projected: Request,
    pub recorded: Option<Request>,
}

impl Inspector {
    pub fn conversation(&self) -> &Conversation {
        &self.projector.conversation
    }

    pub fn with_settings(&self, change: impl FnOnce(&mut Settings)) -> Self {
        let mut changed = self.clone();
        change(&mut changed.settings);
        changed
    }

    fn counted(&self, mut request: Request) -> Request {
        self.tokenizer.count_request(&mut request);
        request
    }

    pub fn projected(&self, at: CallRef) -> Request {
        self.counted(self.projector.project(at, &self.settings))
    }

    fn wants_recording(&self) -> bool {
        match self.source {
            SourceChoice::Auto => !self.settings.is_what_if(),
            choice => choice == SourceChoice::Recorded,
        }
    }

    pub fn recorded(&self, at: CallRef) -> Option<Request> {
        self.conversation().turns.get(at.turn)?.traced_call(at.call)?.body.as_ref()?;
        let baseline = self.settings.baseline();
        Some(self.counted(self.projector.recorded(
            at,
            &baseline,
            &self.projector.project(at, &baseline),
        )?))
    }

    /// The request of the chosen source, unverified.
    pub fn request(&self, at: CallRef) -> Request {
        self.wants_recording()
            .then(|| self.recorded(at))
            .flatten()
            .unwrap_or_else(|| self.projected(at))
    }

    /// What stays the same while the user tries settings on one call.
    pub fn unchanged(&self, at: CallRef) -> Unchanged {
        let baseline = self.settings.baseline();
        let projected = self.counted(self.projector.project(at, &baseline));
        let recorded =
            self.projector.recorded(at, &baseline, &projected).map(|request| self.counted(request));
        Unchanged { projected, recorded }
    }

    pub fn inspect(&self, at: CallRef) -> Inspection {
        self.inspect_against(&self.unchanged(at))
    }

    pub fn inspect_against(&self, Unchanged { projected, recorded }: &Unchanged) -> Inspection {
        let (at, baseline) = (projected.at, self.settings.baseline());
        let shown_recording = recorded.as_ref().filter(|_| self.wants_recording());
        let changed =
            (shown_recording.is_none() && self.settings != baseline).then(|| self.projected(at));
        let settings = if changed.is_some() { &self.settings } else { &baseline };
        let verdict = match recorded {
            Some(_) if self.conversation().is_side_call(at) => {
                Verdict::Unavailable(tr!("a side call cannot be rebuilt", "旁路调用无法重建"))
            }
            Some(_) if self.conversation().turns[at.turn].is_nested() => Verdict::Unavailable(tr!(
                "a sub-agent's call cannot be rebuilt",
                "子代理的调用无法重建"
            )),
            Some(recorded) => verify(
                changed.as_ref().unwrap_or(projected),
                recorded,
                settings,
                self.conversation().turns[at.turn].is_stored(),
            ),
            None => Verdict::Unavailable(self.why_unrecorded(at)),
        };
        let reference = recorded
            .as_ref()
            .or(changed.as_ref().map(|_| projected))
            .filter(|_| shown_recording.is_none());
        Inspection {
            reference: reference.map(Request::total),
            request: changed.unwrap_or_else(|| shown_recording.unwrap_or(projected).clone()),
            has_recording: recorded.is_some(),
            verdict,
        }
    }

    pub fn why_unrecorded(&self, at: CallRef) -> Text {
        let turn = self.conversation().turns.get(at.turn);
        match turn
            .map(|turn: &Turn| turn.traced_call(at.call).map(|call| call.body_status.as_deref()))
        {
            None => tr!("not sent yet", "尚未发送"),
            Some(None) => tr!("no trace of this turn", "本轮没有轨迹"),
            Some(Some(Some("disabled"))) => tr!(
                "not recorded: recordRequestBodies was off",
                "未实录：recordRequestBodies 当时是关闭的"
            ),
            Some(Some(Some("too_large"))) => {
                tr!("not recorded: too large for the trace", "未实录：超出轨迹的容量")
            }
            Some(Some(Some("recorded"))) => tr!("its recording cannot be read", "实录无法读取"),
            Some(Some(_)) => tr!("its trace has no request body", "轨迹中没有请求体"),
        }
    }
}
