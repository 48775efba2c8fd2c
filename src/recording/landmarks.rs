//! What a session's rows offer for a captured request to be tied to.

use super::capture::Digest;
use crate::model::{Config, RecordedTurn, Role, Row, Scene, StoredSession};
use crate::zhin::history::load::parse_row;
use crate::zhin::scene::scene_of;
use crate::zhin::turns::{Tree, stored_turns};
use serde_json::Value;

/// One stored or traced turn.
pub struct TurnLandmarks {
    pub id: String,
    pub session_key: String,
    pub scene: Scene,
    pub started_at: i64,
    pub ended_at: i64,
    /// The texts of its own message.
    pub messages: Vec<Digest>,
    pub previous_reply: Option<Digest>,
    /// Only for a session's last turn: the reply that the next one will follow.
    pub closing_reply: Option<Digest>,
    pub replies: usize,
    /// Each tool result's id, with the replies up to it.
    pub results: Vec<(String, usize)>,
}

pub struct SummaryLandmark {
    pub session_key: String,
    pub text: Digest,
    pub created_at: i64,
}

impl TurnLandmarks {
    pub fn of_session(session: &StoredSession, config: &Config) -> Vec<Self> {
        let rows = &session.rows;

        let tree = Tree::of(rows);
        let mut landmarks = Vec::new();
        for turn in stored_turns(rows, &tree) {
            let Some(Ok(own)) = turn.own_row().map(|row| parse_row(&rows[row])) else { continue };
            let speaker = own.meta.actor.as_ref().or(own.meta.extra_sender.as_ref());
            let above = turn
                .rows
                .first()
                .and_then(|&first| tree.parents[first])
                .and_then(|row| parse_row(&rows[row]).ok());
            let previous_reply = above.filter(|message| message.role == Role::Assistant);
            landmarks.push(Self {
                session_key: session.info.key.clone(),
                scene: scene_of(&session.info, speaker, config),
                started_at: turn.started_at,
                ended_at: turn
                    .rows
                    .iter()
                    .map(|&row| rows[row].timestamp)
                    .max()
                    .unwrap_or(turn.started_at),
                messages: own.texts().map(|block| Digest::of_message(&block.text)).collect(),
                previous_reply: previous_reply.map(|reply| Digest::of_message(&reply.text())),
                closing_reply: None,
                replies: turn.replies,
                results: results_of(turn.rows.iter().map(|&row| &rows[row])),
                id: turn.id,
            });
        }
        if let Some(last) = landmarks.last_mut()
            && let Some(row) = rows.iter().rfind(|row| row.role == Role::Assistant)
        {
            last.closing_reply = parse_row(row).ok().map(|reply| Digest::of_message(&reply.text()));
        }
        landmarks
    }

    /// For a turn that no store holds.
    pub fn of_trace(trace: &RecordedTurn) -> Self {
        Self {
            id: trace.id.clone(),
            session_key: trace.session_key.clone(),
            scene: trace.scene,
            started_at: trace.started_at,
            ended_at: trace.ended_at,
            messages: trace.trigger.iter().map(|text| Digest::of_message(text)).collect(),
            previous_reply: None,
            closing_reply: None,
            replies: 0,
            results: Vec::new(),
        }
    }
}

fn results_of<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<(String, usize)> {
    let mut results = Vec::new();
    let mut replies = 0;
    for row in rows {
        if row.role == Role::Assistant {
            replies += 1;
        }
        if row.role == Role::ToolResult
            && let Ok([id]) = crate::js::pick_fields(&row.payload, ["toolCallId"])
            && let Value::String(id) = crate::js::parse_raw(id)
        {
            results.push((id, replies));
        }
    }
    results
}
