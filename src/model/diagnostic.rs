use crate::text::{Text, tr};
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    pub fn label(self) -> Text {
        match self {
            Self::Error => tr!("error", "错误"),
            Self::Warning => tr!("warning", "警告"),
            Self::Note => tr!("note", "提示"),
        }
    }
}

/// Something the user should know, while the rest still shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: Text,
}

impl Diagnostic {
    pub fn error(message: Text) -> Self {
        Self { severity: Severity::Error, message }
    }

    pub fn warning(message: Text) -> Self {
        Self { severity: Severity::Warning, message }
    }

    pub fn note(message: Text) -> Self {
        Self { severity: Severity::Note, message }
    }
}
