//! The model that a request goes to, and the options of the call.

use crate::text::{Text, tr};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::sync::Arc;
use strum::{EnumString, IntoStaticStr, VariantArray};

/// The SDK package that writes a request's HTTP body.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    IntoStaticStr,
    EnumString,
    VariantArray,
    Serialize,
    Deserialize,
)]
#[strum(ascii_case_insensitive)]
pub enum Format {
    #[default]
    #[strum(to_string = "openai-compatible", serialize = "ollama", serialize = "cloudflare")]
    OpenAiCompatible,
    #[strum(to_string = "deepseek")]
    DeepSeek,
    #[strum(to_string = "openai-chat", serialize = "openai")]
    OpenAiChat,
    #[strum(to_string = "openai-responses")]
    OpenAiResponses,
    #[strum(to_string = "anthropic")]
    Anthropic,
    #[strum(to_string = "minimax")]
    MiniMax,
    #[strum(to_string = "google", serialize = "gemini")]
    Google,
}

/// The shape of an HTTP body. Several SDK packages can write one shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Chat,
    Responses,
    Anthropic,
    Gemini,
}

/// The formats that a captured body may be in, since several packages can write the same bytes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Writers {
    pub likeliest: Format,
    pub others: [Option<Format>; 2],
}

impl Writers {
    pub fn only(format: Format) -> Self {
        Self { likeliest: format, others: [None; 2] }
    }

    /// A name from elsewhere settles what the body leaves open.
    pub fn given(self, named: Option<Format>) -> Format {
        named.filter(|named| self.others.contains(&Some(*named))).unwrap_or(self.likeliest)
    }
}

impl Format {
    pub fn api(self) -> Api {
        match self {
            Self::OpenAiCompatible | Self::DeepSeek | Self::OpenAiChat => Api::Chat,
            Self::OpenAiResponses => Api::Responses,
            Self::Anthropic | Self::MiniMax => Api::Anthropic,
            Self::Google => Api::Gemini,
        }
    }

    pub const ALL: &[Self] = Self::VARIANTS;

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Zhin's name for the provider family.
    pub fn sdk(self) -> &'static str {
        if self.is_openai() { "openai" } else { self.name() }
    }

    /// Accepts format names and Zhin's family names.
    pub fn parse(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    pub fn is_openai(self) -> bool {
        matches!(self, Self::OpenAiChat | Self::OpenAiResponses)
    }

    pub fn speaks_anthropic(self) -> bool {
        matches!(self, Self::Anthropic | Self::MiniMax)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Thinking {
    Off,
    Low,
    Medium,
    High,
}

impl Thinking {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn parse(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    /// The level's share of a model's largest output.
    pub fn budget(self, largest_output: f64) -> f64 {
        let share = match self {
            Self::Off => 0.0,
            Self::Low => 0.1,
            Self::Medium => 0.3,
            Self::High => 0.6,
        };
        (largest_output * share).round()
    }
}

/// Where a setting of the model comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum SettingOrigin {
    #[default]
    Default,
    File,
    Table,
    Recording,
    WhatIf,
}

impl SettingOrigin {
    pub fn if_given(self, is_given: bool) -> Self {
        if is_given { self } else { Self::Default }
    }

    pub fn label(self) -> Text {
        match self {
            Self::Default => tr!("default", "默认值"),
            Self::File => tr!("config file", "配置文件"),
            Self::Table => tr!("catalog table", "模型目录表"),
            Self::Recording => tr!("recording", "实录"),
            Self::WhatIf => tr!("what-if", "假设"),
        }
    }
}

/// Where each setting that a view explains comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SettingOrigins {
    pub format: SettingOrigin,
    pub max_tokens: SettingOrigin,
    pub temperature: SettingOrigin,
    pub thinking: SettingOrigin,
}

/// The `providerStateScope` that a call is made under.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum CallScope {
    Stamped(Arc<StateScope>),
    /// No stored reply has it, so none of them shares it.
    #[default]
    New,
    /// A recording shows that this bot still sends all thinking.
    Ignored,
}

/// A reply's thinking is sent again only where all of these are the same.
#[derive(Debug, PartialEq)]
pub struct StateScope {
    pub service: Option<String>,
    pub model: Option<String>,
    others: [Value; 5],
}

