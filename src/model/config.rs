//! The settings of Zhin's config that bear on a request.

use super::{Bound, BudgetKey, Model};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Postgres,
    MySql,
}

/// How far a connection to a database is encrypted and checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tls {
    Off,
    /// Encrypt if the server can, without checking its certificate.
    #[default]
    Prefer,
    /// Encrypt, without checking the certificate.
    Require,
    /// Check who signed the certificate, but not whom it names.
    VerifyAuthority,
    Verify,
}

impl Tls {
    pub fn checks_signer(self) -> bool {
        matches!(self, Self::VerifyAuthority | Self::Verify)
    }
}

/// Where a PostgreSQL or MySQL server is, and how to log in.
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
    /// The client's certificate and its key, given in the same way.
    pub identity: Option<(String, String)>,
    /// PostgreSQL's start-up options, such as `-c search_path=zhin`.
    pub options: Option<String>,
}

/// Where the bot stores its sessions.
#[derive(Clone, PartialEq, Eq)]
pub enum Database {
    Sqlite(PathBuf),
    Server(Server),
    /// A store that cannot be read, with the reason.
    Unreadable(crate::text::Text),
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

/// A part of `historyTokens` that Zhin passes over.
#[derive(Clone, PartialEq)]
pub struct IgnoredBudget {
    /// Its dotted path.
    pub key: String,
    /// The value, as JSON.
    pub written: String,
    /// False if it is the key that is wrong.
    pub is_bad_value: bool,
}

/// Why Zhin refuses a config that can be read all the same.
#[derive(Clone, PartialEq)]
pub struct Refusal {
    pub line: u32,
    pub cause: crate::text::Text,
    pub fix: crate::text::Text,
}

/// What Zhin's config says, with Zhin's defaults where it is silent.
#[derive(Clone, PartialEq)]
pub struct Config {
    /// The file's name, if there is one.
    pub file: Option<String>,
    /// When the file was last saved, in epoch milliseconds.
    pub saved_at: Option<i64>,
    pub refusal: Option<Refusal>,
    pub has_providers: bool,
    /// `configVersion` is 2 or later.
    pub has_version: bool,
    pub has_knowledge_base: bool,
    pub has_output_schema: bool,
    pub uncounted: Vec<super::UncountedFeature>,
    /// A variable that the `database` block names is not set.
    pub has_database_gap: bool,
    pub compaction: CompactionConfig,
    /// The keys that bear on a request, with their variables filled in.
    pub shareable: serde_json::Value,
    /// The line of each key, by dotted path.
    pub lines: BTreeMap<String, u32>,
    /// A digest of each value as it is written, by dotted path, for telling which keys were edited.
    pub digests: BTreeMap<String, u64>,
    /// `None` is Zhin's default file.
    pub database: Option<Database>,
    pub model: Model,
    pub services: Vec<super::Service>,
    /// Those of the SDKs' own variables for an address that are set, such as `OPENAI_BASE_URL`.
    pub address_variables: BTreeMap<&'static str, String>,

    /// The variable that sends Zhin's calls through a proxy, and its value.
    pub proxy: Option<(&'static str, String)>,
    pub nickname: String,
    pub budgets: BTreeMap<BudgetKey, Bound>,
    pub ignored_budgets: Vec<IgnoredBudget>,
    pub max_messages: Bound,
    pub row_limit: usize,
    pub system_prompt_cap: Bound,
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
            refusal: None,
            has_providers: false,
            has_version: false,
            has_knowledge_base: false,
            has_output_schema: false,
            uncounted: Vec::new(),
            has_database_gap: false,
            compaction: CompactionConfig::default(),
            shareable: serde_json::Value::Null,
            lines: BTreeMap::new(),
            digests: BTreeMap::new(),
            database: None,
            model: Model::default(),
            services: Vec::new(),
            address_variables: BTreeMap::new(),

            proxy: None,
            nickname: "Zhin".into(),
            budgets: BTreeMap::new(),
            ignored_budgets: Vec::new(),
            max_messages: Bound::Unlimited,
            row_limit: 80,
            system_prompt_cap: Bound::AtMost(100_000),
            always_loaded: Vec::new(),
            replaces_resident: false,
            context_paths: Vec::new(),
            masters: Vec::new(),
        }
    }
}

impl Config {
    pub fn budget(&self, key: BudgetKey) -> Bound {
        self.budgets.get(&key).copied().unwrap_or(key.default_budget())
    }
}

pub const BUDGET_KEY: &str = "ai.context.historyTokens";
