//! A project folder's files, as read at one moment.

use super::{Config, Diagnostic, Severity};
use crate::text::{Text, text, tr};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    /// Relative to the project where the file is inside it, with forward slashes.
    pub path: String,
    /// As Node reads it: UTF-8, with U+FFFD for bad bytes.
    pub text: String,
    /// In epoch milliseconds.
    pub saved_at: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skill {
    /// Its folder's name.
    pub name: String,
    pub file: SourceFile,
    /// The first heading, else the name.
    pub title: Located,
    /// The front matter's description, else the title.
    pub description: Located,
    /// Why a release that reads front matter refuses the skill.
    pub refusal: Option<IgnoredFile>,
    pub keywords: Vec<String>,
    /// The kinds of chat that it is for; none means all.
    pub scopes: Vec<String>,
    /// It depends on the sender's permissions, the bot's role or a specialist agent.
    pub is_conditional: bool,
}

/// A text, and the line of its file that it stands on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located {
    pub text: String,
    pub line: u32,
}

/// A file that its author meant for Zhin, and that Zhin will not read, or will misread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IgnoredFile {
    pub path: String,
    pub line: u32,
    pub cause: Text,
    pub fix: Text,
    pub fault: FileFault,
}

/// What Zhin does with an ignored file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileFault {
    Unread,
    /// Zhin sends garbled text, which is worse than sending none.
    Garbled,
    /// A skill's `scopes` has a word that Zhin refuses.
    UnknownScope,
}

/// A file that exists and could not be read, so that nothing is known of its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnreadableFile {
    pub path: String,
    pub line: u32,
    pub cause: Text,
}

/// A file whose text at an earlier revision is unknown, so that a change to it would go unseen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Uncompared {
    pub path: String,
    pub severity: Severity,
    pub cause: Text,
    pub fix: Text,
}

impl Uncompared {
    pub fn diagnostic(&self) -> Diagnostic {
        let message = text!("{cause}; {fix}", cause = self.cause, fix = self.fix);
        Diagnostic { severity: self.severity, message }
    }
}

/// The bot's config and prompt files.
#[derive(Clone, Default, PartialEq)]
pub struct Workspace {
    pub root: PathBuf,
    /// The `NAME` of the `.env.NAME` that was read.
    pub environment: String,
    pub config: Config,
    /// From every config and `.env` file in the folder, whether Zhin reads it or not.
    pub secrets: Vec<Secret>,
    /// `SOUL.md`, `AGENTS.md`, `BOT.md` and `TOOLS.md`: those that exist, in that order. No release
    /// reads all four.
    pub bootstrap: Vec<SourceFile>,
    /// Global context, by absolute path.
    pub global: Vec<SourceFile>,
    /// `prompts/orchestrator*.md`.
    pub prompts: Vec<SourceFile>,
    pub skills: Vec<Skill>,
    pub ignored: Vec<IgnoredFile>,
    pub unreadable: Vec<UnreadableFile>,
    /// The config may name these in place of a provider.
    pub tapped_ports: Vec<super::TappedPort>,
    /// Installed AI SDK packages and their versions.
    pub sdk_versions: Vec<(String, String)>,
    /// The installed version of `@zhin.js/agent`.
    pub agent_version: Option<String>,
    /// The config could not be read, so `config` is the last good one, or the defaults.
    pub config_is_broken: bool,
    /// The folder has vanished, and this is what it held last.
    pub is_gone: bool,
    /// It came in an export, which `root` names. None of its files is on this machine.
    pub is_exported: bool,
    /// A second config file, which the newest Zhin refuses to start with.
    pub rival_config: Option<&'static str>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Workspace {
    pub fn as_gone(&self) -> Self {
        let message = tr!(
            "{root} was moved or deleted; this is what it held last",
            "{root} 已被移动或删除；这里显示的是它最后的内容",
            root = self.root
        );
        Self {
            is_gone: true,
            config_is_broken: true,
            diagnostics: vec![Diagnostic::error(message)],
            ..self.clone()
        }
    }

    pub fn nothing_here(&self) -> Text {
        tr!(
            "no Zhin project in {root} or above it: no config, AGENTS.md, database or traces. Name one with --cwd, or try `zhin-inspect demo`",
            "{root} 及其上级目录中没有 Zhin 项目：没有配置、AGENTS.md、数据库或轨迹。请用 --cwd 指定，或试试 `zhin-inspect demo`",
            root = self.root
        )
    }

    /// Nothing in the folder is Zhin's.
    pub fn is_empty(&self) -> bool {
        self.config.file.is_none()
            && self.bootstrap.is_empty()
            && self.ignored.is_empty()
            && self.diagnostics.is_empty()
            && self.skills.is_empty()
    }
}

/// A value that must never be shown.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Secret {
    pub value: String,
    /// The variable that holds it, which a message may name in its place.
    pub variable: Option<String>,
    /// Its name says that it is a secret. Others are only long, and may be ordinary text.
    pub is_named: bool,
}
