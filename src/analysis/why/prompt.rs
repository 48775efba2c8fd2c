//! Findings about the system prompt.

use super::case::Case;
use crate::analysis::lint::spelling::{annotation_line, suggest};
use crate::analysis::{Finding, Topic};
use crate::js;
use crate::model::{Area, Block, BlockId, MarkKind, Origin, SceneKind, Segment};
use crate::project::Edit;
use crate::say::{Text, tr};
use crate::zhin::prompt::bootstrap::{CappedFile, apply_cap};
use crate::zhin::prompt::catalog::first_sentence;
use crate::zhin::prompt::outline::{Annotation, Heading, Outline};
use crate::zhin::tools::DEVELOPMENT_TOOLS;

const SMALLEST_SECTION: usize = 40;
/// A section this large is worth a look whatever it is about.
const LARGE_SECTION: usize = 600;
const MOST_SECTIONS: usize = 6;
const LONG_TRIGGER: usize = 30;
const SHORT_TRIGGER_UNITS: usize = 20;
const SMALLEST_SCHEMA_SAVING: usize = 100;

const UPKEEP_WORDS: [&str; 22] = [
    "deploy",
    "release",
    "server",
    "backup",
    "shell",
    "command line",
    "develop",
    "debug",
    "maintenance",
    "master",
    "database",
    "部署",
    "发版",
    "发布",
    "运维",
    "服务器",
    "备份",
    "命令行",
    "开发",
    "调试",
    "维护",
    "主人",
];

pub fn findings(case: &Case) -> Vec<Finding> {
    let mut findings = Vec::new();
    if case.rules.prompt.applies_scopes {
        findings.extend(scopable_sections(case));
    }
    if case.rules.prompt.catalog.clips_triggers {
        findings.extend(case.last.blocks.iter().filter_map(|block| long_trigger(case, block)));
    }
    findings.extend(long_schema(case));
    findings
}

/// The scope that a section seems to be meant for, and why.
fn likely_scope(
    heading: &Heading,
    text: &str,
    tokens: usize,
    case: &Case,
) -> Option<(String, Text)> {
    let title = heading.title.to_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| title.contains(word));
    let is_absent = |name: &&str| {
        text.contains(&format!("`{name}`"))
            && case.last.body.tools.iter().all(|tool| tool.name != *name)
    };
    let absent: Vec<&str> = DEVELOPMENT_TOOLS.into_iter().filter(is_absent).collect();
    let (scope, reason) = match &heading.annotation {
        Some(annotation) if annotation.has_valid_item() => {
            return None;
        }
        Some(annotation) => {
            return Some((
                suggest(&annotation.value)?,
                tr!("its scope is misspelt", "它的作用域拼错了"),
            ));
        }
        None if says(&UPKEEP_WORDS) => {
            ("master-private", tr!("it seems to be about upkeep", "它看起来讲的是运维"))
        }
        None if says(&["私聊", "private chat"]) => {
            ("private", tr!("it seems to be about private chats", "它看起来讲的是私聊"))
        }
        None if says(&["群里", "群规", "群聊", "in groups", "group chat"]) => {
            ("group, channel", tr!("it seems to be about groups", "它看起来讲的是群聊"))
        }
        None if heading.level < 2 => return None,
        None if absent.len() > 1 => (
            "master-private",
            tr!("it names tools that this call lacks", "它提到的工具本次调用并没有"),
        ),
        None if tokens >= LARGE_SECTION => (
            "master-private",
            tr!("it is large, and every scene gets it", "它很长，而且每个场景都会收到"),
        ),
        None => return None,
    };
    Some((scope.into(), reason))
}

/// A sent section that another scope would keep out of this scene.
struct Scopable<'a> {
    block: &'a Block,
    file: &'a str,
    tokens: usize,
    /// The file's lines, from 0, that the annotation would replace; none if it is a new one.
    lines: std::ops::Range<usize>,
    scope: String,
    reason: Text,
}

