//! Cutting the results and arguments of finished tool calls.

use super::{Shaping, is_user, last_turn_start};
use crate::js;
use crate::model::{Content, Mark, MarkKind, Message, Role, TextBlock, ToolCall};
use crate::text::tr;
use std::sync::Arc;

const KEPT_UNITS: usize = 200;

fn omission(units: usize) -> String {
    format!("…(已省略 {units} 字)")
}

pub fn trim_finished_tools(
    mut messages: Vec<Message>,
    Shaping { annotate, .. }: Shaping,
) -> Vec<Message> {
    let last_answer = messages.iter().rposition(|message| message.role == Role::Assistant);
    let end = last_turn_start(&messages, is_user).min(last_answer.unwrap_or(0));
    for message in &mut messages[..end] {
        if message.role == Role::ToolResult {
            trim_result(message, annotate);
        } else if message.role == Role::Assistant {
            for block in &mut message.content {
                if let Content::Call(call) = block {
                    trim_arguments(call, annotate);
                }
            }
        }
    }
    messages
}

fn trim_result(message: &mut Message, annotate: bool) {
    let is_cuttable = |block: &TextBlock| block.context_ref.is_none();
    let cuttable = || message.texts().filter(|block| is_cuttable(block));
    let total: usize = cuttable().map(|block| block.text.units()).sum();
    if total <= KEPT_UNITS {
        return;
    }
    let stored: Option<String> = annotate.then(|| cuttable().map(|block| &*block.text).collect());
    let mut allowance = KEPT_UNITS;
    message.content.retain_mut(|block| {
        let Some(block) = block.as_text_mut().filter(|block| is_cuttable(block)) else {
            return true;
        };
        let units = block.text.units();
        if units > allowance {
            block.set_text(&js::head(&block.text, allowance));
        }
        allowance = allowance.saturating_sub(units);
        units == 0 || !block.text.is_empty()
    });
    let Some(last) = message.texts_mut().filter(|block| is_cuttable(block)).last() else { return };
    let removed = total - KEPT_UNITS;
    let kept_bytes = last.text.len();
    last.text = last.text.suffixed(&omission(removed));
    last.marks.extend(stored.map(|stored| {
        let label =
            tr!("result trimmed: {n} units removed", "结果已裁剪：去掉 {n} 字", n = removed);
        let mark = Mark::new(MarkKind::Trimmed, label).at(kept_bytes..last.text.len());
        mark.lost(js::cut(&stored, KEPT_UNITS).1).stored(stored)
    }));
}

fn trim_arguments(call: &mut Arc<ToolCall>, annotate: bool) {
    let is_long =
        |value: &serde_json::Value| value.as_str().is_some_and(|text| js::units(text) > KEPT_UNITS);
    if call.input_error.is_some()
        || !call.arguments.as_object().is_some_and(|all| all.values().any(is_long))
    {
        return;
    }
    let call = Arc::make_mut(call);
    for (name, value) in
        call.arguments.as_object_mut().into_iter().flatten().filter(|(_, value)| is_long(value))
    {
        let (kept, lost) = js::cut(value.as_str().unwrap_or_default(), KEPT_UNITS);
        let removed = js::units(&lost);
        if annotate {
            let label = tr!(
                "argument {name} trimmed: {n} units removed",
                "参数 {name} 已裁剪：去掉 {n} 字",
                name = name,
                n = removed
            );
            call.marks.push(Mark::new(MarkKind::Trimmed, label).lost(lost).stored(&*call.counted));
        }
        *value = (kept + &omission(removed)).into();
    }
    call.counted = (&crate::model::tool_call_text(&call.id, &call.name, &call.arguments)).into();
}
