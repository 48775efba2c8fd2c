//! An export comes from someone else.

use crate::export::{ZIP, entries, sent};
use crate::harness::*;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use zip::write::SimpleFileOptions;

type Entries = BTreeMap<String, String>;

fn sample() -> Entries {
    entries(&sent(&Bot::sample(), "-s 42"))
}

fn zipped(entries: &Entries) -> zip::ZipWriter<Cursor<Vec<u8>>> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in entries {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip
}

fn bytes(entries: &Entries) -> Vec<u8> {
    zipped(entries).finish().unwrap().into_inner()
}

fn edited(entries: &Entries, name: &str, edit: impl FnOnce(&mut Value)) -> Vec<u8> {
    let mut value = serde_json::from_str(&entries[name]).unwrap();
    edit(&mut value);
    let mut entries = entries.clone();
    entries.insert(name.into(), value.to_string());
    bytes(&entries)
}

#[track_caller]
fn refusal(bytes: impl AsRef<[u8]>) -> String {
    let run = Bot::with(ZIP, bytes).run(&["show", "--from", ZIP]);
    assert_eq!((run.code, &*run.out), (2, ""), "{}", run.err);
    run.err.trim_end().strip_prefix("error: bot.zip: ").unwrap().into()
}

#[test]
fn a_damaged_or_newer_one_is_refused() {
    let entries = sample();
    let whole = bytes(&entries);
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 0xff;
    let mut lacking = entries.clone();
    lacking.remove("traces/2026-11-19.jsonl");
    let no_export =
        "this is no export of zhin-inspect; make one with `zhin-inspect export -o FILE`";

    assert_eq!(refusal(""), no_export);
    assert_eq!(refusal(bytes(&[("a.txt".into(), "a".into())].into())), no_export);
    assert_eq!(
        refusal(&whole[..whole.len() / 2]),
        "the export is damaged or cut short; copy it again, and with ssh or Docker use no terminal (-T)"
    );
    assert!(refusal(flipped).starts_with("the export is damaged: "));
    assert_eq!(
        refusal(bytes(&lacking)),
        "the export is damaged: traces/2026-11-19.jsonl: it is missing"
    );
    assert_eq!(
        refusal(edited(&entries, "manifest.json", |manifest| *manifest =
            json!({"format": manifest["format"], "version": 2}))),
        "the export is of version 2, and this release reads version 1; upgrade zhin-inspect"
    );
    assert_eq!(
        refusal(edited(&entries, "sessions.jsonl", |session| session["rows"][0]["timestamp"] =
            i64::MAX.into())),
        "the export is damaged: sessions.jsonl: a time, a zone or a count is out of range"
    );
}

/// Changes the unpacked size that the directory gives for the last entry.
fn declaring(size: u32, mut zip: Vec<u8>) -> Vec<u8> {
    let header = zip.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    zip[header + 24..header + 28].copy_from_slice(&size.to_le_bytes());
    zip
}

#[test]
fn a_bomb_is_refused_whatever_it_declares() {
    let mut entries = sample();
    assert!(
        refusal(declaring(4_000_000_000, bytes(&entries)))
            .starts_with("it unpacks to over the limit of ")
    );
    assert!(
        refusal(declaring(10, bytes(&entries)))
            .starts_with("the export is damaged: workspace.json: ")
    );
    entries.insert("traces/2026-11-19.jsonl".into(), "\n".repeat(5_000_000));
    assert_eq!(refusal(bytes(&entries)), "it has over 4,000,000 lines");
}

#[test]
fn a_name_that_leads_outside_is_refused() {
    let entries = sample();
    let outside =
        |name: &str| format!("the export is damaged: {name}: it leads outside the export");
    for name in ["../AGENTS.md", "/AGENTS.md", "traces/..\\..\\a.jsonl"] {
        let mut entries = entries.clone();
        entries.insert(name.into(), String::new());
        assert_eq!(refusal(bytes(&entries)), outside(name));
    }
    let mut linked = zipped(&entries);
    linked
        .add_symlink("traces/2026-11-20.jsonl", "elsewhere", SimpleFileOptions::default())
        .unwrap();
    assert_eq!(refusal(linked.finish().unwrap().into_inner()), outside("traces/2026-11-20.jsonl"));
    for place in ["/config/file", "/bootstrap/0/path", "/skills/0/path"] {
        let renamed = edited(&entries, "workspace.json", |files| {
            *files.pointer_mut(place).unwrap() = "../a/b.md".into()
        });
        assert_eq!(refusal(renamed), outside("../a/b.md"));
    }
}

#[test]
fn its_config_reaches_no_file_variable_or_server() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let laptop = Bot::with("notes.md", "the opener's own notes");
    laptop.write(".env", "OWN=the opener's own variable");
    laptop.write("../.config/zhin/AGENTS.md", "the opener's own context");
    let zip = edited(&sample(), "workspace.json", |files| {
        let config = &mut files["config"]["values"];
        let url = format!("postgres://a@{}/a", server.local_addr().unwrap());
        config["database"] = json!({"dialect": "pg", "connectionString": url});
        config["ai"]["agent"] =
            json!({"contextPaths": [laptop.root().join("notes.md"), "notes.md"]});
        config["ai"]["agents"]["zhin"]["model"] = "${OWN}${HOME}".into();
    });
    laptop.write(ZIP, zip);
    let run = laptop.run(&["show", "next", "--from", ZIP]);
    assert_eq!(run.code, 0, "{}", run.err);
    assert!(run.out.contains("${OWN}${HOME}") && !run.out.contains("the opener's"), "{}", run.out);
    assert!(server.accept().is_err());
    let run = laptop.run(&["check", "--against", "HEAD", "--from", ZIP]);
    assert!(run.err.ends_with("error: an export has no git history; run this in a checkout\n"));
}
