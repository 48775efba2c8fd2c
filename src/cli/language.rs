//! The interface's language. It is known before the flags are parsed, since their help depends on it.

use super::values::variable;
use crate::render::Presenter;
use crate::text::{Language, Text};
use std::sync::LazyLock;

pub static LANGUAGE: LazyLock<Language> = LazyLock::new(chosen);

/// A help text, as clap takes it.
pub fn said(words: Text) -> String {
    Presenter::new(*LANGUAGE, false).say(&words)
}

fn chosen() -> Language {
    let mut named = None;
    let mut words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    while let Some(word) = words.next() {
        if word == "--lang" {
            named = words.next();
        } else if let Some(value) = word.strip_prefix("--lang=") {
            named = Some(value.into());
        }
    }
    let from_environment = || ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(variable);
    let locale =
        named.or_else(from_environment).or_else(sys_locale::get_locale).unwrap_or_default();
    if locale.starts_with("zh") { Language::Chinese } else { Language::English }
}
