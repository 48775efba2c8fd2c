//! JSON highlighting. Until [`load`] has run, text stays plain, so a first frame never waits.

use super::doc::Tone;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};
use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

const LONGEST_LINE: usize = 16 * 1024;
const MOST_REMEMBERED: usize = 2_000;

type Ranges = Vec<(Range<usize>, Tone)>;

struct Highlighter {
    syntaxes: SyntaxSet,
    tones: Vec<(Scope, Tone)>,
    remembered: Mutex<HashMap<String, Ranges>>,
}

static HIGHLIGHTER: OnceLock<Highlighter> = OnceLock::new();

pub fn load() {
    HIGHLIGHTER.get_or_init(|| {
        let scopes = [
            ("meta.structure.dictionary.key", Tone::JsonKey),
            ("string", Tone::JsonString),
            ("constant", Tone::JsonLiteral),
            ("punctuation", Tone::Dim),
        ];
        let highlighter = Highlighter {
            syntaxes: SyntaxSet::load_defaults_nonewlines(),
            tones: scopes
                .into_iter()
                .filter_map(|(name, tone)| Some((Scope::new(name).ok()?, tone)))
                .collect(),
            remembered: Mutex::default(),
        };
        // Patterns are compiled on first use.
        highlighter.parse(r#"{"a":[1.5,true,null,"\n"],"b":{}}"#);
        highlighter
    });
}

impl Highlighter {
    fn parse(&self, line: &str) -> Option<Ranges> {
        let operations = ParseState::new(self.syntaxes.find_syntax_by_extension("json")?)
            .parse_line(line, &self.syntaxes)
            .ok()?;
        let (mut stack, mut ranges) = (ScopeStack::new(), Ranges::new());
        for (range, operation) in ScopeRangeIterator::new(&operations, line) {
            stack.apply(operation).ok()?;
            let applies = |(wanted, _): &&(Scope, Tone)| {
                stack.scopes.iter().any(|scope| wanted.is_prefix_of(*scope))
            };
            ranges.extend(
                self.tones
                    .iter()
                    .find(applies)
                    .filter(|_| !range.is_empty())
                    .map(|(_, tone)| (range, *tone)),
            );
        }
        Some(ranges)
    }
}

/// One line of JSON: compact, or a member of an indented object.
pub fn json(line: &str) -> Ranges {
    let Some(highlighter) = HIGHLIGHTER.get().filter(|_| line.len() <= LONGEST_LINE) else {
        return Ranges::new();
    };
    let mut remembered = highlighter.remembered.lock().unwrap_or_else(PoisonError::into_inner);
    if remembered.len() >= MOST_REMEMBERED {
        remembered.clear();
    }
    let parse = || {
        // The grammar knows a key only inside braces.
        let opening =
            if line.trim_start().starts_with('"') && line.contains("\": ") { "{" } else { "" };
        let ranges = highlighter.parse(&[opening, line].concat()).unwrap_or_default();
        ranges
            .into_iter()
            .map(|(range, tone)| {
                (range.start.saturating_sub(opening.len())..range.end - opening.len(), tone)
            })
            .collect()
    };
    remembered.entry(line.into()).or_insert_with(parse).clone()
}

#[test]
fn keys_strings_and_literals_get_their_tones() {
    load();
    for line in [r#"{"城市":"杭州","n":2}"#, r#"  "城市": "杭州", "n": 2"#] {
        let tone_of = |word: &str| {
            json(line)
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
