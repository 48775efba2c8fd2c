//! Finding a project's secrets, in every `.env` and config file whether Zhin reads it or not.

use super::config::{self, parse_config};
use super::dotenv;
use super::env::Env;
use super::file::{self, TEXT_LIMIT};
use crate::js;
use crate::model::{Database, Secret, Server, items, parse_tokens, scalar_text};
use base64::Engine;
use regex::Regex;
use serde_json::Value;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

/// In characters. Masking a shorter value would hit ordinary words.
const SHORTEST_SECRET: usize = 6;
/// A variable's value of this many characters is treated as a secret whatever its name.
const SHORTEST_UNNAMED_SECRET: usize = 12;
const SECRET_STEMS: [&str; 6] =
    ["secret", "passw", "passphrase", "credential", "authorization", "cookie"];
const SECRET_WORDS: [&str; 9] =
    ["token", "tokens", "key", "keys", "pass", "pwd", "auth", "salt", "apikey"];

/// `key: value` or `key = value`, however it is quoted, for a config that cannot be parsed.
static PAIR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?<key>[\w.-]+)["']?\s*[:=]\s*(?<value>"(?:\\.|[^"\\])*"?|'[^']*'?|\[[^\]]*\]?|\$\{[^}]*\}|[^\s,{}][^,}]*)?"#)
        .expect("a fixed pattern")
});

pub fn is_env_file(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name == ".env" || name.starts_with(".env.")
}

/// `sent` are values that every request holds as ordinary text.
pub(super) fn find_secrets(root: &Path, env: &Env, sent: &[&str]) -> Vec<Secret> {
    let mut found = Found::default();
    for name in file::names_in(root) {
        let is_config = config::NAMES.iter().any(|known| known.eq_ignore_ascii_case(&name));
        if !is_config && !is_env_file(&name) {
            continue;
        }
        let Ok(Some(bytes)) = file::read(&root.join(&name), TEXT_LIMIT) else { continue };
        // Zhin would garble a file with another byte order mark, but its secrets are still secret.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let text = js::import(&text);
        if is_config {
            found.in_config(&name, &text, env);
        } else {
            found.in_env_file(&text, sent);
        }
    }
    found.into_list()
}

/// Those of a database address that was given on the command line.
pub fn secrets_of_database(database: &Database) -> Vec<Secret> {
    let mut found = Found::default();
    if let Database::Server(Server { password: Some(password), .. }) = database {
        found.add(password, None, true);
    }
    found.into_list()
}

/// Those among a request's headers, or the parameters of its query.
pub fn secrets_of_pairs<'a>(
    pairs: impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)>,
) -> Vec<Secret> {
    let mut found = Found::default();
    for (name, value) in pairs {
        if sounds_secret(&name) && !is_token_count(&name, &value) {
            found.add_named(&value, None);
        }
    }
    found.into_list()
}

#[derive(Default)]
struct Found(BTreeMap<String, Secret>);

impl Found {
    fn into_list(self) -> Vec<Secret> {
        self.0.into_values().collect()
    }

    fn add(&mut self, value: &str, variable: Option<&str>, is_named: bool) {
        let shortest = if is_named { SHORTEST_SECRET } else { SHORTEST_UNNAMED_SECRET };
        if js::trim(value).chars().count() < shortest {
            return;
        }
        let secret = self.0.entry(value.into()).or_insert(Secret {
            value: value.into(),
            variable: None,
            is_named,
        });
        secret.is_named |= is_named;
        if secret.variable.is_none() {
            secret.variable = variable.map(Into::into);
        }
    }

    /// A value under a secret-sounding name. After a scheme such as `Bearer`, the rest is the secret.
    fn add_named(&mut self, value: &str, variable: Option<&str>) {
        let (scheme, credentials) = value.split_once(' ').unwrap_or_default();
        if !["bearer", "basic", "token", "bot"].contains(&scheme.to_ascii_lowercase().as_str()) {
            return self.add(value, variable, true);
        }
        self.add(js::trim(credentials), variable, true);
        if let Ok(pair) = base64::prelude::BASE64_STANDARD.decode(js::trim(credentials))
            && let Some((_, password)) = file::utf8(&pair).split_once(':')
        {
            self.add(password, None, true);
        }
    }

