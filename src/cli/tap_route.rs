//! Where `tap` forwards to. It carries keys, so any doubt is a refusal.

use super::tap_providers::{Environment, Provider, Routing};
use crate::model::Workspace;
use crate::source::ports::web_address;
use crate::source::secrets::{is_env_file, is_example_file};
use crate::text::{Text, text, tr};
use url::Url;

pub struct Route<'a> {
    /// Without credentials or a query.
    pub upstream: Url,
    /// `None` if no provider of the bot is known to have that upstream.
    pub provider: Option<&'a Provider>,
}

/// `given` is the value of `--upstream`.
pub fn route<'a>(
    given: Option<&str>,
    settings: &'a [Environment],
    workspace: &Workspace,
) -> Result<Route<'a>, Text> {
    if let Some(upstream) = given.and_then(web_address) {
        let providers = settings.iter().flat_map(|setting| &setting.providers);
        let at_host: Vec<&Provider> =
            providers.filter(|provider| provider.is_at(&upstream)).collect();
        let exact = at_host.iter().find(|provider| provider.upstream() == Some(&upstream));
        return Ok(Route { provider: exact.or(at_host.first()).copied(), upstream });
    }
    let providers = &settings[0].providers;
    if workspace.config_is_broken {
        return Err(in_doubt(tr!("the config cannot be read", "无法读取配置")));
    }
    let provider = chosen(given, providers).ok_or_else(|| choices(providers))?;
    if let Some(cause) = doubt_of(provider, workspace) {
        return Err(in_doubt(cause));
    }
    for setting in &settings[1..] {
        let other = chosen(given, &setting.providers);
        if other.map(|other| &other.reach) != Some(&provider.reach) {
            return Err(in_doubt(disagreement(provider, other, setting)));
        }
    }
    let upstream = provider.upstream().ok_or_else(|| choices(providers))?;
    Ok(Route { upstream: upstream.clone(), provider: Some(provider) })
}

fn chosen<'a>(name: Option<&str>, providers: &'a [Provider]) -> Option<&'a Provider> {
    providers.iter().find(|provider| match name {
        Some(name) => provider.service.name == name,
        None => provider.service.is_default || providers.len() == 1,
    })
}

fn doubt_of(provider: &Provider, workspace: &Workspace) -> Option<Text> {
    let name = &provider.service.name;
    match &provider.reach {
        Routing::Unexpanded => Some(tr!(
            "the address of {name} names a variable that is not set here; --environment chooses an .env file",
            "{name} 的地址引用了此处未设置的变量；可用 --environment 选择 .env 文件",
            name = name
        )),
        Routing::Orphan(address) => Some(tr!(
            "{name} has the address {address}, which looks like that of tap, and nothing tells where it led",
            "{name} 的地址 {address} 像是 tap 自己的，但无从得知它原先通向哪里",
            name = name,
            address = address.as_str()
        )),
        _ if provider.takes_a_variable() => {
            let mut unread = workspace.unreadable.iter().map(|file| &file.path);
            let file = unread.find(|file| is_env_file(file) && !is_example_file(file))?;
            Some(tr!(
                "{file} cannot be read, and may set the address of {name}",
                "无法读取 {file}，而它可能设置了 {name} 的地址",
                file = file,
                name = name
            ))
        }
        _ => None,
    }
}

fn disagreement(provider: &Provider, other: Option<&Provider>, setting: &Environment) -> Text {
    let place = |provider: Option<&Provider>| match provider.and_then(Provider::upstream) {
        Some(upstream) => text!("{upstream}", upstream = upstream.as_str()),
        None => tr!("an unknown address", "未知地址"),
    };
    tr!(
        "the calls go to {one}, but {setting} to {other}; --environment chooses an .env file",
        "调用发往 {one}，但{setting} 则发往 {other}；可用 --environment 选择 .env 文件",
        one = place(Some(provider)),
        setting = setting.label,
        other = place(other)
    )
}

fn request() -> Text {
    tr!(
        "say where to forward to, as in --upstream https://host/v1",
        "请指定转发目标，例如 --upstream https://host/v1"
    )
}

fn in_doubt(cause: Text) -> Text {
    tr!(
        "the upstream is in doubt: {cause}. So that no key goes to the wrong host, {request}",
        "无法确定上游：{cause}。为免密钥发往错误的主机，{request}",
        cause = cause,
        request = request()
    )
}

fn choices(providers: &[Provider]) -> Text {
    let named = |provider: &Provider| {
        Some(text!(
            "--upstream {name} ({url})",
            name = provider.service.name,
            url = provider.upstream()?.as_str()
        ))
    };
    let known: Vec<Text> = providers.iter().filter_map(named).collect();
    if known.is_empty() {
        return request();
    }
    tr!(
        "{request}, or choose a provider: {known}",
        "{request}，或选择一个提供商：{known}",
        request = request(),
        known = Text::join(known, ", ")
    )
}
