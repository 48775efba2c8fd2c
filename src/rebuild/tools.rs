//! The tools that a request carries with their schemas.

use super::{Conditions, Projector, newest_lender};
use crate::model::{Area, Block, BlockId, Known, Mark, MarkKind, Scene, Segment, Tool};
use crate::recording::Recording;
use crate::text::{Text, shown, tr};
use crate::zhin::bridge::tool_schema;
use crate::zhin::prompt::catalog::tool_index_lines;
use crate::zhin::release::{RuleSet, Setting};
use crate::zhin::tools::REPLY_TOOL;
use std::sync::Arc;

pub struct CallTools {
    pub known: Vec<Tool>,
    /// A block for each tool whose schema no recording has.
    pub unknown: Vec<Block>,
}

pub fn call_tools(projector: &Projector, conditions: &Conditions) -> CallTools {
    let rules = conditions.release.rules;
    let resident = rules.resident_tools.names(conditions.scene, &projector.workspace().config);
    match &conditions.lenders.of_scene {
        Some(lender) => recorded_in_scene(projector, lender, &resident, rules),
        None => gathered_from_other_scenes(projector, &resident, rules),
    }
}

fn recorded_in_scene(
    projector: &Projector,
    lender: &Recording,
    resident: &[&str],
    rules: &RuleSet,
) -> CallTools {
    let mut known: Vec<Tool> = lender.body.tools.iter().map(|tool| lent(tool, lender)).collect();
    if projector.workspace().config.replaces_resident && rules.has(Setting::AlwaysLoadedMode) {
        let used = projector.conversation.tool_use();
        known.retain(|Tool { name, .. }| {
            resident.contains(&name.as_str()) || name == REPLY_TOOL || used.may_have_loaded(name)
        });
    }
    CallTools { known, unknown: Vec::new() }
}

fn gathered_from_other_scenes(
    projector: &Projector,
    resident: &[&str],
    rules: &RuleSet,
) -> CallTools {
    let lenders = lenders_by_scene(projector, rules);
    let mut tools = CallTools { known: Vec::new(), unknown: Vec::new() };
    for &name in resident {
        let Some(mut tool) = lenders.iter().find_map(|lender| lent_by_name(name, lender)) else {
            let unknown = Block::unknown(BlockId::Tool(name.into()), shown(name), None);
            tools.unknown.push(Block {
                area: Area::Tools,
                segment: Segment::ToolSchemas,
                ..unknown
            });
            continue;
        };
        let label = tr!(
            "resident in this scene, unless policy forbids it",
            "本场景的常驻工具，除非被策略禁止"
        );
        tool.block.marks.push(Mark::new(MarkKind::Unconfirmed, label));
        tools.known.push(Tool { schema: tool_schema(&tool.schema).into(), ..tool });
    }
    tools
}

fn lent(tool: &Tool, lender: &Recording) -> Tool {
    let block = Block { known: Known::Borrowed, origin: lender.origin.clone(), ..Block::default() };
    Tool { block, ..tool.clone() }
}

fn lent_by_name(name: &str, lender: &Recording) -> Option<Tool> {
    lender.body.tools.iter().find(|tool| tool.name == name).map(|tool| lent(tool, lender))
}

fn lenders_by_scene(projector: &Projector, rules: &RuleSet) -> Vec<Arc<Recording>> {
    let newest = |scene: Scene| newest_lender(projector, rules, |turn| turn.scene == scene);
    Scene::ALL.into_iter().filter_map(newest).collect()
}

/// For a scene with no recording: the tools seen elsewhere that its index could list, folded.
pub fn possible_index(projector: &Projector, scene: Scene, rules: &RuleSet) -> Option<Text> {
    let resident = rules.resident_tools.names(scene, &projector.workspace().config);
    let lenders = lenders_by_scene(projector, rules);
    let seen = lenders.iter().flat_map(|lender| &lender.body.tools).map(|tool| tool.name.as_str());
    let lines =
        tool_index_lines(seen.filter(|name| !resident.contains(name)).map(|name| (name, "")));
    if lines.is_empty() {
        return None;
    }
    Some(tr!(
        "No call of this scene was recorded. Tools seen in other scenes, which it may list:\n{lines}",
        "本场景没有实录调用。其他场景出现过、这里可能列出的工具：\n{lines}",
        lines = Text::join(lines, "\n")
    ))
}
