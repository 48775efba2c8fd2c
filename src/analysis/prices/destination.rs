//! Where a call really went, and whether tokens are charged there.

use crate::model::{Receipt, Service, Snapshot, TappedPort, is_local_url};
use crate::rebuild::CallFacts;
use crate::zhin::endpoint;
use regex::Regex;
use std::borrow::Cow;
use std::sync::LazyLock;
use url::Url;

/// Ollama's and LM Studio's.
const RUNTIME_PORTS: [u16; 2] = [11434, 1234];
/// Those of vLLM, llama.cpp and SGLang, which gateways take as well.
const SHARED_PORTS: [u16; 3] = [8000, 8080, 30000];

/// A size, a tag or a file format, as in `deepseek-r1:8b`.
static NAMES_WEIGHTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)[-_:.x]\d+b\b|:latest|gguf|awq|gptq|mlx").expect("a fixed pattern")
});
/// Models that nobody can run at home.
static ONLY_HOSTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)(?:^|/)(?:claude|gpt-\d|o\d|gemini|grok)").expect("a fixed pattern")
});
/// The coding plans of Z.AI, Kimi, Alibaba and others; Codex; OpenCode Go; Ollama's cloud.
static PLAN_ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    let plans = r"coding[.-]|[^/]+(?:/api)?/coding(?:/|$)|chatgpt\.com/backend-api/codex|opencode\.ai/(?:zen|inference)/go(?:/|$)|ollama\.com/";
    Regex::new(&format!("^https://(?:{plans})")).expect("a fixed pattern")
});

/// How the host that a call went to charges for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Billing {
    ByToken,
    Local,
    Plan,
    /// It may be the user's own model, or a gateway to a paid one.
    Unknown,
}

#[derive(Default)]
pub(super) struct Destination {
    pub address: Option<Url>,
    /// The address is only the SDK's default.
    pub is_assumed: bool,
    /// Zhin's name for the provider family, or the catalog's driver.
    driver: String,
}

impl Destination {
    pub fn of(snapshot: &Snapshot, facts: &CallFacts, model: &str) -> Self {
        let configured =
            service_of(snapshot, facts, model).map(|service| Self::of_service(&service, snapshot));
        let configured = configured.unwrap_or_default();
        let ports = &snapshot.workspace.tapped_ports;
        let captured = facts
            .receipt
            .as_ref()
            .and_then(|receipt| captured_address(receipt, &configured, ports));
        let Some(address) = captured else { return configured };
        // The config may have changed since.
        let driver = if configured.is_at(&address) { configured.driver } else { String::new() };
        Self { address: Some(address), is_assumed: false, driver }
    }

    fn of_service(service: &Service, snapshot: &Snapshot) -> Self {
        let workspace = &snapshot.workspace;
        let written =
            endpoint::address(service, &workspace.config).and_then(|text| Url::parse(&text).ok());
        Self {
            address: written.map(|address| behind_tap(address, &workspace.tapped_ports)),
            is_assumed: endpoint::written_address(service).is_none(),
            driver: service.sdk.clone(),
        }
    }

    fn is_at(&self, address: &Url) -> bool {
        self.address.as_ref().is_some_and(|own| own.origin() == address.origin())
    }

    pub fn host(&self) -> Option<String> {
        self.address.as_ref()?.host_str().map(Into::into)
    }

    pub fn billing(&self, model: &str) -> Billing {
        let address = self.address.as_ref().map_or("", Url::as_str);
        if self.driver.ends_with("-subscription")
            || self.driver == "opencode-go"
            || PLAN_ADDRESS.is_match(address)
        {
            return Billing::Plan;
        }
        let is_nearby =
            is_local_url(address) || self.host().is_some_and(|host| is_private_name(&host));
        let port = self.address.as_ref().and_then(Url::port).filter(|_| is_nearby).unwrap_or(0);
        let is_runtime = self.driver == "ollama" || RUNTIME_PORTS.contains(&port);
        if is_runtime && model.ends_with("cloud") {
            Billing::Plan
        } else if ONLY_HOSTED.is_match(model) {
            Billing::ByToken
        } else if is_runtime || (is_nearby && NAMES_WEIGHTS.is_match(model)) {
            Billing::Local
        } else if SHARED_PORTS.contains(&port)
            || (address.is_empty() && NAMES_WEIGHTS.is_match(model))
        {
            Billing::Unknown
        } else {
            Billing::ByToken
        }
    }
}

