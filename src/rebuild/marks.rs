//! Marks on a finished request: what is borrowed, redacted or unknown, and what the provider does
//! not get or cannot read.

use super::borrowed::possible_index;
use super::rebuilder::Rebuilder;
use crate::js;
use crate::model::{
    Block, Body, Content, Diagnostic, Known, Mark, MarkKind, Message, Model, Origin, Role, Scene,
    Segment, SystemPrompt, estimate_text,
};
use crate::sdk::why_dropped;
use crate::text::{Text, tr};
use crate::zhin::bridge;
use crate::zhin::history::{MESSAGE_TOKENS, estimate_messages};
use crate::zhin::redaction::redacted_spans;
use crate::zhin::release::RuleSet;

/// A text can be nothing but redactions, and a mark on each would bury it.
pub const MOST_REDACTION_MARKS: usize = 50;

pub fn explain_sources(rebuilder: &Rebuilder, blocks: &mut [Block], scene: Scene, rules: &RuleSet) {
    if !rebuilder.annotates {
        return;
    }
    for block in blocks {
        if block.known == Known::Borrowed {
            let label =
                tr!("borrowed from {origin}", "借用自 {origin}", origin = block.origin.label());
            let help = tr!(
                "Only the running bot has this text, so it is taken from a recording. A new turn in this chat and scene records today's.",
                "只有运行中的机器人才有这段文本，因此取自实录。在该聊天和场景中再进行一轮，即可录下当前的文本。"
            );
            block.marks.push(Mark::new(MarkKind::Borrowed, label).help(help));
        }
        if block.known == Known::Unknown
            && block.segment == Segment::ToolIndex
            && let Some(mark) = block.marks.first_mut()
            && let Some(help) = possible_index(rebuilder, scene, rules)
        {
            mark.help = Some(help);
        }
        if block.known == Known::Unknown && !rules.writes_traces {
            point_to_captures(block);
        }
        let is_captured = matches!(block.origin, Origin::Recording { capture: Some(_), .. });
        if block.known != Known::Rebuilt && !is_captured && rules.writes_traces {
            mark_redactions(block);
        }
    }
}

fn mark_redactions(block: &mut Block) {
    for span in redacted_spans(&block.text).into_iter().take(MOST_REDACTION_MARKS) {
        let help = match block.origin.row() {
            Some(_) => tr!(
                "The store has the real text: press r, or pass --source projected.",
                "数据库中有原文：按 r，或使用 --source projected。"
            ),
            None => tr!(
                "Zhin masks this before it writes a trace. `zhin-inspect tap` records the real text.",
                "Zhin 在写入轨迹前遮蔽了这里。`zhin-inspect tap` 可以录下原文。"
            ),
        };
        let label = tr!("redacted in the trace", "轨迹中已脱敏");
        block.marks.push(Mark::new(MarkKind::Redacted, label).at(span).help(help));
    }
}

/// In a release without traces, only a capture can supply what the running bot has.
fn point_to_captures(block: &mut Block) {
    for mark in block.marks.iter_mut().filter(|mark| mark.help == Some(Block::trace_help())) {
        mark.help = Some(tr!(
            "This release writes no traces. Run `zhin-inspect tap` to record its requests on their way to the provider.",
            "这个版本不写轨迹。请运行 `zhin-inspect tap`，在请求发往提供商的途中把它们录下来。"
        ));
    }
}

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
pub fn unsent_tokens(message: &Message, model: &Model, rules: &RuleSet) -> usize {
    let is_always_sent = |content: &Content| matches!(content, Content::Call(_) | Content::Text(_));
    if message.content.iter().all(is_always_sent) {
        return 0;
    }
    let messages = [message.clone(), Message { role: Role::User, ..Message::default() }];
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
