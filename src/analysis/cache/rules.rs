//! How each provider caches. All of it was read in the sources named, and none tried on a live service.

use crate::model::{Format, Model};
use crate::rebuild::Request;

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;

/// What comes first in the prompt as the provider renders it.
#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Order {
    ToolsFirst,
    SystemFirst,
    /// Tools are then taken to come first, which shares the least.
    NotKnown,
}

/// Where a provider lets a cache hit end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HitEnds {
    /// Where the earlier request had a cache marker.
    AtMarkers,
    InStepsOf(usize),
    /// After `A+B`, `A+B+C` hits and `A+C` does not.
    AtSavedUnits,
    NotKnown,
}

/// In milliseconds without a call.
#[derive(Clone, Copy)]
pub struct Lifetime {
    pub at_least: i64,
    pub at_most: Option<i64>,
}

#[derive(Clone, Copy)]
pub struct CacheRules {
    pub order: Order,
    /// A shorter prefix is not cached.
    pub minimum: Option<usize>,
    pub hit_ends: HitEnds,
    pub lifetime: Option<Lifetime>,
    pub source: Option<&'static str>,
}

const NOT_KNOWN: CacheRules = CacheRules {
    order: Order::NotKnown,
    minimum: None,
    hit_ends: HitEnds::NotKnown,
    lifetime: None,
    source: None,
};
/// Zhin never asks for the lifetime of an hour.
const ANTHROPIC: CacheRules = CacheRules {
    order: Order::ToolsFirst,
    minimum: None,
    hit_ends: HitEnds::AtMarkers,
    lifetime: Some(Lifetime { at_least: 5 * MINUTE, at_most: Some(5 * MINUTE) }),
    source: Some("Anthropic's prompt caching guide"),
};
const OPENAI: CacheRules = CacheRules {
    order: Order::NotKnown,
    minimum: Some(1_024),
    hit_ends: HitEnds::InStepsOf(128),
    lifetime: Some(Lifetime { at_least: 5 * MINUTE, at_most: Some(HOUR) }),
    source: Some("developers.openai.com/api/docs/guides/prompt-caching"),
};
const OPENAI_FROM_5_6: CacheRules = CacheRules {
    hit_ends: HitEnds::NotKnown,
    lifetime: Some(Lifetime { at_least: 30 * MINUTE, at_most: None }),
    ..OPENAI
};
const DEEPSEEK: CacheRules = CacheRules {
    order: Order::SystemFirst,
    hit_ends: HitEnds::AtSavedUnits,
    source: Some("api-docs.deepseek.com/guides/kv_cache"),
    ..NOT_KNOWN
};
const GEMINI: CacheRules =
    CacheRules { source: Some("ai.google.dev/gemini-api/docs/caching"), ..NOT_KNOWN };
const QWEN: CacheRules =
    CacheRules { order: Order::SystemFirst, source: Some("Qwen3's chat template"), ..NOT_KNOWN };

const fn from(minimum: usize, rules: CacheRules) -> CacheRules {
    CacheRules { minimum: Some(minimum), ..rules }
}

/// The first row wins that has a part of the model's id, with its dots written as hyphens.
const ANTHROPIC_MODELS: [(&[&str], CacheRules); 4] = [
    (&["opus-5"], from(512, ANTHROPIC)),
    (&["opus-4-7", "haiku-3-5", "3-5-haiku"], from(2_048, ANTHROPIC)),
    (&["opus-4-6", "opus-4-5", "haiku-4-5"], from(4_096, ANTHROPIC)),
    (&["opus-4", "sonnet-4", "sonnet-5"], from(1_024, ANTHROPIC)),
];
const OTHER_MODELS: [(&[&str], CacheRules); 7] = [
    (&["deepseek"], DEEPSEEK),
    (&["qwen", "qwq"], QWEN),
    (&["gemini-2-5"], from(2_048, GEMINI)),
    (&["gemini-3"], from(4_096, GEMINI)),
    (&["gpt-5-6", "gpt-5-7", "gpt-5-8", "gpt-5-9", "gpt-6"], OPENAI_FROM_5_6),
    (&["gpt-5-5"], CacheRules { lifetime: None, ..OPENAI }),
    (&["gpt-4", "gpt-5"], OPENAI),
];

impl Default for CacheRules {
    fn default() -> Self {
        NOT_KNOWN
    }
}

impl CacheRules {
    pub fn of(model: &Model, id: &str) -> Self {
        let id = id.to_ascii_lowercase().replace('.', "-");
        let listed = |rows: &[(&[&str], Self)]| {
            rows.iter()
                .find(|(parts, _)| parts.iter().any(|part| id.contains(part)))
                .map(|(_, rules)| *rules)
        };
        let mut rules = match model.format {
            Some(Format::Anthropic) => {
                listed(&OTHER_MODELS).or(listed(&ANTHROPIC_MODELS)).unwrap_or(ANTHROPIC)
            }
            None if id.contains("claude") => listed(&ANTHROPIC_MODELS).unwrap_or(ANTHROPIC),
            Some(Format::DeepSeek) => listed(&OTHER_MODELS).unwrap_or(DEEPSEEK),
            Some(Format::OpenAiChat | Format::OpenAiResponses) if model.is_openai_reasoner() => {
                listed(&OTHER_MODELS).unwrap_or(OPENAI)
            }
            _ => listed(&OTHER_MODELS).unwrap_or(NOT_KNOWN),
        };
        if rules.source == OPENAI.source && model.cache_retention == "24h" {
            rules.lifetime = Some(Lifetime { at_least: 5 * MINUTE, at_most: Some(24 * HOUR) });
        }
        rules
    }
}

pub fn rules_of(request: &Request) -> CacheRules {
    CacheRules::of(&request.model, request.model_id().unwrap_or_default())
}
