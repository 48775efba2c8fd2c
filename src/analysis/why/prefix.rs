//! The finding about a prefix that two sessions of one scene could share in a cache, and do not.

use super::case::Case;
use crate::analysis::{Finding, Topic};
use crate::js;
use crate::model::{Area, Block, BlockId, Known, MarkKind, RecordedTurn};
use crate::project::{newest_lender, recording_of};
use crate::recording::Recording;
use crate::say::tr;
use crate::zhin::prompt::section::{BOOTSTRAP, GLOBAL, Kind, SCENE, block_id};
use crate::zhin::release::Setting;

/// A part that only the running bot has, and that should be the same in every session.
#[derive(PartialEq)]
struct StablePart {
    id: BlockId,
    text: String,
}

pub fn findings(case: &Case) -> Vec<Finding> {
    // Without it, the remedy for tools that differ is not to be had.
    if !case.rules.has(Setting::AlwaysLoadedMode) {
        return Vec::new();
    }
    Vec::from_iter(unstable_prefix(case))
}

/// In the order sent.
fn stable_parts(recording: &Recording) -> Vec<StablePart> {
    let mut parts = Vec::new();
    for tool in &recording.body.tools {
        parts.push(StablePart {
            id: BlockId::Tool(tool.name.clone()),
            text: js::stringify(&tool.to_json("input_schema")),
        });
    }
    for section in recording.sections(Known::Recorded) {
        // Files can change between two recordings, which says nothing about the sessions.
        if section.rank.kind < Kind::Scene
            && ![SCENE, BOOTSTRAP, GLOBAL].contains(&section.id.as_str())
        {
            parts.push(StablePart { id: block_id(&section.id), text: section.text() });
        }
    }
    parts
}

/// It costs cache hits, not tokens, so it has no saving.
fn unstable_prefix(case: &Case) -> Option<Finding> {
    let projector = &case.inspector.projector;
    let first = case.calls.first()?;
    let recording = recording_of(projector, first.at, None)?;
    let is_peer = |turn: &RecordedTurn| {
        turn.scene == recording.turn.scene && turn.session_key != recording.turn.session_key
    };
    let peer_recording =
        newest_lender(projector, projector.own_release(first.at.turn).rules, is_peer)?;
    let own = stable_parts(&recording);
    let peer = stable_parts(&peer_recording);
    let index = (0..own.len()).find(|&index| own.get(index) != peer.get(index))?;
    let own_id = &own[index].id;
    let missing_here = peer.get(index).filter(|part| own.iter().all(|other| other.id != part.id));
    let id = missing_here.map_or(own_id, |part| &part.id);
    let is_of_part = |block: &Block| {
        block.id == *own_id || block.section().is_some_and(|section| block_id(section) == *own_id)
    };
    let from = first.blocks.iter().position(is_of_part)?;
    let uncached = first.blocks[from..].iter().take_while(|block| {
        block.area <= Area::System && !block.has_mark(MarkKind::CacheBreakpoint)
    });
    let message = tr!(
        "the stable prefix differs from that of {peer} at {part}, so {n} tokens cannot share its cache",
        "稳定前缀从 {part} 起与 {peer} 不同，因此有 {n} tokens 无法共用缓存",
        peer = peer_recording.turn.session_key,
        part = id.label(),
        n = uncached.map(|block| block.tokens).sum::<usize>()
    );
    let fix = match id {
        BlockId::Tool(_) => tr!(
            "add a tool that many sessions load to alwaysLoadedTools, so that all of them have it",
            "把许多会话都会加载的工具加入 alwaysLoadedTools，让所有会话保持一致"
        ),
        _ => tr!(
            "move what varies by chat or time into a section of kind scene",
            "把随会话或时间变化的内容移到 scene 类别的章节"
        ),
    };
    Some(
        Finding::new(Topic::UnstablePrefix, message, fix)
            .at_block(first.at.call, &first.blocks[from]),
    )
}
