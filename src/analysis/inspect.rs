//! One call, counted and verified: what every analysis starts from.

use super::verify::verify;
use super::{Tokenizer, Verdict};
use crate::model::{BodyStatus, Scene, Workspace};
use crate::rebuild::{
    self, CallRef, Conversation, Rebuilder, Request, TurnRef, WhatIf, rebuild_call,
};
use crate::text::{Text, tr};
use crate::zhin::release::Detected;
use crate::zhin::turns::Turn;
use std::borrow::Cow;
use std::sync::Arc;

/// Whether to show a call as recorded or as rebuilt: the values of `--source`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SourceChoice {
    /// The recording, unless there is none or a what-if is in force.
    #[default]
    Auto,
    Recorded,
    Projected,
}

/// A session, with the user's choices of how to see and count it.
#[derive(Clone)]
pub struct Inspector {
    pub rebuilder: Rebuilder,
    pub tokenizer: Arc<Tokenizer>,
    pub what_if: WhatIf,
    pub source: SourceChoice,
    /// The attempt to show of one call; every other call shows its last.
    pub attempt: Option<(CallRef, usize)>,
}

#[derive(Clone)]
pub struct Inspection {
    pub request: Request,
    pub verdict: Verdict,
    /// The total that a rebuild is compared with: the recording's, else that with no changes.
    pub reference: Option<usize>,
    pub has_recording: bool,
}

/// One call as rebuilt and as recorded, with no what-if.
pub struct BothForms {
    pub rebuilt: Request,
    pub recorded: Option<Request>,
}

impl Inspector {
    pub fn new(rebuilder: Rebuilder, tokenizer: Arc<Tokenizer>, what_if: WhatIf) -> Self {
        Self { rebuilder, tokenizer, what_if, source: SourceChoice::Auto, attempt: None }
    }

    pub fn conversation(&self) -> &Conversation {
        &self.rebuilder.conversation
    }

    pub fn workspace(&self) -> &Workspace {
        self.rebuilder.workspace()
    }

    pub fn release(&self, turn: TurnRef) -> Detected {
        self.rebuilder.release(turn, &self.what_if)
    }

    pub fn scene(&self, turn: TurnRef) -> Scene {
        self.rebuilder.scene(turn, &self.what_if)
    }

    pub fn with_what_if(&self, change: impl FnOnce(&mut WhatIf)) -> Self {
        let mut changed = self.clone();
        change(&mut changed.what_if);
        changed
    }

    /// For requests that are measured and never shown.
    pub fn measuring(&self) -> Self {
        Self { rebuilder: self.rebuilder.measuring(), ..self.clone() }
    }

    pub fn is_what_if(&self, turn: TurnRef) -> bool {
        self.what_if.is_what_if(self.rebuilder.own_release(turn).rules)
    }

    fn counted(&self, mut request: Request) -> Request {
        self.tokenizer.count_request(&mut request);
        request
    }

    pub fn rebuilt(&self, at: CallRef) -> Request {
        self.counted(rebuild_call(&self.rebuilder, at, &self.what_if))
    }

    pub fn attempt_of(&self, at: CallRef) -> Option<usize> {
        let (call, attempt) = self.attempt?;
        (call == at).then_some(attempt)
    }

    fn recording_beside(&self, unchanged: &Request) -> Option<Request> {
        let attempt = self.attempt_of(unchanged.at);
        let recorded =
            rebuild::recorded(&self.rebuilder, unchanged, attempt, &self.what_if.baseline())?;
        Some(self.counted(recorded))
    }

    pub fn recorded(&self, at: CallRef) -> Option<Request> {
        if self.conversation().attempts(at).is_empty() {
            return None;
        }
        self.recording_beside(&rebuild_call(&self.rebuilder, at, &self.what_if.baseline()))
    }

    fn may_show_recording(&self, at: CallRef) -> bool {
        match self.source {
            SourceChoice::Auto => !self.is_what_if(at.turn),
            choice => choice == SourceChoice::Recorded,
        }
    }

