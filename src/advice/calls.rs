//! Findings about the number of calls.

use super::case::JudgedTurn;
use crate::analysis::{Finding, Topic};
use crate::js;
use crate::model::{Area, Block, BlockId, Part, PartKind, SceneKind, SdkMessage, SdkRole, items};
use crate::rebuild::Request;
use crate::text::{Text, shown, tr};
use crate::zhin::release;
use crate::zhin::tools::DEVELOPMENT_TOOLS;
use serde_json::Value;

const SHORTEST_SPIN: usize = 3;
const NOTHING_FOUND: [&str; 5] = ["未找到", "没有找到", "没有匹配", "无匹配", "无结果"];

/// A tool call of this turn, with its result.
struct ToolStep<'a> {
    /// The index of the model call that asked for it.
    call: usize,
    name: &'a str,
    input: &'a Value,
    result: &'a str,
    failed: bool,
    block: &'a Block,
}

use super::Edit;
use super::remedy::{Advice, Remedy};

pub fn advice(case: &JudgedTurn) -> Vec<Advice> {
    let steps = steps(case.last);
    let mut advice =
        Vec::from_iter(load_chain(case, &steps).into_iter().chain(spinning(case, &steps)));
    // A known cause is the better finding, if the turn is short enough without it.
    let explained: usize = advice.iter().map(|advice| advice.remedy.skipped.len()).sum();
    advice.extend(too_many_calls(case, explained));
    advice
}

fn turn_messages(request: &Request) -> impl Iterator<Item = &SdkMessage> {
    request
        .body
        .messages
        .iter()
        .filter(|message| message.parts.first().is_some_and(|part| part.block.area == Area::Turn))
}

fn steps(request: &Request) -> Vec<ToolStep<'_>> {
    let turn: Vec<_> = turn_messages(request).collect();
    let replies = turn
        .iter()
        .enumerate()
        .filter(|(_, message)| message.role == SdkRole::Assistant)
        .enumerate();
    let mut steps = Vec::new();
    for (call, (place, reply)) in replies {
        for part in &reply.parts {
            let PartKind::Call { id, name, input } = &part.kind else { continue };
            let mut later_parts = turn[place..].iter().flat_map(|message| &message.parts);
            let Some((value, failed)) = later_parts.find_map(|answer| result_for(id, answer))
            else {
                continue;
            };
            let result = value.split_once("\n\n[Harness note]").map_or(value, |(own, _)| own);
            steps.push(ToolStep { call, name, input, result, failed, block: &part.block });
        }
    }
    steps
}

/// The text of the result of the tool call `id`, and whether it is an error.
fn result_for<'a>(id: &str, part: &'a Part) -> Option<(&'a str, bool)> {
    match &part.kind {
        PartKind::Result { id: answered, is_error, value, .. } if answered == id => {
            Some((value, *is_error))
        }
        _ => None,
    }
}

/// The reply to each of `calls` and its results, as the turn's last request holds them.
fn blocks_of<'a>(last: &'a Request, calls: &[usize]) -> Vec<&'a Block> {
    let mut replies = 0;
    let mut blocks = Vec::new();
    for message in turn_messages(last) {
        if message.role == SdkRole::Assistant {
            replies += 1;
        }
        if message.role != SdkRole::User && calls.iter().any(|call| call + 1 == replies) {
            blocks.extend(message.parts.iter().map(|part| &part.block));
        }
    }
    blocks
}

/// A call that is never made saves its request, and its reply and results in every later one.
fn skipping(case: &JudgedTurn, mut skipped: Vec<usize>) -> Remedy {
    skipped.dedup();
    let removed = Remedy::removing(blocks_of(case.last, &skipped));
    Remedy { skipped, ..removed }
}

fn load_chain(case: &JudgedTurn, steps: &[ToolStep]) -> Option<Advice> {
    let is_loader = |step: &ToolStep| matches!(step.name, "discover" | "load_tool");
    let only_loads =
        |step: &&ToolStep| steps.iter().filter(|other| other.call == step.call).all(is_loader);
    let loads: Vec<&ToolStep> = steps.iter().filter(only_loads).collect();
    let last_load = loads.last()?;
    let wanted = steps.iter().find(|step| step.call > last_load.call && !is_loader(step))?;
    let chain = Text::join(loads.iter().map(|step| step.name).chain([wanted.name]), " → ");
    let message = tr!(
        "whole calls go into finding a tool: {chain}",
        "有整次调用只是在寻找工具：{chain}",
        chain = chain
    );
    let mut remedy = skipping(case, loads.iter().map(|step| step.call).collect());
    let id = BlockId::Tool(wanted.name.into());
    let schema_tokens = case.last.block(&id).map_or(0, |block| block.tokens);
    let mut fix = tr!(
        "say in TOOLS.md when to use {name}; the model can then ask for it by name",
        "请在 TOOLS.md 中写明何时使用 {name}，模型就能直接按名字调用",
        name = wanted.name
    );
    if is_worth_keeping(case, wanted.name, schema_tokens) {
        fix = tr!(
            "keep {name} loaded: the bot needs it often enough to pay for its schema in every call",
            "让 {name} 常驻：机器人经常用到它，值得每次调用都带上它的定义",
            name = wanted.name
        );
        remedy.added_tool = Some((id, schema_tokens));
        remedy.edit = Some(Edit::AddResident(wanted.name.into()));
    }
    let finding =
        Finding::new(Topic::LoadChain, message, fix).at_block(case.last.at.call, loads[0].block);
    Some(Advice { finding: finding.about(shown(wanted.name)), remedy })
}

