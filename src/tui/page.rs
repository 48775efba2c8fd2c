//! The six tabs, and the pages that each can show.

use crate::model::BlockId;
use crate::render::doc::Link;
use crate::reports::subject::Target;
use crate::text::{Text, tr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Tab {
    Request,
    Why,
    Chat,
    Costs,
    Scope,
    Plan,
}

impl Tab {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub fn title(self) -> Text {
        match self {
            Self::Request => tr!("Request", "请求"),
            Self::Why => tr!("Why", "原因"),
            Self::Chat => tr!("Chat", "聊天"),
            Self::Costs => tr!("Costs", "花费"),
            Self::Scope => tr!("Scope", "作用域"),
            Self::Plan => tr!("Plan", "方案"),
        }
    }

    pub fn first_page(self) -> Page {
        match self {
            Self::Request => Page::Request,
            Self::Why => Page::WhyTurn,
            Self::Chat => Page::Chat,
            Self::Costs => Page::Costs,
            Self::Scope => Page::Scope,
            Self::Plan => Page::Plan,
        }
    }
}

/// What fills the screen; each belongs to a tab.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Page {
    Request,
    Diff,
    Wire,
    /// A block, and one of its marks.
    Detail(BlockId, Option<usize>),
    WhyTurn,
    WhyPeriod,
    Chat,
    Calls,
    Find(String),
    Costs,
    /// By the key of the session that names the chat.
    ChatCosts(String),
    Day(String),
    Scope,
    Plan,
    Sessions,
    Notices,
}

/// What a page is about, and so how far down the trail goes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    Files,
    Period,
    Turn,
    Call,
}

impl Page {
    /// `None` for a page that opens over any tab.
    pub fn tab(&self) -> Option<Tab> {
        Some(match self {
            Self::Request | Self::Diff | Self::Wire | Self::Detail(..) => Tab::Request,
            Self::WhyTurn | Self::WhyPeriod => Tab::Why,
            Self::Chat | Self::Calls | Self::Find(_) => Tab::Chat,
            Self::Costs | Self::ChatCosts(_) | Self::Day(_) => Tab::Costs,
            Self::Scope => Tab::Scope,
            Self::Plan => Tab::Plan,
            Self::Sessions | Self::Notices => return None,
        })
    }

    pub fn title(&self) -> Text {
        match self {
            Self::Request => tr!("Outline", "大纲"),
            Self::Diff => tr!("What changed since the other call", "相对另一次调用的变化"),
            Self::Wire => tr!("The HTTP body", "HTTP 请求体"),
            Self::Detail(..) => tr!("Detail", "详情"),
            Self::WhyTurn => tr!("Why this turn is large", "本轮为什么这么大"),
            Self::WhyPeriod => tr!("What to change first", "最该先改什么"),
            Self::Chat => tr!("The conversation", "对话"),
            Self::Calls => tr!("This turn's calls", "本轮的各次调用"),
            Self::Find(_) => tr!("Found in every chat", "在所有聊天中查找"),
            Self::Costs => tr!("Where the money went", "钱花在了哪里"),
            Self::ChatCosts(_) => {
                tr!("This chat's turns, the dearest first", "该聊天的各轮，最贵的在前")
            }
            Self::Day(_) => tr!("One day", "单日用量"),
            Self::Scope => tr!("Who gets each section", "各章节发给谁"),
            Self::Plan => tr!("What your edits would cost", "你的改动要花多少"),
            Self::Sessions => tr!("Sessions", "会话"),
            Self::Notices => {
                tr!("How this request is known, and every warning", "这个请求的依据，以及全部警告")
            }
        }
    }

    pub fn extent(&self) -> Extent {
        match self {
            Self::Scope | Self::Sessions => Extent::Files,
            Self::WhyPeriod | Self::Costs | Self::ChatCosts(_) | Self::Day(_) | Self::Plan => {
                Extent::Period
            }
            Self::WhyTurn | Self::Chat | Self::Calls | Self::Find(_) => Extent::Turn,
            Self::Request | Self::Diff | Self::Wire | Self::Detail(..) | Self::Notices => {
                Extent::Call
            }
        }
    }
}

/// A page, the call that it was about, and what was selected on it.
#[derive(Clone)]
pub struct Place {
    pub page: Page,
    /// `None` keeps the call on view.
    pub call: Option<Target>,
    pub link: Option<Link>,
    pub block: Option<BlockId>,
}

impl Place {
    pub fn of(page: Page) -> Self {
        Self { page, call: None, link: None, block: None }
    }

    pub fn about(self, call: Target) -> Self {
        Self { call: Some(call), ..self }
    }
}
