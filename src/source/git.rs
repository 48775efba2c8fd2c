//! The bootstrap files as a git revision has them.

use super::file::{self, TEXT_LIMIT};
use super::workspace::BOOTSTRAP_NAMES;
use crate::model::SourceFile;
use crate::say::{Text, tr};
use std::path::Path;
use std::process::{Command, Output, Stdio};

fn git(root: &Path, arguments: &[&str]) -> Result<Output, Text> {
    let output =
        Command::new("git").arg("-C").arg(root).args(arguments).stdin(Stdio::null()).output();
    output.map_err(|error| tr!("cannot run git: {error}", "无法运行 git：{error}", error = error))
}

pub fn bootstrap_at(root: &Path, revision: &str) -> Result<Vec<SourceFile>, Text> {
    let found =
        git(root, &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{tree}}")])?;
    if !found.status.success() {
        let cause = file::utf8(&found.stderr);
        return Err(tr!(
            "git has no revision \"{revision}\" here: {cause}",
            "git 在这里找不到版本“{revision}”：{cause}",
            revision = revision,
            cause = cause.trim()
        ));
    }
    let tree = file::utf8(&found.stdout).trim().to_owned();
    let mut files = Vec::new();
    for name in BOOTSTRAP_NAMES {
        let blob = git(root, &["cat-file", "blob", &format!("{tree}:./{name}")])?;
        if blob.status.success() {
            let bytes = file::read_all(&blob.stdout[..], Path::new(name), TEXT_LIMIT)?;
            files.push(SourceFile {
                path: name.into(),
                text: file::decode(&bytes),
                saved_at: None,
            });
        }
    }

    Ok(files)
}