/// The resident list holds for every chat, so a file or shell tool never goes on it.
fn is_worth_keeping(case: &JudgedTurn, name: &str, schema_tokens: usize) -> bool {
    if DEVELOPMENT_TOOLS.contains(&name) || !case.rules.has(release::Setting::AlwaysLoadedMode) {
        return false;
    }
    case.bot.tool_counts().is_some_and(|counts| {
        counts.of(name).max(1) * case.first.total() > counts.model_calls * schema_tokens
    })
}

fn family(name: &str) -> &str {
    match name {
        "grep" | "glob" | "list_dir" => "search",
        "read_file" => "read",
        "web_fetch" | "web_search" => "web",
        name => name,
    }
}

fn found_nothing(result: &str) -> bool {
    let result = js::trim(result).to_lowercase();
    let is_whole_word =
        |rest: &str| !rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
    result.is_empty()
        || ["no matches", "no results"]
            .iter()
            .any(|words| result.strip_prefix(words).is_some_and(is_whole_word))
        || NOTHING_FOUND.iter().any(|words| result.starts_with(words))
}

/// Zhin's own rule: successful calls in a row of one family that get nowhere.
fn why_spinning(run: &[&ToolStep]) -> Option<Text> {
    let same = |test: &dyn Fn(&ToolStep) -> bool| run.iter().all(|step| test(step));
    if !same(&|step| family(step.name) == family(run[0].name)) {
        None
    } else if same(&|step| found_nothing(step.result)) {
        Some(tr!("found nothing (no_matches)", "一无所获（no_matches）"))
    } else if same(&|step| step.result == run[0].result) {
        Some(tr!("gave the same result (identical_results)", "结果完全相同（identical_results）"))
    } else {
        same(&|step| family(step.name) == "read" && step.input == run[0].input).then(|| {
            tr!("read the same thing (repeated_read)", "读取了同样的内容（repeated_read）")
        })
    }
}

fn spinning(case: &JudgedTurn, steps: &[ToolStep]) -> Option<Advice> {
    let successful: Vec<&ToolStep> = steps.iter().filter(|step| !step.failed).collect();
    let start = successful.windows(SHORTEST_SPIN).position(|run| why_spinning(run).is_some())?;
    let runs = (start + SHORTEST_SPIN..=successful.len()).map(|end| &successful[start..end]);
    let (run, reason) = runs.map_while(|run| Some((run, why_spinning(run)?))).last()?;
    let message = tr!(
        "spinning: {n} calls of {name} in a row {reason}",
        "原地打转：连续 {n} 次调用 {name}，{reason}",
        n = run.len(),
        name = run[0].name,
        reason = reason
    );
    let fix = tr!(
        "say in TOOLS.md where to look, and to answer after one miss",
        "请在 TOOLS.md 中写明去哪里找，以及一次没找到就直接回答"
    );
    // A model call that also asked for something else would still be made.
    let is_retry = |step: &ToolStep| run[1..].iter().any(|retry| std::ptr::eq(*retry, step));
    let only_retries = |call: &usize| steps.iter().filter(|step| step.call == *call).all(is_retry);
    let skipped: Vec<usize> = run.iter().map(|step| step.call).filter(only_retries).collect();
    let finding =
        Finding::new(Topic::Spinning, message, fix).at_block(case.last.at.call, run[0].block);
    Some(Advice { finding: finding.about(shown(run[0].name)), remedy: skipping(case, skipped) })
}

fn too_many_calls(case: &JudgedTurn, explained: usize) -> Option<Advice> {
    let scene = case.last.scene;
    let limit = match scene.kind {
        SceneKind::Group => 6,
        _ if scene.master => 15,
        _ => 10,
    };
    let is_nested =
        case.inspector.conversation().turn(case.last.at.turn).is_some_and(|turn| turn.is_nested());
    if case.calls.len() <= limit + explained || is_nested {
        return None;
    }
    let timeline = case
        .inspector
        .conversation()
        .record(case.last.at.turn)
        .map(|trace| trace.timeline())
        .unwrap_or_default();
    let detail = |kind: &str| {
        items(&timeline)
            .iter()
            .rfind(|entry| entry["kind"] == kind)
            .and_then(|entry| entry["detail"].as_str())
    };
    let capped = match detail("iteration").map(|detail| detail.split_once('/')) {
        Some(Some((_, cap))) if detail("budget_extended").is_some() => tr!(
            "Zhin capped it, then extended the cap to {cap}",
            "Zhin 设了上限，后来放宽到 {cap}",
            cap = cap
        ),
        Some(Some((_, cap))) => tr!("Zhin capped it at {cap}", "Zhin 设的上限是 {cap}", cap = cap),
        Some(None) => tr!(
            "Zhin did not cap it: a person's chat turn has no cap",
            "Zhin 没有设上限：真人发起的对话不受限"
        ),
        None => tr!(
            "without a trace, whether Zhin capped it is unknown",
            "没有轨迹，无法得知 Zhin 是否设了上限"
        ),
    };
    let message = tr!(
        "the turn took {n} calls, where Zhin's guide for such a chat is at most {limit}; {capped}",
        "本轮调用了 {n} 次，而 Zhin 对这类聊天的建议是不超过 {limit} 次；{capped}",
        n = case.calls.len(),
        limit = limit,
        capped = capped
    );
    let fix = tr!(
        "give the bot a tool or skill that does this task in fewer steps",
        "请给机器人提供能用更少步骤完成该任务的工具或技能"
    );
    let first_over =
        blocks_of(case.last, &[limit - 1]).first().copied().or(case.last.blocks.last())?;
    let finding =
        Finding::new(Topic::TooManyCalls, message, fix).at_block(case.last.at.call, first_over);
    Some(Advice { finding, remedy: skipping(case, Vec::from_iter(limit..case.calls.len())) })
}
