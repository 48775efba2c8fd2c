//! What the user supposes, resolved once from flags or keys.

use crate::analysis::{Inspector, SourceChoice, Tokenizer};
use crate::model::{Snapshot, Workspace};
use crate::rebuild::{Rebuilder, WhatIf};
use crate::source::error::MIB;
use crate::source::file;
use crate::text::{Text, tr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The default changes nothing. The bot's own files are never part of it, since they are evidence.
#[derive(Clone, Default)]
pub struct Scenario {
    pub what_if: WhatIf,
    /// Files and config to use in place of the bot's own.
    pub files: Option<Arc<Workspace>>,
    /// The files that it is compared with. A tool or skill that only they list is known to be absent,
    /// though a recording may hold it.
    pub rivals: Vec<Arc<Workspace>>,
    /// The model that the conversation's calls go to, in place of the one that each went to.
    pub model: Option<String>,
    pub source: SourceChoice,
    pub tokenizer: Arc<Tokenizer>,
}

impl Scenario {
    pub fn with(&self, change: impl FnOnce(&mut WhatIf)) -> Self {
        let mut changed = self.clone();
        change(&mut changed.what_if);
        changed
    }

    /// The bot as it is, seen in the same zone and counted in the same way.
    pub fn unchanged(&self) -> Self {
        Self {
            what_if: self.what_if.baseline(),
            tokenizer: self.tokenizer.clone(),
            ..Self::default()
        }
    }

    /// What its calls are priced by: its own config says where each provider is.
    pub(super) fn prices_in(&self, snapshot: &Snapshot) -> Snapshot {
        let workspace = self.files.as_ref().unwrap_or(&snapshot.workspace).clone();
        Snapshot { workspace, ..snapshot.clone() }
    }

    /// One session under this scenario.
    pub fn inspector(&self, rebuilder: &Rebuilder) -> Inspector {
        let mut inspector =
            Inspector::new(rebuilder.clone(), self.tokenizer.clone(), self.what_if.clone());
        inspector.source = self.source;
        if let Some(files) = &self.files {
            inspector.rebuilder = rebuilder.with_files(files.clone());
            inspector.source = SourceChoice::Projected;
        }
        inspector
    }
}

const TOKENIZER_LIMIT: usize = 64 * MIB;

pub fn check_tokenizer_name(name: &str) -> Result<(), Text> {
    if Tokenizer::built_in_name(name).is_some() || Path::new(name).exists() {
        return Ok(());
    }
    Err(tr!(
        "--tokenizer: \"{name}\" is no file, and not zhin, o200k or cl100k",
        "--tokenizer：“{name}”不是文件，也不是 zhin、o200k 或 cl100k",
        name = name
    ))
}

/// A built-in name, a `tokenizer.json`, or a model's folder that holds one.
pub fn load_tokenizer(name: &str) -> Result<Tokenizer, Text> {
    check_tokenizer_name(name)?;
    if let Some(built_in) = Tokenizer::built_in(name) {
        return Ok(built_in);
    }
    let mut path = PathBuf::from(name);
    if path.is_dir() {
        path.push("tokenizer.json");
    }
    Tokenizer::from_json(name, &file::read_named(&path, TOKENIZER_LIMIT)?)
}