fn scopable_in<'a>(file: &CappedFile<'a>, case: &'a Case) -> Vec<Scopable<'a>> {
    let outline = Outline::of(file.kept.as_deref().unwrap_or_default());
    let scene = case.last.scene;
    let in_file = |line: usize| file.first_line as usize - 1 + line;
    let mut found = Vec::new();
    let mut covered = 0;
    for (index, heading) in
        outline.headings.iter().enumerate().filter(|(_, heading)| heading.level > 0)
    {
        let origin =
            Origin::File { path: file.name.into(), line: in_file(heading.lines.start) as u32 + 1 };
        let sent =
            case.last.in_area(Area::System).find(|block| block.origin == origin && block.is_sent());
        let Some(block) = sent else { continue };
        if heading.lines.start < covered {
            continue;
        }
        let text = outline.text_of(outline.section_lines(index));
        let tokens = case.inspector.tokenizer.count(&text);
        let Some((scope, reason)) = likely_scope(heading, &text, tokens, case) else { continue };
        if tokens >= SMALLEST_SECTION
            && scene.kind != SceneKind::Other
            && !(Annotation { line: 0, value: scope.clone() }).admits(scene)
        {
            covered = outline.section_lines(index).end;
            let below = in_file(heading.lines.start + 1);
            let lines = heading
                .annotation
                .as_ref()
                .map_or(below..below, |old| in_file(old.line)..in_file(old.line + 1));
            found.push(Scopable { block, file: file.name, tokens, lines, scope, reason });
        }
    }
    found
}

fn scopable_sections(case: &Case) -> Vec<Finding> {
    let files = apply_cap(&case.rules.prompt.files_read(&case.inspector.workspace().bootstrap));
    let mut sections: Vec<Scopable> =
        files.iter().flat_map(|file| scopable_in(file, case)).collect();
    sections.sort_by_key(|section| std::cmp::Reverse(section.tokens));
    let finding = |section: Scopable| {
        let comment = annotation_line(&section.scope);
        let changed = case.with_workspace(|workspace| {
            for file in workspace.bootstrap.iter_mut().filter(|file| file.path == section.file) {
                let mut lines: Vec<&str> = file.text.split('\n').collect();
                lines.splice(section.lines.clone(), [comment.as_str()]);
                file.text = lines.join("\n");
            }
        });
        let message = tr!(
            "\"{title}\" is sent in {scene}, and {reason}",
            "“{title}”在 {scene} 场景也会发送，而{reason}",
            title = section.block.title,
            scene = case.last.scene,
            reason = section.reason
        );
        let fix = tr!(
            "if this scene can do without it, make this the first line under its heading",
            "如果本场景用不到它，请把下面一行作为标题下的第一行"
        );
        let finding = Finding {
            snippet: Some(Text::own(comment)),
            ..Finding::new(Topic::UnscopedSection, message, fix)
        };
        case.saving_in_each_call(&changed, finding.at_block(case.last.at.call, section.block))
    };
    sections.into_iter().take(MOST_SECTIONS).map(finding).collect()
}

fn long_trigger(case: &Case, block: &Block) -> Option<Finding> {
    let BlockId::Skill(name) = &block.id else { return None };
    let skill = case.inspector.workspace().skills.iter().find(|skill| skill.name == *name)?;
    let sentence = first_sentence(&skill.description.text);
    if case.inspector.tokenizer.count(&sentence) <= LONG_TRIGGER && !block.has_mark(MarkKind::Cut) {
        return None;
    }
    let changed = case.with_workspace(|workspace| {
        for skill in workspace.skills.iter_mut().filter(|other| other.name == *name) {
            skill.description.text = js::head(&sentence, SHORT_TRIGGER_UNITS);
        }
    });
    let message = tr!(
        "the description of skill {name} opens with a long sentence, which every call lists",
        "技能 {name} 的描述以一个长句开头，每次调用都会列出它",
        name = name
    );
    let fix = tr!(
        "end its first sentence within {n} characters; the rest is not sent",
        "请让第一句在 {n} 字以内结束；后面的内容不会发送",
        n = SHORT_TRIGGER_UNITS
    );
    Some(case.saving_in_each_call(
        &changed,
        Finding::new(Topic::LongSkillDescription, message, fix).at_block(case.last.at.call, block),
    ))
}

fn long_schema(case: &Case) -> Option<Finding> {
    let block = case.last.blocks.iter().find(|block| {
        block.segment == Segment::OutputSchema && block.tokens >= SMALLEST_SCHEMA_SAVING
    })?;
    let message = tr!(
        "the output schema is {n} tokens, much of it descriptions",
        "输出格式占 {n} tokens，其中很多是描述文字",
        n = block.tokens
    );
    let fix = tr!(
        "remove the descriptions from ai.agent.outputSchema",
        "请删去 ai.agent.outputSchema 中的 description"
    );
    let finding =
        Finding::new(Topic::LongOutputSchema, message, fix).at_block(case.last.at.call, block);
    Some(case.saving_in_each_call(&case.with_edit(Edit::BareSchema), finding))
        .filter(|finding| finding.tokens_per_call >= Some(SMALLEST_SCHEMA_SAVING))
}
