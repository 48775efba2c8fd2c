//! A workspace in a temporary folder, and ways to fill it and run commands in it.

use rusqlite::Connection;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::process::Command;

pub const BINARY: &str = env!("CARGO_BIN_EXE_zhin-inspect");
pub const CAPTURED: &str = "captured.jsonl.gz";
pub const GROUP: &str = "demo:bot1:group:42";
pub const LAST_DAY: &str = "data/agent-traces/2026-11-19.jsonl";
/// Variables that would let the developer's own taste into a test.
pub const USERS_SETTINGS: [&str; 10] = [
    "XDG_CACHE_HOME",
    "OPENAI_BASE_URL",
    "ANTHROPIC_BASE_URL",
    "XDG_DATA_HOME",
    "XDG_CONFIG_HOME",
    "NO_COLOR",
    "LC_ALL",
    "LC_MESSAGES",
    "ZHIN_INSPECT_THEME",
    "VISUAL",
];

pub struct Bot {
    folder: tempfile::TempDir,
}

pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        match entry.path() {
            path if path.is_dir() => copy(&path, &to.join(entry.file_name())),
            path => {
                std::fs::write(to.join(entry.file_name()), std::fs::read(path).unwrap()).unwrap()
            }
        }
    }
}

impl Bot {
    pub fn empty() -> Self {
        let bot = Self { folder: tempfile::tempdir().unwrap() };
        std::fs::create_dir(bot.root()).unwrap();
        bot
    }

