//! What can become of a match, in words.

use crate::text::{Text, tr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Fate {
    Sent,
    OtherSession,
    Later,
    OtherBranch,
    Summarised,
    NotLoaded,
    OutsideWindow,
    Stripped,
    Trimmed,
}

/// What the model's sight of a match is said of.
#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Sight {
    /// A recording shows it.
    Recorded,
    /// A past turn is rebuilt from today's files, or under a what-if.
    Projected,
    /// The chat's next turn.
    Next,
}

impl Fate {
    pub fn label(self, sight: Sight) -> Text {
        let cause = match (self, sight) {
            (Self::Sent, Sight::Recorded) => return tr!("the model saw it", "模型看到了"),
            (Self::Sent, Sight::Projected) => {
                return tr!("the model would have seen it", "模型会看到它");
            }
            (Self::Sent, Sight::Next) => {
                return tr!("its chat still remembers it", "该聊天仍然记得");
            }
            (Self::OtherSession, Sight::Next) => {
                tr!("the chat has been reset since", "聊天此后已被重置")
            }
            (Self::OtherSession, _) => return tr!("said in another session", "在另一个会话中"),
            (Self::Later, _) => {
                return tr!("said after that turn's last call", "晚于该轮的最后一次调用");
            }
            (Self::OtherBranch, _) => tr!("on a branch that the chat had left", "在已放弃的分支上"),
            (Self::Summarised, _) => tr!("replaced by a summary", "已被摘要取代"),
            (Self::NotLoaded, _) => tr!("too many rows back to be loaded", "记录太早，没有加载"),
            (Self::OutsideWindow, _) => tr!("dropped by the history budget", "被历史预算挤出"),
            (Self::Stripped, _) => {
                tr!("stored, but left out of later requests", "已保存，但之后的请求不再带它")
            }
            (Self::Trimmed, _) => tr!("in the part that Zhin cut off", "在被 Zhin 截掉的部分里"),
        };
        match sight {
            Sight::Recorded => cause,
            Sight::Projected => {
                tr!("it would not have seen it: {cause}", "模型不会看到它：{cause}", cause = cause)
            }
            Sight::Next => tr!("forgotten: {cause}", "已不记得：{cause}", cause = cause),
        }
    }
}
