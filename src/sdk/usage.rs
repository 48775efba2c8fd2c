//! Token counts and costs, as each provider writes them. Figures that make no sense give no count.

use crate::model::{Api, ProviderCount, ReportedUsage, count, items};
use serde_json::Value;

/// xAI's unit of money.
const TICKS_IN_DOLLAR: f64 = 1e10;

/// Where a figure may stand in the usage, as JSON pointers.
type Places = &'static [&'static str];

struct UsageDialect {
    input: Places,
    cached: Places,
    written: Places,
    output: Places,
    thinking: Places,
    total: Places,
}

const CHAT: UsageDialect = UsageDialect {
    input: &["/prompt_tokens"],
    cached: &[
        "/prompt_tokens_details/cached_tokens",
        "/prompt_cache_hit_tokens",
        "/cached_tokens",
        "/num_cached_tokens",
        "/cache_read_input_tokens",
    ],
    written: &[
        "/prompt_tokens_details/cache_write_tokens",
        "/prompt_tokens_details/cache_creation_input_tokens",
        "/cache_creation_input_tokens",
    ],
    output: &["/completion_tokens"],
    thinking: &["/completion_tokens_details/reasoning_tokens", "/reasoning_tokens"],
    total: &["/total_tokens"],
};
const RESPONSES: UsageDialect = UsageDialect {
    input: &["/input_tokens"],
    cached: &["/input_tokens_details/cached_tokens"],
    written: &["/input_tokens_details/cache_write_tokens"],
    output: &["/output_tokens"],
    thinking: &["/output_tokens_details/reasoning_tokens"],
    total: &["/total_tokens"],
};
const ANTHROPIC: UsageDialect = UsageDialect {
    input: &["/input_tokens"],
    cached: &["/cache_read_input_tokens"],
    written: &["/cache_creation_input_tokens"],
    output: &["/output_tokens"],
    thinking: &[],
    total: &[],
};
const GEMINI: UsageDialect = UsageDialect {
    input: &["/promptTokenCount"],
    cached: &["/cachedContentTokenCount"],
    written: &[],
    output: &["/candidatesTokenCount"],
    thinking: &["/thoughtsTokenCount"],
    total: &["/totalTokenCount"],
};

/// As they are written. What each of them includes depends on the provider.
struct Figures {
    count: ProviderCount,
    thinking: usize,
    total: Option<usize>,
}

impl UsageDialect {
    fn figures(&self, usage: &Value) -> Option<Figures> {
        let places =
            [self.input, self.cached, self.written, self.output, self.thinking, self.total];
        let found = |places: Places| places.iter().filter_map(|place| usage.pointer(place));
        if places
            .into_iter()
            .flat_map(found)
            .any(|figure| !figure.is_null() && count(figure).is_none())
        {
            return None;
        }
        // A relay may fill the spellings that it does not use with 0.
        let [input, cached, written, output, thinking, total] =
            places.map(|places| found(places).filter_map(count).max());
        let count = ProviderCount { input: input?, cached, written, output };
        Some(Figures {
            count,
            thinking: thinking.unwrap_or(0),
            total: total.filter(|&total| total > 0),
        })
    }

    fn has_input(&self, usage: &Value) -> bool {
        let places = [self.input, self.cached, self.written].into_iter().flatten();
        places.filter_map(|place| usage.pointer(place)).any(|figure| count(figure) > Some(0))
    }
}

