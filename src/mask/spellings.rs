//! The ways in which tools and URLs commonly write a secret.

use crate::js;
use base64::Engine;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use std::collections::BTreeSet;

/// What Python's `quote` and most other encoders escape.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// What `encodeURIComponent` escapes.
const COMPONENT: &AsciiSet =
    &RESERVED.remove(b'!').remove(b'*').remove(b'\'').remove(b'(').remove(b')');
/// What `URLSearchParams` escapes.
const FORM: &AsciiSet = &RESERVED.remove(b'*').add(b'~');

/// The value itself is one of them.
pub fn spellings(value: &str) -> BTreeSet<String> {
    let exported = js::export(value);
    let mut plain = vec![
        value.to_owned(),
        js::collapse_spaces(value),
        value.replace('\n', "\r\n"),
        ascii_escaped(value),
        json_escaped(value).replace('/', "\\/"),
        value.replace('\'', "'\\''"),
        value.replace('\\', "\\\\").replace('\'', "\\'"),
        html_escaped(value, "&#39;"),
        html_escaped(value, "&#x27;"),
    ];
    for set in [RESERVED, COMPONENT, FORM, NON_ALPHANUMERIC] {
        let encoded = utf8_percent_encode(&exported, set).to_string();
        plain.extend([
            encoded.replace("%20", "+"),
            encoded.replace("%2F", "/"),
            lower_case_escapes(&encoded),
            encoded,
        ]);
    }
    let mut all = BTreeSet::new();
    for text in plain {
        // A tool's JSON arguments are a string in the request's own JSON.
        let once = json_escaped(&text);
        all.extend([json_escaped(&once), once, text]);
    }
    let hex: String = exported.bytes().map(|byte| format!("{byte:02x}")).collect();
    all.extend([hex.to_uppercase(), hex]);
    all.extend(base64_cores(exported.as_bytes()));
    all
}

fn json_escaped(text: &str) -> String {
    let quoted = js::quote(text);
    quoted[1..quoted.len() - 1].into()
}

/// As Python's `json.dumps` writes it.
fn ascii_escaped(text: &str) -> String {
    let mut escaped = String::new();
    for unit in js::utf16(&json_escaped(text)) {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => escaped.push(byte.into()),
            _ => escaped += &format!("\\u{unit:04x}"),
        }
    }
    escaped
}

fn html_escaped(text: &str, apostrophe: &str) -> String {
    let entities =
        [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', apostrophe)];
    let mut escaped = text.to_owned();
    for (character, entity) in entities {
        escaped = escaped.replace(character, entity);
    }
    escaped
}

fn lower_case_escapes(encoded: &str) -> String {
    let mut lowered = encoded.to_owned();
    for (at, _) in encoded.match_indices('%') {
        lowered[at..at + 3].make_ascii_lowercase();
    }
    lowered
}

/// Within a longer text, as in Basic authentication, a value can start at any of three offsets.
/// For each, these are the characters that its neighbours have no share in.
fn base64_cores(bytes: &[u8]) -> Vec<String> {
    let mut cores = Vec::new();
    for engine in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
        cores.push(engine.encode(bytes));
        for offset in 0..3 {
            let shifted = [&[0; 2][..offset], bytes].concat();
            let encoded = engine.encode(&shifted);
            cores.push(encoded[(offset * 8).div_ceil(6)..shifted.len() * 8 / 6].into());
        }
    }
    cores
}
