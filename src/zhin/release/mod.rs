//! The releases of Zhin. Each is a [`RuleSet`] in a file of its own, and an entry of [`RELEASES`].

mod adr_0043;
mod adr_0068;
mod august_2026;
mod detect;

use super::bridge::BridgeRules;
use super::history::HistoryRules;
use super::prompt::PromptRules;
use super::tools::ResidentTools;
use crate::model::Switch;
use crate::text::Text;
pub use adr_0043::ADR_0043;
pub use adr_0068::ADR_0068;
pub use august_2026::AUGUST_2026;
pub use detect::{Detected, Grounds, Sign, Version, detect};
use std::ops::RangeInclusive;

/// Oldest first.
pub static RELEASES: [&RuleSet; 3] = [&AUGUST_2026, &ADR_0043, &ADR_0068];

/// The steps and constants by which one release builds a request.
///
/// Rules read its fields, and never its name.
pub struct RuleSet {
    pub name: &'static str,
    /// The versions of `@zhin.js/agent` that may be this release.
    pub versions: RangeInclusive<Version>,
    pub settings: &'static [Setting],
    pub writes_traces: bool,
    pub prompt: PromptRules,
    pub history: HistoryRules,
    pub bridge: BridgeRules,
    pub resident_tools: ResidentTools,
}

/// A config key that only some releases have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    /// `ai.providers`.
    Providers,
    /// Models are in a table of the store.
    ModelCatalog,
    /// `ai.context.historyTokens`, with `maxRecentMessages`.
    HistoryTokens,
    /// `ai.agent.deferredTools.alwaysLoadedMode`, and `alwaysLoadedTools` as an addition.
    AlwaysLoadedMode,
}

impl RuleSet {
    pub fn newest() -> &'static Self {
        RELEASES[RELEASES.len() - 1]
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        RELEASES.into_iter().find(|rules| rules.name.eq_ignore_ascii_case(name))
    }

    pub fn label(&self) -> Text {
        Text::own(self.name)
    }

    pub fn has(&self, setting: Setting) -> bool {
        self.settings.contains(&setting)
    }

    pub fn has_switch(&self, switch: Switch) -> bool {
        match switch {
            Switch::Scope => self.prompt.applies_scopes,
            Switch::Window => self.has(Setting::HistoryTokens),
            Switch::Strip | Switch::Trim => {
                self.history.steps.iter().any(|step| step.switch == Some(switch))
            }
        }
    }

    /// The newest release, if it has ways to save tokens that this one lacks.
    pub fn upgrade(&self) -> Option<&'static Self> {
        let newest = Self::newest();
        let is_gained = |switch: Switch| newest.has_switch(switch) && !self.has_switch(switch);
        Switch::ALL.into_iter().any(is_gained).then_some(newest)
    }
}

impl PartialEq for RuleSet {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl std::fmt::Debug for RuleSet {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.name)
    }
}
