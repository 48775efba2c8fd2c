//! Finding known secrets in a text, whole or cut, however they are spelt.
//!
//! Zhin cuts texts before it stores or records them, so the uncut text is often not to be had.
//! A piece is therefore recognised by itself: short probes from each spelling are searched for in
//! one pass, and each hit is grown to the longest run that the text and the spelling share.

use super::looks;
use super::spellings::spellings;
use crate::js;
use crate::model::Secret;
use aho_corasick::{AhoCorasick, AhoCorasickKind};
use std::collections::BTreeMap;
use std::ops::Range;

/// In characters. Probes lie end to end, so every run of twice this length holds one.
const PROBE_LENGTH: usize = 4;
/// A run this long gives too much away.
const TELLING_RUN: usize = 8;

struct Spelling {
    text: String,
    /// An index into the secrets.
    secret: usize,
}

/// Where a probe lies in a spelling.
struct ProbePlace {
    spelling: usize,
    offset: usize,
}

#[derive(Default)]
pub struct Masker {
    secrets: Vec<Secret>,
    spellings: Vec<Spelling>,
    /// `None` without secrets.
    probes: Option<AhoCorasick>,
    /// By probe.
    places: Vec<Vec<ProbePlace>>,
}

/// What is known of where a text starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opening {
    Unknown,
    /// It is what a cut took away.
    AtCut,
}

/// A secret's place in a text.
pub struct Found<'a> {
    pub range: Range<usize>,
    /// The variable that holds the secret, if the range is exactly its value.
    pub variable: Option<&'a str>,
}

/// A stretch that a text and a spelling share.
struct Run<'a> {
    before: &'a str,
    shared: &'a str,
    after: &'a str,
    is_head: bool,
    is_tail: bool,
    /// In the spelling, it is whole words, and leaves out at least one more.
    is_some_words: bool,
}

impl Masker {
    pub fn new(secrets: &[Secret]) -> Self {
        let mut all = Vec::new();
        for (secret, Secret { value, .. }) in secrets.iter().enumerate() {
            all.extend(spellings(value).into_iter().map(|text| Spelling { text, secret }));
        }
        let mut by_probe: BTreeMap<&str, Vec<ProbePlace>> = BTreeMap::new();
        for (spelling, Spelling { text, .. }) in all.iter().enumerate() {
            for range in probe_ranges(text) {
                by_probe
                    .entry(&text[range.clone()])
                    .or_default()
                    .push(ProbePlace { spelling, offset: range.start });
            }
        }
        let build = || {
            let probes = AhoCorasick::builder()
                .kind(Some(AhoCorasickKind::ContiguousNFA))
                .build(by_probe.keys());
            probes.expect("the limits on config files keep the automaton far below its own")
        };
        let probes = (!secrets.is_empty()).then(build);
        let places = by_probe.into_values().collect();
        Self { secrets: secrets.to_vec(), spellings: all, probes, places }
    }

    pub fn secrets(&self) -> &[Secret] {
        &self.secrets
    }

    /// In order, and never overlapping.
    pub fn find(&self, text: &str, opening: Opening) -> Vec<Found<'_>> {
        let mut found: Vec<Found> = Vec::new();
        let Some(probes) = &self.probes else { return found };
        for hit in probes.find_overlapping_iter(text) {
            if found.last().is_some_and(|last| hit.end() <= last.range.end) {
                continue;
            }
            for place in &self.places[hit.pattern()] {
                let spelling = &self.spellings[place.spelling];
                let secret = &self.secrets[spelling.secret];
                let run = Run::around(text, hit.start(), &spelling.text, place.offset);
                if run.gives_away(secret, opening) {
                    let start = run.before.len();
                    let variable =
                        if run.shared == secret.value { secret.variable.as_deref() } else { None };
                    merge(&mut found, Found { range: start..start + run.shared.len(), variable });
                }
            }
        }
        found
    }
}

fn probe_ranges(text: &str) -> Vec<Range<usize>> {
    let bounds: Vec<usize> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
    let Some(last_start) = bounds.len().checked_sub(PROBE_LENGTH + 1) else { return Vec::new() };
    let starts = (0..last_start).step_by(PROBE_LENGTH).chain([last_start]);
    starts.map(|start| bounds[start]..bounds[start + PROBE_LENGTH]).collect()
}

fn is_word_edge(text: &str, at: usize) -> bool {
    let (before, after) = text.split_at(at);
    !before.ends_with(char::is_alphanumeric) || !after.starts_with(char::is_alphanumeric)
}

fn merge<'a>(found: &mut Vec<Found<'a>>, mut new: Found<'a>) {
    while let Some(last) = found.pop_if(|last| new.range.start < last.range.end) {
        let range = last.range.start.min(new.range.start)..last.range.end.max(new.range.end);
        let variable = [&last, &new]
            .into_iter()
            .filter(|part| part.range == range)
            .find_map(|part| part.variable);
        new = Found { variable, range };
    }
    found.push(new);
}

impl<'a> Run<'a> {
    fn around(text: &'a str, at: usize, spelling: &str, offset: usize) -> Self {
        let back = js::common_suffix(&text[..at], &spelling[..offset]);
        let ahead = js::common_prefix(&text[at..], &spelling[offset..]);
        let is_whole_words =
            [offset - back, offset + ahead].iter().all(|&end| is_word_edge(spelling, end));
        Self {
            before: &text[..at - back],
            shared: &text[at - back..at + ahead],
            after: &text[at + ahead..],
            is_head: back == offset,
            is_tail: offset + ahead == spelling.len(),
            is_some_words: is_whole_words && spelling.len() - back - ahead >= PROBE_LENGTH,
        }
    }

    fn gives_away(&self, secret: &Secret, opening: Opening) -> bool {
        let opens_at_cut = (self.before.is_empty() && opening == Opening::AtCut)
            || self.before.ends_with('…')
            || self.before.ends_with("...");
        let rest = ["\n", "\\n", " "]
            .into_iter()
            .find_map(|gap| self.after.strip_prefix(gap))
            .unwrap_or(self.after);
        let ends_at_cut = rest.starts_with('…') || rest.starts_with("...");
        if (self.is_head || opens_at_cut) && (self.is_tail || ends_at_cut) {
            return true;
        }
        if self.shared.chars().take(TELLING_RUN).count() < TELLING_RUN {
            return false;
        }
        // A token is often named after its bot, as is the bot's folder. A cut falls anywhere.
        if self.is_some_words && !opens_at_cut && !ends_at_cut && looks::is_plain_words(self.shared)
        {
            return false;
        }
        // A value that is only long may well share its words, such as a host's name, with the text.
        let is_edge = |beside: Option<char>| {
            beside.is_none_or(|c| secret.is_named && matches!(c, '\n' | '"' | '\\'))
        };
        let may_open_at_cut = opens_at_cut || is_edge(self.before.chars().next_back());
        let may_end_at_cut = ends_at_cut || rest.is_empty() || is_edge(self.after.chars().next());
        let may_be_cut = (self.is_head || may_open_at_cut) && (self.is_tail || may_end_at_cut);
        may_be_cut || (secret.is_named && !reads_as_words(self.shared))
    }
}

/// True for ordinary words or a plain number, which a text may share with a secret by chance.
fn reads_as_words(text: &str) -> bool {
    let mixes_digits = text.contains(|c: char| c.is_ascii_digit())
        && text.contains(|c: char| c.is_ascii_alphabetic());
    let mixes_case = text
        .as_bytes()
        .windows(2)
        .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    !mixes_digits && !mixes_case
}
