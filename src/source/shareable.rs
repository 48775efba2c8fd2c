//! The part of a config that bears on a request. An export takes this, and never the file.

use serde_json::Value;

/// `*` is any key or item. A path that ends in `?` tells only that its block is there.
const PATHS: &str = "configVersion speech.enabled plugins.*.master plugins.*.endpoints.*.master \
    ai.context.historyTokens ai.context.maxRecentMessages ai.sessions.coldStartMaxMessages \
    ai.agent.systemPromptMaxChars ai.agent.compaction.enabled ai.agent.compaction.auto \
    ai.agent.compaction.keepRecentTokens ai.agent.compaction.minKeepCount ai.agent.outputSchema.? \
    ai.agent.deferredTools.alwaysLoadedTools ai.agent.deferredTools.alwaysLoadedMode \
    ai.agents.*.provider ai.agents.*.model ai.agents.zhin.nickname \
    ai.providers.*.sdk ai.providers.*.baseUrl ai.providers.*.host ai.providers.*.accountId \
    ai.providers.*.contextWindow ai.providers.*.models.* ai.providers.*.imageGeneration.enabled \
    ai.imageGeneration.enabled ai.trigger.ambient.enabled ai.trigger.ambient.conversations.*.? \
    ai.knowledge.enabled ai.knowledge.baseDir.? ai.knowledge.embedding.enabled \
    ai.memory.semantic.enabled ai.memory.semantic.embedding.enabled";
/// Where a model's options may stand.
const LEVELS: [&str; 3] = ["ai.agent", "ai.agents.zhin", "ai.providers.*"];
const OPTIONS: &str = "protocol maxTokens temperature thinkingLevel reasoning input compat \
    providerOptions contextCache.mode promptCache promptCacheRetention stream";

pub fn shareable(config: &Value) -> Value {
    let mut paths: Vec<Vec<&str>> =
        PATHS.split(' ').map(|path| path.split('.').collect()).collect();
    for level in LEVELS {
        let option_at = |option: &'static str| level.split('.').chain(option.split('.')).collect();
        paths.extend(OPTIONS.split(' ').map(option_at));
    }
    pruned(config, &Vec::from_iter(paths.iter().map(Vec::as_slice)))
}

fn pruned(value: &Value, paths: &[&[&str]]) -> Value {
    if paths.iter().any(|path| path.is_empty()) {
        return value.clone();
    }
    let under = |key: &str| {
        let fitting = paths.iter().filter(|path| path[0] == "*" || path[0] == key);
        Vec::from_iter(fitting.map(|path| &path[1..]))
    };
    match value {
        Value::Object(map) => {
            let entries = map.iter().map(|(key, item)| (key, item, under(key)));
            let kept = entries.filter(|(.., paths)| !paths.is_empty());
            kept.map(|(key, item, paths)| (key.clone(), pruned(item, &paths))).collect()
        }
        Value::Array(list) => list.iter().map(|item| pruned(item, &under("*"))).collect(),
        Value::String(_) | Value::Number(_) => "".into(),
        Value::Null | Value::Bool(_) => value.clone(),
    }
}

#[test]
fn only_what_bears_on_a_request_stays() {
    use serde_json::json;
    let config = json!({
        "database": {"password": "a"},
        "plugins": {"qq": {"token": "b", "endpoints": [{"url": "c", "master": 7}]}},
        "ai": {"providers": {"p": {"sdk": "openai", "apiKey": "d", "headers": {"x": "e"}, "stream": false}},
               "mcpServers": [{"env": {"A": "f"}}], "knowledge": {"baseDir": "g"}}
    });
    let expected = json!({
        "plugins": {"qq": {"endpoints": [{"master": 7}]}},
        "ai": {"providers": {"p": {"sdk": "openai", "stream": false}}, "knowledge": {"baseDir": ""}}
    });
    assert_eq!(shareable(&config), expected);
}
