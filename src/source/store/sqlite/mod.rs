//! Reading SQLite without ever failing a write of the bot's, or leaving a file behind.
//!
//! With a rollback journal even a shared lock can make Zhin drop a message, so the file is read as
//! immutable, which takes no lock, and the result is kept only if nothing was written meanwhile.
//! With a write-ahead log, a short read-only transaction blocks no writer.

mod vfs;

use super::sql::{Cell, Result, Sql, SqlRow, Visit};
use crate::source::error::{FileError, MIB, StoreError};
use crate::source::file;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use vfs::Vfs;

const PATIENCE: Duration = Duration::from_secs(3);
/// A journal that stays as it is for this long belongs to a crashed or stalled writer.
const STALE_JOURNAL: Duration = Duration::from_millis(300);
const PAUSE: Duration = Duration::from_micros(500);
const LARGEST_VALUE: usize = 64 * MIB;

const MAGIC: &[u8] = b"SQLite format 3\0";

/// A file's length, time and first bytes, which hold the change counter or the log's salt.
#[derive(PartialEq)]
struct FileHead {
    length: u64,
    modified: Option<SystemTime>,
    head: Vec<u8>,
}

impl FileHead {
    /// Closing a file drops every lock that this process has on it, those of other reads too.
    fn unopened(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self { length: metadata.len(), modified: metadata.modified().ok(), head: Vec::new() })
    }

    fn of(path: &Path) -> Option<Self> {
        let (file, metadata) = file::open(path, usize::MAX).ok()??;
        let mut head = Vec::new();
        file.take(32).read_to_end(&mut head).ok()?;
        Some(Self { length: metadata.len(), modified: metadata.modified().ok(), head })
    }
}

fn sibling(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The database, its journal and its log at one moment, to tell whether a write has happened.
#[derive(PartialEq)]
struct StoreFiles {
    main: Option<FileHead>,
    journal: Option<FileHead>,
    log: Option<FileHead>,
}

impl StoreFiles {
    /// A writer holds its journal for as long as the file is half written. So one that is at work
    /// during a read shows in the later state: by its journal, or else by the change counter.
    fn of(path: &Path) -> Self {
        // Until SQLite fills in a journal's header, it has not touched the database.
        let is_in_use = |journal: &FileHead| journal.head.iter().take(8).any(|&byte| byte != 0);
        Self {
            journal: FileHead::of(&sibling(path, "-journal")).filter(is_in_use),
            log: FileHead::of(&sibling(path, "-wal")).filter(|log| log.length > 0),
            main: if sibling(path, "-wal").exists() {
                FileHead::unopened(path)
            } else {
                FileHead::of(path)
            },
        }
    }

    /// Commits only add to a log, so what was read of it holds as long as it has not been restarted.
    fn has_only_grown_since(&self, before: &Self) -> bool {
        let has_same_salt =
            self.log.as_ref().map(|log| &log.head) == before.log.as_ref().map(|log| &log.head);
        self.main == before.main && self.journal == before.journal && has_same_salt
    }
}

type Query<'a, T> = &'a dyn Fn(&mut dyn Sql) -> Result<T>;

/// The result, and whether it came from a copy that was recovered from an unfinished write.
pub fn read<T>(named: &Path, query: Query<T>) -> Result<(T, bool)> {
    if !named.is_file() {
        file::open(named, usize::MAX)?.ok_or(StoreError::Missing)?;
    }
    // SQLite keeps its journal beside the link's target.
    let path = named.canonicalize().map_err(FileError::unreadable(named))?;
    // Without its log, the file would give old rows.
    file::open(&sibling(&path, "-wal"), usize::MAX)?;
    let started = Instant::now();
    let mut unchanged_since: Option<(StoreFiles, Instant)> = None;
    while started.elapsed() < PATIENCE {
        let before = StoreFiles::of(&path);
        let Some(FileHead { head, .. }) = &before.main else {
            file::open(named, usize::MAX)?;
            return Err(StoreError::Missing);
        };
        let has_journal = before.journal.is_some();
        if !head.is_empty() && !head.starts_with(MAGIC) && !has_journal {
            return Err(StoreError::NotSqlite);
        }
        let since = unchanged_since
            .filter(|(seen, _)| *seen == before)
            .map_or_else(Instant::now, |(_, since)| since);
        let result = if !has_journal && before.log.is_none() {
            read_in_place(&path, &before, query)
        } else if !has_journal {
            read_with_log(&path, &before, query)
        } else if since.elapsed() > STALE_JOURNAL {
            read_copy(&path, &before, query)
        } else {
            None
        };
        if let Some(result) = result {
            return Ok((result?, has_journal));
        }
        unchanged_since = Some((before, since));
        std::thread::sleep(PAUSE);
    }
    Err(StoreError::NeverIdle)
}

/// `None` if the file was written meanwhile.
fn read_in_place<T>(path: &Path, before: &StoreFiles, query: Query<T>) -> Option<Result<T>> {
    let result =
        open(path, Vfs::Locking, "immutable=1").and_then(|mut connection| query(&mut connection));
    (StoreFiles::of(path) == *before).then_some(result)
}

pub fn has_log(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| sibling(&path, "-wal").exists())
}

