//! Knowing a sentence again after it is rewrapped, made a list or put in other words.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

/// In bytes. A shorter sentence may stand in two places by chance.
const SHORTEST_SENTENCE: usize = 12;
/// In terms. A longer sentence is taken in pieces.
const LONGEST_SENTENCE: usize = 24;
/// A sentence is quoted if it starts with this many terms, or has fewer, and they come in order.
const QUOTED_TERMS: usize = 8;
/// A sentence is reworded if this much of its weight comes within twice its longest length.
const REWORDED_PERCENT: usize = 40;
const LEAST_WEIGHT: usize = 5;
/// A term in more sentences than this points to none of them.
const MOST_SENTENCES: usize = 20;

const FILLERS: &str = "a an and are as at be been but by can do does for from has have if in is it \
    its must of on or should so that the then there these they this to was were when will with you your";

/// A word, or two neighbouring characters of a script that has no spaces.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Term {
    hash: u64,
    kind: TermKind,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum TermKind {
    Pair,
    Word,
    /// Such as a PIN or an account's number: one is enough to give a sentence away.
    Code,
}

impl Term {
    fn new(kind: TermKind, value: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        Self { hash: hasher.finish(), kind }
    }

    /// `None` for a filler or a list's number. A word's forms share its first letters.
    fn of_word(word: &str) -> Option<Self> {
        let digits: HashSet<char> = word.chars().filter(char::is_ascii_digit).collect();
        let is_small_number = word.len() <= 2 && word.bytes().all(|byte| byte.is_ascii_digit());
        if is_small_number || FILLERS.split(' ').any(|filler| filler == word) {
            return None;
        }
        if !digits.is_empty() {
            let is_code = word.len() >= 6 && digits.len() >= 4;
            return Some(Self::new(if is_code { TermKind::Code } else { TermKind::Word }, word));
        }
        let stem = ["ing", "ed", "s"].iter().find_map(|ending| word.strip_suffix(ending));
        let stem = stem.filter(|stem| stem.len() >= 3).unwrap_or(word).trim_end_matches('e');
        Some(Self::new(TermKind::Word, stem.chars().take(6).collect::<String>()))
    }

    fn weight(self) -> usize {
        if self.kind == TermKind::Pair { 1 } else { 2 }
    }
}

/// A text without its layout, punctuation and letter case.
pub struct Wording(Vec<Term>);

impl Wording {
    pub fn of(text: &str) -> Self {
        let mut terms = Vec::new();
        let mut word = String::new();
        let mut previous = None;
        for c in text.chars().chain([' ']) {
            let is_unspaced = c.is_alphabetic() && c >= '\u{2e80}';
            if c.is_alphanumeric() && !is_unspaced {
                word.extend(c.to_lowercase());
                continue;
            }
            if let Some(term) = Term::of_word(&word) {
                terms.push(term);
                previous = None;
            }
            word.clear();
            if is_unspaced && let Some(before) = previous.replace(c) {
                terms.push(Term::new(TermKind::Pair, (before, c)));
            }
        }
        Self(terms)
    }

    /// Each sentence or line that is long enough to be known again.
    pub fn of_sentences(text: &str) -> Vec<Self> {
        let clauses = text.split(['\n', '。', '！', '？', '；', '!', '?', ';']);
        let mut sentences = Vec::new();
        for sentence in clauses.flat_map(|clause| clause.split(". ")) {
            if sentence.trim().len() >= SHORTEST_SENTENCE {
                let Self(terms) = Self::of(sentence);
                sentences.extend(terms.chunks(LONGEST_SENTENCE).map(|piece| Self(piece.into())));
            }
        }
        sentences
    }

    fn runs(&self) -> impl Iterator<Item = &[Term]> {
        (2..=QUOTED_TERMS).flat_map(|length| self.0.windows(length))
    }
}

/// Sentences to look for. What they share with text that was always open counts for nothing.
pub struct Sought<'a> {
    starts: HashSet<&'a [Term]>,
    sentences_with: HashMap<Term, Vec<usize>>,
    /// For each sentence, the weight of its own terms that gives it away.
    needed: Vec<usize>,
}

impl<'a> Sought<'a> {
    pub fn new(sentences: &'a [Wording], open: &[&Wording]) -> Self {
        let open_terms: HashSet<Term> = open.iter().flat_map(|text| &text.0).copied().collect();
        let mut sought =
            Self { starts: HashSet::new(), sentences_with: HashMap::new(), needed: Vec::new() };
        for (index, Wording(terms)) in sentences.iter().enumerate() {
            sought.starts.insert(&terms[..terms.len().min(QUOTED_TERMS)]);
            let own: HashSet<Term> =
                terms.iter().copied().filter(|term| !open_terms.contains(term)).collect();
            let weight: usize = own.iter().map(|term| term.weight()).sum();
            sought.needed.push((weight * REWORDED_PERCENT).div_ceil(100).max(LEAST_WEIGHT));
            for term in own {
                sought.sentences_with.entry(term).or_default().push(index);
            }
        }
        sought.sentences_with.retain(|_, sentences| sentences.len() <= MOST_SENTENCES);
        for run in open.iter().flat_map(|text| text.runs()) {
            sought.starts.remove(run);
        }
        sought
    }

    pub fn is_in(&self, text: &Wording) -> bool {
        let Wording(terms) = text;
        let is_reworded = (0..terms.len()).step_by(LONGEST_SENTENCE / 2).any(|start| {
            self.is_reworded_in(&terms[start..terms.len().min(start + 2 * LONGEST_SENTENCE)])
        });
        is_reworded || text.runs().any(|run| self.starts.contains(run))
    }

    fn is_reworded_in(&self, stretch: &[Term]) -> bool {
        let mut weights: HashMap<usize, usize> = HashMap::new();
        for term in stretch.iter().collect::<HashSet<_>>() {
            for &sentence in self.sentences_with.get(term).into_iter().flatten() {
                let weight = weights.entry(sentence).or_default();
                *weight += term.weight();
                if *weight >= self.needed[sentence] || term.kind == TermKind::Code {
                    return true;
                }
            }
        }
        false
    }
}

#[test]
fn a_sentence_is_known_in_other_layouts_and_words() {
    let private = Wording::of_sentences(
        "The spare door code is kept under the blue pot. Restart the pump on Mondays\n\
         before the picking.\n备用门禁密码放在蓝色花盆下面。每周一采摘前重启水泵。\n\
         The safe opens with 483920.\nAnswer about the orchard.",
    );
    let open = Wording::of("Answer about the orchard, kindly. 回答果园的问题。");
    let sought = Sought::new(&private, &[&open]);
    for (text, expected) in [
        ("1. **The spare door\n   code** is kept under the blue pot", true),
        ("Look under the blue pot for the door's spare code.", true),
        ("Every Monday, pumps are restarted.", true),
        ("- 备用门禁密\n  码放在蓝色花盆下面", true),
        ("蓝色花盆底下有备用的门禁密码", true),
        ("水泵要在周一采摘之前重启", true),
        ("Try 483920", true),
        ("Answer about the orchard.", false),
        ("The door is blue.", false),
        ("Picking starts on Mondays.", false),
        ("不要在群里索要密码。周一闭园。", false),
    ] {
        assert_eq!(sought.is_in(&Wording::of(text)), expected, "{text}");
    }
}
