//! Every command and its keys. The help is made from this list.

use super::input::Purpose;
use super::page::Tab;
use super::pager::Search;
use super::request_pane::Folding;
use crate::text::{Text, tr};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Show(Tab),
    Why,
    Diff,
    Wire,
    Sessions,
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
    TryFix,
    SavePatch,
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
    SortOutline,
    SortChats,
    Boundaries,
    Pin,
    CompareScenes,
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

/// One row of the help.
pub struct KeyCommand {
    /// As the help spells its keys.
    pub spelt: &'static str,
    pub help: Text,
    /// Each action's keys are separated by spaces. The menu runs the first.
    pub actions: &'static [(&'static str, Action)],
}

pub struct KeyGroup {
    pub title: Text,
    pub commands: Vec<KeyCommand>,
}

fn command(
    spelt: &'static str,
    help: Text,
    actions: &'static [(&'static str, Action)],
) -> KeyCommand {
    KeyCommand { spelt, help, actions }
}

#[rustfmt::skip]
fn of_tab(tab: Tab) -> Vec<KeyCommand> {
    use Action::*;
    let period = command("D", tr!("another period", "换一个时间段"), &[("D", Period)]);
    let edit = command("v", tr!("edit the file at this line", "在这一行编辑文件"), &[("v", Edit)]);
    match tab {
        Tab::Request => vec![
            command("d", tr!("diff with the call before", "与上一次调用对比"), &[("d", Diff)]),
            command("H", tr!("the HTTP body", "HTTP 请求体"), &[("H", Wire)]),
            command("r", tr!("as recorded, or rebuilt", "实录或重建"), &[("r", Source)]),
            command("Tab", tr!("outline or text", "大纲或正文"), &[("Tab", Pane)]),
            command("c e", tr!("fold or unfold the level", "折叠或展开同级"), &[("c", FoldAll(Folding::Close)), ("e", FoldAll(Folding::Open))]),
            command("o", tr!("sort by size", "按大小排序"), &[("o", SortOutline)]),
            command("a", tr!("hide annotations", "隐藏注解"), &[("a", Annotations)]),
            command("T", tr!("shade tokens", "显示 token 边界"), &[("T", Boundaries)]),
            command("x", tr!("pin this call for the diff", "固定本次调用用于对比"), &[("x", Pin)]),
            command("A", tr!("another attempt", "另一次尝试"), &[("A", Attempt)]),
            edit,
        ],
        Tab::Why => vec![
            command("w", tr!("this turn or the period", "本轮或整个时间段"), &[("w", Why)]),
            command("x", tr!("try the fix in Plan", "在方案页试用修复"), &[("x", TryFix)]),
            command("X", tr!("save the fix as a patch", "把修复存为补丁"), &[("X", SavePatch)]),
            period,
        ],
        Tab::Chat => vec![
            command("/", tr!("find in every chat", "在所有聊天中查找"), &[("/", Ask(Purpose::Find))]),
            command("Space", tr!("select this turn", "选中这一轮"), &[("Space", Fold(Folding::Toggle))]),
            command("→ ←", tr!("unfold or fold a result", "展开或折叠工具结果"), &[("Right", Fold(Folding::Open))]),
        ],
        Tab::Costs => vec![
            period,
            command("o", tr!("sort by the next column", "换一列排序"), &[("o", SortChats)]),
            command("/", tr!("filter the chats", "筛选聊天"), &[("/", Ask(Purpose::Search))]),
        ],
        Tab::Scope => vec![edit, command("x", tr!("compare two scenes", "对比两个场景"), &[("x", CompareScenes)])],
        Tab::Plan => vec![command("X", tr!("save what is tried as a patch", "把试用的改动存为补丁"), &[("X", SavePatch)]), period, edit],
    }
}

