//! Naming a turn and a call of one session.

use crate::text::{Text, tr};

/// Past turns come in order, and before the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum TurnRef {
    /// An index into the session's turns.
    Past(usize),
    /// The turn that the next message would start.
    Next,
}

/// One model call of a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CallRef {
    pub turn: TurnRef,
    /// From 1.
    pub call: usize,
}

impl TurnRef {
    pub fn first_call(self) -> CallRef {
        CallRef { turn: self, call: 1 }
    }
}

/// A turn as a user names it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum TurnName {
    #[default]
    Last,
    Next,
    /// An id, a unique start of one, or `row:<id>`.
    Id(String),
}

impl From<&str> for TurnName {
    fn from(name: &str) -> Self {
        match name {
            "last" => Self::Last,
            "next" => Self::Next,
            id => Self::Id(id.into()),
        }
    }
}

/// The index of the one id that starts with `prefix`. A sub-agent's id starts with its parent's,
/// so an id that all the others extend wins.
pub fn by_prefix<'a>(ids: impl Iterator<Item = &'a str>, prefix: &str) -> Result<usize, Text> {
    let found: Vec<(usize, &str)> =
        ids.enumerate().filter(|(_, id)| id.starts_with(prefix)).collect();
    let Some(&(index, shortest)) = found.iter().min_by_key(|(_, id)| id.len()) else {
        return Err(tr!(
            "no turn starts with \"{prefix}\"; `zhin-inspect timeline` lists a session's turns",
            "没有以“{prefix}”开头的轮次；`zhin-inspect timeline` 可列出会话的轮次",
            prefix = prefix
        ));
    };
    let extends_it = |id: &str| {
        id.strip_prefix(shortest).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
    };
    if found.iter().all(|(_, id)| extends_it(id)) {
        return Ok(index);
    }
    Err(tr!(
        "\"{prefix}\" fits {n} turns: {examples}",
        "“{prefix}”匹配 {n} 个轮次：{examples}",
        prefix = prefix,
        n = found.len(),
        examples = Text::join(found.iter().take(5).map(|(_, id)| id), ", ")
    ))
}
