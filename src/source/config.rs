//! Finding and reading Zhin's config.

use super::document::{Document, parse_json_document, parse_toml, parse_yaml};
use super::env::{Env, guard_config};
use super::file::{self, CONFIG_LIMIT};
use super::store::address;
use crate::model::{
    CompactionConfig, Config, Diagnostic, Format, Model, Thinking, count, items, scalar_text,
    string_at, strings,
};
use crate::say::{Text, tr};
use serde_json::Value;
use std::path::Path;

/// The runtime's names, then the two that only the `zhin` command reads.
pub const NAMES: [&str; 7] = [
    "config.yml",
    "config.yaml",
    "config.json",
    "zhin.config.yml",
    "zhin.config.yaml",
    "zhin.config.json",
    "zhin.config.toml",
];
const RUNTIME_NAMES: usize = 5;

pub fn read_config(
    root: &Path,
    environment: &str,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Config, Text> {
    let env = Env::read(root, environment, diagnostics);
    let config = read_document(root, diagnostics).map(|found| {
        let Some((name, mut document)) = found else { return Config::default() };
        env.expand(&mut document.value);
        guard_config(&document.value, false);
        Config {
            file: Some(name.into()),
            saved_at: file::saved_at(&root.join(name)),
            ..interpret(document, name, root, diagnostics)
        }
    });
    env.guard(
        &config.as_ref().map(|config| [&config.nickname, config.model.id()]).unwrap_or_default(),
    );
    let mut config = config?;
    config.model.prompt_cache &= env.get("ZHIN_AGENT_PROMPT_CACHE").as_deref() != Some("0");
    Ok(config)
}

fn read_document(
    root: &Path,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Option<(&'static str, Document)>, Text> {
    let present: Vec<&str> = NAMES.into_iter().filter(|name| root.join(name).exists()).collect();
    let rivals: Vec<Text> = present
        .iter()
        .filter(|name| NAMES[..RUNTIME_NAMES].contains(name))
        .map(|name| Text::own(*name))
        .collect();
    if rivals.len() > 1 {
        return Err(tr!(
            "Zhin refuses to start with two config files: {names}",
            "同时存在两个配置文件时 Zhin 拒绝启动：{names}",
            names = Text::join(rivals, ", ")
        ));
    }
    let Some(&name) = present.first() else { return Ok(None) };
    let Some(bytes) = file::read(&root.join(name), CONFIG_LIMIT)? else { return Ok(None) };
    let path = Path::new(name);
    let (text, misread) = (file::decode(&bytes), file::not_utf8(path, &bytes));
    let text = text.trim_start_matches('\u{feff}');
    let parsed = match path.extension().and_then(|extension| extension.to_str()) {
        Some("json") => parse_json_document(text),
        Some("toml") => parse_toml(text),
        _ => parse_yaml(text),
    };
    let not_a_map = || {
        tr!(
            "{name}:1: the config must be a map of keys",
            "{name}:1：配置必须是键值映射",
            name = name
        )
    };
    let document = match parsed {
        Ok(document)
            if !text.contains('\0') && (document.value.is_object() || document.value.is_null()) =>
        {
            document
        }
        Ok(_) => return Err(misread.unwrap_or_else(not_a_map)),
        Err(fault) => return Err(misread.unwrap_or_else(|| fault.in_file(path))),
    };
    diagnostics.extend(misread.map(Diagnostic::warning));
    Ok(Some((name, document)))
}

/// Every key that we read, for telling a user who has spelt one in another letter case.
const KEYS: [&str; 14] = [
    "database.dialect",
    "database.filename",
    "ai.providers",
    "ai.agents.zhin.provider",
    "ai.agents.zhin.model",
    "ai.agents.zhin.nickname",
    "ai.context.historyTokens",
    "ai.context.maxRecentMessages",
    "ai.sessions.coldStartMaxMessages",
    "ai.sessions.useDatabase",
    "ai.agent.systemPromptMaxChars",
    "ai.agent.contextPaths",
    "ai.agent.deferredTools.alwaysLoadedTools",
    "ai.agent.deferredTools.alwaysLoadedMode",
];

fn interpret(
    Document { value, lines }: Document,
    name: &str,
    root: &Path,
    diagnostics: &mut Vec<Diagnostic>,
) -> Config {
    let mut warn = |key: &str, message: Text| {
        let line = lines.get(key).copied().unwrap_or(1);
        diagnostics.push(Diagnostic::warning(crate::say::text!(
            "{name}:{line}: {message}",
            name = name,
            line = line,
            message = message
        )));
    };
    for key in lines.keys() {
        if let Some(meant) = KEYS
            .iter()
            .find(|known| known != &key && known.eq_ignore_ascii_case(&key.replace(['_', '-'], "")))
        {
            warn(
                key,
                tr!(
                    "Zhin ignores {key}; the key is spelt {meant}",
                    "Zhin 会忽略 {key}；正确的写法是 {meant}",
                    key = key,
                    meant = Text::own(*meant)
                ),
            );
        }
    }
    let mut number = |key: &'static str| {
        let given = key.split('.').fold(&value, |value, part| &value[part]);
        let quoted = given.as_str().and_then(|text| text.trim().parse::<f64>().ok());
        let number = quoted.or(given.as_f64());
        if number.is_none() && !given.is_null() {
            warn(
                key,
                tr!(
                    "{key} is not a number, so its default is used",
                    "{key} 不是数字，因此使用默认值",
                    key = Text::own(key)
                ),
            );
        }
        number.map(|number| number as usize)
    };
    let (ai, defaults) = (&value["ai"], Config::default());
    let tools = &ai["agent"]["deferredTools"];
    let compaction = &ai["agent"]["compaction"];
    let config = Config {
        max_messages: number("ai.context.maxRecentMessages"),
        row_limit: number("ai.sessions.coldStartMaxMessages")
            .filter(|&rows| rows > 0)
            .unwrap_or(defaults.row_limit),
        system_prompt_cap: number("ai.agent.systemPromptMaxChars")
            .unwrap_or(defaults.system_prompt_cap),
        compaction: CompactionConfig {
            enabled: compaction["enabled"] != false,
            auto: compaction["auto"] != false,
            keep_recent_tokens: number("ai.agent.compaction.keepRecentTokens")
                .unwrap_or(defaults.compaction.keep_recent_tokens),
            min_keep_count: number("ai.agent.compaction.minKeepCount")
                .unwrap_or(defaults.compaction.min_keep_count),
        },
        has_providers: ai["providers"].is_object(),
        database: address::from_config(&value, root),
        model: model(ai),
        nickname: scalar_text(&ai["agents"]["zhin"]["nickname"])
            .filter(|name| !name.is_empty())
            .unwrap_or(defaults.nickname),
        history_tokens: ai["context"]["historyTokens"].clone(),
        always_loaded: strings(&tools["alwaysLoadedTools"]),
        replaces_resident: tools["alwaysLoadedMode"] == "replace",
        context_paths: strings(&ai["agent"]["contextPaths"]),
        masters: masters(&value["plugins"]),
        ..Config::default()
    };
    Config { lines, ..config }
}

fn masters(plugins: &Value) -> Vec<String> {
    let instances = plugins.as_object().into_iter().flat_map(|plugins| plugins.values());
    let holders =
        instances.flat_map(|instance| items(&instance["endpoints"]).iter().chain([instance]));
    holders
        .flat_map(|holder| items(&holder["master"]).iter().chain([&holder["master"]]))
        .filter_map(scalar_text)
        .collect()
}

fn model(ai: &Value) -> Model {
    let agent = &ai["agents"]["zhin"];
    let (alias, id) =
        (string_at(agent, "provider"), string_at(agent, "model").filter(|id| !id.is_empty()));
    let provider = &ai["providers"][alias.as_deref().unwrap_or_default()];
    let name = id.as_deref().unwrap_or_default();
    let declared = items(&provider["models"])
        .iter()
        .find(|entry| entry["id"] == name)
        .unwrap_or(&provider["models"][name]);
    // The nearest of: the agent's binding, the model's entry, the provider, the agent defaults.
    let option = |key: &str| {
        [agent, declared, provider, &ai["agent"]]
            .into_iter()
            .find_map(|level| level.get(key))
            .unwrap_or(&Value::Null)
    };
    let format = match provider["sdk"].as_str().and_then(Format::parse) {
        Some(Format::OpenAiChat) if option("protocol") == "openai-responses" => {
            Some(Format::OpenAiResponses)
        }
        format => format,
    };
    let defaults = Model::default();
    Model {
        is_local: provider["baseUrl"].as_str().map_or(provider["sdk"] == "ollama", is_local),
        base_url: string_at(provider, "baseUrl"),
        context_window: count(&provider["contextWindow"]).filter(|&tokens| tokens > 0),
        reasoning: option("reasoning") == true,
        input: strings(option("input")),
        compat: option("compat").clone(),
        provider_options: option("providerOptions").clone(),
        explicit_cache: option("contextCache")["mode"] == "explicit",
        max_tokens: count(option("maxTokens")).unwrap_or(defaults.max_tokens),
        temperature: option("temperature").as_f64(),
        thinking: option("thinkingLevel").as_str().and_then(Thinking::parse),
        prompt_cache: option("promptCache") != false,
        cache_retention: if option("promptCacheRetention") == "24h" {
            "24h".into()
        } else {
            defaults.cache_retention
        },
        stream: option("stream") != false,
        format,
        id,
        alias,
    }
}

fn is_local(base_url: &str) -> bool {
    match url::Url::parse(base_url).ok().as_ref().and_then(url::Url::host) {
        Some(url::Host::Domain(name)) => {
            name == "localhost" || name.ends_with(".local") || name.ends_with(".localhost")
        }
        Some(url::Host::Ipv4(address)) => address.is_loopback() || address.is_private(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
