//! Highlighting JSON and fenced code, a line at a time.

use super::doc::Tone;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

const LONGEST_LINE: usize = 16 * 1024;
const MOST_REMEMBERED: usize = 2_000;

type Ranges = Vec<(Range<usize>, Tone)>;

pub struct Highlighter {
    syntaxes: SyntaxSet,
    tones: Vec<(Scope, Tone)>,
    remembered: Mutex<HashMap<(String, String), Ranges>>,
}

impl Highlighter {
    /// It takes longer than a first frame may.
    pub fn load() -> Arc<Self> {
        let scopes = [
            ("meta.structure.dictionary.key", Tone::JsonKey),
            ("comment", Tone::Dim),
            ("string", Tone::JsonString),
            ("constant", Tone::JsonLiteral),
            ("keyword", Tone::JsonKey),
            ("storage", Tone::JsonKey),
            ("entity.name", Tone::JsonKey),
            ("variable.function", Tone::JsonKey),
            ("variable.parameter", Tone::JsonLiteral),
            ("punctuation", Tone::Dim),
        ];
        let highlighter = Self {
            syntaxes: SyntaxSet::load_defaults_nonewlines(),
            tones: scopes
                .into_iter()
                .filter_map(|(name, tone)| Some((Scope::new(name).ok()?, tone)))
                .collect(),
            remembered: Mutex::default(),
        };
        // Patterns are compiled on first use.
        highlighter.json(r#"{"a":[1.5,true,null,"\n"],"b":{}}"#);
        Arc::new(highlighter)
    }

    /// One line of JSON: compact, or a member of an indented object.
    pub fn json(&self, line: &str) -> Ranges {
        self.code("json", line)
    }

    /// `language` is the word after a fence; one that has no grammar gives no range.
    pub fn code(&self, language: &str, line: &str) -> Ranges {
        if line.len() > LONGEST_LINE {
            return Ranges::new();
        }
        let remembered = || self.remembered.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (language.to_owned(), line.to_owned());
        if let Some(known) = remembered().get(&key) {
            return known.clone();
        }
        // A grammar's first line is slow, and another thread may be drawing.
        let ranges = self.parse(language, line).unwrap_or_default();
        let mut remembered = remembered();
        if remembered.len() >= MOST_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(key, ranges.clone());
        ranges
    }

    fn parse(&self, language: &str, line: &str) -> Option<Ranges> {
        // The grammar knows a key only inside braces.
        let opening =
            if language == "json" && line.trim_start().starts_with('"') && line.contains("\": ") {
                "{"
            } else {
                ""
            };
        let line = [opening, line].concat();
        let known_as = match language {
            "ts" | "typescript" | "jsx" | "tsx" | "jsonc" => "js",
            "shell" | "console" => "sh",
            other => other,
        };
        let syntax = self.syntaxes.find_syntax_by_token(known_as)?;
        let operations = ParseState::new(syntax).parse_line(&line, &self.syntaxes).ok()?;
        let mut stack = ScopeStack::new();
        let mut ranges = Ranges::new();
        for (range, operation) in ScopeRangeIterator::new(&operations, &line) {
            stack.apply(operation).ok()?;
            let applies =
                |wanted: Scope| stack.scopes.iter().any(|scope| wanted.is_prefix_of(*scope));
            if let Some(&(_, tone)) = self.tones.iter().find(|(wanted, _)| applies(*wanted))
                && !range.is_empty()
            {
                ranges.push((
                    range.start.saturating_sub(opening.len())..range.end - opening.len(),
                    tone,
                ));
            }
        }
        Some(ranges)
    }
}

#[test]
fn keys_strings_and_literals_get_their_tones() {
    let highlighter = Highlighter::load();
    for line in [r#"{"城市":"杭州","n":2}"#, r#"  "城市": "杭州", "n": 2"#] {
        let tone_of = |word: &str| {
            highlighter
                .json(line)
                .into_iter()
                .find(|(range, _)| range.contains(&line.find(word).unwrap()))
                .unwrap()
                .1
        };
        assert_eq!(
            ["城市", "杭州", "2"].map(tone_of),
            [Tone::JsonKey, Tone::JsonString, Tone::JsonLiteral]
        );
    }
}
