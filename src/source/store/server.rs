//! A connection to a database server that comes back after it is lost.

use super::{Sql, mysql, postgres};
use crate::model::{Dialect, Server};
use crate::say::{Text, text, tr};
use crate::source::file;
use anyhow::Result;
use std::sync::mpsc;
use std::time::Duration;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
pub const QUERY_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) trait Connection: Sql + Send {
    fn execute(&mut self, sql: &str) -> Result<()>;
}

#[derive(Default)]
pub(super) struct Link(Option<Box<dyn Connection>>);

impl Link {
    pub fn read<T>(
        &mut self,
        server: &Server,
        query: &dyn Fn(&mut dyn Sql) -> Result<T>,
    ) -> Result<T, Text> {
        let mut attempt = |mut connection: Box<dyn Connection>| {
            connection.execute(match server.dialect {
                Dialect::Postgres => "START TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
                Dialect::MySql => "START TRANSACTION READ ONLY, WITH CONSISTENT SNAPSHOT",
            })?;
            let result = query(&mut *connection)?;
            connection.execute("ROLLBACK")?;
            anyhow::Ok((result, connection))
        };
        // A kept connection may have died since; only a fresh one's failure counts.
        let kept = self.0.take().and_then(|connection| attempt(connection).ok());
        let (result, connection) =
            kept.map_or_else(|| connect(server).and_then(&mut attempt), Ok).map_err(|error| {
                let name = Text::own(if server.dialect == Dialect::Postgres {
                    "PostgreSQL"
                } else {
                    "MySQL"
                });
                text!(
                    "{name} {host}:{port}: {cause}",
                    name = name,
                    host = server.host,
                    port = u32::from(server.port),
                    cause = Text::of_error(&error)
                )
            })?;
        self.0 = Some(connection);
        Ok(result)
    }
}

/// The drivers' own timeouts do not cover a server that accepts and then says nothing.
fn connect(server: &Server) -> Result<Box<dyn Connection>> {
    let (sender, receiver) = mpsc::channel();
    let server = server.clone();
    std::thread::Builder::new().spawn(move || {
        _ = sender.send(if server.dialect == Dialect::Postgres {
            postgres::connect(&server)
        } else {
            mysql::connect(&server)
        });
    })?;
    receiver.recv_timeout(CONNECT_TIMEOUT).map_err(|_| {
        tr!(
            "timed out: no answer within {n} s",
            "连接超时：{n} 秒内没有响应",
            n = CONNECT_TIMEOUT.as_secs()
        )
    })?
}

/// The PEM text of the server's certificate authority, if one is given.
pub fn authority(server: &Server) -> Result<Option<String>> {
    let text = |given: &String| match given.contains("-----BEGIN") {
        true => Ok(given.clone()),
        false => file::read_named(given.as_ref(), file::CONFIG_LIMIT),
    };
    Ok(server.authority.as_ref().map(text).transpose()?)
}
