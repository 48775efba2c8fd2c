//! Marking what is borrowed, redacted or unknown, with the way to get the real text.

use super::Projector;
use super::tools::possible_index;
use crate::model::{Block, Known, Mark, MarkKind, Origin, Scene, Segment};
use crate::text::tr;
use crate::zhin::redaction::redacted_spans;
use crate::zhin::release::RuleSet;

/// A text can be nothing but redactions, and a mark on each would bury it.
pub const MOST_REDACTION_MARKS: usize = 50;

pub fn explain_sources(projector: &Projector, blocks: &mut [Block], scene: Scene, rules: &RuleSet) {
    if !projector.annotates {
        return;
    }
    for block in blocks {
        if block.known == Known::Borrowed {
            let label =
                tr!("borrowed from {origin}", "借用自 {origin}", origin = block.origin.label());
            let help = tr!(
                "Only the running bot has this text, so it is taken from a recording. A new turn in this chat and scene records today's.",
                "只有运行中的机器人才有这段文本，因此取自实录。在该会话和场景中再进行一轮，即可录下当前的文本。"
            );
            block.marks.push(Mark::new(MarkKind::Borrowed, label).help(help));
        }
        if block.known == Known::Unknown
            && block.segment == Segment::ToolIndex
            && let Some(mark) = block.marks.first_mut()
            && let Some(help) = possible_index(projector, scene, rules)
        {
            mark.help = Some(help);
        }
        if block.known == Known::Unknown && !rules.writes_traces {
            point_to_captures(block);
        }
        let is_captured = matches!(block.origin, Origin::Recording { capture: Some(_), .. });
        if block.known != Known::Rebuilt && !is_captured && rules.writes_traces {
            mark_redactions(block);
        }
    }
}

fn mark_redactions(block: &mut Block) {
    for span in redacted_spans(&block.text).into_iter().take(MOST_REDACTION_MARKS) {
        let help = match block.origin.row() {
            Some(_) => tr!(
                "The store has the real text: press r, or pass --source projected.",
                "数据库中有原文：按 r，或使用 --source projected。"
            ),
            None => tr!(
                "Zhin masks this before it writes a trace. `zhin-inspect tap` records the real text.",
                "Zhin 在写入轨迹前遮蔽了这里。`zhin-inspect tap` 可以录下原文。"
            ),
        };
        let label = tr!("redacted in the trace", "轨迹中已脱敏");
        block.marks.push(Mark::new(MarkKind::Redacted, label).at(span).help(help));
    }
}

/// In a release without traces, only a capture can supply what the running bot has.
fn point_to_captures(block: &mut Block) {
    for mark in block.marks.iter_mut().filter(|mark| mark.help == Some(Block::trace_help())) {
        mark.help = Some(tr!(
            "This release writes no traces. Run `zhin-inspect tap` to record its requests on their way to the provider.",
            "这个版本不写轨迹。请运行 `zhin-inspect tap`，在请求发往提供商的途中把它们录下来。"
        ));
    }
}
