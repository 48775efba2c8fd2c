//! Text that never reaches the model.

use crate::analysis::{Excerpt, Finding, Tokenizer, Topic};
use crate::js;
use crate::model::{
    Block, FileFault, IgnoredFile, MarkKind, Refusal, Severity, Skill, SourceFile, UnreadableFile,
    Workspace,
};
use crate::text::{Text, text, tr};
use crate::zhin::prompt::bootstrap::{CAP, CappedFile, section_title};
use crate::zhin::prompt::catalog::{CatalogRules, LONGEST_TRIGGER};
use crate::zhin::prompt::outline::Outline;
use crate::zhin::release::{ADR_0043, RuleSet, Version};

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
        excerpt: Some(Excerpt {
            line: js::trim_end(outline.lines[line]).into(),
            words: js::trim(file.lost.lines().next().unwrap_or_default()).into(),
        }),
        ..Finding::new(Topic::LostToCap, message, fix)
    };
    Some(finding.in_file(file.name, file.first_line + line as u32))
}

/// The files that no release reads, and those that this one does not.
pub fn ignored_files(workspace: &Workspace, rules: &RuleSet) -> Vec<IgnoredFile> {
    let mut ignored = workspace.ignored.clone();
    let unread = rules.prompt.unread_name(&workspace.bootstrap);
    // Zhin's scaffold writes both files: `AGENTS.md` is then for coding agents, who have no scenes.
    let is_meant_for_zhin = |file: &SourceFile| {
        !rules.prompt.reads_bot_file
            || Outline::of(&file.text).headings.iter().any(|heading| heading.annotation.is_some())
    };
    if workspace.bootstrap.iter().any(|file| file.path == unread && is_meant_for_zhin(file)) {
        let (cause, fix) = if rules.prompt.reads_bot_file {
            (
                tr!(
                    "this file has scope annotations, but Zhin reads BOT.md instead",
                    "这个文件带有作用域注解，但 Zhin 读取的是 BOT.md"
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
        ignored.push(IgnoredFile {
            path: unread.into(),
            line: 1,
            cause,
            fix,
            fault: FileFault::Unread,
        });
    }
    if rules.prompt.catalog.reads_front_matter {
        ignored.extend(workspace.skills.iter().filter_map(|skill| skill.refusal.clone()));
    }
    ignored
}

pub fn ignored(file: &IgnoredFile) -> Finding {
    let unsent = tr!("nothing of it is sent", "其中的内容都不会发送");
    let (topic, severity, effect) = match file.fault {
        FileFault::Unread => (Topic::IgnoredFile, Severity::Warning, unsent),
        FileFault::UnknownScope => (Topic::UnknownScope, Severity::Error, unsent),
        FileFault::Garbled => (
            Topic::IgnoredFile,
            Severity::Error,
            tr!("none of its words reach the model as written", "其中的文字都无法原样到达模型"),
        ),
    };
    let finding = Finding::new(topic, file.cause.clone(), file.fix.clone());
    Finding { severity: Some(severity), effect: Some(effect), ..finding }
        .in_file(&file.path, file.line)
}

pub fn refused_config(workspace: &Workspace) -> Vec<Finding> {
    let config = &workspace.config;
    let Some(name) = &config.file else { return Vec::new() };
    let refused = |message: Text, fix: Text| Finding {
        severity: Some(Severity::Error),
        effect: Some(tr!("Zhin refuses to start", "Zhin 会拒绝启动")),
        ..Finding::new(Topic::RefusedConfig, message, fix)
    };
    let mut findings = Vec::new();
    if let Some(rival) = workspace.rival_config {
        let message = tr!(
            "there are two config files, {name} and {rival}, which Zhin 1.10 refuses",
            "同时存在 {name} 和 {rival} 两个配置文件，Zhin 1.10 不允许这样",
            name = name,
            rival = Text::own(rival)
        );
        findings.push(refused(message, tr!("keep one of them", "请只保留一个")).in_file(rival, 1));
    }
    if let Some(Refusal { line, cause, fix }) = &config.refusal {
        findings.push(refused(cause.clone(), fix.clone()).in_file(name, *line));
    }
    let installed = workspace.agent_version.as_deref().and_then(Version::parse);
    if config.has_version || installed > Some(*ADR_0043.versions.end()) {
        for (key, line) in config.lines.iter().filter(|(key, _)| names_a_model(key)) {
            let message = tr!(
                "Zhin 1.10 keeps its models in the store, and refuses {key}",
                "Zhin 1.10 把模型保存在数据库里，不再接受 {key}",
                key = key
            );
            findings.push(
                refused(
                    message,
                    tr!(
                        "remove it, and add the model in Zhin's Console",
                        "请删去它，并在 Zhin 控制台中添加模型"
                    ),
                )
                .in_file(name, *line),
            );
        }
    }
    findings
}

fn names_a_model(key: &str) -> bool {
    matches!(
        key.split('.').collect::<Vec<_>>()[..],
        ["ai", "providers"] | ["ai", "agents", _, "provider" | "model"]
    )
}

pub fn unreadable(file: &UnreadableFile) -> Finding {
    let finding = Finding {
        severity: Some(Severity::Error),
        effect: Some(tr!("it was not checked", "它没有被检查")),
        ..Finding::new(
            Topic::UnreadableFile,
            file.cause.clone(),
            tr!("mend the file, or remove it", "请修复或删除这个文件"),
        )
    };
    finding.in_file(&file.path, file.line)
}

pub fn clipped_entries(workspace: &Workspace, rules: &CatalogRules) -> Vec<Finding> {
    let mut catalogs = [Vec::new(), Vec::new()];
    for skill in rules.loaded(&workspace.skills) {
        catalogs[usize::from(rules.has_turn_catalog && skill.is_conditional)].push(skill);
    }
    let mut findings = Vec::new();
    for skills in &mut catalogs {
        skills.truncate(rules.most_entries);
        for (skill, entry) in skills.iter().zip((rules.entries)(skills)) {
            findings.extend(clipped_entry(skill, &entry, rules));
        }
    }
    findings
}

fn clipped_entry(skill: &Skill, entry: &Block, rules: &CatalogRules) -> Option<Finding> {
    let cut = entry.marks.iter().find(|mark| mark.kind == MarkKind::Cut)?;
    let (message, fix) = if rules.clips_triggers {
        (
            tr!(
                "the trigger of {name} is cut at {n} units",
                "技能 {name} 的触发语在 {n} 字处被截断",
                name = skill.name,
                n = LONGEST_TRIGGER
            ),
            tr!(
                "end the first sentence within {n} units; the rest can follow it",
                "请让第一句在 {n} 字以内结束，其余内容可以写在后面",
                n = LONGEST_TRIGGER
            ),
        )
    } else {
        (
            tr!("skill {name}: {cut}", "技能 {name}：{cut}", name = skill.name, cut = cut.label),
            tr!(
                "shorten its first sentence, its \"Use when\" sentence or its triggers",
                "请精简它的第一句、“适用于”一句或触发词"
            ),
        )
    };
    let sent = entry.text.split_once(": ").map_or("", |(_, words)| words);
    let line = skill.file.text.lines().nth(skill.description.line as usize - 1);
    let finding = Finding {
        severity: Some(Severity::Warning),
        effect: Some(tr!(
            "the model sees only: {trigger}",
            "模型只能看到：{trigger}",
            trigger = sent
        )),
        excerpt: line
            .zip(cut.lost.as_deref())
            .map(|(line, lost)| Excerpt { line: line.into(), words: js::trim(lost).into() }),
        ..Finding::new(Topic::ClippedTrigger, message, fix)
    };
    Some(finding.in_file(&skill.file.path, skill.description.line))
}
