//! What the user asks of a projection.

use super::{Format, Scene};
use crate::say::{Text, tr};
use jiff::tz::TimeZone;
use serde_json::Value;
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    Scope,
    Strip,
    Window,
    Trim,
}

impl Rule {
    pub const ALL: [Self; 4] = [Self::Scope, Self::Strip, Self::Window, Self::Trim];

    pub fn name(self) -> &'static str {
        ["scope", "strip", "window", "trim"][self as usize]
    }

    pub fn removes(self) -> Text {
        match self {
            Self::Scope => tr!("sections scoped to other scenes", "限定给其他场景的章节"),
            Self::Strip => tr!("per-turn blocks of earlier turns", "以往各轮的单轮上下文"),
            Self::Window => tr!("messages before the window", "窗口之前的消息"),
            Self::Trim => tr!("ends of finished tool results", "已完成工具结果的尾部"),
        }
    }
}

/// Where the window's remembered start comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WindowStart {
    Recorded,
    /// Exactly where the recording starts, whatever the limits are now.
    AsRecorded,
    Replay,
    Cold,
    Row(i64),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Draft {
    Text(String),
    /// The whole unsaved turn, as Zhin messages.
    Messages(Vec<Value>),
}

impl Draft {
    pub fn typed(text: &str) -> Self {
        Self::Text(crate::js::import(text).into_owned())
    }
}

/// A change that a finding proposes, to be measured by projecting again.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// Keep this many units of a stored row's text.
    ShortenRow(i64, usize),
    /// Keep this many units of the per-turn block that has this text.
    ShortenTail(String, usize),
    /// Leave these lines out of a stored row, or else out of the per-turn blocks.
    DropLines(Option<i64>, Vec<String>),
    /// Leave out the output schema's descriptions.
    BareSchema,
    WithoutTools(Vec<String>),
    /// Leave out these rows of the turn, and send this tool from its first call on.
    SkipSteps {
        rows: Vec<i64>,
        resident: Option<String>,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub scene: Option<Scene>,
    pub budget: Option<usize>,
    /// 0 is no cap.
    pub max_messages: Option<usize>,
    pub window: Option<WindowStart>,
    pub without: BTreeSet<Rule>,
    pub draft: Option<Draft>,
    pub edit: Option<Edit>,
    pub zone: Option<TimeZone>,
    pub format: Option<Format>,
}

impl Settings {
    /// The same bot, with nothing changed.
    pub fn baseline(&self) -> Self {
        Self {
            zone: self.zone.clone(),
            format: self.format,
            draft: self.draft.clone(),
            ..Self::default()
        }
    }

    pub fn is_what_if(&self) -> bool {
        *self != self.baseline() || self.draft.is_some()
    }

    pub fn applies(&self, rule: Rule) -> bool {
        !self.without.contains(&rule)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SourceChoice {
    #[default]
    Auto,
    Recorded,
    Projected,
}

/// One model call of a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallRef {
    /// An index into the session's turns; one past the end is `next`.
    pub turn: usize,
    /// From 1.
    pub call: usize,
}
