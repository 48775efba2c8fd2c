//! The views, and the pages that open over them.

use crate::model::BlockId;
use crate::text::{Text, tr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::VariantArray)]
pub enum View {
    Request,
    Why,
    Timeline,
    Diff,
    Scope,
    Replay,
    Wire,
    Usage,
    Overview,
}

impl View {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub fn title(self) -> Text {
        match self {
            Self::Request => tr!("request", "请求"),
            Self::Why => tr!("why", "原因"),
            Self::Timeline => tr!("timeline", "时间线"),
            Self::Diff => tr!("diff", "对比"),
            Self::Scope => tr!("scope", "作用域"),
            Self::Replay => tr!("replay", "重放"),
            Self::Wire => tr!("wire", "请求体"),
            Self::Usage => tr!("usage", "用量"),
            Self::Overview => tr!("overview", "总览"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Page {
    View(View),
    Help,
    Sessions,
    Notices,
    /// A block, and one of its marks.
    Detail(BlockId, Option<usize>),
    Day(String),
    /// By the key of the session that names it.
    Chat(String),
    Causes,
    Budgets,
    Find(String),
}

impl Page {
    pub fn title(&self) -> Text {
        match self {
            Self::View(view) => view.title(),
            Self::Help => tr!("keys: Enter runs the selected one", "按键：按 Enter 执行所选命令"),
            Self::Sessions => tr!("sessions", "会话"),
            Self::Notices => tr!("warnings and assumptions", "警告与假定"),
            Self::Detail(..) => tr!("detail", "详情"),
            Self::Day(_) => tr!("one day", "单日用量"),
            Self::Chat(_) => tr!("one chat's turns, the dearest first", "该会话的各轮，最贵的在前"),
            Self::Causes => tr!("what to change first", "最该先改什么"),
            Self::Budgets => tr!("every chat under other budgets", "所有会话在其他预算下的情况"),
            Self::Find(_) => tr!("in every chat", "在所有会话中查找"),
        }
    }

    /// It opens over another page, and closing it shows that one again.
    pub fn is_aside(&self) -> bool {
        matches!(
            self,
            Self::Help | Self::Sessions | Self::Notices | Self::Detail(..) | Self::Day(_)
        )
    }

    pub fn extent(&self) -> Extent {
        match self {
            Self::View(View::Overview | View::Usage)
            | Self::Day(_)
            | Self::Chat(_)
            | Self::Causes
            | Self::Budgets => Extent::Bot,
            Self::View(View::Why | View::Timeline | View::Replay) | Self::Find(_) => {
                Extent::Session
            }
            _ => Extent::Call,
        }
    }
}

/// What a page is about, which decides how much of the header it needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Bot,
    Session,
    Call,
}
