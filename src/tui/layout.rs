//! Laying the state out as one frame's picture. This is the last step that may change the state.

use super::app::App;
use super::draw::{FrameLayout, Pane, inside};
use super::footer::footer_row;
use super::header::{notice_rows, summary_lines, tab_row};
use super::pager::Pager;
use super::request_pane::Half;
use crate::render::doc::{Line, Tone, line};
use crate::render::row::TextRow;
use crate::render::wrap::{printable, wrapped};
use crate::render::{Presenter, Sheet};
use crate::reports::summary;
use crate::text::{text, tr};
use crate::tui::page::Extent;
use ratatui::layout::{Margin, Position, Rect};

const NARROWEST_SIDE_BY_SIDE: u16 = 72;
/// Below this height the bar and the tabs make room for the text.
const LOWEST_FULL_HEADER: u16 = 16;

pub fn lay_out(app: &mut App, whole: Rect) -> FrameLayout {
    app.refresh();
    let presenter = app.presenter().clone();
    let margin = Margin::new(u16::from(whole.width > 20), 0);
    let sheet = Sheet { presenter: &presenter, columns: whole.inner(margin).width.into() };
    let mut area = Rect { height: whole.height.saturating_sub(1), ..whole };
    let is_roomy = area.height >= LOWEST_FULL_HEADER;

    let mut header: Vec<TextRow> =
        summary_lines(app, is_roomy, sheet).iter().flat_map(|line| wrapped(line, sheet)).collect();
    if is_roomy && app.pages.current().extent() == Extent::Call {
        header.extend(wrapped(&summary::stacked_bar(app.pane.request(), sheet), sheet));
    }
    header.extend(notice_rows(app, sheet));
    let mut tabs = Vec::new();
    if is_roomy {
        let row;
        (row, tabs) = tab_row(app, Rect { y: area.y + header.len() as u16, ..area });
        header.push(row);
    }
    let mut picture = FrameLayout { ruler: presenter.ruler, ..FrameLayout::default() };
    for row in header.into_iter().take(area.height.into()) {
        picture.rows.push((Rect { height: 1, ..area }.inner(margin), row));
        area.y += 1;
        area.height -= 1;
    }
    let (footer, cursor) = footer_row(app, sheet);
    picture.rows.push((
        Rect { y: area.bottom(), height: whole.height.min(1), ..whole }.inner(margin),
        footer,
    ));
    picture.cursor = cursor.map(|column| Position::new(column as u16 + 1, area.bottom()));

    let page_area = inside(area).inner(Margin::new(u16::from(area.width > 100), 0));
    app.pages.set_places(page_area, tabs);
    app.refresh();
    picture.panes = if app.pages.is_on_request() {
        request_panes(app, area, &presenter).into()
    } else {
        vec![page_pane(app, area, &presenter)]
    };
    picture
}

fn halves(area: Rect) -> [Rect; 2] {
    if area.width >= NARROWEST_SIDE_BY_SIDE {
        let width = (area.width / 5 * 2).clamp(34, 52);
        return [
            Rect { width, ..area },
            Rect { x: area.x + width, width: area.width - width, ..area },
        ];
    }
    let height = area.height / 5 * 2;
    [Rect { height, ..area }, Rect { y: area.y + height, height: area.height - height, ..area }]
}

fn empty_pane(
    area: Rect,
    has_focus: bool,
    [title, caption]: [Line; 2],
    presenter: &Presenter,
) -> Pane {
    Pane {
        area,
        has_focus,
        title: printable(&title.spans, presenter),
        caption: printable(&caption.spans, presenter),
        ..Pane::default()
    }
}

fn fill(pane: &mut Pane, pager: &mut Pager) {
    pane.text_area = pager.area();
    for (row, has_cursor) in pager.visible() {
        if has_cursor {
            pane.selected = Some(pane.rows.len());
        }
        pane.rows.push(row);
    }
    let length = pager.content().len();
    let height = usize::from(pager.area().height);
    pane.thumb = (length > height).then(|| (pager.cursor().line * height / length) as u16);
}

fn request_panes(app: &mut App, area: Rect, presenter: &Presenter) -> [Pane; 2] {
    let [outline_area, text_area] = halves(area);
    let pane = &mut app.pane;
    let text_has_focus = pane.focused_half() == Half::Text;

    let title = line(Tone::Strong, tr!("Outline", "大纲")).add_if(
        pane.is_by_size(),
        Tone::Dim,
        tr!(" · by size", " · 按大小"),
    );
    let mut outline = empty_pane(
        outline_area,
        !text_has_focus,
        [title, summary::rules(pane.request().release)],
        presenter,
    );
    pane.pager(Half::Outline).set_area(inside(outline_area));
    fill(&mut outline, pane.pager(Half::Outline));

    let title = pane.selected_block().map_or_else(Line::default, |block| {
        line(Tone::Strong, block.origin.label())
            .add(Tone::Dim, text!(" · {known}", known = block.known.label()))
            .add_if(!pane.is_annotated(), Tone::Dim, tr!(" · annotations hidden", " · 注解已隐藏"))
    });
    let mut text = empty_pane(
        text_area,
        text_has_focus,
        [title, summary::assumptions(pane.request())],
        presenter,
    );
    let pager = pane.pager(Half::Text);
    pager.set_query(app.input.search());
    pager.set_area(inside(text_area));
    fill(&mut text, pager);
    if !text_has_focus {
        text.selected = None;
    }
    [outline, text]
}

/// While its answer is awaited, a page stays empty: the lines that it has are out of date.
fn page_pane(app: &mut App, area: Rect, presenter: &Presenter) -> Pane {
    let pages = &mut app.pages;
    let title = line(Tone::Strong, pages.current().title()).add_if(
        pages.is_working(),
        Tone::Dim,
        tr!(
            " · working… {share}",
            " · 计算中…… {share}",
            share = pages
                .progress()
                .map(|done| crate::text::percent(done as usize, 100))
                .unwrap_or_default()
        ),
    );
    let of_extent = || {
        if pages.current().extent() == Extent::Bot {
            Line::default()
        } else {
            summary::rules(app.selection.release())
        }
    };
    let caption = pages.caption().unwrap_or_else(of_extent);
    let mut pane = empty_pane(area, true, [title, caption], presenter);
    if !pages.is_working() {
        pages.pager().set_query(app.input.search());
        fill(&mut pane, pages.pager());
    }
    pane
}
