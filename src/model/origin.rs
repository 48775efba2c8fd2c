//! Where a text came from.

use crate::text::{Text, shown, text, tr};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    File {
        path: String,
        line: u32,
    },
    Row(i64),
    Summary,
    Recording {
        turn_id: String,
        call: usize,
        capture: Option<CapturePlace>,
    },
    Draft,
    /// Written by one of Zhin's rules.
    #[default]
    Zhin,
}

impl Origin {
    pub fn label(&self) -> Text {
        match self {
            Self::File { path, line } => text!("{path}:{line}", path = path, line = line),
            Self::Row(id) => tr!("row {id}", "记录 #{id}", id = id),
            Self::Summary => tr!("stored summary", "已存摘要"),
            Self::Recording { capture: Some(place), .. } => place.label(),
            Self::Recording { turn_id, call, capture: None } => {
                tr!(
                    "trace {id} call {call}",
                    "轨迹 {id} 第 {call} 次调用",
                    id = short_id(turn_id),
                    call = call
                )
            }
            Self::Draft => tr!("draft", "草稿"),
            Self::Zhin => text!("Zhin"),
        }
    }

    pub fn row(&self) -> Option<i64> {
        if let Self::Row(id) = self { Some(*id) } else { None }
    }
}

/// A turn's id. One that we made up says nothing about the user.
pub fn turn_label(turn_id: &str) -> Text {
    let is_numbered = turn_id.split_once(':').is_some_and(|(kind, number)| {
        matches!(kind, "row" | "capture") && number.parse::<i64>().is_ok()
    });
    if turn_id == "next" || is_numbered { Text::own(turn_id.to_owned()) } else { shown(turn_id) }
}

/// A turn id as short as a user can still paste it: a UUID's first group.
pub fn short_id(turn_id: &str) -> Text {
    let is_uuid = turn_id.len() == 36 && turn_id.as_bytes()[8] == b'-';
    turn_label(if is_uuid { &turn_id[..8] } else { turn_id })
}

/// A line of a capture file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CapturePlace {
    #[serde(skip)]
    pub file: Arc<str>,
    /// Unknown while only the file's end has been read.
    pub line: Option<u32>,
}

impl CapturePlace {
    pub fn label(&self) -> Text {
        match self.line {
            Some(line) => text!("{file}:{line}", file = self.file, line = line),
            None => shown(&self.file),
        }
    }
}
