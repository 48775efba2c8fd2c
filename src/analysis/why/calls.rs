//! Findings about the number of calls.

use super::case::Case;
use crate::analysis::{Finding, Topic};
use crate::js;
use crate::model::{Area, Block, Part, PartKind, SceneKind, SdkMessage, SdkRole, items};
use crate::project::{Edit, Request};
use crate::say::{Text, text, tr};
use serde_json::Value;

const SHORTEST_SPIN: usize = 3;
const NOTHING_FOUND: [&str; 5] = ["未找到", "没有找到", "没有匹配", "无匹配", "无结果"];

/// A tool call of this turn, with its result.
struct Step<'a> {
    /// The index of the model call that asked for it.
    call: usize,
    name: &'a str,
    input: &'a Value,
    result: &'a str,
    failed: bool,
    block: &'a Block,
}

pub fn findings(case: &Case) -> Vec<Finding> {
    let steps = steps(case.last);
    [load_chain(case, &steps), spinning(case, &steps), too_many_calls(case)]
        .into_iter()
        .flatten()
        .collect()
}

fn turn_messages(request: &Request) -> impl Iterator<Item = &SdkMessage> {
    request
        .body
        .messages
        .iter()
        .filter(|message| message.parts.first().is_some_and(|part| part.block.area == Area::Turn))
}

fn steps(request: &Request) -> Vec<Step<'_>> {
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
            steps.push(Step { call, name, input, result, failed, block: &part.block });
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

/// What the turn saves if `skipped` calls are never made: their requests, and their replies and
/// results in every later one. A `resident` tool is charged to each call that lacked it.
fn saving_without(case: &Case, skipped: &[usize], resident: Option<&str>) -> Option<usize> {
    let blocks = blocks_of(case.last, skipped);
    let changed = case.with_edit(Edit::SkipSteps {
        rows: blocks.iter().filter_map(|block| block.origin.row()).collect(),
        resident: resident.map(Into::into),
    });
    let is_resident = |block: &Block| resident.is_some() && block.tool_name() == resident;
    let total_after = |call: &Request| {
        if !call.is_recorded() {
            return changed.projected(call.at).total();
        }
        // A turn that only a trace knows cannot be projected, so its blocks are counted.
        let is_gone = |block: &Block| blocks.iter().any(|gone| gone.id == block.id);
        call.tokens_where(|block| !is_gone(block) && !is_resident(block))
            + case.last.tokens_where(is_resident)
    };
    let made = case.calls.iter().enumerate().filter(|(index, _)| !skipped.contains(index));
    let before: usize = case.calls.iter().map(Request::total).sum();
    before.checked_sub(made.map(|(_, call)| total_after(call)).sum()).filter(|&saved| saved > 0)
}

fn load_chain(case: &Case, steps: &[Step]) -> Option<Finding> {
    let is_loader = |step: &Step| matches!(step.name, "discover" | "load_tool");
    let only_loads =
        |step: &&Step| steps.iter().filter(|other| other.call == step.call).all(is_loader);
    let loads: Vec<&Step> = steps.iter().filter(only_loads).collect();
    let last_load = loads.last()?;
    let wanted = steps.iter().find(|step| step.call > last_load.call && !is_loader(step))?;
    let chain = Text::join(loads.iter().map(|step| step.name).chain([wanted.name]), " → ");
    let message = tr!(
        "whole calls go into finding a tool: {chain}",
        "有整次调用只是在寻找工具：{chain}",
        chain = chain
    );
    let fix = tr!(
        "if {name} is needed often, keep it resident; every call then carries its schema",
        "如果经常用到 {name}，请让它常驻；此后每次调用都会带上它的定义",
        name = wanted.name
    );
    let listed = case
        .inspector
        .workspace()
        .config
        .always_loaded
        .iter()
        .map(String::as_str)
        .chain([wanted.name]);
    let snippet = text!(
        "ai:\n  agent:\n    deferredTools:\n      alwaysLoadedTools: [{names}]",
        names = Text::join(listed, ", ")
    );
    let skipped: Vec<usize> = loads.iter().map(|step| step.call).collect();
    let tokens = saving_without(case, &skipped, Some(wanted.name));
    Some(
        Finding { snippet: Some(snippet), tokens, ..Finding::new(Topic::LoadChain, message, fix) }
            .at_block(case.last.at.call, loads[0].block),
    )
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
fn why_spinning(run: &[&Step]) -> Option<Text> {
    let same = |test: &dyn Fn(&Step) -> bool| run.iter().all(|step| test(step));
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

fn spinning(case: &Case, steps: &[Step]) -> Option<Finding> {
    let successful: Vec<&Step> = steps.iter().filter(|step| !step.failed).collect();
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
    let is_retry = |step: &Step| run[1..].iter().any(|retry| std::ptr::eq(*retry, step));
    let only_retries = |call: &usize| steps.iter().filter(|step| step.call == *call).all(is_retry);
    let skipped: Vec<usize> = run.iter().map(|step| step.call).filter(only_retries).collect();
    let tokens = saving_without(case, &skipped, None);
    let finding = Finding { tokens, ..Finding::new(Topic::Spinning, message, fix) };
    Some(finding.at_block(case.last.at.call, run[0].block))
}

fn too_many_calls(case: &Case) -> Option<Finding> {
    let scene = case.last.scene;
    let limit = match scene.kind {
        SceneKind::Group => 6,
        _ if scene.master => 15,
        _ => 10,
    };
    let first_over = case.calls.get(limit)?;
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
        "{n} calls, above the {limit} of {scene}; {capped}",
        "共 {n} 次调用，超过 {scene} 场景的 {limit} 次；{capped}",
        n = case.calls.len(),
        limit = limit,
        scene = scene,
        capped = capped
    );
    let fix = tr!(
        "give the bot a tool or skill that does this task in fewer steps",
        "请给机器人提供能用更少步骤完成该任务的工具或技能"
    );
    let finding = Finding {
        tokens: saving_without(case, &Vec::from_iter(limit..case.calls.len()), None),
        ..Finding::new(Topic::TooManyCalls, message, fix)
    };
    Some(finding.at_block(first_over.at.call, first_over.blocks.last()?))
}
