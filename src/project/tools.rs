//! The tools that a request carries with their schemas.

use super::borrow::Lenders;
use super::bridge::tool_schema;
use super::prompt::catalog::tool_index_lines;
use super::recording::Recording;
use super::{Conversation, Projector};
use crate::model::{Area, Block, Config, Known, Mark, MarkKind, Role, Scene, Segment, Tool};
use crate::say::{Text, shown, tr};
use std::collections::HashSet;
use std::sync::Arc;

/// The tools through which the model reaches all others.
pub const LOADERS: [&str; 3] = ["discover", "load_tool", "load_skill"];
pub const CHAT_TOOLS: [&str; 3] = ["pick_sticker", "memory_search", "conversation_info"];
pub const DEVELOPMENT_TOOLS: [&str; 8] =
    ["read_file", "list_dir", "glob", "grep", "edit_file", "write_file", "bash", "ask_user"];
/// Part of the reply protocol, not of any resident set.
pub const REPLY_TOOL: &str = "prepare_reply";

pub fn resident_names(scene: Scene, config: &Config) -> Vec<&str> {
    let mut names: Vec<&str> = config.always_loaded.iter().map(String::as_str).collect();
    if !config.replaces_resident {
        names.extend(LOADERS.into_iter().chain(CHAT_TOOLS));
        names.extend(DEVELOPMENT_TOOLS.into_iter().filter(|_| scene.is_master_private()));
    }
    names.sort_unstable();
    names.dedup();
    names
}

/// What a session's stored rows show of its tools.
pub struct ToolUse {
    pub called: HashSet<String>,
    /// The words in the arguments and results of the loaders.
    mentioned: HashSet<String>,
}

impl ToolUse {
    pub fn of(conversation: &Conversation) -> Self {
        let mut tools = Self { called: HashSet::new(), mentioned: HashSet::new() };
        for message in conversation.messages() {
            tools.called.extend(message.calls().map(|call| call.name.clone()));
            let loads = message
                .calls()
                .filter(|call| call.name == "load_tool")
                .map(|call| call.counted.to_string());
            let is_loader_result = message.role == Role::ToolResult
                && LOADERS.contains(&message.meta.tool_name.as_str());
            for text in loads.chain(is_loader_result.then(|| message.text())) {
                let words = text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
                tools.mentioned.extend(words.map(Into::into));
            }
        }
        tools
    }

    pub fn may_have_loaded(&self, name: &str) -> bool {
        self.called.contains(name) || self.mentioned.contains(name)
    }
}

fn lent(tool: &Tool, lender: &Recording) -> Tool {
    Tool {
        block: Block { known: Known::Borrowed, origin: lender.origin(), ..Block::default() },
        ..tool.clone()
    }
}

fn lent_by_name(name: &str, lender: &Recording) -> Option<Tool> {
    lender.body.tools.iter().find(|tool| tool.name == name).map(|tool| lent(tool, lender))
}

impl Projector {
    /// The tools whose schemas are known, and a block for each one whose schema is not.
    pub(super) fn tools(&self, lenders: &Lenders, scene: Scene) -> (Vec<Tool>, Vec<Block>) {
        let config = &self.snapshot.workspace.config;
        let resident = resident_names(scene, config);
        if let Some(lender) = &lenders.of_scene {
            let mut tools: Vec<Tool> =
                lender.body.tools.iter().map(|tool| lent(tool, lender)).collect();
            if config.replaces_resident {
                let used = self.conversation.tool_use();
                tools.retain(|Tool { name, .. }| {
                    resident.contains(&name.as_str())
                        || name == REPLY_TOOL
                        || used.may_have_loaded(name)
                });
            }
            return (tools, Vec::new());
        }
        let others = self.lenders_by_scene();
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

    fn lenders_by_scene(&self) -> Vec<Arc<Recording>> {
        Scene::ALL
            .into_iter()
            .filter_map(|scene| self.newest_lender(|turn| turn.scene == scene))
            .collect()
    }

    /// For a scene with no recording: the tools seen elsewhere that its index could list, folded.
    pub(super) fn possible_index(&self, scene: Scene) -> Option<Text> {
        let (resident, lenders) =
            (resident_names(scene, &self.snapshot.workspace.config), self.lenders_by_scene());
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
