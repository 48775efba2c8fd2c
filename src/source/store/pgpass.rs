//! PostgreSQL's password file, which both libpq and the bot's driver read.

use crate::model::Server;
use crate::source::file;
use std::path::PathBuf;

fn path() -> Option<PathBuf> {
    if let Some(named) = std::env::var_os("PGPASSFILE") {
        return Some(named.into());
    }
    if cfg!(windows) {
        Some(dirs::config_dir()?.join("postgresql").join("pgpass.conf"))
    } else {
        Some(std::env::home_dir()?.join(".pgpass"))
    }
}

pub fn password(server: &Server) -> Option<String> {
    let path = path()?;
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
