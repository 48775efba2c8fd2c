//! Taking out of a request what must not be shown. Counts are made before this.

use super::Presenter;
use crate::js;
use crate::model::{Block, Mark, MarkKind};
use crate::rebuild::{MOST_REDACTION_MARKS, Request};
use crate::text::tr;
use crate::zhin::redaction::{redact_schema, redact_text, redact_value, redacted_spans};
use serde_json::Value;
use std::borrow::Cow;

/// The keys and words that make up the structure of Zhin's messages and of the providers' bodies.
const STRUCTURE: &str = "role content type text thinking system messages tools output_schema name description input_schema \
    toolCallId toolName input output value isError id arguments timestamp actor quote cause user assistant tool toolResult \
    developer event reasoning tool-call tool-result toolCall error-text file image audio video omitted media presentation \
    user-input perTurn model max_tokens max_completion_tokens max_output_tokens temperature stream stream_options include_usage \
    tool_calls tool_call_id tool_choice function parameters reasoning_content auto cache_control ephemeral tool_use tool_result \
    tool_use_id is_error eager_input_streaming input_text output_text function_call function_call_output call_id contents parts \
    generationConfig maxOutputTokens systemInstruction functionDeclarations functionCall functionResponse args response \
    toolConfig functionCallingConfig mode AUTO response_format prompt_cache_key prompt_cache_retention properties required \
    items object array string number integer boolean";
/// The keys whose values may be such words.
const STRUCTURE_KEYS: [&str; 6] =
    ["role", "type", "presentation", "tool_choice", "mode", "omitted"];
const LIMIT_KEYS: [&str; 5] =
    ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "temperature"];

fn is_structure(word: &str) -> bool {
    STRUCTURE.split_whitespace().any(|known| known == word)
}

/// Masks secrets; under `--redact`, keeps only the words of the structure.
pub fn conceal_value(value: &Value, presenter: &Presenter) -> Value {
    conceal_within(value, "", 0, presenter)
}

/// `key` is that of the nearest object around the value.
fn conceal_within(value: &Value, key: &str, depth: usize, presenter: &Presenter) -> Value {
    let word = |text: &str| {
        if is_structure(text) { text.into() } else { presenter.content(text).into_owned() }
    };
    match value {
        Value::String(text) if STRUCTURE_KEYS.contains(&key) => word(text).into(),
        Value::String(text) => presenter.content(text).into(),
        Value::Number(_) if depth <= 2 && LIMIT_KEYS.contains(&key) => value.clone(),
        Value::Number(number) => match presenter.content(&number.to_string()) {
            Cow::Owned(masked) => masked.into(),
            Cow::Borrowed(_) => value.clone(),
        },
        Value::Array(list) => {
            list.iter().map(|item| conceal_within(item, key, depth + 1, presenter)).collect()
        }
        Value::Object(map) => map
            .iter()
            .map(|(key, item)| (word(key), conceal_within(item, key, depth + 1, presenter)))
            .collect(),
        Value::Null | Value::Bool(_) => value.clone(),
    }
}

/// Gives a block a text with more masked in it, and marks the places.
fn set_masked_text(block: &mut Block, text: String) {
    if text == block.text {
        return;
    }
    block.set_text(text);
    block.marks.retain(|mark| mark.kind != MarkKind::Redacted || mark.at.is_some());
    for span in redacted_spans(&block.text).into_iter().take(MOST_REDACTION_MARKS) {
        if block.marks.iter().all(|mark| mark.at.as_ref() != Some(&span)) {
            let label =
                tr!("masked here; Zhin sends the real text", "此处已遮蔽；Zhin 发送的是原文");
            block.marks.push(Mark::new(MarkKind::Redacted, label).at(span));
        }
    }
}

/// For every view of blocks. Only the blocks are concealed, and not the body.
pub fn with_concealed_blocks(request: &Request, presenter: &Presenter) -> Request {
    let mut request = request.clone();
    for block in &mut request.blocks {
        for mark in &mut block.marks {
            mark.lost = mark.lost.as_deref().map(|lost| presenter.lost_content(lost).into());
            mark.stored = mark.stored.as_deref().map(|stored| presenter.content(stored).into());
        }
        if let Cow::Owned(text) = presenter.content(&block.text) {
            set_masked_text(block, text);
        }
    }
    request
}

/// For a page that others will read: also masks all that Zhin's traces mask.
pub fn mask_like_a_trace(request: &mut Request) {
    for block in &mut request.blocks {
        for text in
            block.marks.iter_mut().flat_map(|mark| [&mut mark.lost, &mut mark.stored]).flatten()
        {
            *text = redact_text(text);
        }
        let text = match block.json() {
            Some(value) if block.segment.is_fixed() => js::stringify(&redact_schema(&value, false)),
            Some(value) => js::stringify(&redact_value(&value)),
            None => redact_text(&block.text),
        };
        set_masked_text(block, text);
    }
}
