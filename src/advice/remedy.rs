//! What following a finding's advice would do to a turn.

use super::Edit;
use crate::analysis::Finding;
use crate::model::{Block, BlockId};

/// A finding, with what mending it would do.
pub struct Advice {
    pub finding: Finding,
    pub remedy: Remedy,
}

#[derive(Default)]
pub struct Remedy {
    /// Blocks that shrink, with the tokens that each keeps.
    pub keeps: Vec<(BlockId, usize)>,
    /// Where a call can be rebuilt, one that reaches beyond its own blocks is made and measured in place of `keeps`.
    pub edit: Option<Edit>,
    /// The places of the calls that would not be made.
    pub skipped: Vec<usize>,
    /// A tool that every call would carry.
    pub added_tool: Option<(BlockId, usize)>,
}

impl Remedy {
    pub fn removing<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> Self {
        Self {
            keeps: blocks.into_iter().map(|block| (block.id.clone(), 0)).collect(),
            ..Self::default()
        }
    }
}
