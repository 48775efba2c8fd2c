//! Where Zhin sends a provider's calls, and which defaults it takes from that address.

use crate::model::{Config, Service, is_local_url};

/// The part of an address that selects it, its context window, and whether it overrides `sdk`.
const GATEWAYS: [(&str, usize, bool); 3] = [
    ("opencode.ai/zen", 32_768, true),
    ("openrouter.ai", 128_000, false),
    ("integrate.api.nvidia.com", 128_000, true),
];
const COMPATIBLE: &str = "openai-compatible";
/// An SDK that is given no address looks in its variable before it takes its maker's.
pub const ADDRESS_VARIABLES: [(&str, &str); 2] =
    [("openai", "OPENAI_BASE_URL"), ("anthropic", "ANTHROPIC_BASE_URL")];

/// The key that holds the address.
pub fn address_key(service: &Service) -> &'static str {
    if service.sdk == "ollama" && !service.is_in_catalog { "host" } else { "baseUrl" }
}

/// As it is written; `None` where the SDK's own is used.
pub fn written_address(service: &Service) -> Option<&str> {
    if address_key(service) == "host" {
        service.ollama_host.as_deref()
    } else {
        service.base_url.as_deref()
    }
}

/// The variable that would decide the address, if it were set.
pub fn address_variable(service: &Service) -> Option<&'static str> {
    let (_, name) = ADDRESS_VARIABLES.into_iter().find(|(sdk, _)| *sdk == service.sdk)?;
    written_address(service).is_none().then_some(name)
}

pub fn address(service: &Service, config: &Config) -> Option<String> {
    if let Some(written) = written_address(service) {
        return Some(written.into());
    }
    if let Some(set) = address_variable(service).and_then(|name| config.address_variables.get(name))
    {
        return Some(set.clone());
    }
    let default = match service.sdk.as_str() {
        "openai" => "https://api.openai.com/v1",
        "anthropic" => "https://api.anthropic.com/v1",
        "deepseek" => "https://api.deepseek.com",
        "google" => "https://generativelanguage.googleapis.com/v1beta",
        "minimax" => "https://api.minimax.io/anthropic/v1",
        "ollama" => "http://127.0.0.1:11434",
        _ => {
            let account = service.cloudflare_account.as_ref()?;
            return Some(format!("https://api.cloudflare.com/client/v4/accounts/{account}/ai/v1"));
        }
    };
    Some(default.into())
}

/// The YAML lines that keep the requests as they are once `upstream` is replaced by a local address.
pub fn defaults_to_pin(service: &Service, upstream: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut compat = Vec::new();
    let mut is_compatible = service.sdk == COMPATIBLE;
    let gateway = GATEWAYS.iter().find(|(part, ..)| upstream.to_lowercase().contains(part));
    if let Some((_, window, overrides_sdk)) = gateway {
        if !is_compatible && (*overrides_sdk || service.sdk.is_empty()) {
            lines.push(format!("sdk: {COMPATIBLE}"));
            is_compatible = true;
        }
        if !service.has_context_window {
            lines.push(format!("contextWindow: {window}"));
        }
        if service.compat["supportsReasoningContent"].is_null() {
            compat.push("  supportsReasoningContent: true");
        }
    }
    if is_compatible && !is_local_url(upstream) && service.compat["midConversationSystem"].is_null()
    {
        compat.push("  midConversationSystem: system");
    }
    if !compat.is_empty() {
        lines.push("compat:".into());
    }
    lines.extend(compat.into_iter().map(String::from));
    lines
}
