//! The finding about turn contexts that stay in the history.

use super::case::JudgedTurn;
use super::remedy::{Advice, Remedy};
use crate::analysis::{Finding, Topic};
use crate::model::{Area, Block, ContextPart};
use crate::rebuild::Request;
use crate::text::{Text, counted, tr};

pub fn advice(case: &JudgedTurn) -> Vec<Advice> {
    Vec::from_iter(repeated_turn_context(case))
}

fn old_contexts(call: &Request) -> impl Iterator<Item = &Block> {
    call.in_area(Area::History).filter(|block| block.is_turn_context())
}

/// The first call has the most, since a turn can only lose history.
fn repeated_turn_context(case: &JudgedTurn) -> Option<Advice> {
    let call = case.first;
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
        n = old_contexts(call).map(|block| block.tokens).sum::<usize>(),
        call = call.at.call
    );
    let fix = tr!(
        "upgrade Zhin, which then leaves them out. Until then, move most of AGENTS.md into TOOLS.md or SOUL.md, which are sent only once",
        "升级 Zhin 后它们就不再发送。在此之前，可以把 AGENTS.md 的大部分内容移到 TOOLS.md 或 SOUL.md，这两个文件只发送一次"
    );
    let keeps = old_contexts(call).map(|block| (block.id.clone(), block.overhead)).collect();
    let finding =
        Finding::new(Topic::RepeatedTurnContext, message, fix).at_block(call.at.call, largest);
    Some(Advice { finding, remedy: Remedy { keeps, ..Remedy::default() } })
}
