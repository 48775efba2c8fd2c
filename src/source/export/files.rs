//! The workspace of an export. No file of this machine and no variable has a say in it.

use super::archive::{damaged, leads_outside, stays_inside};
use super::format::{ExportedSettings, Files, MASK, Notice, WORKSPACE};
use crate::model::{
    Config, IgnoredFile, Refusal, Secret, Skill, SourceFile, TappedPort, UnreadableFile, Workspace,
};
use crate::source::config::{self, NAMES};
use crate::source::document::Document;
use crate::source::file::TEXT_LIMIT;
use crate::source::ports::web_address;
use crate::source::skills::{AGENTS_FOLDER, skill_of};
use crate::source::workspace::BOOTSTRAP_NAMES;
use crate::source::workspace_reader::MOST_LINES;
use crate::text::{Text, tr};
use crate::zhin::endpoint::ADDRESS_VARIABLES;
use std::path::Path;

/// Masked pieces of a secret are at least this long.
const SHORTEST_MASK: usize = 4;

pub fn workspace(files: Files, export: &Path) -> Result<Workspace, Text> {
    check(&files)?;
    let mut workspace = Workspace {
        root: export.into(),
        is_exported: true,
        secrets: vec![Secret {
            value: MASK.repeat(SHORTEST_MASK),
            variable: None,
            is_named: false,
        }],
        config_is_broken: files.config.is_broken,
        rival_config: files.config.has_rival.then_some(config::RIVAL),
        config: config(files.config),
        bootstrap: files.bootstrap,
        global: files.global,
        prompts: files.prompts,
        skills: files.skills.into_iter().filter_map(skill).collect(),
        diagnostics: files.notices.iter().map(Notice::diagnostic).collect(),
        sdk_versions: files.sdk_versions,
        agent_version: files.agent_version,
        ..Workspace::default()
    };
    for file in files.ignored {
        let (cause, fix) = (file.cause.text(), file.fix.text());
        workspace.ignored.push(IgnoredFile {
            path: file.path,
            line: file.line,
            fault: file.kind,
            cause,
            fix,
        });
    }
    for file in files.unreadable {
        let cause = file.cause.text();
        workspace.unreadable.push(UnreadableFile { path: file.path, line: file.line, cause });
    }
    for port in files.ports {
        workspace.tapped_ports.extend(web_address(&port.upstream).map(|upstream| TappedPort {
            port: port.port,
            is_beside_captures: port.is_beside_captures,
            upstream,
        }));
    }
    Ok(workspace)
}

/// A patch names these files, and they have the limits of those on a disk.
fn check(files: &Files) -> Result<(), Text> {
    let odd_config = files.config.file.iter().filter(|name| !NAMES.contains(&name.as_str()));
    let bootstrap = files.bootstrap.iter().map(|file| &file.path);
    let odd_bootstrap = bootstrap.filter(|name| !BOOTSTRAP_NAMES.contains(&name.as_str()));
    let nested = files.prompts.iter().chain(&files.skills).map(|file| &file.path);
    let odd_nested = nested.filter(|path| !stays_inside(path));
    if let Some(path) = odd_config.chain(odd_bootstrap).chain(odd_nested).next() {
        return Err(damaged(path, leads_outside()));
    }
    let is_too_large = |file: &SourceFile| {
        file.text.len() > TEXT_LIMIT || file.text.matches('\n').count() > MOST_LINES
    };
    let all = [&files.bootstrap, &files.global, &files.prompts, &files.skills];
    if files.bootstrap.len() > BOOTSTRAP_NAMES.len() || all.into_iter().flatten().any(is_too_large)
    {
        return Err(damaged(WORKSPACE, tr!("its files are too large", "其中的文件过大")));
    }
    Ok(())
}

fn config(settings: ExportedSettings) -> Config {
    let document =
        Document { value: settings.values, lines: settings.lines, second_document: None };
    let mut config = match &settings.file {
        // Its warnings are among the export's notices.
        Some(name) => config::interpret(document, name, &mut Vec::new()),
        None => Config::default(),
    };
    config.saved_at = settings.saved_at;
    config.model.prompt_cache &= settings.prompt_cache;
    config.refusal = settings.refusal.map(|fault| Refusal {
        line: fault.line,
        cause: fault.cause.text(),
        fix: fault.fix.text(),
    });
    for (_, name) in ADDRESS_VARIABLES {
        let address = settings.address_variables.get(name);
        config.address_variables.extend(address.map(|address| (name, address.clone())));
    }
    config
}

fn skill(file: SourceFile) -> Option<Skill> {
    let name = file.path.rsplit('/').nth(1)?.to_owned();
    let is_an_agents = file.path.starts_with(AGENTS_FOLDER);
    let skill = skill_of(&name, file)?;
    Some(Skill { is_conditional: skill.is_conditional || is_an_agents, ..skill })
}
