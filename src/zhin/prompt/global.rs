//! Global context files, which have caps of their own.

use crate::js;
use crate::model::{Block, BlockId, Group, Mark, MarkKind, Origin, SourceFile};
use crate::text::{shown, tr};

pub const HEADING: &str = "# User Context";
const FILE_CAP: usize = 8_192;
const TOTAL_CAP: usize = 16_384;

pub fn global_blocks(files: &[SourceFile]) -> Vec<Block> {
    let mut blocks: Vec<(&str, Block)> = Vec::new();
    let mut used = 0;
    for SourceFile { path, text, .. } in files.iter().filter(|file| !js::is_blank(&file.text)) {
        let (mut kept, mut lost) = js::cut(js::trim(text), FILE_CAP);
        let mut cap = FILE_CAP;
        if !lost.is_empty() {
            kept.push_str("\n...(truncated)");
        }
        used += js::units(&kept);
        if used > TOTAL_CAP {
            kept = String::new();
            lost = js::trim(text).into();
            cap = TOTAL_CAP;
        }
        let label = tr!(
            "{n} units lost to the {cap}-unit context cap",
            "{n} 字超出 {cap} 字的全局上下文上限",
            n = js::units(&lost),
            cap = cap
        );
        let block = Block {
            id: BlockId::Named(format!("global:{path}")),
            group: Some(Group {
                id: BlockId::Fixed("global"),
                title: tr!("Global context", "全局上下文"),
            }),
            title: shown(path.rsplit('/').next().unwrap_or(path)),
            text: kept,
            origin: Origin::File { path: path.clone(), line: 1 },
            marks: (!lost.is_empty())
                .then(|| Mark::new(MarkKind::Cut, label).lost(lost))
                .into_iter()
                .collect(),
            ..Block::default()
        };
        blocks.push((path, block));
    }
    let several = blocks.iter().filter(|(_, block)| block.is_sent()).count() > 1;
    for (index, (path, block)) in blocks.iter_mut().filter(|(_, block)| block.is_sent()).enumerate()
    {
        let heading = if index == 0 { HEADING } else { "" };
        let source = if several { format!("(from {path})\n") } else { String::new() };
        block.text = format!("{heading}\n\n{source}{}", block.text);
    }
    blocks.into_iter().map(|(_, block)| block).collect()
}