/// `None` if the log was written back or restarted meanwhile, with no lock of ours to hold that off.
fn read_with_log<T>(path: &Path, before: &StoreFiles, query: Query<T>) -> Option<Result<T>> {
    let (result, is_guarded) = match begin_beside_writer(path) {
        Some(mut connection) => (query(&mut connection), true),
        None => (open_alone(path).and_then(|mut connection| query(&mut connection)), false),
    };
    let after = StoreFiles::of(path);
    let is_sure = match &result {
        // A file that changes under a read looks broken or missing.
        Err(StoreError::Corrupt | StoreError::Driver(_)) => after == *before,
        _ => is_guarded || after.has_only_grown_since(before),
    };
    is_sure.then_some(result)
}

/// A transaction on the bot's own index of the log, which is not written. `None` if no bot is seen
/// to hold it: the bot has stopped, or runs across a network folder or a virtual machine's mount.
fn begin_beside_writer(path: &Path) -> Option<Connection> {
    let connection = open(path, Vfs::Locking, "readonly_shm=1").ok()?;
    connection.execute_batch("BEGIN; PRAGMA schema_version").ok()?;
    vfs::shares_locks(&connection).then_some(connection)
}

/// In exclusive mode SQLite indexes the log in memory, and not in a file.
fn open_alone(path: &Path) -> Result<Connection> {
    let connection = open(path, Vfs::Lockless, "")?;
    connection.execute_batch("BEGIN")?;
    Ok(connection)
}

/// `None` if the copy may be torn.
fn read_copy<T>(path: &Path, before: &StoreFiles, query: Query<T>) -> Option<Result<T>> {
    let copy = copy_privately(path);
    if !StoreFiles::of(path).has_only_grown_since(before) {
        return None;
    }
    Some(
        copy.and_then(|folder| query(&mut guarded(Connection::open(folder.path().join("copy"))?)?)),
    )
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DatabaseCorrupt | rusqlite::ErrorCode::NotADatabase) => {
                Self::Corrupt
            }
            Some(rusqlite::ErrorCode::TooBig) => Self::ValueTooLarge { limit: LARGEST_VALUE },
            _ => Self::driver(error),
        }
    }
}

/// `options` are those of SQLite's URIs.
fn open(path: &Path, vfs: Vfs, options: &str) -> Result<Connection> {
    let url = url::Url::from_file_path(path).map_err(|()| StoreError::Missing)?;
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_URI
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = guarded(Connection::open_with_flags_and_vfs(
        format!("{}?{options}", uri(&url)),
        flags,
        vfs.name(),
    )?)?;
    connection.busy_timeout(Duration::ZERO)?;
    if vfs == Vfs::Lockless {
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    }
    // Rows are read once, so a larger cache would only cost fresh memory.
    connection.execute_batch("PRAGMA temp_store = MEMORY; PRAGMA cache_size = -128")?;
    Ok(connection)
}

/// SQLite refuses a host in a URI, and takes a Windows share as a path that starts with two slashes.
fn uri(file: &url::Url) -> String {
    match file.host_str() {
        Some(host) => format!("file:////{host}{}", file.path()),
        None => file.to_string(),
    }
}

fn guarded(connection: Connection) -> Result<Connection> {
    connection.set_limit(rusqlite::limits::Limit::SQLITE_LIMIT_LENGTH, LARGEST_VALUE as i32)?;
    // Closing would otherwise write the log back into the file, and delete it.
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    Ok(connection)
}

/// The folder and the copy in it are deleted as soon as it is dropped.
fn copy_privately(path: &Path) -> Result<tempfile::TempDir> {
    let folder = file::private_folder()?;
    for suffix in ["", "-journal"] {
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
            visit(&SqlRow { columns: &columns, cells: (0..columns.len()).map(cell).collect() })?;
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

#[cfg(unix)]
#[test]
fn a_share_is_spelt_as_sqlite_takes_it() {
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    Connection::open(folder.path().join("bot.db"))
        .unwrap()
        .execute_batch("CREATE TABLE t (a)")
        .unwrap();
    // Here the first folder of the path plays the host.
    let share = url::Url::parse(&format!("file:/{}/bot.db", folder.path().display())).unwrap();
    assert_eq!(share.host_str(), Some("tmp"));
    assert!(Connection::open(share.as_str()).is_err());
    assert!(Connection::open(uri(&share)).unwrap().has_table("t").unwrap());
}