impl StateScope {
    pub fn from_json(value: &Value) -> Option<Self> {
        let others = ["accountId", "accountIncarnation", "protocol", "sessionKey", "epoch"];
        value.is_object().then(|| Self {
            service: super::string_at(value, "serviceId"),
            model: super::string_at(value, "model"),
            others: others.map(|key| value[key].clone()),
        })
    }
}

/// This machine, or a private network.
pub fn is_local_url(url: &str) -> bool {
    match url::Url::parse(url).ok().as_ref().and_then(url::Url::host) {
        Some(url::Host::Domain(name)) => {
            name == "localhost" || name.ends_with(".local") || name.ends_with(".localhost")
        }
        Some(url::Host::Ipv4(address)) => address.is_loopback() || address.is_private(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// A model, its provider, and the options that calls to it are made with.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub origins: SettingOrigins,
    pub scope: CallScope,
    /// The service's name in the model catalog.
    pub service_label: Option<String>,
    /// `None` when neither the config nor a recording names the provider family.
    pub format: Option<Format>,
    pub id: Option<String>,
    /// The provider's alias in the config.
    pub alias: Option<String>,
    /// The base URL is this machine or a private network.
    pub is_local: bool,
    pub base_url: Option<String>,
    /// The provider's `contextWindow`, where the config gives one.
    pub context_window: Option<usize>,
    pub reasoning: bool,
    /// A recording shows that this bot adds no empty thought to a call that has none.
    pub leaves_thought_gaps: bool,
    /// The media types that the model takes.
    pub input: Vec<String>,
    pub compat: Value,
    pub provider_options: Value,
    /// Gemini uploads a long prefix and sends only its name.
    pub explicit_cache: bool,
    pub max_tokens: usize,
    pub temperature: Option<f64>,
    pub thinking: Option<Thinking>,
    pub prompt_cache: bool,
    pub cache_retention: String,
    pub stream: bool,
    /// A Codex subscription, whose driver rewrites the Responses body.
    pub is_codex: bool,
}

impl Default for Model {
    fn default() -> Self {
        Self {
            origins: SettingOrigins::default(),
            scope: CallScope::New,
            service_label: None,
            format: None,
            id: None,
            alias: None,
            is_local: false,
            base_url: None,
            context_window: None,
            reasoning: false,
            leaves_thought_gaps: false,
            input: Vec::new(),
            compat: Value::Null,
            provider_options: Value::Null,
            explicit_cache: false,
            max_tokens: 8192,
            temperature: None,
            thinking: None,
            prompt_cache: true,
            cache_retention: "in_memory".into(),
            stream: true,
            is_codex: false,
        }
    }
}

impl Model {
    pub fn id(&self) -> &str {
        self.id.as_deref().unwrap_or_default()
    }

    pub fn is(&self, format: Format) -> bool {
        self.format == Some(format)
    }

    /// `o<n>`, and `gpt-5` on except the chat models.
    pub fn is_openai_reasoner(&self) -> bool {
        let is_o_series = self
            .id()
            .strip_prefix('o')
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        is_o_series || (self.version_after("gpt-") >= Some((5, 0)) && !self.id().contains("-chat"))
    }

    /// The major and minor version that follow `family` in the id, as in `gpt-5.1` or `opus-4-6`.
    pub fn version_after(&self, family: &str) -> Option<(u32, u32)> {
        let mut fields = self.id().split_once(family)?.1.split(['.', '-']);
        // A long number is a release date.
        let mut number = || fields.next().filter(|field| field.len() <= 2)?.parse().ok();
        Some((number()?, number().unwrap_or(0)))
    }

    pub fn marks_cache(&self) -> bool {
        self.is(Format::Anthropic) && self.prompt_cache
    }

    /// The system prompt is sent as two parts, cut at the cache breakpoint.
    pub fn splits_system(&self) -> bool {
        self.marks_cache() || self.is(Format::Google)
    }

    /// The reply's schema goes into the system prompt, not to the API.
    pub fn schema_in_prompt(&self) -> bool {
        match self.compat["structuredOutput"].as_str() {
            Some("prompt") => true,
            Some("native") => false,
            _ => self.is(Format::DeepSeek),
        }
    }
}
