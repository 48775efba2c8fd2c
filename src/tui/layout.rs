//! Laying the state out as one frame. This is the last step that may change the state.

use super::app::App;
use super::draw::{FrameLayout, Pane, inside};
use super::footer::footer_row;
use super::page::Page;
use super::pager::Pager;
use super::request_pane::PaneHalf;
use super::topics::Inquiry;
use super::{header, help, strip};
use crate::render::doc::{Doc, Line, Tone, line};
use crate::render::row::TextRow;
use crate::render::wrap::{printable, wrapped};
use crate::render::{Presenter, RenderContext};
use crate::reports::screen::Focus;
use crate::reports::summary;
use crate::text::{Text, percent, text, tr};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Position, Rect};

const NARROWEST_SIDE_BY_SIDE: u16 = 72;
/// Below this height only the trail is left of the header.
const LOWEST_FULL_HEADER: u16 = 12;
const LOWEST_WITH_PANE_BENEATH: u16 = 12;

pub fn lay_out(app: &mut App, whole: Rect) -> FrameLayout {
    app.refresh();
    let presenter = app.presenter().clone();
    let margin = Margin::new(u16::from(whole.width > 20), 0);
    let context =
        RenderContext { presenter: &presenter, columns: whole.inner(margin).width.into() };
    let strip = strip::rows(app, context);
    let header_rows = if whole.height >= LOWEST_FULL_HEADER { 3 } else { 1 };
    let heights = [Length(header_rows), Fill(1), Length(strip.len() as u16), Length(1)];
    let [header_area, area, strip_area, footer_area] = Layout::vertical(heights).areas(whole);

    let [page_area, _] = with_pane_beneath(app, area, context);
    app.pages.set_area(text_area(page_area));
    app.refresh();
    app.ask_questions();
    let mut frame = FrameLayout { ruler: presenter.ruler, ..FrameLayout::default() };
    frame.panes = match app.menu {
        Some(selected) => help_panes(app, area, selected, &presenter).into(),
        None if app.pages.is_on_request() => request_panes(app, area, &presenter).into(),
        None => page_panes(app, area, context),
    };

    let tabs;
    (tabs, app.tab_areas) =
        header::tabs(app, Rect { y: header_area.y + 1, ..header_area }.inner(margin), context);
    let header = [header::trail(app, context), tabs, header::of_tab(app, context)];
    let header = header.iter().map(|line| wrapped(line, context).swap_remove(0));
    frame.rows.extend(header_area.inner(margin).rows().zip(header));
    frame.rows.extend(strip_area.inner(margin).rows().zip(strip));
    let (footer, cursor) = footer_row(app, context);
    frame.rows.push((footer_area.inner(margin), footer));
    frame.cursor = cursor.map(|column| Position::new(column as u16 + 1, footer_area.y));
    frame
}

fn text_area(pane: Rect) -> Rect {
    inside(pane).inner(Margin::new(u16::from(pane.width >= 40), 0))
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
    let text_has_focus = pane.focused_half() == PaneHalf::Text;

    let [rules, assumptions] = summary::doubts(pane.request());
    let title = line(Tone::Strong, Page::Request.title()).add_if(
        pane.is_by_size(),
        Tone::Dim,
        tr!(" · by size", " · 按大小"),
    );
    let mut outline = empty_pane(outline_area, !text_has_focus, [title, rules], presenter);
    pane.pager(PaneHalf::Outline).set_area(inside(outline_area));
    fill(&mut outline, pane.pager(PaneHalf::Outline));

    let title = pane.selected_block().map_or_else(Line::default, |block| {
        line(Tone::Strong, block.origin.label())
            .add(Tone::Dim, text!(" · {known}", known = block.known.label()))
            .add_if(!pane.is_annotated(), Tone::Dim, tr!(" · annotations hidden", " · 注解已隐藏"))
    });
    let mut text = empty_pane(text_area, text_has_focus, [title, assumptions], presenter);
    let pager = pane.pager(PaneHalf::Text);
    pager.set_query(app.input.search());
    pager.set_area(inside(text_area));
    fill(&mut text, pager);
    if !text_has_focus {
        text.selected = None;
    }
    [outline, text]
}

