//! One call, counted and verified: what the TUI and every command start from.

use super::Tokenizer;
use super::upgrade::comparable_tokens;
use super::verify::{Verdict, verify};
use crate::project::{CallRef, Conversation, Projector, Request, Settings, SourceChoice};
use crate::say::{Text, tr};
use crate::zhin::turns::Turn;
use std::sync::Arc;

#[derive(Clone)]
pub struct Inspector {
    pub projector: Projector,
    pub tokenizer: Arc<Tokenizer>,
    pub settings: Settings,
    pub source: SourceChoice,
    /// The attempt to show of one call; every other call shows its last.
    pub attempt: Option<(CallRef, usize)>,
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

    pub fn is_what_if(&self, turn: usize) -> bool {
        self.settings.is_what_if(self.projector.own_release(turn).rules)
    }

    fn wants_recording(&self, at: CallRef) -> bool {
        match self.source {
            SourceChoice::Auto => !self.is_what_if(at.turn),
            choice => choice == SourceChoice::Recorded,
        }
    }

    fn attempt_of(&self, at: CallRef) -> Option<usize> {
        self.attempt.filter(|(call, _)| *call == at).map(|(_, attempt)| attempt)
    }

    pub fn recorded(&self, at: CallRef) -> Option<Request> {
        if self.conversation().attempts(at).is_empty() {
            return None;
        }
        let baseline = self.settings.baseline();
        let projected = self.projector.project(at, &baseline);
        Some(self.counted(self.projector.recorded(
            at,
            self.attempt_of(at),
            &baseline,
            &projected,
        )?))
    }

    /// `projected` is the call's projection under this inspector's settings.
    pub fn verify_attempt(&self, projected: &Request, attempt: usize) -> Verdict {
        let baseline = self.settings.baseline();
        let unchanged = self
            .is_what_if(projected.at.turn)
            .then(|| self.projector.project(projected.at, &baseline));
        match self.projector.recorded(
            projected.at,
            Some(attempt),
            &baseline,
            unchanged.as_ref().unwrap_or(projected),
        ) {
            Some(recorded) => verify(&self.projector, projected, &recorded, &self.settings),
            None => Verdict::Unavailable(tr!("its recording cannot be read", "实录无法读取")),
        }
    }

    /// The request of the chosen source, unverified.
    pub fn request(&self, at: CallRef) -> Request {
        self.wants_recording(at)
            .then(|| self.recorded(at))
            .flatten()
            .unwrap_or_else(|| self.projected(at))
    }

    /// What stays the same while the user tries settings on one call.
    pub fn unchanged(&self, at: CallRef) -> Unchanged {
        let baseline = self.settings.baseline();
        let projected = self.counted(self.projector.project(at, &baseline));
        let recorded = self
            .projector
            .recorded(at, self.attempt_of(at), &baseline, &projected)
            .map(|request| self.counted(request));
        Unchanged { projected, recorded }
    }

    pub fn inspect(&self, at: CallRef) -> Inspection {
        self.inspect_against(&self.unchanged(at))
    }

    pub fn inspect_against(&self, Unchanged { projected, recorded }: &Unchanged) -> Inspection {
        let (at, baseline) = (projected.at, self.settings.baseline());
        let shown_recording = recorded.as_ref().filter(|_| self.wants_recording(at));
        let changed =
            (shown_recording.is_none() && self.settings != baseline).then(|| self.projected(at));
        let settings = if changed.is_some() { &self.settings } else { &baseline };
        let verdict = match recorded {
            Some(recorded) => {
                verify(&self.projector, changed.as_ref().unwrap_or(projected), recorded, settings)
            }
            None => Verdict::Unavailable(self.why_unrecorded(at)),
        };
        let reference = recorded
            .as_ref()
            .or(changed.as_ref().map(|_| projected))
            .filter(|_| shown_recording.is_none());
        let reference = match &changed {
            // Another release's own text is unknown, so only the rest can be set against it.
            Some(other) if other.release.is_what_if() => Some(
                (other.total() + comparable_tokens(projected))
                    .saturating_sub(comparable_tokens(other)),
            ),
            _ => reference.map(Request::total),
        };
        Inspection {
            reference,
            request: changed.unwrap_or_else(|| shown_recording.unwrap_or(projected).clone()),
            has_recording: recorded.is_some(),
            verdict,
        }
    }

    pub fn why_unrecorded(&self, at: CallRef) -> Text {
        let turn = self.conversation().turns.get(at.turn);
        if turn.is_some() && !self.projector.own_release(at.turn).rules.writes_traces {
            return tr!("no capture of this call", "这次调用没有抓包记录");
        }
        match turn
            .map(|turn: &Turn| turn.recorded_call(at.call).map(|call| call.body_status.as_deref()))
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