    fn in_url(&mut self, text: &str) {
        if !text.contains("://") {
            return;
        }
        let Ok(url) = url::Url::parse(text) else { return };
        if let Some(password) = url.password() {
            self.add(password, None, true);
            self.add(
                &percent_encoding::percent_decode_str(password).decode_utf8_lossy(),
                None,
                true,
            );
        }
        for (name, value) in url.query_pairs() {
            if sounds_secret(&name) {
                self.add(&value, None, true);
            }
        }
    }

    fn in_env_file(&mut self, text: &str, sent: &[&str]) {
        for (name, value) in dotenv::parse(text) {
            // Ids and the zone are ordinary text of every request.
            let is_ordinary = name == "TZ"
                || sent.contains(&value.as_str())
                || value.chars().all(|c| c.is_ascii_digit() || c == ',');
            if sounds_secret(&name) && !is_token_count(&name, &value) {
                self.add_named(&value, Some(&name));
                // dotenv keeps the backslash of an escaped quote, which its writer did not mean.
                self.add_named(&value.replace("\\\"", "\""), Some(&name));
            } else if !is_ordinary {
                self.add(&value, Some(&name), false);
            }
            self.in_url(&value);
        }
    }

    fn in_config(&mut self, name: &str, text: &str, env: &Env) {
        if let Ok(document) = parse_config(name, text) {
            self.in_value(&document.value, None, env);
        }
        // A parser drops what it cannot read, a repeated key and any second document.
        self.in_lines(text, env);
    }

    /// `above` is the nearest secret-sounding key above the value.
    fn in_value(&mut self, value: &Value, above: Option<&str>, env: &Env) {
        for item in items(value) {
            self.in_value(item, above, env);
        }
        for (key, item) in value.as_object().into_iter().flatten() {
            self.in_value(item, if sounds_secret(key) { Some(key) } else { above }, env);
        }
        if let Some(text) = scalar_text(value) {
            self.in_scalar(&text, above, env);
        }
    }

    fn in_scalar(&mut self, written: &str, key: Option<&str>, env: &Env) {
        // A default is a secret even while its variable is set.
        for text in [env.expand_text(written), Env::default().expand_text(written)] {
            if key.is_some_and(|key| !is_token_count(key, &text)) {
                self.add_named(&text, None);
            }
            self.in_url(&text);
        }
    }

    /// Goes by indentation, as in YAML, and by `[tables]`, as in TOML.
    fn in_lines(&mut self, text: &str, env: &Env) {
        let mut open: Option<(&str, usize)> = None;
        let mut table: Option<&str> = None;
        for line in text.lines() {
            let words = line.trim();
            if words.is_empty() || words.starts_with('#') {
                continue;
            }
            let indent = line.len() - line.trim_start_matches([' ', '\t', '-']).len();
            open = open.filter(|&(_, depth)| indent > depth);
            if let Some(name) =
                line.strip_prefix('[').and_then(|rest| rest.trim_end().strip_suffix(']'))
            {
                table = sounds_secret(name).then_some(name);
                continue;
            }
            let words = words.split(" #").next().unwrap_or(words);
            let mut above = open.map(|(key, _)| key).or(table);
            if !PAIR.is_match(words) {
                self.in_written(words.trim_start_matches(['-', ' ']), above, env);
            }
            for pair in PAIR.captures_iter(words) {
                let key = pair.name("key").map(|key| key.as_str()).filter(|key| sounds_secret(key));
                let value = pair.name("value").map_or("", |value| value.as_str().trim());
                self.in_written(value, key.or(above), env);
                if let (Some(key), "" | "|" | ">" | "|-" | ">-" | "[") = (key, value) {
                    above = Some(key);
                    open.get_or_insert((key, indent));
                }
            }
        }
    }

    fn in_written(&mut self, written: &str, key: Option<&str>, env: &Env) {
        let values: Vec<&str> = match written.strip_prefix('[') {
            Some(list) => list.trim_end_matches(']').split(',').collect(),
            None => vec![written.trim_end_matches(',')],
        };
        for value in values {
            self.in_scalar(value.trim().trim_matches(['"', '\'']), key, env);
        }
    }
}

fn sounds_secret(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let unnumbered = lower.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
    SECRET_STEMS.iter().any(|stem| lower.contains(stem))
        || SECRET_WORDS.iter().any(|word| unnumbered.ends_with(word))
        || words_of(name).iter().any(|word| SECRET_WORDS.contains(&word.as_str()))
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
