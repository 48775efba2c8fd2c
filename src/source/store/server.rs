//! A connection to a database server that comes back after it is lost.

use super::connection::{CONNECT_TIMEOUT, Connection, QUERY_TIMEOUT};
use super::sql::{Result, Sql};
use super::{mysql, postgres};
use crate::model::{Dialect, Server};
use crate::source::error::StoreError;
use std::sync::mpsc;

/// The connection of the last read that worked.
#[derive(Default)]
pub(super) struct KeptConnection(Option<Box<dyn Connection>>);

impl KeptConnection {
    pub fn read<T>(
        &mut self,
        server: &Server,
        query: &dyn Fn(&mut dyn Sql) -> Result<T>,
    ) -> Result<T> {
        // A kept connection may have died since; only a fresh one's failure counts.
        if let Some(kept) = self.0.take()
            && let Ok(result) = self.read_on(kept, server.dialect, query)
        {
            return Ok(result);
        }
        self.read_on(connect(server)?, server.dialect, query)
    }

    /// Keeps the connection if the read succeeds.
    fn read_on<T>(
        &mut self,
        mut connection: Box<dyn Connection>,
        dialect: Dialect,
        query: &dyn Fn(&mut dyn Sql) -> Result<T>,
    ) -> Result<T> {
        connection.execute(&match dialect {
            // Behind a pooler, a setting that outlives the transaction would reach the bot.
            Dialect::Postgres => format!(
                "START TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; \
                 SET LOCAL statement_timeout = {}",
                QUERY_TIMEOUT.as_millis()
            ),
            Dialect::MySql => "START TRANSACTION READ ONLY, WITH CONSISTENT SNAPSHOT".into(),
        })?;
        let result = query(&mut *connection)?;
        connection.execute("ROLLBACK")?;
        self.0 = Some(connection);
        Ok(result)
    }
}

type Connect = fn(&Server) -> Result<Box<dyn Connection>>;

/// The drivers' own timeouts do not cover a server that accepts and then says nothing.
fn connect(server: &Server) -> Result<Box<dyn Connection>> {
    let (sender, receiver) = mpsc::channel();
    let server = server.clone();
    std::thread::Builder::new().spawn(move || {
        let connect: Connect = match server.dialect {
            Dialect::Postgres => postgres::connect,
            Dialect::MySql => mysql::connect,
        };
        _ = sender.send(connect(&server));
    })?;
    receiver.recv_timeout(CONNECT_TIMEOUT).map_err(|_| StoreError::TimedOut(CONNECT_TIMEOUT))?
}
