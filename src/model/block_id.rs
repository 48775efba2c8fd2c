use crate::text::{Text, shown};
use std::fmt;

/// Names a block, and stays the same across what-ifs and reloads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum BlockId {
    #[default]
    Unset,
    /// A name of ours or of Zhin's, which says nothing about a user.
    Fixed(&'static str),
    /// A name that may come from a user, such as a plugin's section, or a file and its heading.
    Named(String),
    Tool(String),
    Skill(String),
    Row(i64),
    /// A summary, by the time that it was made.
    Summary(i64),
    /// A message with no row, by its place in the list.
    Message(usize),
    /// One of a message's parts, from 0.
    Part(Box<BlockId>, usize),
    /// One of the pieces that a part is shown in.
    Piece(Box<BlockId>, &'static str),
    /// The second or a later block that has an id.
    Repeat(Box<BlockId>, usize),
}

impl BlockId {
    pub const SCHEMA: Self = Self::Fixed("output-schema");
    pub const WINDOW_EDGE: Self = Self::Fixed("window-edge");

    pub fn holds_user_data(&self) -> bool {
        match self {
            Self::Named(_) | Self::Tool(_) | Self::Skill(_) => true,
            Self::Part(whole, _) | Self::Piece(whole, _) | Self::Repeat(whole, _) => {
                whole.holds_user_data()
            }
            _ => false,
        }
    }

    pub fn label(&self) -> Text {
        if self.holds_user_data() { shown(self.to_string()) } else { Text::own(self.to_string()) }
    }
}

impl fmt::Display for BlockId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unset => Ok(()),
            Self::Fixed(name) => f.write_str(name),
            Self::Named(name) => f.write_str(name),
            Self::Tool(name) => write!(f, "tool:{name}"),
            Self::Skill(name) => write!(f, "skill:{name}"),
            Self::Row(id) => write!(f, "row:{id}"),
            Self::Summary(time) => write!(f, "summary:{time}"),
            Self::Message(place) => write!(f, "message:{place}"),
            Self::Part(message, place) => write!(f, "{message}:{place}"),
            Self::Piece(part, name) => write!(f, "{part}:{name}"),
            Self::Repeat(id, count) => write!(f, "{id}~{count}"),
        }
    }
}
