//! Lone surrogates inside a Rust `String`.
//!
//! Each surrogate code unit is held as a stand-in from the last 2,048 code points of plane 16.
//! A real character of that range is held as the stand-ins of its two units, so nothing collides.

use std::borrow::Cow;
use std::ops::Range;

const FIRST_STAND_IN: u32 = 0x10_F800;
const FIRST_SURROGATE: u32 = 0xD800;
/// The UTF-8 lead byte of every stand-in.
const LEAD_BYTE: u8 = 0xF4;

pub(super) fn stand_in(unit: u16) -> char {
    char::from_u32(FIRST_STAND_IN + u32::from(unit) - FIRST_SURROGATE)
        .unwrap_or(char::REPLACEMENT_CHARACTER)
}

/// The surrogate that `c` stands in for.
pub fn lone_surrogate(c: char) -> Option<u16> {
    let offset = u32::from(c).checked_sub(FIRST_STAND_IN)?;
    u16::try_from(FIRST_SURROGATE + offset).ok()
}

pub(super) fn may_hold_stand_ins(text: &str) -> bool {
    memchr::memchr(LEAD_BYTE, text.as_bytes()).is_some()
}

/// Brings outside text in.
pub fn import(text: &str) -> Cow<'_, str> {
    if !may_hold_stand_ins(text) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len() + 4);
    for c in text.chars() {
        match lone_surrogate(c) {
            Some(_) => out.extend(c.encode_utf16(&mut [0; 2]).iter().map(|&unit| stand_in(unit))),
            None => out.push(c),
        }
    }
    out.into()
}

/// The text as Node writes it in UTF-8: a lone surrogate becomes U+FFFD.
pub fn export(text: &str) -> Cow<'_, str> {
    if !may_hold_stand_ins(text) {
        return text.into();
    }
    char::decode_utf16(utf16(text)).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

pub fn utf16(text: &str) -> impl Iterator<Item = u16> + '_ {
    text.chars().flat_map(|c| {
        let mut pair = [0; 2];
        let length = match lone_surrogate(c) {
            Some(unit) => {
                pair[0] = unit;
                1
            }
            None => c.encode_utf16(&mut pair).len(),
        };
        pair.into_iter().take(length)
    })
}

/// The first surrogate that is no part of a pair.
pub fn first_half(text: &str) -> Option<Range<usize>> {
    if !may_hold_stand_ins(text) {
        return None;
    }
    let mut characters = text.char_indices().peekable();
    while let Some((at, c)) = characters.next() {
        let Some(unit) = lone_surrogate(c) else { continue };
        let is_low =
            |(_, next): &(usize, char)| lone_surrogate(*next).is_some_and(|unit| unit >= 0xDC00);
        if unit >= 0xDC00 || characters.next_if(is_low).is_none() {
            return Some(at..at + c.len_utf8());
        }
    }
    None
}

/// The same in a text of `stringify`'s, which escapes no other surrogate.
pub fn first_escaped_half(json: &str) -> Option<Range<usize>> {
    let is_escape =
        |at: &usize| json[..*at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 0;
    let at = json.match_indices("\\ud").map(|(at, _)| at).find(is_escape)?;
    Some(at..at + "\\ud83c".len())
}
