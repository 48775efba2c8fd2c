//! The prompt's files as a git revision has them.

use super::config;
use super::error::FileError;
use super::file::{self, TEXT_LIMIT};
use super::skills::{AGENTS_FOLDER, SKILLS_FOLDER, skill_of};
use super::workspace::BOOTSTRAP_NAMES;
use crate::model::{Severity, Skill, SourceFile, Uncompared, Workspace};
use crate::text::{Text, tr};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

/// git sets these for its hooks. With them it takes the workspace for the top of the work tree.
const HOOK_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"];
const LINK_MODE: &str = "120000";
const SUBMODULE_MODE: &str = "160000";
const LFS_POINTER: &[u8] = b"version https://git-lfs";

/// A workspace as a revision has it.
pub struct RevisionFiles {
    pub workspace: Workspace,
    pub uncompared: Vec<Uncompared>,
}

/// Today's workspace, with the revision's bootstrap files, context files, prompt overrides and skills.
pub fn workspace_at(today: &Workspace, name: &str) -> Result<RevisionFiles, Text> {
    if today.is_exported {
        return Err(tr!(
            "an export has no git history; run this in a checkout",
            "导出文件没有 git 历史；请在检出的仓库中运行"
        ));
    }
    let mut revision = Revision::open(&today.root, name)?;
    let mut bootstrap = Vec::new();
    for path in BOOTSTRAP_NAMES {
        bootstrap.extend(revision.file(path, today.bootstrap.iter())?);
    }

    let todays_skills = || today.skills.iter().map(|skill| &skill.file);
    let mut paths: BTreeSet<String> = revision.entries.keys().cloned().collect();
    paths.extend(todays_skills().chain(&today.prompts).map(|file| file.path.clone()));
    let mut prompts = Vec::new();
    let mut skills = Vec::new();
    for path in &paths {
        let (skill_name, is_an_agents) = match path.split('/').collect::<Vec<_>>()[..] {
            [SKILLS_FOLDER, skill_name, "SKILL.md"] => (skill_name, false),
            [AGENTS_FOLDER, _, SKILLS_FOLDER, skill_name, "SKILL.md"] => (skill_name, true),
            ["prompts", file] if file.starts_with("orchestrator.") && file.ends_with(".md") => {
                prompts.extend(revision.file(path, today.prompts.iter())?);
                continue;
            }
            _ => continue,
        };
        // Zhin follows no link to a skill.
        if revision.entries.get(path).is_some_and(|entry| entry.mode == LINK_MODE) {
            continue;
        }
        let file = revision.file(path, todays_skills())?;
        if let Some(skill) = file.and_then(|file| skill_of(skill_name, file)) {
            skills.push(Skill { is_conditional: skill.is_conditional || is_an_agents, ..skill });
        }
    }

    let mut global = Vec::new();
    for file in &today.global {
        global.extend(revision.context_file(file)?);
    }
    let mut uncompared = revision.uncompared;
    let todays_first = today.bootstrap.first();
    let todays_first = todays_first.or(todays_skills().next().filter(|_| skills.is_empty()));
    if let Some(file) = todays_first.filter(|_| bootstrap.is_empty()) {
        let cause = tr!(
            "{revision} has no bootstrap file in this folder, so there is nothing to compare with",
            "{revision} 的这个目录里没有引导文件，因此无从比较",
            revision = name
        );
        let fix = tr!(
            "name a revision that has them here; if the folder is new or was renamed, leave out --against this once",
            "请指定在此处有这些文件的版本；如果目录是新建或改过名的，这一次请不要使用 --against"
        );
        uncompared =
            vec![Uncompared { path: file.path.clone(), severity: Severity::Error, cause, fix }];
    }
    Ok(RevisionFiles {
        workspace: Workspace { bootstrap, global, prompts, skills, ..today.clone() },
        uncompared,
    })
}

/// The same with the revision's config too. One that git does not track is as it is today.
pub fn workspace_and_config_at(today: &Workspace, name: &str) -> Result<RevisionFiles, Text> {
    let mut earlier = workspace_at(today, name)?;
    let mut revision = Revision::open(&today.root, name)?;
    for file in today.config.file.as_deref().into_iter().chain(config::NAMES) {
        if let Held::Text(text) = revision.content(file)? {
            let place = format!("{name}:{file}");
            earlier.workspace.config =
                config::config_from_text(today, file, &text, Path::new(&place))?;
            return Ok(earlier);
        }
    }
    if let Some(file) = &today.config.file {
        revision.note(file, &tr!("git does not track it", "git 没有跟踪它"));
    }
    earlier.uncompared.extend(revision.uncompared);
    Ok(earlier)
}

