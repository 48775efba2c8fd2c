//! Putting the results of other analyses at their places in a request.

use super::{Finding, Inspector};
use crate::analysis::Excerpt;
use crate::analysis::cache::prefix::{Divergence, FirstChange, shared_prefix};
use crate::analysis::diff::previous_request;
use crate::model::{Mark, MarkKind, Origin};
use crate::rebuild::Request;
use crate::text::{Text, tr};

/// Each finding goes on the block that holds its line, at its words if they are sent.
pub fn mark_lints(request: &mut Request, lints: &[Finding]) {
    for lint in lints {
        let (Some(file), Some(lint_line)) = (&lint.file, lint.line) else { continue };
        let starts_above = |origin: &Origin| matches!(origin, Origin::File { path, line } if path == file && *line <= lint_line);
        let Some(block) = request.blocks.iter_mut().rfind(|block| starts_above(&block.origin))
        else {
            continue;
        };
        let label = tr!(
            "{topic}, line {line}: {message}",
            "{topic}，第 {line} 行：{message}",
            topic = Text::own(lint.topic.name()),
            line = lint_line,
            message = lint.message
        );
        let help = Text::join([&lint.effect, &lint.fix, &lint.snippet].into_iter().flatten(), "\n");
        let mut mark = Mark::new(MarkKind::Lint, label).help(help);
        if let Some(Excerpt { line, .. }) = &lint.excerpt
            && !line.is_empty()
            && let Some(start) = block.text.find(line)
        {
            mark = mark.at(start..start + line.len());
        }
        block.marks.push(mark);
    }
}

/// Marks where the request stops repeating the call before it.
pub fn mark_first_change(inspector: &Inspector, request: &mut Request) {
    let Some(before) = previous_request(inspector, request.at) else { return };
    let prefix = shared_prefix(&before, request, &inspector.tokenizer);
    let Some(FirstChange { block, byte, .. }) = prefix.first_change else { return };
    let what = if prefix.cause == Divergence::Appended {
        tr!("new", "新增处")
    } else {
        tr!("first change", "首个变化")
    };
    let label = tr!(
        "{what} since the call before ({cause}): {before} tokens before, {after} after",
        "相对上一次调用的{what}（{cause}）：之前 {before} tokens，之后 {after}",
        what = what,
        cause = Text::own(prefix.cause.name()),
        before = prefix.tokens,
        after = request.total() - prefix.tokens
    );
    if let Some(block) = request.blocks.iter_mut().find(|other| other.id == block) {
        let character = byte..block.text.ceil_char_boundary(byte + 1);
        block.marks.push(Mark::new(MarkKind::FirstChange, label).at(character));
    }
}
