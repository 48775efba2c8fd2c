//! Every text on its way into an export loses its secrets here, and under `--redact` its words.

use super::redactor::{self, Redactor};
use crate::js;
use crate::mask::looks::is_secret_under;
use crate::mask::{Masker, Opening, mask_body_with};
use crate::model::{Diagnostic, Secret, estimate_text};
use crate::render::Presenter;
use crate::source::export::format::{MASK, Notice, Said};
use crate::source::ports::web_address;
use crate::text::{Language, Text};
use serde_json::Value;
use std::borrow::Cow;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub struct Cleaner {
    masker: Masker,
    presenter: Presenter,
    redactor: Option<Mutex<Redactor>>,
}

/// As large as the secret by Zhin's estimate, in which each sign is a quarter of a token.
fn mask(secret: &str) -> String {
    MASK.repeat(estimate_text(&secret.repeat(4)))
}

impl Cleaner {
    pub fn new(secrets: &[Secret], is_redacting: bool) -> Self {
        let mut presenter = Presenter::new(Language::English, is_redacting);
        presenter.set_secrets(secrets);
        let redactor = is_redacting.then(|| Mutex::new(Redactor::learning()));
        Self { masker: Masker::new(secrets), presenter, redactor }
    }

    pub fn is_redacting(&self) -> bool {
        self.redactor.is_some()
    }

    pub fn redactor(&self) -> Option<MutexGuard<'_, Redactor>> {
        Some(self.redactor.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn masked(&self, text: &str) -> String {
        let mut masked = text.to_owned();
        for found in self.masker.find(text, Opening::Unknown).into_iter().rev() {
            masked.replace_range(found.range.clone(), &mask(&text[found.range]));
        }
        masked
    }

    fn cleaned(&self, text: &str, redact: fn(&mut Redactor, &str) -> String) -> String {
        let masked = self.masked(text);
        self.redactor().map(|mut redactor| redact(&mut redactor, &masked)).unwrap_or(masked)
    }

    pub fn text(&self, text: &str) -> String {
        self.cleaned(text, Redactor::text)
    }

    pub fn id(&self, id: &str) -> String {
        self.cleaned(id, Redactor::id)
    }

    pub fn model(&self, id: &str) -> String {
        self.cleaned(id, Redactor::model)
    }

    /// JSON, or a stream of events. Unless it is redacted, all bytes but a secret's stay.
    pub fn json<'a>(&self, json: &'a str) -> Cow<'a, str> {
        let masked =
            mask_body_with(json, &self.masker, mask).map_or(Cow::Borrowed(json), Cow::Owned);
        self.redactor().map(|mut redactor| redactor.json(&masked).into()).unwrap_or(masked)
    }

    /// A config or a model catalog, which may hold a key that no file of the workspace has.
    pub fn settings(&self, settings: &Value) -> Value {
        let mut settings = settings.clone();
        self.remove_keys("", &mut settings);
        js::parse(&self.json(&js::stringify(&settings))).unwrap_or_default()
    }

    fn remove_keys(&self, key: &str, value: &mut Value) {
        match value {
            Value::Object(map) => {
                map.retain(|name, _| !name.eq_ignore_ascii_case("headers"));
                map.iter_mut().for_each(|(name, item)| self.remove_keys(name, item));
            }
            Value::Array(list) => list.iter_mut().for_each(|item| self.remove_keys(key, item)),
            Value::String(text) if text.contains("://") => *text = self.without_credentials(text),
            Value::String(text) if is_secret_under(key, text) => *text = mask(text),
            _ => {}
        }
    }

    /// A masked address would lose its price, so one with a secret in it becomes anonymous instead.
    fn without_credentials(&self, address: &str) -> String {
        let mut plain = address.to_owned();
        if address.contains(['@', '?', '#']) {
            plain = web_address(address).map(String::from).unwrap_or_default();
        }
        if self.masked(&plain) == plain { plain } else { redactor::address(&plain) }
    }

    pub fn address(&self, address: &str) -> String {
        let plain = self.without_credentials(address);
        if self.is_redacting() { redactor::address(&plain) } else { plain }
    }

    /// Of a captured request. Gemini takes its key in the query.
    pub fn path(&self, path: &str) -> String {
        let (base, query) = path.split_once('?').unwrap_or((path, ""));
        let is_key = |pair: &str| {
            pair.split_once('=').is_some_and(|(name, value)| is_secret_under(name, value))
        };
        let masked = self.masked(if query.split('&').any(is_key) { base } else { path });
        if self.is_redacting() { redactor::api_path(&masked) } else { masked }
    }

    pub fn said(&self, text: &Text) -> Said {
        let mut chinese = self.presenter.clone();
        chinese.language = Language::Chinese;
        Said { en: self.presenter.say(text), zh: chinese.say(text) }
    }

    pub fn notice(&self, diagnostic: &Diagnostic) -> Notice {
        Notice { severity: diagnostic.severity, message: self.said(&diagnostic.message) }
    }
}
