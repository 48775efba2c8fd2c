//! Which recording lends each part that only the running bot has.

use super::Projector;
use super::prompt::bootstrap::bootstrap;
use super::prompt::section::{BOOTSTRAP, GLOBAL, Kind, SCENE, Section};
use super::prompt::split::own_rules;
use super::recording::Recording;
use crate::model::{CallRef, Known, Mark, MarkKind, Scene, TurnTrace};
use crate::say::tr;
use std::sync::Arc;

type Lender = Option<Arc<Recording>>;

/// The id and the text of each part, in the order sent.
type Prefix = Vec<(String, String)>;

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
    pub(super) fn recording_of(&self, turn: &Arc<TurnTrace>, call: usize) -> Lender {
        let rules = || {
            own_rules(&bootstrap(&self.snapshot.workspace.bootstrap, Some(turn.scene), None).text())
        };
        self.conversation.recordings.get(turn, call, rules)
    }

    pub(super) fn recording(&self, at: CallRef) -> Lender {
        self.recording_of(self.conversation.turns.get(at.turn)?.trace.as_ref()?, at.call)
    }

    /// The turn's last recorded step of the conversation, if possible one that has tools.
    fn lender_in(&self, turn: &Arc<TurnTrace>) -> Lender {
        let usable = turn
            .calls
            .iter()
            .enumerate()
            .filter(|(_, call)| call.body.is_some() && !call.is_side_call);
        let (index, _) =
            usable.max_by_key(|(_, call)| call.has_tools).filter(|_| turn.parent.is_none())?;
        self.recording_of(turn, index + 1)
    }

    pub(super) fn newest_lender(&self, wanted: impl Fn(&TurnTrace) -> bool) -> Lender {
        self.snapshot
            .traces
            .turns
            .iter()
            .rev()
            .filter(|turn| wanted(turn))
            .find_map(|turn| self.lender_in(turn))
    }

    /// The stable parts that only the bot has, as name and text, in this call's recording and in
    /// the newest of another session of its scene. That session's key comes with them.
    pub fn prefix_and_peer(&self, at: CallRef) -> Option<([Prefix; 2], String)> {
        let own = self.recording(at)?;
        let peer = self.newest_lender(|turn| {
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

    pub fn has_recording_of(&self, scene: Option<Scene>) -> bool {
        self.newest_lender(|turn| scene.is_none_or(|scene| turn.scene == scene)).is_some()
    }

    pub(super) fn lenders(&self, at: CallRef, scene: Scene) -> Lenders {
        let conversation = &self.conversation;
        let same_call = self.recording(at).filter(|_| !conversation.is_side_call(at));
        let scene_changed = scene != conversation.scene(at.turn, &self.snapshot.workspace.config);
        let of_scene = same_call
            .clone()
            .filter(|_| !scene_changed)
            .or_else(|| self.newest_lender(|turn| turn.scene == scene));
        let any =
            of_scene.clone().or_else(|| same_call.clone()).or_else(|| self.newest_lender(|_| true));
        let of_session = same_call.clone().or_else(|| {
            let (earlier, later) =
                conversation.turns.split_at((at.turn + 1).min(conversation.turns.len()));
            earlier.iter().rev().chain(later).find_map(|turn| self.lender_in(turn.trace.as_ref()?))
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
