//! Reading the top level of a JSON text without building the rest.

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;

/// Each top-level key and its raw value. The text is not checked, and is read no further than needed.
pub fn top_level_fields(text: &str) -> TopLevelFields<'_> {
    TopLevelFields { text, at: 0, depth: 0, ends_in_a_string: false }
}

pub struct TopLevelFields<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    /// Known once the last field has been read.
    pub ends_in_a_string: bool,
}

impl<'a> Iterator for TopLevelFields<'a> {
    type Item = (&'a str, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        let text = self.text;
        let mut last_string = "";
        let mut open_field: Option<(&str, usize)> = None;
        while let Some(&byte) = text.as_bytes().get(self.at) {
            if self.depth == 1
                && matches!(byte, b',' | b'}')
                && let Some((key, start)) = open_field
            {
                return Some((key, text[start..self.at].trim()));
            }
            match byte {
                b'"' => {
                    let end = string_end(text.as_bytes(), self.at + 1);
                    self.ends_in_a_string = end.is_none();
                    last_string = &text[self.at + 1..end?];
                    self.at = end?;
                }
                b':' if self.depth == 1 => open_field = Some((last_string, self.at + 1)),
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            self.at += 1;
        }
        open_field.map(|(key, start)| (key, text[start..].trim()))
    }
}

fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let rest = &bytes[start..];
    let backslashes =
        |at: usize| rest[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
    memchr::memchr_iter(b'"', rest).find(|&at| backslashes(at) % 2 == 0).map(|at| start + at)
}

/// Checks one JSON text as `JSON.parse` would, and returns the raw values of the wanted top-level
/// keys. The last of two equal keys wins; a text that is no object has none.
pub fn pick_fields<'a, const N: usize>(
    json: &'a str,
    keys: [&str; N],
) -> serde_json::Result<[Option<&'a RawValue>; N]> {
    struct Picker<'k, const N: usize>([&'k str; N]);
    impl<'de, const N: usize> Visitor<'de> for Picker<'_, N> {
        type Value = [Option<&'de RawValue>; N];

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut values = [None; N];
            while let Some(key) = map.next_key::<&RawValue>()? {
                let name = raw_string(key).unwrap_or_default();
                match self.0.iter().position(|wanted| *wanted == name) {
                    Some(index) => values[index] = Some(map.next_value()?),
                    None => _ = map.next_value::<IgnoredAny>()?,
                }
            }
            Ok(values)
        }
    }
    if !json.trim_ascii_start().starts_with('{') {
        return serde_json::from_str::<IgnoredAny>(json).map(|_| [None; N]);
    }
    let mut reader = serde_json::Deserializer::from_str(json);
    let values = reader.deserialize_map(Picker(keys))?;
    reader.end().map(|()| values)
}

/// `None` if it is no string.
pub fn raw_string(raw: &RawValue) -> Option<Cow<'_, str>> {
    let written = raw.get().strip_prefix('"')?.strip_suffix('"')?;
    if written.bytes().all(|byte| byte != b'\\' && byte.is_ascii()) {
        return Some(written.into());
    }
    Some(super::parse(raw.get()).ok()?.as_str()?.to_owned().into())
}

/// A raw value as a value; null if it is absent or nested too deeply.
pub fn parse_raw(raw: Option<&RawValue>) -> serde_json::Value {
    raw.and_then(|raw| super::parse(raw.get()).ok()).unwrap_or_default()
}
