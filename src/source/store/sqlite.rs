//! Reading SQLite without ever locking the bot's file.
//!
//! Zhin has no busy timeout, so even a shared lock can make it drop a message. We read the file as
//! immutable, which takes no lock, and keep the result only if nothing was written meanwhile.

use super::{Cell, Record, Sql, Visit};
use crate::say::{Text, text, tr};
use crate::source::file::{self, MIB, cannot_read};
use anyhow::Result;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

const PATIENCE: Duration = Duration::from_secs(3);
/// A journal that stays as it is for this long belongs to a crashed or stalled writer.
const STALE_JOURNAL: Duration = Duration::from_millis(300);
const PAUSE: Duration = Duration::from_micros(500);
const LARGEST_VALUE: usize = 64 * MIB;
const MAGIC: &[u8] = b"SQLite format 3\0";

/// A file's length, time and first bytes, which hold the change counter or the log's salt.
type Look = Option<(u64, Option<SystemTime>, Vec<u8>)>;

fn look(path: &Path) -> Look {
    let (file, metadata) = file::open(path, usize::MAX).ok()??;
    let mut head = Vec::new();
    file.take(32).read_to_end(&mut head).ok()?;
    Some((metadata.len(), metadata.modified().ok(), head))
}

fn sibling(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

#[derive(PartialEq)]
struct State {
    main: Look,
    journal: Look,
    log: Look,
}

impl State {
    /// A writer holds its journal for as long as the file is half written. So one that is at work
    /// during a read shows in the later look: by its journal, or else by the change counter.
    fn of(path: &Path) -> Self {
        // Until SQLite fills in a journal's header, it has not touched the database.
        let journal = look(&sibling(path, "-journal"))
            .filter(|(_, _, head)| head.iter().take(8).any(|&byte| byte != 0));
        Self {
            journal,
            log: look(&sibling(path, "-wal")).filter(|(length, ..)| *length > 0),
            main: look(path),
        }
    }

    /// Commits only add to a log, so a copy of it is sound as long as it has not been restarted.
    fn allows_copy_since(&self, before: &Self) -> bool {
        let salt = |log: &Look| log.as_ref().map(|(_, _, head)| head.clone());
        self.main == before.main
            && self.journal == before.journal
            && salt(&self.log) == salt(&before.log)
    }
}

/// The result, and a caveat if it came from a recovered copy.
pub fn read<T>(
    named: &Path,
    query: &dyn Fn(&mut dyn Sql) -> Result<T>,
) -> Result<(T, Option<Text>), Text> {
    let missing = || tr!("there is no database at {path}", "{path} 处没有数据库", path = named);
    file::open(named, usize::MAX)?.ok_or_else(missing)?;
    // SQLite keeps its journal beside the link's target.
    let path = named.canonicalize().map_err(|error| cannot_read(named, &error))?;
    let failed =
        |error: anyhow::Error| text!("{path}: {cause}", path = named, cause = cause(&error));
    let started = Instant::now();
    let mut journal_seen: Option<(State, Instant)> = None;
    while started.elapsed() < PATIENCE {
        let before = State::of(&path);
        let (_, _, head) = before.main.as_ref().ok_or_else(missing)?;
        if !head.is_empty() && !head.starts_with(MAGIC) && before.journal.is_none() {
            return Err(tr!(
                "{path} is not a SQLite database",
                "{path} 不是 SQLite 数据库",
                path = named
            ));
        }
        if before.journal.is_none() && before.log.is_none() {
            let result = open_unlocked(&path).and_then(|mut connection| query(&mut connection));
            if State::of(&path) == before {
                return result.map(|result| (result, None)).map_err(failed);
            }
        } else if before.journal.is_none()
            || journal_seen
                .as_ref()
                .is_some_and(|(seen, since)| *seen == before && since.elapsed() > STALE_JOURNAL)
        {
            let copy = copy_privately(&path);
            if State::of(&path).allows_copy_since(&before) {
                let caveat = before.journal.is_some().then(|| {
                    tr!(
                        "{path} has the journal of an unfinished write, as after a crash; this is a recovered private copy",
                        "{path} 留有未完成写入的日志（可能发生过崩溃）；这里显示的是恢复后的私有副本",
                        path = named
                    )
                });
                let result = copy.and_then(|folder| {
                    query(&mut guarded(Connection::open(folder.path().join("copy"))?)?)
                });
                return result.map(|result| (result, caveat)).map_err(failed);
            }
        } else if journal_seen.as_ref().is_none_or(|(seen, _)| *seen != before) {
            journal_seen = Some((before, Instant::now()));
        }
        std::thread::sleep(PAUSE);
    }
    Err(tr!(
        "{path} is being written without a pause, and is never locked to read it; try again",
        "{path} 一直在被写入，而本程序从不为读取加锁；请重试",
        path = named
    ))
}

fn cause(error: &anyhow::Error) -> Text {
    match error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code) {
        Some(rusqlite::ErrorCode::DatabaseCorrupt | rusqlite::ErrorCode::NotADatabase) => {
            tr!("the database is corrupt", "数据库已损坏")
        }
        Some(rusqlite::ErrorCode::TooBig) => tr!(
            "a value is over the limit of {n} MiB",
            "有一个值超过了 {n} MiB 的上限",
            n = LARGEST_VALUE / MIB
        ),
        _ => Text::of_error(error),
    }
}

