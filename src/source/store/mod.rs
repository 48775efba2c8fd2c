//! Zhin's session store, in SQLite, PostgreSQL or MySQL.

pub mod address;
mod connection;
pub(super) mod judgments;
mod mysql;
mod postgres;
pub(super) mod queries;
mod server;
mod settings;
mod sql;
mod sqlite;

use super::error::StoreError;
use super::records::StoreSignal;
use crate::model::{Database, Dialect};
use crate::text::{Text, shown, text};
use server::KeptConnection;
use sql::Sql;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

/// One database, and the connection to it if it is on a server.
pub struct Store {
    pub database: Database,
    connection: Mutex<KeptConnection>,
}

impl Store {
    pub fn new(database: Database) -> Self {
        Self { database, connection: Mutex::default() }
    }

    /// The file or the server, for a message.
    pub fn place(&self) -> Text {
        match &self.database {
            Database::Sqlite(path) => shown(path),
            Database::Server(server) => {
                let name = match server.dialect {
                    Dialect::Postgres => "PostgreSQL",
                    Dialect::MySql => "MySQL",
                };
                text!(
                    "{name} {host}:{port}",
                    name = Text::own(name),
                    host = server.host,
                    port = u32::from(server.port)
                )
            }
            Database::Unreadable(_) => Text::default(),
        }
    }

    pub fn file(&self) -> Option<&Path> {
        let Database::Sqlite(path) = &self.database else { return None };
        Some(path)
    }

    pub fn signal(&self) -> StoreSignal {
        match &self.database {
            Database::Server(_) => StoreSignal::Stamp,
            Database::Sqlite(path) if sqlite::has_log(path) => StoreSignal::FileEventAndStamp,
            _ => StoreSignal::FileEvent,
        }
    }

    /// The result, and whether it came from a copy that was recovered from an unfinished write.
    pub(super) fn try_read<T>(
        &self,
        query: impl Fn(&mut dyn Sql) -> sql::Result<T>,
    ) -> sql::Result<(T, bool)> {
        match &self.database {
            Database::Sqlite(path) => sqlite::read(path, &query),
            Database::Server(server) => {
                let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
                Ok((connection.read(server, &query)?, false))
            }
            Database::Unreadable(reason) => Err(StoreError::Unsupported(reason.clone())),
        }
    }

    pub(super) fn read<T>(
        &self,
        query: impl Fn(&mut dyn Sql) -> sql::Result<T>,
    ) -> Result<T, Text> {
        let (result, _) = self.try_read(query).map_err(|error| error.text(&self.place()))?;
        Ok(result)
    }
}
