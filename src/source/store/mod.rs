//! Zhin's session store, in SQLite, PostgreSQL or MySQL.

pub mod address;
mod connection;
mod mysql;
mod pgpass;
mod postgres;
mod queries;
mod server;
mod settings;
mod sqlite;
mod usage_tables;

use super::error::StoreError;
use crate::model::{
    Database, Dialect, ModelCatalog, Row, SessionDigest, SessionInfo, StoredSession, ToolCounts,
};
use crate::text::{Text, shown, text};
use crate::zhin::history::alias::scan;
pub use queries::{SessionSummary, StoredTurn};
use rayon::prelude::*;
use server::Link;
use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

/// Fewer rows are not worth a thread.
const ROWS_PER_BATCH: usize = 512;

enum Cell<'a> {
    Null,
    Number(i64),
    Text(Cow<'a, str>),
}

/// One result row. Columns are found by name, since upgrades change their order and number.
struct Record<'a> {
    columns: &'a [String],
    cells: Vec<Cell<'a>>,
}

impl Record<'_> {
    fn cell(&self, column: &str) -> Option<&Cell<'_>> {
        let is_it = |name: &String| name == column || name.eq_ignore_ascii_case(column);
        self.cells.get(self.columns.iter().position(is_it)?)
    }

    fn text(&self, column: &str) -> Option<Cow<'_, str>> {
        match self.cell(column)? {
            Cell::Null => None,
            Cell::Number(number) => Some(number.to_string().into()),
            Cell::Text(text) => Some(text.as_ref().into()),
        }
    }

    fn number(&self, column: &str) -> Option<i64> {
        match self.cell(column)? {
            Cell::Null => None,
            Cell::Number(number) => Some(*number),
            Cell::Text(text) => text.trim().parse::<f64>().ok().map(|number| number as i64),
        }
    }
}

type Result<T> = std::result::Result<T, StoreError>;
type Visit<'a> = &'a mut dyn FnMut(&Record) -> Result<()>;

/// A consistent, read-only view of the store.
trait Sql {
    /// `sql` has a `?` if there is a `parameter`.
    fn each(&mut self, sql: &str, parameter: Option<&str>, visit: Visit) -> Result<()>;

    fn has_table(&mut self, name: &str) -> Result<bool>;

    /// What numbers a message where the first schema has no `id`.
    fn row_number(&self) -> &'static str {
        "id"
    }
}

/// A handle on one database. Its clones share a server's connection.
#[derive(Clone)]
pub struct Store {
    pub database: Database,
    link: Arc<Mutex<Link>>,
}

/// The sessions, newest first.
pub struct SessionList {
    pub sessions: Vec<SessionInfo>,
    pub catalogs: Vec<ModelCatalog>,
    /// They come from a copy that was recovered from an unfinished write.
    pub is_recovered: bool,
}

/// Figures that change when a turn is saved, and that cost a server next to nothing.
#[derive(PartialEq)]
pub struct Stamp(Vec<Option<i64>>);

impl Store {
    pub fn new(database: Database) -> Self {
        Self { database, link: Arc::default() }
    }

    /// The file or the server, for a message.
    pub fn place(&self) -> Text {
        match &self.database {
            Database::Sqlite(path) => shown(path),
            Database::Server(server) => {
                let name = Text::own(if server.dialect == Dialect::Postgres {
                    "PostgreSQL"
                } else {
                    "MySQL"
                });
                text!(
                    "{name} {host}:{port}",
                    name = name,
                    host = server.host,
                    port = u32::from(server.port)
                )
            }
            Database::Unreadable(_) => Text::default(),
        }
    }

    pub fn explain(&self, error: &StoreError) -> Text {
        error.text(&self.place())
    }

    /// The result, and whether it came from a recovered copy.
    fn read<T>(&self, query: impl Fn(&mut dyn Sql) -> Result<T>) -> Result<(T, bool)> {
        match &self.database {
            Database::Sqlite(path) => sqlite::read(path, &query),
            Database::Server(server) => {
                let mut link = self.link.lock().unwrap_or_else(PoisonError::into_inner);
                Ok((link.read(server, &query)?, false))
            }
            Database::Unreadable(reason) => Err(StoreError::Unsupported(reason.clone())),
        }
    }

    pub fn sessions(&self) -> Result<SessionList> {
        let ((sessions, catalogs), is_recovered) =
            self.read(|sql| Ok((queries::sessions(sql)?, queries::catalogs(sql)?)))?;
        Ok(SessionList { sessions, catalogs, is_recovered })
    }

    /// The session's own row is read again with its messages, so that its leaf is among them.
    pub fn session(&self, info: &SessionInfo) -> Result<StoredSession> {
        let (mut session, _) = self.read(|sql| queries::session(sql, info))?;
        find_ids(&mut session.rows);
        Ok(session)
    }

    /// Each session that has a row from `since` on, by its id.
    pub fn sessions_since(&self, since: i64) -> Result<HashMap<String, StoredSession>> {
        let (mut sessions, _) = self.read(|sql| queries::sessions_since(sql, since))?;
        sessions.par_iter_mut().for_each(|(_, session)| find_ids(&mut session.rows));
        Ok(sessions)
    }

    pub fn logged_turns(&self, since: i64) -> Result<Vec<crate::model::LoggedTurn>> {
        Ok(self.read(|sql| usage_tables::turns_since(sql, since))?.0)
    }

    pub fn summaries(&self) -> Result<Vec<SessionSummary>> {
        Ok(self.read(queries::all_summaries)?.0)
    }

    pub fn tool_counts(&self) -> Result<ToolCounts> {
        Ok(self.read(queries::tool_counts)?.0)
    }

    pub fn digests(&self) -> Result<HashMap<String, SessionDigest>> {
        Ok(self.read(queries::digests)?.0)
    }

    /// The turns whose id starts with `prefix`, or the one that `row:<id>` names.
    pub fn find_turns(&self, prefix: &str) -> Result<Vec<StoredTurn>> {
        Ok(self.read(|sql| queries::find_turns(sql, prefix))?.0)
    }

    /// Such a file also holds chat events and plugins' data, so most of its changes are not ours.
    pub fn has_write_ahead_log(&self) -> bool {
        matches!(&self.database, Database::Sqlite(path) if sqlite::has_log(path))
    }

    pub fn stamp(&self) -> Result<Stamp> {
        Ok(Stamp(self.read(queries::stamp)?.0))
    }
}

fn find_ids(rows: &mut [Row]) {
    let scan_batch = |rows: &mut [Row]| {
        for row in rows {
            row.ids = scan(&row.payload);
        }
    };
    if rows.len() <= ROWS_PER_BATCH {
        scan_batch(rows);
    } else {
        rows.par_chunks_mut(ROWS_PER_BATCH).for_each(scan_batch);
    }
}
