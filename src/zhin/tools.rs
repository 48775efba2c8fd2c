//! Which tools are sent with their schemas, and which a session has used.

use crate::model::{Config, Message, Role, Scene, SceneKind};
use std::collections::HashSet;

/// The tools through which the model reaches all others.
pub const LOADERS: [&str; 3] = ["discover", "load_tool", "load_skill"];
pub const DEVELOPMENT_TOOLS: [&str; 8] =
    ["read_file", "list_dir", "glob", "grep", "edit_file", "write_file", "bash", "ask_user"];
/// Part of the reply protocol, not of any resident set.
pub const REPLY_TOOL: &str = "prepare_reply";

/// The tools that a release sends without being asked.
pub struct ResidentTools {
    pub everywhere: &'static [&'static str],
    pub in_chats: &'static [&'static str],
    pub outside_chats: &'static [&'static str],
    pub master_private: &'static [&'static str],
}

impl ResidentTools {
    pub fn names<'a>(&self, scene: Scene, config: &'a Config) -> Vec<&'a str> {
        let mut names: Vec<&str> = config.always_loaded.iter().map(String::as_str).collect();
        if !config.replaces_resident {
            names.extend(self.everywhere);
            names.extend(if scene.kind == SceneKind::Other {
                self.outside_chats
            } else {
                self.in_chats
            });
            if scene.is_master_private() {
                names.extend(self.master_private);
            }
        }
        names.sort_unstable();
        names.dedup();
        names
    }
}

/// What a session's stored rows show of its tools.
#[derive(Default)]
pub struct ToolUse {
    pub called: HashSet<String>,
    /// The words in the arguments and results of the loaders.
    mentioned: HashSet<String>,
}

impl ToolUse {
    pub fn of<'a>(messages: impl Iterator<Item = &'a Message>) -> Self {
        let mut tools = Self::default();
        for message in messages {
            for call in message.calls() {
                tools.called.insert(call.name.clone());
                if call.name == "load_tool" {
                    tools.note_words(&call.counted);
                }
            }
            if message.role == Role::ToolResult
                && LOADERS.contains(&message.meta.tool_name.as_str())
            {
                tools.note_words(&message.text());
            }
        }
        tools
    }

    fn note_words(&mut self, text: &str) {
        let words = text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
        self.mentioned.extend(words.map(Into::into));
    }

    pub fn may_have_loaded(&self, name: &str) -> bool {
        self.called.contains(name) || self.mentioned.contains(name)
    }
}

/// One of Zhin's own tools, whose name says nothing about a bot.
pub fn is_built_in(name: &str) -> bool {
    let others = [
        REPLY_TOOL,
        "pick_sticker",
        "memory_search",
        "conversation_info",
        "knowledge_search",
        "web_fetch",
        "web_search",
        "spawn_task",
    ];
    LOADERS.contains(&name) || DEVELOPMENT_TOOLS.contains(&name) || others.contains(&name)
}
