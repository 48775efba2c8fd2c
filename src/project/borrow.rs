//! Which recording lends each part that only the running bot has.

use super::{CallRef, Projector};
use crate::model::{Known, Mark, MarkKind, RecordedTurn, Scene};
use crate::recording::{AttemptRef, Recording};
use crate::say::tr;
use crate::zhin::prompt::bootstrap::bootstrap;
use crate::zhin::prompt::section::{BOOTSTRAP, GLOBAL, Kind, SCENE, Section};
use crate::zhin::prompt::split::own_rules;
use crate::zhin::release::{RuleSet, Sign, detect};
use std::sync::Arc;

type Lender = Option<Arc<Recording>>;

/// The id and the text of each part, in the order sent.
type Prefix = Vec<(String, String)>;

#[derive(Default)]
pub struct Lenders {
    pub same_call: Lender,
    /// The scene on view is not the turn's own.
    pub scene_changed: bool,
    /// For tools and their index: the same call, else the newest of the scene.
    pub of_scene: Lender,
    /// For sections and the output schema: that one, else any.
    pub any: Lender,
    /// For the scene line and per-turn context, which are personal.
    pub of_session: Lender,
}

impl Projector {
    /// `attempt` is by default the last.
    fn recording_of(
        &self,
        turn: &Arc<RecordedTurn>,
        call: usize,
        attempt: Option<usize>,
    ) -> Lender {
        let attempt = attempt.unwrap_or(turn.calls.get(call.checked_sub(1)?)?.attempts.len());
        let signs = Vec::from_iter(turn.layout.map(Sign::Recording));
        let rules = &detect(&signs).rules.prompt;
        let count_own_rules = || {
            let files = rules.files_read(&self.snapshot.workspace.bootstrap);
            own_rules(&bootstrap(&files, rules.scoping(turn.scene), None).text())
        };
        self.conversation.recordings.get(
            turn,
            AttemptRef { call, attempt },
            rules,
            &count_own_rules,
        )
    }

    pub(super) fn recording(&self, at: CallRef) -> Lender {
        self.recorded_attempt(at, None)
    }

    pub(super) fn recorded_attempt(&self, at: CallRef, attempt: Option<usize>) -> Lender {
        self.recording_of(self.conversation.turns.get(at.turn)?.record.as_ref()?, at.call, attempt)
    }

    /// The turn's last recorded step of the conversation, if possible one that has tools.
    fn lender_in(&self, turn: &Arc<RecordedTurn>, rules: &RuleSet) -> Lender {
        if turn.layout != Some(rules.prompt.layout) {
            return None;
        }
        let usable =
            turn.calls.iter().enumerate().filter(|(_, call)| call.has_body() && !call.is_side_call);
        let (index, _) =
            usable.max_by_key(|(_, call)| call.has_tools).filter(|_| turn.parent.is_none())?;
        self.recording_of(turn, index + 1, None)
    }

    pub(super) fn newest_lender(
        &self,
        rules: &RuleSet,
        wanted: impl Fn(&RecordedTurn) -> bool,
    ) -> Lender {
        let newest_first = self.snapshot.recorded.turns.iter().rev();
        newest_first.filter(|turn| wanted(turn)).find_map(|turn| self.lender_in(turn, rules))
    }

    /// The stable parts that only the bot has, as name and text, in this call's recording and in
    /// the newest of another session of its scene. That session's key comes with them.
    pub fn prefix_and_peer(&self, at: CallRef) -> Option<([Prefix; 2], String)> {
        let own = self.recording(at)?;
        let peer = self.newest_lender(self.own_release(at.turn).rules, |turn| {
            turn.scene == own.turn.scene && turn.session_key != own.turn.session_key
        })?;
        let prefix = |recording: &Recording| {
            let tools = recording.body.tools.iter().map(|tool| {
                (format!("tool:{}", tool.name), crate::js::stringify(&tool.to_json("input_schema")))
            });
            // Files can change between two recordings, which says nothing about the sessions.
            let is_stable = |section: &Section| {
                section.rank.0 < Kind::Scene
                    && ![SCENE, BOOTSTRAP, GLOBAL].contains(&section.id.as_str())
            };
            tools
                .chain(
                    recording
                        .sections(Known::Recorded)
                        .filter(is_stable)
                        .map(|section| (section.id.clone(), section.text())),
                )
                .collect()
        };
        Some(([prefix(&own), prefix(&peer)], peer.turn.session_key.clone()))
    }

    pub fn has_recording_of(&self, scene: Option<Scene>, rules: &RuleSet) -> bool {
        self.newest_lender(rules, |turn| scene.is_none_or(|scene| turn.scene == scene)).is_some()
    }

    pub(super) fn lenders(&self, at: CallRef, scene: Scene, rules: &RuleSet) -> Lenders {
        let conversation = &self.conversation;
        let can_lend = |recording: &Arc<Recording>| {
            !conversation.is_side_call(at) && recording.turn.layout == Some(rules.prompt.layout)
        };
        let same_call = self.recording(at).filter(can_lend);
        let scene_changed = scene != conversation.scene(at.turn, &self.snapshot.workspace.config);
        let of_scene = same_call
            .clone()
            .filter(|_| !scene_changed)
            .or_else(|| self.newest_lender(rules, |turn| turn.scene == scene));
        let any = of_scene
            .clone()
            .or_else(|| same_call.clone())
            .or_else(|| self.newest_lender(rules, |_| true));
        let of_session = same_call.clone().or_else(|| {
            let (earlier, later) =
                conversation.turns.split_at((at.turn + 1).min(conversation.turns.len()));
            earlier
                .iter()
                .rev()
                .chain(later)
                .find_map(|turn| self.lender_in(turn.record.as_ref()?, rules))
        });
        Lenders { same_call, scene_changed, of_scene, any, of_session }
    }
}

fn is_personal(section: &Section) -> bool {
    section.rank.0 == Kind::Scene || section.id == SCENE
}

impl Lenders {
    pub fn shared_sections(&self) -> Option<Vec<Section>> {
        Some(
            self.any
                .as_ref()?
                .sections(Known::Borrowed)
                .filter(|section| !is_personal(section))
                .collect(),
        )
    }

    pub fn personal_sections(&self) -> Option<Vec<Section>> {
        let lender = self.of_session.as_ref()?;
        let mut sections: Vec<Section> =
            lender.sections(Known::Borrowed).filter(is_personal).collect();
        if self.scene_changed {
            let label = tr!(
                "from the original scene, {scene}",
                "来自原场景 {scene}",
                scene = lender.turn.scene
            );
            let blocks = sections.iter_mut().flat_map(|section| &mut section.blocks);
            blocks.for_each(|block| {
                block.marks.push(Mark::new(MarkKind::Unconfirmed, label.clone()))
            });
        }
        Some(sections)
    }
}
