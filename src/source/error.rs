//! Why a file or a store could not be read.

use crate::text::{Text, shown, text, tr};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub const MIB: usize = 1 << 20;

/// A library's error, followed by each of its causes.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

#[derive(Debug)]
pub enum FileError {
    Unreadable(PathBuf, std::io::Error),
    NotRegular(PathBuf),
    TooLarge { path: PathBuf, limit: usize },
    UnpacksTooLarge { path: PathBuf, limit: usize },
    TooManyBadLines { path: PathBuf, limit: usize },
    TooManyLines { path: PathBuf, limit: usize },
    NotUtf8 { path: PathBuf, line: u32 },
}

impl FileError {
    pub fn unreadable(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |error| Self::Unreadable(path.into(), error)
    }

    pub fn text(&self) -> Text {
        match self {
            Self::Unreadable(path, error) => tr!(
                "cannot read {path}: {error}",
                "无法读取 {path}：{error}",
                path = path,
                error = error
            ),
            Self::NotRegular(path) => {
                tr!("{path} is not a regular file", "{path} 不是普通文件", path = path)
            }
            Self::TooLarge { path, limit } => {
                tr!(
                    "{path} is over the limit of {n} MiB",
                    "{path} 超过了 {n} MiB 的上限",
                    path = path,
                    n = limit / MIB
                )
            }
            Self::UnpacksTooLarge { path, limit } => tr!(
                "{path} unpacks to over the limit of {n} MiB; unpack it first",
                "{path} 解压后超过了 {n} MiB 的上限；请先解压",
                path = path,
                n = limit / MIB
            ),
            Self::TooManyBadLines { path, limit } => tr!(
                "{path} has over {n} lines that are no records, so the rest of it is not read",
                "{path} 中有超过 {n} 行不是有效记录，其余部分不再读取",
                path = path,
                n = limit
            ),
            Self::TooManyLines { path, limit } => tr!(
                "{path} is over the limit of {n} lines, so the rest of it is not read",
                "{path} 超过了 {n} 行的上限，其余部分不再读取",
                path = path,
                n = limit
            ),
            Self::NotUtf8 { path, line } => tr!(
                "{path}:{line}: the file is not UTF-8; save it again as UTF-8",
                "{path}:{line}：文件不是 UTF-8 编码；请另存为 UTF-8",
                path = path,
                line = line
            ),
        }
    }
}

impl From<FileError> for Text {
    fn from(error: FileError) -> Self {
        error.text()
    }
}

#[derive(Debug)]
pub enum StoreError {
    Missing,
    NotSqlite,
    NeverIdle,
    NoSessions,
    TooManyRows {
        table: &'static str,
        limit: usize,
    },
    SessionTooLarge {
        limit: usize,
    },
    ValueTooLarge {
        limit: usize,
    },
    Corrupt,
    TimedOut(Duration),
    Unsupported(Text),
    File(FileError),

    /// What a driver or the server says, with its causes.
    Driver(String),
}

impl StoreError {
    pub fn driver(error: impl std::error::Error) -> Self {
        Self::Driver(with_causes(&error))
    }

    /// `place` is the file or the server.
    pub fn text(&self, place: &Text) -> Text {
        let cause = match self {
            Self::Missing => {
                return tr!("there is no database at {path}", "{path} 处没有数据库", path = place);
            }
            Self::NotSqlite => {
                return tr!(
                    "{path} is not a SQLite database",
                    "{path} 不是 SQLite 数据库",
                    path = place
                );
            }
            Self::NeverIdle => {
                return tr!(
                    "{path} is being written without a pause, and is never locked to read it; try again",
                    "{path} 一直在被写入，而本程序从不为读取加锁；请重试",
                    path = place
                );
            }
            Self::Unsupported(reason) => return reason.clone(),
            Self::File(error) => return error.text(),
            Self::NoSessions => tr!(
                "it has no agent_sessions table: the bot has stored no chat here",
                "其中没有 agent_sessions 表：机器人还没有在这里保存过对话"
            ),
            Self::TooManyRows { table, limit } => tr!(
                "{table} has over {n} rows to read, which is the limit",
                "{table} 需要读取的行数超过了 {n} 的上限",
                table = Text::own(*table),
                n = limit
            ),
            Self::SessionTooLarge { limit } => tr!(
                "the session is over the limit of {n} MiB",
                "该会话超过了 {n} MiB 的上限",
                n = limit / MIB
            ),
            Self::ValueTooLarge { limit } => tr!(
                "a value is over the limit of {n} MiB",
                "有一个值超过了 {n} MiB 的上限",
                n = limit / MIB
            ),
            Self::Corrupt => tr!("the database is corrupt", "数据库已损坏"),
            Self::TimedOut(wait) => tr!(
                "timed out: no answer within {n} s",
                "连接超时：{n} 秒内没有响应",
                n = wait.as_secs()
            ),

            Self::Driver(message) => shown(message),
        };
        text!("{place}: {cause}", place = place, cause = cause)
    }
}

impl From<FileError> for StoreError {
    fn from(error: FileError) -> Self {
        Self::File(error)
    }
}

impl From<std::io::Error> for StoreError {
    fn from(error: std::io::Error) -> Self {
        Self::driver(error)
    }
}