/// The title and the lines of the pane under the page, with its usual height.
fn beneath(app: &App, area: Rect) -> Option<(Text, Doc, u16)> {
    let selected = app.pages.selected_line();
    match app.pages.current() {
        _ if area.height < LOWEST_WITH_PANE_BENEATH => None,
        Page::WhyTurn | Page::WhyPeriod => {
            let lines =
                selected.map(|line| line.beneath.clone()).filter(|lines| !lines.is_empty())?;
            Some((tr!("The fix", "修复"), lines, (area.height * 2 / 5).min(10)))
        }
        Page::Chat => {
            let title = tr!("Did the selected turn see this?", "所选的一轮看到这条了吗？");
            Some((title, recall(app, area), 4))
        }
        _ => None,
    }
}

fn recall(app: &App, area: Rect) -> Doc {
    let Some(row) = app.recalled_row() else {
        let hint = tr!(
            "Move up to an older message to find out. Space selects the turn under the cursor, and Enter opens its calls.",
            "把光标移到更早的消息上即可查看。空格键选中光标所在的一轮，Enter 打开它的各次调用。"
        );
        return vec![line(Tone::Dim, hint)];
    };
    match app.answers.get(&Inquiry::Recall(row), &app.selection) {
        Some((_, Ok(answer))) => {
            answer
                .on_screen(
                    &Focus::default(),
                    RenderContext { presenter: app.presenter(), columns: area.width.into() },
                )
                .lines
        }
        Some((_, Err(message))) => vec![line(Tone::Bad, message)],
        None => vec![line(Tone::Dim, tr!("working…", "计算中……"))],
    }
}

fn rows_of(lines: &[Line], pane: Rect, presenter: &Presenter) -> Vec<TextRow> {
    let context = RenderContext { presenter, columns: text_area(pane).width.into() };
    lines.iter().flat_map(|line| wrapped(line, context)).collect()
}

/// The lower pane grows only for lines that would not fit.
fn with_pane_beneath(app: &App, area: Rect, context: RenderContext) -> [Rect; 2] {
    let height = beneath(app, area).map_or(0, |(_, lines, usual)| {
        let needed = rows_of(&lines, area, context.presenter).len().min(100) as u16 + 2;
        needed.max(usual).min(area.height - 5)
    });
    Layout::vertical([Fill(1), Length(height)]).areas(area)
}

/// While its answer is awaited, a page stays empty: the lines that it has are out of date.
fn page_panes(app: &mut App, area: Rect, context: RenderContext) -> Vec<Pane> {
    let [upper, lower] = with_pane_beneath(app, area, context);
    let page = app.pages.current();
    let done = Inquiry::all_of(page).first().and_then(|topic| app.answers.percent_done(topic));
    let working = tr!(
        " · working… {share}",
        " · 计算中…… {share}",
        share = done.map(|done| percent(done as usize, 100)).unwrap_or_default()
    );
    let title = line(Tone::Strong, page.title()).add_if(app.pages.is_waiting(), Tone::Dim, working);
    let mut panes = vec![empty_pane(upper, true, [title, Line::default()], context.presenter)];
    if let Some((title, lines, _)) = beneath(app, area) {
        let pane = empty_pane(
            lower,
            false,
            [line(Tone::Strong, title), Line::default()],
            context.presenter,
        );
        panes.push(Pane {
            text_area: text_area(lower),
            rows: rows_of(&lines, lower, context.presenter),
            ..pane
        });
    }
    if !app.pages.is_waiting() {
        let pager = app.pages.pager();
        pager.set_area(text_area(upper));
        pager.set_query(app.input.search());
        fill(&mut panes[0], pager);
    }
    panes
}

fn help_panes(app: &App, area: Rect, selected: usize, presenter: &Presenter) -> [Pane; 2] {
    let mut areas = Layout::horizontal([Fill(1), Fill(1)]).areas::<2>(area).into_iter();
    help::columns(app.pages.tab(), selected).map(|column| {
        let area = areas.next().unwrap_or_default();
        let hidden =
            column.selected.map_or(0, |row| (row + 1).saturating_sub(inside(area).height.into()));
        let pane = empty_pane(
            area,
            column.selected.is_some(),
            [line(Tone::Strong, column.title), Line::default()],
            presenter,
        );
        Pane {
            text_area: text_area(area),
            rows: rows_of(&column.lines[hidden..], area, presenter),
            selected: column.selected.and_then(|row| row.checked_sub(hidden)),
            ..pane
        }
    })
}
