//! Finding and reading Zhin's config.

use super::document::{Document, SyntaxError, parse_json_document, parse_toml, parse_yaml};
use super::env::Env;
use super::file::{self, CONFIG_LIMIT};
use super::store::address;
use crate::js;
use crate::model::{
    BUDGET_KEY, Bound, BudgetKey, CompactionConfig, Config, Diagnostic, Expansion, Format,
    IgnoredBudget, Model, Refusal, Service, SettingOrigin, SettingOrigins, Thinking,
    UncountedFeature, UnreadableFile, Workspace, count, is_local_url, items, parse_tokens,
    scalar_text, string_at, strings,
};
use crate::text::{Text, text, tr};
use crate::zhin::endpoint;
use serde_json::Value;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use strum::VariantArray;

/// The names that every runtime reads, then two that older ones leave to the `zhin` command.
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
pub(super) const RIVAL: &str = NAMES[RUNTIME_NAMES];
/// In the order that Zhin tries them.
const PROXY_VARIABLES: [&str; 4] = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

pub(super) fn read_config(
    root: &Path,
    env: &Env,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Config, UnreadableFile> {
    let mut found = None;
    if let Some(name) = find_config(root)? {
        found = read_document(root, name, diagnostics)?.map(|document| (name, document));
    }
    Ok(config_of(found, root, env, diagnostics))
}

/// Another text of a workspace's config, read with today's variables. `place` names it in an error.
pub fn config_from_text(
    today: &Workspace,
    name: &str,
    text: &str,
    place: &Path,
) -> Result<Config, Text> {
    let document = parse_config(name, text).map_err(|fault| fault.in_file(place))?;
    if !(document.value.is_object() || document.value.is_null()) {
        return Err(tr!(
            "{name}:1: the config must be a map of keys",
            "{name}:1：配置必须是键值映射",
            name = place
        ));
    }
    let env = Env::read(&today.root, &today.environment, &mut Vec::new());
    Ok(Config {
        saved_at: None,
        ..config_of(Some((name, document)), &today.root, &env, &mut Vec::new())
    })
}

fn config_of(
    found: Option<(&str, Document)>,
    root: &Path,
    env: &Env,
    diagnostics: &mut Vec<Diagnostic>,
) -> Config {
    let mut config = Config::default();
    if let Some((name, mut document)) = found {
        let has_database_gap = env.lacks_a_variable_of(&document.value["database"]);
        let expansions = address_expansions(&document.value["ai"], env);
        let mut digests = BTreeMap::new();
        add_digests(&document.value, "", &mut digests);
        env.expand(&mut document.value);
        let database = address::from_config(&document.value, root, &|name| env.get(name));
        let saved_at = file::saved_at(&root.join(name));
        config = Config {
            has_database_gap,
            database,
            saved_at,
            digests,
            ..interpret(document, name, diagnostics)
        };
        for (service, expansion) in config.services.iter_mut().zip(expansions) {
            service.expansion = expansion;
        }
    }
    for (_, name) in endpoint::ADDRESS_VARIABLES {
        let address = env.get(name).filter(|address| !address.trim().is_empty());
        config.address_variables.extend(address.map(|address| (name, address)));
    }
    config.model.prompt_cache &= env.get("ZHIN_AGENT_PROMPT_CACHE").as_deref() != Some("0");
    config.proxy = PROXY_VARIABLES
        .into_iter()
        .find_map(|name| Some((name, env.get(name).filter(|url| !url.trim().is_empty())?)));
    config
}

fn add_digests(value: &Value, path: &str, digests: &mut BTreeMap<String, u64>) {
    let Some(map) = value.as_object().filter(|map| !map.is_empty()) else {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        digests.insert(path.into(), hasher.hash_one(value.to_string()));
        return;
    };
    for (key, inner) in map {
        let dot = if path.is_empty() { "" } else { "." };
        add_digests(inner, &format!("{path}{dot}{key}"), digests);
    }
}

fn find_config(root: &Path) -> Result<Option<&'static str>, UnreadableFile> {
    let exists = |name: &&str| root.join(name).exists();
    let rivals: Vec<&str> = NAMES.into_iter().take(RUNTIME_NAMES).filter(exists).collect();
    if rivals.len() > 1 {
        let cause = tr!(
            "Zhin refuses to start with two config files: {names}",
            "同时存在两个配置文件时 Zhin 拒绝启动：{names}",
            names = Text::join(rivals.iter().map(|name| Text::own(*name)), ", ")
        );
        return Err(UnreadableFile { path: rivals[1].into(), line: 1, cause });
    }
    Ok(NAMES.into_iter().find(exists))
}

