//! The prompt's files as a git revision has them.

use super::file::{self, TEXT_LIMIT};
use super::skills::{SKILLS_FOLDER, skill_of};
use super::workspace::BOOTSTRAP_NAMES;
use crate::model::{SourceFile, Workspace};
use crate::text::{Text, tr};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

const LINK_MODE: &str = "120000";

fn git(root: &Path, arguments: &[&str], input: &str) -> Result<Output, Text> {
    let run = || {
        let mut command = Command::new("git");
        command
            .arg("-C")
            .arg(root)
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            stdin.write_all(input.as_bytes())?;
        }
        child.wait_with_output()
    };
    run().map_err(|error| tr!("cannot run git: {error}", "无法运行 git：{error}", error = error))
}

struct Revision<'a> {
    root: &'a Path,
    tree: String,
    /// The workspace's path within the repository.
    prefix: String,
}

/// Today's workspace, with the revision's bootstrap files, prompt overrides and skills.
pub fn workspace_at(today: &Workspace, revision: &str) -> Result<Workspace, Text> {
    let root = &today.root;
    let found = git(
        root,
        &[
            "rev-parse",
            "--show-prefix",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{tree}}"),
        ],
        "",
    )?;
    let answer = file::utf8(&found.stdout);
    let (true, Some((prefix, tree))) =
        (found.status.success(), answer.trim_end().rsplit_once('\n'))
    else {
        let cause = file::utf8(&found.stderr);
        return Err(tr!(
            "git has no revision \"{revision}\" here: {cause}",
            "git 在这里找不到版本“{revision}”：{cause}",
            revision = revision,
            cause = cause.trim()
        ));
    };
    let revision = Revision { root, tree: tree.into(), prefix: prefix.into() };
    let mut earlier = Workspace {
        bootstrap: Vec::new(),
        prompts: Vec::new(),
        skills: Vec::new(),
        ..today.clone()
    };
    for name in BOOTSTRAP_NAMES {
        earlier.bootstrap.extend(revision.file(name, today.bootstrap.iter())?);
    }
    for path in revision.regular_files()? {
        if path.starts_with("prompts/orchestrator.") {
            earlier.prompts.extend(revision.file(&path, today.prompts.iter())?);
        } else if let [SKILLS_FOLDER, name, "SKILL.md"] = path.split('/').collect::<Vec<_>>()[..]
            && let Some(file) =
                revision.file(&path, today.skills.iter().map(|skill| &skill.file))?
        {
            earlier.skills.extend(skill_of(name, file));
        }
    }
    Ok(earlier)
}

impl Revision<'_> {
    /// Zhin follows no link to a skill.
    fn regular_files(&self) -> Result<Vec<String>, Text> {
        let listing = git(
            self.root,
            &["ls-tree", "-r", "-z", &self.tree, "--", SKILLS_FOLDER, "prompts"],
            "",
        )?;
        let text = file::utf8(&listing.stdout);
        let entries = text.split('\0').filter_map(|entry| entry.split_once('\t'));
        Ok(entries
            .filter(|(about, path)| !about.starts_with(LINK_MODE) || path.starts_with("prompts/"))
            .map(|(_, path)| path.into())
            .collect())
    }

    /// As a checkout would give it. What git does not track, or links out of it, is as it is today.
    fn file<'a>(
        &self,
        path: &str,
        mut todays: impl Iterator<Item = &'a SourceFile>,
    ) -> Result<Option<SourceFile>, Text> {
        let today = todays.find(|file| file.path == path);
        let answer = git(
            self.root,
            &["cat-file", "--batch", "--follow-symlinks"],
            &format!("{}:{}{path}\n", self.tree, self.prefix),
        )?
        .stdout;
        let (header, rest) =
            answer.split_at(memchr::memchr(b'\n', &answer).unwrap_or(answer.len()));
        let header = file::utf8(header);
        if header.ends_with(" missing") {
            let is_ignored = today.is_some()
                && git(self.root, &["check-ignore", "--quiet", "--", path], "")?.status.success();
            return Ok(today.filter(|_| is_ignored).cloned());
        }
        let Some(blob) =
            rest.get(1..rest.len().saturating_sub(1)).filter(|_| header.contains(" blob "))
        else {
            return Ok(today.cloned());
        };
        let mut text = file::decode(&file::read_all(blob, Path::new(path), TEXT_LIMIT)?);
        // Under `core.autocrlf` git keeps LF, and the work tree has CRLF.
        if !text.contains('\r') && today.is_some_and(|file| file.text.contains("\r\n")) {
            text = text.replace('\n', "\r\n");
        }
        Ok(Some(SourceFile { path: path.into(), text, saved_at: None }))
    }
}