/// The address with no more of its host than its price depends on.
pub fn anonymous_address(address: &Url) -> Url {
    let host = address.host_str().unwrap_or_default();
    let at = |host: &str| {
        let mut other = address.clone();
        _ = other.set_host(Some(host));
        other
    };
    if is_local_url(address.as_str()) || is_private_name(host) {
        return at("localhost");
    }
    let standing = |url: &Url| (super::table::lists_host(url), PLAN_ADDRESS.is_match(url.as_str()));
    // Some providers give each customer a name in their domain.
    let in_domain = format!("x.{}", host.split_once('.').unwrap_or_default().1);
    let mut vaguer = [at("relay.invalid"), at(&in_domain)].into_iter();
    vaguer.find(|other| standing(other) == standing(address)).unwrap_or_else(|| address.clone())
}

/// A container's name, or a container's name for its host.
fn is_private_name(host: &str) -> bool {
    !host.contains(['.', ':']) || host.ends_with(".internal")
}

/// The one that the record names, else the one that has the model.
fn service_of<'a>(
    snapshot: &'a Snapshot,
    facts: &CallFacts,
    model: &str,
) -> Option<Cow<'a, Service>> {
    let configured = &snapshot.workspace.config.services;
    if let Some(name) = &facts.service {
        let in_catalog =
            || snapshot.catalogs.iter().find_map(|catalog| catalog.service_with_id(name));
        let in_config = configured.iter().find(|service| service.name == *name);
        return in_config.map(Cow::Borrowed).or_else(|| in_catalog().map(Cow::Owned));
    }
    let listed = snapshot.catalogs.first().map(|catalog| catalog.services()).unwrap_or_default();
    let in_catalog = likeliest(&listed, model).cloned().map(Cow::Owned);
    in_catalog.or_else(|| likeliest(configured, model).map(Cow::Borrowed))
}

fn likeliest<'a>(services: &'a [Service], model: &str) -> Option<&'a Service> {
    let offering = services.iter().filter(|service| service.models.iter().any(|id| id == model));
    offering.min_by_key(|service| !service.is_default)
}

fn behind_tap(address: Url, ports: &[TappedPort]) -> Url {
    let may_be_tap =
        is_local_url(address.as_str()) || address.host_str().is_some_and(is_private_name);
    let tapped = ports.iter().find(|tapped| may_be_tap && Some(tapped.port) == address.port());
    tapped.map_or_else(|| address.clone(), |tapped| with_path(&tapped.upstream, address.path()))
}

fn with_path(upstream: &Url, path: &str) -> Url {
    let mut address = upstream.clone();
    address.set_path(path.split('?').next().unwrap_or_default());
    address
}

/// An older capture names no upstream. It went to one of those beside it that its path fits.
fn captured_address(
    receipt: &Receipt,
    configured: &Destination,
    ports: &[TappedPort],
) -> Option<Url> {
    if let Some(upstream) = &receipt.upstream {
        return Some(with_path(&Url::parse(upstream).ok()?, &receipt.path));
    }
    let beside =
        ports.iter().filter(|tapped| tapped.is_beside_captures).map(|tapped| &tapped.upstream);
    let fitting: Vec<&Url> =
        beside.filter(|upstream| receipt.path.starts_with(upstream.path())).collect();
    let first = fitting.first()?;
    let is_certain = fitting.iter().all(|upstream| upstream.origin() == first.origin());
    let upstream = fitting
        .iter()
        .find(|upstream| configured.is_at(upstream))
        .or(is_certain.then_some(first))?;
    Some(with_path(upstream, &receipt.path))
}
