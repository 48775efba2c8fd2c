/// What Zhin's traces put in place of a secret, and so do we.
pub const REDACTED: &str = "[redacted]";

/// A value that must never be shown.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Secret {
    pub value: String,
    /// The variable that holds it, which a message may name in its place.
    pub variable: Option<String>,
    /// Its name says that it is a secret. Others are only long, and may be ordinary text.
    pub is_named: bool,
}
