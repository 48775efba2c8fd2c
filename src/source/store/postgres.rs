//! PostgreSQL: connecting as libpq does, and reading rows.

use super::connection::{
    CONNECT_TIMEOUT, Connection, QUERY_TIMEOUT, certificates, given_authorities, pem,
};
use super::sql::{Cell, Result, Sql, SqlRow, Visit};
use crate::model::{Server, Tls};
use crate::source::error::StoreError;
use crate::source::file;
use postgres::Client;
use postgres::config::SslMode;
use postgres::fallible_iterator::FallibleIterator;
use rustls::ClientConfig;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Map, Value};
use std::path::PathBuf;

pub(super) fn connect(server: &Server) -> Result<Box<dyn Connection>> {
    let mut config = postgres::Config::new();
    config.host(&server.host).port(server.port).application_name("zhin-inspect");
    config
        .connect_timeout(CONNECT_TIMEOUT)
        .tcp_user_timeout(QUERY_TIMEOUT)
        .keepalives_idle(QUERY_TIMEOUT);
    config.ssl_mode(match server.tls {
        Tls::Off => SslMode::Disable,
        Tls::Prefer => SslMode::Prefer,
        Tls::Require | Tls::VerifyAuthority | Tls::Verify => SslMode::Require,
    });
    if let Some(user) = &server.user {
        config.user(user);
    }
    if let Some(options) = &server.options {
        config.options(options);
    }
    if let Some(password) = server.password.clone().or_else(|| filed_password(server)) {
        config.password(password);
    }
    if let Some(database) = &server.database {
        config.dbname(database);
    }
    Ok(Box::new(
        config.connect(tokio_postgres_rustls::MakeRustlsConnect::new(tls_config(server)?))?,
    ))
}

fn tls_config(server: &Server) -> Result<ClientConfig> {
    let builder = crate::source::tls::for_postgres(server.tls, given_authorities(server)?)
        .map_err(StoreError::driver)?;
    let Some((certificate, key)) = &server.identity else {
        return Ok(builder.with_no_client_auth());
    };
    let key = PrivateKeyDer::from_pem_slice(pem(key)?.as_bytes()).map_err(StoreError::driver)?;
    builder.with_client_auth_cert(certificates(certificate)?, key).map_err(StoreError::driver)
}

impl Sql for Client {
    fn each(&mut self, sql: &str, parameter: Option<&str>, visit: Visit) -> Result<()> {
        // As JSON, every width of integer and every added column reads the same way.
        let sql = format!("SELECT row_to_json(r)::text FROM ({}) r", sql.replace('?', "$1"));
        let mut rows = self.query_raw(&sql, parameter)?;
        while let Some(row) = rows.next()? {
            let fields: Map<String, Value> =
                serde_json::from_str(row.try_get(0)?).map_err(StoreError::driver)?;
            let cells = fields.values().map(|value| match value {
                Value::Null => Cell::Null,
                Value::String(text) => Cell::Text(text.into()),
                other => other
                    .as_i64()
                    .map_or_else(|| Cell::Text(other.to_string().into()), Cell::Number),
            });
            visit(&SqlRow {
                columns: &fields.keys().cloned().collect::<Vec<_>>(),
                cells: cells.collect(),
            })?;
        }
        Ok(())
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        Ok(self.query_one("SELECT to_regclass($1::text) IS NOT NULL", &[&name])?.try_get(0)?)
    }
}

impl Connection for Client {
    fn execute(&mut self, sql: &str) -> Result<()> {
        Ok(self.batch_execute(sql)?)
    }
}

impl From<postgres::Error> for StoreError {
    fn from(error: postgres::Error) -> Self {
        Self::driver(error)
    }
}

fn password_file() -> Option<PathBuf> {
    if let Some(named) = std::env::var_os("PGPASSFILE") {
        return Some(named.into());
    }
    if cfg!(windows) {
        Some(dirs::config_dir()?.join("postgresql").join("pgpass.conf"))
    } else {
        Some(std::env::home_dir()?.join(".pgpass"))
    }
}

/// From the password file, which both libpq and the bot's driver read.
fn filed_password(server: &Server) -> Option<String> {
    let path = password_file()?;
    // Both pass over a file that others can read.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&path.metadata().ok()?) & 0o077 != 0 {
        return None;
    }
    let user = server.user.clone().or_else(|| std::env::var("USER").ok()).unwrap_or_default();
    let host = if server.host.starts_with('/') { "localhost" } else { &server.host };
    let wanted = [host, &server.port.to_string(), server.database.as_ref().unwrap_or(&user), &user];
    for line in file::read_named(&path, file::CONFIG_LIMIT).ok()?.lines() {
        let fields = fields(line);
        if fields.len() > wanted.len()
            && fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted)
        {
            return Some(fields[wanted.len()].clone());
        }
    }
    None
}

/// Colons part them, unless a backslash comes first.
fn fields(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.extend(characters.next()),
            other => field.push(other),
        }
    }
    fields.push(field);
    fields
}
