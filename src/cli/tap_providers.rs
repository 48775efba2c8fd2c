//! The bot's providers, and where the calls of each end up.

use crate::model::{Config, Expansion, Service, Snapshot};
use crate::source::file::names_in;
use crate::source::ports::{Tie, ties_in, ties_of_every_bot, web_address};
use crate::source::secrets::is_example_file;
use crate::source::workspace::read_workspace;
use crate::tap::Upstream;
use crate::text::{Text, tr};
use crate::zhin::endpoint;
use std::ops::Range;
use std::path::PathBuf;
use url::Url;

/// Each provider gets one of these, and keeps it.
pub const PORTS: Range<u16> = 18790..18890;

/// The remembered pairs of a port and the one host that it leads to.
pub struct Ties {
    /// Only these say where this bot's providers are.
    pub own: Vec<Tie>,
    pub all: Vec<Tie>,
}

impl Ties {
    pub fn read(own_folders: &[PathBuf]) -> Self {
        let own: Vec<Tie> = own_folders.iter().flat_map(|folder| ties_in(folder)).collect();
        let mut all = ties_of_every_bot();
        all.retain(|tie| own.iter().all(|known| known.file != tie.file));
        all.extend(own.iter().cloned());
        Self { own, all }
    }
}

/// Whether a provider's address leads to it directly or through `tap`.
#[derive(PartialEq)]
pub enum Routing {
    /// Its address is the provider's own.
    Direct(Url),
    /// Its address is that of `tap`, which remembers this upstream.
    Tapped(Url),
    /// Its address looks like that of `tap`, and nothing tells where it led.
    Orphan(Url),
    /// It names a variable that is not set.
    Unexpanded,
    Unknown,
}

pub struct Provider {
    pub service: Service,
    pub reach: Routing,
    /// The port in its address, if that may be a port of this machine.
    pub port: Option<u16>,
}

impl Provider {
    fn of(service: Service, config: &Config, ties: &Ties) -> Self {
        let address = endpoint::address(&service, config).and_then(|text| web_address(&text));
        let port = address.as_ref().and_then(|address| port_of_this_machine(address, ties));
        let reach = match address {
            _ if service.expansion == Expansion::Incomplete => Routing::Unexpanded,
            Some(address) => reach_of(address, port, ties),
            None => Routing::Unknown,
        };
        Self { service, reach, port }
    }

    pub fn upstream(&self) -> Option<&Url> {
        match &self.reach {
            Routing::Direct(upstream) | Routing::Tapped(upstream) => Some(upstream),
            _ => None,
        }
    }

    /// Its key and its chats are meant for the server of `address`.
    pub fn is_at(&self, address: &Url) -> bool {
        match &self.reach {
            Routing::Direct(own) | Routing::Tapped(own) | Routing::Orphan(own) => {
                own.origin() == address.origin()
            }
            _ => false,
        }
    }

    pub fn takes_a_variable(&self) -> bool {
        self.service.expansion != Expansion::Literal
            || endpoint::address_variable(&self.service).is_some()
    }
}

fn is_port_of_tap(port: u16, ties: &Ties) -> bool {
    PORTS.contains(&port) || ties.all.iter().any(|tie| tie.port == port)
}

/// A bot in a container knows this machine by another name.
fn port_of_this_machine(address: &Url, ties: &Ties) -> Option<u16> {
    if Upstream::is_loopback(address) {
        return address.port_or_known_default();
    }
    address.port().filter(|&port| address.scheme() == "http" && is_port_of_tap(port, ties))
}

fn reach_of(address: Url, port: Option<u16>, ties: &Ties) -> Routing {
    let Some(port) = port.filter(|&port| is_port_of_tap(port, ties)) else {
        return Routing::Direct(address);
    };
    let remembered =
        ties.own.iter().find(|tie| tie.port == port).and_then(|tie| tie.upstream.clone());
    match remembered {
        Some(mut upstream) if Upstream::is_loopback(&address) => {
            upstream.set_path(address.path());
            Routing::Tapped(upstream)
        }
        _ => Routing::Orphan(address),
    }
}

/// The providers under one choice of `.env` files.
pub struct Environment {
    /// What selects it, for a message.
    pub label: Text,
    pub providers: Vec<Provider>,
}

/// The setting that was read, then each other that the bot may be started with.
pub fn settings(snapshot: &Snapshot, environment: Option<&str>, ties: &Ties) -> Vec<Environment> {
    let workspace = &snapshot.workspace;
    let setting = |label: Text, config: &Config| {
        let listed =
            snapshot.catalogs.first().map(|catalog| catalog.services()).unwrap_or_default();
        let services = if listed.is_empty() { config.services.clone() } else { listed };
        let providers = services.into_iter().map(|service| Provider::of(service, config, ties));
        Environment { label, providers: providers.collect() }
    };
    let mut settings = vec![setting(tr!("as read", "当前读到的"), &workspace.config)];

    let mut in_shell = workspace.config.clone();
    for (name, address) in &mut in_shell.address_variables {
        if let Some(exported) = std::env::var(name).ok().filter(|text| !text.trim().is_empty()) {
            *address = exported;
        }
    }
    settings.push(setting(tr!("with this shell's variables", "按当前 shell 的变量"), &in_shell));

    if environment.is_some() {
        return settings;
    }
    // Reading the workspace reports a folder that cannot be listed.
    for file in names_in(&workspace.root).unwrap_or_default() {
        let name = if file == ".env" { Some("development") } else { file.strip_prefix(".env.") };
        if let Some(name) = name.filter(|_| !is_example_file(&file)) {
            let config = read_workspace(&workspace.root, name, None).config;
            settings.push(setting(tr!("with {file}", "按 {file}", file = file), &config));
        }
    }
    settings
}
