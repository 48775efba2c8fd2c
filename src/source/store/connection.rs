//! What the two database servers have in common.

use super::{Result, Sql};
use crate::model::Server;
use crate::source::file;
use std::time::Duration;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
pub const QUERY_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) trait Connection: Sql + Send {
    fn execute(&mut self, sql: &str) -> Result<()>;
}

/// The PEM text of the server's certificate authority, if one is given.
pub fn authority(server: &Server) -> Result<Option<String>> {
    let Some(given) = &server.authority else { return Ok(None) };
    if given.contains("-----BEGIN") {
        return Ok(Some(given.clone()));
    }
    Ok(Some(file::read_named(given.as_ref(), file::CONFIG_LIMIT)?))
}
