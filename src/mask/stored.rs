//! Masking an HTTP body before it is stored, so that its JSON or its events can still be read.

use super::{Masker, Opening};
use crate::js;
use crate::model::REDACTED;
use regex::Regex;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

static JSON_STRING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\\n]|\\.)*""#).expect("a fixed pattern"));

/// A JSON string of the body.
struct Literal {
    place: Range<usize>,
    text: String,
}

/// A place in the body, and what goes there.
type Replacement = (Range<usize>, String);

type Mask = fn(&str) -> String;

/// `None` if the body holds no secret. All other bytes stay as they are.
pub fn mask_body(body: &str, masker: &Masker) -> Option<String> {
    mask_body_with(body, masker, |_| REDACTED.into())
}

/// `mask` gives what takes the place of a secret.
pub fn mask_body_with(body: &str, masker: &Masker, mask: Mask) -> Option<String> {
    if masker.secrets().is_empty() {
        return None;
    }
    let mut edits = Vec::new();
    let mut by_key: BTreeMap<&str, Vec<Literal>> = BTreeMap::new();
    let mut key = "";
    let mut read = 0;
    for found in JSON_STRING.find_iter(body) {
        let Some(text) = js::raw_string(found.as_str()) else { continue };
        edits.extend(between_strings(body, read..found.start(), masker, mask));
        read = found.end();
        let literal = Literal { place: found.range(), text: text.into() };
        if body[read..].starts_with(':') {
            key = found.as_str();
            edits.extend(within_strings(&[literal], masker, mask));
        } else if key != "\"model\"" || holds_a_key(&literal.text, masker) {
            by_key.entry(key).or_default().push(literal);
        }
    }
    edits.extend(between_strings(body, read..body.len(), masker, mask));
    // A stream gives one text in many pieces, each under the same key.
    let is_stream = body.lines().any(|line| line.starts_with("data:"));
    for literals in by_key.values() {
        for pieces in literals.chunks(if is_stream { literals.len() } else { 1 }) {
            edits.extend(within_strings(pieces, masker, mask));
        }
    }
    edits.sort_by_key(|(place, _)| place.start);
    (!edits.is_empty()).then(|| edited(body, &edits))
}

/// Gemini names its model in the path.
pub fn mask_path(path: &str, masker: &Masker) -> String {
    let masked = |text: &str| mask_body(text, masker).unwrap_or_else(|| text.into());
    match path.split_once("/models/") {
        Some((base, model)) if !holds_a_key(model, masker) => {
            format!("{}/models/{model}", masked(base))
        }
        _ => masked(path),
    }
}

/// Nothing less is masked in a model's id, since a call without that has no price.
fn holds_a_key(model: &str, masker: &Masker) -> bool {
    masker.secrets().iter().any(|secret| secret.is_named && model.contains(&secret.value))
}

fn edited(text: &str, edits: &[Replacement]) -> String {
    let mut result = String::new();
    let mut copied = 0;
    for (place, replacement) in edits {
        result += &text[copied..place.start];
        result += replacement;
        copied = place.end;
    }
    result + &text[copied..]
}

/// In plain text, or in a JSON number.
fn between_strings(body: &str, gap: Range<usize>, masker: &Masker, mask: Mask) -> Vec<Replacement> {
    let text = &body[gap.clone()];
    let mut edits = Vec::new();
    for found in masker.find(text, Opening::Unknown) {
        let Range { start, end } = found.range;
        let is_number = text[start..end].bytes().all(|byte| byte.is_ascii_digit());
        let is_of_number = |c: char| c.is_ascii_digit() || c == '.' || c == '-';
        if !is_number {
            edits.push((gap.start + start..gap.start + end, mask(&text[start..end])));
        } else if !text[..start].ends_with(is_of_number) && !text[end..].starts_with(is_of_number) {
            edits.push((gap.start + start..gap.start + end, js::quote(&mask(&text[start..end]))));
        }
    }
    edits
}

/// The pieces are searched as one text. The piece in which a secret starts gets its mask.
fn within_strings(pieces: &[Literal], masker: &Masker, mask: Mask) -> Vec<Replacement> {
    let whole: String = pieces.iter().map(|piece| piece.text.as_str()).collect();
    let secrets = masker.find(&whole, Opening::Unknown);
    let mut edits = Vec::new();
    let mut start = 0;
    for piece in pieces {
        let end = start + piece.text.len();
        let mut cuts = Vec::new();
        for Range { start: from, end: to } in secrets.iter().map(|found| found.range.clone()) {
            if from < end && start < to {
                let mask = if from >= start { mask(&whole[from..to]) } else { String::new() };
                cuts.push((from.max(start) - start..to.min(end) - start, mask));
            }
        }
        if !cuts.is_empty() {
            edits.push((piece.place.clone(), js::quote(&edited(&piece.text, &cuts))));
        }
        start = end;
    }
    edits
}

#[test]
fn a_masked_body_keeps_its_shape() {
    let secret =
        |value: &str| crate::model::Secret { value: value.into(), variable: None, is_named: true };
    let masker = Masker::new(&[secret("Zq7vLm2Xw9Kd4Rt8"), secret("778899")]);
    for (body, expected) in [
        (
            r#"{"a": "文 Zq7vLm2Xw9Kd4Rt8\n","b":"\u4e2d"}"#,
            Some(r#"{"a": "文 [redacted]\n","b":"\u4e2d"}"#),
        ),
        (r#"{"a":"cut Zq7vLm2Xw9…"}"#, Some(r#"{"a":"cut [redacted]…"}"#)),
        (
            r#"{"pin":778899,"created":1778899001}"#,
            Some(r#"{"pin":"[redacted]","created":1778899001}"#),
        ),
        ("bad key Zq7vLm2Xw9Kd4Rt8", Some("bad key [redacted]")),
        (
            "data: {\"t\":\"is Zq7v\"}\n\ndata: {\"t\":\"Lm2Xw9\"}\n\ndata: {\"t\":\"Kd4Rt8.\"}\n",
            Some("data: {\"t\":\"is [redacted]\"}\n\ndata: {\"t\":\"\"}\n\ndata: {\"t\":\".\"}\n"),
        ),
        (r#"{"model":"Zq7vLm2Xw9Kd4Rt8"}"#, Some(r#"{"model":"[redacted]"}"#)),
        (r#"{"model":"tuned-Zq7vLm2Xw9"}"#, None),
        (r#"{"a":"nothing"}"#, None),
    ] {
        assert_eq!(mask_body(body, &masker).as_deref(), expected);
    }
}
