//! The finding about turn contexts that stay in the history.

use super::case::Case;
use crate::analysis::{Finding, Topic};
use crate::model::{Area, Block, ContextPart};
use crate::project::{Edit, Request};
use crate::say::{Text, counted, tr};

pub fn findings(case: &Case) -> Vec<Finding> {
    Vec::from_iter(repeated_turn_context(case))
}

fn old_contexts(call: &Request) -> impl Iterator<Item = &Block> {
    call.in_area(Area::History).filter(|block| block.is_turn_context())
}

fn repeated_turn_context(case: &Case) -> Option<Finding> {
    let size = |call: &Request| old_contexts(call).map(|block| block.tokens).sum::<usize>();
    let call = case.calls.iter().max_by_key(|call| size(call))?;
    let largest = old_contexts(call).max_by_key(|block| block.tokens)?;
    let count = |part: ContextPart| {
        old_contexts(call).filter(|block| block.context_part == Some(part)).count()
    };
    let copies = match count(ContextPart::Instructions) {
        0 => Text::default(),
        n => tr!(
            ", with {n} of AGENTS.md",
            "，其中有 {n} 份 AGENTS.md",
            n = counted(n, "copy", "copies")
        ),
    };
    let message = tr!(
        "the history repeats the [Turn context] of {turns}{copies}: {n} tokens in call {call}",
        "历史中重复发送了以往 {turns} 轮的 [Turn context]{copies}：在第 {call} 次调用中占 {n} tokens",
        turns = counted(count(ContextPart::Facts), "earlier turn", "earlier turns"),
        copies = copies,
        n = size(call),
        call = call.at.call
    );
    let fix = tr!(
        "upgrade Zhin, which then leaves them out. Until then, move most of AGENTS.md into TOOLS.md or SOUL.md, which are sent only once",
        "升级 Zhin 后它们就不再发送。在此之前，可以把 AGENTS.md 的大部分内容移到 TOOLS.md 或 SOUL.md，这两个文件只发送一次"
    );
    let finding =
        Finding::new(Topic::RepeatedTurnContext, message, fix).at_block(call.at.call, largest);
    if call.is_recorded() {
        // A turn with no rows cannot be projected again, so its blocks are counted.
        let tokens = case.calls.iter().map(size).sum();
        return Some(Finding {
            tokens: Some(tokens),
            tokens_per_call: Some(size(call)),
            ..finding
        });
    }
    Some(case.saving_over_calls(
        &case.with_edit(Edit::DropOldContexts),
        |call| size(call) > 0,
        finding,
    ))
}
