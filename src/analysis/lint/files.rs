//! Text that never reach Zhin.

use crate::analysis::{Excerpt, Finding, Tokenizer, Topic};
use crate::js;
use crate::model::{IgnoredFile, Severity, Skill, Workspace};
use crate::say::{Text, text, tr};
use crate::zhin::prompt::bootstrap::{CAP, CappedFile, section_title};
use crate::zhin::prompt::catalog::{LONGEST_TRIGGER, first_sentence, trigger};
use crate::zhin::prompt::outline::Outline;
use crate::zhin::release::RuleSet;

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
    let (severity, effect) = if file.garbled {
        (
            Severity::Error,
            tr!("none of its words reach the model as written", "其中的文字都无法原样到达模型"),
        )
    } else {
        (Severity::Warning, tr!("nothing of it is sent", "其中的内容都不会发送"))
    };
    let finding = Finding::new(Topic::IgnoredFile, file.cause.clone(), file.fix.clone());
    Finding { severity: Some(severity), effect: Some(effect), ..finding }
        .in_file(&file.path, file.line)
}

pub fn clipped_triggers(skills: Vec<&Skill>) -> impl Iterator<Item = Finding> {
    skills.into_iter().filter_map(|skill| {
        let sentence = first_sentence(&skill.description.text);
        let trigger = trigger(&skill.description.text);
        if sentence == trigger {
            return None;
        }
        let lost = &sentence[js::common_prefix(&sentence, &trigger)..];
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
                .map(|line| Excerpt { line: line.into(), words: js::trim(lost).into() }),
            ..Finding::new(Topic::ClippedTrigger, message, fix)
        };
        Some(finding.in_file(&skill.file.path, skill.description.line))
    })
}
