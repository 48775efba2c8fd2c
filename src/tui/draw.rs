//! Laying out and painting one frame.

use super::app::App;
use super::footer::footer_row;
use super::header::{header, notice_rows, tab_row};
use super::pager::Pager;
use super::panels::{Page, View};
use crate::output::doc::{Line, Span, Tone, line, span};
use crate::output::theme::Theme;
use crate::output::views::summary;
use crate::output::wrap::{Row, clip, row_width, shown, wrap};
use crate::say::{Text, pick, text};
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::widgets::{Block, BorderType, Widget};

const NARROWEST_SIDE_BY_SIDE: u16 = 72;
/// Below this height the bar and the tabs make room for the text.
const LOWEST_FULL_HEADER: u16 = 16;

struct Canvas<'a> {
    buffer: &'a mut Buffer,
    theme: &'a Theme,
}

impl Canvas<'_> {
    fn row(&mut self, area: Rect, y: u16, row: &[Span]) {
        let mut x = area.x;
        for span in row.iter().filter(|_| y < area.bottom()) {
            let room = usize::from(area.right().saturating_sub(x));
            if room > 0 {
                x = self
                    .buffer
                    .set_stringn(x, y, self.theme.text(span), room, self.theme.style(span.tone))
                    .0;
            }
        }
    }

    /// Paints rows at the top of `area`, and takes them off it.
    fn take(&mut self, area: &mut Rect, rows: impl IntoIterator<Item = Row>) {
        for row in rows.into_iter().take(area.height.into()) {
            self.row(area.inner(Margin::new(u16::from(area.width > 20), 0)), area.y, &row);
            (area.y, area.height) = (area.y + 1, area.height - 1);
        }
    }

    /// Draws a border with its captions, and returns the area inside.
    fn frame(&mut self, area: Rect, has_focus: bool, title: Line, footer: Line) -> Rect {
        if inside(area) == area {
            return area;
        }
        let tone = if has_focus { Tone::Focus } else { Tone::Border };
        Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(self.theme.style(tone))
            .render(area, self.buffer);
        for (y, caption) in [(area.y, title), (area.bottom() - 1, footer)]
            .into_iter()
            .filter(|(_, caption)| !caption.spans.is_empty())
        {
            let gap = vec![span(Tone::Plain, " ")];
            let row = [gap.clone(), clip(shown(&caption.spans), usize::from(area.width) - 4), gap]
                .concat();
            let place = Rect { x: area.x + 1, y, width: row_width(&row) as u16, height: 1 };
            self.buffer.set_style(place, ratatui::style::Style::reset());
            self.row(place, y, &row);
        }
        inside(area)
    }

    fn pager(&mut self, pager: &mut Pager, area: Rect, shows_cursor: bool) {
        pager.set_area(area);
        for ((row, has_cursor), y) in pager.visible().into_iter().zip(area.y..) {
            if has_cursor && shows_cursor {
                self.buffer
                    .set_style(Rect { y, height: 1, ..area }, self.theme.style(Tone::Selected));
            }
            self.row(area, y, &row);
        }
        // The thumb of a scroll bar, on the border.
        let (length, height) = (pager.content.len(), usize::from(area.height));
        let thumb = area.y + (pager.cursor.line * height / length.max(1)) as u16;
        if let Some(cell) = self
            .buffer
            .cell_mut((area.right(), thumb))
            .filter(|cell| length > height && cell.symbol() == "│")
        {
            cell.set_symbol("┃");
        }
    }
}

/// The room within a border; an area too small for one has none.
fn inside(area: Rect) -> Rect {
    if area.height < 3 || area.width < 6 { area } else { area.inner(Margin::new(1, 1)) }
}

pub fn draw(frame: &mut Frame, app: &mut App, theme: &Theme) {
    app.refresh();
    let mut area = frame.area();
    let columns = usize::from(area.width.saturating_sub(2 * u16::from(area.width > 20)));
    let mut footer =
        Rect { y: area.bottom().saturating_sub(1), height: area.height.min(1), ..area };
    area.height -= footer.height;
    let (footer_row, cursor) = footer_row(app, columns);
    if let Some(x) = cursor {
        // An input method shows its candidates at the real cursor.
        frame.set_cursor_position((x as u16 + 1, footer.y));
    }
    let mut canvas = Canvas { buffer: frame.buffer_mut(), theme };
    canvas.take(&mut footer, [footer_row]);
    let is_roomy = area.height >= LOWEST_FULL_HEADER;
    canvas.take(
        &mut area,
        header(app, columns, is_roomy).iter().flat_map(|line| wrap(line, columns)),
    );
    canvas.take(&mut area, notice_rows(app, columns));
    app.tabs.clear();
    if is_roomy {
        let row = tab_row(app, area);
        canvas.take(&mut area, [row]);
    }
    app.page_area = inside(area).inner(Margin::new(u16::from(area.width > 100), 0));
    match app.page() {
        Page::View(View::Request) => draw_request(&mut canvas, app, area),
        page => draw_panel(&mut canvas, app, &page, area),
    }
}

fn draw_request(canvas: &mut Canvas, app: &mut App, area: Rect) {
    let (outline_area, text_area) = if area.width >= NARROWEST_SIDE_BY_SIDE {
        let width = (area.width / 5 * 2).clamp(34, 52);
        (Rect { width, ..area }, Rect { x: area.x + width, width: area.width - width, ..area })
    } else {
        let height = area.height / 5 * 2;
        (Rect { height, ..area }, Rect { y: area.y + height, height: area.height - height, ..area })
    };
    let pane = &mut app.pane;
    let title = line(Tone::Strong, pick("Outline", "大纲"))
        .add(Tone::Dim, if pane.by_size { pick(" · by size", " · 按大小") } else { "" });
    let inside = canvas.frame(
        outline_area,
        !pane.text_has_focus,
        title,
        summary::rules(pane.request.release),
    );
    canvas.pager(&mut pane.outline, inside, true);
    let title = pane.selected_block().map(|block| {
        let plain =
            if pane.annotated { "" } else { pick(" · annotations hidden", " · 注解已隐藏") };
        line(Tone::Strong, block.origin.label()).add(
            Tone::Dim,
            text!(" · {known}{plain}", known = block.known.label(), plain = Text::own(plain)),
        )
    });
    let inside = canvas.frame(
        text_area,
        pane.text_has_focus,
        title.unwrap_or_default(),
        summary::assumptions(&pane.request),
    );
    pane.text.set_query(&app.query);
    canvas.pager(&mut pane.text, inside, pane.text_has_focus);
}

fn draw_panel(canvas: &mut Canvas, app: &mut App, page: &Page, area: Rect) {
    app.update_panel(page);
    let Some(panel) = app.panels.get_mut(page) else { return };
    let state =
        if panel.awaited.is_some() { pick(" · working…", " · 计算中……") } else { "" };
    let title = line(Tone::Strong, page.title()).add(Tone::Dim, state);
    let footer = if panel.footer.spans.is_empty() {
        summary::rules(app.inspection.request.release)
    } else {
        panel.footer.clone()
    };
    canvas.frame(area, true, title, footer);
    panel.pager.set_query(&app.query);
    canvas.pager(&mut panel.pager, app.page_area, true);
}
