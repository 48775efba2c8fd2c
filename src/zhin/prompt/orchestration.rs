//! `prompts/orchestrator*.md`, which replace parts of Zhin's own text.

use super::section::{ORCHESTRATION, title_of};
use crate::js;
use crate::model::{Block, BlockId, Group, Origin, SourceFile};
use crate::text::{shown, tr};

/// `None` when the workspace overrides nothing. `recorded` is the section as a recording has it.
pub fn orchestration_blocks(
    prompts: &[SourceFile],
    sdk: Option<&str>,
    recorded: Option<&Block>,
) -> Option<Vec<Block>> {
    let file = |path: String| {
        let file = prompts.iter().find(|file| file.path == path && !js::is_blank(&file.text))?;
        let text = js::trim(&file.text).into();
        let title = shown(&path);
        Some(Block {
            id: BlockId::Named(path.clone()),
            title,
            text,
            origin: Origin::File { path, line: 1 },
            ..Block::default()
        })
    };
    let base = file("prompts/orchestrator.md".into()).map(|mut base| {
        if !base.text.starts_with('#') {
            base.text.insert_str(0, "# Orchestration\n");
        }
        base
    });
    let specific =
        sdk.and_then(|sdk| file(format!("prompts/orchestrator.{sdk}.md"))).map(|mut specific| {
            specific.text.insert_str(0, "\n\n");
            specific
        });
    // Zhin's own half can be borrowed only where today's override is still found in the recording.
    let built_in = |rest: Option<&str>| match recorded.zip(rest) {
        Some((recorded, rest)) => Block { text: rest.into(), ..recorded.clone() },
        None => Block::unknown(
            BlockId::Fixed(ORCHESTRATION),
            tr!("Zhin's own part", "Zhin 内置部分"),
            None,
        ),
    };
    let recorded_text = recorded.map(|block| block.text.as_str());
    let mut blocks = match (base, specific) {
        (None, None) => return None,
        (Some(base), Some(specific)) => vec![base, specific],
        (Some(base), None) => {
            let rest = recorded_text.and_then(|text| text.strip_prefix(&base.text));
            match rest.filter(|rest| rest.is_empty() || rest.starts_with("\n\n")) {
                Some("") => vec![base],
                rest => vec![base, built_in(rest)],
            }
        }
        (None, Some(specific)) => vec![
            built_in(recorded_text.and_then(|text| text.strip_suffix(&specific.text))),
            specific,
        ],
    };
    for block in &mut blocks {
        block.group =
            Some(Group { id: BlockId::Fixed(ORCHESTRATION), title: title_of(ORCHESTRATION, "") });
    }
    Some(blocks)
}
