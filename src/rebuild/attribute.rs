//! Showing a recording whole, with the origins and marks of the projection that explains it.

use super::provenance::explain_sources;
use super::recorded_system::{RecordedSystem, confirmed};
use super::request::{HistoryInfo, StartFrom};
use super::schema::schema_block;
use super::{Projector, Recorded, Request, WhatIf, WindowStart, project, recording_of, unsent};
use crate::model::{Block, Body, Diagnostic, Known, MarkKind, Model, Part, SdkMessage, SdkRole};
use crate::recording::{RawBody, Recording};
use crate::sdk::as_carried;
use crate::text::tr;
use crate::zhin::bridge;
use std::borrow::Cow;
use std::mem::discriminant;

/// `projected` is the call's projection under `what_if`, which must change nothing.
pub fn recorded(
    projector: &Projector,
    projected: &Request,
    attempt: Option<usize>,
    what_if: &WhatIf,
) -> Option<Request> {
    let at = projected.at;
    let recording = recording_of(projector, at, attempt)?;
    let call = projector.conversation.recorded_call(at)?;
    let sending = call.attempts.get(recording.attempt - 1)?;
    let rules = projected.release.rules;
    let mut projected = Cow::Borrowed(projected);
    if projected.history.start_from == StartFrom::Replay && !call.is_side_call {
        let as_recorded = WhatIf { window: Some(WindowStart::AsRecorded), ..what_if.clone() };
        projected = Cow::Owned(project(projector, at, &as_recorded));
    }

    let system = RecordedSystem::of(&recording, &projected);
    let mut body = body_as_recorded(&recording);
    let is_explained = !call.is_side_call && attribute_body(&mut body, &recording.raw, &projected);
    bridge::label_tools(&mut body.tools);
    bridge::label_messages(&mut body.messages, projector.first_own_row(at.turn, rules));

    let mut other_blocks = system.blocks;
    if let Some(schema) = &body.output_schema {
        other_blocks.push(schema_block(schema, Known::Recorded, recording.origin.clone()));
    }
    let mut history = HistoryInfo { budget: projected.history.budget, ..HistoryInfo::default() };
    if is_explained {
        other_blocks.extend(
            projected.blocks.iter().filter(|block| block.has_mark(MarkKind::WindowEdge)).cloned(),
        );
        history = projected.history.clone();
    }
    let mut blocks = bridge::request_blocks(&body, other_blocks, &rules.history);
    explain_sources(projector, &mut blocks, projected.scene, rules);

    if let RawBody::SdkInput(_) = recording.raw {
        let model = Model {
            format: recording.format().or(projected.model.format),
            id: call.model.clone(),
            ..projected.model.clone()
        };
        unsent::withhold_dropped(&mut blocks, &body, &model);
    }
    let mut notices = projected.notices.clone();
    notices.retain(|notice| notice.message != unsent::split_warning());
    notices.extend(unsent::mark_split_characters(&mut blocks));
    if call.is_side_call {
        notices.push(Diagnostic::note(tr!(
            "this looks like a side call, such as compaction or a progress summary",
            "这看起来是一次旁路调用，例如压缩或进度摘要"
        )));
    }
    let format = match recording.raw {
        RawBody::SdkInput(_) => recording.format(),
        RawBody::Http { writers, .. } => Some(writers.given(projected.model.format)),
    };
    let is_last_attempt = recording.attempt == call.attempts.len();
    Some(Request {
        session_key: projected.session_key.clone(),
        turn_id: projected.turn_id.clone(),
        scene: projected.scene,
        release: projected.release,
        recorded: Some(Recorded {
            raw: recording.raw.clone(),
            format,
            attempt: recording.attempt,
            attempts: call.attempts.len(),
            sent_at: sending.sent_at,
            exchange: sending.exchange.clone(),
        }),
        messages: Vec::new(),
        facts: projected.facts.clone(),
        zone: projected.zone.clone(),
        provider: if is_last_attempt { projected.provider } else { None },
        model: Model {
            id: call.model.clone().or(projected.model.id.clone()),
            ..projected.model.clone()
        },
        prompt: system.prompt,
        bootstrap_text: system.bootstrap_text,
        skipped: system.skipped,
        at,
        history,
        notices,
        body,
        blocks,
    })
}

/// The body, with the recording as the origin of every part.
fn body_as_recorded(recording: &Recording) -> Body {
    let block =
        Block { known: Known::Recorded, origin: recording.origin.clone(), ..Block::default() };
    let mut body = recording.body.clone();
    for tool in &mut body.tools {
        tool.block = block.clone();
    }
    for part in body.messages.iter_mut().flat_map(|message| &mut message.parts) {
        part.block = block.clone();
    }
    body
}

/// Whether the projection explains any message.
fn attribute_body(body: &mut Body, raw: &RawBody, projected: &Request) -> bool {
    match raw {
        RawBody::SdkInput(_) => {
            attribute_messages(&mut body.messages, projected.body.sent_messages().collect())
        }
        RawBody::Http { .. } => attribute_messages(
            &mut body.messages,
            as_carried(&projected.body, &projected.model).iter().collect(),
        ),
    }
}

fn attribute_messages(recorded: &mut [SdkMessage], projected: Vec<&SdkMessage>) -> bool {
    if recorded.len() == projected.len()
        && recorded.iter().zip(&projected).all(|(a, b)| a.role == b.role)
    {
        for (message, projected) in recorded.iter_mut().zip(&projected) {
            attribute_parts(message, projected);
        }
        return !recorded.is_empty();
    }
    let gists: Vec<(SdkRole, String)> = projected.iter().map(|message| gist(message)).collect();
    let mut next = 0;
    for message in recorded {
        let wanted = gist(message);
        if let Some(at) = (next..projected.len()).find(|&at| gists[at] == wanted) {
            attribute_parts(message, projected[at]);
            next = at + 1;
        }
    }
    next > 0
}

/// Headers depend on the window, so a message is recognised by its role and its last line.
fn gist(message: &SdkMessage) -> (SdkRole, String) {
    let first = message.sent_parts().next().map(Part::shown_text).unwrap_or_default();
    (message.role.clone(), first.lines().next_back().unwrap_or_default().to_owned())
}

fn attribute_parts(message: &mut SdkMessage, projected: &SdkMessage) {
    let mut own_parts = projected.sent_parts().peekable();
    for part in &mut message.parts {
        let Some(own) =
            own_parts.next_if(|own| discriminant(&own.kind) == discriminant(&part.kind))
        else {
            continue;
        };
        let text = part.shown_text();
        part.block = confirmed(&own.block, &part.block);
        if part.block.text != text {
            part.block.counted = None;
            part.block.set_text(text);
        }
    }
    let (Some(first), Some(first_projected)) = (message.parts.first_mut(), projected.parts.first())
    else {
        return;
    };
    if first.block.group.is_none() {
        first.block.group.clone_from(&first_projected.block.group);
    }
    for unsent in &projected.parts {
        if !unsent.block.is_sent() && unsent.block.known == Known::Rebuilt {
            first.block.marks.extend(unsent.block.marks.iter().cloned());
        }
    }
}
