//! The one server that requests go to.

use crate::source::error::with_causes;
use crate::source::tls;
use crate::text::{Text, tr};
use hyper::Uri;
use reqwest::{Client, NoProxy, Proxy, redirect, retry};
use std::time::Duration;
use url::{Host, Url};

/// Both are those of Node's `fetch`, which the bot would have used.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

pub struct Upstream {
    pub(super) client: Client,
    address: Url,
    /// The system has no certificate authorities, so only the built-in ones vouch for it.
    pub has_only_built_in_roots: bool,
}

impl Upstream {
    /// `proxy` is used unless the upstream is on this machine, or `NO_PROXY` names it.
    pub fn new(address: Url, proxy: Option<&str>) -> Result<Self, Text> {
        let failed = |cause: String| {
            tr!(
                "cannot set up the connection to the upstream: {cause}",
                "无法建立到上游的连接：{cause}",
                cause = cause
            )
        };
        let authorities = tls::usual_authorities();
        let has_only_built_in_roots = address.scheme() == "https" && authorities.is_empty();
        let tls = tls::for_the_web(&authorities).map_err(|error| failed(error.to_string()))?;
        let mut builder = Client::builder()
            .tls_backend_preconfigured(tls)
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .http1_max_headers(super::MOST_HEADERS)
            .no_proxy();
        if let Some(url) = proxy.filter(|_| !Self::is_loopback(&address)) {
            let proxy = Proxy::all(url.trim())
                .map_err(|_| tr!("the proxy's address is no URL", "代理地址不是有效的 URL"))?;
            builder = builder.proxy(proxy.no_proxy(NoProxy::from_env()));
        }
        let client = builder.build().map_err(|error| failed(with_causes(&error)))?;
        Ok(Self { client, address, has_only_built_in_roots })
    }

    pub fn is_loopback(address: &Url) -> bool {
        match address.host() {
            Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
            Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_unspecified(),
            Some(Host::Ipv6(ip)) => ip.to_canonical().is_loopback() || ip.is_unspecified(),
            None => false,
        }
    }

    pub(super) fn origin(&self) -> String {
        self.address.origin().ascii_serialization()
    }

    /// Only the path and the query are taken from the request, so that it cannot name another host.
    pub(super) fn url_of(&self, target: &Uri) -> Url {
        let mut url = self.address.clone();
        url.set_path(target.path());
        url.set_query(target.query());
        url
    }
}
