//! Text and settings that never reach Zhin.

use crate::analysis::{Finding, Tokenizer};
use crate::js;
use crate::model::{Config, IgnoredFile, Scene, Severity, Skill, Workspace, parse_budget};
use crate::say::{Text, text, tr};
use crate::zhin::prompt::bootstrap::{CAP, CappedFile, section_title};
use crate::zhin::prompt::catalog::{LONGEST_TRIGGER, first_sentence, trigger};
use crate::zhin::prompt::outline::Outline;
use crate::zhin::release::{RuleSet, Setting};
use serde_json::Value;

const BUDGET_KEY: &str = "ai.context.historyTokens";

pub fn lost_to_cap(file: &CappedFile, tokenizer: &Tokenizer) -> Option<Finding> {
    if file.lost.is_empty() {
        return None;
    }
    let outline = Outline::of(file.whole);
    let line = file.kept.as_deref().unwrap_or_default().matches('\n').count();
    let affected: Vec<Text> = outline
        .headings
        .iter()
        .filter(|heading| heading.lines.end > line)
        .map(|heading| section_title(&heading.title))
        .collect();
    let message = match file.kept {
        Some(_) => tr!(
            "the {cap}-unit bootstrap cap cuts {name} here",
            "{cap} 字的引导文件上限在这里截断了 {name}",
            cap = CAP,
            name = file.name
        ),
        None => tr!(
            "{name} is not loaded: earlier files use up the {cap}-unit cap",
            "{name} 不会加载：前面的文件已用完 {cap} 字的上限",
            cap = CAP,
            name = file.name
        ),
    };
    let more = if affected.len() > 6 { text!(", …") } else { Text::default() };
    let effect = tr!(
        "{n} units are sent in no scene, from: {titles}{more}",
        "有 {n} 字在任何场景都不会发送，涉及：{titles}{more}",
        n = js::units(&file.lost),
        titles = Text::join(affected.iter().take(6), ", "),
        more = more
    );
    let fix = tr!(
        "shorten the files, or move long parts into a skill; scopes do not help, since the cap comes first",
        "请精简这些文件，或把长内容移到技能里；作用域帮不上忙，因为上限先生效"
    );
    let finding = Finding {
        severity: Some(Severity::Error),
        effect: Some(effect),
        tokens: Some(tokenizer.count(&file.lost)),
        excerpt: Some((
            js::trim_end(outline.lines[line]).into(),
            js::trim(file.lost.lines().next().unwrap_or_default()).into(),
        )),
        ..Finding::new("lost-to-cap", message, fix)
    };
    Some(finding.in_file(file.name, file.first_line + line as u32))
}

/// The files that no release reads, and those that this one does not.
pub fn ignored_files(workspace: &Workspace, rules: &RuleSet) -> Vec<IgnoredFile> {
    let mut ignored = workspace.ignored.clone();
    let unread = rules.prompt.unread_name(&workspace.bootstrap);
    if workspace.bootstrap.iter().any(|file| file.path == unread) {
        let (cause, fix) = if rules.prompt.reads_bot_file {
            (
                tr!(
                    "later releases of Zhin read BOT.md instead of this file",
                    "较新的 Zhin 会读取 BOT.md，而不是这个文件"
                ),
                tr!("move what the bot needs into BOT.md", "把机器人需要的内容移到 BOT.md"),
            )
        } else {
            (
                tr!(
                    "Zhin {name} does not read BOT.md",
                    "Zhin {name} 不读取 BOT.md",
                    name = rules.label()
                ),
                tr!("move what the bot needs into AGENTS.md", "把机器人需要的内容移到 AGENTS.md"),
            )
        };
        ignored.push(IgnoredFile { path: unread.into(), line: 1, cause, fix, garbled: false });
    }
    if rules.prompt.catalog.reads_front_matter {
        ignored.extend(workspace.skills.iter().filter_map(|skill| skill.refusal.clone()));
    }
    ignored
}

pub fn ignored(file: &IgnoredFile) -> Finding {
    let (severity, effect) = match file.garbled {
        true => (
            Severity::Error,
            tr!("none of its words reach the model as written", "其中的文字都无法原样到达模型"),
        ),
        false => (Severity::Warning, tr!("nothing of it is sent", "其中的内容都不会发送")),
    };
    let finding = Finding::new("ignored-file", file.cause.clone(), file.fix.clone());
    Finding { severity: Some(severity), effect: Some(effect), ..finding }
        .in_file(&file.path, file.line)
}

