//! The finding about a chat whose prompt starts otherwise than that of its peers.

use super::case::{Case, Measure};
use super::remedy::{Advice, Remedy};
use crate::analysis::diff::shared_prefix;
use crate::analysis::stability::{StablePart, stable_parts};
use crate::analysis::{Finding, Inspector, Topic};
use crate::model::{Area, RecordedTurn, SessionInfo, Snapshot, StoredSession, short_id, short_key};
use crate::rebuild::{CallRef, Projector, Request, TurnName, first_recording};
use crate::recording::Recording;
use crate::text::tr;
use crate::zhin::prompt::section::{BOOTSTRAP, GLOBAL};
use crate::zhin::release::Setting;
use std::sync::Arc;

const MOST_PEERS: usize = 5;

pub fn advice(case: &Case) -> Vec<Advice> {
    // Without that setting, the remedy for tools that differ is not to be had.
    if !case.rules.has(Setting::AlwaysLoadedMode) || case.measure == Measure::Summing {
        return Vec::new();
    }
    Vec::from_iter(
        unstable_prefix(case).map(|finding| Advice { finding, remedy: Remedy::default() }),
    )
}

/// Files can change between two recordings, which says nothing about the sessions.
fn own_parts(recording: &Recording) -> Vec<StablePart> {
    let mut parts = stable_parts(recording);
    parts.retain(|part| !matches!(part.section.as_deref(), Some(BOOTSTRAP | GLOBAL)));
    parts
}

/// Of each other session with this scene and model, the turn that is nearest in time.
fn peers(projector: &Projector, own: &Recording) -> Vec<Arc<Recording>> {
    let is_peer = |turn: &&Arc<RecordedTurn>| {
        let has_same_model = turn
            .calls
            .iter()
            .any(|call| call.has_body() && call.model.as_deref() == own.model_id());
        turn.scene == own.turn.scene
            && turn.session_key != own.turn.session_key
            && turn.parent.is_none()
            && has_same_model
    };
    let mut turns: Vec<&Arc<RecordedTurn>> =
        projector.snapshot.recorded.turns.iter().filter(is_peer).collect();
    turns.sort_by_key(|turn| turn.started_at.abs_diff(own.turn.started_at));
    let mut seen = std::collections::HashSet::new();
    turns.retain(|turn| seen.insert(&turn.session_key));
    turns.into_iter().take(MOST_PEERS).filter_map(|turn| first_recording(projector, turn)).collect()
}

/// A peer of the commonest form, unless that is this chat's own. Of two as common, the one that has
/// loaded more tools is the one that differs.
fn usual_peer(own: &Recording, peers: Vec<Arc<Recording>>) -> Option<Arc<Recording>> {
    let own_form = own_parts(own);
    let forms: Vec<Vec<StablePart>> = peers.iter().map(|peer| own_parts(peer)).collect();
    let standing = |form: &[StablePart], recording: &Recording| {
        let chats = forms.iter().chain([&own_form]).filter(|other| *other == form).count();
        (chats, std::cmp::Reverse(recording.body.tools.len()))
    };
    let others = peers.iter().zip(&forms).filter(|(_, form)| **form != own_form);
    let (peer, form) = others.max_by_key(|(peer, form)| standing(form, peer))?;
    let own_standing = standing(&own_form, own);
    let is_alone_among_equals = standing(form, peer) == own_standing && own_standing.0 == 1;
    (standing(form, peer) > own_standing || is_alone_among_equals).then(|| peer.clone())
}

fn request_of(inspector: &Inspector, recording: &Recording) -> Option<Request> {
    let info = SessionInfo { key: recording.turn.session_key.clone(), ..SessionInfo::default() };
    let session = Arc::new(StoredSession { info, ..StoredSession::default() });
    let projector = Projector::new(Snapshot {
        session,
        sessions: Arc::default(),
        ..inspector.projector.snapshot.clone()
    });
    let turn = projector.conversation.find_turn(&TurnName::Id(recording.turn.id.clone())).ok()?;
    Inspector { projector, attempt: None, ..inspector.clone() }
        .recorded(CallRef { turn, call: recording.call })
}

/// It costs cache hits, not tokens, so it has no saving.
fn unstable_prefix(case: &Case) -> Option<Finding> {
    let inspector = case.inspector;
    let recording = first_recording(
        &inspector.projector,
        inspector.conversation().record(case.first.at.turn)?,
    )?;
    let peer = usual_peer(&recording, peers(&inspector.projector, &recording))?;
    let peer_parts = own_parts(&peer);
    let own = own_parts(&recording);
    let part = own
        .iter()
        .find(|part| !peer_parts.contains(part))
        .or_else(|| peer_parts.iter().find(|part| !own.contains(part)))?;
    let request = inspector.recorded(CallRef { call: recording.call, ..case.first.at })?;
    let prefix = shared_prefix(&request_of(inspector, &peer)?, &request, &inspector.tokenizer);
    let block = request.block(&prefix.first_change?.block)?;
    let place = if block.area == Area::Tools { block.id.label() } else { part.label() };
    let message = tr!(
        "this chat's prompt differs from that of {peer} in {part}: {shared} tokens are shared and {changed} are not (`diff --against {turn}`)",
        "本会话的提示词在 {part} 处与 {peer} 不同：{shared} tokens 相同，{changed} 不同（`diff --against {turn}`）",
        peer = short_key(&peer.turn.session_key),
        part = place,
        shared = prefix.tokens,
        changed = request.total() - prefix.tokens,
        turn = short_id(&peer.turn.id)
    );
    let fix = match part.section {
        None => tr!(
            "a loaded tool stays until a restart; if many chats load it, put it in alwaysLoadedTools so that they share a cache",
            "加载过的工具会保留到重启；如果许多会话都会加载它，请加入 alwaysLoadedTools 以共用缓存"
        ),
        Some(_) => tr!(
            "move what varies by chat or time into a section of kind scene",
            "把随会话或时间变化的内容移到 scene 类别的章节"
        ),
    };
    Some(
        Finding::new(Topic::UnstablePrefix, message, fix)
            .at_block(recording.call, block)
            .about(part.label()),
    )
}
