//! The workspace, as an export holds it.

use super::cleaner::Cleaner;
use crate::bot::Bot;
use crate::model::{FileFault, PriceFile, SourceFile, Workspace};
use crate::source::export::format::{ExportedSettings, Fault, Files, Port};
use crate::text::Text;

pub fn files(bot: &Bot, cleaner: &Cleaner) -> Files {
    let workspace = &bot.workspace;
    let file = |file: &SourceFile| SourceFile {
        path: cleaner.text(&file.path),
        text: cleaner.text(&file.text),
        saved_at: file.saved_at,
    };
    let mut files = Files {
        config: settings(workspace, cleaner),
        bootstrap: workspace.bootstrap.iter().map(file).collect(),
        global: workspace.global.iter().map(file).collect(),
        prompts: workspace.prompts.iter().map(file).collect(),
        skills: Vec::new(),
        ignored: Vec::new(),
        unreadable: Vec::new(),
        notices: workspace.diagnostics.iter().map(|notice| cleaner.notice(notice)).collect(),
        sdk_versions: workspace.sdk_versions.clone(),
        agent_version: workspace.agent_version.clone(),
        ports: Vec::new(),
        prices: bot.price_file.as_deref().map(|prices| price_file(prices, cleaner)),
    };
    for skill in &workspace.skills {
        files.skills.push(SourceFile { path: cleaner.id(&skill.file.path), ..file(&skill.file) });
    }
    for ignored in &workspace.ignored {
        let fault = fault(&ignored.path, ignored.line, [&ignored.cause, &ignored.fix], cleaner);
        files.ignored.push(Fault { kind: ignored.fault, ..fault });
    }
    for unread in &workspace.unreadable {
        files.unreadable.push(fault(
            &unread.path,
            unread.line,
            [&unread.cause, &Text::default()],
            cleaner,
        ));
    }
    for port in &workspace.tapped_ports {
        let upstream = cleaner.address(port.upstream.as_str());
        files.ports.push(Port {
            port: port.port,
            upstream,
            is_beside_captures: port.is_beside_captures,
        });
    }
    files
}

fn fault(path: &str, line: u32, [cause, fix]: [&Text; 2], cleaner: &Cleaner) -> Fault {
    Fault {
        path: cleaner.text(path),
        line,
        kind: FileFault::Unread,
        cause: cleaner.said(cause),
        fix: cleaner.said(fix),
    }
}

fn settings(workspace: &Workspace, cleaner: &Cleaner) -> ExportedSettings {
    let config = &workspace.config;
    let values = cleaner.settings(&config.shareable);
    let mut lines = config.lines.clone();
    lines.retain(|key, _| {
        // `check` points at a budget that stands in the wrong place.
        let is_budget = key.replace(['_', '-'], "").to_ascii_lowercase().ends_with("historytokens");
        values.pointer(&format!("/{}", key.replace('.', "/"))).is_some()
            || (is_budget && !cleaner.is_redacting())
    });
    let addresses = config.address_variables.iter();
    ExportedSettings {
        file: config.file.clone(),
        saved_at: config.saved_at,
        address_variables: addresses
            .map(|(&name, address)| (name.into(), cleaner.address(address)))
            .collect(),
        prompt_cache: config.model.prompt_cache,
        refusal: config
            .refusal
            .as_ref()
            .map(|refusal| fault("", refusal.line, [&refusal.cause, &refusal.fix], cleaner)),
        is_broken: workspace.config_is_broken,
        has_rival: workspace.rival_config.is_some(),
        values,
        lines,
    }
}

/// Without its comments.
fn price_file(prices: &PriceFile, cleaner: &Cleaner) -> SourceFile {
    let table: toml::Table = prices.text.parse().unwrap_or_default();
    SourceFile {
        path: cleaner.text(&prices.path.to_string_lossy()),
        text: table.to_string(),
        saved_at: None,
    }
}