pub fn clipped_triggers(skills: Vec<&Skill>) -> impl Iterator<Item = Finding> {
    skills.into_iter().filter_map(|skill| {
        let (sentence, trigger) =
            (first_sentence(&skill.description.text), trigger(&skill.description.text));
        let lost = Some(&sentence[js::common_prefix(&sentence, &trigger)..])
            .filter(|_| sentence != trigger)?;
        let message = tr!(
            "the trigger of {name} is cut at {n} units",
            "技能 {name} 的触发语在 {n} 字处被截断",
            name = skill.name,
            n = LONGEST_TRIGGER
        );
        let fix = tr!(
            "end the first sentence within {n} units; the rest can follow it",
            "请让第一句在 {n} 字以内结束，其余内容可以写在后面",
            n = LONGEST_TRIGGER
        );
        let finding = Finding {
            severity: Some(Severity::Warning),
            effect: Some(tr!(
                "the model sees only: {trigger}",
                "模型只能看到：{trigger}",
                trigger = trigger
            )),
            excerpt: skill
                .file
                .text
                .lines()
                .nth(skill.description.line as usize - 1)
                .map(|line| (line.into(), js::trim(lost).into())),
            ..Finding::new("clipped-trigger", message, fix)
        };
        Some(finding.in_file(&skill.file.path, skill.description.line))
    })
}

/// The excerpt is put together from the key and its value: the config's own lines may hold secrets.
pub fn bad_budgets(config: &Config, rules: &RuleSet) -> Vec<Finding> {
    if !rules.has(Setting::HistoryTokens) {
        return Vec::from_iter(unsupported_budget(config, rules));
    }
    let finding = |key: &str, value: &Value, message: Text, fix: Text| {
        let (name, spelled) = (key.rsplit('.').next().unwrap_or(key), js::stringify(value));
        let line = config.lines.get(key).or(config.lines.get(BUDGET_KEY)).copied().unwrap_or(1);
        let effect = tr!(
            "Zhin uses its default: 8,000 in groups, 24,000 for the master, else 12,000",
            "Zhin 会使用默认值：群聊 8,000，主人私聊 24,000，其余 12,000"
        );
        let excerpt =
            Some((format!("{name}: {spelled}"), String::new())).filter(|_| !value.is_null());
        let finding = Finding {
            severity: Some(Severity::Warning),
            effect: Some(effect),
            excerpt,
            ..Finding::new("bad-budget", message, fix)
        };
        finding.in_file(config.file.as_deref().unwrap_or_default(), line)
    };
    let bad_value = |key: &str, value: &Value| {
        let fix = tr!(
            "write a number of 0 or more, such as 8000 or 8k",
            "请写不小于 0 的数字，例如 8000 或 8k"
        );
        let message =
            tr!("Zhin ignores this historyTokens value", "Zhin 会忽略这个 historyTokens 值");
        (!value.is_null() && parse_budget(value).is_none())
            .then(|| finding(key, value, message, fix))
    };
    let by_scene = |(name, value): (&String, &Value)| {
        let key = format!("{BUDGET_KEY}.{name}");
        if Scene::ALL.iter().any(|scene| scene.budget_key().0 == name) {
            return bad_value(&key, value);
        }
        let meant = super::spelling::suggest(name)
            .and_then(|scope| Scene::parse(&scope))
            .map(|scene| Text::own(scene.budget_key().0));
        let fix = meant.map_or_else(
            || tr!("use group, private or masterPrivate", "请使用 group、private 或 masterPrivate"),
            |key| tr!("write {key}", "请改为 {key}", key = key),
        );
        Some(finding(
            &key,
            value,
            tr!(
                "historyTokens has no scene \"{name}\"",
                "historyTokens 没有名为“{name}”的场景",
                name = name
            ),
            fix,
        ))
    };
    let mut findings: Vec<Finding> = match &config.history_tokens {
        Value::Object(scenes) => scenes.iter().filter_map(by_scene).collect(),
        value => bad_value(BUDGET_KEY, value).into_iter().collect(),
    };
    let is_astray = |key: &&String| {
        *key != BUDGET_KEY
            && key.replace(['_', '-'], "").to_ascii_lowercase().ends_with("historytokens")
            && !key.starts_with("plugin")
    };
    findings.extend(config.lines.keys().filter(is_astray).map(|key| {
        let fix = tr!("the key is {key}", "正确的键是 {key}", key = Text::own(BUDGET_KEY));
        finding(
            key,
            &Value::Null,
            tr!("Zhin does not read {key}", "Zhin 不会读取 {key}", key = key),
            fix,
        )
    }));
    findings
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
    let finding =
        Finding { severity: Some(Severity::Warning), ..Finding::new("bad-budget", message, fix) };
    Some(finding.in_file(config.file.as_deref()?, line))
}
