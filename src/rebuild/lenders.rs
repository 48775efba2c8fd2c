//! Which recording lends each part that only the running bot has.

use super::call_ref::CallRef;
use super::rebuilder::Rebuilder;
use crate::model::{Known, Mark, MarkKind, RecordedTurn, Scene};
use crate::recording::{AttemptRef, Recording};
use crate::text::tr;
use crate::zhin::prompt::bootstrap::bootstrap;
use crate::zhin::prompt::section::{Kind, SCENE, Section};
use crate::zhin::prompt::split::own_rules;
use crate::zhin::release::{RuleSet, Sign, detect};
use std::sync::Arc;

type Lender = Option<Arc<Recording>>;

/// The recordings that lend a rebuild the parts that only the running bot has.
#[derive(Default)]
pub struct Lenders {
    pub same_call: Lender,
    /// The scene on view is not the turn's own.
    pub scene_changed: bool,
    /// For tools and their index: the same call, else the chat's nearest of the scene, else any chat's newest.
    pub of_scene: Lender,
    /// For sections and the output schema: that one, else any.
    pub any: Lender,
    /// For the scene line and per-turn context, which are personal.
    pub of_session: Lender,
}

impl Lenders {
    pub fn find(rebuilder: &Rebuilder, at: CallRef, scene: Scene, rules: &RuleSet) -> Self {
        let conversation = &rebuilder.conversation;
        let can_lend = |recording: &Arc<Recording>| {
            !conversation.is_side_call(at) && recording.turn.layout == Some(rules.prompt.layout)
        };
        let same_call = recording_of(rebuilder, at, None).filter(can_lend);
        let scene_changed = scene != conversation.scene(at.turn, &rebuilder.workspace().config);
        let nearest_in_session = |is_wanted: &dyn Fn(&RecordedTurn) -> bool| {
            let later = conversation.past_turns().filter(|(other, _)| *other > at.turn);
            let nearest = conversation.turns_back_from(at.turn).chain(later.map(|(_, turn)| turn));
            let own = conversation.record(at.turn);
            let records =
                nearest.filter_map(|turn| turn.record.as_ref()).filter(|record| is_wanted(record));
            records.filter_map(|record| lender_in(rebuilder, record, rules)).find(|lender| {
                !lender.is_exceptional()
                    || lender.turn.is_scheduled
                    || own.is_some_and(|own| Arc::ptr_eq(own, &lender.turn))
            })
        };
        // Tools are loaded for one session, and a plugin can be turned off in one chat.
        let nearest_in = |scene: Scene| {
            let is_in_scene = |turn: &RecordedTurn| turn.scene == scene;
            nearest_in_session(&is_in_scene)
                .or_else(|| newest_lender(rebuilder, rules, is_in_scene))
        };
        let of_scene = same_call.clone().filter(|_| !scene_changed).or_else(|| nearest_in(scene));
        // In a chat that many share, the master gets at least what the others get.
        let of_scene = of_scene.or_else(|| {
            let plain = Some(Scene { master: false, ..scene })
                .filter(|_| scene.master && scene.is_shared())?;
            let own = same_call.clone().filter(|recording| recording.turn.scene == plain);
            own.or_else(|| nearest_in(plain))
        });
        let any = of_scene
            .clone()
            .or(same_call.clone())
            .or_else(|| newest_lender(rebuilder, rules, |_| true));
        let of_session = same_call.clone().or_else(|| nearest_in_session(&|_| true));
        Self { same_call, scene_changed, of_scene, any, of_session }
    }

    pub fn shared_sections(&self) -> Option<Vec<Section>> {
        let sections = self.any.as_ref()?.sections(Known::Borrowed);
        Some(sections.filter(|section| !is_personal(section)).collect())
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
            for block in sections.iter_mut().flat_map(|section| &mut section.blocks) {
                block.marks.push(Mark::new(MarkKind::Unconfirmed, label.clone()));
            }
        }
        Some(sections)
    }
}

fn is_personal(section: &Section) -> bool {
    section.rank.kind == Kind::Scene || section.id == SCENE
}

/// `attempt` is by default the last.
pub fn recording_of(rebuilder: &Rebuilder, at: CallRef, attempt: Option<usize>) -> Lender {
    read(rebuilder, rebuilder.conversation.record(at.turn)?, at.call, attempt)
}

fn read(
    rebuilder: &Rebuilder,
    turn: &Arc<RecordedTurn>,
    call: usize,
    attempt: Option<usize>,
) -> Lender {
    let last_attempt = turn.calls.get(call.checked_sub(1)?)?.attempts.len();
    let at = AttemptRef { call, attempt: attempt.unwrap_or(last_attempt) };
    let signs = Vec::from_iter(turn.layout.map(Sign::Recording));
    let rules = &detect(&signs).rules.prompt;
    let count_own_rules = || {
        let files = rules.files_read(&rebuilder.snapshot.workspace.bootstrap);
        own_rules(&bootstrap(&files, rules.scoping(turn.scene), None).text())
    };
    rebuilder.recordings.get(turn, at, rules, &count_own_rules)
}

/// The turn's last recorded step of the conversation, if possible one that has tools.
fn lender_in(rebuilder: &Rebuilder, turn: &Arc<RecordedTurn>, rules: &RuleSet) -> Lender {
    if turn.layout != Some(rules.prompt.layout) || turn.parent.is_some() {
        return None;
    }
    let usable = (1..).zip(&turn.calls).filter(|(_, call)| call.has_body() && !call.is_side_call);
    let (call, _) = usable.max_by_key(|(_, call)| call.has_tools)?;
    read(rebuilder, turn, call, None)
}

/// The first recorded step of an ordinary turn of any session.
pub fn first_recording(rebuilder: &Rebuilder, turn: &Arc<RecordedTurn>) -> Lender {
    let place = turn.calls.iter().position(|call| call.has_body() && !call.is_side_call)?;
    read(rebuilder, turn, place + 1, None).filter(|recording| !recording.is_exceptional())
}

pub fn newest_lender(
    rebuilder: &Rebuilder,
    rules: &RuleSet,
    is_wanted: impl Fn(&RecordedTurn) -> bool,
) -> Lender {
    let newest_first = rebuilder.snapshot.recorded.lenders().iter().rev();
    let wanted = newest_first.filter(|turn| !turn.is_scheduled && is_wanted(turn));
    wanted
        .filter_map(|turn| lender_in(rebuilder, turn, rules))
        .find(|lender| !lender.is_exceptional())
}
