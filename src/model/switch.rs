use crate::text::{Text, tr};
use strum::IntoStaticStr;

/// A rule that `--without` turns off, in the order that the ledger turns them on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Switch {
    Scope,
    Strip,
    Window,
    Trim,
}

impl Switch {
    pub const ALL: [Self; 4] = [Self::Scope, Self::Strip, Self::Window, Self::Trim];

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn removes(self) -> Text {
        match self {
            Self::Scope => tr!("sections scoped to other scenes", "限定给其他场景的章节"),
            Self::Strip => tr!("per-turn blocks of earlier turns", "以往各轮的单轮上下文"),
            Self::Window => tr!("messages before the window", "窗口之前的消息"),
            Self::Trim => tr!("ends of finished tool results", "已完成工具结果的尾部"),
        }
    }
}
