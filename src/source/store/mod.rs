//! Zhin's session store, in SQLite, PostgreSQL or MySQL.

pub mod address;
mod mysql;
mod postgres;
mod queries;
mod server;
mod sqlite;

pub use queries::{SessionSummary, StoredTurn};

use crate::model::{Database, SessionDigest, SessionInfo, StoredSession};
use crate::say::Text;
use server::Link;
use std::borrow::Cow;
use std::collections::HashMap;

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

type Visit<'a> = &'a mut dyn FnMut(&Record) -> anyhow::Result<()>;

/// A consistent, read-only view of the store.
trait Sql {
    /// `sql` has a `?` if there is a `parameter`.
    fn each(&mut self, sql: &str, parameter: Option<&str>, visit: Visit) -> anyhow::Result<()>;

    fn has_table(&mut self, name: &str) -> anyhow::Result<bool>;

    /// What numbers a message where the first schema has no `id`.
    fn row_number(&self) -> &'static str {
        "id"
    }
}

pub struct Store {
    pub database: Database,
    link: Link,
    /// How the last read had to be done, if the user should know.
    pub caveat: Option<Text>,
}

impl Store {
    pub fn new(database: Database) -> Self {
        Self { database, link: Link::default(), caveat: None }
    }

    fn read<T>(&mut self, query: impl Fn(&mut dyn Sql) -> anyhow::Result<T>) -> Result<T, Text> {
        match &self.database {
            Database::Sqlite(path) => sqlite::read(path, &query).map(|(result, caveat)| {
                self.caveat = caveat;
                result
            }),
            Database::Server(server) => self.link.read(server, &query),
            Database::Unreadable(reason) => Err(reason.clone()),
        }
    }

    /// All sessions, newest first, and the rows of the one that `choose` picks.
    pub fn load(
        &mut self,
        choose: impl Fn(&[SessionInfo]) -> Option<SessionInfo>,
    ) -> Result<(Vec<SessionInfo>, Option<StoredSession>), Text> {
        self.read(|sql| {
            let sessions = queries::sessions(sql)?;
            let session = choose(&sessions).map(|info| queries::session(sql, info)).transpose()?;
            Ok((sessions, session))
        })
    }

    pub fn session(&mut self, info: &SessionInfo) -> Result<StoredSession, Text> {
        self.read(|sql| queries::session(sql, info.clone()))
    }

    pub fn summaries(&mut self) -> Result<Vec<SessionSummary>, Text> {
        self.read(queries::all_summaries)
    }

    pub fn digests(&mut self) -> Result<HashMap<String, SessionDigest>, Text> {
        self.read(queries::digests)
    }

    /// The turns whose id starts with `prefix`, or the one that `row:<id>` names.
    pub fn find_turns(&mut self, prefix: &str) -> Result<Vec<StoredTurn>, Text> {
        self.read(|sql| queries::find_turns(sql, prefix))
    }

    /// Figures that change when a turn is saved, and that cost a server next to nothing.
    pub fn stamp(&mut self) -> Result<Vec<Option<i64>>, Text> {
        self.read(queries::stamp)
    }
}
