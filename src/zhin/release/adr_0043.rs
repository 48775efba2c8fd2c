//! Zhin as the ADRs 0042 and 0043 landed: scopes, aliases and a token budget for the history.

use super::{RuleSet, Setting, Version};
use crate::model::{Body, Format, Model, Part, PartKind, PromptLayout, SdkMessage, Switch};
use crate::zhin::bridge::{BridgeRules, EMPTY_THOUGHT, ReplyPart};
use crate::zhin::history::{
    HistoryLimit, HistoryRules, Step, binary, covered, dedup, escape, events, headers, strip, trim,
};
use crate::zhin::prompt::PromptRules;
use crate::zhin::prompt::catalog::{CatalogRules, HintLine, trigger_entries};
use crate::zhin::prompt::section::RANKED_SECTIONS;
use crate::zhin::prompt::skill_entry::fitted_entries;
use crate::zhin::prompt::split::split_ranked;
use crate::zhin::tools::{DEVELOPMENT_TOOLS, LOADERS, ResidentTools};

pub const ADR_0043: RuleSet = RuleSet {
    name: "adr-0043",
    versions: Version(1, 1, 15)..=Version(1, 9, u32::MAX),
    settings: &[Setting::Providers, Setting::HistoryTokens, Setting::AlwaysLoadedMode],
    writes_traces: true,
    prompt: PromptRules {
        layout: PromptLayout::Ranked,
        sections: &RANKED_SECTIONS,
        split: split_ranked,
        bootstrap_weight_outside_chats: Some(10),
        applies_scopes: true,
        reads_bot_file: true,
        reads_global_context: true,
        fills_nickname: true,
        has_output_schema: true,
        has_knowledge_index: false,
        catalog: CatalogRules {
            entries: trigger_entries,
            reads_front_matter: true,
            clips_triggers: true,
            other_entries: Some(fitted_entries),
            hint_line: HintLine::BelowHeading,
            has_turn_catalog: false,
            most_entries: 40,
        },
    },
    history: HistoryRules {
        stores_turn_context: false,
        has_chat_roles: false,
        on_load: &[],
        limit: HistoryLimit::TokenWindow,
        steps: &[
            Step::unmeasured(binary::omit_inline_binary, binary::may_hold_a_run),
            Step::switched(Switch::Strip, strip::strip_per_turn_blocks),
            Step::always(covered::drop_covered_context),
            Step::always(dedup::dedup_context),
            Step::switched(Switch::Trim, trim::trim_finished_tools),
            Step::always(escape::escape_host_markers),
            Step::always(headers::add_headers),
            Step::unmeasured(events::render_events, events::is_event),
        ],
    },
    bridge: BridgeRules {
        reply_order: [ReplyPart::Thinking, ReplyPart::Text, ReplyPart::Call],
        sorts_tools: true,
        scopes_thinking: false,
        marks_messages_for_cache: true,
        fills_empty_replies: true,
        known_formats: Format::ALL,
        complete_model: reason_as_recorded,
    },
    resident_tools: ResidentTools {
        everywhere: &LOADERS,
        in_chats: &["pick_sticker", "memory_search", "conversation_info"],
        outside_chats: &[
            "ask_user",
            "read_file",
            "list_dir",
            "glob",
            "grep",
            "edit_file",
            "write_file",
        ],
        master_private: &DEVELOPMENT_TOOLS,
    },
};

/// Only the bridge writes the empty thought, and only for a model that reasons.
fn reason_as_recorded(model: &mut Model, recorded: Option<&Body>) {
    let Some(body) = recorded else { return };
    let mut parts = body.messages.iter().flat_map(|message| &message.parts);
    model.reasoning |=
        parts.any(|part| matches!(&part.kind, PartKind::Reasoning(text) if text == EMPTY_THOUGHT));
    // Later versions may write it only for the families that insist on it.
    let has_gap = |message: &SdkMessage| {
        message.parts.iter().any(Part::is_call) && !message.parts.iter().any(Part::is_reasoning)
    };
    let insists = model.is(Format::DeepSeek) || model.is(Format::OpenAiCompatible);
    model.leaves_thought_gaps = !insists && body.messages.iter().any(has_gap);
}
