//! Findings about the history and the turn's own messages.

use super::budgets::{ENOUGH_TURNS, REFERENCE_DAYS, was_higher};
use super::case::JudgedTurn;
use super::remedy::{Advice, Remedy};
use super::{Edit, Precision};
use crate::analysis::{Finding, Topic};
use crate::js;
use crate::model::{Area, Block, Bound, Known, MarkKind, PartKind, Segment, Switch};
use crate::rebuild::Request;
use crate::text::{Text, percent, shown, tr};
use crate::zhin::release;
use std::collections::{BTreeMap, BTreeSet};

const LONG_RESULT: usize = 600;
const LARGE_PER_TURN_BLOCK: usize = 400;
const DOMINANT_MESSAGE: usize = 400;
const LARGE_HISTORY: usize = 6_000;
/// The length that the advice for a long text asks for.
const ADVISED_UNITS: usize = 400;

pub fn advice(case: &JudgedTurn) -> Vec<Advice> {
    let mut advice = long_results(case);
    for block in case.last.blocks.iter().filter(|block| !block.is_turn_context()) {
        advice.extend(large_per_turn_block(case, block).or_else(|| dominant_message(case, block)));
    }
    advice.extend(large_history(case));
    advice.extend(split_emoji(case));
    advice
}

fn shortening(case: &JudgedTurn, blocks: &[&Block]) -> Remedy {
    let tokenizer = &case.inspector.tokenizer;
    let kept = |block: &&Block| {
        let removed = tokenizer
            .count(&block.text)
            .saturating_sub(tokenizer.count(&js::head(&block.text, ADVISED_UNITS)));
        (block.id.clone(), block.tokens.saturating_sub(removed))
    };
    Remedy { keeps: blocks.iter().map(kept).collect(), ..Remedy::default() }
}

/// One finding for each tool.
fn long_results(case: &JudgedTurn) -> Vec<Advice> {
    let mut by_tool: BTreeMap<&str, Vec<&Block>> = BTreeMap::new();
    for part in case.last.body.messages.iter().flat_map(|message| &message.parts) {
        let PartKind::Result { name, .. } = &part.kind else { continue };
        let Some(block) =
            case.last.block(&part.block.id).filter(|block| block.tokens >= LONG_RESULT)
        else {
            continue;
        };
        if block.area == Area::Turn || !case.rules.has_switch(Switch::Trim) {
            by_tool.entry(name).or_default().push(block);
        }
    }
    let mut advice = Vec::new();
    for (name, results) in by_tool {
        let Some(&longest) = results.iter().max_by_key(|block| block.tokens) else { continue };
        let message = match results.len() {
            1 => tr!(
                "a result of {name} is {n} tokens, and goes out whole in {k} of this turn's calls",
                "{name} 的一条结果占 {n} tokens，在本轮的 {k} 次调用中完整发送",
                name = name,
                n = longest.tokens,
                k = case.calls_carrying(&longest.id)
            ),
            count => tr!(
                "{count} results of {name} have up to {n} tokens each, and go out whole in every later call",
                "{name} 的 {count} 条结果最长达 {n} tokens，此后每次调用都完整发送",
                count = count,
                name = name,
                n = longest.tokens
            ),
        };
        let fix = tr!(
            "have the tool return at most {n} characters, and page the rest",
            "让工具最多返回 {n} 字，其余内容分页获取",
            n = ADVISED_UNITS
        );
        let finding =
            Finding::new(Topic::LongToolResult, message, fix).at_block(case.last.at.call, longest);
        advice.push(Advice {
            finding: finding.about(shown(name)),
            remedy: shortening(case, &results),
        });
    }
    advice
}

fn large_per_turn_block(case: &JudgedTurn, block: &Block) -> Option<Advice> {
    if block.area != Area::Turn || block.tokens < LARGE_PER_TURN_BLOCK {
        return None;
    }
    let tails = case
        .last
        .body
        .messages
        .iter()
        .filter_map(|message| Some(&message.parts[message.tail_start()?..]));
    if block.known != Known::Borrowed && !tails.flatten().any(|part| part.block.id == block.id) {
        return None;
    }
    let message = tr!(
        "\"{title}\" is sent anew with each message: {n} tokens that no cache holds across turns",
        "“{title}”随每条消息重新发送：{n} tokens，而且无法跨轮缓存",
        title = block.title,
        n = block.tokens
    );
    let fix = tr!(
        "cut its source to {n} characters, or let the model fetch it with a tool",
        "把它的来源精简到 {n} 字，或让模型用工具按需获取",
        n = ADVISED_UNITS
    );
    let finding =
        Finding::new(Topic::LargePerTurnBlock, message, fix).at_block(case.last.at.call, block);
    Some(Advice { finding: finding.about(block.title.clone()), remedy: shortening(case, &[block]) })
}

fn history_tokens(call: &Request) -> usize {
    call.tokens_where(|block| block.segment == Segment::History)
}

fn dominant_message(case: &JudgedTurn, block: &Block) -> Option<Advice> {
    if block.area != Area::History
        || block.tokens < DOMINANT_MESSAGE
        || block.tokens * 5 < history_tokens(case.last) * 2
    {
        return None;
    }
    let message = tr!(
        "{title} is {share} of the history",
        "{title} 占了历史的 {share}",
        title = block.full_title(),
        share = percent(block.tokens, history_tokens(case.last))
    );
    let fix = tr!(
        "/compact the chat, and keep pasted text and replies to {n} characters",
        "对该聊天执行 /compact，并把粘贴的文本和回复控制在 {n} 字以内",
        n = ADVISED_UNITS
    );
    let finding =
        Finding::new(Topic::DominantMessage, message, fix).at_block(case.last.at.call, block);
    Some(Advice { finding, remedy: shortening(case, &[block]) })
}

