//! Taking out of a request what must not be shown. Counts are made before this.

use crate::js;
use crate::model::{Block, Mark, MarkKind};
use crate::project::Request;
use crate::say::privacy::{conceal, is_redacting, mask_secrets, placeholder};
use crate::say::{Text, tr};
use crate::zhin::prompt::section::find_built_in;
use crate::zhin::redaction::{redact_schema, redact_text, redact_value, redacted_spans};
use serde_json::Value;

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
const LIMIT_KEYS: [&str; 5] =
    ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "temperature"];

fn is_structure(word: &str) -> bool {
    STRUCTURE.split_whitespace().any(|known| known == word)
}

/// Masks secrets; under `--redact`, keeps only the words of the structure.
pub fn conceal_value(value: &Value) -> Value {
    fn walk(value: &Value, key: &str, depth: usize) -> Value {
        let word = |text: &str, may_be_structure: bool| match is_redacting() {
            true if !(may_be_structure && is_structure(text)) => placeholder(text),
            _ => mask_secrets(text).into_owned(),
        };
        match value {
            Value::String(text) => word(
                text,
                ["role", "type", "presentation", "tool_choice", "mode", "omitted"].contains(&key),
            )
            .into(),
            Value::Number(number)
                if is_redacting() && !(depth <= 2 && LIMIT_KEYS.contains(&key)) =>
            {
                placeholder(&number.to_string()).into()
            }
            Value::Array(list) => list.iter().map(|item| walk(item, key, depth + 1)).collect(),
            Value::Object(map) => Value::Object(
                map.iter()
                    .map(|(key, item)| (word(key, true), walk(item, key, depth + 1)))
                    .collect(),
            ),
            other => other.clone(),
        }
    }
    walk(value, "", 0)
}

/// Request text, as opposed to a message's argument.
pub fn conceal_text(text: &str) -> Text {
    Text::own(if is_redacting() { placeholder(text) } else { mask_secrets(text).into_owned() })
}

/// An id or role that Zhin or we made up says nothing about the user.
pub fn conceal_id(id: &str) -> Text {
    let is_numbered = |kind: &str| {
        id.strip_prefix(kind)
            .is_some_and(|rest| rest.chars().all(|c| c.is_ascii_digit() || c == ':'))
    };
    let is_ours = ["next", "cache-breakpoint", "window-edge", "output-schema"].contains(&id)
        || is_structure(id)
        || is_numbered("row:")
        || is_numbered("message:")
        || is_numbered("capture:")
        || find_built_in(id).is_some();
    Text::own(if is_ours { id.into() } else { conceal(id) })
}

fn rewrite(
    request: &mut Request,
    mask: impl Fn(&str) -> String,
    mask_block: impl Fn(&Block) -> String,
) {
    for block in &mut request.blocks {
        for text in
            block.marks.iter_mut().flat_map(|mark| [&mut mark.lost, &mut mark.stored]).flatten()
        {
            *text = mask(text);
        }
        let text = mask_block(block);
        if text == block.text {
            continue;
        }
        block.set_text(text);
        block.marks.retain(|mark| mark.kind != MarkKind::Redacted || mark.at.is_some());
        for span in redacted_spans(&block.text) {
            if block.marks.iter().all(|mark| mark.at.as_ref() != Some(&span)) {
                block.marks.push(
                    Mark::new(
                        MarkKind::Redacted,
                        tr!(
                            "masked here; Zhin sends the real text",
                            "此处已遮蔽；Zhin 发送的是原文"
                        ),
                    )
                    .at(span),
                );
            }
        }
    }
}

/// For every view of blocks.
pub fn conceal_blocks(request: &mut Request) {
    rewrite(request, |text| conceal_text(text).into(), |block| conceal_text(&block.text).into());
}

/// For a page that others will read: also masks all that Zhin's traces mask.
pub fn mask_like_a_trace(request: &mut Request) {
    let mask_block = |block: &Block| match js::parse(&block.text).ok().filter(|_| block.is_json) {
        Some(value) if block.segment.is_fixed() => js::stringify(&redact_schema(&value, false)),
        Some(value) => js::stringify(&redact_value(&value)),
        None => redact_text(&block.text),
    };
    rewrite(request, redact_text, mask_block);
}
