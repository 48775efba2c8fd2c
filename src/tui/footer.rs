//! The screen's last row.

use super::app::App;
use super::panels::{Page, View};
use crate::output::doc::{Line, Tone, line, span};
use crate::output::wrap::{Row, clip, fitting, row_width, visible, width, wrap};
use crate::say::{Text, pick};
use crate::zhin::release::Setting;

/// Keys, and what they do in English and in Chinese.
type Hint = (&'static str, &'static str, &'static str);

/// The prompt with its cursor's column, else a message, else the keys.
pub fn footer_row(app: &App, columns: usize) -> (Row, Option<usize>) {
    if let Some(prompt) = &app.prompt {
        let label = clip(vec![span(Tone::Key, prompt.label())], columns * 3 / 4);
        let typed = visible(&prompt.before_cursor);
        let mut fits = fitting(columns.saturating_sub(row_width(&label) + 1));
        let tail =
            typed.char_indices().rev().take_while(|(_, c)| fits(width(c.encode_utf8(&mut [0; 4]))));
        let start = tail.last().map_or(typed.len(), |(at, _)| at);
        let row = [label, vec![span(Tone::Plain, Text::own(&typed[start..]))]].concat();
        let cursor = row_width(&row);
        return (
            [row, vec![span(Tone::Plain, Text::own(visible(&prompt.after_cursor)))]].concat(),
            Some(cursor),
        );
    }
    let line = app
        .status
        .as_ref()
        .map_or_else(|| key_bar(&hints(app), columns), |status| line(Tone::Warn, status).clipped());
    (wrap(&line, columns).swap_remove(0), None)
}

/// The keys that matter most on the page, the most useful first.
fn hints(app: &App) -> Vec<Hint> {
    let (scene, budget, turn) =
        (("s", "scene", "场景"), ("+/-", "budget", "预算"), ("[ ]", "turn", "轮次"));
    let (back, call, search) =
        (("Esc", "back", "返回"), (", .", "call", "调用"), ("/", "search", "搜索"));
    match app.page() {
        Page::View(View::Request) => {
            let source = if app.inspection.request.is_recorded() {
                ("r", "projected", "推演")
            } else {
                ("r", "recorded", "实录")
            };
            let has_budget = app.inspection.request.release.rules.has(Setting::HistoryTokens);
            vec![
                scene,
                if has_budget { budget } else { ("R", "upgrade", "试升级") },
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
    }
}

/// As many hints as fit.
fn key_bar(hints: &[Hint], columns: usize) -> Line {
    let hint = |&(key, english, chinese): &Hint| {
        vec![
            span(Tone::Key, key),
            span(Tone::Dim, Text::own(format!(" {}  ", pick(english, chinese)))),
        ]
    };
    let last = hint(&("?", "help", "帮助"));
    let mut fits = fitting(columns.saturating_sub(row_width(&last)));
    let shown = hints.iter().map(hint).take_while(|spans| fits(row_width(spans)));
    Line::of(shown.flatten().chain(last).collect()).clipped()
}
