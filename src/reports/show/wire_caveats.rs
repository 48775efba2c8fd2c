//! Where a body may differ from what the bot sent.

use crate::model::{Body, Diagnostic, Format, MarkKind, SettingOrigin, Workspace};
use crate::rebuild::Request;
use crate::text::{Text, counted, shown, text, tr};
use crate::zhin::release::Setting;

/// The version of `ai` whose bytes we write.
const LOCKED_CORE: (&str, &str) = ("ai", "7.0.44");

fn locked_package(format: Format) -> (&'static str, &'static str) {
    match format {
        Format::OpenAiCompatible => ("@ai-sdk/openai-compatible", "3.0.18"),
        Format::DeepSeek => ("@ai-sdk/deepseek", "3.0.17"),
        Format::OpenAiChat | Format::OpenAiResponses => ("@ai-sdk/openai", "4.0.25"),
        Format::Anthropic => ("@ai-sdk/anthropic", "4.0.25"),
        Format::MiniMax => ("@ai-sdk/minimax", "3.0.15"),
        Format::Google => ("@ai-sdk/google", "4.0.29"),
    }
}

/// The caveats, and whether the body is exact under the settings that it assumes.
pub fn of(
    request: &Request,
    body: &Body,
    workspace: &Workspace,
    is_masked: bool,
) -> (Vec<Diagnostic>, bool) {
    let model = &request.model;
    let format = request.model.format.unwrap_or_default();
    let blocks = |test: &dyn Fn(&crate::model::Block) -> bool| {
        request.blocks.iter().filter(|block| test(block)).count()
    };

    let redacted = blocks(&|block| block.has_mark(MarkKind::Redacted));
    let borrowed = blocks(&|block| {
        request.is_borrowed_from_elsewhere(block) || block.has_mark(MarkKind::Unconfirmed)
    });
    let mut parts = body.messages.iter().flat_map(|message| &message.parts);
    let lacks_bytes = parts.any(|part| {
        part.options.as_ref().is_some_and(|options| options.is_string())
            || part.bare_json().get("omitted").is_some()
    });
    let mut faults: Vec<Text> = [
        (
            model.format.is_none(),
            tr!(
                "the provider is unknown, so openai-compatible is assumed; pass --provider",
                "提供商未知，按 openai-compatible 处理；请使用 --provider"
            ),
        ),
        (request.release.rules.has(Setting::ModelCatalog) && model.service_label.is_none() && model.origins.max_tokens == SettingOrigin::Default,
 tr!("this release keeps its models in the store's catalog table, and none was found for this call: the API and the output limit may differ", "这个版本把模型保存在数据库的模型目录表里，但没有找到这次调用的模型：API 和输出上限可能不同")),
(model.is_codex && format == Format::OpenAiResponses, tr!("a Codex body also has a prompt_cache_key, which no record holds, and its keys may be in another order", "Codex 的请求体还带有 prompt_cache_key，但没有任何记录保存它；各个键的顺序也可能不同")),
(model.id.is_none(), tr!("the model's id is unknown", "模型 id 未知")),
        (
            model.alias.is_none() && format.is_openai() && model.prompt_cache,
            tr!("the provider's alias in the cache key is unknown", "缓存键中的提供商别名未知"),
        ),
        (!request.is_complete(), request.unknown_left_out()),
        (
            redacted > 0,
            tr!(
                "{n} spans that the trace redacted",
                "有 {n} 个部分含有被轨迹脱敏的内容",
                n = counted(redacted, "part has", "parts have")
            ),
        ),
        (
            borrowed > 0,
            tr!(
                "{n} borrowed from other calls, or unconfirmed",
                "有 {n} 个部分借用自其他调用，或未经确认",
                n = counted(borrowed, "part is", "parts are")
            ),
        ),
        (
            lacks_bytes,
            tr!("a trace keeps neither signatures nor media", "轨迹不保存签名和媒体内容"),
        ),
        (is_masked, masked()),
        (
            !request.release.rules.bridge.known_formats.contains(&format),
            tr!(
                "how Zhin {release} writes this format has not been seen",
                "尚未见过 Zhin {release} 如何写出这种格式",
                release = request.release.rules.label()
            ),
        ),
        (
            request.is_for_another_provider(),
            tr!(
                "it was recorded for another provider; add --source projected",
                "实录针对的是另一个提供商；请加上 --source projected"
            ),
        ),
        (
            model.splits_system() && request.is_recorded() && request.prompt.breakpoint.is_none(),
            tr!(
                "the trace does not show where the system prompt was split",
                "轨迹没有显示系统提示词在哪里分段"
            ),
        ),
        (
            model.explicit_cache && format == Format::Google,
            tr!(
                "with an explicit cache, the server names the prefix",
                "使用显式缓存时，前缀由服务端命名"
            ),
        ),
        (
            model.provider_options.is_object() && format != Format::Google,
            tr!("providerOptions in the config are not applied", "未应用配置中的 providerOptions"),
        ),
    ]
    .into_iter()
    .filter_map(|(applies, fault)| applies.then_some(fault))
    .collect();
    let locked = [LOCKED_CORE, locked_package(format)];
    for (package, installed) in &workspace.sdk_versions {
        faults.extend(
            locked.iter().find(|(name, version)| name == package && version != installed).map(
                |(name, _)| {
                    tr!(
                        "the workspace has {name} {installed}, which may write other bytes",
                        "工作区安装的是 {name} {installed}，写出的字节可能不同",
                        name = Text::own(*name),
                        installed = installed
                    )
                },
            ),
        );
    }
    let versions = Text::join(
        locked.map(|(name, version)| {
            text!("{name} {version}", name = Text::own(name), version = Text::own(version))
        }),
        " + ",
    );
    let assumed = tr!(
        "{format}{service}, as {versions} write it. No trace records a call's options, so these are today's: {streamed}, output limit {limit}, temperature {temperature}, thinking {thinking}{deferring}",
        "{format}{service}，按 {versions} 的写法。轨迹不记录调用选项，以下是现在的设置：{streamed}，输出上限 {limit}，temperature {temperature}，思考 {thinking}{deferring}",
        deferring = if body.tools.iter().any(|tool| tool.defer_loading) {
            Text::default()
        } else {
            tr!(", no defer_loading", "，无 defer_loading")
        },
        format = with_origin(Text::own(format.name()), model.origins.format),
        service = model
            .service_label
            .as_ref()
            .map(|label| tr!(" of {label}", "，服务 {label}", label = label))
            .unwrap_or_default(),
        versions = versions,
        limit = with_origin(shown(model.max_tokens), model.origins.max_tokens),
        streamed =
            if model.stream { tr!("streamed", "流式") } else { tr!("not streamed", "非流式") },
        temperature = with_origin(
            model
                .temperature
                .map_or(tr!("unset", "未设置"), |value| Text::own(crate::js::number(value))),
            model.origins.temperature
        ),
        thinking = with_origin(
            model.thinking.map_or(tr!("unset", "未设置"), |level| Text::own(level.name())),
            model.origins.thinking
        ),
    );
    let is_exact = faults.is_empty();
    let faults = faults.into_iter().map(not_exact);
    (faults.chain([Diagnostic::note(assumed)]).collect(), is_exact)
}

fn with_origin(value: Text, origin: SettingOrigin) -> Text {
    tr!("{value} ({origin})", "{value}（{origin}）", value = value, origin = origin.label())
}

pub fn masked() -> Text {
    tr!("secrets or private text are masked", "密钥或隐私文本已被遮蔽")
}

pub fn not_exact(fault: Text) -> Diagnostic {
    Diagnostic::warning(tr!("not exact: {fault}", "不精确：{fault}", fault = fault))
}
