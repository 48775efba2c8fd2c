//! Leaving long base64 runs out of the assistant's text and of fresh tool results.

use super::{Shaping, is_user, last_turn_start};
use crate::model::{Mark, MarkKind, Message, Role, TextBlock};
use crate::text::tr;
use regex::{Match, Regex};
use std::sync::LazyLock;

const SHORTEST_RUN: usize = 2_048;
/// What these tools return may be written back to a file, so only far longer runs go.
const FILE_TOOLS: [&str; 7] = ["read_file", "list_dir", "glob", "grep", "bash", "shell", "exec"];
const SHORTEST_RUN_IN_A_FILE: usize = 65_536;
const LONGEST_PREFIX: usize = 160;

static RUN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[A-Za-z0-9+/_-]+={0,2}").expect("a fixed pattern"));
static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let word = "[a-z0-9_.+-]+";
    Regex::new(&format!("(?i)data:({word}/{word})?(?:;{word}={word})*;base64,$"))
        .expect("a fixed pattern")
});

#[derive(Clone, Copy)]
enum Source {
    File,
    Other,
}

impl Source {
    fn shortest_run(self) -> usize {
        match self {
            Self::File => SHORTEST_RUN_IN_A_FILE,
            Self::Other => SHORTEST_RUN,
        }
    }

    fn marker(self, kind: &str, length: usize) -> String {
        match self {
            Self::File => format!(
                "[已截断 {kind} 数据（{length} 字符），未提供给模型；原文仍完整保留，不要把这段写回文件]"
            ),
            Self::Other => format!("[已省略 {kind} 数据（{length} 字符），未提供给模型]"),
        }
    }
}

fn long_runs(text: &str, shortest: usize) -> impl Iterator<Item = Match<'_>> {
    RUN.find_iter(text).filter(move |run| run.len() >= shortest)
}

pub fn may_hold_a_run(message: &Message) -> bool {
    let mut long_texts = message.texts().filter(|block| block.text.len() >= SHORTEST_RUN);
    long_texts.any(|block| long_runs(&block.text, SHORTEST_RUN).next().is_some())
}

/// A result loses its runs when the tool returns; one from an earlier turn goes as it was stored.
pub fn omit_inline_binary(mut messages: Vec<Message>, _: Shaping) -> Vec<Message> {
    let turn_start = last_turn_start(&messages, is_user);
    for (index, message) in messages.iter_mut().enumerate() {
        let source = match message.role {
            Role::Assistant => Source::Other,
            Role::ToolResult if index < turn_start => continue,
            Role::ToolResult if FILE_TOOLS.contains(&message.meta.tool_name.as_str()) => {
                Source::File
            }
            Role::ToolResult => Source::Other,
            _ => continue,
        };
        for block in message.texts_mut().filter(|block| block.text.len() >= source.shortest_run()) {
            omit_runs(block, source);
        }
    }
    messages
}

fn omit_runs(block: &mut TextBlock, source: Source) {
    let stored = block.text.clone();
    let mut sent = String::new();
    let mut marks = Vec::new();
    let mut copied = 0;
    for run in long_runs(&stored, source.shortest_run()) {
        let before = &stored[copied..run.start()];
        let near =
            &before[before.ceil_char_boundary(before.len().saturating_sub(LONGEST_PREFIX))..];
        let (prefix_length, kind) = match PREFIX.captures(near) {
            None => (0, "base64".into()),
            Some(prefix) => {
                let media_type = prefix.get(1).map(|found| format!(" {}", found.as_str()));
                (prefix[0].len(), format!("内嵌{}", media_type.unwrap_or_default()))
            }
        };
        sent += &before[..before.len() - prefix_length];
        sent += &source.marker(&kind, run.len());
        let label = tr!(
            "base64 data left out: {n} characters",
            "已省略 base64 数据：{n} 个字符",
            n = run.len()
        );
        marks.push(Mark { kind: MarkKind::Cut, ..Mark::unsent(label) }.lost(run.as_str()));
        copied = run.end();
    }
    block.set_text(&(sent + &stored[copied..]));
    block.marks.append(&mut marks);
}
