//! Matching words however a keyboard spelt them: in any letter case, full-width or half-width, composed or not.

use crate::js;
use crate::text::{Text, tr};
use std::ops::Range;
use unicode_normalization::char::decompose_compatible;

const LONGEST_PHRASE: usize = 1_000;

/// Words that must all be in one message, in any order.
#[derive(Clone, Debug)]
pub struct Phrase {
    pub typed: String,
    /// Each word folded, as it is and as JSON holds it.
    words: Vec<[String; 2]>,
}

fn push_folded(folded: &mut String, character: char) {
    match character {
        '\0'..='\u{7f}' => folded.push(character.to_ascii_lowercase()),
        '一'..='鿿' => folded.push(character),
        _ => decompose_compatible(character, |part| folded.extend(part.to_lowercase())),
    }
}

fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for character in text.chars() {
        push_folded(&mut folded, character);
    }
    folded
}

impl Phrase {
    pub fn new(words: &[String]) -> Result<Self, Text> {
        let typed = words.join(" ");
        if js::is_blank(&typed) || typed.chars().count() > LONGEST_PHRASE {
            return Err(tr!(
                "a phrase has 1 to {n} characters",
                "短语的长度应为 1 到 {n} 个字符",
                n = LONGEST_PHRASE
            ));
        }
        let forms = |word: &String| {
            let quoted = js::quote(word);
            [fold(word), fold(&quoted[1..quoted.len() - 1])]
        };
        Ok(Self {
            words: words.iter().filter(|word| !js::is_blank(word)).map(forms).collect(),
            typed,
        })
    }

    /// Where each word is in the folded text.
    fn places<'a>(&'a self, folded: &'a str) -> impl Iterator<Item = Option<Range<usize>>> {
        let place_of = |form: &String| folded.find(form).map(|start| start..start + form.len());
        self.words.iter().map(move |forms| forms.iter().find_map(place_of))
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.places(&fold(text)).all(|place| place.is_some())
    }

    pub fn is_partly_in(&self, text: &str) -> bool {
        self.places(&fold(text)).any(|place| place.is_some())
    }

    /// The bytes of the word that comes first.
    pub fn place_in(&self, text: &str) -> Option<Range<usize>> {
        let wanted = self.places(&fold(text)).flatten().min_by_key(|place| place.start)?;
        let mut folded = String::new();
        let mut start = 0;
        for (at, character) in text.char_indices() {
            if folded.len() <= wanted.start {
                start = at;
            }
            push_folded(&mut folded, character);
            if folded.len() >= wanted.end {
                return Some(start..at + character.len_utf8());
            }
        }
        None
    }

    /// Saves parsing nearly every row.
    pub(super) fn may_be_in(&self, payload: &str) -> bool {
        let may_be_escaped =
            self.words.iter().any(|[word, _]| word.contains(['"', '\\', '\n', '\t', '/']));
        may_be_escaped || payload.contains("\\u") || self.is_in(payload)
    }
}

#[test]
fn a_word_is_found_in_any_spelling() {
    let found = |words: &[&str], text: &'static str| {
        let phrase =
            Phrase::new(&Vec::from_iter(words.iter().map(|word| word.to_string()))).unwrap();
        phrase.place_in(text).filter(|_| phrase.is_in(text)).map(|place| &text[place])
    };
    assert_eq!(found(&["b12"], "门牌是Ｂ１２号"), Some("Ｂ１２"));
    assert_eq!(found(&["好的，梨园"], "嗯 好的,梨园"), Some("好的,梨园"));
    assert_eq!(found(&["CAFÉ"], "the cafe\u{301} here"), Some("cafe\u{301}"));
    assert_eq!(found(&["过敏", "花生"], "我对花生过敏"), Some("花生"));
    assert_eq!(found(&["过敏", "核桃"], "我对花生过敏"), None);
}