/// Older releases pass over `zhin.config.json` when there is another config.
pub(super) fn rival_of(config: &Config, root: &Path) -> Option<&'static str> {
    (config.file.as_deref()? != RIVAL && root.join(RIVAL).exists()).then_some(RIVAL)
}

/// By the format that the file's name shows.
pub fn parse_config(name: &str, text: &str) -> Result<Document, SyntaxError> {
    let text = text.trim_start_matches('\u{feff}');
    match name.rsplit('.').next() {
        Some("json") => parse_json_document(text),
        Some("toml") => parse_toml(text),
        _ => parse_yaml(text),
    }
}

fn read_document(
    root: &Path,
    name: &str,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Option<Document>, UnreadableFile> {
    let unreadable = |line: u32, cause: Text| UnreadableFile { path: name.into(), line, cause };
    let Some(bytes) =
        file::read(&root.join(name), CONFIG_LIMIT).map_err(|error| unreadable(1, error.text()))?
    else {
        return Ok(None);
    };
    let path = Path::new(name);
    // Another encoding explains whatever else is wrong.
    let misread = file::check_utf8(path, &bytes).err().map(|error| error.text());
    let document = match parse_config(name, &file::decode(&bytes)) {
        Ok(document) => document,
        Err(fault) => {
            return Err(unreadable(fault.line, misread.unwrap_or_else(|| fault.in_file(path))));
        }
    };
    if bytes.contains(&0) || !(document.value.is_object() || document.value.is_null()) {
        let not_a_map = tr!(
            "{name}:1: the config must be a map of keys",
            "{name}:1：配置必须是键值映射",
            name = name
        );
        return Err(unreadable(1, misread.unwrap_or(not_a_map)));
    }
    diagnostics.extend(misread.map(Diagnostic::warning));
    Ok(Some(document))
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

/// Reads a config's values, and warns of those that Zhin would pass over.
struct Interpreter<'a> {
    document: &'a Document,
    name: &'a str,
    diagnostics: &'a mut Vec<Diagnostic>,
}

impl Interpreter<'_> {
    fn warn(&mut self, key: &str, message: Text) {
        let line = self.document.lines.get(key).copied().unwrap_or(1);
        let placed =
            text!("{name}:{line}: {message}", name = self.name, line = line, message = message);
        self.diagnostics.push(Diagnostic::warning(placed));
    }

    fn warn_of_spellings(&mut self) {
        for key in self.document.lines.keys() {
            let bare = key.replace(['_', '-'], "");
            let Some(meant) =
                KEYS.into_iter().find(|known| known != key && known.eq_ignore_ascii_case(&bare))
            else {
                continue;
            };
            let message = tr!(
                "Zhin ignores {key}; the key is spelt {meant}",
                "Zhin 会忽略 {key}；正确的写法是 {meant}",
                key = key,
                meant = Text::own(meant)
            );
            self.warn(key, message);
        }
    }

    fn number(&mut self, key: &'static str) -> Option<usize> {
        let given = self.document.value.pointer(&format!("/{}", key.replace('.', "/")))?;
        let quoted = given.as_str().and_then(|text| text.trim().parse::<f64>().ok());
        let number = quoted.or(given.as_f64());
        if number.is_none() && !given.is_null() {
            self.warn(
                key,
                tr!(
                    "{key} is not a number, so its default is used",
                    "{key} 不是数字，因此使用默认值",
                    key = Text::own(key)
                ),
            );
        }
        number.map(|number| number as usize)
    }

    fn compaction(&mut self) -> CompactionConfig {
        let given = &self.document.value["ai"]["agent"]["compaction"];
        let defaults = CompactionConfig::default();
        CompactionConfig {
            enabled: given["enabled"] != false,
            auto: given["auto"] != false,
            keep_recent_tokens: self
                .number("ai.agent.compaction.keepRecentTokens")
                .unwrap_or(defaults.keep_recent_tokens),
            min_keep_count: self
                .number("ai.agent.compaction.minKeepCount")
                .unwrap_or(defaults.min_keep_count),
        }
    }
}

