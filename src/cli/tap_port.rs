//! Where `tap` listens. A bot sends its key to a port, so a port only ever leads to one host.

use super::tap_providers::{Environment, PORTS, Provider, Routing, Ties};
use super::tap_route::Route;
use crate::tap::Upstream;
use crate::text::{Text, public, tr};
use std::net::TcpListener;

/// How often the system is asked for a port, under `--listen 0`.
const DRAWS: usize = 16;

pub struct Ports<'a> {
    pub route: &'a Route<'a>,
    pub settings: &'a [Environment],
    pub ties: &'a Ties,
}

impl Ports<'_> {
    /// `given` is the value of `--listen`.
    pub fn listen(&self, given: Option<&str>) -> Result<TcpListener, Text> {
        if let Some(given) = given {
            let is_any = given.rsplit(':').next() == Some("0");
            return self.first_usable(vec![given.into(); if is_any { DRAWS } else { 1 }]);
        }
        if let Some(port) = self.port_in_config()? {
            return self.first_usable(vec![port.to_string()]);
        }
        let own = self.ties.own.iter();
        let remembered = own
            .filter(|tie| tie.upstream.as_ref() == Some(&self.route.upstream))
            .map(|tie| tie.port);
        let untied = PORTS.filter(|&port| self.ties.all.iter().all(|tie| tie.port != port));
        let unnamed = |&port: &u16| self.providers().all(|provider| provider.port != Some(port));
        self.first_usable(
            remembered.chain(untied).filter(unnamed).map(|port| port.to_string()).collect(),
        )
    }

    /// The provider that the calls at `port` come from.
    pub fn provider_at(&self, port: u16) -> Option<&Provider> {
        self.route
            .provider
            .or_else(|| self.providers().find(|provider| provider.port == Some(port)))
    }

    fn providers(&self) -> impl Iterator<Item = &Provider> {
        self.settings.iter().flat_map(|setting| &setting.providers)
    }

    /// The port at which the bot already looks for this upstream.
    fn port_in_config(&self) -> Result<Option<u16>, Text> {
        if let Some(provider) = self.route.provider {
            return Ok(provider.port.filter(|_| matches!(provider.reach, Routing::Tapped(_))));
        }
        let providers = &self.settings[0].providers;
        let is_orphan = |provider: &&Provider| matches!(provider.reach, Routing::Orphan(_));
        match providers.iter().find(is_orphan) {
            Some(Provider { service, port: Some(port), .. }) if providers.len() > 1 => Err(tr!(
                "{name} is sent to port {port}, and nothing tells where that led. If this is its upstream, add --listen {port}; otherwise give --listen another port",
                "{name} 指向端口 {port}，但无从得知该端口原先通向哪里。若这就是它的上游，请加上 --listen {port}；否则请用 --listen 另选端口",
                name = service.name,
                port = u32::from(*port)
            )),
            orphan => Ok(orphan.and_then(|orphan| orphan.port)),
        }
    }

    fn first_usable(&self, addresses: Vec<String>) -> Result<TcpListener, Text> {
        let mut refusal = tr!("none of the usual ports is free", "常用端口都已被占用");
        for address in addresses {
            match self.usable(address) {
                Ok(listener) => return Ok(listener),
                Err(cause) => refusal = cause,
            }
        }
        Err(tr!(
            "{refusal}; --listen chooses another address",
            "{refusal}；可用 --listen 另选地址",
            refusal = refusal
        ))
    }

    /// A listener that is dropped has accepted nothing.
    fn usable(&self, mut address: String) -> Result<TcpListener, Text> {
        if address.parse::<u16>().is_ok() {
            address = format!("127.0.0.1:{address}");
        }
        let cannot_listen = |error: std::io::Error| {
            tr!(
                "cannot listen on {address}: {error}",
                "无法监听 {address}：{error}",
                address = public(&address),
                error = error
            )
        };
        let listener = TcpListener::bind(&address).map_err(cannot_listen)?;
        let port = listener.local_addr().map_err(cannot_listen)?.port();
        self.check_no_loop(port)?;
        self.check_providers(port)?;
        self.check_ties(port)?;
        Ok(listener)
    }

    fn check_no_loop(&self, port: u16) -> Result<(), Text> {
        let upstream = &self.route.upstream;
        if Upstream::is_loopback(upstream) && upstream.port_or_known_default() == Some(port) {
            return Err(tr!(
                "the upstream is the address of tap itself; give the provider's own with --upstream",
                "上游地址就是 tap 自己；请用 --upstream 给出提供商的地址"
            ));
        }
        Ok(())
    }

    fn check_providers(&self, port: u16) -> Result<(), Text> {
        // An address that is no provider's, given for this port, is the upstream of whoever names the port.
        let adopts = self.route.provider.is_none();
        let is_served = |provider: &&Provider| match provider.reach {
            Routing::Tapped(_) => provider.is_at(&self.route.upstream),
            _ => adopts,
        };
        let mut at_port = self.providers().filter(|provider| provider.port == Some(port));
        let Some(other) = at_port.find(|provider| !is_served(provider)) else { return Ok(()) };
        Err(tr!(
            "the bot sends the key and the chats of {name} to port {port}, and they must not reach {upstream}. Put its own address back first",
            "机器人会把 {name} 的密钥和聊天发到端口 {port}，它们不应到达 {upstream}。请先改回它自己的地址",
            name = other.service.name,
            port = u32::from(port),
            upstream = self.route.upstream.as_str()
        ))
    }

    fn check_ties(&self, port: u16) -> Result<(), Text> {
        let origin = self.route.upstream.origin();
        let mut others = Vec::from_iter(self.ties.all.iter().filter(|tie| tie.port == port));
        others
            .retain(|tie| tie.upstream.as_ref().is_none_or(|upstream| upstream.origin() != origin));
        let Some(first) = others.first() else { return Ok(()) };
        let owner = match &first.upstream {
            Some(upstream) => crate::text::shown(upstream.as_str()),
            None => tr!("an address that cannot be read", "一个无法读取的地址"),
        };
        Err(tr!(
            "port {port} belongs to {owner}, and a bot may still send its key there. If none does, delete {files}",
            "端口 {port} 属于 {owner}，可能仍有机器人把密钥发到那里。若已没有，请删除 {files}",
            port = u32::from(port),
            owner = owner,
            files = Text::join(others.iter().map(|tie| &tie.file), ", ")
        ))
    }
}
