//! `.env` files, `${VAR}` in the config, and which of their values are secrets.

use super::file::{self, CONFIG_LIMIT};
use crate::js;
use crate::model::{Diagnostic, scalar_text};
use crate::say::privacy::{REDACTED, add_secret};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;

/// Masking a shorter value would hit ordinary words.
const SHORTEST_SECRET: usize = 6;
/// A value this long is treated as a secret whatever its name.
const SHORTEST_UNNAMED_SECRET: usize = 12;

#[derive(Default)]
pub struct Env(BTreeMap<String, String>);

impl Env {
    pub fn read(root: &Path, environment: &str, diagnostics: &mut Vec<Diagnostic>) -> Self {
        let mut env = Self::default();
        for name in [".env".into(), format!(".env.{environment}")] {
            match file::read(&root.join(&name), CONFIG_LIMIT) {
                Ok(Some(bytes)) => {
                    diagnostics
                        .extend(file::not_utf8(Path::new(&name), &bytes).map(Diagnostic::warning));
                    for (name, value) in parse(&file::decode(&bytes)) {
                        // A value that the second file replaces is still a secret.
                        env.0.get(&name).inspect(|replaced| guard_variable(&name, replaced));
                        env.0.insert(name, value);
                    }
                }
                Ok(None) => {}
                Err(message) => diagnostics.push(Diagnostic::warning(message)),
            }
        }
        env
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.0.get(name).cloned().or_else(|| std::env::var(name).ok())
    }

    pub fn expand(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.expand_text(text),
            Value::Array(list) => list.iter_mut().for_each(|item| self.expand(item)),
            Value::Object(map) => map.values_mut().for_each(|item| self.expand(item)),
            _ => {}
        }
    }

    fn expand_text(&self, text: &str) -> String {
        let mut out = String::new();
        let mut rest = text;
        while let Some((before, after)) =
            rest.split_once("${").filter(|_| out.len() <= CONFIG_LIMIT)
        {
            out.push_str(before);
            let (name, tail) = after.split_at(
                after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len()),
            );
            let with_default =
                || tail.strip_prefix(":-").or(tail.strip_prefix(":="))?.split_once('}');
            let reference = tail.strip_prefix('}').map(|rest| ("", rest)).or_else(with_default);
            match reference.filter(|_| name.starts_with(|c: char| !c.is_ascii_digit())) {
                Some((default, after)) => {
                    out.push_str(
                        self.get(name)
                            .as_deref()
                            .filter(|value| !value.is_empty())
                            .unwrap_or(default),
                    );
                    rest = after;
                }
                None => {
                    out.push_str("${");
                    rest = after;
                }
            }
        }
        out + rest
    }

    /// Masks the files' values from now on, but for those in `sent`, which are request text.
    pub fn guard(&self, sent: &[&str]) {
        for (name, value) in self
            .0
            .iter()
            .filter(|(name, value)| sounds_secret(name) || !sent.contains(&value.as_str()))
        {
            guard_variable(name, value);
        }
    }
}

fn guard_variable(name: &str, value: &str) {
    // Ids and the zone are ordinary text of every request.
    let is_ordinary = name == "TZ" || value.chars().all(|c| c.is_ascii_digit() || c == ',');
    if value.len() >= SHORTEST_SECRET
        && (sounds_secret(name) || (value.len() >= SHORTEST_UNNAMED_SECRET && !is_ordinary))
    {
        add_secret(value, &format!("${{{name}}}"));
    }
    guard_url(value);
}

pub fn guard_password(password: &str) {
    if password.len() >= SHORTEST_SECRET {
        add_secret(password, REDACTED);
    }
}

fn guard_url(text: &str) {
    if let Some(url) = text.contains("://").then(|| url::Url::parse(text).ok()).flatten() {
        url.password().inspect(|password| guard_password(password));
        url.query_pairs()
            .filter(|(name, _)| sounds_secret(name))
            .for_each(|(_, value)| guard_password(&value));
    }
}

/// Masks each value of the expanded config that lies under a secret's key.
pub fn guard_config(value: &Value, is_secret: bool) {
    match value {
        Value::Array(list) => list.iter().for_each(|item| guard_config(item, is_secret)),
        Value::Object(map) => {
            map.iter().for_each(|(key, item)| guard_config(item, sounds_secret(key)))
        }
        _ => match scalar_text(value) {
            Some(text) if is_secret => {
                guard_password(text.strip_prefix("Bearer ").unwrap_or(&text))
            }
            Some(text) => guard_url(&text),
            None => {}
        },
    }
}

fn sounds_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["secret", "passw", "credential", "authorization", "cookie"]
        .iter()
        .any(|word| name.contains(word))
        || ["token", "key", "keys", "pass", "pwd", "auth", "salt"]
            .iter()
            .any(|word| name.ends_with(word))
}

/// The common ground of Node's `.env` readers. They skip a line that they do not understand.
fn parse(text: &str) -> Vec<(String, String)> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut variables = Vec::new();
    let mut rest = text.as_str();
    while !rest.is_empty() {
        let (line, below) = rest.split_once('\n').unwrap_or((rest, ""));
        let assignment = line.split_once('=').map(|(name, value)| {
            (js::trim(js::trim(name).trim_start_matches("export ")), js::trim_start(value))
        });
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
        };
        let from_line = std::mem::replace(&mut rest, below);
        let Some((name, value)) = assignment.filter(|(name, _)| is_name(name)) else { continue };
        let quote = value.chars().next().filter(|c| "\"'`".contains(*c));
        // A quoted value may run over several lines.
        let value = match quote
            .and_then(|quote| from_line[line.len() - value.len() + 1..].split_once(quote))
        {
            Some((quoted, after)) => {
                rest = after.split_once('\n').map_or("", |(_, below)| below);
                if quote == Some('"') { quoted.replace("\\n", "\n") } else { quoted.into() }
            }
            None => js::trim(value.split('#').next().unwrap_or_default()).into(),
        };
        variables.push((name.into(), value));
    }
    variables
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn env_files_are_read_as_people_write_them() {
        let text = "\u{feff}A=1\r\n# note\r\n\r\nexport B = two words # note\nC=\"x#y\\nz\"\nD='first\nsecond'\nnonsense\nE=\nF=a=b";
        let expected = [
            ("A", "1"),
            ("B", "two words"),
            ("C", "x#y\nz"),
            ("D", "first\nsecond"),
            ("E", ""),
            ("F", "a=b"),
        ];
        assert_eq!(parse(text), expected.map(|(name, value)| (name.into(), value.into())));
    }

    #[test]
    fn defaults_apply_to_unset_and_empty_variables() {
        let env = Env([("ZI_SET".into(), "x".into()), ("ZI_EMPTY".into(), String::new())].into());
        let text = "${ZI_SET}|${ZI_SET:-d}|${ZI_EMPTY:-d}|${ZI_UNSET:=e}|${ZI_UNSET}|${1X}|${ZI_SET|$ZI_SET|${}";
        assert_eq!(env.expand_text(text), "x|x|d|e||${1X}|${ZI_SET|$ZI_SET|${}");
    }
}
