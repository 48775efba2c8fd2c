//! Findings about the sections of the bootstrap files.

use super::Edit;
use super::case::JudgedTurn;
use super::remedy::{Advice, Remedy};
use crate::analysis::lint::spelling::{annotation_line, suggest};
use crate::analysis::{Finding, Topic};
use crate::model::{Block, BlockId, SceneKind, Segment};
use crate::text::{Text, tr};
use crate::zhin::prompt::outline::{Annotation, Outline, parse_heading};
use crate::zhin::tools::DEVELOPMENT_TOOLS;
use std::ops::Range;

const SMALLEST_SECTION: usize = 40;
/// A section this large is worth a look whatever it is about.
const LARGE_SECTION: usize = 600;
const MOST_SECTIONS: usize = 6;
const UPKEEP_WORDS: [&str; 18] = [
    "deploy",
    "releasing",
    "release process",
    "backup",
    "shell",
    "command line",
    "development",
    "debug",
    "maintenance",
    "database",
    "部署",
    "发版",
    "运维",
    "服务器",
    "备份",
    "命令行",
    "调试",
    "数据库",
];
/// How the bot speaks matters in every chat, whatever else a title says.
const STYLE_WORDS: [&str; 16] = [
    "style",
    "tone",
    "voice",
    "persona",
    "manner",
    "speak",
    "character",
    "风格",
    "语气",
    "说话",
    "口吻",
    "人设",
    "性格",
    "表达",
    "口头禅",
    "你是谁",
];

/// A heading as it is sent, with the headings under it.
struct SentHeading<'a> {
    file: &'a str,
    level: usize,
    title: &'a str,
    blocks: Vec<&'a Block>,
}

impl SentHeading<'_> {
    fn tokens(&self) -> usize {
        self.blocks.iter().map(|block| block.tokens).sum()
    }

    fn is_titled(&self, words: &[&str]) -> bool {
        let title = self.title.to_lowercase();
        words.iter().any(|word| title.contains(word))
    }
}

/// The file and the heading that a block starts with, after the line that names the file.
fn heading_of(block: &Block) -> Option<(&str, usize, &str)> {
    let BlockId::Named(file) = &block.group.as_ref()?.id else { return None };
    let text = block.text.strip_prefix(&format!("## {file}\n")).unwrap_or(&block.text);
    let (level, title) = parse_heading(text.lines().next()?)?;
    Some((file, level, title))
}

fn sent_sections<'a>(case: &'a JudgedTurn) -> Vec<SentHeading<'a>> {
    let blocks: Vec<&Block> = case
        .last
        .blocks
        .iter()
        .filter(|block| block.segment == Segment::Bootstrap && block.is_sent())
        .collect();
    let mut sections = Vec::new();
    for (index, &block) in blocks.iter().enumerate() {
        let Some((file, level, title)) = heading_of(block) else { continue };
        let is_under = |other: &&&Block| {
            heading_of(other)
                .is_some_and(|(its_file, its_level, _)| its_file == file && its_level > level)
        };
        let under = blocks[index + 1..].iter().take_while(is_under).copied();
        sections.push(SentHeading {
            file,
            level,
            title,
            blocks: [block].into_iter().chain(under).collect(),
        });
    }
    sections
}

pub fn advice(case: &JudgedTurn) -> Vec<Advice> {
    let mut advice: Vec<Advice> = Vec::new();
    let mut covered: Vec<&BlockId> = Vec::new();
    for section in sent_sections(case) {
        if covered.contains(&&section.blocks[0].id) || section.tokens() < SMALLEST_SECTION {
            continue;
        }
        let is_style = section.file == "SOUL.md" || section.is_titled(&STYLE_WORDS);
        let found = if is_style {
            None
        } else {
            unscoped(case, &section).or_else(|| large(case, &section))
        };
        if is_style || found.is_some() {
            covered.extend(section.blocks.iter().map(|block| &block.id));
        }
        advice.extend(found);
    }
    advice.truncate(MOST_SECTIONS);
    advice
}

/// A section's annotation in today's file, and the lines that another would take the place of.
fn annotation_today(
    case: &JudgedTurn,
    section: &SentHeading,
) -> Option<(Option<Annotation>, Range<usize>)> {
    let file =
        case.inspector.workspace().bootstrap.iter().find(|file| file.path == section.file)?;
    let outline = Outline::of(file.text.trim_start_matches('\u{feff}'));
    let same_title = outline
        .headings
        .into_iter()
        .filter(|heading| heading.level == section.level && heading.title == section.title);
    let line = if let crate::model::Origin::File { line, .. } = section.blocks[0].origin {
        line as usize
    } else {
        0
    };
    let heading = same_title.min_by_key(|heading| (heading.lines.start + 1).abs_diff(line))?;
    let below = heading.lines.start + 1;
    let lines = heading.annotation.as_ref().map_or(below..below, |old| old.line..old.line + 1);
    Some((heading.annotation, lines))
}

