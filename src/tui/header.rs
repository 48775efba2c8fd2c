//! The three rows above the panes: where you are, the tabs, and the row that belongs to the tab.

use super::app::App;
use super::page::{Extent, Page, Tab};
use super::topics::Inquiry;
use crate::measure::{Pricing, billed_calls, entry_of};
use crate::model::short_id;
use crate::render::RenderContext;
use crate::render::doc::{Line, Span, Tone, line, span};
use crate::render::widgets::clock_time;
use crate::reports::summary::{self, Room};
use crate::text::{Text, change, shown, text, tr};
use ratatui::layout::Rect;

const NARROWEST_BAR: usize = 24;

fn width_of(spans: &[Span], context: RenderContext) -> usize {
    context.presenter.ruler.row_width(&context.presenter.row(spans))
}

/// How much of the trail is spelt out, the most first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Fullness {
    Whole,
    WithoutId,
    WithoutBot,
    WithoutSpeaker,
    WithoutTime,
}

pub fn trail(app: &App, context: RenderContext) -> Line {
    let extent = app.pages.current().extent();
    let shown = app.selection.shown();
    let mut right = Vec::new();
    if extent >= Extent::Turn || *app.pages.current() == Page::Plan {
        right = summary::settings(&shown.inspector, shown.request(), Room::Short);
    }
    let room = context.columns.saturating_sub(width_of(&right, context) + 2);
    let mut spans = Vec::new();
    for fullness in [
        Fullness::Whole,
        Fullness::WithoutId,
        Fullness::WithoutBot,
        Fullness::WithoutSpeaker,
        Fullness::WithoutTime,
    ] {
        spans = steps(app, extent, fullness).join(&span(Tone::Dim, " › "));
        if width_of(&spans, context) <= room {
            break;
        }
    }
    Line { right, ..Line::of(spans) }.clipped()
}

fn steps(app: &App, extent: Extent, fullness: Fullness) -> Vec<Vec<Span>> {
    let selection = &app.selection;
    let workspace = selection.rebuilder().workspace();
    let bot = shown(&workspace.config.nickname);
    match (extent, selection.days()) {
        (Extent::Files, _) => return vec![vec![span(Tone::Strong, bot)]],
        (Extent::Period, 1) => {
            return vec![
                vec![span(Tone::Strong, bot)],
                vec![span(Tone::Plain, tr!("today", "今天"))],
            ];
        }
        (Extent::Period, days) => {
            return vec![
                vec![span(Tone::Strong, bot)],
                vec![span(Tone::Plain, tr!("the last {n} days", "最近 {n} 天", n = days))],
            ];
        }
        _ => {}
    }
    let at = selection.at();
    let conversation = selection.conversation();
    let mut of_turn = vec![span(Tone::Plain, summary::turn_position(conversation, at.turn))];
    if let Some(turn) = conversation.turn(at.turn) {
        let speaker = conversation.speaker(turn).or_else(|| turn.record.as_ref()?.sender.as_ref());
        let details = [
            (
                Fullness::WithoutTime,
                Some(clock_time(turn.started_at, &selection.shown().request().zone.zone)),
            ),
            (Fullness::WithoutSpeaker, speaker.and_then(|actor| actor.name.as_ref()).map(shown)),
            (Fullness::WithoutId, Some(short_id(&turn.id))),
        ];
        for (_, detail) in
            details.into_iter().filter(|(left_out_from, _)| fullness < *left_out_from)
        {
            of_turn.extend(detail.map(|words| span(Tone::Dim, text!(" {words}", words = words))));
        }
    }
    let mut steps = Vec::new();
    steps.extend((fullness < Fullness::WithoutBot).then(|| vec![span(Tone::Dim, bot)]));
    steps.extend(
        (!conversation.session.info.key.is_empty())
            .then(|| vec![span(Tone::Strong, entry_of(selection.rebuilder()).name)]),
    );
    steps.push(of_turn);
    if extent == Extent::Call && conversation.turn(at.turn).is_some() {
        let calls = conversation.calls_of(at.turn).count();
        steps.push(vec![span(
            Tone::Plain,
            tr!("call {n}/{calls}", "调用 {n}/{calls}", n = at.call, calls = calls),
        )]);
    }
    steps
}

