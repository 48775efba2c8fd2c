//! Putting the results of other analyses at their places in a request.

use super::diff::{Cause, FirstChange, shared_prefix};
use super::{Finding, Inspector};
use crate::model::{Mark, MarkKind, Origin};
use crate::project::Request;
use crate::say::{Text, text, tr};

/// Each finding goes on the block that holds its line, at its words if they are sent.
pub fn mark_lints(request: &mut Request, lints: &[Finding]) {
    for lint in lints {
        let starts_above = |origin: &Origin| matches!(origin, Origin::File { path, line } if Some(path) == lint.file.as_ref() && Some(*line) <= lint.line);
        let Some(block) = request.blocks.iter_mut().rfind(|block| starts_above(&block.origin))
        else {
            continue;
        };
        let label = text!(
            "{rule}:{line}  {message}",
            rule = Text::own(lint.rule),
            line = lint.line.unwrap_or(1),
            message = lint.message
        );
        let help = Text::join([&lint.effect, &lint.fix, &lint.snippet].into_iter().flatten(), "\n");
        let at = lint
            .excerpt
            .as_ref()
            .filter(|(line, _)| !line.is_empty())
            .and_then(|(line, _)| block.text.find(line).map(|at| at..at + line.len()));
        block.marks.push(Mark { at, ..Mark::new(MarkKind::Lint, label).help(help) });
    }
}

impl Inspector {
    /// Marks where the request stops repeating the call before it.
    pub fn mark_first_change(&self, request: &mut Request) {
        let Some(before) = self.previous_request(request.at) else {
            return;
        };
        let (cause, Some(FirstChange { block, byte, .. }), shared) =
            shared_prefix(&before, request, &self.tokenizer)
        else {
            return;
        };
        let label = tr!(
            "{what} since the call before ({cause}): {before} tokens before, {after} after",
            "相对上一次调用的{what}（{cause}）：之前 {before} tokens，之后 {after}",
            what = if cause == Cause::Appended {
                tr!("new", "新增处")
            } else {
                tr!("first change", "首个变化")
            },
            cause = Text::own(cause.name()),
            before = shared,
            after = request.total() - shared
        );
        if let Some(block) = request.blocks.iter_mut().find(|other| other.id == block) {
            block.marks.push(
                Mark::new(MarkKind::FirstChange, label)
                    .at(byte..block.text.ceil_char_boundary(byte + 1)),
            );
        }
    }
}
