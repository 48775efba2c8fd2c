//! A provider as the user has set it up, in the config or in the model catalog.

use serde_json::Value;

/// How far a provider's address rests on `${VAR}`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Expansion {
    #[default]
    Literal,
    Complete,
    /// A variable is not set here, though it may be where the bot runs.
    Incomplete,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Service {
    /// Its alias in the config, or its label in the catalog.
    pub name: String,
    /// Zhin's name for the provider family.
    pub sdk: String,
    /// Its keys in the config, or its options in the catalog. They hold no key.
    pub base_url: Option<String>,
    pub ollama_host: Option<String>,
    pub cloudflare_account: Option<String>,
    pub expansion: Expansion,
    /// The ids of the models that it lists, or that an agent or a profile takes from it.
    pub models: Vec<String>,
    pub compat: Value,
    pub has_context_window: bool,
    pub is_in_catalog: bool,
    /// The bot's chats go to it unless something else is chosen.
    pub is_default: bool,
}

impl Service {
    pub fn read(name: &str, sdk: Option<&str>, settings: &Value) -> Self {
        let text = |key: &str| {
            super::string_at(settings, key)
                .map(|text| text.trim().to_owned())
                .filter(|text| !text.is_empty())
        };
        Self {
            name: name.into(),
            sdk: sdk.unwrap_or_default().into(),
            base_url: text("baseUrl"),
            ollama_host: text("host"),
            cloudflare_account: text("accountId"),
            compat: settings["compat"].clone(),
            has_context_window: !settings["contextWindow"].is_null(),
            ..Self::default()
        }
    }
}