pub(super) fn interpret(
    document: Document,
    name: &str,
    diagnostics: &mut Vec<Diagnostic>,
) -> Config {
    let mut interpreter = Interpreter { document: &document, name, diagnostics };
    interpreter.warn_of_spellings();
    let ai = &document.value["ai"];
    let tools = &ai["agent"]["deferredTools"];
    let defaults = Config::default();
    let mut config = Config {
        file: Some(name.into()),
        shareable: super::shareable::shareable(&document.value),
        max_messages: interpreter
            .number("ai.context.maxRecentMessages")
            .map_or(defaults.max_messages, Bound::from_number),
        row_limit: interpreter
            .number("ai.sessions.coldStartMaxMessages")
            .filter(|&rows| rows > 0)
            .unwrap_or(defaults.row_limit),
        system_prompt_cap: interpreter
            .number("ai.agent.systemPromptMaxChars")
            .map_or(defaults.system_prompt_cap, Bound::from_number),
        compaction: interpreter.compaction(),
        refusal: refusal(&document),
        has_providers: ai["providers"].is_object(),
        has_version: interpreter.number("configVersion") >= Some(2),
        has_output_schema: !matches!(ai["agent"]["outputSchema"], Value::Null | Value::Bool(false)),
        uncounted: uncounted_features(&document.value),
        has_knowledge_base: ai["knowledge"]["baseDir"].is_string(),
        model: model(ai),
        services: services(ai),

        nickname: scalar_text(&ai["agents"]["zhin"]["nickname"])
            .filter(|name| !name.is_empty())
            .unwrap_or(defaults.nickname),
        always_loaded: strings(&tools["alwaysLoadedTools"]),
        replaces_resident: tools["alwaysLoadedMode"] == "replace",
        context_paths: strings(&ai["agent"]["contextPaths"]),
        masters: masters(&document.value["plugins"]),
        ..Config::default()
    };
    read_budgets(&ai["context"]["historyTokens"], &mut config);
    Config { lines: document.lines, ..config }
}

fn refusal(document: &Document) -> Option<Refusal> {
    if let Some(line) = document.second_document {
        let cause = tr!(
            "--- starts a second YAML document here, and Zhin takes only one",
            "这里的 --- 开始了第二个 YAML 文档，而 Zhin 只接受一个"
        );
        return Some(Refusal { line, cause, fix: tr!("remove this line", "请删去这一行") });
    }
    let cause = tr!("the config is empty", "配置是空的");
    document.value.is_null().then(|| Refusal {
        line: 1,
        cause,
        fix: tr!("write its keys, or {{}}", "请写上配置项，或写 {{}}"),
    })
}

/// One value for every scene, or an object with a value for each.
pub fn read_budgets(given: &Value, config: &mut Config) {
    let Some(by_scene) = given.as_object() else {
        return read_budget(BUDGET_KEY.into(), BudgetKey::VARIANTS, given, config);
    };
    for (name, value) in by_scene {
        let path = format!("{BUDGET_KEY}.{name}");
        match name.parse() {
            Ok(key) => read_budget(path, &[key], value, config),
            Err(_) => config.ignored_budgets.push(IgnoredBudget {
                key: path,
                written: js::stringify(value),
                is_bad_value: false,
            }),
        }
    }
}

