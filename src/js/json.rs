//! `JSON.parse` and `JSON.stringify`, on top of `serde_json`'s values.

use super::surrogate::{import, may_hold_stand_ins, stand_in, utf16};
use super::text::array_index;
use memchr::memmem::Finder;
use serde_json::{Map, Value};
use std::fmt::Write;
use std::sync::LazyLock;

static UNICODE_ESCAPE: LazyLock<Finder> = LazyLock::new(|| Finder::new("\\u"));

/// Accepts the lone surrogates and overflowing numbers that `serde_json` refuses.
pub fn parse(text: &str) -> serde_json::Result<Value> {
    let text = import(text);
    if !may_escape_a_stand_in(&text)
        && let Ok(value) = serde_json::from_str(&text)
    {
        return Ok(value);
    }
    serde_json::from_str(&make_strict(&text))
}

/// An escaped pair that starts with `dbf` can decode to one.
fn may_escape_a_stand_in(text: &str) -> bool {
    let digits = |at: usize| text.get(at + 2..at + 5).unwrap_or_default();
    UNICODE_ESCAPE.find_iter(text.as_bytes()).any(|at| digits(at).eq_ignore_ascii_case("dbf"))
}

fn make_strict(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut rest = text;
    let mut in_string = false;
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        if in_string && c == '\\' {
            let escaped: Vec<u16> =
                (0..).map_while(|n| surrogate_escape(rest.get(n * 6..)?)).collect();
            if !escaped.is_empty() {
                for decoded in char::decode_utf16(escaped.iter().copied()) {
                    match decoded {
                        Ok(c) => out.push_str(&import(c.encode_utf8(&mut [0; 4]))),
                        Err(lone) => out.push(stand_in(lone.unpaired_surrogate())),
                    }
                }
                rest = &rest[escaped.len() * 6..];
                continue;
            }
            length += rest[1..].chars().next().map_or(0, char::len_utf8);
        } else if c == '"' {
            in_string = !in_string;
        } else if !in_string && (c == '-' || c.is_ascii_digit()) {
            length = rest
                .find(|c| !matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E'))
                .unwrap_or(rest.len());
            if rest[..length].parse::<f64>().is_ok_and(f64::is_infinite) {
                // Infinity is no finite number, and prints as null.
                out.push_str("null");
                rest = &rest[length..];
                continue;
            }
        }
        out.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    out
}

fn surrogate_escape(text: &str) -> Option<u16> {
    let unit = u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()?;
    (0xD800..=0xDFFF).contains(&unit).then_some(unit)
}

pub fn stringify(value: &Value) -> String {
    let mut out = String::new();
    write_value(&mut out, value, None);
    out
}

/// `JSON.stringify(value, null, 2)`.
pub fn pretty(value: &Value) -> String {
    let mut out = String::new();
    write_value(&mut out, value, Some(0));
    out
}

pub fn quote(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    write_string(&mut out, text);
    out
}

pub fn number(value: f64) -> String {
    ryu_js::Buffer::new().format(value).into()
}

/// An object's entries as JavaScript lists them: whole-number keys first.
pub fn ordered_entries(map: &Map<String, Value>) -> Vec<(&String, &Value)> {
    let mut entries: Vec<_> = map.iter().collect();
    entries.sort_by_key(|(key, _)| array_index(key).unwrap_or(u32::MAX));
    entries
}

fn write_value(out: &mut String, value: &Value, depth: Option<usize>) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Value::Number(n) => out.push_str(&number(n.as_f64().unwrap_or_default())),
        Value::String(text) => write_string(out, text),
        Value::Array(items) => {
            write_members(out, ['[', ']'], items.iter().map(|item| (None, item)), depth)
        }
        Value::Object(map) => {
            let members = ordered_entries(map).into_iter().map(|(key, item)| (Some(key), item));
            write_members(out, ['{', '}'], members, depth);
        }
    }
}

fn write_members<'a>(
    out: &mut String,
    [open, close]: [char; 2],
    members: impl Iterator<Item = (Option<&'a String>, &'a Value)>,
    depth: Option<usize>,
) {
    let break_line = |out: &mut String, depth: Option<usize>| {
        if let Some(depth) = depth {
            out.push('\n');
            out.extend(std::iter::repeat_n("  ", depth));
        }
    };
    let inner = depth.map(|depth| depth + 1);
    let mut empty = true;
    out.push(open);
    for (key, item) in members {
        if !std::mem::take(&mut empty) {
            out.push(',');
        }
        break_line(out, inner);
        if let Some(key) = key {
            write_string(out, key);
            out.push_str(if depth.is_some() { ": " } else { ":" });
        }
        write_value(out, item, inner);
    }
    if !empty {
        break_line(out, depth);
    }
    out.push(close);
}

/// With no early end, the loop vectorises.
fn has_byte_to_escape(text: &str) -> bool {
    text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\'))
}

fn write_string(out: &mut String, text: &str) {
    let strict = |text: &str| serde_json::to_string(text).unwrap_or_default();
    if !may_hold_stand_ins(text) {
        if has_byte_to_escape(text) {
            return out.push_str(&strict(text));
        }
        return out.extend(["\"", text, "\""]);
    }
    out.push('"');
    for decoded in char::decode_utf16(utf16(text)) {
        match decoded {
            Ok(c) => {
                let quoted = strict(c.encode_utf8(&mut [0; 4]));
                out.push_str(&quoted[1..quoted.len() - 1]);
            }
            Err(lone) => _ = write!(out, "\\u{:04x}", lone.unpaired_surrogate()),
        }
    }
    out.push('"');
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::js::{cut, units};

    fn reprint(text: &str) -> String {
        stringify(&parse(text).unwrap())
    }

    #[test]
    fn numbers_and_keys_print_as_in_node() {
        assert_eq!(
            reprint(
                r#"{"b":[1.0,1e20,1e21,0.000001,-0,9007199254740993,1e400],"10":1,"2":2,"01":3}"#
            ),
            r#"{"2":2,"10":1,"b":[1,100000000000000000000,1e+21,0.000001,0,9007199254740992,null],"01":3}"#
        );
    }

    #[test]
    fn lone_surrogates_survive() {
        let text = r#"["a\ud83c","\udf31\ud83c\udf31","\\ud83c","1e400"]"#;
        assert_eq!(reprint(text), r#"["a\ud83c","\udf31🌱","\\ud83c","1e400"]"#);
        let (head, rest) = cut("a🌱b", 2);
        assert_eq!((quote(&head), units(&head)), (r#""a\ud83c""#.into(), 2));
        assert_eq!(quote(&(head + &rest)), "\"a🌱b\"");
    }

    #[test]
    fn real_characters_of_the_stand_in_range_are_kept() {
        for text in ["\"\u{10F83C}\"", r#""\udbfe\udc3c""#, r#""\uDbFe\udc3c""#] {
            assert_eq!(reprint(text), "\"\u{10F83C}\"");
            assert_eq!(units(parse(text).unwrap().as_str().unwrap()), 2);
        }
    }
}
