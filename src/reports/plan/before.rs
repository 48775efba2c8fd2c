//! The files before the edits.

use crate::model::{Severity, SourceFile, Uncompared, Workspace};
use crate::source::workspace::{global_paths, read_workspace};
use crate::source::{config, file, git};
use crate::text::{Text, public, shown, text, tr};
use std::path::Path;
use std::sync::Arc;

/// Where the files from before the edits come from.
pub enum Before {
    /// With no repository, they are today's.
    Head,
    /// With no repository, they are these.
    HeadOr(Arc<Workspace>),
    /// A folder or a git revision.
    Named(String),
}

/// Those files, once they are read.
pub(super) struct Earlier {
    pub files: Arc<Workspace>,
    pub name: Text,
    /// Today's files stand in for them, so no edit of a file can be seen.
    pub is_todays: bool,
    /// The files whose earlier text is not known.
    pub uncompared: Vec<Uncompared>,
}

impl Earlier {
    fn known(mut files: Workspace, name: Text) -> Self {
        let listed = global_paths(&files.root, &files.config.context_paths);
        files.global.retain(|file| listed.iter().any(|path| path == Path::new(&file.path)));
        Self { files: Arc::new(files), name, is_todays: false, uncompared: Vec::new() }
    }
}

impl Before {
    pub(super) fn read(&self, today: &Arc<Workspace>) -> Result<Earlier, Text> {
        let name = match self {
            Self::Named(name) if Path::new(name).is_dir() => {
                return Ok(Earlier::known(folder(today, Path::new(name))?, shown(name)));
            }
            Self::Named(name) => name,
            _ if git::has_head(&today.root) => "HEAD",
            _ => return Ok(self.without_git(today)),
        };
        let git::RevisionFiles { workspace, uncompared } =
            git::workspace_and_config_at(today, name)?;
        match (uncompared.iter().find(|file| file.severity == Severity::Error), self) {
            (None, _) => Ok(Earlier { uncompared, ..Earlier::known(workspace, public(name)) }),
            (Some(file), Self::Named(_)) => Err(file.diagnostic().message),
            // The repository is that of something else, which does not hold the bot.
            (Some(_), _) => Ok(self.without_git(today)),
        }
    }

    fn without_git(&self, today: &Arc<Workspace>) -> Earlier {
        let (files, name) = match self {
            Self::HeadOr(files) => {
                (files, tr!("the files as they were at the start", "启动时的文件"))
            }
            _ => (today, tr!("today's files", "现在的文件")),
        };
        Earlier {
            files: files.clone(),
            name,
            is_todays: !matches!(self, Self::HeadOr(_)),
            uncompared: Vec::new(),
        }
    }
}

/// A copy of the workspace, read with today's variables.
fn folder(today: &Workspace, path: &Path) -> Result<Workspace, Text> {
    let other =
        read_workspace(&std::path::absolute(path).map_err(shown)?, &today.environment, None);
    if let Some(file) = other.unreadable.first() {
        return Err(text!("{path}: {cause}", path = path, cause = file.cause));
    }
    if other.is_empty() {
        return Err(tr!(
            "{path} has no config and no bootstrap file",
            "{path} 中没有配置，也没有引导文件",
            path = path
        ));
    }
    let mut config = today.config.clone();
    let mut global = today.global.clone();
    if let Some(name) = &other.config.file {
        let file = path.join(name);
        config = config::config_from_text(
            today,
            name,
            &file::read_named(&file, file::CONFIG_LIMIT)?,
            &file,
        )?;
        // A context file is sent under its path, which would have been one of today's folder.
        let moved = |file: SourceFile| match Path::new(&file.path).strip_prefix(&other.root) {
            Ok(within) => {
                SourceFile { path: today.root.join(within).to_string_lossy().into(), ..file }
            }
            Err(_) => file,
        };
        global = other.global.into_iter().map(moved).collect();
    }
    Ok(Workspace {
        bootstrap: other.bootstrap,
        prompts: other.prompts,
        skills: other.skills,
        global,
        config,
        ..today.clone()
    })
}
