//! Findings about the history and the turn's own messages.

use super::case::Case;
use crate::analysis::replay::budget_config;
use crate::analysis::{Finding, Inspector, Topic};
use crate::js;
use crate::model::{Area, Block, Bound, Known, SdkRole, Segment, Switch};
use crate::project::Edit;
use crate::say::{Text, percent, text, tr};
use crate::zhin::release::Setting;
use std::collections::BTreeSet;

const LONG_RESULT: usize = 600;
const LARGE_PER_TURN_BLOCK: usize = 400;
const DOMINANT_MESSAGE: usize = 400;
const LARGE_HISTORY: usize = 6_000;
/// The length that the advice for a long text asks for.
const ADVISED_UNITS: usize = 400;

const MOST_OF_A_KIND: usize = 5;

pub fn findings(case: &Case) -> Vec<Finding> {
    let mut large: Vec<&Block> = case
        .last
        .blocks
        .iter()
        .filter(|block| block.area >= Area::History && !block.is_turn_context())
        .collect();
    large.sort_by_key(|block| std::cmp::Reverse(block.tokens));
    let mut findings: Vec<Finding> =
        large.into_iter().filter_map(|block| long_text(case, block)).take(MOST_OF_A_KIND).collect();
    findings.extend(large_history(case));

    findings
}

fn is_per_turn(case: &Case, block: &Block) -> bool {
    let tail = case
        .last
        .body
        .messages
        .iter()
        .filter_map(|message| Some(&message.parts[message.tail_start()?..]));
    block.area == Area::Turn
        && (block.known == Known::Borrowed || tail.flatten().any(|part| part.block.id == block.id))
}

fn long_text(case: &Case, block: &Block) -> Option<Finding> {
    let title = block.full_title();
    let tokens = block.tokens;
    let history = case.last.tokens_where(|block| block.segment == Segment::History);
    let mut edit = Edit::ShortenRow(block.origin.row().unwrap_or_default(), ADVISED_UNITS);
    let is_sent_whole = block.area == Area::Turn || !case.rules.has_switch(Switch::Trim);
    let finding = if is_sent_whole && block.role() == Some(&SdkRole::Tool) && tokens >= LONG_RESULT
    {
        let repeats = case
            .calls
            .iter()
            .filter(|call| call.blocks.iter().any(|other| other.id == block.id))
            .count();
        let message = tr!(
            "the result {title} is {n} tokens, and goes out whole in {k} of this turn's calls",
            "结果 {title} 占 {n} tokens，在本轮的 {k} 次调用中完整发送",
            title = title,
            n = tokens,
            k = repeats
        );
        Finding::new(
            Topic::LongToolResult,
            message,
            tr!(
                "have the tool return at most {n} characters, and page the rest",
                "让工具最多返回 {n} 字，其余内容分页获取",
                n = ADVISED_UNITS
            ),
        )
    } else if tokens >= LARGE_PER_TURN_BLOCK && is_per_turn(case, block) {
        edit = Edit::ShortenTail(block.text.clone(), ADVISED_UNITS);
        let message = tr!(
            "the per-turn block \"{title}\" is {n} tokens, and no cache can hold it across turns",
            "单轮上下文“{title}”占 {n} tokens，而且无法跨轮缓存",
            title = block.title,
            n = tokens
        );
        Finding::new(
            Topic::LargePerTurnBlock,
            message,
            tr!(
                "cut its source to {n} characters, or let the model fetch it with a tool",
                "把它的来源精简到 {n} 字，或让模型用工具按需获取",
                n = ADVISED_UNITS
            ),
        )
    } else if block.area == Area::History && tokens >= DOMINANT_MESSAGE && tokens * 5 >= history * 2
    {
        let message = tr!(
            "{title} is {share} of the history",
            "{title} 占了历史的 {share}",
            title = title,
            share = percent(tokens, history)
        );
        Finding::new(
            Topic::DominantMessage,
            message,
            tr!(
                "/compact the chat, and keep pasted text and replies to {n} characters",
                "对该会话执行 /compact，并把粘贴的文本和回复控制在 {n} 字以内",
                n = ADVISED_UNITS
            ),
        )
    } else {
        return None;
    };
    Some(case.saving_in_message(block, edit, &js::head(&block.text, ADVISED_UNITS), finding))
}

fn large_history(case: &Case) -> Option<Finding> {
    let history = case.last.tokens_where(|block| block.segment == Segment::History);
    let total = case.last.total();
    let cost =
        case.last.history.cost.filter(|&cost| cost >= LARGE_HISTORY && history * 2 >= total)?;

    let message = tr!(
        "the history is {n} tokens, {share} of the call",
        "历史占 {n} tokens，是本次调用的 {share}",
        n = history,
        share = percent(history, total)
    );
    let (fix, snippet, changed) = if case.rules.has(Setting::HistoryTokens) {
        lower_budget(case, cost)
    } else {
        fewer_rows(case)
    };
    let finding =
        Finding { snippet: Some(snippet), ..Finding::new(Topic::LargeHistory, message, fix) };
    Some(case.saving_over_calls(
        &changed,
        |_| true,
        finding.at_block(case.last.at.call, case.last.in_area(Area::History).next()?),
    ))
}

/// The advice, its config lines, and the bot that follows it.
fn lower_budget(case: &Case, cost: usize) -> (Text, Text, Inspector) {
    let budget = Bound::AtMost(cost / 2_000 * 1_000);
    let fix = tr!(
        "lower the budget; `zhin-inspect replay` shows what each one costs",
        "请调低预算；`zhin-inspect replay` 可比较各档预算"
    );
    let snippet = budget_config(&case.inspector.workspace().config, case.last.scene, budget, None);
    (fix, snippet, case.inspector.with_what_if(|what_if| what_if.budget = Some(budget)))
}

fn fewer_rows(case: &Case) -> (Text, Text, Inspector) {
    let loaded: BTreeSet<i64> =
        case.last.in_area(Area::History).filter_map(|block| block.origin.row()).collect();
    let rows = (loaded.len() / 2).max(2);
    let fix = tr!(
        "load fewer rows, or /compact the chat; the bot then remembers less, in every chat",
        "少加载一些记录，或对该会话执行 /compact；这样机器人在所有会话中记得的都会变少"
    );
    let snippet = text!("ai:\n  sessions:\n    coldStartMaxMessages: {rows}", rows = rows as i64);
    (fix, snippet, case.with_workspace(|workspace| workspace.config.row_limit = rows))
}
