//! Findings about tool schemas that are sent and not used. The resident list holds for every chat,
//! so a tool leaves it only if no chat calls it.

use super::case::JudgedTurn;
use super::remedy::{Advice, Remedy};
use super::{Edit, Precision};
use crate::analysis::{Finding, Topic};
use crate::model::{Area, Block, PartKind, Scene, ToolCounts};
use crate::text::{Text, tr};
use crate::zhin::release;
use crate::zhin::tools::{DEVELOPMENT_TOOLS, LOADERS, REPLY_TOOL};

const SMALLEST_RESIDENT_SAVING: usize = 150;
const SMALLEST_LOADED_SAVING: usize = 30;

pub fn advice(case: &JudgedTurn) -> Vec<Advice> {
    // Each of these findings is mended through the resident list.
    if !case.rules.has(release::Setting::AlwaysLoadedMode) {
        return Vec::new();
    }
    let conversation = case.inspector.conversation();
    let used = conversation.tool_use();
    let parts = || case.last.body.messages.iter().flat_map(|message| &message.parts);
    let is_called = |tool: &str| {
        used.called.contains(tool)
            || parts().any(|part| matches!(&part.kind, PartKind::Call { name, .. } if name == tool))
    };
    let mut development = Vec::new();
    let mut loaded = Vec::new();
    let mut idle = Vec::new();
    for block in case.last.in_area(Area::Tools).filter(|block| block.is_sent()) {
        match block.tool_name().unwrap_or_default() {
            name if LOADERS.contains(&name) || name == REPLY_TOOL || is_called(name) => {}
            name if case.last.scene.is_shared() && DEVELOPMENT_TOOLS.contains(&name) => {
                development.push(block)
            }
            _ if conversation.turns.is_empty() => {}
            name if used.may_have_loaded(name) || case.first.block(&block.id).is_none() => {
                loaded.push(block)
            }
            _ => idle.push(block),
        }
    }
    [
        development_tools(case, &development),
        unused_loaded(case, &loaded),
        unused_resident(case, idle),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn titles(blocks: &[&Block]) -> Text {
    Text::join(blocks.iter().map(|block| &block.title), ", ")
}

fn names(blocks: &[&Block]) -> Vec<String> {
    blocks.iter().filter_map(|block| block.tool_name()).map(Into::into).collect()
}

fn size(blocks: &[&Block]) -> usize {
    blocks.iter().map(|block| block.tokens).sum()
}

fn without(
    case: &JudgedTurn,
    blocks: &[&Block],
    finding: Finding,
    edit: Option<Edit>,
) -> Option<Advice> {
    let remedy = Remedy { edit, ..Remedy::removing(blocks.iter().copied()) };
    Some(Advice { finding: finding.at_block(case.last.at.call, blocks.first()?), remedy })
}

fn development_tools(case: &JudgedTurn, blocks: &[&Block]) -> Option<Advice> {
    let config = &case.inspector.workspace().config;
    let message = tr!(
        "file and shell tools are sent in a group, which never calls them: {names}",
        "群聊中发送了从未用到的文件和命令行工具：{names}",
        names = titles(blocks)
    );
    let fix = tr!("permit them to the master only", "请只把它们授权给主人");
    let mut listed = names(blocks);
    listed.retain(|name| config.always_loaded.contains(name));
    // Under `replace` the master's own chat has them only through the list.
    let edit =
        (!listed.is_empty() && !config.replaces_resident).then_some(Edit::RemoveResident(listed));
    without(case, blocks, Finding::new(Topic::DevelopmentToolsInGroup, message, fix), edit)
}

fn unused_loaded(case: &JudgedTurn, blocks: &[&Block]) -> Option<Advice> {
    if size(blocks) < SMALLEST_LOADED_SAVING {
        return None;
    }
    let message = tr!(
        "tools were loaded and never called: {names}",
        "这些工具加载后从未被调用：{names}",
        names = titles(blocks)
    );
    let fix = tr!(
        "they stay until a restart; lower maxLoadedPerSession, or sharpen their descriptions",
        "它们会保留到重启；请调低 maxLoadedPerSession，或把它们的描述写得更准确"
    );
    without(case, blocks, Finding::new(Topic::UnusedLoadedTools, message, fix), None)
}

fn unused_resident(case: &JudgedTurn, mut unused: Vec<&Block>) -> Option<Advice> {
    if size(&unused) < SMALLEST_RESIDENT_SAVING {
        return None;
    }
    let counts = case.bot.tool_counts()?;
    let config = &case.inspector.workspace().config;
    unused.retain(|block| counts.of(block.tool_name().unwrap_or_default()) == 0);
    let is_listed = |block: &&Block| {
        config.always_loaded.iter().any(|name| Some(name.as_str()) == block.tool_name())
    };
    let edit = match shorter_list(case, &unused, counts) {
        // Once a name has left the list, a recording no longer shows why it was sent; a whole list leaves no doubt.
        Some(kept) if case.exactness == Precision::Summing || !unused.iter().all(is_listed) => {
            Edit::OnlyResident(kept)
        }
        _ => {
            unused.retain(is_listed);
            Edit::RemoveResident(names(&unused))
        }
    };
    if size(&unused) < SMALLEST_RESIDENT_SAVING {
        return None;
    }
    let message = tr!(
        "every call carries these tools, and no chat has called them: {names}",
        "每次调用都带着这些工具，但没有哪个聊天调用过：{names}",
        names = titles(&unused)
    );
    let fix = tr!(
        "let the model load them when it needs them; the tool index grows by their names",
        "请改为按需加载；工具索引会多出这些名字"
    );
    without(case, &unused, Finding::new(Topic::UnusedTools, message, fix), Some(edit))
}

/// A list to take the place of Zhin's own. `None` if some scene calls a tool that only it has: one
/// list would either take the tool from that scene, or give it to all.
fn shorter_list(case: &JudgedTurn, unused: &[&Block], counts: &ToolCounts) -> Option<Vec<String>> {
    let config = &case.inspector.workspace().config;
    let resident_in = |scene: Scene| case.rules.resident_tools.names(scene, config);
    let common = resident_in(Scene::default());
    if Scene::ALL
        .into_iter()
        .flat_map(resident_in)
        .any(|name| !common.contains(&name) && counts.of(name) > 0)
    {
        return None;
    }
    let used = case.inspector.conversation().tool_use();
    let unused = names(unused);
    let sent = case.first.body.tools.iter().map(|tool| tool.name.as_str());
    let mut kept: Vec<String> =
        sent.filter(|name| !used.may_have_loaded(name)).chain(common).map(Into::into).collect();
    kept.retain(|name| name != REPLY_TOOL && !unused.contains(name));
    kept.sort();
    kept.dedup();
    Some(kept)
}
