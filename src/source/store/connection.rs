//! What the two database servers have in common.

use super::sql::{Result, Sql};
use crate::model::Server;
use crate::source::error::StoreError;
use crate::source::file;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use std::time::Duration;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
pub const QUERY_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) trait Connection: Sql + Send {
    fn execute(&mut self, sql: &str) -> Result<()>;
}

/// `given` is PEM text, or the path of a file that holds it.
pub fn pem(given: &str) -> Result<String> {
    if given.contains("-----BEGIN") {
        return Ok(given.into());
    }
    Ok(file::read_named(given.as_ref(), file::CONFIG_LIMIT)?)
}

pub fn certificates(given: &str) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_slice_iter(pem(given)?.as_bytes())
        .collect::<std::result::Result<_, _>>()
        .map_err(StoreError::driver)
}

/// Those that the user has named as the only signers of the server's certificate.
pub fn given_authorities(server: &Server) -> Result<Option<Vec<CertificateDer<'static>>>> {
    let given = server.authority.as_deref().filter(|_| server.tls.checks_signer());
    given.map(certificates).transpose()
}
