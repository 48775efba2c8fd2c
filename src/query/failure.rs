use crate::model::Cancelled;
use crate::source::error::FileError;
use crate::text::{Text, shown, tr};

/// Why a command or a query gave no result.
#[derive(Debug)]
pub enum Failure {
    /// Bad input, already put into words.
    Refused(Text),
    Io(std::io::Error),
    Cancelled,
}

impl Failure {
    pub fn text(&self) -> Text {
        match self {
            Self::Refused(message) => message.clone(),
            Self::Io(error) => shown(error),
            Self::Cancelled => tr!("cancelled", "已取消"),
        }
    }
}

impl From<Text> for Failure {
    fn from(message: Text) -> Self {
        Self::Refused(message)
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Self::Refused(error.text())
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<Cancelled> for Failure {
    fn from(_: Cancelled) -> Self {
        Self::Cancelled
    }
}
