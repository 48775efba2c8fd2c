//! Laying out and painting one frame.

use super::app::App;
use super::keys::key_bar;
use super::pager::Pager;
use super::panels::{Page, View};
use crate::model::Severity;
use crate::output::doc::{Line, Span, Tone, line, span};
use crate::output::theme::Theme;
use crate::output::views::{self, summary};
use crate::output::wrap::{Row, clip, row_width, shown, visible, width, wrap};
use crate::say::{Text, percent, pick, text, tr};
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::widgets::{Block, BorderType, Widget};

const NARROWEST_SIDE_BY_SIDE: u16 = 72;
/// Below this height the bar and the tabs make room for the text.
const LOWEST_FULL_HEADER: u16 = 16;
const MOST_NOTICE_ROWS: usize = 3;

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

fn header(app: &App, columns: usize, is_roomy: bool) -> Vec<Line> {
    let (inspector, inspection) = (&app.inspector, &app.inspection);
    let request = &inspection.request;
    let identity = Line {
        right: summary::settings(inspector, request),
        ..summary::identity(inspector, request)
    };
    let mut size = summary::size(inspector, inspection);
    size.right = summary::sparkline(
        inspector,
        app.at.turn,
        columns.saturating_sub(row_width(&size.spans) + 2).min(40),
    );
    let mut verdict = summary::verdict(inspector, inspection);
    if let Some(block) =
        request.blocks.iter().max_by_key(|block| block.tokens).filter(|block| block.tokens > 0)
    {
        let share = text!(" {share}", share = percent(block.tokens, request.total()));
        let largest = vec![
            span(Tone::Dim, pick("largest: ", "最大：")),
            span(Tone::Segment(block.segment), block.full_title()),
            span(Tone::Plain, share),
        ];
        verdict.right = Some(largest)
            .filter(|largest| row_width(largest) + row_width(&verdict.spans) + 2 <= columns)
            .unwrap_or_default();
    }
    [identity, size, verdict]
        .into_iter()
        .map(Line::clipped)
        .chain(is_roomy.then(|| summary::stacked_bar(request, columns)))
        .collect()
}

fn notice_rows(app: &App, columns: usize) -> Vec<Row> {
    let mut notices = app.notices();
    notices.retain(|notice| {
        notice.severity != Severity::Note || app.inspection.request.notices.contains(notice)
    });
    let mut rows: Vec<Row> = notices
        .iter()
        .flat_map(|notice| wrap(&views::diagnostic(notice), columns))
        .take(MOST_NOTICE_ROWS + 1)
        .collect();
    if rows.len() > MOST_NOTICE_ROWS {
        rows.truncate(MOST_NOTICE_ROWS);
        let last = Line::of(rows.pop().unwrap_or_default())
            .right(Tone::Key, tr!("! all {n}", "! 查看全部 {n} 条", n = notices.len()));
        rows.extend(wrap(&last.clipped(), columns));
    }
    rows.extend(
        app.greeting.iter().flat_map(|greeting| wrap(&line(Tone::Note, greeting), columns)),
    );
    rows
}

fn tab_row(app: &mut App, area: Rect) -> Row {
    let mut row = Row::new();
    for (index, view) in View::ALL.into_iter().enumerate() {
        let x = area.x + 1 + row_width(&row) as u16;
        let is_current = view == app.view;
        let has_problems = view == View::Scope && !app.lints.is_empty();
        row.extend([
            span(Tone::Key, Text::own(format!("{} ", index + 1))),
            span(if is_current { Tone::Link } else { Tone::Dim }, view.title()),
            span(Tone::Bad, if has_problems { "!" } else { "" }),
            span(Tone::Plain, if area.width < 100 { " " } else { "   " }),
        ]);
        app.tabs.push((Rect::new(x, area.y, width(view.title()) as u16 + 2, 1), view));
    }
    row.extend(app.follows.then(|| span(Tone::Good, pick(" ● live", " ● 跟随"))));
    row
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
    let inside = canvas.frame(outline_area, !pane.text_has_focus, title, Line::default());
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
    canvas.frame(area, true, title, panel.footer.clone());
    panel.pager.set_query(&app.query);
    canvas.pager(&mut panel.pager, app.page_area, true);
}

/// The prompt with its cursor's column, else a message, else the keys.
fn footer_row(app: &App, columns: usize) -> (Row, Option<usize>) {
    if let Some(prompt) = &app.prompt {
        let label = clip(vec![span(Tone::Key, prompt.label())], columns * 3 / 4);
        let typed = visible(&prompt.before_cursor);
        let mut room = columns.saturating_sub(row_width(&label) + 1);
        let fits = |(_, c): &(usize, char)| {
            room.checked_sub(width(c.encode_utf8(&mut [0; 4])))
                .inspect(|&rest| room = rest)
                .is_some()
        };
        let start =
            typed.char_indices().rev().take_while(fits).last().map_or(typed.len(), |(at, _)| at);
        let row = [label, vec![span(Tone::Plain, Text::own(&typed[start..]))]].concat();
        let cursor = row_width(&row);
        return (
            [row, vec![span(Tone::Plain, Text::own(visible(&prompt.after_cursor)))]].concat(),
            Some(cursor),
        );
    }
    let (scene, budget, turn) =
        (("s", "scene", "场景"), ("+/-", "budget", "预算"), ("[ ]", "turn", "轮次"));
    let (back, call, search) =
        (("Esc", "back", "返回"), (", .", "call", "调用"), ("/", "search", "搜索"));
    let hints = match app.page() {
        Page::View(View::Request) => {
            let source = if app.inspection.request.is_recorded() {
                ("r", "projected", "推演")
            } else {
                ("r", "recorded", "实录")
            };
            vec![
                scene,
                budget,
                turn,
                source,
                ("p", "session", "会话"),
                ("w", "why", "原因"),
                search,
                call,
                ("Enter", "open", "打开"),
                ("o", "sort", "排序"),
                ("v", "edit", "编辑"),
                ("q", "quit", "退出"),
            ]
        }
        Page::View(View::Why) => vec![
            ("Enter", "go there, or switch a rule", "跳转，或开关规则"),
            turn,
            scene,
            budget,
            back,
        ],
        Page::View(View::Timeline) => vec![
            ("Enter", "open the call", "打开该调用"),
            ("f", "follow", "跟随"),
            turn,
            budget,
            back,
        ],
        Page::View(View::Diff) => {
            vec![("Enter", "go there", "跳转"), call, turn, ("x", "pin a call", "固定调用"), back]
        }
        Page::View(View::Scope) => vec![
            ("v", "edit", "编辑"),
            ("x", "compare two scenes", "对比两个场景"),
            scene,
            ("t", "tokenizer", "分词器"),
            back,
        ],
        Page::View(View::Replay) => vec![
            ("Enter", "try this budget", "试用该预算"),
            budget,
            scene,
            ("y", "copy", "复制"),
            back,
        ],
        Page::View(View::Wire) => vec![
            ("P", "provider", "提供商"),
            ("y", "copy the bytes", "复制请求体"),
            call,
            search,
            back,
        ],
        _ => vec![("Enter", "open", "打开"), back, search, ("y", "copy", "复制")],
    };
    let line = app
        .status
        .as_ref()
        .map_or_else(|| key_bar(&hints, columns), |status| line(Tone::Warn, status).clipped());
    (wrap(&line, columns).swap_remove(0), None)
}
