//! Fitting lines to a width: Unicode break points, whole graphemes, and no hidden characters.

use super::doc::{Line, Span, Tone};
use super::escape::visible;
use super::row::{Ruler, Run, TextRow, row_text};
use super::{Presenter, RenderContext};
use std::borrow::Cow;
use unicode_segmentation::UnicodeSegmentation;

const LONGEST_FLAG: usize = 32;

/// The spans as a terminal may be given them.
pub fn printable(spans: &[Span], presenter: &Presenter) -> TextRow {
    let mut row = presenter.row(spans);
    for run in &mut row {
        if let Cow::Owned(text) = visible(&run.text) {
            run.text = text;
        }
    }
    row
}

/// The line on one row of any length, as for a pipe.
pub fn unwrapped(line: &Line, presenter: &Presenter) -> TextRow {
    let mut row = printable(&line.gutter, presenter);
    row.extend(printable(&line.spans, presenter));
    if !line.right.is_empty() {
        row.push(Run { text: "  ".into(), tone: Tone::Plain });
        row.extend(printable(&line.right, presenter));
    }
    row
}

/// At least one row, and none wider than the context.
pub fn wrapped(line: &Line, RenderContext { presenter, columns }: RenderContext) -> Vec<TextRow> {
    let ruler = presenter.ruler;
    let mut gutter = printable(&line.gutter, presenter);
    if ruler.row_width(&gutter) + 2 > columns {
        gutter.clear();
    }
    let room = columns - ruler.row_width(&gutter);
    let text = printable(&line.spans, presenter);
    let right = ruler.clip(printable(&line.right, presenter), room * 2 / 3);
    let room_for_text =
        if right.is_empty() { room } else { room.saturating_sub(ruler.row_width(&right) + 1) };
    let mut rows = if line.clipped {
        vec![ruler.clip(text, room_for_text)]
    } else {
        break_rows(text, room, ruler)
    };
    if rows.last().is_some_and(|last| ruler.row_width(last) > room_for_text) {
        rows.push(TextRow::new());
    }
    if let Some(last) = rows.last_mut()
        && (!right.is_empty() || line.fill.is_some())
    {
        let gap = room - ruler.row_width(last) - ruler.row_width(&right);
        let is_margin = |at: usize| at == 0 || (at + 1 == gap && !right.is_empty());
        let text = (0..gap)
            .map(|at| if is_margin(at) { ' ' } else { ruler.one_cell(line.fill.unwrap_or(' ')) })
            .collect();
        last.push(Run { text, tone: Tone::Border });
        last.extend(right);
    }
    rows.into_iter().map(|row| [gutter.clone(), row].concat()).collect()
}

/// A place where a row may end.
#[derive(Clone, Copy)]
struct Break {
    byte: usize,
    /// Of the row up to there.
    width: usize,
}

/// Unicode would part `+$5` after its sign, and `--max-rise` after any of its hyphens.
fn parts_an_amount_or_a_flag(before: &str, after: &str) -> bool {
    if before.ends_with(['+', '-']) && after.starts_with(['$', '¥', '€', '£']) {
        return true;
    }
    if !before.ends_with('-') || !after.starts_with(|c: char| c.is_ascii_lowercase()) {
        return false;
    }
    let word = before.bytes().rev().take(LONGEST_FLAG);
    let length = word.take_while(|&byte| byte.is_ascii_lowercase() || byte == b'-').count();
    before[before.len() - length..].starts_with('-')
}

/// The byte at which each row ends.
fn row_ends(text: &str, columns: usize, ruler: Ruler) -> Vec<usize> {
    let places = unicode_linebreak::linebreaks(text).map(|(at, _)| at);
    let mut allowed =
        places.filter(|&at| !parts_an_amount_or_a_flag(&text[..at], &text[at..])).peekable();
    let mut ends = Vec::new();
    let mut used = 0;
    let mut last_allowed: Option<Break> = None;
    for (byte, grapheme) in text.grapheme_indices(true) {
        while let Some(place) = allowed.next_if(|&place| place <= byte) {
            if place == byte && used > 0 {
                last_allowed = Some(Break { byte, width: used });
            }
        }
        while used > 0 && used + ruler.grapheme_width(grapheme) > columns {
            // A break far back would waste most of the row.
            let near = last_allowed.take().filter(|place| place.width * 2 >= columns);
            let end = near.unwrap_or(Break { byte, width: used });
            ends.push(end.byte);
            used -= end.width;
        }
        used += ruler.grapheme_width(grapheme);
    }
    ends.push(text.len());
    ends
}

fn break_rows(whole: TextRow, columns: usize, ruler: Ruler) -> Vec<TextRow> {
    let text = row_text(&whole);
    if ruler.width(&text) <= columns {
        return vec![whole];
    }
    let mut runs = whole.iter();
    let mut tone = Tone::Plain;
    let mut run_end = 0;
    let mut start = 0;
    let mut rows = Vec::new();
    for end in row_ends(&text, columns, ruler) {
        let mut row = TextRow::new();
        while start < end {
            while run_end == start
                && let Some(run) = runs.next()
            {
                tone = run.tone;
                run_end += run.text.len();
            }
            let piece_end = run_end.min(end);
            row.push(Run { text: text[start..piece_end].into(), tone });
            start = piece_end;
        }
        // One character can be wider than so narrow a row.
        rows.push(if columns < 4 { ruler.clip(row, columns) } else { row });
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::doc::line;
    use crate::testing::random::{seeded, text_of};
    use crate::text::Text;
    use proptest::prelude::*;

    const PIECES: &[&str] = &[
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

    fn rows(line: &Line, columns: usize) -> Vec<String> {
        wrapped(line, RenderContext { presenter: &Presenter::default(), columns })
            .iter()
            .map(|row| row_text(row))
            .collect()
    }

    #[test]
    fn punctuation_stays_off_the_row_start_and_families_stay_whole() {
        assert_eq!(rows(&line(Tone::Plain, "你好世界，再见"), 8), ["你好世", "界，再见"]);
        assert_eq!(rows(&line(Tone::Plain, "abcde👨‍👩‍👧f"), 6), ["abcde", "👨‍👩‍👧f"]);
    }

    #[test]
    fn an_amount_keeps_its_sign() {
        assert_eq!(rows(&line(Tone::Plain, "about +$0.12"), 8), ["about ", "+$0.12"]);
    }

    #[test]
    fn a_flag_stays_whole_and_another_word_may_part_at_its_hyphen() {
        assert_eq!(
            rows(&line(Tone::Plain, "then add --max-rise"), 16),
            ["then add ", "--max-rise"]
        );
        assert_eq!(rows(&line(Tone::Plain, "then add --against"), 16), ["then add ", "--against"]);
        assert_eq!(rows(&line(Tone::Plain, "then a read-only"), 14), ["then a read-", "only"]);
    }

    proptest! {
        #![proptest_config(seeded(2_000))]

        #[test]
        fn wrapping_never_overflows_or_loses_a_character(text in text_of(PIECES, 40), columns in 0..50usize) {
            let plain = line(Tone::Plain, Text::own(text.clone()));
            prop_assert!(columns < 2 || rows(&plain, columns).concat() == visible(&text));
            let decorated = plain.clone().indent(2).right(Tone::Dim, Text::own(text));
            for line in [plain, Line { fill: Some('─'), ..decorated }] {
                prop_assert!(rows(&line, columns).iter().all(|row| Ruler::Narrow.width(row) <= columns));
            }
        }
    }
}
