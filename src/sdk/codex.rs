//! A Codex subscription's body: a Responses body of which the provider stores nothing.

use super::responses;
use crate::model::{Body, Model, items};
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
