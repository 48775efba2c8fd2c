//! What `tap` prints: how to set the bot up, and a line for each call.

use crate::analysis::prices::Pricing;
use crate::model::{Basis, Cost, ProviderCount, Service, local_time};
use crate::render::doc::{Doc, Line, Tone, line};
use crate::text::{Text, percent, public, shown, text, tr};
use crate::zhin::endpoint;
use jiff::tz::TimeZone;
use std::path::PathBuf;

/// What the user must be told to send the bot's calls through `tap`.
pub struct Setup {
    pub base_url: String,
    pub upstream: String,
    pub service: Option<Service>,
    pub config_file: Option<String>,
    pub folder: PathBuf,
    /// `None` if nothing is deleted for its age.
    pub days: Option<usize>,
    pub mebibytes: usize,
}

pub fn instructions(setup: &Setup) -> Doc {
    let unnamed = Service { sdk: "openai-compatible".into(), ..Service::default() };
    let service = setup.service.as_ref().unwrap_or(&unnamed);
    let key = Text::own(endpoint::address_key(service));
    let base_url = public(&setup.base_url);
    let mut doc = vec![
        line(
            Tone::Heading,
            tr!(
                "Listening at {own} and forwarding to {upstream}",
                "正在监听 {own} 并转发到 {upstream}",
                own = base_url,
                upstream = setup.upstream
            ),
        ),
        Line::default(),
    ];

    let written = endpoint::written_address(service).map(|address| address.trim_end_matches('/'));
    let is_set_up = written == Some(&setup.base_url);
    let place = place(setup);
    let step = if is_set_up {
        tr!(
            "The bot is set up for it. Keep this in {place}:",
            "机器人已指向它。请在 {place} 中保留：",
            place = place
        )
    } else {
        tr!(
            "Set this in {place}, and restart the bot:",
            "请在 {place} 中这样设置，然后重启机器人：",
            place = place
        )
    };
    doc.push(line(Tone::Plain, step));
    doc.push(line(Tone::JsonString, text!("{key}: {url}", key = key, url = base_url)).indent(4));
    let pinned = endpoint::defaults_to_pin(service, &setup.upstream);
    if !pinned.is_empty() {
        let reason = if setup.service.is_some() {
            tr!(
                "# Zhin takes these from the address; they keep the requests the same",
                "# Zhin 原本根据地址决定这些设置；写明后请求才保持不变"
            )
        } else {
            tr!(
                "# with sdk: openai-compatible, these keep the requests the same",
                "# 若 sdk 为 openai-compatible，写明这些设置后请求才保持不变"
            )
        };
        doc.push(line(Tone::Dim, reason).indent(4));
        doc.extend(
            pinned.into_iter().map(|setting| line(Tone::JsonString, Text::own(setting)).indent(4)),
        );
    }
    let proxy = tr!(
        "Start the bot without HTTP_PROXY and HTTPS_PROXY: Zhin would use them for this address too.",
        "启动机器人时不要设置 HTTP_PROXY 和 HTTPS_PROXY：Zhin 对这个地址也会使用它们。"
    );
    doc.extend([
        line(Tone::Plain, tr!("To undo it, {undo}.", "撤销：{undo}。", undo = undo(setup))),
        line(Tone::Dim, proxy),
        line(Tone::Dim, kept(setup)),
        Line::default(),
    ]);
    doc
}

fn place(setup: &Setup) -> Text {
    match (&setup.service, &setup.config_file) {
        (Some(service), _) if service.is_in_catalog => tr!(
            "the options of the service {name}, in Zhin's model settings",
            "Zhin 模型设置中服务 {name} 的选项",
            name = service.name
        ),
        (Some(service), Some(file)) => tr!(
            "ai.providers.{name} in {file}",
            "{file} 的 ai.providers.{name}",
            name = service.name,
            file = file
        ),
        _ => tr!("the provider's settings", "提供商的设置"),
    }
}

fn undo(setup: &Setup) -> Text {
    let key = Text::own(setup.service.as_ref().map_or("baseUrl", endpoint::address_key));
    let had_none = |service: &Service| endpoint::written_address(service).is_none();
    if setup.service.as_ref().is_some_and(had_none) {
        return tr!(
            "remove {key}, so that calls go straight to {upstream}, and restart the bot",
            "删去 {key}，让调用直接发往 {upstream}，再重启机器人",
            key = key,
            upstream = setup.upstream
        );
    }
    tr!(
        "set {key} back to {upstream} and restart the bot",
        "把 {key} 改回 {upstream} 再重启机器人",
        key = key,
        upstream = setup.upstream
    )
}

fn kept(setup: &Setup) -> Text {
    let time = match setup.days {
        Some(days) => tr!("for {days} days", "保留 {days} 天", days = days),
        None => tr!("until --keep-days sets a limit", "在 --keep-days 设定期限之前一直保留"),
    };
    tr!(
        "Captures go to {folder}, and are kept {time}, up to {size} MiB. Ctrl-C stops.",
        "抓包记录存放在 {folder}，{time}，最多 {size} MiB。按 Ctrl-C 停止。",
        folder = setup.folder,
        time = time,
        size = setup.mebibytes
    )
}

/// The instructions have long scrolled away by then.
pub fn farewell(setup: &Setup) -> Text {
    tr!(
        "put the provider's address back, or the bot cannot answer: in {place}, {undo}",
        "请改回提供商的地址，否则机器人无法回复：在 {place} 中{undo}",
        place = place(setup),
        undo = undo(setup)
    )
}

/// One forwarded call, as its line shows it.
pub struct Tapped<'a> {
    pub time: i64,
    pub method: &'a str,
    pub path: &'a str,
    pub status: Option<u16>,
    pub chat: Option<Text>,
    /// `None` for a request that is no model call.
    pub model: Option<&'a str>,
    pub count: Option<(ProviderCount, Cost)>,
    pub trouble: Option<Text>,
}

pub fn call_line(call: &Tapped, pricing: &Pricing, zone: &TimeZone) -> Line {
    let time = local_time(call.time, zone).strftime("%H:%M:%S ").to_string();
    let status = call.status.map_or("--- ".into(), |status| format!("{status} "));
    let tone = if matches!(call.status, Some(..400)) { Tone::Good } else { Tone::Bad };
    let mut words = match call.model {
        Some(model) => vec![
            call.chat.clone().unwrap_or(tr!("chat not known yet", "尚不知是哪个聊天")),
            shown(model),
        ],
        None => vec![text!("{method} {path}", method = public(call.method), path = call.path)],
    };
    if let Some((count, cost)) = call.count {
        words.push(tr!("{n} tokens in", "输入 {n} tokens", n = count.input));
        words.extend(count.cached.map(|cached| {
            tr!("{share} cached", "缓存 {share}", share = percent(cached, count.input))
        }));
        words.extend(count.output.map(|output| tr!("{n} out", "输出 {n}", n = output)));
        words.push(pricing.currency.spell(cost));
        words
            .extend(cost.rests_on(Basis::Guess).then(|| tr!("the price is a guess", "价格是猜测")));
    } else if call.model.is_some() {
        words.push(tr!("no token count", "没有 token 计数"));
    }
    let trouble = call.trouble.as_ref().map(|trouble| text!(" · {trouble}", trouble = trouble));
    line(Tone::Dim, Text::own(time))
        .add(tone, Text::own(status))
        .add(Tone::Plain, Text::join(words, " · "))
        .add(Tone::Warn, trouble.unwrap_or_default())
}
