//! Finding a project's secrets, in every `.env` and config file whether Zhin reads it or not.

use super::config::{self, parse_config};
use super::dotenv;
use super::env::Env;
use super::file::{self, CONFIG_LIMIT};
use crate::js;
use crate::mask::looks::{self, is_secret_under, sounds_secret};
use crate::model::{Database, Secret, Server, UnreadableFile, items, scalar_text};
use crate::text::tr;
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

/// `key: value` or `key = value`, however it is quoted, for a config that cannot be parsed.
static PAIR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?<key>[\w.-]+)["']?\s*[:=]\s*(?<value>"(?:\\.|[^"\\])*"?|'[^']*'?|\[[^\]]*\]?|\$\{[^}]*\}|[^\s,{}][^,}]*)?"#)
        .expect("a fixed pattern")
});

/// `--name value`, `--name=value` or `NAME=value`, in a command line or a connection string.
static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:(?:^|\s)--?(?<flag>[A-Za-z][\w-]*) +|(?<name>[A-Za-z][\w.-]*)=)(?<value>"[^"]+"|'[^']+'|[^\s;&"'-][^\s;&"']*)"#)
        .expect("a fixed pattern")
});

/// `Name: value`, as an argument that gives a header.
static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|["'=])(?<name>[A-Za-z][\w-]*): *(?<value>(?:\w+ )?[^\s"']+)(?:$|["'])"#)
        .expect("a fixed pattern")
});

/// Such a file is committed, and holds stand-ins.
pub fn is_example_file(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.split('.').any(|part| ["example", "sample", "template", "dist"].contains(&part))
}

pub fn is_env_file(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name == ".env" || name.starts_with(".env.")
}

/// Whether a file of the workspace is searched for secrets.
pub fn may_hold_secrets(name: &str) -> bool {
    is_config_file(name) || is_env_file(name)
}

fn is_config_file(name: &str) -> bool {
    config::NAMES.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// `names` are the files in `root`, and `sent` are values that every request holds as ordinary text.
/// Also gives the files that could not be searched.
pub(super) fn find_secrets(
    root: &Path,
    names: &[String],
    env: &Env,
    sent: &[&str],
) -> (Vec<Secret>, Vec<UnreadableFile>) {
    let mut found = SecretSet::default();
    let mut unread = Vec::new();
    for name in names {
        let path = root.join(name);
        // Python's virtual environments are often called `.env`.
        if !may_hold_secrets(name) || path.is_dir() {
            continue;
        }
        let bytes = match file::read(&path, CONFIG_LIMIT) {
            Ok(bytes) => bytes.unwrap_or_default(),
            Err(error) => {
                let cause = tr!(
                    "{cause}; its secrets are not known, so they cannot be masked",
                    "{cause}；其中的密钥未知，因此无法遮蔽",
                    cause = error.text()
                );
                unread.push(UnreadableFile { path: name.clone(), line: 1, cause });
                continue;
            }
        };
        // Zhin would garble a file with another byte order mark, but its secrets are still secret.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let text = js::import(&text);
        if is_config_file(name) {
            found.in_config(name, &text, env);
            continue;
        }
        for (variable, value) in dotenv::parse(&text) {
            // A real key does get pasted into an example.
            if !is_example_file(name) || looks::is_generated(&value) {
                found.in_variable(&variable, &value, sent);
            }
        }
    }
    (found.into_list(), unread)
}

/// Those of a database address that was given on the command line.
pub fn secrets_of_database(database: &Database) -> Vec<Secret> {
    let mut found = SecretSet::default();
    if let Database::Server(Server { password: Some(password), .. }) = database {
        found.add(password, None, true);
    }
    found.into_list()
}

/// Those among a request's headers, or the parameters of its query.
pub fn secrets_of_pairs<'a>(
    pairs: impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)>,
) -> Vec<Secret> {
    let mut found = SecretSet::default();
    for (name, value) in pairs {
        if is_secret_under(&name, &value) {
            found.add_named(&value, None);
        }
    }
    found.into_list()
}

#[derive(Default)]
struct SecretSet(BTreeMap<String, Secret>);

impl SecretSet {
    fn into_list(self) -> Vec<Secret> {
        self.0.into_values().collect()
    }

    fn add(&mut self, value: &str, variable: Option<&str>, is_named: bool) {
        let shortest = if is_named { SHORTEST_SECRET } else { SHORTEST_UNNAMED_SECRET };
        if js::trim(value).chars().count() < shortest || looks::is_placeholder(value) {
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
            if is_secret_under(&name, &value) {
                self.add(&value, None, true);
            }
        }
    }

