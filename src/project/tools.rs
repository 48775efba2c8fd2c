//! The tools that a request carries with their schemas.

use super::Projector;
use super::borrow::Lenders;
use crate::model::{Area, Block, Known, Mark, MarkKind, Scene, Segment, Tool};
use crate::recording::Recording;
use crate::say::{Text, shown, tr};
use crate::zhin::bridge::tool_schema;
use crate::zhin::prompt::catalog::tool_index_lines;
use crate::zhin::release::{RuleSet, Setting};
use crate::zhin::tools::REPLY_TOOL;
use std::sync::Arc;

fn lent(tool: &Tool, lender: &Recording) -> Tool {
    Tool {
        block: Block { known: Known::Borrowed, origin: lender.origin.clone(), ..Block::default() },
        ..tool.clone()
    }
}

fn lent_by_name(name: &str, lender: &Recording) -> Option<Tool> {
    lender.body.tools.iter().find(|tool| tool.name == name).map(|tool| lent(tool, lender))
}

impl Projector {
    /// The tools whose schemas are known, and a block for each one whose schema is not.
    pub(super) fn tools(
        &self,
        lenders: &Lenders,
        scene: Scene,
        rules: &RuleSet,
    ) -> (Vec<Tool>, Vec<Block>) {
        let config = &self.snapshot.workspace.config;
        let resident = rules.resident_tools.names(scene, config);
        if let Some(lender) = &lenders.of_scene {
            let mut tools: Vec<Tool> =
                lender.body.tools.iter().map(|tool| lent(tool, lender)).collect();
            if config.replaces_resident && rules.has(Setting::AlwaysLoadedMode) {
                let used = self.conversation.tool_use();
                tools.retain(|Tool { name, .. }| {
                    resident.contains(&name.as_str())
                        || name == REPLY_TOOL
                        || used.may_have_loaded(name)
                });
            }
            return (tools, Vec::new());
        }
        let others = self.lenders_by_scene(rules);
        let (mut tools, mut unknown) = (Vec::new(), Vec::new());
        for name in resident {
            let schema = others.iter().find_map(|lender| lent_by_name(name, lender));
            match schema {
                Some(mut tool) => {
                    let label = tr!(
                        "resident in this scene, unless policy forbids it",
                        "本场景的常驻工具，除非被策略禁止"
                    );
                    tool.block.marks.push(Mark::new(MarkKind::Unconfirmed, label));
                    tools.push(Tool { schema: tool_schema(&tool.schema), ..tool });
                }
                None => unknown.push(Block {
                    area: Area::Tools,
                    segment: Segment::ToolSchemas,
                    ..Block::unknown(format!("tool:{name}"), shown(name), None)
                }),
            }
        }
        (tools, unknown)
    }

    /// A tool as some recorded call of the turn sent it.
    pub(super) fn tool_of_turn(&self, turn: usize, name: &str) -> Option<Tool> {
        let mut lenders = self.conversation.calls_of(turn).filter_map(|at| self.recording(at));
        lenders.find_map(|lender| lent_by_name(name, &lender))
    }

    fn lenders_by_scene(&self, rules: &RuleSet) -> Vec<Arc<Recording>> {
        Scene::ALL
            .into_iter()
            .filter_map(|scene| self.newest_lender(rules, |turn| turn.scene == scene))
            .collect()
    }

    /// For a scene with no recording: the tools seen elsewhere that its index could list, folded.
    pub(super) fn possible_index(&self, scene: Scene, rules: &RuleSet) -> Option<Text> {
        let resident = rules.resident_tools.names(scene, &self.snapshot.workspace.config);
        let lenders = self.lenders_by_scene(rules);
        let seen =
            lenders.iter().flat_map(|lender| &lender.body.tools).map(|tool| tool.name.as_str());
        let lines =
            tool_index_lines(seen.filter(|name| !resident.contains(name)).map(|name| (name, "")));
        (!lines.is_empty()).then(|| {
            tr!(
                "No call of this scene was recorded. Tools seen in other scenes, which it may list:\n{lines}",
                "本场景没有实录调用。其他场景出现过、这里可能列出的工具：\n{lines}",
                lines = Text::join(lines, "\n")
            )
        })
    }
}
