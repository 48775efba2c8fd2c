//! Zhin of August 2026: no traces, scopes or token budget, and every turn stored with its context.

use super::{RuleSet, Setting, Version};
use crate::model::{Body, Format, Model, PromptLayout};
use crate::zhin::bridge::{BridgeRules, ReplyPart};
use crate::zhin::history::compaction::CompactionRules;
use crate::zhin::history::sender::prefix_senders;
use crate::zhin::history::{HistoryLimit, HistoryRules};
use crate::zhin::prompt::PromptRules;
use crate::zhin::prompt::catalog::{CatalogRules, HintLine, title_entries};
use crate::zhin::prompt::section::WORKSPACE_LAST_SECTIONS;
use crate::zhin::prompt::workspace_last::split_workspace_last;
use crate::zhin::tools::ResidentTools;
use serde_json::json;

pub const AUGUST_2026: RuleSet = RuleSet {
    name: "2026-08",
    versions: Version::FIRST..=Version(1, 1, 14),
    settings: &[Setting::Providers],
    writes_traces: false,
    prompt: PromptRules {
        layout: PromptLayout::WorkspaceLast,
        sections: &WORKSPACE_LAST_SECTIONS,
        split: split_workspace_last,
        bootstrap_weight_outside_chats: None,
        applies_scopes: false,
        reads_bot_file: false,
        reads_global_context: false,
        fills_nickname: false,
        has_output_schema: false,
        has_knowledge_index: false,
        catalog: CatalogRules {
            entries: title_entries,
            reads_front_matter: false,
            clips_triggers: false,
            other_entries: None,
            hint_line: HintLine::Absent,
            has_turn_catalog: false,
            most_entries: usize::MAX,
        },
    },
    history: HistoryRules {
        stores_turn_context: true,
        has_chat_roles: false,
        on_load: &[prefix_senders],
        limit: HistoryLimit::Compaction(CompactionRules {
            context_window,
            clearing_share: 0.6,
            reserve: 13_000,
            kept_results: 6,
            clearable_tools: &[
                "read_file",
                "file_read",
                "list_dir",
                "list_directory",
                "bash",
                "shell",
                "exec",
                "grep",
                "grep_search",
                "search",
                "web_fetch",
                "web_search",
                "fetch",
                "read_notebook",
                "run_notebook",
                "activate_skill",
                "tool_search",
                "run_deferred_task",
            ],
        }),
        steps: &[],
    },
    bridge: BridgeRules {
        reply_order: [ReplyPart::Text, ReplyPart::Thinking, ReplyPart::Call],
        sorts_tools: false,
        scopes_thinking: false,
        marks_messages_for_cache: false,
        fills_empty_replies: false,
        known_formats: &[Format::OpenAiCompatible, Format::Anthropic],
        complete_model,
    },
    resident_tools: ResidentTools {
        everywhere: &["ask_user", "discover", "load_tool", "load_skill"],
        in_chats: &[],
        outside_chats: &[],
        master_private: &[],
    },
};

fn context_window(model: &Model) -> usize {
    if let Some(configured) = model.context_window {
        return configured;
    }
    let url = model.base_url.as_deref().unwrap_or_default().to_ascii_lowercase();
    let alias = model.alias.as_deref().unwrap_or_default().to_ascii_lowercase();
    if url.contains("opencode.ai/zen")
        || ["opencode", "opencode-zen", "opencode_go"].contains(&alias.as_str())
    {
        return 32_768;
    }
    let is_large_gateway =
        url.contains("openrouter.ai") || url.contains("integrate.api.nvidia.com");
    match model.id().to_ascii_lowercase() {
        _ if is_large_gateway => 128_000,
        // Zhin tests for this first, so an id with `128k` gets it too.
        id if id.contains("8k") => 8_192,
        id if id.contains("32k") || id.ends_with("-free") => 32_768,
        _ => 128_000,
    }
}

/// The id alone says whether a model reasons, and no body asks for the usage.
fn complete_model(model: &mut Model, _recorded: Option<&Body>) {
    let id = model.id().to_ascii_lowercase();
    let denials = ["nothink", "no-think", "nonreasoning", "non-reasoning", "instruct"];
    let names = ["mimo", "reasoner", "thinking", "qwq", "r1", "o1", "o3", "o4"];
    let is_named = id.split([':', '-', '_', '/']).any(|word| names.contains(&word));
    let is_denied = denials.iter().any(|word| id.contains(word));
    model.reasoning =
        !is_denied && (is_named || id.ends_with("-flash-free") || id.contains("reasoning"));
    model.compat = json!({"includeUsage": false});
}
