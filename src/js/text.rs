//! Lengths, cuts, white space and order of JavaScript strings.

use super::surrogate::{lone_surrogate, may_hold_stand_ins, stand_in, utf16};
use std::cmp::Ordering;

pub fn is_space(c: char) -> bool {
    (c.is_whitespace() && c != '\u{85}') || c == '\u{feff}'
}

pub fn trim(text: &str) -> &str {
    text.trim_matches(is_space)
}

pub fn trim_start(text: &str) -> &str {
    text.trim_start_matches(is_space)
}

pub fn trim_end(text: &str) -> &str {
    text.trim_end_matches(is_space)
}

pub fn is_blank(text: &str) -> bool {
    text.chars().all(is_space)
}

/// Trims, and turns each run of white space into one space.
pub fn collapse_spaces(text: &str) -> String {
    text.split(is_space).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Where a marker such as `[Turn context]` starts, in order. A search for its first byte needs no
/// preparing, which is most of the work in a short text.
pub fn marker_starts<'a>(text: &'a str, marker: &'a str) -> impl DoubleEndedIterator<Item = usize> {
    let first = marker.bytes().next().unwrap_or_default();
    memchr::memchr_iter(first, text.as_bytes()).filter(move |&at| text[at..].starts_with(marker))
}

/// `text.length`.
pub fn units(text: &str) -> usize {
    if may_hold_stand_ins(text) {
        return utf16(text).count();
    }
    text.as_bytes().chunks(96).map(units_begun).sum()
}

/// Of up to 127 bytes without stand-ins. Sums that fit in a byte are the ones that vectorise.
fn units_begun(bytes: &[u8]) -> usize {
    let of_byte = |&byte: &u8| u8::from(byte & 0xC0 != 0x80) + u8::from(byte >= 0xF0);
    usize::from(bytes.iter().map(of_byte).sum::<u8>())
}

/// A character boundary shortly before unit `limit`, and the units up to it.
fn approach(text: &str, limit: usize) -> (usize, usize) {
    const STRIDE: usize = 32;
    let mut at = 0;
    let mut used = 0;
    for stride in text.as_bytes().as_chunks::<STRIDE>().0 {
        let further = used + units_begun(stride);
        if further > limit {
            break;
        }
        at += STRIDE;
        used = further;
    }
    at = text.ceil_char_boundary(at);
    if may_hold_stand_ins(&text[..at]) { (0, 0) } else { (at, used) }
}

/// The byte at which unit `limit` falls, and the two units of a character that it splits.
fn locate(text: &str, limit: usize) -> (usize, Option<[u16; 2]>) {
    let (start, mut used) = approach(text, limit);
    for (offset, c) in text[start..].char_indices() {
        let at = start + offset;
        if used == limit {
            return (at, None);
        }
        used += if lone_surrogate(c).is_some() { 1 } else { c.len_utf16() };
        if used > limit {
            let mut pair = [0; 2];
            c.encode_utf16(&mut pair);
            return (at, Some(pair));
        }
    }
    (text.len(), None)
}

/// `text.slice(0, limit)`; the cut can fall inside an emoji.
pub fn head(text: &str, limit: usize) -> String {
    let (at, split) = locate(text, limit);
    let mut head = text[..at].to_owned();
    head.extend(split.map(|[high, _]| stand_in(high)));
    head
}

/// `text.slice(0, limit)` and `text.slice(limit)`.
pub fn cut(text: &str, limit: usize) -> (String, String) {
    let rest = match locate(text, limit) {
        (at, None) => text[at..].into(),
        (at, Some([_, low])) => format!("{}{}", stand_in(low), &text[at + 4..]),
    };
    (head(text, limit), rest)
}

/// Over `limit` code points, keeps one fewer and adds an ellipsis.
pub fn clip_chars(text: &str, limit: usize) -> String {
    if text.len() <= limit || text.chars().nth(limit).is_none() {
        return text.into();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// The order of `<` on strings.
pub fn compare(a: &str, b: &str) -> Ordering {
    utf16(a).cmp(utf16(b))
}

/// The value of a key that objects list first, in numeric order.
pub fn array_index(key: &str) -> Option<u32> {
    let canonical = key == "0" || key.starts_with(|c: char| matches!(c, '1'..='9'));
    key.parse().ok().filter(|&index| canonical && index != u32::MAX)
}

/// The length in bytes of the whole characters that both texts start with.
pub fn common_prefix(a: &str, b: &str) -> usize {
    a.floor_char_boundary(a.bytes().zip(b.bytes()).take_while(|(x, y)| x == y).count())
}

/// The length in bytes of the whole characters that both texts end with.
pub fn common_suffix(a: &str, b: &str) -> usize {
    let same = a.bytes().rev().zip(b.bytes().rev()).take_while(|(x, y)| x == y).count();
    a.len() - a.ceil_char_boundary(a.len() - same)
}

/// The text less each line that, once trimmed, is one of `lines`.
pub fn without_lines(text: &str, lines: &[String]) -> String {
    text.split_inclusive('\n')
        .filter(|line| !lines.iter().any(|unwanted| unwanted == trim(line)))
        .collect()
}

#[test]
fn a_cut_falls_at_its_unit_in_a_long_text() {
    let plain = "a中🌱é".repeat(30);
    for text in [format!("{plain}{}{plain}", stand_in(0xD83C)), plain] {
        let all: Vec<u16> = utf16(&text).collect();
        for limit in 0..=all.len() {
            let (head, rest) = cut(&text, limit);
            assert!(utf16(&head).eq(all[..limit].iter().copied()), "{limit}");
            assert!(utf16(&rest).eq(all[limit..].iter().copied()), "{limit}");
        }
    }
}
