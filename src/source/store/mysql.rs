use super::connection::{CONNECT_TIMEOUT, Connection, QUERY_TIMEOUT, authorities};
use super::{Cell, Record, Result, Sql, Visit};
use crate::model::{Server, Tls};
use crate::source::error::StoreError;
use base64::prelude::{BASE64_STANDARD, Engine};
use mysql::prelude::Queryable;
use mysql::{Conn, DriverError, OptsBuilder, Params, SslOpts, Value};
use rustls::pki_types::CertificateDer;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::Path;

pub(super) fn connect(server: &Server) -> Result<Box<dyn Connection>> {
    let is_socket = server.host.starts_with('/');
    let plain = OptsBuilder::new()
        .ip_or_hostname(Some(if is_socket { "localhost" } else { &server.host }))
        .tcp_port(server.port)
        .socket(is_socket.then_some(&server.host))
        .prefer_socket(false)
        .user(server.user.as_ref())
        .pass(server.password.as_ref())
        .db_name(server.database.as_ref())
        .init(vec!["SET NAMES utf8mb4"])
        .tcp_connect_timeout(Some(CONNECT_TIMEOUT))
        .read_timeout(Some(QUERY_TIMEOUT))
        .write_timeout(Some(QUERY_TIMEOUT));
    if server.tls == Tls::Off || is_socket {
        return Ok(Box::new(at_any_address(plain).map_err(plainly)?));
    }
    // The driver takes certificates only as files.
    let folder = crate::source::file::private_folder()?;
    let connection =
        match at_any_address(plain.clone().ssl_opts(tls_options(server, folder.path())?)) {
            Err(mysql::Error::DriverError(DriverError::TlsNotSupported))
                if server.tls == Tls::Prefer =>
            {
                at_any_address(plain)
            }
            other => other,
        };
    Ok(Box::new(connection.map_err(plainly)?))
}

fn tls_options(server: &Server, folder: &Path) -> Result<SslOpts> {
    let trusts_any = matches!(server.tls, Tls::Prefer | Tls::Require);
    let mut authorities = authorities(server)?;
    if trusts_any {
        // The driver wants an authority even when it checks nothing.
        authorities = crate::source::tls::usual_authorities();
    }
    let as_pem = |der: &CertificateDer| {
        format!(
            "-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n",
            BASE64_STANDARD.encode(der)
        )
    };
    let path = folder.join("authorities.pem");
    std::fs::write(&path, authorities.iter().map(as_pem).collect::<String>())?;
    let options = SslOpts::default().with_root_cert_path(Some(path));
    Ok(options
        .with_danger_accept_invalid_certs(trusts_any)
        .with_danger_skip_domain_validation(server.tls != Tls::Verify))
}

/// The driver tries only a name's first address, unless it is bound to a family of addresses.
fn at_any_address(options: OptsBuilder) -> mysql::Result<Conn> {
    let mut result = Conn::new(options.clone());
    for own in [IpAddr::from(Ipv4Addr::UNSPECIFIED), IpAddr::from(Ipv6Addr::UNSPECIFIED)] {
        if !is_unreachable(&result) {
            break;
        }
        let again = Conn::new(options.clone().bind_address(Some((own, 0))));
        if !is_unreachable(&again) {
            result = again;
        }
    }
    result
}

fn is_unreachable(result: &mysql::Result<Conn>) -> bool {
    matches!(result, Err(mysql::Error::DriverError(DriverError::CouldNotConnect(_))))
}

/// The driver wraps each cause in its variant's name and braces.
fn plainly(error: mysql::Error) -> StoreError {
    match error {
        mysql::Error::MySqlError(error) => StoreError::Driver(error.message),
        mysql::Error::IoError(error) => error.into(),
        mysql::Error::DriverError(error) => StoreError::Driver(error.to_string()),
        other => StoreError::Driver(other.to_string()),
    }
}

impl Sql for Conn {
    fn each(&mut self, sql: &str, parameter: Option<&str>, visit: Visit) -> Result<()> {
        let rows = self
            .exec_iter(sql, parameter.map_or(Params::Empty, |text| (text,).into()))
            .map_err(plainly)?;
        let columns: Vec<String> =
            rows.columns().as_ref().iter().map(|column| column.name_str().into_owned()).collect();
        for row in rows {
            let values = row.map_err(plainly)?.unwrap();
            let cells = values.iter().map(|value| match value {
                Value::Int(number) => Cell::Number(*number),
                Value::UInt(number) => Cell::Number(*number as i64),
                Value::Double(number) => Cell::Number(*number as i64),
                Value::Bytes(bytes) => Cell::Text(crate::source::file::utf8(bytes)),
                _ => Cell::Null,
            });
            visit(&Record { columns: &columns, cells: cells.collect() })?;
        }
        Ok(())
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        let query = "SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?";
        Ok(self.exec_first::<mysql::Row, _, _>(query, (name,)).map_err(plainly)?.is_some())
    }
}

impl Connection for Conn {
    fn execute(&mut self, sql: &str) -> Result<()> {
        self.query_drop(sql).map_err(plainly)
    }
}
