//! Where a body may differ from what the bot sent.

use crate::model::{
    Block, Body, Diagnostic, Format, MarkKind, Model, Part, SettingOrigin, Workspace,
};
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
    let format = request.model.format.unwrap_or_default();
    let mut faults = unknown_settings(request, format);
    faults.extend(unknown_content(request, body));
    faults.extend(is_masked.then(masked));
    faults.extend(unknown_layout(request, format));
    faults.extend(other_versions(workspace, format));
    let is_exact = faults.is_empty();
    let mut caveats: Vec<Diagnostic> = faults.into_iter().map(not_exact).collect();
    caveats.push(Diagnostic::note(assumed(&request.model, body, format)));
    (caveats, is_exact)
}

fn unknown_settings(request: &Request, format: Format) -> Vec<Text> {
    let model = &request.model;
    let mut faults = Vec::new();
    if model.format.is_none() {
        faults.push(tr!(
            "the provider is unknown, so openai-compatible is assumed; pass --provider",
            "提供商未知，按 openai-compatible 处理；请使用 --provider"
        ));
    }
    if request.release.rules.has(Setting::ModelCatalog)
        && model.service_label.is_none()
        && model.origins.max_tokens == SettingOrigin::Default
    {
        faults.push(tr!(
            "this release keeps its models in the store's catalog table, and none was found for this call: the API and the output limit may differ",
            "这个版本把模型保存在数据库的模型目录表里，但没有找到这次调用的模型：API 和输出上限可能不同"
        ));
    }
    if model.is_codex && format == Format::OpenAiResponses {
        faults.push(tr!(
            "a Codex body also has a prompt_cache_key, which no record holds, and its keys may be in another order",
            "Codex 的请求体还带有 prompt_cache_key，但没有任何记录保存它；各个键的顺序也可能不同"
        ));
    }
    if model.id.is_none() {
        faults.push(tr!("the model's id is unknown", "模型 id 未知"));
    }
    if model.alias.is_none() && format.is_openai() && model.prompt_cache {
        faults.push(tr!(
            "the provider's alias in the cache key is unknown",
            "缓存键中的提供商别名未知"
        ));
    }
    faults
}

fn unknown_content(request: &Request, body: &Body) -> Vec<Text> {
    let mut faults = Vec::new();
    if !request.is_complete() {
        faults.push(request.unknown_left_out());
    }
    let redacted = request.blocks.iter().filter(|block| block.has_mark(MarkKind::Redacted)).count();
    if redacted > 0 {
        faults.push(tr!(
            "{n} spans that the trace redacted",
            "有 {n} 个部分含有被轨迹脱敏的内容",
            n = counted(redacted, "part has", "parts have")
        ));
    }
    let is_doubtful = |block: &&Block| {
        request.is_borrowed_from_elsewhere(block) || block.has_mark(MarkKind::Unconfirmed)
    };
    let borrowed = request.blocks.iter().filter(is_doubtful).count();
    if borrowed > 0 {
        faults.push(tr!(
            "{n} borrowed from other calls, or unconfirmed",
            "有 {n} 个部分借用自其他调用，或未经确认",
            n = counted(borrowed, "part is", "parts are")
        ));
    }
    let lacks_bytes = |part: &Part| {
        part.options.as_ref().is_some_and(|options| options.is_string())
            || part.bare_json().get("omitted").is_some()
    };
    if body.messages.iter().flat_map(|message| &message.parts).any(lacks_bytes) {
        faults.push(tr!("a trace keeps neither signatures nor media", "轨迹不保存签名和媒体内容"));
    }
    faults
}

fn unknown_layout(request: &Request, format: Format) -> Vec<Text> {
    let model = &request.model;
    let mut faults = Vec::new();
    if !request.release.rules.bridge.known_formats.contains(&format) {
        faults.push(tr!(
            "how Zhin {release} writes this format has not been seen",
            "尚未见过 Zhin {release} 如何写出这种格式",
            release = request.release.rules.label()
        ));
    }
    if request.is_for_another_provider() {
        faults.push(tr!(
            "it was recorded for another provider; add --source projected",
            "实录针对的是另一个提供商；请加上 --source projected"
        ));
    }
    if model.splits_system() && request.is_recorded() && request.prompt.breakpoint.is_none() {
        faults.push(tr!(
            "the trace does not show where the system prompt was split",
            "轨迹没有显示系统提示词在哪里分段"
        ));
    }
    if model.explicit_cache && format == Format::Google {
        faults.push(tr!(
            "with an explicit cache, the server names the prefix",
            "使用显式缓存时，前缀由服务端命名"
        ));
    }
    if model.provider_options.is_object() && format != Format::Google {
        faults.push(tr!(
            "providerOptions in the config are not applied",
            "未应用配置中的 providerOptions"
        ));
    }
    faults
}

fn other_versions(workspace: &Workspace, format: Format) -> Vec<Text> {
    let mut faults = Vec::new();
    for (package, installed) in &workspace.sdk_versions {
        for (name, version) in [LOCKED_CORE, locked_package(format)] {
            if name == package && version != installed {
                faults.push(tr!(
                    "the workspace has {name} {installed}, which may write other bytes",
                    "工作区安装的是 {name} {installed}，写出的字节可能不同",
                    name = Text::own(name),
                    installed = installed
                ));
            }
        }
    }
    faults
}

/// The packages and the options that the body is written with.
fn assumed(model: &Model, body: &Body, format: Format) -> Text {
    let versions = [LOCKED_CORE, locked_package(format)].map(|(name, version)| {
        text!("{name} {version}", name = Text::own(name), version = Text::own(version))
    });
    let label = model.service_label.as_ref();
    let service = label.map(|label| tr!(" of {label}", "，服务 {label}", label = label));
    let streamed =
        if model.stream { tr!("streamed", "流式") } else { tr!("not streamed", "非流式") };
    let unset = tr!("unset", "未设置");
    let temperature = model.temperature.map(|value| Text::own(crate::js::number(value)));
    let thinking = model.thinking.map(|level| Text::own(level.name()));
    let defers = body.tools.iter().any(|tool| tool.defer_loading);
    tr!(
        "{format}{service}, as {versions} write it. No trace records a call's options, so these are today's: {streamed}, output limit {limit}, temperature {temperature}, thinking {thinking}{deferring}",
        "{format}{service}，按 {versions} 的写法。轨迹不记录调用选项，以下是现在的设置：{streamed}，输出上限 {limit}，temperature {temperature}，思考 {thinking}{deferring}",
        format = with_origin(Text::own(format.name()), model.origins.format),
        service = service.unwrap_or_default(),
        versions = Text::join(versions, " + "),
        streamed = streamed,
        limit = with_origin(shown(model.max_tokens), model.origins.max_tokens),
        temperature = with_origin(temperature.unwrap_or(unset.clone()), model.origins.temperature),
        thinking = with_origin(thinking.unwrap_or(unset), model.origins.thinking),
        deferring = if defers {
            Text::default()
        } else {
            tr!(", no defer_loading", "，无 defer_loading")
        },
    )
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
