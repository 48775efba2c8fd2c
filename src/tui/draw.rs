//! Painting a laid-out frame. It knows nothing of the state, and so cannot change it.

use crate::render::doc::Tone;
use crate::render::row::{Ruler, Run, TextRow};
use crate::render::theme::Theme;
use ratatui::Frame;
use ratatui::buffer::{Buffer, CellDiffOption};
use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::symbols::border;
use ratatui::widgets::{Block, Widget};
use std::num::NonZeroU16;
use unicode_segmentation::UnicodeSegmentation;

const EMOJI_SELECTOR: char = '\u{fe0f}';
const ASCII_BORDER: border::Set = border::Set {
    top_left: "+",
    top_right: "+",
    bottom_left: "+",
    bottom_right: "+",
    vertical_left: "|",
    vertical_right: "|",
    horizontal_top: "-",
    horizontal_bottom: "-",
};

#[derive(Default)]
pub struct FrameLayout {
    /// The header's and the footer's.
    pub rows: Vec<(Rect, TextRow)>,
    pub panes: Vec<Pane>,
    pub ruler: Ruler,
    /// An input method shows its candidates at the real cursor.
    pub cursor: Option<Position>,
}

/// Rows in a border.
#[derive(Default)]
pub struct Pane {
    pub area: Rect,
    pub has_focus: bool,
    pub title: TextRow,
    pub caption: TextRow,
    pub text_area: Rect,
    pub rows: Vec<TextRow>,
    pub selected: Option<usize>,
    /// The row of the scroll bar's thumb, if not every line fits.
    pub thumb: Option<u16>,
}

/// The room within a border; an area too small for one has none.
pub fn inside(area: Rect) -> Rect {
    if area.height < 3 || area.width < 6 { area } else { area.inner(Margin::new(1, 1)) }
}

pub fn draw(frame: &mut Frame, layout: &FrameLayout, theme: &Theme) {
    if let Some(cursor) = layout.cursor {
        frame.set_cursor_position(cursor);
    }
    let mut canvas = Canvas { buffer: frame.buffer_mut(), theme, ruler: layout.ruler };
    for (area, row) in &layout.rows {
        canvas.row(*area, row);
    }
    for pane in &layout.panes {
        canvas.pane(pane);
    }
}

struct Canvas<'a> {
    buffer: &'a mut Buffer,
    theme: &'a Theme,
    ruler: Ruler,
}

impl Canvas<'_> {
    fn row(&mut self, area: Rect, row: &[Run]) {
        let area = area.intersection(self.buffer.area);
        let mut x = area.x;
        for run in row.iter().filter(|_| !area.is_empty()) {
            let style = self.theme.style(run.tone);
            for grapheme in self.theme.text(run).graphemes(true) {
                let Some(width) = NonZeroU16::new(self.ruler.grapheme_width(grapheme) as u16)
                else {
                    continue;
                };
                if x + width.get() > area.right() {
                    return;
                }
                self.grapheme(Position::new(x, area.y), grapheme, width, style);
                x += width.get();
            }
        }
    }

    fn grapheme(&mut self, at: Position, grapheme: &str, width: NonZeroU16, style: Style) {
        let cell = self.buffer[at].set_symbol(grapheme).set_style(style);
        // ratatui takes an ambiguous character for one cell, and would write over its second.
        if self.ruler == Ruler::Wide {
            cell.set_diff_option(CellDiffOption::ForcedWidth(width));
        }
        // Terminals give an emoji such as ❤️ one cell or two. With both erased first, either is right.
        if grapheme.contains(EMOJI_SELECTOR) {
            cell.set_symbol(&format!("\x1b[{width}X{grapheme}"));
            cell.set_diff_option(CellDiffOption::ForcedWidth(width));
        }
        for x in at.x + 1..at.x + width.get() {
            // It must differ from a blank, or a blank that replaces it would not be drawn.
            let covered = &mut self.buffer[(x, at.y)];
            covered.reset();
            covered.set_diff_option(CellDiffOption::Skip);
        }
    }

    fn pane(&mut self, pane: &Pane) {
        if inside(pane.area) != pane.area {
            let tone = if pane.has_focus { Tone::Focus } else { Tone::Border };
            let border = Block::bordered()
                .border_set(if self.ruler == Ruler::Wide { ASCII_BORDER } else { border::ROUNDED })
                .border_style(self.theme.style(tone));
            border.render(pane.area, self.buffer);
            self.caption(pane.area, pane.area.y, &pane.title);
            self.caption(pane.area, pane.area.bottom() - 1, &pane.caption);
        }
        for (index, (row, place)) in pane.rows.iter().zip(pane.text_area.rows()).enumerate() {
            if pane.selected == Some(index) {
                self.buffer.set_style(place, self.theme.style(Tone::Selected));
            }
            self.row(place, row);
        }
        if let Some(thumb) = pane.thumb
            && let Some(cell) =
                self.buffer.cell_mut((pane.text_area.right(), pane.text_area.y + thumb))
            && cell.symbol().starts_with(self.ruler.one_cell('│'))
        {
            cell.set_char(self.ruler.one_cell('┃'));
        }
    }

    fn caption(&mut self, border: Rect, y: u16, words: &[Run]) {
        if words.is_empty() {
            return;
        }
        let gap = vec![Run { text: " ".into(), tone: Tone::Plain }];
        let row = [gap.clone(), self.ruler.clip(words.into(), usize::from(border.width) - 4), gap]
            .concat();
        let place =
            Rect { x: border.x + 1, y, width: self.ruler.row_width(&row) as u16, height: 1 };
        self.buffer.set_style(place, Style::reset());
        self.row(place, &row);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The column and the symbol of each cell that is sent when one row replaces another.
    fn updates(before: &str, after: &str) -> Vec<(u16, String)> {
        let area = Rect::new(0, 0, 6, 1);
        let [before, after] = [before, after].map(|text| {
            let mut buffer = Buffer::empty(area);
            let mut canvas =
                Canvas { buffer: &mut buffer, theme: &Theme::default(), ruler: Ruler::Narrow };
            canvas.row(area, &[Run { text: text.into(), tone: Tone::Plain }]);
            buffer
        });
        before.diff(&after).into_iter().map(|(x, _, cell)| (x, cell.symbol().into())).collect()
    }

    #[test]
    fn the_half_that_is_left_of_a_wide_character_is_drawn_over() {
        assert_eq!(updates("a书", "单"), [(0, "单".into()), (2, " ".into())]);
    }

    #[test]
    fn nothing_is_written_into_the_second_cell_of_an_emoji() {
        assert_eq!(updates("abc", "❤️d"), [(0, "\x1b[2X❤️".into()), (2, "d".into())]);
    }
}
