//! What Zhin's traces mask. We need it to compare a rebuild with a recording, and to share a
//! request as safely as a trace.

use crate::js;
use crate::model::REDACTED;
use memchr::memmem::Finder;
use regex::{Regex, RegexSet};
use serde_json::{Value, json};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

pub const MEDIA_OMITTED: &str = "[media omitted]";

const SECRET_WORDS: &str = "authorization|cookie|set[-_]?cookie|password|passwd|secret|token|access[-_]?token|refresh[-_]?token|api[-_]?key|private[-_]?key|credentials?";
/// One of these is in every text that a rule can change, so other texts skip the rules.
const CLUES: [&str; 22] = [
    "authorization",
    "cookie",
    "passw",
    "secret",
    "token",
    "key",
    "credential",
    "bearer",
    "basic",
    "sk-",
    "pk-",
    "rk-",
    "ghp",
    "gho",
    "ghs",
    "github_pat",
    "xox",
    "://",
    "base64",
    "\"bytes\"",
    "\"type\"",
    "\"mimetype\"",
];

struct Patterns {
    media: Regex,
    /// Each pattern with its replacement, in Zhin's order.
    credentials: Vec<(Regex, &'static str)>,
    any: RegexSet,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let value_only = "${1}[redacted]";
    let patterns = [
        (format!(r#"(?i)("(?:{SECRET_WORDS})"\s*:\s*")(?:\\.|[^"\\])*(")"#), "${1}[redacted]${2}"),
        (format!(r"(?i)('(?:{SECRET_WORDS})'\s*:\s*')(?:\\.|[^'\\])*(')"), "${1}[redacted]${2}"),
        (r"(?i)(?-u:\b)(cookie\s*[:=]\s*)[^\r\n]*".into(), value_only),
        (r"(?i)(?-u:\b)(https?://)[^\s/@]+:[^\s/@]+@".into(), "${1}[redacted]@"),
        (r"(?i)(?-u:\b)(bearer|basic)\s+[a-z0-9._~+/=-]{8,}".into(), "${1} [redacted]"),
        (r"(?-u:\b)(?:[spr]k-|(?:gh[pos]|github_pat|xox[abpr])[_-])[A-Za-z0-9_-]{12,}".into(), REDACTED),
        (r#"(?i)((?:api[_-]?key|(?:access|refresh)[_-]?token|password|secret)"?\s*[:=]\s*"?)[^"\s,}]+"#.into(), value_only),
        (r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----".into(), REDACTED),
        (r#"(?i)((?:token|authorization|cookie|credential)["']?\s*[:=]\s*["']?)[^\s"'&,;}]+"#.into(), value_only),
    ];
    let compile = |pattern: &str| Regex::new(pattern).expect("a fixed pattern");
    Patterns {
        media: compile(r"(?i)(?:data:[^\s,]*;base64,|base64://)[a-z0-9+/_=-]+"),
        any: RegexSet::new(patterns.iter().map(|(pattern, _)| pattern)).expect("fixed patterns"),
        credentials: patterns
            .iter()
            .map(|(pattern, replacement)| (compile(pattern), *replacement))
            .collect(),
    }
});

pub fn redact_text(text: &str) -> String {
    // Zhin takes any such text for a data URL.
    if text.starts_with("data:") {
        return MEDIA_OMITTED.into();
    }
    let lower = text.to_ascii_lowercase();
    if !CLUES.iter().any(|clue| lower.contains(clue)) {
        return text.into();
    }
    let mut text = omit_json_media(PATTERNS.media.replace_all(text, MEDIA_OMITTED));
    if PATTERNS.any.is_match(&text) {
        for (pattern, replacement) in &PATTERNS.credentials {
            text = pattern.replace_all(&text, *replacement).into_owned();
        }
    }
    text
}

/// JSON text that holds media is written again without it.
fn omit_json_media(text: Cow<str>) -> String {
    if js::trim_start(&text).starts_with(['[', '{'])
        && let Ok(mut value) = js::parse(&text)
        && omit_media(&mut value)
    {
        return js::stringify(&value);
    }
    text.into_owned()
}

/// Says whether there was any.
fn omit_media(value: &mut Value) -> bool {
    if is_media(value) {
        *value = json!({"type": "media", "omitted": "media"});
        return true;
    }
    let mut has_changed = false;
    for item in value.as_array_mut().into_iter().flatten() {
        has_changed |= omit_media(item);
    }
    for (key, item) in value.as_object_mut().into_iter().flatten() {
        if is_bytes_key(key) {
            *item = MEDIA_OMITTED.into();
            has_changed = true;
        }
        has_changed |= omit_media(item);
    }
    has_changed
}

fn is_bytes_key(key: &str) -> bool {
    key.eq_ignore_ascii_case("base64") || key.eq_ignore_ascii_case("bytes")
}

fn is_secret_key(key: &str) -> bool {
    let word = key.replace(['-', '_'], "").to_ascii_lowercase();
    word == "credential"
        || SECRET_WORDS
            .split('|')
            .any(|known| known.replace("[-_]?", "").trim_end_matches('?') == word)
}

fn is_media(value: &Value) -> bool {
    let types = [
        "image",
        "image_url",
        "file",
        "audio",
        "input_audio",
        "video",
        "image-data",
        "file-data",
        "reasoning-file",
        "media",
    ];
    let has_media_mime =
        |mime: &str| ["image/", "audio/", "video/"].iter().any(|kind| mime.starts_with(kind));
    value["type"].as_str().is_some_and(|kind| types.contains(&kind))
        || (value["mimeType"].as_str().is_some_and(has_media_mime) && value.get("data").is_some())
}

/// A message's content or a call's arguments, as a trace records them.
pub fn redact_value(value: &Value) -> Value {
    if is_media(value) {
        let mut omitted =
            json!({"type": value["type"].as_str().unwrap_or("media"), "omitted": "media"});
        if let Some(media_type) = value["mediaType"].as_str() {
            omitted["mediaType"] = media_type.into();
        }
        return omitted;
    }
    map_children(value, |key, child| match key {
        key if is_bytes_key(key) => MEDIA_OMITTED.into(),
        key if is_secret_key(key) || key == "providerOptions" || key == "providerMetadata" => {
            REDACTED.into()
        }
        _ => redact_value(child),
    })
}

/// A schema as a trace records it: under a secret's property, example values are masked.
pub fn redact_schema(schema: &Value, under_secret: bool) -> Value {
    map_children(schema, |key, child| match key {
        "default" | "const" | "enum" | "examples" if under_secret => REDACTED.into(),
        key => redact_schema(child, under_secret || is_secret_key(key)),
    })
}

fn map_children(value: &Value, redact: impl Fn(&str, &Value) -> Value) -> Value {
    match value {
        Value::String(text) => redact_text(text).into(),
        Value::Array(list) => list.iter().map(|item| redact("", item)).collect(),
        Value::Object(map) => {
            Value::Object(map.iter().map(|(key, item)| (key.clone(), redact(key, item))).collect())
        }
        other => other.clone(),
    }
}

/// Where a text has lost bytes to redaction.
pub fn redacted_spans(text: &str) -> Vec<Range<usize>> {
    static MARKERS: LazyLock<[Finder; 3]> =
        LazyLock::new(|| [REDACTED, MEDIA_OMITTED, r#""omitted":"media""#].map(Finder::new));
    let mut spans = Vec::new();
    for marker in &*MARKERS {
        spans.extend(marker.find_iter(text.as_bytes()).map(|at| at..at + marker.needle().len()));
    }
    spans.sort_by_key(|span| span.start);
    spans
}

/// Whether `recorded` can be the trace's record of `text`. A span that our rules do not explain,
/// such as a secret from the bot's environment, matches any one word.
pub fn is_record_of(recorded: &str, text: &str) -> bool {
    if recorded == text {
        return true;
    }
    if redacted_spans(recorded).is_empty() {
        return false;
    }
    let redacted = redact_text(text);
    if recorded == redacted {
        return true;
    }
    let mut pattern = regex::escape(recorded);
    for marker in [REDACTED, MEDIA_OMITTED].map(regex::escape) {
        pattern = pattern.replace(&marker, &format!(r"(?:{marker}|\S+)"));
    }
    Regex::new(&format!("^{pattern}$"))
        .is_ok_and(|pattern| pattern.is_match(&redacted) || pattern.is_match(text))
}
