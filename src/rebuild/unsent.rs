//! Where what the bridge hands over is not what the provider gets, or can read.

use crate::js;
use crate::model::{
    Block, Body, Content, Diagnostic, Mark, MarkKind, Message, Model, Role, SystemPrompt,
    estimate_text,
};
use crate::sdk::why_dropped;
use crate::text::{Text, tr};
use crate::zhin::bridge;
use crate::zhin::history::binary::omit_inline_binary;
use crate::zhin::history::{MESSAGE_TOKENS, Shaping, estimate_messages};
use crate::zhin::release::RuleSet;

/// Empties the blocks of the parts that the model's SDK package leaves out. The body keeps them,
/// as a trace does.
pub fn withhold_dropped(blocks: &mut [Block], body: &Body, model: &Model) {
    for (part, reason) in why_dropped(body, model) {
        let Some(block) = blocks.iter_mut().find(|block| block.id == part.block.id) else {
            continue;
        };
        let mut mark = Mark::unsent(reason);
        if block.is_json {
            // A media item has no text to count, only the estimate's flat cost.
            let media_tokens = block.overhead.min(crate::zhin::history::MEDIA_TOKENS);
            block.overhead -= media_tokens;
            mark.tokens = Some(media_tokens);
        } else {
            mark.lost = Some(block.text.clone());
        }
        block.set_text(String::new());
        block.counted = None;
        block.marks.push(mark);
    }
}

/// The tokens of a message of the history that Zhin's estimate counts, and that are not sent.
pub fn unsent_tokens(message: &Message, model: &Model, rules: &RuleSet, shaping: Shaping) -> usize {
    let is_all_text = |content: &Content| {
        matches!(content, Content::Call(_))
            || content
                .as_text()
                .is_some_and(|block| block.text.len() < crate::zhin::history::binary::SHORTEST_RUN)
    };
    if message.content.iter().all(is_all_text) {
        return 0;
    }
    let mut messages = vec![message.clone(), Message { role: Role::User, ..Message::default() }];
    if !rules.history.steps.is_empty() {
        messages = omit_inline_binary(messages, shaping);
    }
    let mut body =
        Body { messages: bridge::convert(&messages, model, &rules.bridge), ..Body::default() };
    bridge::adapt(&mut body, &SystemPrompt::default(), model, &rules.bridge);
    bridge::label_messages(&mut body.messages, None);
    let mut blocks: Vec<Block> = body
        .messages
        .iter()
        .flat_map(|message| &message.parts)
        .map(|part| part.block.clone())
        .collect();
    withhold_dropped(&mut blocks, &body, model);
    let texts = blocks
        .iter()
        .flat_map(|block| block.counted.as_deref().unwrap_or(std::slice::from_ref(&block.text)));
    let sent = MESSAGE_TOKENS + texts.map(|text| estimate_text(text)).sum::<usize>();
    estimate_messages(std::slice::from_ref(message)).saturating_sub(sent)
}

pub fn split_warning() -> Text {
    tr!(
        "a cut left half of an emoji (a lone surrogate) in this request, which strict providers refuse",
        "截断在这个请求里留下了半个 emoji（孤立代理项），严格的提供商会拒绝它"
    )
}

pub fn mark_split_characters(blocks: &mut [Block]) -> Option<Diagnostic> {
    let mut has_any = false;
    for block in blocks {
        let escaped = || if block.is_json { js::first_escaped_half(&block.text) } else { None };
        let Some(at) = js::first_half(&block.text).or_else(escaped) else { continue };
        let help = tr!(
            "Zhin cuts by UTF-16 units, and an emoji has two. A provider that checks its JSON strictly answers HTTP 400 for as long as this text is in the request.",
            "Zhin 按 UTF-16 码元截断，而一个 emoji 占两个码元。只要这段文本还在请求里，严格校验 JSON 的提供商就会返回 HTTP 400。"
        );
        block.marks.push(
            Mark::new(
                MarkKind::SplitEmoji,
                tr!("half of an emoji is left here", "这里只剩半个 emoji"),
            )
            .at(at)
            .help(help),
        );
        has_any = true;
    }
    has_any.then(|| Diagnostic::warning(split_warning()))
}