    pub fn copy_of(folder: &str) -> Self {
        let bot = Self::empty();
        copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder), &bot.root());
        bot
    }

    pub fn sample() -> Self {
        Self::copy_of("samples/book-club")
    }

    pub fn simulated() -> Self {
        Self::copy_of("tests/data/simulated")
    }

    pub fn newest() -> Self {
        Self::copy_of("tests/data/simulated-adr-0068")
    }

    /// A workspace that the August 2026 release wrote, with every request that it sent.
    pub fn real(name: &str) -> Self {
        Self::copy_of(&format!("tests/data/real-2026-08/{name}"))
    }

    pub fn real_captures(&self) -> Vec<Value> {
        let file = std::fs::File::open(self.root().join(CAPTURED)).unwrap();
        let text = std::io::read_to_string(flate2::read::GzDecoder::new(file)).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn real_facts(&self) -> Value {
        serde_json::from_str(&self.read("facts.json")).unwrap()
    }

    pub fn write_lines(&self, name: &str, lines: &[Value]) {
        self.write(name, lines.iter().map(|line| format!("{line}\n")).collect::<String>());
    }

    pub fn set_saved_at(&self, name: &str, millis: u64) {
        let file = std::fs::File::options().write(true).open(self.root().join(name)).unwrap();
        file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_millis(millis))
            .unwrap();
    }

    pub fn with(name: &str, text: impl AsRef<[u8]>) -> Self {
        let bot = Self::empty();
        bot.write(name, text);
        bot
    }

    /// Every test thereby covers a path with a space, Chinese and URI characters.
    pub fn root(&self) -> PathBuf {
        self.folder.path().join("机器人 #1 100%")
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.root().join(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        let path = self.root().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    #[track_caller]
    pub fn replace(&self, name: &str, from: &str, to: &str) {
        assert!(self.read(name).contains(from), "{name} lacks {from}");
        self.write(name, self.read(name).replace(from, to));
    }

    /// As Zhin opens it: with no busy timeout.
    pub fn db(&self) -> Connection {
        let db = Connection::open(self.root().join(if self.root().join(".zhin").exists() {
            ".zhin/data.sqlite"
        } else {
            "data/bot.db"
        }))
        .unwrap();
        db.busy_timeout(std::time::Duration::ZERO).unwrap();
        db.execute_batch("PRAGMA synchronous = OFF").unwrap();
        db
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) {
        let mut command = Command::new("git");
        command.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(args);
        let output = command.current_dir(self.root()).envs(self.environment()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    /// All of its files, in a repository of its own.
    pub fn commit(&self) {
        self.git(&["init", "-q"]);
        self.git(&["add", "."]);
        self.git(&["commit", "-qm", "files"]);
    }

    /// Adds messages to the sample's group.
    pub fn append(&self, messages: &[Value]) {
        let db = self.db();
        messages.iter().for_each(|message| append(&db, message));
    }

    pub fn environment(&self) -> [(&'static str, std::ffi::OsString); 7] {
        let home = || self.folder.path().into();
        [
            ("HOME", home()),
            ("USERPROFILE", home()),
            ("TMPDIR", home()),
            ("TZ", "UTC".into()),
            ("LANG", "C.UTF-8".into()),
            ("TERM", "xterm-256color".into()),
            ("COLORFGBG", "15;0".into()),
        ]
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        for name in USERS_SETTINGS {
            command.env_remove(name);
        }
        command.args(args).current_dir(self.root()).envs(self.environment());
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        let output = self.command(args).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!err.contains("panicked"), "{args:?}: {err}");
        Run { code: output.status.code().unwrap(), out, err }
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        let run = self.run(&[args, &["--json"]].concat());
        // `serde_json` refuses the lone surrogates that a cut leaves.
        let strict = regex::Regex::new(r"\\ud[89a-f]..").unwrap().replace_all(&run.out, "\u{fffd}");
        serde_json::from_str(&strict).unwrap_or_else(|_| panic!("{args:?}: {}", run.err))
    }
}

pub const PLAIN_SCHEMA: &str = "
    CREATE TABLE agent_sessions (session_id TEXT, session_key TEXT, status TEXT, active_leaf_message_id INTEGER, created_at INTEGER, updated_at INTEGER);
    CREATE TABLE agent_messages (id INTEGER PRIMARY KEY, session_id TEXT, role TEXT, payload TEXT, parent_id INTEGER, extra TEXT, timestamp INTEGER);
    CREATE TABLE agent_summaries (session_id TEXT, summary TEXT, anchor_message_id INTEGER, branch_anchor_message_id INTEGER, created_at INTEGER);";

/// A bot with one group, whose rows are these messages.
pub fn bot_with_rows(ai: Value, messages: &[Value]) -> Bot {
    let bot = Bot::with(
        "zhin.config.yml",
        json!({"database": {"dialect": "sqlite"}, "ai": ai}).to_string(),
    );
    std::fs::create_dir(bot.root().join("data")).unwrap();
    bot.db().execute_batch(PLAIN_SCHEMA).unwrap();
    bot.db()
        .execute(
            "INSERT INTO agent_sessions VALUES ('s', ?1, 'active', NULL, 0, 1794000000000)",
            [GROUP],
        )
        .unwrap();
    bot.append(messages);
    bot
}

pub fn provider(sdk: &str, model: &str) -> Value {
    json!({"providers": {"p": {"sdk": sdk}}, "agents": {"zhin": {"provider": "p", "model": model}}})
}

/// One commit, which also moves the leaf.
pub fn append(db: &Connection, message: &Value) {
    let transaction = db.unchecked_transaction().unwrap();
    let insert = "INSERT INTO agent_messages (session_id, role, payload, parent_id, timestamp)
                  SELECT session_id, ?1, ?2, active_leaf_message_id, updated_at + 1 FROM agent_sessions WHERE session_key = ?3";
    db.execute(insert, [message["role"].as_str().unwrap(), &message.to_string(), GROUP]).unwrap();
    let advance = "UPDATE agent_sessions SET active_leaf_message_id = last_insert_rowid(), updated_at = updated_at + 1 WHERE session_key = ?1";
    db.execute(advance, [GROUP]).unwrap();
    transaction.commit().unwrap();
}

pub fn user(text: &str) -> Value {
    json!({"role": "user", "content": [{"type": "text", "text": text, "presentation": "user-input"}], "actor": {"subjectId": "7", "scope": "group"}})
}

pub fn reply(text: &str) -> Value {
    json!({"role": "assistant", "content": [{"type": "text", "text": text}]})
}

pub fn tool_step(id: usize, name: &str, arguments: Value, result: &str) -> [Value; 2] {
    [
        json!({"role": "assistant", "content": [{"type": "toolCall", "id": format!("c{id}"), "name": name, "arguments": arguments}]}),
        json!({"role": "toolResult", "toolCallId": format!("c{id}"), "toolName": name, "content": [{"type": "text", "text": result}]}),
    ]
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("no list: {value}"))
}

pub fn finding<'a>(report: &'a Value, rule: &str) -> Option<&'a Value> {
    list(&report["findings"]).iter().find(|finding| finding["rule"] == rule)
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}
