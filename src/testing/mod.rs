//! Helpers for the unit tests.

pub mod random;

use crate::bot::{Bot, Loader, Locations, Progress};
use crate::js;
use crate::measure::{Cache, Scenario, Work};
use crate::model::{Cancel, Snapshot, StoredSession, items};
use serde_json::Value;
use std::path::PathBuf;
use std::sync::Arc;

pub fn data(path: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/data", path].iter().collect()
}

pub fn read_json(path: &str) -> Value {
    let text = std::fs::read_to_string(data(path)).unwrap();
    js::parse(&regex::Regex::new("<lone:(....)>").unwrap().replace_all(&text, r"\u$1")).unwrap()
}

/// The name, input and expected value of each case; `cases` guards against an empty file.
pub fn vectors(name: &str, cases: usize) -> Vec<(String, Value, Value)> {
    let all = read_json(&format!("vectors/{name}.json"));
    assert_eq!(items(&all).len(), cases);
    items(&all)
        .iter()
        .map(|case| (case["name"].to_string(), case["input"].clone(), case["expected"].clone()))
        .collect()
}

/// Compares as JSON values: key order and the spelling of numbers do not matter.
#[track_caller]
pub fn assert_json(actual: &Value, expected: &Value, name: &str) {
    let canonical = |value: &Value| {
        let mut value = value.clone();
        value.sort_all_objects();
        js::stringify(&value)
    };
    assert_eq!(canonical(actual), canonical(expected), "{name}");
}

pub fn snapshot_of(session: StoredSession) -> Snapshot {
    Snapshot {
        workspace: Arc::default(),
        sessions: Arc::default(),
        session: Arc::new(session),
        recorded: Arc::default(),
        catalogs: Arc::default(),
        local_zone: jiff::tz::TimeZone::UTC,
        now: 0,
        price_file: None,
        store_diagnostics: Vec::new(),
    }
}

pub fn english(text: &crate::text::Text) -> String {
    crate::render::Presenter::default().say(text)
}

/// The book club, which has rows, traces and files.
pub fn sample_bot() -> Bot {
    bot_at(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("samples/book-club"))
}

pub fn bot_at(root: PathBuf) -> Bot {
    bot_in(Locations { root, ..Locations::default() })
}

pub fn bot_in(locations: Locations) -> Bot {
    let mut loader = Loader::new(locations);
    loader.reload_recordings();
    loader.reload_store();
    loader.bot()
}

pub fn with_work<T>(bot: &Bot, scenario: &Scenario, run: impl FnOnce(&Work) -> T) -> T {
    let progress: Progress = Box::new(|_, _| {});
    run(&Work {
        bot,
        scenario,
        cache: &Cache::default(),
        cancel: &Cancel::default(),
        progress: &progress,
    })
}
