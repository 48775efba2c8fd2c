//! History budgets that Zhin passes over.

use super::spelling::suggest;
use crate::analysis::{Excerpt, Finding, Topic};
use crate::model::{BUDGET_KEY, Config, IgnoredBudget, Scene, Severity};
use crate::text::{Text, tr};
use crate::zhin::release::{RuleSet, Setting};

pub fn bad_budgets(config: &Config, rules: &RuleSet) -> Vec<Finding> {
    if !rules.has(Setting::HistoryTokens) {
        return Vec::from_iter(unsupported_budget(config, rules));
    }
    let mut findings: Vec<Finding> =
        config.ignored_budgets.iter().map(|budget| ignored_budget(config, budget)).collect();
    for key in config.lines.keys().filter(|key| is_astray(key)) {
        let message = tr!("Zhin does not read {key}", "Zhin 不会读取 {key}", key = key);
        let fix = tr!("the key is {key}", "正确的键是 {key}", key = Text::own(BUDGET_KEY));
        findings.push(falls_back(config, key, message, fix));
    }
    findings
}

fn is_astray(key: &str) -> bool {
    key != BUDGET_KEY
        && key.replace(['_', '-'], "").to_ascii_lowercase().ends_with("historytokens")
        && !key.starts_with("plugin")
}

fn ignored_budget(config: &Config, budget: &IgnoredBudget) -> Finding {
    let name = budget.key.rsplit('.').next().unwrap_or_default();
    let finding = if budget.is_bad_value {
        let message =
            tr!("Zhin ignores this historyTokens value", "Zhin 会忽略这个 historyTokens 值");
        let fix = tr!(
            "write a number of 0 or more, such as 8000 or 8k",
            "请写不小于 0 的数字，例如 8000 或 8k"
        );
        falls_back(config, &budget.key, message, fix)
    } else {
        let message = tr!(
            "historyTokens has no scene \"{name}\"",
            "historyTokens 没有名为“{name}”的场景",
            name = name
        );
        let fix = match suggest(name).and_then(|scope| Scene::parse(&scope)) {
            Some(scene) => {
                tr!("write {key}", "请改为 {key}", key = Text::own(scene.budget_key().name()))
            }
            None => {
                tr!("use group, private or masterPrivate", "请使用 group、private 或 masterPrivate")
            }
        };
        falls_back(config, &budget.key, message, fix)
    };
    // Put together from the key and its value: the config's own line may hold a secret.
    let excerpt = Excerpt { line: format!("{name}: {}", budget.written), words: String::new() };
    Finding { excerpt: Some(excerpt), ..finding }
}

fn falls_back(config: &Config, key: &str, message: Text, fix: Text) -> Finding {
    let line = config.lines.get(key).or(config.lines.get(BUDGET_KEY)).copied().unwrap_or(1);
    let effect = tr!(
        "Zhin uses its default: 8,000 in groups, 24,000 for the master, else 12,000",
        "Zhin 会使用默认值：群聊 8,000，主人私聊 24,000，其余 12,000"
    );
    let finding = Finding {
        severity: Some(Severity::Warning),
        effect: Some(effect),
        ..Finding::new(Topic::BadBudget, message, fix)
    };
    finding.in_file(config.file.as_deref().unwrap_or_default(), line)
}

fn unsupported_budget(config: &Config, rules: &RuleSet) -> Option<Finding> {
    let line = *config.lines.get(BUDGET_KEY)?;
    let message = tr!(
        "Zhin {name} has no history budget, and ignores this key",
        "Zhin {name} 没有历史预算，会忽略这个键",
        name = rules.label()
    );
    let fix = tr!(
        "limit the rows with ai.sessions.coldStartMaxMessages",
        "请用 ai.sessions.coldStartMaxMessages 限制记录条数"
    );
    let finding = Finding {
        severity: Some(Severity::Warning),
        ..Finding::new(Topic::BadBudget, message, fix)
    };
    Some(finding.in_file(config.file.as_deref()?, line))
}
