//! YAML, JSON and TOML as one kind of value, with the line of each key.

use crate::js;
use crate::text::{Text, shown, text, tr};
use saphyr::{LoadableYamlNode, MarkedYaml, Scalar, YamlData};
use serde_json::Value;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

const DEEPEST: usize = 128;

/// A parsed config file or front matter.
#[derive(Default)]
pub struct Document {
    pub value: Value,
    /// By dotted path.
    pub lines: BTreeMap<String, u32>,
    /// The line at which a second YAML document starts.
    pub second_document: Option<u32>,
}

/// Where a document is broken. It never quotes the text, which may hold secrets.
pub struct SyntaxError {
    pub line: u32,
    pub column: u32,
    pub cause: Text,
}

impl SyntaxError {
    pub fn in_file(&self, path: &Path) -> Text {
        text!(
            "{path}:{line}:{column}: {cause}",
            path = path,
            line = self.line,
            column = self.column,
            cause = self.cause
        )
    }
}

pub fn parse_json(text: &str) -> Result<Value, SyntaxError> {
    js::parse(text).map_err(|error| SyntaxError {
        line: error.line() as u32,
        column: error.column() as u32,
        cause: json_cause(&error),
    })
}

/// The error without its position. Syntax errors never quote the input.
pub fn json_cause(error: &serde_json::Error) -> Text {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    tr!(
        "not valid JSON ({cause})",
        "不是有效的 JSON（{cause}）",
        cause = if error.is_data() { shown(cause) } else { Text::own(cause.to_owned()) }
    )
}

pub fn parse_json_document(text: &str) -> Result<Document, SyntaxError> {
    // JSON is YAML, whose parser knows lines.
    Ok(Document {
        value: parse_json(text)?,
        lines: parse_yaml(text).map(|document| document.lines).unwrap_or_default(),
        second_document: None,
    })
}

pub fn parse_toml(text: &str) -> Result<Document, SyntaxError> {
    let line_at = |at: usize| {
        1 + text.as_bytes()[..at.min(text.len())].iter().filter(|&&byte| byte == b'\n').count()
            as u32
    };
    let value = toml::from_str(text).map_err(|error: toml::de::Error| SyntaxError {
        line: line_at(error.span().map_or(0, |span| span.start)),
        column: 1,
        cause: tr!(
            "not valid TOML ({cause})",
            "不是有效的 TOML（{cause}）",
            cause = error.message()
        ),
    })?;
    let budget =
        text.find("historyTokens").map(|at| ("ai.context.historyTokens".into(), line_at(at)));
    Ok(Document { value, lines: budget.into_iter().collect(), second_document: None })
}

pub fn parse_yaml(text: &str) -> Result<Document, SyntaxError> {
    let too_deep = |line: u32| SyntaxError {
        line,
        column: 1,
        cause: tr!("nested over {n} levels deep", "嵌套超过 {n} 层", n = DEEPEST),
    };
    if let Some(line) = first_too_deep(&with_joined_surrogates(text)) {
        return Err(too_deep(line));
    }
    let documents = MarkedYaml::load_from_str(text)
        .or_else(|_| MarkedYaml::load_from_str(&with_joined_surrogates(text)))
        .map_err(|error| {
            let line = error.marker().line();
            let is_tabbed = text
                .lines()
                .skip(line.saturating_sub(2))
                .take(2)
                .any(|line| line.trim_start_matches(' ').starts_with('\t'));
            let cause = if is_tabbed {
                tr!("indented with a tab", "用了制表符缩进")
            } else {
                shown(error.info())
            };
            let cause =
                tr!("not valid YAML ({cause})", "不是有效的 YAML（{cause}）", cause = cause);
            SyntaxError { line: line as u32, column: error.marker().col() as u32 + 1, cause }
        })?;
    let mut lines = BTreeMap::new();
    let value = documents.first().map_or(Ok(Value::Null), |root| to_value(root, "", 0, &mut lines));
    let is_start = |line: &str| {
        line.strip_prefix("---")
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
    };
    let first_key = lines.values().min().copied().unwrap_or(0) as usize;
    let second_start = text.lines().enumerate().skip(first_key).find(|(_, line)| is_start(line));
    let second_document =
        (documents.len() > 1).then(|| second_start.map_or(1, |(index, _)| index as u32 + 1));
    Ok(Document { value: value.map_err(too_deep)?, lines, second_document })
}

/// The loader goes down by recursion, and would overflow its stack before we could count.
fn first_too_deep(text: &str) -> Option<u32> {
    use saphyr_parser::Event;
    let mut depth: usize = 0;
    for (event, span) in saphyr_parser::Parser::new_from_str(text).map_while(Result::ok) {
        match event {
            Event::SequenceStart(..) | Event::MappingStart(..) => depth += 1,
            Event::SequenceEnd | Event::MappingEnd => depth -= 1,
            _ => {}
        }
        if depth > DEEPEST {
            return Some(span.start.line() as u32);
        }
    }
    None
}

/// Zhin's parser reads `"\ud83c\udf31"` as JSON does, and ours wants one escape for it.
fn with_joined_surrogates(text: &str) -> Cow<'_, str> {
    if !text.contains("\\u") {
        return text.into();
    }
    let pair = regex::Regex::new(r"(?i)\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})")
        .expect("a fixed pattern");
    pair.replace_all(text, |found: &regex::Captures| {
        let units = [&found[1], &found[2]]
            .map(|digits| u16::from_str_radix(digits, 16).unwrap_or_default());
        String::from_utf16_lossy(&units)
    })
}

/// Fails with the line of a node that lies too deep.
fn to_value(
    node: &MarkedYaml,
    path: &str,
    depth: usize,
    lines: &mut BTreeMap<String, u32>,
) -> Result<Value, u32> {
    if depth > DEEPEST {
        return Err(node.span.start.line() as u32);
    }
    Ok(match &node.data {
        YamlData::Value(Scalar::Boolean(flag)) => (*flag).into(),
        YamlData::Value(Scalar::Integer(number)) => (*number).into(),
        YamlData::Value(Scalar::FloatingPoint(number)) => number.0.into(),
        YamlData::Value(Scalar::String(text)) | YamlData::Representation(text, ..) => {
            text.as_ref().into()
        }
        YamlData::Tagged(_, inner) => to_value(inner, path, depth + 1, lines)?,
        YamlData::Sequence(list) => list
            .iter()
            .map(|item| to_value(item, path, depth + 1, lines))
            .collect::<Result<_, _>>()?,
        YamlData::Mapping(entries) => {
            let mut map = serde_json::Map::new();
            for (key, value) in entries {
                let name = to_value(key, path, depth + 1, lines)?;
                let name = crate::model::scalar_text(&name).unwrap_or_else(|| js::stringify(&name));
                let inner = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
                map.insert(name, to_value(value, &inner, depth + 1, lines)?);
                lines.insert(inner, key.span.start.line() as u32);
            }
            map.into()
        }
        _ => Value::Null,
    })
}

pub fn read_named_json(path: &Path, limit: usize) -> Result<Value, Text> {
    parse_json(&super::file::read_named(path, limit)?).map_err(|fault| fault.in_file(path))
}
