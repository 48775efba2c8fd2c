use crate::say::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }

    pub fn label(self) -> Text {
        Text::own(crate::say::pick(self.name(), ["错误", "警告", "提示"][self as usize]))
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
