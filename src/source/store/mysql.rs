//! MySQL and MariaDB. The driver is asynchronous, since only that one can trust a given `ca` alone.

use super::connection::{Connection, QUERY_TIMEOUT, given_authorities, pem};
use super::sql::{Cell, Result, Sql, SqlRow, Visit};
use crate::model::{Server, Tls};
use crate::source::error::StoreError;
use crate::source::tls::usual_authorities;
use mysql_async::prelude::Queryable;
use mysql_async::{ClientIdentity, Conn, DriverError, Error, OptsBuilder, Params, SslOpts, Value};
use std::time::Duration;
use tokio::runtime::Runtime;

const FAREWELL: Duration = Duration::from_millis(200);
/// Told to pass over the host's name, the driver still does so only for an error that holds this
/// word. rustls's error now holds it only by quoting it as the name that was asked for.
const ANY_NAME: &str = "NotValidForName";

struct MySql {
    connection: Option<Conn>,
    runtime: Runtime,
}

/// A connection that is only dropped leaves a warning in the server's log.
impl Drop for MySql {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take() {
            _ = self
                .runtime
                .block_on(async { tokio::time::timeout(FAREWELL, connection.disconnect()).await });
        }
    }
}

impl MySql {
    fn parts(&mut self) -> (&mut Conn, &Runtime) {
        (self.connection.as_mut().expect("taken only when dropped"), &self.runtime)
    }
}

pub(super) fn connect(server: &Server) -> Result<Box<dyn Connection>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let is_socket = server.host.starts_with('/');
    let plain = OptsBuilder::default()
        .ip_or_hostname(if is_socket { "localhost" } else { &server.host })
        .tcp_port(server.port)
        .socket(is_socket.then_some(&server.host))
        .prefer_socket(false)
        .user(server.user.as_ref())
        .pass(server.password.as_ref())
        .db_name(server.database.as_ref())
        .init(vec!["SET NAMES utf8mb4"]);
    let tls = if server.tls == Tls::Off || is_socket { None } else { Some(tls_options(server)?) };
    let connection = wait(&runtime, async {
        match Conn::new(plain.clone().ssl_opts(tls.clone())).await {
            Err(Error::Driver(DriverError::NoClientSslFlagFromServer))
                if server.tls == Tls::Prefer =>
            {
                Conn::new(plain).await
            }
            Err(error)
                if server.tls == Tls::VerifyAuthority
                    && error.to_string().contains("not valid for name") =>
            {
                let tls = tls.map(|tls| tls.with_danger_tls_hostname_override(Some(ANY_NAME)));
                Conn::new(plain.ssl_opts(tls)).await
            }
            other => other,
        }
    })?;
    Ok(Box::new(MySql { connection: Some(connection), runtime }))
}

fn tls_options(server: &Server) -> Result<SslOpts> {
    let given = given_authorities(server)?;
    let mut options = SslOpts::default()
        .with_disable_built_in_roots(given.is_some())
        .with_danger_accept_invalid_certs(!server.tls.checks_signer())
        .with_danger_skip_domain_validation(server.tls != Tls::Verify);
    if server.tls.checks_signer() {
        let authorities = given.unwrap_or_else(usual_authorities);
        options =
            options.with_root_certs(authorities.iter().map(|der| der.to_vec().into()).collect());
    }
    if let Some((certificate, key)) = &server.identity {
        let identity = ClientIdentity::new(
            pem(certificate)?.into_bytes().into(),
            pem(key)?.into_bytes().into(),
        );
        options = options.with_client_identity(Some(identity));
    }
    Ok(options)
}

fn wait<T>(runtime: &Runtime, work: impl Future<Output = mysql_async::Result<T>>) -> Result<T> {
    match runtime.block_on(async { tokio::time::timeout(QUERY_TIMEOUT, work).await }) {
        Ok(Ok(result)) => Ok(result),
        Ok(Err(Error::Server(error))) => Err(StoreError::Driver(error.message)),
        Ok(Err(error)) => Err(innermost_cause(&error)),
        Err(_) => Err(StoreError::TimedOut(QUERY_TIMEOUT)),
    }
}

/// Each of the driver's layers repeats the message of the one below.
fn innermost_cause(error: &dyn std::error::Error) -> StoreError {
    match error.source() {
        Some(cause) => innermost_cause(cause),
        None => StoreError::Driver(error.to_string()),
    }
}

impl Sql for MySql {
    fn each(&mut self, sql: &str, parameter: Option<&str>, visit: Visit) -> Result<()> {
        let parameters = parameter.map_or(Params::Empty, |text| (text,).into());
        let (connection, runtime) = self.parts();
        let mut rows = wait(runtime, connection.exec_iter(sql, parameters))?;
        let columns: Vec<String> =
            rows.columns_ref().iter().map(|column| column.name_str().into_owned()).collect();
        while let Some(row) = wait(runtime, rows.next())? {
            let values = row.unwrap();
            let cells = values.iter().map(|value| match value {
                Value::Int(number) => Cell::Number(*number),
                Value::UInt(number) => Cell::Number(*number as i64),
                Value::Double(number) => Cell::Number(*number as i64),
                Value::Bytes(bytes) => Cell::Text(crate::source::file::utf8(bytes)),
                _ => Cell::Null,
            });
            visit(&SqlRow { columns: &columns, cells: cells.collect() })?;
        }
        Ok(())
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        let query = "SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?";
        let (connection, runtime) = self.parts();
        let found: Option<mysql_async::Row> = wait(runtime, connection.exec_first(query, (name,)))?;
        Ok(found.is_some())
    }
}

impl Connection for MySql {
    fn execute(&mut self, sql: &str) -> Result<()> {
        let (connection, runtime) = self.parts();
        wait(runtime, connection.query_drop(sql))
    }
}

/// No test's server can show a certificate of a public authority.
#[test]
fn a_given_authority_turns_the_drivers_own_off() {
    let authority = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap().cert.pem();
    let settings = serde_json::json!({"database": {"dialect": "mysql", "ssl": {"ca": authority}}});
    let database = super::address::from_config(&settings, "".as_ref(), &|_| None);
    let Some(crate::model::Database::Server(server)) = database else { panic!("no server") };
    let options = tls_options(&server).unwrap();
    assert!(options.disable_built_in_roots() && !options.accept_invalid_certs());
    assert_eq!(options.root_certs().len(), 1);
}
