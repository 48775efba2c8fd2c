//! Zhin 1.10, up to ADR 0068: fuller skill entries, a catalog of models, and roles by chat.

use super::{ADR_0043, RuleSet, Setting, Version};
use crate::zhin::bridge::BridgeRules;
use crate::zhin::history::HistoryRules;
use crate::zhin::prompt::PromptRules;
use crate::zhin::prompt::catalog::{CatalogRules, HintLine, trigger_entries};
use crate::zhin::prompt::skill_entry::fitted_entries;

pub const ADR_0068: RuleSet = RuleSet {
    name: "adr-0068",
    // Its changes shipped one by one, in versions that are not known.
    versions: Version(1, 1, 15)..=Version::LAST,
    settings: &[Setting::ModelCatalog, Setting::HistoryTokens, Setting::AlwaysLoadedMode],
    prompt: PromptRules {
        fills_nickname: false,
        has_knowledge_index: true,
        catalog: CatalogRules {
            entries: fitted_entries,
            other_entries: Some(trigger_entries),
            clips_triggers: false,
            hint_line: HintLine::AboveHeading,
            has_turn_catalog: true,
            ..ADR_0043.prompt.catalog
        },
        ..ADR_0043.prompt
    },
    history: HistoryRules { has_chat_roles: true, ..ADR_0043.history },
    bridge: BridgeRules { scopes_thinking: true, ..ADR_0043.bridge },
    ..ADR_0043
};
