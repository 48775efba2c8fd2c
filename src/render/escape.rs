//! Keeping users' text text, in a terminal and in HTML.

use crate::js;
use std::borrow::Cow;

/// Controls, direction overrides and zero-width characters, which a terminal would obey or hide.
fn is_hidden(c: char) -> bool {
    c.is_control()
        || js::lone_surrogate(c).is_some()
        || matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len() + 16);
    for decoded in char::decode_utf16(js::utf16(text)) {
        match decoded {
            Ok('\t') => out.push_str("⇥   "),
            Ok(c @ '\0'..='\x1f') => out.extend(char::from_u32(0x2400 + u32::from(c))),
            Ok(c) if is_hidden(c) => out.push_str(&format!("<U+{:04X}>", u32::from(c))),
            Ok(c) => out.push(c),
            Err(lone) => out.push_str(&format!("\\u{:04x}", lone.unpaired_surrogate())),
        }
    }
    out.into()
}

/// For a pipe: tabs, line ends and characters of no width stay, since no terminal obeys them.
pub fn harmless(text: &str) -> String {
    let is_kept =
        |c: char| matches!(c, '\t' | '\n' | '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}');
    let mut out = String::with_capacity(text.len());
    for piece in text.split_inclusive(is_kept) {
        let words = piece.strip_suffix("\r\n").unwrap_or(piece.trim_end_matches(is_kept));
        out += &visible(words);
        out += &piece[words.len()..];
    }
    out
}

/// For an element's text, or an attribute in double quotes.
pub fn html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

#[test]
fn hidden_characters_become_visible() {
    let text = format!("\x1b[2J\r\u{9b}\u{202e}{}", js::head("🌱", 1));
    assert_eq!(visible(&text), "␛[2J␍<U+009B><U+202E>\\ud83c");
}
