//! What to mask in a capture. `tap` runs for days, and the workspace's secrets change meanwhile.

use crate::mask::Masker;
use crate::model::Secret;
use crate::source::file::{self, CONFIG_LIMIT};
use crate::source::secrets::may_hold_secrets;
use crate::source::workspace::read_workspace;
use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

/// Keys that calls have carried. A plan's token is renewed again and again, so the oldest go.
const MOST_KEYS: usize = 32;

pub struct Secrets {
    root: PathBuf,
    environment: String,
    /// The name and bytes of each file when it was last searched.
    searched: Vec<(String, Option<Vec<u8>>)>,
    /// One that has left the files stays here, since the chats still hold it.
    of_workspace: BTreeSet<Secret>,
    of_calls: VecDeque<Secret>,
    masker: Arc<Masker>,
}

impl Secrets {
    pub fn new(root: PathBuf, environment: String, known: &[Secret]) -> Self {
        Self {
            root,
            environment,
            searched: Vec::new(),
            of_workspace: known.iter().cloned().collect(),
            of_calls: VecDeque::new(),
            masker: Arc::default(),
        }
    }

    /// For a call that carried `keys`, as the files are now.
    pub(super) fn masker(&mut self, keys: Vec<Secret>) -> Arc<Masker> {
        let files = self.files();
        if files != self.searched {
            self.searched = files;
            self.of_workspace.extend(read_workspace(&self.root, &self.environment, None).secrets);
        }
        for key in &keys {
            if !self.of_calls.contains(key) {
                self.of_calls.push_back(key.clone());
            }
        }
        let all: Vec<Secret> = self.of_workspace.iter().chain(&self.of_calls).cloned().collect();
        self.of_calls.drain(..self.of_calls.len().saturating_sub(MOST_KEYS));
        if all != self.masker.secrets() {
            self.masker = Arc::new(Masker::new(&all));
        }
        self.masker.clone()
    }

    fn files(&self) -> Vec<(String, Option<Vec<u8>>)> {
        let mut files = Vec::new();
        for name in file::names_in(&self.root).unwrap_or_default() {
            if may_hold_secrets(&name) {
                let bytes = file::read(&self.root.join(&name), CONFIG_LIMIT).ok().flatten();
                files.push((name, bytes));
            }
        }
        files
    }
}
