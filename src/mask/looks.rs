//! What a name or a value looks like: a secret, a stand-in for one, or ordinary words.

use crate::model::parse_tokens;
use regex::Regex;
use std::sync::LazyLock;

const SECRET_STEMS: [&str; 9] = [
    "secret",
    "passw",
    "passphrase",
    "credential",
    "authorization",
    "cookie",
    "密码",
    "密钥",
    "口令",
];
const SECRET_WORDS: [&str; 9] =
    ["token", "tokens", "key", "keys", "pass", "pwd", "auth", "salt", "apikey"];

/// A name that ends in one of these says what its value is, as `TOKEN_FILE` does.
const DESCRIBING_WORDS: &str = "model models nickname name user username file path dir folder root \
    env type mode method provider header prefix level lang language locale tz timezone zone region \
    version enabled ttl expires timeout";

/// Defaults that every manual prints.
const STOCK_VALUES: &str = "password passwd secret changeme change-me change_me changeit example \
    placeholder default ollama lm-studio not-needed no-key dummy undefined required optional \
    bearer basic api-key api_key apikey";

/// The ids of well-known models, perhaps after a vendor's name.
static MODEL_ID: LazyLock<Regex> = LazyLock::new(|| {
    let families = "gpt|chatgpt|o[1-9]|claude|gemini|gemma|deepseek|qwen|qwq|glm|kimi|moonshot|minimax|doubao\
        |ernie|hunyuan|llama|meta-llama|mistral|grok|text-embedding|bge";
    Regex::new(&format!(r"(?i-u)^(?:[\w@.-]+/)*(?:{families})[0-9.]*[-:][\w.:-]+$"))
        .expect("a fixed pattern")
});

/// `API_KEY`, `SecretKey` and `数据库密码` do.
pub fn sounds_secret(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let unnumbered = lower.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
    SECRET_STEMS.iter().any(|stem| lower.contains(stem))
        || SECRET_WORDS.iter().any(|word| unnumbered.ends_with(word))
        || words_of(name).iter().any(|word| SECRET_WORDS.contains(&word.as_str()))
}

pub fn describes_its_value(name: &str) -> bool {
    words_of(name).last().is_some_and(|last| DESCRIBING_WORDS.split(' ').any(|word| word == last))
}

/// Whether a value is a secret by its name. `TOKEN_FILE=/run/token` and `maxTokens: 8000` are none.
pub fn is_secret_under(name: &str, value: &str) -> bool {
    let is_described = describes_its_value(name) && !is_generated(value);
    sounds_secret(name) && !is_described && !is_token_count(name, value)
}

/// Whether a variable with no secret-sounding name holds something that is plainly no secret.
pub fn is_ordinary(name: &str, value: &str) -> bool {
    if value.chars().all(|c| c.is_ascii_digit() || c == ',') {
        return true;
    }
    let is_web_address = value.starts_with("http") && value.contains("://") && !value.contains('@');
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start));
    // Whoever has a webhook's address can use it.
    let is_place = (is_web_address || is_path) && !name.to_ascii_lowercase().contains("hook");
    let is_model = MODEL_ID.is_match(value) || words_of(name).iter().any(|word| word == "model");
    (is_place || is_model || describes_its_value(name)) && !is_generated(value)
}

/// `changeme`, `your-api-key`, `sk-xxxxxxxx` and `<token>` only stand for a secret.
pub fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_bracketed =
        [('<', '>'), ('{', '}'), ('[', ']'), ('%', '%')].iter().any(|&(open, close)| {
            value.trim_start_matches('$').starts_with(open) && value.ends_with(close)
        });
    let asks_for_one =
        ["xxxx", "****", "...", "你的", "请填", "填写"].iter().any(|part| lower.contains(part))
            || words_of(value).iter().any(|word| word == "your");
    STOCK_VALUES.split(' ').any(|stock| stock == lower)
        || ((is_bracketed || asks_for_one) && !is_generated(value))
}

/// Whether some part of it looks drawn at random, as `8f3a91c2` and `kQzTrWbNxLpa` do.
pub fn is_generated(value: &str) -> bool {
    value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_generated_word)
}

fn is_generated_word(word: &str) -> bool {
    let changes = |differ: fn(u8, u8) -> bool| {
        word.as_bytes().windows(2).filter(|pair| differ(pair[0], pair[1])).count()
    };
    let to_or_from_digits = changes(|a, b| a.is_ascii_digit() != b.is_ascii_digit());
    let to_capitals = changes(|a, b| a.is_ascii_lowercase() && b.is_ascii_uppercase());
    let is_long = word.len() >= 24 || (word.len() >= 16 && to_or_from_digits > 0);
    is_long || (word.len() >= 8 && (to_or_from_digits >= 3 || 5 * to_capitals >= word.len() + 3))
}

/// Words and numbers with something between them, as in `orchard-bot2` or `ORCHARD_TOKEN`.
pub fn is_plain_words(text: &str) -> bool {
    let is_plain = |word: &str| {
        let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let after_first = letters.get(1..).unwrap_or_default();
        letters.chars().all(|c| c.is_ascii_uppercase())
            || (letters.starts_with(|c: char| c.is_ascii_alphabetic())
                && after_first.chars().all(|c| c.is_ascii_lowercase()))
    };
    text.split(['-', '_', '.', '/', ' ']).all(is_plain) && !is_generated(text)
}

/// `apiKeyProd` and `API_KEY_PROD` both give api, key and prod.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in name.chars() {
        if !c.is_ascii_alphabetic() || (c.is_ascii_uppercase() && previous.is_ascii_lowercase()) {
            spaced.push(' ');
        }
        if c.is_ascii_alphabetic() {
            spaced.push(c.to_ascii_lowercase());
        }
        previous = c;
    }
    spaced.split_whitespace().map(Into::into).collect()
}

/// `maxTokens: 128000` sounds secret, and is none.
fn is_token_count(name: &str, value: &str) -> bool {
    let words = words_of(name);
    let is_about_amounts = words.len() > 1
        && words.iter().any(|word| ["tokens", "limit", "budget", "max"].contains(&word.as_str()));
    is_about_amounts && parse_tokens(&value.into()).is_some_and(|count| count <= 100_000_000)
}

#[test]
fn ordinary_values_are_told_from_secrets() {
    for (name, value, expected) in [
        ("FALLBACK", "qwen3-max-preview", true),
        ("VISION_MODEL_ID", "ep-orchard-vision", true),
        ("SECOND", "deepseek-ai/DeepSeek-V3.2", true),
        ("OPENAI_BASE_URL", "https://api.deepseek.com/v1", true),
        ("DATA", "/srv/orchard/data", true),
        ("TZ", "America/Argentina/Salta", true),
        ("ALERT_WEBHOOK", "https://hooks.example/orchard", false),
        ("RELAY", "https://relay.example/8f3a91c27be04d15/v1", false),
        ("DOOR", "open sesame seven", false),
        ("MODEL_ACCESS", "Zq7vLm2Xw9Kd4Rt8", false),
    ] {
        assert_eq!(is_ordinary(name, value), expected, "{name}");
    }
}
