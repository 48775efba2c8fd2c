use super::connection::{CONNECT_TIMEOUT, Connection, QUERY_TIMEOUT, authority};
use super::{Cell, Record, Result, Sql, Visit};
use crate::model::{Server, Tls};
use crate::source::error::StoreError;
use postgres::Client;
use postgres::config::SslMode;
use postgres::fallible_iterator::FallibleIterator;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use serde_json::{Map, Value};
use std::sync::Arc;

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
        Tls::Require | Tls::Verify => SslMode::Require,
    });
    if let Some(user) = &server.user {
        config.user(user);
    }
    if let Some(password) = &server.password {
        config.password(password);
    }
    if let Some(database) = &server.database {
        config.dbname(database);
    }
    let mut client =
        config.connect(tokio_postgres_rustls::MakeRustlsConnect::new(tls_config(server)?))?;
    client.batch_execute(&format!("SET statement_timeout = {}", QUERY_TIMEOUT.as_millis()))?;
    Ok(Box::new(client))
}

fn tls_config(server: &Server) -> Result<ClientConfig> {
    #[expect(
        deprecated,
        reason = "the MySQL driver uses ring too, and the other provider needs CMake on some systems"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let algorithms = provider.signature_verification_algorithms;
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(StoreError::driver)?;
    if server.tls != Tls::Verify {
        return Ok(builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(AnyCertificate(algorithms)))
            .with_no_client_auth());
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match authority(server)? {
        Some(pem) => CertificateDer::pem_slice_iter(pem.as_bytes())
            .collect::<std::result::Result<_, _>>()
            .map_err(StoreError::driver)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

/// `sslmode=prefer` and `require` encrypt without asking who the server is, as libpq's do.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

type Signed = std::result::Result<HandshakeSignatureValid, rustls::Error>;

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> std::result::Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Signed {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Signed {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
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
            visit(&Record {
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
