//! The per-turn blocks behind the current message. Zhin does not store them.

use super::borrow::Lenders;
use crate::model::{
    Block, BlockSource, Content, Known, Mark, MarkKind, Message, Part, SdkMessage, TextBlock,
    UnknownPart, joined,
};
use crate::rebuild::replayer::Replayer;
use crate::recording::Recording;
use crate::text::tr;
use crate::zhin::history::strip::{is_tool_index, is_turn_catalog};
use crate::zhin::history::{is_user, media};
use crate::zhin::prompt::catalog::catalog_blocks;
use serde_json::{Value, json};
use std::sync::Arc;

pub fn unknown() -> Vec<TextBlock> {
    vec![TextBlock::unknown(UnknownPart::TurnContext)]
}

/// The last user message before any reply.
fn opening_message(turn: &mut [Message]) -> Option<&mut Message> {
    turn.iter_mut().take_while(|message| is_user(message)).last()
}

pub fn append(turn: &mut [Message], tail: Vec<TextBlock>) {
    if let Some(message) = opening_message(turn) {
        message.content.extend(tail.into_iter().map(Content::Text));
    }
}

fn current_message(recording: &Recording) -> Option<(&SdkMessage, usize)> {
    recording.body.messages.iter().rev().find_map(|message| Some((message, message.tail_start()?)))
}

/// The recorded tail, without the newlines that the bridge will add again.
fn recorded_tail(recording: &Recording) -> Option<Vec<TextBlock>> {
    let (message, start) = current_message(recording)?;
    let source = BlockSource::Borrowed(Arc::new(recording.origin.clone()));
    let blocks = message.parts[start..].iter().filter_map(|part| part.text()).enumerate().map(
        |(index, sent)| {
            let text = if index == 0 { sent.trim_start_matches('\n') } else { sent };
            let text = text
                .strip_suffix('\n')
                .filter(|rest| !rest.ends_with('\n') && !rest.is_empty())
                .unwrap_or(text);
            TextBlock { per_turn: true, source: source.clone(), ..TextBlock::plain(text) }
        },
    );
    Some(blocks.collect())
}

pub fn borrowed(lenders: &Lenders) -> Vec<TextBlock> {
    let recorded = lenders.of_session.as_deref().and_then(recorded_tail);
    if lenders.same_call.is_some() && !lenders.scene_changed {
        return recorded.unwrap_or_default();
    }
    let mut tail = recorded.unwrap_or_else(unknown);
    let place = tail.iter().position(|block| is_tool_index(&block.text)).unwrap_or(tail.len());
    tail.retain(|block| !is_tool_index(&block.text));
    let index = match lenders.of_scene.as_deref() {
        Some(lender) => {
            recorded_tail(lender).into_iter().flatten().find(|block| is_tool_index(&block.text))
        }
        None => Some(TextBlock::unknown(UnknownPart::ToolIndex)),
    };
    tail.splice(place..place, index);
    tail
}

/// Saving drops a message's media, so only the call's own recording shows that there was any.
pub fn restore_media(turn: &mut [Message], recording: &Recording) {
    let Some((recorded, tail_start)) = current_message(recording) else { return };
    let Some(message) = opening_message(turn) else { return };
    let parts = &recorded.parts[..tail_start];
    let placeholder = |text: &str| {
        let (kind, label) =
            text.strip_prefix("[Media unavailable: ")?.strip_suffix(']')?.split_once("; ")?;
        Some(json!({"type": kind, "data": {"alt": label}}))
    };
    let placeholders: Vec<Value> =
        parts.iter().filter_map(|part| placeholder(part.text()?)).collect();
    if !placeholders.is_empty() || parts.iter().any(Part::is_media) {
        Arc::make_mut(&mut message.meta).media = placeholders;
        lend_media(message, parts, recording);
    }
}

/// For a release that stores a message with its turn context, by which any recording of the turn
/// shows it again.
pub fn restore_media_behind_context(message: &mut Message, recording: Option<&Recording>) {
    let Some(stored) = message.texts().next().map(|block| block.text.to_string()) else { return };
    let recorded = recording.and_then(|recording| parts_of_message(&stored, recording));
    // A member can type what looks like a note, and then it was sent as typed.
    if recorded.is_none_or(|parts| parts[0].text() != Some(&stored)) {
        media::part_notes(message);
    }
    if let Some((parts, recording)) = recorded.zip(recording) {
        lend_media(message, parts, recording);
    }
}

/// The recorded text that is `stored` but for its notes, with the notes and media that follow it.
fn parts_of_message<'a>(stored: &str, recording: &'a Recording) -> Option<&'a [Part]> {
    let wanted = media::split_notes(stored).0;
    let is_attached = |part: &&Part| part.text().map_or(part.is_media(), media::is_note);
    recording.body.messages.iter().rev().find_map(|message| {
        let start = message.parts.iter().rposition(|part| {
            part.text().is_some_and(|text| media::split_notes(text).0 == wanted)
        })?;
        let attached = message.parts[start + 1..].iter().take_while(is_attached).count();
        Some(&message.parts[start..=start + attached])
    })
}

fn lend_media(message: &mut Message, parts: &[Part], recording: &Recording) {
    for part in parts.iter().filter(|part| part.is_media()) {
        let label = tr!("sent in this turn only, and never stored", "只在本轮发送，不会保存");
        let block = Block {
            known: Known::Borrowed,
            origin: recording.origin.clone(),
            marks: vec![Mark::new(MarkKind::Unstored, label)],
            ..Block::default()
        };
        Arc::make_mut(&mut message.meta).recorded_media.push(Part { block, ..part.clone() });
    }
}

/// The entries of the skills that are listed with each message come from today's files too.
pub fn rebuild_catalog(tail: &mut [TextBlock], replayer: &Replayer) {
    let workspace = replayer.projector.workspace();
    for block in tail.iter_mut().filter(|block| is_turn_catalog(&block.text)) {
        let rules = replayer.forms.catalog.as_recorded(&block.text, &workspace.skills);
        let recorded = Block { text: block.text.to_string(), ..Block::default() };
        block.set_text(&joined(&catalog_blocks(
            &recorded,
            workspace,
            replayer.what_if.scene,
            &rules,
        )));
    }
}
