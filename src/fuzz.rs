//! What the fuzz targets in `fuzz/` run. Each feeds one kind of outside text to our own parsers,
//! and then to all that uses their results.

use crate::analysis::Tokenizer;
use crate::analysis::lint::lint;
use crate::analysis::matrix::matrix;
use crate::bot::{Loader, Locations, Progress};
use crate::export::{ExportChoice, pack};
use crate::js;
use crate::measure::{Cache, Scenario, Traffic, Work};
use crate::model::{
    Cancel, REDACTED, RecordIndex, Role, Row, SessionInfo, Snapshot, SourceFile, StoredSession,
    UsagePeriod, Workspace,
};
use crate::rebuild::{Rebuilder, WhatIf};
use crate::render::{Presenter, RenderContext, json};
use crate::reports::show::{CallBaseline, wire, wire_view};
use crate::reports::subject::Subject;
use crate::reports::{Report, check};
use crate::source::export::Export;
use crate::source::workspace::read_workspace;
use crate::source::{config, dotenv, file, usage};
use crate::zhin::history::alias::scan;
use crate::zhin::redaction::redact_text;
use crate::zhin::release::RELEASES;
use jiff::tz::TimeZone;
use std::io::{Cursor, Write};
use std::path::Path;
use std::sync::Arc;
use zip::write::SimpleFileOptions;

fn snapshot(workspace: Workspace, rows: Vec<Row>, recorded: Arc<RecordIndex>) -> Snapshot {
    let key = recorded.turns.last().map(|turn| turn.session_key.clone()).unwrap_or_default();
    let session = StoredSession {
        info: SessionInfo { key, ..SessionInfo::default() },
        rows,
        summaries: Vec::new(),
    };
    Snapshot {
        workspace: Arc::new(workspace),
        sessions: Arc::default(),
        session: Arc::new(session),
        recorded,
        catalogs: Arc::default(),
        price_file: None,
        local_zone: TimeZone::UTC,
        now: 0,
        store_diagnostics: Vec::new(),
    }
}

/// Shows the last call under every release.
fn show(snapshot: Snapshot) {
    let rebuilder = Rebuilder::new(snapshot);
    let presenter = &Presenter::default();
    let Some(at) = rebuilder.conversation.calls_of(rebuilder.conversation.last_turn()).next_back()
    else {
        return;
    };
    for rules in RELEASES {
        let what_if = WhatIf { rules: Some(rules), ..WhatIf::default() };
        let scenario = Scenario { what_if, ..Scenario::default() };
        let subject = Subject::new(rebuilder.clone(), at);
        let shown = CallBaseline::of(&subject, &scenario).under(&subject, &scenario);
        let request = &shown.inspection.request;
        wire_view::wire(&wire::wire(request, rebuilder.workspace(), presenter), request);
        shown.printed(RenderContext { presenter, columns: 80 });
        assert!(js::parse(&json::text(&shown.json(presenter))).is_ok());
    }
}

/// The input is `AGENTS.md`.
pub fn prompt_file(bytes: &[u8]) {
    let file = SourceFile { path: "AGENTS.md".into(), text: file::decode(bytes), saved_at: None };
    let workspace = Workspace { bootstrap: vec![file], ..Workspace::default() };
    let tokenizer = &Tokenizer::default();
    for rules in RELEASES {
        check::view::check(&lint(&workspace, rules, tokenizer), 0, &Presenter::default());
        matrix(&workspace.bootstrap, &workspace, &rules.prompt, tokenizer);
    }
    show(snapshot(workspace, Vec::new(), Arc::default()));
}

/// Each line is the payload of a stored row.
pub fn rows(bytes: &[u8]) {
    let row = |(id, payload): (i64, &str)| {
        let role =
            Role::parse(js::parse(payload).unwrap_or_default()["role"].as_str().unwrap_or("user"));
        Row {
            id,
            parent: Some(id - 1),
            role,
            ids: scan(payload),
            payload: payload.into(),
            timestamp: id,
            ..Row::default()
        }
    };
    let rows = (1..).zip(file::utf8(bytes).lines()).map(row).collect();
    show(snapshot(Workspace::default(), rows, Arc::default()));
}

/// The input is a trace file, and a capture file too.
pub fn recordings(bytes: &[u8]) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    std::fs::write(folder.path().join("2026-11-19.jsonl"), bytes).expect("room for the input");
    let place = Some(folder.path().to_owned());
    let mut loader = Loader::new(Locations {
        root: folder.path().into(),
        traces: place.clone(),
        captures: place,
        ..Locations::default()
    });
    loader.reload_recordings();
    usage::scan(
        folder.path(),
        UsagePeriod { since: 0.0, until: None },
        &|_, _| {},
        &Cancel::default(),
    );
    show(snapshot(Workspace::default(), Vec::new(), loader.bot().recorded));
}

/// The input is `.env`, and a config too. None of its values may get past the masker.
pub fn settings(bytes: &[u8]) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    for name in [".env", config::NAMES[0]] {
        std::fs::write(folder.path().join(name), bytes).expect("room for the input");
    }
    let workspace = read_workspace(folder.path(), "", None);
    let mut presenter = Presenter::default();
    presenter.set_secrets(&workspace.secrets);
    for secret in &workspace.secrets {
        assert_eq!(presenter.content(&secret.value), REDACTED);
    }
    let text = file::decode(bytes);
    dotenv::parse(&text);
    redact_text(&presenter.content(&text));
}

/// The input is an export, or else the texts of its entries with a form feed before each name.
/// A zip's checksums would keep nearly every mutation from our own parsers.
pub fn export(bytes: &[u8]) {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, text) in file::utf8(bytes).split('\u{c}').filter_map(|part| part.split_once('\n')) {
        if name.len() < 256 && zip.start_file(name, stored).is_ok() {
            zip.write_all(text.as_bytes()).expect("room in memory");
        }
    }
    let zipped = zip.finish().expect("room in memory").into_inner();
    let input = if bytes.starts_with(b"PK") { bytes } else { &zipped };
    let Ok(export) = Export::of(input, Path::new("export.zip")) else { return };
    let price_file = export.price_file.clone();
    let mut loader = Loader::new(Locations {
        export: Some(Arc::new(export)),
        price_file,
        ..Locations::default()
    });
    loader.reload_recordings();
    loader.reload_store();
    let bot = loader.bot();
    show(bot.snapshot(&bot.session(None)));
    let progress: Progress = Box::new(|_, _| {});
    let work = Work {
        bot: &bot,
        scenario: &Scenario::default(),
        cache: &Cache::default(),
        cancel: &Cancel::default(),
        progress: &progress,
    };
    _ = Traffic::read(&work, 0, None);
    // Whatever opens can be redacted and passed on.
    if let Ok(packed) = pack(&ExportChoice { turn: None, chats: None, period: None }, true, &work) {
        let mut again = Vec::new();
        packed.write(&mut again).expect("room in memory");
        _ = Export::of(&again, Path::new("again.zip"));
    }
}

#[test]
fn each_target_takes_the_sample_that_seeds_it() {
    let sample =
        |path: &str| std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap();
    prompt_file(&sample("samples/book-club/AGENTS.md"));
    rows(br#"{"role":"user","content":[{"type":"text","text":"hello"}]}"#);
    recordings(&sample("samples/book-club/data/agent-traces/2026-11-19.jsonl"));
    export(&sample("tests/data/export-v1.zip"));
    settings(b"API_KEY=sk-0123456789abcdef\n");
}
