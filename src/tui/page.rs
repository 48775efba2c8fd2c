//! The views, and the pages that open over them.

use crate::model::BlockId;
use crate::say::{Text, tr};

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
        }
    }
}
