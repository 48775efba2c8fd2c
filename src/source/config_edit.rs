//! Setting one key in the text of a config, and leaving its comments and layout as they are.

use saphyr::{LoadableYamlNode, MarkedYaml, Marker, YamlData};
use serde_json::Value;
use std::ops::Range;

/// Each way to write it, the most natural first; none if the text cannot be edited. The caller must read the result again to trust it.
pub fn with_key(name: &str, text: &str, path: &[&str], value: &Value) -> Vec<String> {
    let (mark, body) =
        text.split_at(if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 });
    let line_end = if body.contains("\r\n") { "\r\n" } else { "\n" };
    let ways = if name.ends_with(".toml") {
        Vec::from_iter(
            in_toml(body, path, value)
                .map(|text| text.replace("\r\n", "\n").replace('\n', line_end)),
        )
    } else {
        Yaml { text: body, is_json: name.ends_with(".json"), line_end }
            .set(path, value)
            .unwrap_or_default()
    };
    ways.into_iter().map(|way| format!("{mark}{way}")).collect()
}

fn in_toml(text: &str, path: &[&str], value: &Value) -> Option<String> {
    let mut document: toml_edit::DocumentMut = text.parse().ok()?;
    let (last, parents) = path.split_last()?;
    let mut item = document.as_item_mut();
    for key in parents {
        let mut table = toml_edit::Table::new();
        table.set_implicit(true);
        let is_inline = item.is_inline_table();
        let missing =
            if is_inline { toml_edit::value(toml_edit::InlineTable::new()) } else { table.into() };
        item = item.as_table_like_mut()?.entry(key).or_insert(missing);
    }
    let mut new: toml_edit::Value = flow(value, true, " = ").parse().ok()?;
    let slot = item.as_table_like_mut()?.entry(last).or_insert(toml_edit::Item::None);
    if let Some(old) = slot.as_value() {
        *new.decor_mut() = old.decor().clone();
    }
    *slot = new.into();
    Some(document.to_string())
}

/// On one line.
fn flow(value: &Value, quotes: bool, colon: &str) -> String {
    let word = |word: &str| {
        let is_plain = word.starts_with(|c: char| c.is_ascii_alphabetic())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
            && !["true", "false", "null"].contains(&word.to_ascii_lowercase().as_str());
        if is_plain && !quotes { word.into() } else { crate::js::quote(word) }
    };
    match value {
        Value::String(text) => word(text),
        Value::Array(items) => format!(
            "[{}]",
            Vec::from_iter(items.iter().map(|item| flow(item, quotes, colon))).join(", ")
        ),
        Value::Object(map) => {
            let entries = map
                .iter()
                .map(|(key, item)| format!("{}{colon}{}", word(key), flow(item, quotes, colon)));
            format!("{{{}}}", Vec::from_iter(entries).join(", "))
        }
        other => other.to_string(),
    }
}

fn nested(path: &[&str], value: &Value) -> Value {
    path.iter().rev().fold(value.clone(), |inner, key| serde_json::json!({*key: inner}))
}

/// JSON is YAML too.
struct Yaml<'a> {
    text: &'a str,
    is_json: bool,
    line_end: &'static str,
}

