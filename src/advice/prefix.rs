//! Findings about a part of the prompt that varies, and so keeps all that follows it out of the cache.

use super::case::{JudgedTurn, Precision};
use super::remedy::{Advice, Remedy};
use super::saving::{CallSaving, cached_tokens, saved_cost};
use crate::analysis::cache::prefix::shared_prefix;
use crate::analysis::diff::previous_request;
use crate::analysis::stability::{StablePart, stable_parts};
use crate::analysis::{Finding, Inspector, Topic};
use crate::measure::{CallRow, Label, Simulation, Size, digest, entry_of};
use crate::model::{
    Area, Block, RecordedTurn, Segment, SessionInfo, Snapshot, StoredSession, short_id,
};
use crate::rebuild::{CallRef, Rebuilder, Request, TurnName, first_recording};
use crate::recording::Recording;
use crate::text::{Text, tr};
use crate::zhin::prompt::section::{BOOTSTRAP, GLOBAL, UNRECOGNISED, block_id};
use crate::zhin::release::Setting;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

const MOST_PEERS: usize = 5;
/// Two forms of a section may be one edit.
const FEWEST_FORMS: usize = 3;

pub fn advice(case: &JudgedTurn) -> Vec<Advice> {
    // Without that setting, the remedy for tools that differ is not to be had.
    if !case.rules.has(Setting::AlwaysLoadedMode) || case.exactness == Precision::Summing {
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
fn peers(rebuilder: &Rebuilder, own: &Recording) -> Vec<Arc<Recording>> {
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
        rebuilder.snapshot.recorded.turns.iter().filter(is_peer).collect();
    turns.sort_by_key(|turn| turn.started_at.abs_diff(own.turn.started_at));
    let mut seen = std::collections::HashSet::new();
    turns.retain(|turn| seen.insert(&turn.session_key));
    turns.into_iter().take(MOST_PEERS).filter_map(|turn| first_recording(rebuilder, turn)).collect()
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

/// Another chat's recording as a request, with that chat's name.
fn request_of(inspector: &Inspector, recording: &Recording) -> Option<(Request, Text)> {
    let info = SessionInfo { key: recording.turn.session_key.clone(), ..SessionInfo::default() };
    let session = Arc::new(StoredSession { info, ..StoredSession::default() });
    let rebuilder = Rebuilder::new(Snapshot {
        session,
        sessions: Arc::default(),
        ..inspector.rebuilder.snapshot.clone()
    });
    let turn = rebuilder.conversation.find_turn(&TurnName::Id(recording.turn.id.clone())).ok()?;
    let name = entry_of(&rebuilder).name;
    let inspector = Inspector { rebuilder, attempt: None, ..inspector.clone() };
    Some((inspector.recorded(CallRef { turn, call: recording.call })?, name))
}

/// It costs cache hits, not tokens.
fn unstable_prefix(case: &JudgedTurn) -> Option<Finding> {
    let inspector = case.inspector;
    let recording = first_recording(
        &inspector.rebuilder,
        inspector.conversation().record(case.first.at.turn)?,
    )?;
    let peer = usual_peer(&recording, peers(&inspector.rebuilder, &recording))?;
    let peer_parts = own_parts(&peer);
    let own = own_parts(&recording);
    let part = own
        .iter()
        .find(|part| !peer_parts.contains(part))
        .or_else(|| peer_parts.iter().find(|part| !own.contains(part)))?;
    let request = inspector.recorded(CallRef { call: recording.call, ..case.first.at })?;
    let (peers, peer_name) = request_of(inspector, &peer)?;
    let prefix = shared_prefix(&peers, &request, &inspector.tokenizer);
    let block = request.block(&prefix.first_change?.block)?;
    let place = if block.area == Area::Tools { block.id.label() } else { part.label() };
    let message = tr!(
        "this chat's prompt differs from that of {peer} in \"{part}\": {shared} tokens are shared and {changed} are not (`diff --against {turn}`)",
        "本聊天的提示词在 {part} 处与 {peer} 不同：{shared} tokens 相同，{changed} 不同（`diff --against {turn}`）",
        peer = peer_name,
        part = place,
        shared = prefix.tokens,
        changed = request.total() - prefix.tokens,
        turn = short_id(&peer.turn.id)
    );
    let fix = match part.section {
        None => tr!(
            "a loaded tool stays until a restart; if many chats load it, put it in alwaysLoadedTools so that they share a cache",
            "加载过的工具会保留到重启；如果许多聊天都会加载它，请加入 alwaysLoadedTools 以共用缓存"
        ),
        Some(_) => varying_section_fix(),
    };
    let finding = Finding::new(Topic::UnstablePrefix, message, fix).at_block(recording.call, block);
    Some(Finding { cost: missed_hit_cost(case, &peers, block), ..finding.about(part.label()) })
}

fn varying_section_fix() -> Text {
    tr!(
        "in the plugin that adds it, move what varies out of the system prompt and send it with the message, as per-turn context; what is fixed for a chat goes in a section of kind `scene`",
        "请在添加它的插件里，把会变化的内容移出系统提示词，作为单轮上下文随消息发送；对一个聊天固定不变的内容放到 `scene` 类别的章节"
    )
}

/// What the turn's first call paid for tokens that a peer or its own call before had sent, but for this block.
fn missed_hit_cost(case: &JudgedTurn, peer: &Request, block: &Block) -> Option<f64> {
    let call = &case.calls[0];
    let size = call.size.as_ref()?;
    // Without any hit the cache may have expired, and then the block cost nothing.
    let cached = Some(cached_tokens(call, size)).filter(|&cached| cached > 0)?;
    let id = digest(&block.id);
    let shared_with =
        |other: &Request| size.with_part_last(id).shared_with(&Size::of(other).with_part_last(id));
    let previous = previous_request(case.inspector, call.at);
    let reachable = previous.iter().chain([peer]).map(shared_with).max()?;
    let saving =
        CallSaving { cached: -(reachable.checked_sub(cached)? as i64), ..CallSaving::default() };
    saved_cost(&case.calls[..1], &[saving], &case.inspector.rebuilder.snapshot)
}

/// A plugin's section whose text varies, and the period's rows with and without that.
pub struct CacheBreak {
    pub finding: Finding,
    pub as_sent: Vec<CallRow>,
    pub mended: Vec<CallRow>,
}

pub fn cache_breaks(simulation: &Simulation) -> Vec<CacheBreak> {
    let mut forms: BTreeMap<u64, (&Label, HashSet<u64>)> = BTreeMap::new();
    for size in simulation.as_sent.iter().filter(|row| row.is_step).flat_map(|row| &row.size) {
        for (part, label) in size.prompt.labelled_parts() {
            let is_a_plugins = label.id.holds_user_data() || label.id == block_id(UNRECOGNISED);
            if size.is_recorded && part.segment == Segment::System && is_a_plugins {
                forms.entry(part.id).or_insert((label, HashSet::new())).1.insert(part.content);
            }
        }
    }
    forms.retain(|_, (_, contents)| contents.len() >= FEWEST_FORMS);
    let mut breaks = Vec::new();
    for (id, (label, _)) in forms {
        let mut mended = simulation.as_sent.clone();
        for size in mended.iter_mut().flat_map(|row| &mut row.size) {
            *size = Arc::new(size.with_part_last(id));
        }
        let message = tr!(
            "{title} varies from turn to turn, so all that follows it misses the cache",
            "{title} 每轮都可能不同，因此其后的内容都无法命中缓存",
            title = label.title
        );
        let finding = Finding::new(Topic::UnstablePrefix, message, varying_section_fix())
            .about(label.title.clone());
        breaks.push(CacheBreak {
            finding: Finding { block: Some(label.id.clone()), ..finding },
            as_sent: simulation.bill(simulation.as_sent.clone()),
            mended: simulation.bill(mended),
        });
    }
    breaks
}