/// The row, and where each tab can be clicked if the row is at the top of `area`.
pub fn tabs(app: &App, area: Rect, context: RenderContext) -> (Line, Vec<(Rect, Tab)>) {
    let mut row = Line::default().clipped();
    let mut places = Vec::new();
    for (number, &tab) in (1usize..).zip(Tab::ALL) {
        let start = width_of(&row.spans, context);
        let is_open = tab == app.pages.tab();
        row = row.add(if is_open { Tone::Key } else { Tone::Dim }, text!("{n} ", n = number));
        row = row.add(if is_open { Tone::Link } else { Tone::Dim }, tab.title());
        let width = width_of(&row.spans, context) - start;
        places.push((Rect::new(area.x + start as u16, area.y, width as u16, 1), tab));
        let has_problems = tab == Tab::Scope && app.selection.has_lints();
        row = row
            .add(Tone::Bad, if has_problems { "!" } else { " " })
            .add(Tone::Plain, if context.columns < 100 { " " } else { "  " });
    }
    row.spans.truncate(row.spans.len() - 2);
    if let Some(price) = price_of_edits(app) {
        row.right.push(price);
    }
    if let Some(export) = &app.selection.bot().export {
        let words = if export.manifest.has_every_chat {
            tr!("  export", "  导出文件")
        } else {
            tr!("  export of some chats", "  导出文件，部分聊天")
        };
        row.right.push(span(Tone::Note, words));
    } else if app.selection.follows() && !app.selection.rebuilder().workspace().is_gone {
        let words = if app.follows_bot() {
            tr!("  ● live, every chat", "  ● 跟随所有聊天")
        } else {
            tr!("  ● live", "  ● 跟随")
        };
        let live = span(Tone::Good, words);
        let fits =
            width_of(&[&row.spans[..], &row.right, std::slice::from_ref(&live)].concat(), context)
                < context.columns;
        row.right.push(if fits { live } else { span(Tone::Good, " ●") });
    }
    (row, places)
}

fn price_of_edits(app: &App) -> Option<Span> {
    match app.answers.get(&Inquiry::Plan, &app.selection) {
        Some((_, Ok(plan))) => Some(span(Tone::Key, plan.in_brief()?)),
        Some((_, Err(_))) => None,
        None => app.selection.has_edits().then(|| span(Tone::Dim, tr!("pricing…", "计价中……"))),
    }
}

pub fn of_tab(app: &App, context: RenderContext) -> Line {
    if app.menu.is_some() {
        return line(
            Tone::Dim,
            tr!(
                "Press a key, or choose one with the arrows and Enter. Esc closes this.",
                "直接按键，或用方向键和 Enter 选择。Esc 关闭帮助。"
            ),
        )
        .clipped();
    }
    if !app.pages.is_on_request() {
        return app.pages.summary().clipped();
    }
    let right = request_size(app);
    let columns = context.columns.saturating_sub(width_of(&right, context) + 2);
    if columns < NARROWEST_BAR {
        return Line::of(right).clipped();
    }
    Line { right, ..summary::stacked_bar(app.pane.request(), RenderContext { columns, ..context }) }
}

fn request_size(app: &App) -> Vec<Span> {
    let selection = &app.selection;
    let inspection = &selection.shown().inspection;
    let request = &inspection.request;
    let mut size = line(
        Tone::Strong,
        text!("{total} tokens", total = summary::total(request.total(), request.is_complete())),
    );
    let tokenizer = &selection.scenario().tokenizer;
    size = size.add_if(
        !tokenizer.is_estimate(),
        Tone::Dim,
        text!(" ({name})", name = tokenizer.description()),
    );
    match inspection.reference.filter(|reference| *reference != request.total()) {
        Some(reference) => {
            let tone = if request.total() > reference { Tone::Warn } else { Tone::Good };
            size = size.add(tone, text!(" {change}", change = change(reference, request.total())));
        }
        None => size.spans.extend(
            billed_cost(app).map(|cost| span(Tone::Plain, text!(" · {cost}", cost = cost))),
        ),
    }
    let source = if request.is_recorded() {
        span(Tone::Dim, tr!("as sent", "实录"))
    } else {
        span(Tone::Note, tr!("rebuilt", "重建"))
    };
    size.spans.extend([span(Tone::Dim, " · "), source]);
    size.spans
}

fn billed_cost(app: &App) -> Option<Text> {
    let rebuilder = app.selection.rebuilder();
    let at = app.selection.at();
    let mut call = billed_calls(rebuilder, at.turn)
        .into_iter()
        .find(|call| call.at == at && call.count.is_some() && app.has_prices)?;
    call.price(&rebuilder.snapshot);
    call.cost.amount().map(|_| Pricing::of(&rebuilder.snapshot).currency.spell(call.cost))
}
