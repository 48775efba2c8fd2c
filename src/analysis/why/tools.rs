//! Findings about tool schemas that are sent and not used.

use super::case::Case;
use crate::analysis::{Finding, Topic};
use crate::model::{Area, Block, PartKind};
use crate::project::{Edit, Request};
use crate::say::{Text, text, tr};
use crate::zhin::release::Setting;
use crate::zhin::tools::{DEVELOPMENT_TOOLS, LOADERS, REPLY_TOOL};

const SMALLEST_RESIDENT_SAVING: usize = 150;
const SMALLEST_LOADED_SAVING: usize = 30;

pub fn findings(case: &Case) -> Vec<Finding> {
    // Each of these findings is mended through the resident list.
    if !case.rules.has(Setting::AlwaysLoadedMode) {
        return Vec::new();
    }
    let Some(call) = case.calls.iter().max_by_key(|call| call.body.tools.len()) else {
        return Vec::new();
    };
    let conversation = case.inspector.conversation();
    let used = conversation.tool_use();
    let parts = || case.last.body.messages.iter().flat_map(|message| &message.parts);
    let is_called = |tool: &str| {
        used.called.contains(tool)
            || parts().any(|part| matches!(&part.kind, PartKind::Call { name, .. } if name == tool))
    };
    let mut development = Vec::new();
    let mut loaded = Vec::new();
    let mut resident = Vec::new();
    for block in call.in_area(Area::Tools).filter(|block| block.is_sent()) {
        match block.tool_name().unwrap_or_default() {
            name if call.scene.is_shared() && DEVELOPMENT_TOOLS.contains(&name) => {
                development.push(block)
            }
            name if LOADERS.contains(&name)
                || name == REPLY_TOOL
                || is_called(name)
                || conversation.turns.is_empty() => {}
            name if used.may_have_loaded(name) => loaded.push(block),
            _ => resident.push(block),
        }
    }
    let names = |blocks: &[&Block]| Text::join(blocks.iter().map(|block| &block.title), ", ");
    let size = |blocks: &[&Block]| blocks.iter().map(|block| block.tokens).sum::<usize>();
    let without = |blocks: &[&Block], finding: Finding| {
        let changed = case.with_edit(Edit::WithoutTools(
            blocks.iter().filter_map(|block| block.tool_name()).map(Into::into).collect(),
        ));
        case.saving_over_calls(&changed, has_tools, finding.at_block(call.at.call, blocks[0]))
    };
    let mut findings = Vec::new();
    if !development.is_empty() {
        let message = tr!(
            "development tools are sent in a group: {names}",
            "群聊中发送了开发工具：{names}",
            names = names(&development)
        );
        let fix = tr!(
            "take them out of alwaysLoadedTools, and permit them to the master only",
            "请把它们移出 alwaysLoadedTools，并只授权给主人"
        );
        findings.push(without(
            &development,
            Finding::new(Topic::DevelopmentToolsInGroup, message, fix),
        ));
    }
    if size(&loaded) >= SMALLEST_LOADED_SAVING {
        let message = tr!(
            "tools were loaded and never called: {names}",
            "这些工具加载后从未被调用：{names}",
            names = names(&loaded)
        );
        let fix = tr!(
            "they stay until a restart; lower maxLoadedPerSession, or sharpen their descriptions",
            "它们会保留到重启；请调低 maxLoadedPerSession，或把它们的描述写得更准确"
        );
        findings.push(without(&loaded, Finding::new(Topic::UnusedLoadedTools, message, fix)));
    }
    if size(&resident) >= SMALLEST_RESIDENT_SAVING {
        findings.push(unused_resident(case, call, &resident, names(&resident)));
    }
    findings
}

fn has_tools(call: &Request) -> bool {
    !call.body.tools.is_empty()
}

fn unused_resident(case: &Case, call: &Request, unused: &[&Block], names: Text) -> Finding {
    let resident = case.rules.resident_tools.names(call.scene, &case.inspector.workspace().config);
    let used = case.inspector.conversation().tool_use();
    let stays = |name: &&str| {
        unused.iter().all(|block| block.tool_name() != Some(name))
            && (resident.contains(name) || !used.may_have_loaded(name))
    };
    let kept: Vec<String> = call
        .body
        .tools
        .iter()
        .map(|tool| tool.name.as_str())
        .filter(|name| *name != REPLY_TOOL)
        .filter(stays)
        .map(Into::into)
        .collect();
    let snippet = text!(
        "ai:\n  agent:\n    deferredTools:\n      alwaysLoadedMode: replace\n      alwaysLoadedTools: [{kept}]",
        kept = Text::join(&kept, ", ")
    );
    let changed = case.with_workspace(|workspace| {
        workspace.config.always_loaded = kept;
        workspace.config.replaces_resident = true;
    });
    let message = tr!(
        "this session never calls these resident tools: {names}",
        "本会话从未调用这些常驻工具：{names}",
        names = names
    );
    let fix = tr!(
        "defer them; the model can still load them by name. The list applies to every scene, and the tool index grows by their names",
        "请改为按需加载，模型仍可按名字加载它们。该列表对所有场景生效，工具索引会多出这些名字"
    );
    let finding =
        Finding { snippet: Some(snippet), ..Finding::new(Topic::UnusedTools, message, fix) };
    case.saving_over_calls(&changed, has_tools, finding.at_block(call.at.call, unused[0]))
}
