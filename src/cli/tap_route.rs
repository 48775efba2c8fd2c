//! Where `tap` listens and where it forwards to, from the flags or else from the bot's providers.

use super::args::TapFlags;
use crate::model::Service;
use crate::tap::{Journal, Upstream};
use crate::text::{Text, public, text, tr};
use crate::zhin::endpoint;
use std::net::TcpListener;
use url::Url;

/// It is fixed, so that the bot's config stays right from one start to the next.
const DEFAULT_PORT: u16 = 18790;

pub struct Route {
    pub listener: TcpListener,
    /// Without credentials or a query.
    pub upstream: Url,
    /// `None` if no provider of the bot has that upstream.
    pub service: Option<Service>,
}

/// A provider, and where its calls end up.
struct Candidate {
    service: Service,
    upstream: Option<Url>,
    /// Its address is already that of `tap` on this port.
    tapped_at: Option<u16>,
}

impl Candidate {
    fn of(service: Service, journal: &Journal) -> Self {
        let address = endpoint::address(&service).and_then(|address| parse(&address));
        let port =
            address.as_ref().filter(|address| Upstream::is_loopback(address)).and_then(Url::port);
        let remembered = port.and_then(|port| parse(&journal.upstream_of(port)?));
        Self {
            service,
            tapped_at: port.filter(|_| remembered.is_some()),
            upstream: remembered.or(address),
        }
    }
}

fn parse(address: &str) -> Option<Url> {
    let mut url =
        Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    // Only what the bot gives is sent, and no key is printed.
    url.set_username("").ok()?;
    url.set_password(None).ok()?;
    url.set_query(None);
    url.set_fragment(None);
    Some(url)
}

pub fn route(flags: &TapFlags, services: Vec<Service>, journal: &Journal) -> Result<Route, Text> {
    let candidates: Vec<Candidate> =
        services.into_iter().map(|service| Candidate::of(service, journal)).collect();
    let given = flags.upstream.as_deref().and_then(parse);
    let chosen = match (&given, &flags.upstream) {
        (Some(given), _) => candidates.iter().find(|candidate| {
            candidate.upstream.as_ref().is_some_and(|own| own.origin() == given.origin())
        }),
        (None, Some(name)) => candidates.iter().find(|candidate| candidate.service.name == *name),
        (None, None) => candidates
            .iter()
            .find(|candidate| candidate.service.is_default || candidates.len() == 1),
    };
    let Some(upstream) = given.or_else(|| chosen?.upstream.clone()) else {
        return Err(choices(&candidates));
    };

    let default_port = chosen.and_then(|candidate| candidate.tapped_at).unwrap_or(DEFAULT_PORT);
    let mut address = flags.listen.clone().unwrap_or_else(|| default_port.to_string());
    if address.parse::<u16>().is_ok() {
        address = format!("127.0.0.1:{address}");
    }
    let listener = TcpListener::bind(&address).map_err(|error| {
        tr!(
            "cannot listen on {address}: {error}; --listen chooses another address",
            "无法监听 {address}：{error}；可用 --listen 另选地址",
            address = public(&address),
            error = error
        )
    })?;
    if Upstream::is_loopback(&upstream)
        && upstream.port_or_known_default() == listener.local_addr().ok().map(|own| own.port())
    {
        return Err(tr!(
            "the upstream is the address of tap itself; give the provider's own with --upstream",
            "上游地址就是 tap 自己；请用 --upstream 给出提供商的地址"
        ));
    }
    Ok(Route { listener, upstream, service: chosen.map(|candidate| candidate.service.clone()) })
}

fn choices(candidates: &[Candidate]) -> Text {
    let request = tr!(
        "say where to forward to, as in --upstream https://host/v1",
        "请指定转发目标，例如 --upstream https://host/v1"
    );
    let named = |candidate: &Candidate| {
        Some(text!(
            "--upstream {name} ({url})",
            name = candidate.service.name,
            url = candidate.upstream.as_ref()?.as_str()
        ))
    };
    let known: Vec<Text> = candidates.iter().filter_map(named).collect();
    if known.is_empty() {
        return request;
    }
    tr!(
        "{request}, or choose a provider: {known}",
        "{request}，或选择一个提供商：{known}",
        request = request,
        known = Text::join(known, ", ")
    )
}