/// Whether a folder is in a repository that has a commit.
pub fn has_head(root: &Path) -> bool {
    root.is_dir()
        && git(root, &["rev-parse", "--verify", "--quiet", "HEAD"], "")
            .is_ok_and(|found| found.status.success())
}

/// The way from the repository's root to a folder; none outside a repository.
pub fn way_to(folder: &Path) -> &Path {
    let repository =
        folder.ancestors().find(|above| folder.is_dir() && above.join(".git").exists());
    repository.and_then(|repository| folder.strip_prefix(repository).ok()).unwrap_or(Path::new(""))
}

fn git(root: &Path, arguments: &[&str], input: &str) -> Result<Output, Text> {
    let mut command = Command::new("git");
    command.arg("-C").arg(root).args(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    for name in HOOK_VARIABLES {
        command.env_remove(name);
    }
    let mut run = || {
        let mut child = command.spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            stdin.write_all(input.as_bytes())?;
        }
        child.wait_with_output()
    };
    run().map_err(|error| tr!("cannot run git: {error}", "无法运行 git：{error}", error = error))
}

/// One line of `git ls-tree`.
struct TreeEntry {
    mode: String,
    object: String,
}

/// What a revision has at one path.
enum Held {
    Text(String),
    Absent,
    /// It is there, and git does not have its text; with the reason.
    Unknown(Text),
}

struct Revision<'a> {
    root: &'a Path,
    name: &'a str,
    tree: String,
    /// The workspace's path within the repository.
    prefix: String,
    /// The prompt's files and folders, by their paths within the workspace.
    entries: BTreeMap<String, TreeEntry>,
    uncompared: Vec<Uncompared>,
}

impl<'a> Revision<'a> {
    fn open(root: &'a Path, name: &'a str) -> Result<Self, Text> {
        let tree = format!("{name}^{{tree}}");
        let found =
            git(root, &["rev-parse", "--show-prefix", "--verify", "--end-of-options", &tree], "")?;
        let answer = file::utf8(&found.stdout);
        let answer = answer.trim_end().rsplit_once('\n').filter(|_| found.status.success());
        let Some((prefix, tree)) = answer else {
            return Err(tr!(
                "git has no revision \"{revision}\" here: {cause}",
                "git 在这里找不到版本“{revision}”：{cause}",
                revision = name,
                cause = file::utf8(&found.stderr).trim()
            ));
        };
        let mut revision = Self {
            root,
            name,
            tree: tree.into(),
            prefix: prefix.into(),
            entries: BTreeMap::new(),
            uncompared: Vec::new(),
        };
        let mut arguments =
            vec!["ls-tree", "-r", "-z", tree, "--", SKILLS_FOLDER, AGENTS_FOLDER, "prompts"];
        arguments.extend(BOOTSTRAP_NAMES);
        let listing = revision.answer(".", &arguments, "")?;
        for line in file::utf8(&listing).split('\0') {
            let Some((about, path)) = line.split_once('\t') else { continue };
            if let [mode, _, object] = about.split(' ').collect::<Vec<_>>()[..] {
                revision
                    .entries
                    .insert(path.into(), TreeEntry { mode: mode.into(), object: object.into() });
            }
        }
        Ok(revision)
    }

    /// The output of a command that must succeed for `path` to be known.
    fn answer(&self, path: &str, arguments: &[&str], input: &str) -> Result<Vec<u8>, Text> {
        let output = git(self.root, arguments, input)?;
        if !output.status.success() {
            return Err(tr!(
                "git cannot read {path} at {revision}: {cause}",
                "git 无法读取 {revision} 中的 {path}：{cause}",
                path = path,
                revision = self.name,
                cause = file::utf8(&output.stderr).trim()
            ));
        }
        Ok(output.stdout)
    }

    fn succeeds(&self, arguments: &[&str]) -> Result<bool, Text> {
        Ok(git(self.root, arguments, "")?.status.success())
    }

