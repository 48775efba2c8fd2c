//! Fitting lines to a width: Unicode break points, whole graphemes, and no hidden characters.

use super::doc::{Line, Span, Tone};
use crate::js;
use std::borrow::Cow;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub type Row = Vec<Span>;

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

pub fn width(text: &str) -> usize {
    if text.is_ascii() {
        text.len()
    } else {
        text.graphemes(true).map(UnicodeWidthStr::width).sum()
    }
}

pub fn row_width(spans: &[Span]) -> usize {
    spans.iter().map(|span| width(&span.text)).sum()
}

pub fn shown(spans: &[Span]) -> Row {
    spans
        .iter()
        .map(|span| Span { text: visible(&span.text).into_owned(), tone: span.tone })
        .collect()
}

/// Says of each width in turn whether it still fits in `room` columns, beside those that did.
pub fn fitting(mut room: usize) -> impl FnMut(usize) -> bool {
    move |width| room.checked_sub(width).inspect(|&rest| room = rest).is_some()
}

/// At most `columns` wide, ending in an ellipsis if anything was cut.
pub fn clip(spans: Row, columns: usize) -> Row {
    if row_width(&spans) <= columns {
        return spans;
    }
    let mut fits = fitting(columns.saturating_sub(1));
    let mut row = Row::new();
    for span in spans {
        let text: String =
            span.text.graphemes(true).take_while(|grapheme| fits(grapheme.width())).collect();
        let is_cut = text.len() < span.text.len();
        row.push(Span { text, tone: span.tone });
        if is_cut {
            break;
        }
    }
    row.extend((columns > 0).then(|| Span { text: "…".into(), tone: Tone::Dim }));
    row
}

/// The line on one row of any length, as for a pipe.
pub fn unwrapped(line: &Line) -> Row {
    let gap = (!line.right.is_empty()).then(|| Span { text: "  ".into(), tone: Tone::Plain });
    [shown(&line.gutter), shown(&line.spans), gap.into_iter().collect(), shown(&line.right)]
        .concat()
}

/// At least one row, and none wider than `columns`.
pub fn wrap(line: &Line, columns: usize) -> Vec<Row> {
    let gutter = Some(shown(&line.gutter))
        .filter(|gutter| row_width(gutter) + 2 <= columns)
        .unwrap_or_default();
    let room = columns - row_width(&gutter);
    let right = clip(shown(&line.right), room * 2 / 3);
    let room_for_text = room - if right.is_empty() { 0 } else { (row_width(&right) + 1).min(room) };
    let spans = shown(&line.spans);
    let mut rows =
        if line.clipped { vec![clip(spans, room_for_text)] } else { break_rows(&spans, room) };
    if rows.last().is_some_and(|last| row_width(last) > room_for_text) {
        rows.push(Row::new());
    }
    if let Some(last) = rows.last_mut().filter(|_| !right.is_empty() || line.fill.is_some()) {
        let gap = room - row_width(last) - row_width(&right);
        let margin = |at: usize| at == 0 || (at + 1 == gap && !right.is_empty());
        let text = (0..gap).map(|at| line.fill.filter(|_| !margin(at)).unwrap_or(' ')).collect();
        last.push(Span { text, tone: Tone::Border });
        last.extend(right);
    }
    rows.into_iter().map(|row| [gutter.clone(), row].concat()).collect()
}

fn break_rows(spans: &[Span], columns: usize) -> Vec<Row> {
    let text: String = spans.iter().map(|span| span.text.as_str()).collect();
    if width(&text) <= columns {
        return vec![spans.to_vec()];
    }
    let mut breaks = unicode_linebreak::linebreaks(&text).map(|(at, _)| at).peekable();
    let mut ends = Vec::new();
    // Where the row may break, and how wide it is there.
    let (mut used, mut chance): (usize, Option<(usize, usize)>) = (0, None);
    for (at, grapheme) in text.grapheme_indices(true) {
        while let Some(place) = breaks.next_if(|&place| place <= at) {
            chance = Some((at, used)).filter(|_| place == at && used > 0).or(chance);
        }
        while used > 0 && used + grapheme.width() > columns {
            // A break far back would waste most of the row.
            let (end, before) =
                chance.take().filter(|(_, before)| before * 2 >= columns).unwrap_or((at, used));
            ends.push(end);
            used -= before;
        }
        used += grapheme.width();
    }
    ends.push(text.len());
    let mut pending = spans.iter().map(|span| (span.text.len(), span.tone));
    let (mut start, mut current) = (0, (0, Tone::Plain));
    let cut_row = |end: usize| {
        let mut row = Row::new();
        while start < end {
            while current.0 == 0 {
                current = pending.next().unwrap_or((end - start, Tone::Plain));
            }
            let length = current.0.min(end - start);
            row.push(Span { text: text[start..start + length].into(), tone: current.1 });
            (start, current.0) = (start + length, current.0 - length);
        }
        // A character wider than the whole row.
        if columns < 4 { clip(row, columns) } else { row }
    };
    ends.into_iter().map(cut_row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::doc::line;
    use crate::say::Text;

    fn rows(text: &str, columns: usize) -> Vec<String> {
        let rows = wrap(&line(Tone::Plain, Text::own(text)), columns);
        rows.iter().map(|row| row.iter().map(|span| span.text.as_str()).collect()).collect()
    }

    #[test]
    fn punctuation_stays_off_the_row_start_and_families_stay_whole() {
        assert_eq!(rows("你好世界，再见", 8), ["你好世", "界，再见"]);
        assert_eq!(rows("abcde👨‍👩‍👧f", 6), ["abcde", "👨‍👩‍👧f"]);
    }

    #[test]
    fn hidden_characters_become_visible() {
        let text = format!("\x1b[2J\r\u{9b}\u{202e}{}", js::head("🌱", 1));
        assert_eq!(visible(&text), "␛[2J␍<U+009B><U+202E>\\ud83c");
    }

    #[test]
    fn wrapping_never_overflows_or_loses_a_character() {
        let pieces = [
            "你",
            "好，",
            " ",
            "word",
            "👨‍👩‍👧",
            "👍🏽",
            "e\u{301}",
            "\t",
            "\x1b",
            "。",
            "https://example.com/long/path",
            "ｗ",
        ];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2_000 {
            let text: String =
                (0..random.usize(0..40)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let columns = random.usize(0..50);
            let wrapped = rows(&text, columns);
            assert!(wrapped.iter().all(|row| width(row) <= columns), "{text:?} at {columns}");
            assert!(columns < 2 || wrapped.concat() == visible(&text), "{text:?} at {columns}");
            let decorated = Line {
                fill: Some('─'),
                ..line(Tone::Plain, Text::own(&text)).indent(2).right(Tone::Dim, Text::own(&text))
            };
            assert!(
                wrap(&decorated, columns).iter().all(|row| row_width(row) <= columns),
                "{text:?} at {columns}"
            );
        }
    }
}
