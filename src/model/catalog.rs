//! The table in which Zhin keeps its services, accounts and model profiles. It has no credential.

use super::{
    Format, Model, Service, SessionInfo, SettingOrigin, SettingOrigins, Thinking, UncountedFeature,
    count, items, string_at, strings,
};
use crate::js;
use serde_json::Value;

const CODEX_PROTOCOL: &str = "codex-responses";

/// One project's row of `agent_inference_graphs`.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelCatalog {
    /// The SHA-256 of the project's path, as a JSON list.
    pub id: String,
    pub graph: Value,
}

/// What a recording or a stored reply says of the model that a call went to.
#[derive(Clone, Copy, Default)]
pub struct ModelClues<'a> {
    /// The id of a service, an account or a profile.
    pub service: Option<&'a str>,
    pub model: Option<&'a str>,
    pub profile: Option<&'a str>,
}

pub fn is_catalog_id(provider: &str) -> bool {
    ["services:", "accounts:", "profiles:"].iter().any(|prefix| provider.starts_with(prefix))
}

impl ModelCatalog {
    pub fn root(&self) -> Option<&str> {
        self.graph["rootId"].as_str()
    }

    /// An id may be written with its kind in front, or without.
    fn entry(&self, map: &str, id: &str) -> Option<&Value> {
        let entries = &self.graph[map];
        let bare = id.strip_prefix(map).and_then(|rest| rest.strip_prefix(':'));
        entries
            .get(id)
            .or_else(|| entries.get(bare?))
            .or_else(|| entries.get(format!("{map}:{id}")))
    }

    fn entries(&self, map: &str) -> impl Iterator<Item = &Value> + use<'_> {
        self.graph[map].as_object().into_iter().flat_map(|entries| entries.values())
    }

    fn service_of_profile(&self, profile: &Value) -> Option<&Value> {
        let account = self.entry("accounts", profile["accountId"].as_str()?)?;
        self.entry("services", account["serviceId"].as_str()?)
    }

    fn service(&self, id: &str) -> Option<&Value> {
        if let Some(account) = self.entry("accounts", id) {
            return self.entry("services", account["serviceId"].as_str()?);
        }
        self.entry("services", id).or_else(|| self.service_of_profile(self.entry("profiles", id)?))
    }

    /// `id` is that of a service, an account or a profile.
    pub fn label(&self, id: &str) -> Option<&str> {
        self.service(id)?["label"].as_str()
    }

    /// `id` is that of a service, an account or a profile.
    pub fn service_with_id(&self, id: &str) -> Option<Service> {
        self.service(id).map(read_service)
    }

    pub fn model_ids(&self) -> impl Iterator<Item = &str> {
        self.entries("profiles").filter_map(|profile| profile["model"].as_str())
    }

    pub fn services(&self) -> Vec<Service> {
        let default = self
            .profile_of(&SessionInfo::default())
            .and_then(|profile| self.service_of_profile(profile));
        let read = |service: &Value| Service {
            is_default: default == Some(service),
            ..read_service(service)
        };
        self.entries("services").map(read).collect()
    }

    /// The purposes that it gives a model to, and whose calls leave no count.
    pub fn uncounted_features(&self) -> Vec<UncountedFeature> {
        let purposes = &self.graph["purposes"];
        let is_on =
            |choice: &Value| !choice.is_null() && choice != "off" && choice["mode"] != "off";
        let has =
            |purpose: &str| is_on(&purposes[purpose]) || is_on(&purposes["defaults"][purpose]);
        let mut decisions = purposes["decisions"].as_object().into_iter().flatten();
        let features = [
            (
                UncountedFeature::Decisions,
                decisions.any(|(task, choice)| task != "ambient" && is_on(choice)),
            ),
            (UncountedFeature::Images, has("image")),
            (UncountedFeature::Embeddings, has("embedding")),
        ];
        features.into_iter().filter(|(_, is_on)| *is_on).map(|(feature, _)| feature).collect()
    }

    /// The profile that a chat gets, unless its person has chosen another.
    fn profile_of(&self, session: &SessionInfo) -> Option<&Value> {
        let purposes = &self.graph["purposes"];
        let by_key = |map: &str, is_its: fn(&[Value], &SessionInfo) -> bool| {
            let mut entries = purposes[map].as_object()?.iter();
            let (_, purpose) = entries
                .find(|(key, _)| is_its(items(&js::parse(key).unwrap_or_default()), session))?;
            purpose["chat"].as_str()
        };
        let of_adapter =
            || purposes["adapters"][session.source_platform.as_deref()?]["chat"].as_str();
        let id = by_key("scenes", is_scene_of)
            .or_else(|| by_key("endpoints", is_endpoint_of))
            .or_else(of_adapter)
            .or(purposes["defaults"]["chat"].as_str())?;
        self.entry("profiles", id)
    }

    /// The model of a call, over the settings that the config still holds. With no clues it is that
    /// of the session's next call.
    pub fn model(
        &self,
        clues: ModelClues,
        session: &SessionInfo,
        configured: &Model,
    ) -> Option<Model> {
        let named_service = match clues.service {
            Some(id) => Some(self.service(id)?),
            None => None,
        };
        let fits = |profile: &&Value| {
            clues.model.is_none_or(|model| profile["model"] == model)
                && (named_service.is_none() || self.service_of_profile(profile) == named_service)
        };
        let recorded = clues.profile.and_then(|id| self.entry("profiles", id));
        let mut profiles =
            recorded.into_iter().chain(self.profile_of(session)).chain(self.entries("profiles"));
        let profile = profiles.find(fits);
        let id = clues.model.or_else(|| profile?["model"].as_str())?;
        let service =
            named_service.or_else(|| self.service_of_profile(profile?)).or_else(|| {
                self.entries("services").find(|service| service["models"].get(id).is_some())
            })?;
        let parameters = profile.map_or(&Value::Null, |profile| &profile["parameters"]);
        let mut model = with_settings(configured, id, service, parameters);
        model.alias = clues.service.map(Into::into).or(model.alias);
        Some(model)
    }
}

