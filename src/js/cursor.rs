//! Checking a JSON text as `JSON.parse` would, and taking parts of it as they are written.
//! `serde_json`'s `RawValue` would read each part twice.

use serde::de::{Error, IgnoredAny};
use std::borrow::Cow;

const SPACES: [char; 4] = [' ', '\n', '\t', '\r'];

/// Each method reads one value, and gives `None` if it is no valid JSON.
pub struct Cursor<'a> {
    rest: &'a str,
}

/// `value` must read the text's one value.
pub fn read<'a, T>(
    json: &'a str,
    value: impl FnOnce(&mut Cursor<'a>) -> Option<T>,
) -> serde_json::Result<T> {
    let mut cursor = Cursor { rest: json.trim_start_matches(SPACES) };
    if let Some(result) = value(&mut cursor).filter(|_| cursor.rest.is_empty()) {
        return Ok(result);
    }
    serde_json::from_str::<IgnoredAny>(json)?;
    Err(serde_json::Error::custom("unexpected shape"))
}

impl<'a> Cursor<'a> {
    fn advance(&mut self, length: usize) -> &'a str {
        let (passed, rest) = self.rest.split_at(length);
        self.rest = rest;
        if rest.as_bytes().first().is_some_and(u8::is_ascii_whitespace) {
            self.rest = rest.trim_start_matches(SPACES);
        }
        passed
    }

    fn take(&mut self, sign: u8) -> bool {
        let is_next = self.starts_with(sign);
        if is_next {
            self.advance(1);
        }
        is_next
    }

    /// What `value` makes of the next value, and that value as it is written.
    pub fn with_raw<T>(
        &mut self,
        value: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<(T, &'a str)> {
        let from = self.rest;
        let result = value(self)?;
        Some((result, from[..from.len() - self.rest.len()].trim_ascii_end()))
    }

    pub fn raw_value(&mut self) -> Option<&'a str> {
        let mut values = serde_json::Deserializer::from_str(self.rest).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        Some(self.advance(values.byte_offset()))
    }

    fn key(&mut self) -> Option<Cow<'a, str>> {
        let inside = self.rest.strip_prefix('"')?;
        let end = inside.bytes().position(|byte| !matches!(byte, b'a'..=b'z' | b'_'))?;
        if inside.as_bytes()[end] != b'"' {
            return raw_string(self.raw_value()?);
        }
        self.advance(end + 2);
        Some(inside[..end].into())
    }

    pub fn starts_with(&self, sign: u8) -> bool {
        self.rest.as_bytes().first() == Some(&sign)
    }

    /// Passes over `value`, a valid object or string, if it comes next. Comparing is quicker than checking.
    pub fn repeats(&mut self, value: &str) -> Option<&'a str> {
        let is_next = value.ends_with(['}', '"']) && self.rest.starts_with(value);
        is_next.then(|| self.advance(value.len()))
    }

    /// A value that is no list has no items.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        self.members(*b"[]", |cursor| {
            items.push(item(cursor)?);
            Some(())
        })?;
        Some(items)
    }

    /// `field` must read the key's value. A value that is no object has no fields.
    pub fn object(&mut self, mut field: impl FnMut(&mut Self, &str) -> Option<()>) -> Option<()> {
        self.members(*b"{}", |cursor| {
            let key = cursor.key()?;
            if !cursor.take(b':') {
                return None;
            }
            field(cursor, &key)
        })
    }

    /// The values of an object's wanted keys. The last of two equal keys wins.
    pub fn pick<const N: usize>(&mut self, keys: [&str; N]) -> Option<[Option<&'a str>; N]> {
        let mut values = [None; N];
        self.object(|cursor, key| {
            let value = cursor.raw_value()?;
            if let Some(place) = keys.iter().position(|wanted| *wanted == key) {
                values[place] = Some(value);
            }
            Some(())
        })?;
        Some(values)
    }

    fn members(
        &mut self,
        [open, close]: [u8; 2],
        mut member: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        if !self.take(open) {
            return self.raw_value().map(drop);
        }
        if self.take(close) {
            return Some(());
        }
        loop {
            member(self)?;
            if !self.take(b',') {
                return self.take(close).then_some(());
            }
        }
    }
}

pub fn pick_fields<'a, const N: usize>(
    json: &'a str,
    keys: [&str; N],
) -> serde_json::Result<[Option<&'a str>; N]> {
    read(json, |cursor| cursor.pick(keys))
}

/// `None` if it is no string.
pub fn raw_string(json: &str) -> Option<Cow<'_, str>> {
    let written = json.strip_prefix('"')?.strip_suffix('"')?;
    if written.bytes().all(|byte| byte != b'\\' && byte.is_ascii()) {
        return Some(written.into());
    }
    Some(super::parse(json).ok()?.as_str()?.to_owned().into())
}

/// A written value as a value; null if it is absent or nested too deeply.
pub fn parse_raw(json: Option<&str>) -> serde_json::Value {
    json.and_then(|json| super::parse(json).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::random;
    use proptest::prelude::*;
    use serde_json::Value;

    proptest! {
        #![proptest_config(random::seeded(4_000))]

        #[test]
        fn an_edited_text_is_refused_or_read_as_a_parser_does(at in 0..60_usize, removed in 0..3_usize, added in r#"[ \t\x0c\[\]{}:,"1a\\]{0,2}"#) {
            let mut json = r#" {"a": [{"b":1} , [] ,{"\u0062":"x","c":{}}],"d":null,"e":[1]}  "#.to_owned();
            json.replace_range(at..at + removed, &added);
            let mut found = Vec::new();
            let outcome = read(&json, |cursor| cursor.object(|cursor, key| {
                let items = cursor.list(|cursor| cursor.pick(["b"]))?;
                if key == "a" {
                    found = items.into_iter().map(|[b]| parse_raw(b)).collect();
                }
                Some(())
            }));
            let parsed = serde_json::from_str::<Value>(&json);
            prop_assert_eq!(outcome.is_ok(), parsed.is_ok(), "{}", json);
            if let Ok(parsed) = parsed {
                let items = parsed["a"].as_array().into_iter().flatten();
                prop_assert_eq!(found, items.map(|item| item["b"].clone()).collect::<Vec<_>>());
            }
        }
    }
}