fn read_budget(path: String, keys: &[BudgetKey], value: &Value, config: &mut Config) {
    if let Some(tokens) = parse_tokens(value) {
        config.budgets.extend(keys.iter().map(|&key| (key, Bound::from_number(tokens))));
    } else if !value.is_null() {
        config.ignored_budgets.push(IgnoredBudget {
            key: path,
            written: js::stringify(value),
            is_bad_value: true,
        });
    }
}

fn uncounted_features(config: &Value) -> Vec<UncountedFeature> {
    let ai = &config["ai"];
    let is_on = |block: &Value| !block.is_null() && *block != false && block["enabled"] != false;
    let mut providers = ai["providers"].as_object().into_iter().flat_map(|all| all.values());
    let draws = is_on(&ai["imageGeneration"])
        || providers.any(|provider| is_on(&provider["imageGeneration"]));
    let ambient = &ai["trigger"]["ambient"];
    let embeds = [&ai["knowledge"], &ai["memory"]["semantic"]]
        .into_iter()
        .any(|block| is_on(block) && is_on(&block["embedding"]));
    let features = [
        (UncountedFeature::Judge, is_on(ambient) && !items(&ambient["conversations"]).is_empty()),
        (UncountedFeature::Images, draws),
        (UncountedFeature::Embeddings, embeds),
        (UncountedFeature::Speech, is_on(&config["speech"])),
    ];
    features.into_iter().filter(|(_, is_on)| *is_on).map(|(feature, _)| feature).collect()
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

fn services(ai: &Value) -> Vec<Service> {
    let read = |(alias, settings): (&String, &Value)| Service {
        is_default: ai["agents"]["zhin"]["provider"] == **alias,
        models: model_ids(ai, alias),
        ..Service::read(alias, settings["sdk"].as_str(), settings)
    };
    ai["providers"].as_object().into_iter().flatten().map(read).collect()
}

/// In the order of [`services`].
fn address_expansions(ai: &Value, env: &Env) -> Vec<Expansion> {
    let expansion_of = |settings: &Value| {
        let address = Value::from_iter(
            ["sdk", "baseUrl", "host", "accountId"].map(|key| settings[key].clone()),
        );
        if env.lacks_a_variable_of(&address) {
            Expansion::Incomplete
        } else if address.to_string().contains("${") {
            Expansion::Complete
        } else {
            Expansion::Literal
        }
    };
    values_of(&ai["providers"]).map(expansion_of).collect()
}

fn values_of(map: &Value) -> impl Iterator<Item = &Value> {
    map.as_object().into_iter().flat_map(|map| map.values())
}

fn model_ids(ai: &Value, alias: &str) -> Vec<String> {
    let agents = values_of(&ai["agents"]).filter(|agent| agent["provider"] == alias);
    let mut ids: Vec<String> = agents.filter_map(|agent| string_at(agent, "model")).collect();
    let models = &ai["providers"][alias]["models"];
    ids.extend(strings(models));
    ids.extend(items(models).iter().filter_map(|model| string_at(model, "id")));
    ids.extend(models.as_object().into_iter().flat_map(|models| models.keys().cloned()));
    ids
}

fn model(ai: &Value) -> Model {
    let agent = &ai["agents"]["zhin"];
    let alias = string_at(agent, "provider");
    let id = string_at(agent, "model").filter(|id| !id.is_empty());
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
    let origin = |key: &str| SettingOrigin::File.if_given(!option(key).is_null());
    Model {
        origins: SettingOrigins {
            format: SettingOrigin::File.if_given(format.is_some()),
            max_tokens: origin("maxTokens"),
            temperature: origin("temperature"),
            thinking: origin("thinkingLevel"),
        },
        scope: defaults.scope,
        service_label: None,
        leaves_thought_gaps: false,
        is_local: provider["baseUrl"].as_str().map_or(provider["sdk"] == "ollama", is_local_url),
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
        is_codex: false,
        format,
        id,
        alias,
    }
}