fn read_service(service: &Value) -> Service {
    let name = service["label"].as_str().or(service["id"].as_str()).unwrap_or_default();
    let models =
        service["models"].as_object().into_iter().flat_map(|models| models.keys().cloned());
    Service {
        is_in_catalog: true,
        models: models.collect(),
        ..Service::read(name, service["driver"]["id"].as_str(), &service["options"])
    }
}

/// A key lists the project's path, the platform and the instance.
fn is_endpoint_of(key: &[Value], session: &SessionInfo) -> bool {
    let [_, platform, instance, ..] = key else { return false };
    platform.as_str() == session.source_platform.as_deref()
        && instance.as_str() == session.source_instance.as_deref()
}

/// It goes on with the adapter, the endpoint, the chat's kind and id, its parent's, and the thread.
fn is_scene_of(key: &[Value], session: &SessionInfo) -> bool {
    let [_, _, _, _, _, kind, id, .., thread] = key else { return false };
    is_endpoint_of(key, session)
        && kind.as_str() == session.source_scope.as_deref()
        && id.as_str() == session.source_id.as_deref()
        && thread.as_str() == session.source_thread.as_deref()
}

fn with_settings(configured: &Model, id: &str, service: &Value, parameters: &Value) -> Model {
    let declared = &service["models"][id];
    let options = &service["options"];
    let driver = service["driver"]["id"].as_str().unwrap_or_default();
    let format = format_of(driver, declared["protocol"].as_str());
    let max_tokens = count(&parameters["maxOutputTokens"]).or(count(&declared["maxOutputTokens"]));
    let temperature = parameters["temperature"].as_f64();
    let thinking = parameters["thinkingLevel"].as_str().and_then(Thinking::parse);
    let origin = |is_given: bool| SettingOrigin::Table.if_given(is_given);
    Model {
        id: Some(id.into()),
        alias: string_at(service, "id"),
        service_label: string_at(service, "label"),
        is_local: options["baseUrl"].as_str().map_or(driver == "ollama", super::is_local_url),
        base_url: string_at(options, "baseUrl"),
        context_window: count(&declared["contextWindow"]),
        reasoning: declared["thinking"] == true,
        input: strings(&declared["input"]),
        compat: options["compat"].clone(),
        explicit_cache: options["contextCache"]["mode"] == "explicit",
        max_tokens: max_tokens.unwrap_or(Model::default().max_tokens),
        stream: declared["streaming"] != false,
        is_codex: declared["protocol"] == CODEX_PROTOCOL,
        origins: SettingOrigins {
            format: origin(format.is_some()),
            max_tokens: origin(max_tokens.is_some()),
            temperature: origin(temperature.is_some()),
            thinking: origin(thinking.is_some()),
        },
        format,
        temperature,
        thinking,
        ..configured.clone()
    }
}

/// The protocol names the API, and the driver the package that writes it.
fn format_of(driver: &str, protocol: Option<&str>) -> Option<Format> {
    Some(match (protocol, driver) {
        (Some("openai-responses" | CODEX_PROTOCOL), _) => Format::OpenAiResponses,
        (Some("google-generate-content"), _) => Format::Google,
        (Some("anthropic-messages"), "minimax") => Format::MiniMax,
        (Some("anthropic-messages"), _) => Format::Anthropic,
        (Some("openai-chat"), "openai") => Format::OpenAiChat,
        (Some("openai-chat"), "deepseek") => Format::DeepSeek,
        (Some("openai-chat"), _) => Format::OpenAiCompatible,
        _ => Format::parse(driver)?,
    })
}
