//! A Codex subscription's body: a Responses body of which the provider stores nothing.

use super::{option, responses};
use crate::model::{Body, Model, Part, items};
use serde_json::{Value, json};

const REFUSED: [&str; 4] =
    ["max_output_tokens", "temperature", "prompt_cache_retention", "prompt_cache_key"];

/// Without its `prompt_cache_key`, which is an id that no record holds.
pub fn encode(body: &Body, model: &Model) -> Value {
    let mut json = responses::encode(body, model);
    for key in REFUSED {
        json[key] = Value::Null;
    }
    for place in 0..items(&json["input"]).len() {
        let item = &mut json["input"][place];
        if item["role"] == "system" {
            item["role"] = "developer".into();
        }
    }
    json["store"] = false.into();
    json["stream"] = true.into();
    json["include"] = json!(["reasoning.encrypted_content"]);
    json["instructions"] = "".into();
    json
}

/// A thought cannot be referred to, so it travels whole, and without its id.
pub(super) fn thought(part: &Part, text: &str) -> Option<Value> {
    responses::reference_to(part)?;
    let summary =
        Vec::from_iter((!text.is_empty()).then(|| json!({"type": "summary_text", "text": text})));
    let encrypted = option(part, &["openai"], "reasoningEncryptedContent");
    Some(json!({"type": "reasoning", "encrypted_content": encrypted, "summary": summary}))
}