/// The tab's own keys come first, and win.
#[rustfmt::skip]
pub fn groups(tab: Tab) -> [KeyGroup; 4] {
    use Action::*;
    let go = vec![
        command("1-6", tr!("a tab", "切换标签页"), &[
            ("2", Show(Tab::Why)), ("1", Show(Tab::Request)), ("3", Show(Tab::Chat)), ("4", Show(Tab::Costs)), ("5", Show(Tab::Scope)), ("6", Show(Tab::Plan)),
            ("Tab", Pane), ("w", Why),
        ]),
        command("p", tr!("pick a session", "选择会话"), &[("p", Sessions)]),
        command("[ ]", tr!("previous or next turn", "上一轮或下一轮"), &[("[", Turn(-1)), ("]", Turn(1))]),
        command(", .", tr!("previous or next call", "上一次或下一次调用"), &[(", <", Call(-1)), (". >", Call(1))]),
        command(":", tr!("a turn by its id", "按 id 跳到某一轮"), &[(":", Ask(Purpose::Turn))]),
        command("/ n N", tr!("search this page", "在本页搜索"), &[("/", Ask(Purpose::Search)), ("n", Find(Search::Next)), ("N", Find(Search::Previous))]),
        command("F", tr!("find in every chat", "在所有聊天中查找"), &[("F", Ask(Purpose::Find))]),
        command("f", tr!("follow this chat", "跟随本聊天"), &[("f", Follow)]),
        command("L", tr!("follow every chat", "跟随所有聊天"), &[("L", FollowBot)]),
    ];
    let what_if = vec![
        command("s S", tr!("another scene", "换一个场景"), &[("s", Scene(1)), ("S", Scene(-1))]),
        command("+ -", tr!("raise or lower the budget", "提高或降低预算"), &[("+ =", RaiseBudget), ("- _", LowerBudget)]),
        command("b", tr!("type a budget", "输入预算"), &[("b", Ask(Purpose::Budget))]),
        command("m", tr!("draft the next message", "起草下一条消息"), &[("m", Ask(Purpose::Draft))]),
        command("R", tr!("another Zhin release", "换一个 Zhin 版本"), &[("R", Rules)]),
        command("P", tr!("another provider", "换一个提供商"), &[("P", Provider)]),
        command("t", tr!("another tokenizer", "换一个分词器"), &[("t", Tokenizer)]),
        command("0", tr!("undo every what-if", "撤销所有假设"), &[("0", Reset)]),
    ];
    let anywhere = vec![
        command("Enter", tr!("go down; Esc comes back", "进入；Esc 返回"), &[
            ("Enter", Open), ("Esc Backspace", Back), ("? F1", Help),
            ("Down j", Step(1)), ("Up k", Step(-1)), ("PgDn Ctrl-f", Page(1)), ("PgUp Ctrl-b", Page(-1)),
            ("Ctrl-d", HalfPage(1)), ("Ctrl-u", HalfPage(-1)), ("Home g", Top), ("End G", Bottom),
            ("Space", Fold(Folding::Toggle)), ("Left h", Fold(Folding::Close)), ("Right l", Fold(Folding::Open)),
        ]),
        command("y Y", tr!("copy, or save to a file", "复制，或存为文件"), &[("y", Copy), ("Y", Save)]),
        command("!", tr!("evidence and warnings", "依据与警告"), &[("!", Notices)]),
        command("M", tr!("release the mouse", "释放鼠标"), &[("M", Mouse)]),
        command("Ctrl-l", tr!("read everything again", "重新读取"), &[("Ctrl-l", Reload)]),
        command("q", tr!("quit", "退出"), &[("q Ctrl-c", Quit), ("Ctrl-z", Suspend)]),
    ];
    [
        KeyGroup { title: tab.title(), commands: of_tab(tab) },
        KeyGroup { title: tr!("Anywhere", "通用"), commands: anywhere },
        KeyGroup { title: tr!("Go to", "前往"), commands: go },
        KeyGroup { title: tr!("What if", "假设"), commands: what_if },
    ]
}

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

pub fn action(key: KeyEvent, tab: Tab) -> Option<Action> {
    let name = match key.code {
        KeyCode::F(1) => "F1".into(),
        KeyCode::Char(c) if key.modifiers == KeyModifiers::CONTROL => format!("Ctrl-{c}"),
        KeyCode::Char(c) if half_width(c) == ' ' => "Space".into(),
        KeyCode::Char(c) => half_width(c).into(),
        KeyCode::BackTab => "Tab".into(),
        KeyCode::PageUp => "PgUp".into(),
        KeyCode::PageDown => "PgDn".into(),
        code => format!("{code:?}"),
    };
    let mut bindings = groups(tab)
        .into_iter()
        .flat_map(|group| group.commands)
        .flat_map(|command| command.actions);
    bindings.find(|(keys, _)| keys.split(' ').any(|key| key == name)).map(|&(_, action)| action)
}

#[test]
fn no_key_has_two_commands_in_one_tab_and_the_manual_lists_each() {
    let manual = include_str!("../../docs/keys.md");
    for &tab in Tab::ALL {
        let [own, general @ ..] = groups(tab);
        for groups in [&[own][..], &general] {
            let mut seen = std::collections::HashSet::new();
            let commands = groups.iter().flat_map(|group| &group.commands);
            for key in
                commands.flat_map(|command| command.actions).flat_map(|(keys, _)| keys.split(' '))
            {
                assert!(seen.insert(key), "{key} is bound twice");
                assert!(manual.contains(&format!("`{key}`")), "docs/keys.md lacks {key}");
            }
        }
    }
}
