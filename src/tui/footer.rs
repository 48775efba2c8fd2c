//! The screen's last row.

use super::app::App;
use super::input::Purpose;
use super::page::{Page, View};
use crate::render::Sheet;
use crate::render::doc::{Line, Tone, line, span};
use crate::render::escape::visible;
use crate::render::row::{Run, TextRow, spans_of};
use crate::render::wrap::wrapped;
use crate::text::{pick, text};
use crate::zhin::release::Setting;

/// Keys, and what they do in English and in Chinese.
type Hint = (&'static str, &'static str, &'static str);

/// The prompt with its cursor's column, else a message, else the keys.
pub fn footer_row(app: &App, sheet: Sheet) -> (TextRow, Option<usize>) {
    if let Some(purpose) = app.input.purpose() {
        return prompt_row(purpose, app.input.around_cursor(), sheet);
    }
    let line = match app.input.status() {
        Some(status) => line(Tone::Warn, status),
        None => key_bar(&hints(app), sheet),
    };
    (wrapped(&line.clipped(), sheet).swap_remove(0), None)
}

fn prompt_row(
    purpose: Purpose,
    (before, after): (&str, &str),
    sheet: Sheet,
) -> (TextRow, Option<usize>) {
    let mut row = sheet
        .presenter
        .ruler
        .clip(sheet.presenter.row(&[span(Tone::Key, purpose.label())]), sheet.columns * 3 / 4);
    let typed = visible(before);
    let mut room = sheet.columns.saturating_sub(sheet.presenter.ruler.row_width(&row) + 1);
    let mut start = typed.len();
    for (at, _) in typed.char_indices().rev() {
        let Some(rest) = room.checked_sub(sheet.presenter.ruler.width(&typed[at..start])) else {
            break;
        };
        room = rest;
        start = at;
    }
    row.push(Run { text: typed[start..].into(), tone: Tone::Plain });
    let cursor = sheet.presenter.ruler.row_width(&row);
    row.push(Run { text: visible(after).into(), tone: Tone::Plain });
    (row, Some(cursor))
}

/// The keys that matter most on the page, the most useful first.
fn hints(app: &App) -> Vec<Hint> {
    let scene = ("s", "scene", "场景");
    let budget = ("+/-", "budget", "预算");
    let turn = ("[ ]", "turn", "轮次");
    let back = ("Esc", "back", "返回");
    let call = (", .", "call", "调用");
    let search = ("/", "search", "搜索");
    match app.pages.current() {
        Page::View(View::Request) => {
            let source = if app.selection.shown().request().is_recorded() {
                ("r", "projected", "推演")
            } else {
                ("r", "recorded", "实录")
            };
            let has_budget =
                app.selection.shown().request().release.rules.has(Setting::HistoryTokens);
            vec![
                scene,
                if has_budget { budget } else { ("R", "upgrade", "试升级") },
                turn,
                source,
                ("p", "session", "会话"),
                ("w", "why", "原因"),
                ("9", "costs", "花费"),
                search,
                call,
                ("Enter", "open", "打开"),
                ("o", "sort", "排序"),
                ("v", "edit", "编辑"),
            ]
        }
        Page::View(View::Overview) => vec![
            ("Enter", "open", "打开"),
            ("W", "what to change", "先改什么"),
            ("D", "period", "时间段"),
            ("o", "sort", "排序"),
            ("/", "filter", "筛选"),
            ("B", "budgets", "预算"),
            ("F", "find", "查找"),
        ],
        Page::Causes => {
            vec![("Enter", "the worst turn", "最严重的一轮"), ("D", "period", "时间段"), back]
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
    }
}

/// As many hints as fit.
fn key_bar(hints: &[Hint], sheet: Sheet) -> Line {
    let spelt = |&(key, english, chinese): &Hint| {
        sheet.presenter.row(&[
            span(Tone::Key, key),
            span(Tone::Dim, text!(" {words}  ", words = pick(english, chinese))),
        ])
    };
    let last =
        [("?", "help", "帮助"), ("q", "quit", "退出")].iter().flat_map(spelt).collect::<TextRow>();
    let mut row = TextRow::new();
    for hint in hints.iter().map(spelt) {
        if sheet.presenter.ruler.row_width(&row)
            + sheet.presenter.ruler.row_width(&hint)
            + sheet.presenter.ruler.row_width(&last)
            > sheet.columns
        {
            break;
        }
        row.extend(hint);
    }
    row.extend(last);
    Line::of(spans_of(row))
}