fn open_unlocked(path: &Path) -> Result<Connection> {
    let url = url::Url::from_file_path(path)
        .map_err(|()| tr!("the path is not absolute", "路径不是绝对路径"))?;
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_URI
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(format!("{url}?immutable=1"), flags)?;
    // Rows are read once, so a larger cache would only cost fresh memory.
    connection.execute_batch("PRAGMA cache_size = -128")?;
    guarded(connection)
}

fn guarded(connection: Connection) -> Result<Connection> {
    connection.set_limit(rusqlite::limits::Limit::SQLITE_LIMIT_LENGTH, LARGEST_VALUE as i32)?;
    // Closing would otherwise write the log back into a copy that is about to be deleted.
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    Ok(connection)
}

/// The folder and the copy in it are deleted as soon as it is dropped.
fn copy_privately(path: &Path) -> Result<tempfile::TempDir> {
    let folder = crate::source::demo::private_folder()?;
    for suffix in ["", "-journal", "-wal"] {
        if let Some((mut original, _)) = file::open(&sibling(path, suffix), usize::MAX)? {
            std::io::copy(
                &mut original,
                &mut std::fs::File::create(folder.path().join(format!("copy{suffix}")))?,
            )?;
        }
    }
    Ok(folder)
}

impl Sql for Connection {
    fn each(&mut self, sql: &str, parameter: Option<&str>, visit: Visit) -> Result<()> {
        let mut statement = self.prepare(sql)?;
        let columns: Vec<String> = statement.column_names().map(Into::into).collect();
        let mut rows = statement.query(rusqlite::params_from_iter(parameter))?;
        while let Some(row) = rows.next()? {
            let cell = |index: usize| match row.get_ref(index) {
                Ok(ValueRef::Integer(number)) => Cell::Number(number),
                Ok(ValueRef::Real(number)) => Cell::Number(number as i64),
                Ok(ValueRef::Text(bytes) | ValueRef::Blob(bytes)) => Cell::Text(file::utf8(bytes)),
                _ => Cell::Null,
            };
            visit(&Record { columns: &columns, cells: (0..columns.len()).map(cell).collect() })?;
        }
        Ok(())
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        Ok(self
            .prepare(
                "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ? COLLATE NOCASE",
            )?
            .exists([name])?)
    }

    fn row_number(&self) -> &'static str {
        "rowid"
    }
}