pub fn read(api: Api, events: &[Value]) -> Option<ReportedUsage> {
    let dialect = match api {
        Api::Chat => CHAT,
        Api::Responses => RESPONSES,
        Api::Anthropic => ANTHROPIC,
        Api::Gemini => GEMINI,
    };
    let usage = merged(events, &dialect);
    let figures = dialect.figures(&usage)?;
    let tokens = match api {
        Api::Chat | Api::Responses => openai_count(figures),
        Api::Anthropic => {
            ProviderCount { input: figures.count.input + in_cache(figures.count), ..figures.count }
        }
        Api::Gemini => ProviderCount {
            input: figures.count.input + count(&usage["toolUsePromptTokenCount"]).unwrap_or(0),
            // Gemini leaves out a figure that is 0.
            output: Some(figures.count.output.unwrap_or(0) + figures.thinking),
            ..figures.count
        },
    };
    if tokens.input == 0 || in_cache(tokens) > tokens.input {
        return None;
    }
    let audio = count(&usage["prompt_tokens_details"]["audio_tokens"]);
    Some(ReportedUsage {
        count: tokens,
        written_for_an_hour: count(&usage["cache_creation"]["ephemeral_1h_input_tokens"])
            .unwrap_or(0),
        audio: audio.unwrap_or_else(|| audio_among(&usage["promptTokensDetails"])),
        cached_audio: audio_among(&usage["cacheTokensDetails"]),
        dollars: dollars(&usage),
    })
}

/// A stream's figures run up, and each event may give only some of them.
fn merged(events: &[Value], dialect: &UsageDialect) -> Value {
    let mut merged = Value::Null;
    for event in events {
        let mut opening = event["message"]["usage"].clone();
        // Anthropic's first event has a stand-in for the output.
        if let Some(fields) = opening.as_object_mut() {
            fields.shift_remove("output_tokens");
        }
        let places = [
            &opening,
            &event["x_groq"]["usage"],
            &event["choices"][0]["usage"],
            &event["response"]["usage"],
            &event["usage"],
            &event["usageMetadata"],
        ];
        for usage in places.into_iter().filter(|usage| usage.is_object()) {
            merge(&mut merged, usage, dialect.has_input(usage));
        }
    }
    merged
}

/// Where an event has no input at all, its zeros only fill the fields.
fn merge(known: &mut Value, later: &Value, means_its_zeros: bool) {
    match later {
        Value::Null => {}
        Value::Object(fields) => {
            if !known.is_object() {
                *known = Value::Object(serde_json::Map::new());
            }
            for (key, field) in fields {
                merge(&mut known[key], field, means_its_zeros);
            }
        }
        _ if *later == 0 && !means_its_zeros && !known.is_null() => {}
        _ => *known = later.clone(),
    }
}

fn in_cache(count: ProviderCount) -> usize {
    count.cached.unwrap_or(0) + count.written.unwrap_or(0)
}

/// OpenAI's input holds the cached tokens, and its output the thinking. Others who speak its API
/// count one or both apart, which the total shows.
fn openai_count(Figures { mut count, thinking, total }: Figures) -> ProviderCount {
    let output = count.output.unwrap_or(0);
    let Some(total) = total else {
        if thinking > output {
            count.output = Some(output + thinking);
        }
        return count;
    };
    let beside = total.saturating_sub(count.input + output);
    if beside != thinking && [in_cache(count), in_cache(count) + thinking].contains(&beside) {
        count.input += in_cache(count);
    }
    count.output = Some(output.max(total.saturating_sub(count.input)));
    count
}

fn audio_among(by_modality: &Value) -> usize {
    let audio = items(by_modality).iter().filter(|part| part["modality"] == "AUDIO");
    audio.filter_map(|part| count(&part["tokenCount"])).sum()
}

fn dollars(usage: &Value) -> Option<f64> {
    let in_ticks = usage["cost_in_usd_ticks"].as_f64().map(|ticks| ticks / TICKS_IN_DOLLAR);
    let mut cost = usage["cost"].as_f64().or(usage["cost"]["total_cost"].as_f64()).or(in_ticks)?;
    // With the user's own key, OpenRouter's cost is only its fee.
    if usage["is_byok"] == true {
        cost += usage["cost_details"]["upstream_inference_cost"].as_f64()?;
    }
    // The cap keeps every sum finite.
    (0.0..1e9).contains(&cost).then_some(cost)
}
