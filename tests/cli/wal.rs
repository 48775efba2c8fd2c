//! A store in WAL mode, as Zhin 1.10 keeps it.

use crate::harness::*;
use crate::terminal::Terminal;
use std::sync::atomic::{AtomicBool, Ordering};

fn in_wal_mode() -> (Bot, rusqlite::Connection) {
    let bot = Bot::sample();
    let db = bot.db();
    db.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE events (x)").unwrap();
    (bot, db)
}

#[test]
fn a_writer_with_no_busy_timeout_never_fails_and_its_checkpoints_complete() {
    let (bot, db) = in_wal_mode();
    db.execute_batch("PRAGMA wal_autocheckpoint = 20").unwrap();
    let terminal = Terminal::open(&bot, &[]);
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let runs: Vec<Run> = (0..12).map(|_| bot.run(&["show"])).collect();
            is_done.store(true, Ordering::Relaxed);
            assert!(runs.iter().all(|run| run.code == 0 && run.err.is_empty()), "{}", runs[0].err);
        });
        while !is_done.load(Ordering::Relaxed) {
            db.execute("INSERT INTO events VALUES (zeroblob(500))", []).unwrap();
            std::thread::sleep(std::time::Duration::from_micros(300));
        }
    });
    append(&db, &user("日志里的新消息"));
    terminal.wait_for("turn 12/12");
    let truncate =
        || db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, i64>(0)).unwrap();
    terminal.wait_until("a whole checkpoint beside the open TUI", |_| truncate() == 0);
    drop(db);
    // A read that is under way makes a closing writer leave its log to the next.
    terminal.wait_until("a close that deletes the log", |_| {
        bot.db().execute_batch("SELECT * FROM agent_sessions WHERE 0").unwrap();
        !bot.root().join("data/bot.db-wal").exists()
    });
}

#[test]
fn a_log_is_read_in_place_with_or_without_its_index() {
    let (writer, db) = in_wal_mode();
    append(&db, &user("只在日志里"));
    for suffixes in [&["", "-wal"][..], &["", "-wal", "-shm"]] {
        let bot = Bot::sample();
        let original = |suffix: &str| {
            std::fs::read(writer.root().join(format!("data/bot.db{suffix}"))).unwrap()
        };
        let files: Vec<(String, Vec<u8>)> = suffixes
            .iter()
            .map(|suffix| (format!("data/bot.db{suffix}"), original(suffix)))
            .collect();
        files.iter().for_each(|(name, bytes)| bot.write(name, bytes));
        // With no temporary folder, no copy can be made.
        let output = bot.command(&["show"]).env("TMPDIR", "/nowhere").output().unwrap();
        assert_has(&String::from_utf8_lossy(&output.stdout), &["只在日志里"]);
        assert_eq!(bot.root().join("data").read_dir().unwrap().count(), 1 + suffixes.len());
        assert!(
            files
                .iter()
                .all(|(name, bytes)| std::fs::read(bot.root().join(name)).unwrap() == *bytes)
        );
    }
}

#[test]
fn a_commit_to_another_table_reloads_nothing() {
    let (bot, db) = in_wal_mode();
    for _ in 0..100 {
        append(&db, &user("很早的话"));
        append(&db, &reply("好"));
    }
    append(&db, &user("最后一句"));
    let mut terminal = Terminal::open(&bot, &["--budget", "0"]);
    append(&db, &reply("第一个标记"));
    append(&db, &user("第二个标记"));
    terminal.wait_for("turn 113/113");
    // An old row is not watched, so this shows only once the session is read again.
    db.execute_batch("UPDATE agent_messages SET role = 'assistant' WHERE id = 3 + (SELECT MIN(id) - 1 FROM agent_messages WHERE payload LIKE '%很早%'); INSERT INTO events VALUES (1)").unwrap();
    bot.replace("AGENTS.md", "每月", "每逢");
    assert_has(&terminal.wait_for("rebuilt"), &["turn 113/113"]);
    terminal.press("\x0c").wait_for("turn 112/112");
}

/// What `sessions` says on standard error each time, while `write` is called over and over.
fn complaints_beside(bot: &Bot, reads: usize, mut write: impl FnMut()) -> Vec<String> {
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| (0..reads).map(|_| bot.run(&["sessions"]).err).collect());
        while !reader.is_finished() {
            write();
        }
        let mut said: Vec<String> = reader.join().unwrap();
        said.retain(|words| !words.is_empty() && !words.contains("written without a pause"));
        said
    })
}

#[test]
fn a_writer_that_opens_and_closes_finds_no_file_of_the_readers() {
    let (bot, _) = in_wal_mode();
    let log = bot.root().join("data/bot.db-wal");
    let complaints = complaints_beside(&bot, 40, || {
        let db = bot.db();
        db.execute("INSERT INTO events VALUES (1)", []).unwrap();
        drop(db);
        // The writer's own log, which a reader can keep it from deleting, is never empty.
        std::thread::sleep(std::time::Duration::from_millis(1));
        assert!(!log.metadata().is_ok_and(|log| log.len() == 0));
    });
    assert_eq!(complaints, [""; 0]);
}

#[test]
fn a_read_that_meets_a_slow_close_leaves_no_file() {
    let (bot, db) = in_wal_mode();
    db.execute_batch("PRAGMA locking_mode = EXCLUSIVE; INSERT INTO events VALUES (1)").unwrap();
    let reader = bot.command(&["sessions"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(500));
    drop(db);
    assert!(reader.wait_with_output().unwrap().status.success());
    assert_eq!(bot.root().join("data").read_dir().unwrap().count(), 2);
}

/// As across a network folder, or a virtual machine's mount.
#[cfg(unix)]
#[test]
fn a_store_whose_locks_are_not_shared_is_never_called_corrupt() {
    let (bot, _) = in_wal_mode();
    let path = bot.root().join("data/bot.db");
    let db = rusqlite::Connection::open_with_flags_and_vfs(path, Default::default(), c"unix-none")
        .unwrap();
    db.execute_batch(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 50",
    )
    .unwrap();
    bot.write("data/bot.db-shm", [0; 32_768]);
    let message = user(&"熟了吗？".repeat(200));
    (0..2_000).for_each(|_| append(&db, &message));
    let complaints = complaints_beside(&bot, 8, || {
        append(&db, &reply("快了"));
        std::thread::sleep(std::time::Duration::from_millis(1));
    });
    assert_eq!(complaints, [""; 0]);
}
