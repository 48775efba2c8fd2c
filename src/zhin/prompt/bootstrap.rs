//! `SOUL.md`, `AGENTS.md` and `TOOLS.md`: first the shared cap, then the scopes.

use super::scope::{Piece, Scoping, apply_scope, skipped_titles};
use crate::js;
use crate::model::{Block, BlockId, Group, Mark, MarkKind, Origin, Segment, SourceFile, joined};
use crate::text::{Text, shown, tr};
use regex::{NoExpand, Regex};
use std::sync::LazyLock;

pub const CAP: usize = 12_000;
const SMALLEST_ALLOWANCE: usize = 500;
pub const FILE_NAMES: [&str; 4] = ["SOUL.md", "AGENTS.md", "BOT.md", "TOOLS.md"];

static NICKNAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{\s*nickname\s*\}\}").expect("a fixed pattern"));

/// A file after trimming and the cap.
pub struct CappedFile<'a> {
    pub name: &'a str,
    /// Trimmed, before the cap.
    pub whole: &'a str,
    /// The file's line on which `whole` starts.
    pub first_line: u32,
    /// `None` when the cap was used up before this file.
    pub kept: Option<String>,
    pub lost: String,
}

pub fn apply_cap<'a>(files: &[&'a SourceFile]) -> Vec<CappedFile<'a>> {
    let mut capped = Vec::new();
    let mut used = 0;
    for SourceFile { path, text, .. } in files {
        let whole = js::trim(text);
        if whole.is_empty() {
            continue;
        }
        let allowance = CAP.saturating_sub(used).max(SMALLEST_ALLOWANCE);
        let (kept, lost) = if used >= CAP {
            (None, whole.into())
        } else if js::units(whole) > allowance {
            let (kept, lost) = js::cut(whole, allowance - 1);
            (Some(kept + "…"), lost)
        } else {
            (Some(whole.into()), String::new())
        };
        used += kept.as_deref().map_or(0, js::units);
        let lead = &text[..text.len() - js::trim_start(text).len()];
        let first_line = 1 + lead.matches('\n').count() as u32;
        capped.push(CappedFile { name: path, whole, first_line, kept, lost });
    }
    capped
}

/// The bootstrap files as one scene gets them, and the titles that it skips.
#[derive(Clone, Default)]
pub struct Bootstrap {
    pub blocks: Vec<Block>,
    pub skipped: Vec<String>,
}

impl Bootstrap {
    pub fn text(&self) -> String {
        joined(&self.blocks)
    }
}

pub fn has_nickname_slot(text: &str) -> bool {
    text.contains("{{") && NICKNAME.is_match(text)
}

pub fn fill_nickname(text: String, nickname: Option<&str>) -> String {
    match nickname {
        Some(nickname) if has_nickname_slot(&text) => {
            NICKNAME.replace_all(&text, NoExpand(nickname)).into_owned()
        }
        _ => text,
    }
}

pub fn bootstrap(files: &[&SourceFile], scoping: Scoping, nickname: Option<&str>) -> Bootstrap {
    let mut result = Bootstrap::default();
    for file in apply_cap(files) {
        let mut blocks = Vec::new();
        if let Some(kept) = &file.kept {
            if let Some(previous) = result.blocks.iter_mut().rfind(|block| block.is_sent()) {
                previous.text.push_str("\n\n");
            }
            let pieces = apply_scope(kept, scoping);
            result.skipped.extend(skipped_titles(&pieces));
            blocks = file_blocks(file.name, file.first_line, &pieces);
        }
        if !file.lost.is_empty() {
            blocks.push(cut_block(&file));
        }
        for block in &mut blocks {
            block.text = fill_nickname(std::mem::take(&mut block.text), nickname);
        }
        result.blocks.append(&mut blocks);
    }
    result
}

fn in_file(name: &str, line: u32, block: Block) -> Block {
    let group = Some(Group { id: BlockId::Named(name.into()), title: shown(name) });
    Block {
        segment: Segment::Bootstrap,
        group,
        origin: Origin::File { path: name.into(), line },
        ..block
    }
}

pub fn section_title(title: &str) -> Text {
    if title.is_empty() { tr!("(before any heading)", "（标题之前）") } else { shown(title) }
}

/// A block for each sent heading and each skipped section; the first starts with `## <name>`.
pub fn file_blocks(name: &str, first_line: u32, pieces: &[Piece]) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut wrapper = Some(format!("## {name}\n"));
    for (index, piece) in pieces.iter().enumerate() {
        let id = BlockId::Named(format!("{name}#{}", piece.heading.title));
        let title = section_title(&piece.heading.title);
        let block = match (piece.hidden_by, &piece.heading.annotation) {
            (None, _) => Block {
                id,
                title,
                text: wrapper.take().unwrap_or_default() + &piece.sent,
                ..Block::default()
            },
            (Some(by), Some(annotation)) if by == index => {
                let hidden =
                    pieces[index..].iter().take_while(|nested| nested.hidden_by == Some(index));
                let label = tr!(
                    "{title}  skipped: {scope}",
                    "{title}  已跳过：{scope}",
                    title = title,
                    scope = annotation.value
                );
                let lost: String = hidden.map(|nested| nested.written.as_str()).collect();
                Block::note(id, title, Mark::new(MarkKind::Skipped, label).lost(lost))
            }
            _ => continue,
        };
        blocks.push(in_file(name, first_line + piece.heading.lines.start as u32, block));
    }
    if let Some(text) = wrapper {
        let block = Block {
            id: BlockId::Named(format!("{name}#")),
            title: shown(name),
            text,
            ..Block::default()
        };
        blocks.insert(0, in_file(name, first_line, block));
    }
    blocks
}

fn cut_block(file: &CappedFile) -> Block {
    let label = tr!(
        "{n} units of {name} lost to the {cap}-unit bootstrap cap",
        "{name} 有 {n} 字超出 {cap} 字的引导文件上限，未发送",
        n = js::units(&file.lost),
        name = file.name,
        cap = CAP
    );
    let help = tr!(
        "The cap applies before scopes do, so sections that this scene skips use it up too.",
        "上限先于作用域生效，所以本场景跳过的章节同样占用额度。"
    );
    let mark = Mark::new(MarkKind::Cut, label).lost(&file.lost).help(help);
    let line =
        file.first_line + file.kept.as_deref().unwrap_or_default().matches('\n').count() as u32;
    in_file(
        file.name,
        line,
        Block::note(
            BlockId::Named(format!("{}!cap", file.name)),
            tr!("lost to the cap", "超出上限"),
            mark,
        ),
    )
}