/// The scope that a section seems to be meant for, and why.
fn likely_scope(
    case: &JudgedTurn,
    section: &SentHeading,
    annotation: Option<&Annotation>,
) -> Option<(String, Text)> {
    let is_absent = |name: &&str| {
        let is_named = section.blocks.iter().any(|block| block.text.contains(&format!("`{name}`")));
        is_named && case.last.body.tools.iter().all(|tool| tool.name != *name)
    };
    let (scope, reason) = match annotation {
        Some(annotation) if !annotation.has_valid_item() => {
            return Some((
                suggest(&annotation.value)?,
                tr!("its scope is misspelt", "它的作用域拼错了"),
            ));
        }
        // Only a recording can hold a section that today's scope keeps out.
        Some(annotation) => {
            return Some((
                annotation.value.clone(),
                tr!("today's file no longer sends it there", "现在的文件已不再向这里发送它"),
            ));
        }
        None if section.is_titled(&UPKEEP_WORDS) => (
            "master-private",
            tr!(
                "its title is about running the bot, which only its master does",
                "它的标题讲的是只有主人才做的运维工作"
            ),
        ),
        None if section.is_titled(&["私聊", "private chat"]) => {
            ("private", tr!("its title is about private chats", "它的标题讲的是私聊"))
        }
        None if section.is_titled(&["群里", "群规", "群聊", "in groups", "group chat"]) => {
            ("group, channel", tr!("its title is about groups", "它的标题讲的是群聊"))
        }
        None if section.level > 1
            && DEVELOPMENT_TOOLS.into_iter().filter(is_absent).count() > 1 =>
        {
            (
                "master-private",
                tr!("it names tools that this call lacks", "它提到的工具本次调用并没有"),
            )
        }
        None => return None,
    };
    Some((scope.into(), reason))
}

fn unscoped(case: &JudgedTurn, section: &SentHeading) -> Option<Advice> {
    let scene = case.last.scene;
    if !case.rules.prompt.applies_scopes || scene.kind == SceneKind::Other {
        return None;
    }
    let today = annotation_today(case, section);
    let (scope, reason) = likely_scope(
        case,
        section,
        today.as_ref().and_then(|(annotation, _)| annotation.as_ref()),
    )?;
    let comment = annotation_line(&scope);
    if (Annotation { line: 0, value: scope }).admits(scene) {
        return None;
    }
    let first = section.blocks[0];
    let message = tr!(
        "\"{title}\" is sent in {scene} chats, but {reason}",
        "“{title}”在 {scene} 场景也会发送，而{reason}",
        title = first.title,
        scene = scene,
        reason = reason
    );
    let fix = tr!(
        "if such chats can do without it, make this the first line under its heading",
        "如果这类聊天用不到它，请把下面一行作为标题下的第一行"
    );
    let finding = Finding {
        snippet: Some(crate::text::public(&comment)),
        ..Finding::new(Topic::UnscopedSection, message, fix)
    };
    let edit = today.map(|(_, lines)| Edit::Lines {
        file: section.file.into(),
        edits: vec![(lines, Some(comment))],
    });
    let remedy = Remedy { edit, ..Remedy::removing(section.blocks.iter().copied()) };
    Some(Advice {
        finding: finding.at_block(case.last.at.call, first).about(first.full_title()),
        remedy,
    })
}

/// A title of the whole file is judged by its own text, and not by all that is under it.
fn large(case: &JudgedTurn, section: &SentHeading) -> Option<Advice> {
    let blocks = if section.level > 1 { &section.blocks[..] } else { &section.blocks[..1] };
    let tokens: usize = blocks.iter().map(|block| block.tokens).sum();
    let has_scope =
        annotation_today(case, section).is_some_and(|(annotation, _)| annotation.is_some());
    if tokens < LARGE_SECTION || (has_scope && case.rules.prompt.applies_scopes) {
        return None;
    }
    let message = tr!(
        "{title} is {n} tokens, in every call of every chat",
        "{title} 占 {n} tokens，每个聊天的每次调用都会发送",
        title = blocks[0].full_title(),
        n = tokens
    );
    let fix = tr!(
        "if the bot needs it only now and then, move it into a skill, which is read on demand",
        "如果机器人只是偶尔用到它，请把它移到技能里，按需读取"
    );
    let finding =
        Finding::new(Topic::LargeSection, message, fix).at_block(case.last.at.call, blocks[0]);
    Some(Advice {
        finding: finding.about(blocks[0].full_title()),
        remedy: Remedy::removing(blocks.iter().copied()),
    })
}