impl Yaml<'_> {
    fn byte(&self, marker: Marker) -> usize {
        let line_start: usize = self
            .text
            .split_inclusive('\n')
            .take(marker.line().saturating_sub(1))
            .map(str::len)
            .sum();
        let rest = &self.text[line_start..];
        line_start + rest.char_indices().nth(marker.col()).map_or(rest.len(), |(at, _)| at)
    }

    fn line_at(&self, byte: usize) -> Range<usize> {
        let start = self.text[..byte].rfind('\n').map_or(0, |at| at + 1);
        start..self.text[byte..].find('\n').map_or(self.text.len(), |at| byte + at + 1)
    }

    fn spliced(&self, range: Range<usize>, new: &str) -> String {
        [&self.text[..range.start], new, &self.text[range.end..]].concat()
    }

    fn flow(&self, value: &Value) -> String {
        flow(value, self.is_json, ": ")
    }

    fn set(&self, path: &[&str], value: &Value) -> Option<Vec<String>> {
        let documents = MarkedYaml::load_from_str(self.text).ok()?;
        let Some(mut node) = documents.first().filter(|root| root.data.is_mapping()) else {
            return Some(vec![
                self.appended(self.text.len(), &self.block(&nested(path, value), "")),
            ]);
        };
        for (depth, name) in path.iter().enumerate() {
            let YamlData::Mapping(entries) = &node.data else { return None };
            let Some((key, child)) =
                entries.iter().find(|(key, _)| key.data.as_str() == Some(name))
            else {
                let keys = Vec::from_iter(entries.keys().map(|key| self.byte(key.span.start)));
                return Some(self.inserted(
                    self.byte(node.span.start),
                    &keys,
                    &nested(&path[depth..], value),
                ));
            };
            if depth + 1 == path.len() || !child.data.is_mapping() {
                return Some(vec![self.replaced(
                    key,
                    child,
                    &nested(&path[depth + 1..], value),
                )?]);
            }
            node = child;
        }
        None
    }

    fn replaced(&self, key: &MarkedYaml, old: &MarkedYaml, new: &Value) -> Option<String> {
        let key_end = self.byte(key.span.end);
        let after_colon = key_end + self.text[key_end..].find(':')? + 1;
        let start = self.byte(old.span.start);
        let rest_of_line = self.text[after_colon..self.line_at(after_colon).end].trim();
        match &old.data {
            YamlData::Sequence(items) if !self.text[start..].starts_with('[') => {
                self.with_items(items, new.as_array()?, after_colon)
            }
            YamlData::Sequence(items) => {
                let last = items.last().map_or(start, |item| self.byte(item.span.end));
                Some(self.spliced(start..last + self.text[last..].find(']')? + 1, &self.flow(new)))
            }
            _ if old.data.is_null()
                && (rest_of_line.is_empty() || rest_of_line.starts_with('#')) =>
            {
                Some(self.spliced(after_colon..after_colon, &format!(" {}", self.flow(new))))
            }
            YamlData::Mapping(_) => None,
            _ => Some(self.spliced(start..self.byte(old.span.end), &self.flow(new))),
        }
    }

    /// A list with an item on each line keeps the lines that stay, with their comments.
    fn with_items(&self, old: &[MarkedYaml], new: &[Value], after_colon: usize) -> Option<String> {
        let lines = Vec::from_iter(old.iter().map(|item| self.line_at(self.byte(item.span.start))));
        let lead = &self.text[lines.first()?.start..self.byte(old[0].span.start)];
        let is_same = |item: &MarkedYaml, value: &Value| item.data.as_str() == value.as_str();
        let added = new.iter().filter(|value| !old.iter().any(|item| is_same(item, value)));
        let added: String =
            added.map(|value| format!("{lead}{}{}", self.flow(value), self.line_end)).collect();
        let mut text = self.appended(lines.last()?.end, &added);
        for (item, line) in old.iter().zip(lines).rev() {
            if !new.iter().any(|value| is_same(item, value)) {
                text.replace_range(line, "");
            }
        }
        if new.is_empty() {
            text.insert_str(after_colon, " []");
        }
        Some(text)
    }

    /// With whole lines added at the start of a line, or at the end of a text that lacks its last newline.
    fn appended(&self, at: usize, lines: &str) -> String {
        let is_at_line_start = at == 0 || lines.is_empty() || self.text[..at].ends_with('\n');
        self.spliced(
            at..at,
            &format!("{}{lines}", if is_at_line_start { "" } else { self.line_end }),
        )
    }

    /// `entry` is a map of one key, to go before any of the mapping's `keys`.
    fn inserted(&self, mapping: usize, keys: &[usize], entry: &Value) -> Vec<String> {
        let flow = self.flow(entry);
        let inner = &flow[1..flow.len() - 1];
        if keys.is_empty() {
            return vec![self.spliced(mapping + 1..mapping + 1, inner)];
        }
        let mut ways = Vec::new();
        for &key in keys {
            let mut line = self.line_at(key);
            let indent = &self.text[line.start..key];
            if self.text[mapping..].starts_with('{') {
                let gap = if indent.trim().is_empty() {
                    format!("{}{indent}", self.line_end)
                } else {
                    " ".into()
                };
                ways.push(self.spliced(key..key, &format!("{inner},{gap}")));
                continue;
            }
            // The comments above a key are its own.
            while line.start > 0
                && self.text[self.line_at(line.start - 1)].trim_start().starts_with('#')
            {
                line = self.line_at(line.start - 1);
            }
            ways.push(self.appended(line.start, &self.block(entry, indent)));
        }
        if self.text[..keys[0]].ends_with('\n') || keys[0] == 0 {
            ways.insert(0, self.appended(self.text.len(), &self.block(entry, "")));
        }
        ways
    }

    fn block(&self, map: &Value, indent: &str) -> String {
        let mut lines = String::new();
        for (key, value) in map.as_object().into_iter().flatten() {
            if value.is_object() {
                lines += &format!(
                    "{indent}{key}:{}{}",
                    self.line_end,
                    self.block(value, &format!("{indent}  "))
                );
            } else {
                lines += &format!("{indent}{key}: {}{}", self.flow(value), self.line_end);
            }
        }
        lines
    }
}

#[test]
fn a_key_is_set_in_each_layout_and_all_else_stays() {
    use serde_json::json;
    for (name, text, value, expected) in [
        ("c.yml", "# 注释\na:\n  b: 8k # 群\n", json!(4), "# 注释\na:\n  b: 4 # 群\n"),
        ("c.yml", "a: {名: 1, b: '8k'}\n", json!(4), "a: {名: 1, b: 4}\n"),
        (
            "c.yml",
            "\u{feff}a:\r\n    # own\r\n    c: 1\r\n",
            json!(4),
            "\u{feff}a:\r\n    b: 4\r\n    # own\r\n    c: 1\r\n",
        ),
        ("c.yml", "z: 1", json!(4), "z: 1\na:\n  b: 4\n"),
        ("c.yml", "a: # none\nz: 1\n", json!(4), "a: {b: 4} # none\nz: 1\n"),
        ("c.yml", "a:\n  b: [x, y] # 两个\n", json!(["y"]), "a:\n  b: [y] # 两个\n"),
        (
            "c.yml",
            "a:\n  b:\n  - x\n  - y # 留\nz: 1\n",
            json!(["y", "w"]),
            "a:\n  b:\n  - y # 留\n  - w\nz: 1\n",
        ),
        (
            "c.json",
            "{\n  \"z\": 1\n}\n",
            json!(["y"]),
            "{\n  \"a\": {\"b\": [\"y\"]},\n  \"z\": 1\n}\n",
        ),
        ("c.json", "{\"a\": {}}", json!(4), "{\"a\": {\"b\": 4}}"),
        ("c.toml", "[a]\nb = 8 # 群\n", json!(4), "[a]\nb = 4 # 群\n"),
        ("c.toml", "z = 1\n", json!(["y"]), "z = 1\n\n[a]\nb = [\"y\"]\n"),
    ] {
        assert_eq!(with_key(name, text, &["a", "b"], &value)[0], expected);
    }
}