fn large_history(case: &JudgedTurn) -> Option<Advice> {
    let history = history_tokens(case.last);
    let total = case.last.total();
    let is_nested =
        case.inspector.conversation().turn(case.last.at.turn).is_some_and(|turn| turn.is_nested());
    if history < LARGE_HISTORY || history * 2 < total || is_nested {
        return None;
    }
    let message = tr!(
        "the history is {n} tokens, {share} of the call",
        "历史占 {n} tokens，是本次调用的 {share}",
        n = history,
        share = percent(history, total)
    );
    let scene = case.last.scene;
    let (fix, remedy) = if case.rules.has(release::Setting::HistoryTokens) {
        // A period has one cause for each scene's budget, which no single turn decides.
        if case.exactness == Precision::Summing {
            return None;
        }
        let scene_budgets = case.bot.budgets(scene.budget_key())?;
        let best = scene_budgets.best();
        let Bound::AtMost(tokens) = best.budget else { return None };
        let in_use = case.last.history.budget;
        let was_lowered = || {
            case.last.is_recorded()
                && was_higher(
                    in_use,
                    history,
                    history_tokens(&case.inspector.rebuilt(case.last.at)),
                )
        };
        if best.budget > in_use || (best.budget == in_use && !was_lowered()) {
            return None;
        }
        let fix = tr!(
            "lower the budget of such chats to {budget}; over the last {days} days they would have remembered {after} turns at the median, against {before}",
            "请把这类聊天的预算调到 {budget}；按最近 {days} 天计，记得的轮数（中位数）为 {after}，现在是 {before}",
            days = REFERENCE_DAYS,
            budget = best.budget.label(),
            after = best.turns_remembered,
            before = scene_budgets.under(scene_budgets.configured).turns_remembered
        );
        let edit = Some(Edit::Budget(scene.budget_key(), best.budget));
        (fix, Remedy { edit, ..Remedy::removing(oldest_beyond(case, tokens)) })
    } else {
        fewer_rows(case)?
    };
    let finding = Finding::new(Topic::LargeHistory, message, fix)
        .at_block(case.last.at.call, case.last.in_area(Area::History).next()?);
    Some(Advice { finding: finding.about(Text::own(scene.budget_key().name())), remedy })
}

/// The limit holds for every chat, so it is never advised below what remembers enough turns.
fn fewer_rows(case: &JudgedTurn) -> Option<(Text, Remedy)> {
    let conversation = case.inspector.conversation();
    let earlier = conversation.turns_before(case.last.at.turn).iter().rev();
    let kept = earlier.filter(|turn| turn.is_stored() && !turn.abandoned).take(ENOUGH_TURNS);
    let kept_rows: BTreeSet<i64> = kept
        .flat_map(|turn| turn.rows.iter().chain(&turn.copies))
        .map(|&row| conversation.session.rows[row].id)
        .collect();
    let first_kept = *kept_rows.first()?;
    let is_older = |block: &&Block| block.origin.row().is_some_and(|row| row < first_kept);
    let dropped: Vec<&Block> = case.last.in_area(Area::History).filter(is_older).collect();
    if dropped.is_empty() {
        return None;
    }
    let fix = tr!(
        "load only the rows of {n} such turns, or /compact the chat; the bot then remembers less, in every chat",
        "只加载 {n} 轮这样的记录，或对该聊天执行 /compact；这样机器人在所有聊天中记得的都会变少",
        n = ENOUGH_TURNS
    );
    let rows = kept_rows.len().min(case.inspector.workspace().config.row_limit);
    Some((fix, Remedy { edit: Some(Edit::RowLimit(rows)), ..Remedy::removing(dropped) }))
}

/// The history's blocks before its newest `kept` tokens.
fn oldest_beyond<'a>(case: &'a JudgedTurn, kept: usize) -> Vec<&'a Block> {
    let mut blocks: Vec<&Block> = case.last.in_area(Area::History).collect();
    let mut tokens = 0;
    while let Some(newest) = blocks.pop_if(|block| tokens + block.tokens <= kept) {
        tokens += newest.tokens;
    }
    blocks
}

/// It costs no tokens, but can fail every call of the chat.
fn split_emoji(case: &JudgedTurn) -> Option<Advice> {
    let block = case.last.blocks.iter().find(|block| block.has_mark(MarkKind::SplitEmoji))?;
    let message = tr!(
        "a cut left half of an emoji in {title}, which strict providers refuse",
        "截断在 {title} 中留下了半个 emoji，严格的提供商会拒绝这个请求",
        title = block.full_title()
    );
    let fix = tr!(
        "if calls fail with HTTP 400, /compact the chat; for a file, move the emoji away from the cut",
        "如果调用返回 HTTP 400，请对该聊天执行 /compact；若在文件中，请把 emoji 移离截断处"
    );
    Some(Advice {
        finding: Finding::new(Topic::SplitEmoji, message, fix).at_block(case.last.at.call, block),
        remedy: Remedy::default(),
    })
}
