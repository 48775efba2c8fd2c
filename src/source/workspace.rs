//! Finding a project folder and reading its files as Zhin does.

use super::config::{self, read_config};
use super::env::Env;
use super::secrets::find_secrets;
use super::store::address::default_database;
use super::workspace_reader::WorkspaceReader;
use super::{file, skills};
use crate::js;
use crate::model::{Database, Diagnostic, SourceFile, Workspace, string_at};
use std::path::{Path, PathBuf};

pub const BOOTSTRAP_NAMES: [&str; 4] = ["SOUL.md", "AGENTS.md", "BOT.md", "TOOLS.md"];
const SDK_PACKAGES: [&str; 7] = [
    "ai",
    "@ai-sdk/openai-compatible",
    "@ai-sdk/deepseek",
    "@ai-sdk/openai",
    "@ai-sdk/anthropic",
    "@ai-sdk/minimax",
    "@ai-sdk/google",
];

/// The nearest folder, from `start` upwards, that has Zhin's config or data; else the nearest
/// with a bootstrap file; else `start`. A start that the user has named needs only such a file.
pub fn find_root(start: &Path, is_named: bool) -> PathBuf {
    let has = |folder: &Path, names: &[&str]| names.iter().any(|name| folder.join(name).exists());
    let has_bootstrap = |folder: &&Path| has(folder, &BOOTSTRAP_NAMES);
    // `config.yml` is a common name, so above the start it counts only beside a bootstrap file.
    let is_project = |folder: &&Path| {
        (is_named && *folder == start && has_bootstrap(folder))
            || has(folder, &config::NAMES[3..])
            || has(folder, &[".zhin/data.sqlite", "data/agent-traces"])
            || (has(folder, &config::NAMES) && (*folder == start || has_bootstrap(folder)))
    };
    start
        .ancestors()
        .find(is_project)
        .or_else(|| start.ancestors().find(has_bootstrap))
        .unwrap_or(start)
        .into()
}

pub fn global_paths(root: &Path, context_paths: &[String]) -> Vec<PathBuf> {
    let home = std::env::home_dir();
    let defaults = home.iter().flat_map(|home| {
        ["AGENTS.md", "ZHIN.md"].map(|name| home.join(".config").join("zhin").join(name))
    });
    let listed =
        context_paths.iter().map(|path| match path.strip_prefix("~/").zip(home.as_ref()) {
            Some((rest, home)) => home.join(rest),
            None => root.join(path).components().collect(),
        });
    defaults.chain(listed).collect()
}

/// Whether the config names a store that is there, under this environment's variables.
pub fn leads_to_store(root: &Path, environment: &str) -> bool {
    let env = Env::read(root, environment, &mut Vec::new());
    let config = read_config(root, &env, &mut Vec::new()).unwrap_or_default();
    match config.database.unwrap_or_else(|| default_database(root)) {
        Database::Sqlite(path) => path.is_file(),
        Database::Server(_) => !config.has_database_gap,
        Database::Unreadable(_) => false,
    }
}

/// If the config is broken, that of `previous` stays.
pub fn read_workspace(root: &Path, environment: &str, previous: Option<&Workspace>) -> Workspace {
    let mut reader = WorkspaceReader {
        root,
        ignored: Vec::new(),
        unreadable: Vec::new(),
        diagnostics: Vec::new(),
    };
    let env = Env::read(root, environment, &mut reader.diagnostics);
    let config = read_config(root, &env, &mut reader.diagnostics);
    let config_is_broken = config.is_err();
    let config = config.unwrap_or_else(|file| {
        reader.diagnostics.insert(0, Diagnostic::error(file.cause.clone()));
        reader.unreadable.push(file);
        previous.map(|previous| previous.config.clone()).unwrap_or_default()
    });
    let names = reader.names_in(root);
    for other in names
        .iter()
        .filter(|other| config.file.is_none() && !config::NAMES.contains(&other.as_str()))
    {
        if let Some(name) = config::NAMES.into_iter().find(|name| name.eq_ignore_ascii_case(other))
        {
            reader.exactly_named(root, std::slice::from_ref(other), name);
        }
    }
    let mut bootstrap: Vec<SourceFile> = BOOTSTRAP_NAMES
        .into_iter()
        .filter_map(|name| reader.exactly_named(root, &names, name))
        .collect();
    bootstrap.retain(|file| !js::is_blank(&file.text));
    let absolute = |path: PathBuf| {
        Some(SourceFile { path: path.to_string_lossy().into_owned(), ..reader.text(&path)? })
    };
    let global =
        global_paths(root, &config.context_paths).into_iter().filter_map(absolute).collect();
    let prompts_folder = root.join("prompts");
    let overrides = reader.names_in(&prompts_folder);
    let for_provider = overrides.iter().filter(|name| {
        name.starts_with("orchestrator.") && name.ends_with(".md") && *name != "orchestrator.md"
    });
    let mut prompts: Vec<SourceFile> =
        for_provider.filter_map(|name| reader.text(&prompts_folder.join(name))).collect();
    prompts.extend(reader.exactly_named(&prompts_folder, &overrides, "orchestrator.md"));
    let skills = skills::read_skills(&mut reader);
    let WorkspaceReader { ignored, mut unreadable, mut diagnostics, .. } = reader;
    let models = config.services.iter().flat_map(|service| &service.models).chain(&config.model.id);
    let sent: Vec<&str> = models.chain([&config.nickname]).map(String::as_str).collect();
    let (secrets, unsearched) = find_secrets(root, &names, &env, &sent);
    for file in unsearched {
        if unreadable.iter().all(|known| known.path != file.path) {
            diagnostics.push(Diagnostic::warning(file.cause.clone()));
            unreadable.push(file);
        }
    }
    let sdk_versions = SDK_PACKAGES
        .into_iter()
        .filter_map(|package| Some((package.into(), installed_version(root, package)?)))
        .collect();
    Workspace {
        root: root.into(),
        environment: environment.into(),
        rival_config: config::rival_of(&config, root),
        secrets,
        config,
        bootstrap,
        global,
        prompts,
        skills,
        ignored,
        unreadable,
        sdk_versions,
        agent_version: installed_version(root, "@zhin.js/agent"),
        config_is_broken,
        is_gone: false,
        is_exported: false,
        tapped_ports: Vec::new(),
        diagnostics,
    }
}

fn installed_version(root: &Path, package: &str) -> Option<String> {
    let manifest = root
        .ancestors()
        .map(|folder| folder.join("node_modules").join(package).join("package.json"))
        .find(|path| path.exists())?;
    string_at(
        &js::parse(&file::decode(&file::read(&manifest, file::CONFIG_LIMIT).ok()??)).ok()?,
        "version",
    )
}
