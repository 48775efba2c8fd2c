//! The settings of Zhin's config that bear on a request.

use super::{Model, Scene};
use crate::js;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Postgres,
    MySql,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tls {
    Off,
    /// Encrypt if the server can, without checking its certificate.
    #[default]
    Prefer,
    /// Encrypt, without checking the certificate.
    Require,
    Verify,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Server {
    pub dialect: Dialect,
    pub host: String,
    pub port: u16,
    pub user: Option<String>,
    pub password: Option<String>,
    pub database: Option<String>,
    pub tls: Tls,
    /// A certificate authority: the path of a PEM file, or its text.
    pub authority: Option<String>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Database {
    Sqlite(PathBuf),
    Server(Server),
    /// A store that cannot be read, with the reason.
    Unreadable(crate::say::Text),
}

/// `ai.agent.compaction`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CompactionConfig {
    pub enabled: bool,
    pub auto: bool,
    pub keep_recent_tokens: usize,
    pub min_keep_count: usize,
}

impl Default for CompactionConfig {
    fn default() -> Self {
        Self { enabled: true, auto: true, keep_recent_tokens: 20_000, min_keep_count: 2 }
    }
}

#[derive(Clone, PartialEq)]
pub struct Config {
    /// The file's name, if there is one.
    pub file: Option<String>,
    /// When the file was last saved, in epoch milliseconds.
    pub saved_at: Option<i64>,
    pub has_providers: bool,
    pub compaction: CompactionConfig,
    /// The line of each key, by dotted path.
    pub lines: BTreeMap<String, u32>,
    /// `None` is Zhin's default file.
    pub database: Option<Database>,
    pub model: Model,
    pub nickname: String,
    pub history_tokens: Value,
    pub max_messages: Option<usize>,
    pub row_limit: usize,
    pub system_prompt_cap: usize,
    pub always_loaded: Vec<String>,
    pub replaces_resident: bool,
    pub context_paths: Vec<String>,
    pub masters: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            file: None,
            saved_at: None,
            has_providers: false,
            compaction: CompactionConfig::default(),
            lines: BTreeMap::new(),
            database: None,
            model: Model::default(),
            nickname: "Zhin".into(),
            history_tokens: Value::Null,
            max_messages: None,
            row_limit: 80,
            system_prompt_cap: 100_000,
            always_loaded: Vec::new(),
            replaces_resident: false,
            context_paths: Vec::new(),
            masters: Vec::new(),
        }
    }
}

impl Config {
    /// The history budget in tokens; 0 is no limit.
    pub fn budget(&self, scene: Scene) -> usize {
        let (key, default) = scene.budget_key();
        let all = &self.history_tokens;
        parse_budget(if all.is_object() { &all[key] } else { all }).unwrap_or(default)
    }
}

/// One `historyTokens` value, or `None` where Zhin would use the default.
pub fn parse_budget(value: &Value) -> Option<usize> {
    let tokens = match value {
        Value::String(text) if js::units(text) <= 32 => {
            let text: String = text.chars().filter(|&c| !js::is_space(c)).collect();
            let digits = text.strip_suffix(['k', 'K']);
            let decimal = digits.unwrap_or(&text);
            let is_decimal = decimal
                .split('.')
                .all(|part| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit()));
            decimal.parse::<f64>().ok().filter(|_| is_decimal)?
                * if digits.is_some() { 1000.0 } else { 1.0 }
        }
        _ => value.as_f64()?,
    };
    (tokens >= 0.0).then_some(tokens as usize)
}
