//! The screen's last row.

use super::app::App;
use super::fixes::selected_fix;
use super::input::Purpose;
use super::page::Page;
use crate::render::RenderContext;
use crate::render::doc::{Line, Tone, line, span};
use crate::render::escape::visible;
use crate::render::row::{Run, TextRow, spans_of};
use crate::render::wrap::wrapped;
use crate::text::{Text, text, tr};
use crate::zhin::release::Setting;

/// Keys, and what they do.
type Hint = (&'static str, Text);

/// The prompt with its cursor's column, else a message, else the keys.
pub fn footer_row(app: &App, context: RenderContext) -> (TextRow, Option<usize>) {
    if let Some(purpose) = app.input.purpose() {
        return prompt_row(purpose, app.input.around_cursor(), context);
    }
    let line = match app.input.status() {
        Some(status) => line(Tone::Warn, status),
        None => key_bar(&hints(app), context),
    };
    (wrapped(&line.clipped(), context).swap_remove(0), None)
}

fn prompt_row(
    purpose: Purpose,
    (before, after): (&str, &str),
    context: RenderContext,
) -> (TextRow, Option<usize>) {
    let mut row = context
        .presenter
        .ruler
        .clip(context.presenter.row(&[span(Tone::Key, purpose.label())]), context.columns * 3 / 4);
    let typed = visible(before);
    let mut room = context.columns.saturating_sub(context.presenter.ruler.row_width(&row) + 1);
    let mut start = typed.len();
    for (at, _) in typed.char_indices().rev() {
        let Some(rest) = room.checked_sub(context.presenter.ruler.width(&typed[at..start])) else {
            break;
        };
        room = rest;
        start = at;
    }
    row.push(Run { text: typed[start..].into(), tone: Tone::Plain });
    let cursor = context.presenter.ruler.row_width(&row);
    row.push(Run { text: visible(after).into(), tone: Tone::Plain });
    (row, Some(cursor))
}

/// The keys that matter most on the page, the most useful first.
fn hints(app: &App) -> Vec<Hint> {
    let scene = ("s", tr!("scene", "场景"));
    let turn = ("[ ]", tr!("turn", "轮次"));
    let call = (", .", tr!("call", "调用"));
    let search = ("/", tr!("search", "搜索"));
    let open = ("Enter", tr!("open", "打开"));
    let period = ("D", tr!("period", "时间段"));
    let session = ("p", tr!("session", "会话"));
    let try_fix = ("x", tr!("try the fix", "试用修复"));
    let patch = ("X", tr!("save a patch", "存为补丁"));
    let has_budget = app.selection.shown().request().release.rules.has(Setting::HistoryTokens);
    let budget = if has_budget {
        ("+ -", tr!("budget", "预算"))
    } else {
        ("R", tr!("upgrade", "试升级"))
    };
    let mut hints = match app.pages.current() {
        _ if app.menu.is_some() => return Vec::new(),
        Page::Request => vec![
            scene,
            budget,
            turn,
            session,
            ("d", tr!("diff", "对比")),
            ("H", text!("HTTP")),
            search,
            call,
            open,
            ("v", tr!("edit", "编辑")),
        ],
        Page::Diff => vec![
            ("Enter", tr!("go there", "跳转")),
            call,
            turn,
            ("x", tr!("pin a call", "固定调用")),
        ],
        Page::Wire => vec![
            ("P", tr!("provider", "提供商")),
            ("y", tr!("copy the bytes", "复制请求体")),
            call,
            search,
        ],
        Page::WhyTurn => vec![
            ("w", tr!("the period", "整个时间段")),
            ("Enter", tr!("go there", "跳转")),
            try_fix,
            turn,
            patch,
        ],
        Page::WhyPeriod => vec![
            ("w", tr!("this turn", "本轮")),
            try_fix,
            patch,
            ("Enter", tr!("worst turn", "最严重的一轮")),
            period,
        ],
        Page::Chat => vec![
            ("/", tr!("find in every chat", "在所有聊天中查找")),
            budget,
            turn,
            session,
            ("→", tr!("unfold", "展开")),
        ],
        Page::Calls => vec![("Enter", tr!("open the request", "打开请求")), turn],
        Page::Find(_) => vec![
            ("Enter", tr!("show it in its chat", "在聊天中查看")),
            ("/", tr!("find again", "重新查找")),
        ],
        Page::Costs => vec![
            ("w", tr!("what to change", "先改什么")),
            open,
            period,
            ("o", tr!("sort", "排序")),
            ("/", tr!("filter", "筛选")),
        ],
        Page::Scope => vec![
            ("v", tr!("edit", "编辑")),
            ("x", tr!("compare two scenes", "对比两个场景")),
            ("t", tr!("tokenizer", "分词器")),
        ],
        Page::Plan => vec![budget, patch, ("Enter", tr!("try a budget", "试用预算")), period],
        Page::ChatCosts(_) | Page::Day(_) | Page::Sessions => vec![open, search],
        Page::Detail(..) | Page::Notices => vec![search, ("y", tr!("copy", "复制"))],
    };
    if matches!(app.pages.current(), Page::WhyTurn | Page::WhyPeriod) && selected_fix(app).is_err()
    {
        hints.retain(|(keys, _)| !["x", "X"].contains(keys));
    }
    let scenario = app.selection.scenario();
    if scenario.what_if != scenario.what_if.baseline() || scenario.files.is_some() {
        hints.insert(0, ("0", tr!("undo", "撤销假设")));
    }
    if !app.trail.is_empty() {
        hints.insert(0, ("Esc", tr!("back", "返回")));
    }
    hints
}

/// As many hints as fit.
fn key_bar(hints: &[Hint], context: RenderContext) -> Line {
    let spelt = |(key, words): &Hint| {
        context
            .presenter
            .row(&[span(Tone::Key, *key), span(Tone::Dim, text!(" {words}  ", words = words))])
    };
    let last = [("?", tr!("help", "帮助")), ("q", tr!("quit", "退出"))]
        .iter()
        .flat_map(spelt)
        .collect::<TextRow>();
    let mut row = TextRow::new();
    for hint in hints.iter().map(spelt) {
        if context.presenter.ruler.row_width(&row)
            + context.presenter.ruler.row_width(&hint)
            + context.presenter.ruler.row_width(&last)
            > context.columns + 2
        {
            break;
        }
        row.extend(hint);
    }
    row.extend(last);
    Line::of(spans_of(row))
}