    fn in_variable(&mut self, name: &str, value: &str, sent: &[&str]) {
        if is_secret_under(name, value) {
            self.add_named(value, Some(name));
            // dotenv keeps the backslash of an escaped quote, which its writer did not mean.
            self.add_named(&value.replace("\\\"", "\""), Some(name));
        } else if !sent.contains(&value) && !looks::is_ordinary(name, value) {
            self.add(value, Some(name), false);
        }
        self.in_command(value);
    }

    /// A command line or a part of one, a URL, or a connection string.
    fn in_command(&mut self, text: &str) {
        for word in text.split([' ', '"', '\'']).filter(|word| word.contains("://")) {
            self.in_url(word);
            self.in_url(word.split_once('=').unwrap_or_default().1);
        }
        self.in_url(text);
        let mut from = 0;
        while let Some(pair) = ARGUMENT.captures_at(text, from) {
            let (Some(name), Some(value)) =
                (pair.name("flag").or(pair.name("name")), pair.name("value"))
            else {
                break;
            };
            let unquoted = value.as_str().trim_matches(['"', '\'']);
            let is_secret = is_secret_under(name.as_str(), unquoted);
            if is_secret {
                self.add_named(unquoted, None);
            }
            // The value may be a pair itself, as in `--env TOKEN=…`.
            from = if is_secret { value.end() } else { value.start() };
        }
        if !text.contains(':') {
            return;
        }
        for header in HEADER.captures_iter(text) {
            if is_secret_under(&header["name"], &header["value"])
                && !looks::is_plain_words(&header["value"])
            {
                self.add_named(&header["value"], None);
            }
        }
    }

    fn in_config(&mut self, name: &str, text: &str, env: &Env) {
        let document = parse_config(name, text).ok();
        if let Some(document) = &document {
            self.in_value(&document.value, None, env);
        }
        // A parser gives nothing of a text that it cannot read, or of a second document.
        if document.is_none_or(|document| document.second_document.is_some()) {
            self.in_lines(text, env);
        }
    }

    /// `above` is the nearest secret-sounding key above the value.
    fn in_value(&mut self, value: &Value, above: Option<&str>, env: &Env) {
        let mut flag = None;
        for item in items(value) {
            let is_flag = item.as_str().is_some_and(|word| word.starts_with('-'));
            self.in_value(item, flag.filter(|_| !is_flag).or(above), env);
            flag =
                item.as_str().filter(|word| is_flag && !word.contains('=') && sounds_secret(word));
        }
        for (key, item) in value.as_object().into_iter().flatten() {
            // A list of variables may be written as `{ name: TOKEN, value: … }`.
            let name = value["name"].as_str().filter(|_| key == "value").unwrap_or(key);
            self.in_value(item, nearest_secret_name(name, above), env);
        }
        if let Some(text) = scalar_text(value) {
            self.in_scalar(&text, above, env);
        }
    }

    fn in_scalar(&mut self, written: &str, key: Option<&str>, env: &Env) {
        // A default is a secret even while its variable is set.
        for text in [env.expand_text(written), Env::default().expand_text(written)] {
            if key.is_some_and(|key| is_secret_under(key, &text)) {
                self.add_named(&text, None);
            }
            self.in_command(&text);
        }
    }

    /// Goes by indentation, as in YAML, and by `[tables]`, as in TOML.
    fn in_lines(&mut self, text: &str, env: &Env) {
        let mut open: Option<(&str, usize)> = None;
        let mut table: Option<&str> = None;
        let mut previous = "";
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
            // A list of arguments reads as a command line once its punctuation is gone.
            self.in_command(
                &format!("{previous} {words}")
                    .replace(['"', '\'', ',', '[', ']'], " ")
                    .replace(" - ", " "),
            );
            previous = words;
            let mut above = open.map(|(key, _)| key).or(table);
            if !PAIR.is_match(words) {
                self.in_written(words.trim_start_matches(['-', ' ']), above, env);
            }
            for pair in PAIR.captures_iter(words) {
                let name = pair.name("key").map_or("", |key| key.as_str());
                let key = sounds_secret(name).then_some(name);
                let value = pair.name("value").map_or("", |value| value.as_str().trim());
                self.in_written(value, nearest_secret_name(name, above), env);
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

/// Under `auth`, `value` is a secret and `type` is none.
fn nearest_secret_name<'a>(key: &'a str, above: Option<&'a str>) -> Option<&'a str> {
    if sounds_secret(key) {
        return Some(key);
    }
    above.filter(|_| !looks::describes_its_value(key))
}
