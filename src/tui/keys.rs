//! Every command and its keys. The help is made from this list.

use super::input::Purpose;
use super::page::View;
use super::pager::Search;
use super::request_pane::Folding;
use crate::render::Sheet;
use crate::render::doc::{Doc, Link, Tone, span};
use crate::render::table::{Column, Table};
use crate::text::pick;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Show(View),
    Sessions,
    Causes,
    Budgets,
    Period,
    FollowBot,
    Turn(isize),
    Call(isize),
    Ask(Purpose),
    Follow,
    Scene(isize),
    RaiseBudget,
    LowerBudget,
    Source,
    Provider,
    Rules,
    Attempt,
    Tokenizer,
    Reset,
    Step(isize),
    Page(isize),
    HalfPage(isize),
    Top,
    Bottom,
    Pane,
    Open,
    Fold(Folding),
    FoldAll(Folding),
    Find(Search),
    Annotations,
    Sort,
    Boundaries,
    Compare,
    Edit,
    Copy,
    Save,
    Mouse,
    Notices,
    Reload,
    Help,
    Back,
    Suspend,
    Quit,
}

pub struct Binding {
    pub action: Action,
    /// Separated by spaces.
    keys: &'static str,
    help: [&'static str; 2],
}

const fn bind(
    action: Action,
    keys: &'static str,
    english: &'static str,
    chinese: &'static str,
) -> Binding {
    Binding { action, keys, help: [english, chinese] }
}

#[rustfmt::skip]
pub const BINDINGS: [Binding; 63] = [
    bind(Action::Show(View::Request), "1", "the request", "请求"),
    bind(Action::Show(View::Why), "2 w", "why this turn is large", "本轮为什么这么大"),
    bind(Action::Show(View::Timeline), "3", "the timeline of calls", "调用时间线"),
    bind(Action::Show(View::Diff), "4 d", "what changed since the call before", "相对上一次调用的变化"),
    bind(Action::Show(View::Scope), "5", "sections against scenes, and their mistakes", "各章节在各场景的去向及错误"),
    bind(Action::Show(View::Replay), "6", "the session under other budgets", "在其他预算下重放会话"),
    bind(Action::Show(View::Wire), "7", "the HTTP body", "HTTP 请求体"),
    bind(Action::Show(View::Usage), "8", "usage by day", "每日用量"),
    bind(Action::Show(View::Overview), "9", "the whole bot: chats by cost", "整个机器人：各会话的花费"),
    bind(Action::Causes, "W", "what to change first, over the period", "这段时间里最该先改什么"),
    bind(Action::Budgets, "B", "every chat under other budgets", "所有会话在其他预算下的情况"),
    bind(Action::Period, "D", "another period: 7, 14, 30, 90, 365 days, or today", "换一个时间段：7、14、30、90、365 天，或今天"),
    bind(Action::Ask(Purpose::Find), "F", "find a phrase in every chat, and whether this turn saw it", "在所有会话中查找，并查看本轮是否看到了它"),
    bind(Action::FollowBot, "L", "follow whichever chat was answered last, or stop", "跟随最近有回复的会话，或停止跟随"),
    bind(Action::Sessions, "p", "pick a session", "选择会话"),
    bind(Action::Turn(-1), "[", "previous turn", "上一轮"),
    bind(Action::Turn(1), "]", "next turn", "下一轮"),
    bind(Action::Call(-1), ", <", "previous call", "上一次调用"),
    bind(Action::Call(1), ". >", "next call", "下一次调用"),
    bind(Action::Attempt, "A", "another attempt at a call that was sent again", "查看重发调用的另一次尝试"),
    bind(Action::Ask(Purpose::Turn), ":", "go to a turn id", "跳到某个轮次 id"),
    bind(Action::Follow, "f", "follow new turns, or stop", "跟随新的轮次，或停止跟随"),
    bind(Action::Scene(1), "s", "next scene", "下一个场景"),
    bind(Action::Scene(-1), "S", "previous scene", "上一个场景"),
    bind(Action::RaiseBudget, "+ =", "raise the budget", "提高预算"),
    bind(Action::LowerBudget, "- _", "lower the budget", "降低预算"),
    bind(Action::Ask(Purpose::Budget), "b", "type a budget", "输入预算"),
    bind(Action::Ask(Purpose::Draft), "m", "draft the next message", "起草下一条消息"),
    bind(Action::Source, "r", "recorded or projected", "在实录与推演之间切换"),
    bind(Action::Rules, "R", "another Zhin release's rules", "换用另一个 Zhin 版本的规则"),
    bind(Action::Provider, "P", "next provider format", "下一种提供商格式"),
    bind(Action::Tokenizer, "t", "next tokenizer", "下一个分词器"),
    bind(Action::Reset, "0", "undo every what-if", "撤销所有假设"),
    bind(Action::Open, "Enter", "open the mark, block or link", "打开标记、区块或链接"),
    bind(Action::Pane, "Tab", "outline or text; elsewhere the next view", "在大纲与正文之间切换；在其他视图中切到下一个视图"),
    bind(Action::Step(1), "Down j", "down", "下移"),
    bind(Action::Step(-1), "Up k", "up", "上移"),
    bind(Action::Page(1), "PgDn Ctrl-f", "a page down", "下一页"),
    bind(Action::Page(-1), "PgUp Ctrl-b", "a page up", "上一页"),
    bind(Action::HalfPage(1), "Ctrl-d", "half a page down", "下移半页"),
    bind(Action::HalfPage(-1), "Ctrl-u", "half a page up", "上移半页"),
    bind(Action::Top, "Home g", "to the top", "到开头"),
    bind(Action::Bottom, "End G", "to the end", "到末尾"),
    bind(Action::Fold(Folding::Toggle), "Space", "fold or unfold", "折叠或展开"),
    bind(Action::Fold(Folding::Close), "Left h", "fold; elsewhere the previous view", "折叠；在其他视图中切到上一个视图"),
    bind(Action::Fold(Folding::Open), "Right l", "unfold; elsewhere the next view", "展开；在其他视图中切到下一个视图"),
    bind(Action::FoldAll(Folding::Close), "c", "fold the whole level", "折叠同级的全部节点"),
    bind(Action::FoldAll(Folding::Open), "e", "unfold the whole level", "展开同级的全部节点"),
    bind(Action::Ask(Purpose::Search), "/", "search", "搜索"),
    bind(Action::Find(Search::Next), "n", "next match", "下一个匹配"),
    bind(Action::Find(Search::Previous), "N", "previous match", "上一个匹配"),
    bind(Action::Annotations, "a", "hide or show annotations", "隐藏或显示注解"),
    bind(Action::Sort, "o", "sort the outline by size; in the overview, by the next column", "大纲按大小排序；在总览中换一列排序"),
    bind(Action::Boundaries, "T", "shade token boundaries", "显示 token 边界"),
    bind(Action::Compare, "x", "pin this call for the diff; in scope, compare two scenes", "固定本次调用用于对比；在作用域视图中对比两个场景"),
    bind(Action::Edit, "v", "open $VISUAL or $EDITOR at this line", "用 $VISUAL 或 $EDITOR 打开这一行"),
    bind(Action::Copy, "y", "copy the selection", "复制所选内容"),
    bind(Action::Save, "Y", "save the selection to a file", "把所选内容存为文件"),
    bind(Action::Mouse, "M", "release the mouse, or take it back", "释放或收回鼠标"),
    bind(Action::Notices, "!", "all warnings and assumptions", "全部警告与假定"),
    bind(Action::Reload, "Ctrl-l", "reload and redraw", "重新读取并重绘"),
    bind(Action::Suspend, "Ctrl-z", "suspend", "挂起"),
    bind(Action::Quit, "q Ctrl-c", "quit", "退出"),
];

/// What a Chinese input method makes of a key, back as that key.
pub fn half_width(c: char) -> char {
    match c {
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c),
        '【' | '「' => '[',
        '】' | '」' => ']',
        '《' => '<',
        '》' => '>',
        '。' => '.',
        '、' => '/',
        '—' => '-',
        '\u{3000}' => ' ',
        c => c,
    }
}

