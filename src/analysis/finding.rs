use crate::model::{Block, Origin, Severity};
use crate::say::Text;

/// One result of `check` or `why`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Option<Severity>,
    pub message: Text,
    /// What the mistake does to the request.
    pub effect: Option<Text>,
    pub fix: Option<Text>,
    /// Lines to paste.
    pub snippet: Option<Text>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The source line, and the words in it that are at fault.
    pub excerpt: Option<(String, String)>,
    /// For `why`: saved over the whole turn. For `check`: the tokens at stake.
    pub tokens: Option<usize>,
    pub tokens_per_call: Option<usize>,
    /// The call, and the id of the block in it, to jump to.
    pub call: Option<usize>,
    pub block: Option<String>,
    pub place: Option<Text>,
}

impl Finding {
    pub fn new(rule: &'static str, message: Text, fix: Text) -> Self {
        Self { rule, message, fix: Some(fix), ..Self::default() }
    }

    pub fn in_file(self, path: &str, line: u32) -> Self {
        Self { file: Some(path.into()), line: Some(line), ..self }
    }

    pub fn at_block(self, call: usize, block: &Block) -> Self {
        let placed = Self {
            call: Some(call),
            block: Some(block.id.clone()),
            place: Some(block.origin.label()),
            ..self
        };
        match &block.origin {
            Origin::File { path, line } => placed.in_file(path, *line),
            _ => placed,
        }
    }
}
