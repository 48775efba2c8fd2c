//! Where each port of `tap` leads. Once a config names `tap`, only `upstream-PORT.txt` still tells.

use super::captures::{default_folder, folder_of_every_bot};
use super::file::{self, CONFIG_LIMIT, names_in};
use crate::model::TappedPort;
use std::path::{Path, PathBuf};
use url::Url;

/// A port, and the upstream that it belongs to.
#[derive(Clone)]
pub struct Tie {
    pub port: u16,
    /// `None` if the file cannot be read, or holds no address.
    pub upstream: Option<Url>,
    pub file: PathBuf,
}

pub fn file_name(port: u16) -> String {
    format!("upstream-{port}.txt")
}

/// By rising port.
pub fn ties_in(folder: &Path) -> Vec<Tie> {
    let mut ties = Vec::new();
    // Whoever reads or writes captures there reports a folder that cannot be listed.
    for name in names_in(folder).unwrap_or_default() {
        let Some(port) = port_in(&name) else { continue };
        let file = folder.join(name);
        let bytes = file::read(&file, CONFIG_LIMIT).ok().flatten().unwrap_or_default();
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        ties.push(Tie { port, upstream: web_address(&text), file });
    }
    ties.sort_by_key(|tie| tie.port);
    ties
}

/// Ports belong to the machine, so the ties of this user's other bots count too.
pub fn ties_of_every_bot() -> Vec<Tie> {
    let Some(parent) = folder_of_every_bot() else { return Vec::new() };
    let folders = names_in(&parent).unwrap_or_default();
    folders.iter().flat_map(|name| ties_in(&parent.join(name))).collect()
}

/// Those noted beside `captures`, which is a file or a folder, and in the bot's usual folder.
pub fn tapped_ports(root: &Path, captures: Option<&Path>) -> Vec<TappedPort> {
    let usual = default_folder(root);
    let given = captures.and_then(|path| if path.is_file() { path.parent() } else { Some(path) });
    let mut ports = Vec::new();
    for (folder, is_beside_captures) in [(given, true), (usual.as_deref(), given.is_none())] {
        for Tie { port, upstream, .. } in folder.map(ties_in).unwrap_or_default() {
            ports.extend(upstream.map(|upstream| TappedPort {
                port,
                upstream,
                is_beside_captures,
            }));
        }
    }
    ports
}

fn port_in(name: &str) -> Option<u16> {
    name.strip_prefix("upstream-")?.strip_suffix(".txt")?.parse().ok()
}

/// Without credentials or a query: only what the bot gives is sent, and no key is printed.
pub fn web_address(text: &str) -> Option<Url> {
    let mut url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    url.set_username("").ok()?;
    url.set_password(None).ok()?;
    url.set_query(None);
    url.set_fragment(None);
    Some(url)
}