pub fn action(key: KeyEvent) -> Option<Action> {
    let name = match key.code {
        KeyCode::Esc | KeyCode::Backspace => return Some(Action::Back),
        KeyCode::F(1) => return Some(Action::Help),
        KeyCode::Char(c) if key.modifiers == KeyModifiers::CONTROL => format!("Ctrl-{c}"),
        KeyCode::Char(c) => match half_width(c) {
            '?' => return Some(Action::Help),
            ' ' => "Space".into(),
            c => c.into(),
        },
        KeyCode::BackTab => "Tab".into(),
        KeyCode::PageUp => "PgUp".into(),
        KeyCode::PageDown => "PgDn".into(),
        code => format!("{code:?}"),
    };
    BINDINGS
        .iter()
        .find(|binding| binding.keys.split(' ').any(|key| key == name))
        .map(|binding| binding.action)
}

/// The help is also a menu, so that arrows, Enter and Esc alone reach every command.
pub fn help(sheet: Sheet) -> Doc {
    let mut table = Table::new(&[Column::Right, Column::Flexible], []);
    for (index, Binding { keys, help: [english, chinese], .. }) in BINDINGS.iter().enumerate() {
        table.row(
            [span(Tone::Key, *keys), span(Tone::Plain, pick(english, chinese))],
            Link::Command(index),
        );
    }
    table.lines(sheet)
}

#[test]
fn no_key_has_two_commands_and_the_manual_lists_each() {
    let manual = include_str!("../../docs/keys.md");
    let mut seen = std::collections::HashSet::new();
    for key in BINDINGS.iter().flat_map(|binding| binding.keys.split(' ')) {
        assert!(seen.insert(key), "{key} is bound twice");
        assert!(manual.contains(&format!("`{key}`")), "docs/keys.md lacks {key}");
    }
}
