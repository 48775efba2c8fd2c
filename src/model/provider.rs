//! The model that a request goes to, and the options of the call.

use serde_json::Value;
use strum::{EnumString, IntoStaticStr, VariantArray};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, IntoStaticStr, EnumString, VariantArray,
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
#[derive(Clone, Copy, Debug)]
pub struct Writers {
    pub likeliest: Format,
    pub others: &'static [Format],
}

impl Writers {
    pub fn only(format: Format) -> Self {
        Self { likeliest: format, others: &[] }
    }

    /// A name from elsewhere settles what the body leaves open.
    pub fn given(self, named: Option<Format>) -> Format {
        named.filter(|named| self.others.contains(named)).unwrap_or(self.likeliest)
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

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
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
}

impl Default for Model {
    fn default() -> Self {
        Self {
            format: None,
            id: None,
            alias: None,
            is_local: false,
            base_url: None,
            context_window: None,
            reasoning: false,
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
