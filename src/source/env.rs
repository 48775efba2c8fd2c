//! The variables that Zhin loads, and `${VAR}` in its config.

use super::dotenv;
use super::file::{self, CONFIG_LIMIT};
use crate::model::Diagnostic;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;

/// The variables of the `.env` files, over those of this process.
#[derive(Default)]
pub struct Env(BTreeMap<String, String>);

impl Env {
    /// `.env`, and `.env.<environment>` over it.
    pub fn read(root: &Path, environment: &str, diagnostics: &mut Vec<Diagnostic>) -> Self {
        let mut env = Self::default();
        for name in [".env".into(), format!(".env.{environment}")] {
            // The search for secrets names a file that cannot be read.
            let Ok(Some(bytes)) = file::read(&root.join(&name), CONFIG_LIMIT) else { continue };
            if let Err(error) = file::check_utf8(Path::new(&name), &bytes) {
                diagnostics.push(Diagnostic::warning(error.text()));
            }
            env.0.extend(dotenv::parse(&file::decode(&bytes)));
        }
        env
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.0.get(name).cloned().or_else(|| std::env::var(name).ok())
    }

    pub fn expand(&self, value: &mut Value) {
        if let Value::String(text) = value {
            *text = self.expand_text(text);
        }
        for item in value.as_array_mut().into_iter().flatten() {
            self.expand(item);
        }
        for (_, item) in value.as_object_mut().into_iter().flatten() {
            self.expand(item);
        }
    }

    /// Whether a value names a variable that is not set, and gives no default for it.
    pub fn lacks_a_variable_of(&self, value: &Value) -> bool {
        let text = value.to_string();
        let mut references = text.split("${").skip(1).filter_map(Reference::parse);
        references
            .any(|reference| reference.default.is_empty() && self.get(reference.name).is_none())
    }

    pub fn expand_text(&self, text: &str) -> String {
        let mut out = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            if out.len() > CONFIG_LIMIT {
                break;
            }
            out.push_str(before);
            let Some(reference) = Reference::parse(after) else {
                out.push_str("${");
                rest = after;
                continue;
            };
            let value = self.get(reference.name).filter(|value| !value.is_empty());
            out.push_str(value.as_deref().unwrap_or(reference.default));
            rest = reference.rest;
        }
        out + rest
    }
}

/// `NAME}`, `NAME:-default}` or `NAME:=default}`, and the text after it.
struct Reference<'a> {
    name: &'a str,
    default: &'a str,
    rest: &'a str,
}

impl<'a> Reference<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (name, tail) =
            text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?);
        if !name.starts_with(|c: char| !c.is_ascii_digit()) {
            return None;
        }
        if let Some(rest) = tail.strip_prefix('}') {
            return Some(Self { name, default: "", rest });
        }
        let (default, rest) =
            tail.strip_prefix(":-").or(tail.strip_prefix(":="))?.split_once('}')?;
        Some(Self { name, default, rest })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_apply_to_unset_and_empty_variables() {
        let env = Env([("ZI_SET".into(), "x".into()), ("ZI_EMPTY".into(), String::new())].into());
        let text = "${ZI_SET}|${ZI_SET:-d}|${ZI_EMPTY:-d}|${ZI_UNSET:=e}|${ZI_UNSET}|${1X}|${ZI_SET|$ZI_SET|${}";
        assert_eq!(env.expand_text(text), "x|x|d|e||${1X}|${ZI_SET|$ZI_SET|${}");
    }
}