    /// As a checkout would give it.
    fn content(&self, path: &str) -> Result<Held, Text> {
        let is_in_submodule = Path::new(path).ancestors().any(|folder| {
            let entry = self.entries.get(&*folder.to_string_lossy());
            entry.is_some_and(|entry| entry.mode == SUBMODULE_MODE)
        });
        if is_in_submodule {
            return Ok(Held::Unknown(tr!("it lies in a submodule", "它位于子模块中")));
        }
        let question = format!("{}:{}{path}\n", self.tree, self.prefix);
        let answer =
            self.answer(path, &["cat-file", "--batch-check", "--follow-symlinks"], &question)?;
        let answer = file::utf8(&answer);
        let words: Vec<&str> = answer.lines().next().unwrap_or_default().split(' ').collect();
        let object = match (&words[..], self.entries.get(path)) {
            ([_, "blob", size], _) if size.parse().is_ok_and(|size: usize| size > TEXT_LIMIT) => {
                return Err(FileError::TooLarge { path: path.into(), limit: TEXT_LIMIT }.text());
            }
            ([object, "blob", _], _) => *object,
            // A partial clone lists a file that it cannot fetch. Asking for it gives git's reason.
            ([.., "missing"], Some(entry)) if entry.mode != LINK_MODE => &entry.object,
            ([.., "missing"], None) | ([_, "tree", _], _) => return Ok(Held::Absent),
            _ => {
                return Ok(Held::Unknown(tr!(
                    "it is a link to a file that git does not have",
                    "它链接到的文件不在 git 中"
                )));
            }
        };
        let bytes = self.answer(path, &["cat-file", "blob", object], "")?;
        if bytes.starts_with(LFS_POINTER) || bytes.contains(&0) {
            return Ok(Held::Unknown(tr!(
                "git holds it encrypted, in LFS or as binary data",
                "它在 git 中是加密的、存放在 LFS 中，或是二进制数据"
            )));
        }
        Ok(Held::Text(file::decode(&bytes)))
    }

    /// Where git does not have the text, today's stands in, and that is noted.
    fn file<'f>(
        &mut self,
        path: &str,
        mut todays: impl Iterator<Item = &'f SourceFile>,
    ) -> Result<Option<SourceFile>, Text> {
        let today = todays.find(|file| file.path == path);
        let untracked = tr!("git does not track it", "git 没有跟踪它");
        match self.content(path)? {
            Held::Text(text) => return Ok(Some(checked_out(path, text, today))),
            Held::Unknown(reason) => self.note(path, &reason),
            Held::Absent if today.is_none() => {}
            Held::Absent if self.succeeds(&["check-ignore", "--quiet", "--", path])? => {
                self.note(path, &untracked);
            }
            Held::Absent => {
                // It may be new, or it may never have been added.
                if !self.succeeds(&["ls-files", "--error-unmatch", "--", path])? {
                    self.note(path, &untracked);
                }
                return Ok(None);
            }
        }
        Ok(today.cloned())
    }

    /// Such a file has no scopes to lose, so one from outside the workspace needs no note.
    fn context_file(&self, today: &SourceFile) -> Result<Option<SourceFile>, Text> {
        let Ok(path) = Path::new(&today.path).strip_prefix(self.root) else {
            return Ok(Some(today.clone()));
        };
        let path = path.to_string_lossy().replace('\\', "/");
        let is_outside = path.starts_with("../");
        if is_outside || self.succeeds(&["check-ignore", "--quiet", "--", &path])? {
            return Ok(Some(today.clone()));
        }
        Ok(match self.content(&path)? {
            Held::Text(text) => Some(checked_out(&today.path, text, Some(today))),
            Held::Absent => None,
            Held::Unknown(_) => Some(today.clone()),
        })
    }

    fn note(&mut self, path: &str, reason: &Text) {
        let cause = tr!(
            "what {path} held at {revision} is unknown: {reason}",
            "无法得知 {path} 在 {revision} 时的内容：{reason}",
            path = path,
            revision = self.name,
            reason = reason
        );
        let fix = tr!("add its text to this repository", "请把它的文本加入这个仓库");
        self.uncompared.push(Uncompared {
            path: path.into(),
            severity: Severity::Warning,
            cause,
            fix,
        });
    }
}

/// Under `core.autocrlf` git keeps LF, and the work tree has CRLF.
fn checked_out(path: &str, mut text: String, today: Option<&SourceFile>) -> SourceFile {
    if !text.contains('\r') && today.is_some_and(|file| file.text.contains("\r\n")) {
        text = text.replace('\n', "\r\n");
    }
    SourceFile { path: path.into(), text, saved_at: None }
}
