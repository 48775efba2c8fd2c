//! The edits of the config: those that can be priced, and the keys of all others.

use super::edits::{EditKind, PlannedEdit, Sides, take_model};
use crate::model::{BUDGET_KEY, Bound, BudgetKey, Config};
use crate::text::{Text, text, tr};
use std::collections::BTreeSet;
use strum::VariantArray;

/// Each stands for the keys under it too, and `*` for any name.
const PRICED: [&str; 14] = [
    BUDGET_KEY,
    "ai.context.maxRecentMessages",
    "ai.sessions.coldStartMaxMessages",
    "ai.agent.systemPromptMaxChars",
    "ai.agent.deferredTools.alwaysLoadedTools",
    "ai.agent.deferredTools.alwaysLoadedMode",
    "ai.agents.zhin.model",
    "ai.agents.zhin.provider",
    "ai.agents.zhin.nickname",
    "ai.agents.zhin.promptCache",
    "ai.agent.promptCache",
    "ai.providers.*.sdk",
    "ai.providers.*.baseUrl",
    "ai.providers.*.promptCache",
];
/// Of the keys under `ai`, these alone are known to change no call.
const IDLE: [&str; 4] =
    ["ai.providers.*.apiKey", "ai.providers.*.headers", "ai.agent.recordRequestBodies", "ai.usage"];
const CONTEXT_PATHS: &str = "ai.agent.contextPaths";

fn is_among(key: &str, patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| {
        let mut names = key.split('.');
        pattern
            .split('.')
            .all(|wanted| names.next().is_some_and(|name| wanted == "*" || wanted == name))
    })
}

/// Whether it is a setting of the model's calls, as a port or a plugin's option is not.
pub fn may_change_the_cost(key: &str) -> bool {
    is_among(key, &["ai"]) && !is_among(key, &IDLE)
}

impl Sides {
    /// The keys that differ, and that no edit stands for.
    pub fn unpriced_keys(&self) -> Vec<String> {
        let [old, new] = self.files.each_ref().map(|files| &files.config);
        let keys: BTreeSet<&String> = old.digests.keys().chain(new.digests.keys()).collect();
        // An empty map that has gained keys is named by those.
        let is_a_leaf = |key: &String| {
            let under = format!("{key}.");
            !key.is_empty() && !keys.iter().any(|other| other.starts_with(&under))
        };
        let mut edited = Vec::from_iter(keys.iter().copied());
        edited.retain(|&key| {
            old.digests.get(key) != new.digests.get(key)
                && !is_among(key, &PRICED)
                && is_a_leaf(key)
        });
        // The file of a path that was dropped is not read, so only a longer list can be priced.
        if old.context_paths.iter().all(|path| new.context_paths.contains(path)) {
            edited.retain(|key| *key != CONTEXT_PATHS);
        }
        edited.into_iter().cloned().collect()
    }

    pub(super) fn of_key(
        &self,
        kind: EditKind,
        key: &str,
        what: Text,
        change: impl FnOnce(&mut Config),
    ) -> PlannedEdit {
        let config = &self.files[1].config;
        let edit = self.edit(kind, what, |files| change(&mut files.config));
        PlannedEdit {
            file: config.file.clone(),
            line: config.lines.get(key).copied(),
            key: Some(key.into()),
            ..edit
        }
    }

    fn of_number(
        &self,
        kind: EditKind,
        key: &str,
        [old, new]: [Bound; 2],
        change: impl FnOnce(&mut Config),
    ) -> Option<PlannedEdit> {
        let short = key.splitn(3, '.').last().unwrap_or(key);
        let what = Text::own(format!("{short} {} → {}", old.to_number(), new.to_number()));
        (old != new).then(|| self.of_key(kind, key, what, change))
    }

    pub(super) fn of_config(&self) -> Vec<PlannedEdit> {
        let [old, new] = self.files.each_ref().map(|files| &files.config);
        let mut edits = Vec::new();
        for &key in BudgetKey::VARIANTS {
            let budgets = [old, new].map(|config| config.budget(key));
            edits.extend(self.of_number(
                EditKind::Budget,
                &format!("{BUDGET_KEY}.{}", key.name()),
                budgets,
                |config| _ = config.budgets.insert(key, budgets[1]),
            ));
        }
        let most = [old.max_messages, new.max_messages];
        edits.extend(self.of_number(
            EditKind::Limit,
            "ai.context.maxRecentMessages",
            most,
            |config| config.max_messages = new.max_messages,
        ));
        let rows = [old.row_limit, new.row_limit].map(Bound::AtMost);
        edits.extend(self.of_number(
            EditKind::Limit,
            "ai.sessions.coldStartMaxMessages",
            rows,
            |config| config.row_limit = new.row_limit,
        ));
        let caps = [old.system_prompt_cap, new.system_prompt_cap];
        edits.extend(self.of_number(
            EditKind::Limit,
            "ai.agent.systemPromptMaxChars",
            caps,
            |config| config.system_prompt_cap = new.system_prompt_cap,
        ));
        if (&old.always_loaded, old.replaces_resident)
            != (&new.always_loaded, new.replaces_resident)
        {
            edits.push(self.of_key(
                EditKind::Tools,
                "ai.agent.deferredTools.alwaysLoadedTools",
                resident_tools(old, new),
                |config| {
                    config.always_loaded.clone_from(&new.always_loaded);
                    config.replaces_resident = new.replaces_resident;
                },
            ));
        }

        if old.nickname != new.nickname {
            edits.push(self.of_key(
                EditKind::Config,
                "ai.agents.zhin.nickname",
                text!("nickname"),
                |config| config.nickname.clone_from(&new.nickname),
            ));
        }
        let route = |config: &Config| {
            (config.model.format, config.model.base_url.clone(), config.model.prompt_cache)
        };
        if self.before.model == self.after.model && route(old) != route(new) {
            let what = tr!("the provider's settings", "提供商的设置");
            edits.push(
                self.of_key(EditKind::Config, "ai.providers", what, |config| {
                    take_model(config, new)
                }),
            );
        }
        edits
    }
}

/// With the names that the list has gained and lost.
fn resident_tools(old: &Config, new: &Config) -> Text {
    let mut words = vec![tr!("resident tools", "常驻工具")];
    for (sign, has, lacks) in [("+", new, old), ("-", old, new)] {
        for name in has.always_loaded.iter().filter(|name| !lacks.always_loaded.contains(name)) {
            words.push(text!("{sign}{name}", sign = Text::own(sign), name = name));
        }
    }
    Text::join(words, " ")
}