    fn shows(&self, recorded: &Request) -> bool {
        // A recording has been through one provider's bridge, so another's needs the rebuild.
        let needs_rebuild = self.source == SourceChoice::Auto
            && self.what_if.format.is_some()
            && recorded.is_for_another_provider()
            && self.conversation().turn(recorded.at.turn).is_some_and(Turn::is_stored);
        self.may_show_recording(recorded.at) && !needs_rebuild
    }

    /// The request of the chosen source, unverified.
    pub fn request(&self, at: CallRef) -> Request {
        if self.may_show_recording(at)
            && let Some(recorded) = self.recorded(at)
            && self.shows(&recorded)
        {
            return recorded;
        }
        self.rebuilt(at)
    }

    /// `rebuilt` is the call's rebuild under this inspector's what-if.
    pub fn verify_attempt(&self, rebuilt: &Request, attempt: usize) -> Verdict {
        let baseline = self.what_if.baseline();
        let mut unchanged = Cow::Borrowed(rebuilt);
        if self.is_what_if(rebuilt.at.turn) {
            unchanged = Cow::Owned(rebuild_call(&self.rebuilder, rebuilt.at, &baseline));
        }
        match rebuild::recorded(&self.rebuilder, &unchanged, Some(attempt), &baseline) {
            Some(recorded) => verify(&self.rebuilder, rebuilt, &recorded, &self.what_if),
            None => Verdict::Unavailable(unreadable_recording()),
        }
    }

    pub fn unchanged(&self, at: CallRef) -> BothForms {
        let rebuilt = self.counted(rebuild_call(&self.rebuilder, at, &self.what_if.baseline()));
        BothForms { recorded: self.recording_beside(&rebuilt), rebuilt }
    }

    pub fn inspect(&self, BothForms { rebuilt, recorded }: &BothForms) -> Inspection {
        let at = rebuilt.at;
        let baseline = self.what_if.baseline();
        let has_recording = recorded.is_some();
        let verdict_on = |request: &Request, what_if: &WhatIf| match recorded {
            Some(recorded) => verify(&self.rebuilder, request, recorded, what_if),
            None => Verdict::Unavailable(self.why_unrecorded(at)),
        };
        if let Some(recorded) = recorded.as_ref().filter(|recorded| self.shows(recorded)) {
            let verdict = verdict_on(rebuilt, &baseline);
            return Inspection {
                request: recorded.clone(),
                verdict,
                reference: None,
                has_recording,
            };
        }
        if self.what_if == baseline {
            let verdict = verdict_on(rebuilt, &baseline);
            let reference = recorded.as_ref().map(Request::total);
            return Inspection { request: rebuilt.clone(), verdict, reference, has_recording };
        }
        let request = self.rebuilt(at);
        let reference = if request.release.is_what_if() {
            // Another release's own text is unknown, so only the rest can be set against it.
            (request.total() + rebuilt.comparable_tokens())
                .saturating_sub(request.comparable_tokens())
        } else {
            recorded.as_ref().unwrap_or(rebuilt).total()
        };
        Inspection {
            verdict: verdict_on(&request, &self.what_if),
            request,
            reference: Some(reference),
            has_recording,
        }
    }

    pub fn why_unrecorded(&self, at: CallRef) -> Text {
        if at.turn == TurnRef::Next {
            return tr!("not sent yet", "尚未发送");
        }
        if !self.rebuilder.own_release(at.turn).rules.writes_traces {
            return tr!("no capture of this call", "这次调用没有抓包记录");
        }
        let Some(call) = self.conversation().recorded_call(at) else {
            return tr!("no trace of this turn", "本轮没有轨迹");
        };
        match call.body_status {
            BodyStatus::Disabled => tr!(
                "not recorded: recordRequestBodies was off",
                "未实录：recordRequestBodies 当时是关闭的"
            ),
            BodyStatus::TooLarge => {
                tr!("not recorded: too large for the trace", "未实录：超出轨迹的容量")
            }
            BodyStatus::Recorded => unreadable_recording(),
            BodyStatus::Unstated => tr!("its trace has no request body", "轨迹中没有请求体"),
        }
    }
}

fn unreadable_recording() -> Text {
    tr!("its recording cannot be read", "实录无法读取")
}
