//! Reading a workspace's text files, and collecting what is wrong with them.

use super::file::{self, TEXT_LIMIT};
use crate::model::{Diagnostic, FileFault, IgnoredFile, Severity, SourceFile, UnreadableFile};
use crate::text::{Text, tr};
use std::path::Path;

pub const MOST_LINES: usize = 100_000;

pub struct WorkspaceReader<'a> {
    pub root: &'a Path,
    pub ignored: Vec<IgnoredFile>,
    pub unreadable: Vec<UnreadableFile>,
    pub diagnostics: Vec<Diagnostic>,
}

impl WorkspaceReader<'_> {
    pub fn shown_path(&self, path: &Path) -> String {
        path.strip_prefix(self.root).unwrap_or(path).to_string_lossy().replace('\\', "/")
    }

    pub fn ignore(&mut self, path: &Path, line: u32, cause: Text, fix: Text) {
        self.ignored.push(IgnoredFile {
            path: self.shown_path(path),
            line,
            cause,
            fix,
            fault: FileFault::Unread,
        });
    }

    fn refuse(&mut self, path: &Path, severity: Severity, cause: Text) {
        self.diagnostics.push(Diagnostic { severity, message: cause.clone() });
        self.unreadable.push(UnreadableFile { path: self.shown_path(path), line: 1, cause });
    }

    /// A folder that cannot be listed is reported, since it is not known to be empty.
    pub fn names_in(&mut self, folder: &Path) -> Vec<String> {
        file::names_in(folder).unwrap_or_else(|error| {
            self.refuse(folder, Severity::Error, error.text());
            Vec::new()
        })
    }

    pub fn text(&mut self, path: &Path) -> Option<SourceFile> {
        let bytes = match file::read(path, TEXT_LIMIT) {
            Ok(Some(bytes)) => bytes,
            Ok(None) => {
                if path.is_symlink() {
                    self.refuse(
                        path,
                        Severity::Warning,
                        tr!(
                            "{path} is a link to nothing",
                            "{path} 链接的目标不存在",
                            path = self.shown_path(path)
                        ),
                    );
                }
                return None;
            }
            Err(error) => {
                self.refuse(path, Severity::Error, error.text());
                return None;
            }
        };
        if memchr::memchr_iter(b'\n', &bytes).count() > MOST_LINES {
            let cause = tr!(
                "{path} is over the limit of {n} lines",
                "{path} 超过了 {n} 行的上限",
                path = self.shown_path(path),
                n = MOST_LINES
            );
            self.refuse(path, Severity::Error, cause);
            return None;
        }
        if let Some(line) = file::first_bad_line(&bytes) {
            self.ignored.push(IgnoredFile {
                path: self.shown_path(path),
                cause: tr!(
                    "the file is not UTF-8, so Zhin gets garbled text",
                    "文件不是 UTF-8 编码，Zhin 读到的会是乱码"
                ),
                fix: tr!("save it again as UTF-8", "请另存为 UTF-8"),
                fault: FileFault::Garbled,
                line,
            });
        }
        if bytes.trim_ascii().contains(&b'\r') && !bytes.contains(&b'\n') {
            self.diagnostics.push(Diagnostic::warning(tr!(
                "{path}:1: its lines end in CR alone, so Zhin reads it as one line; save it with LF or CRLF",
                "{path}:1：换行符只有 CR，Zhin 会把整个文件当作一行；请改用 LF 或 CRLF 保存",
                path = self.shown_path(path)
            )));
        }
        Some(SourceFile {
            path: self.shown_path(path),
            text: file::decode(&bytes),
            saved_at: file::saved_at(path),
        })
    }

    /// Reads `name`, and reports each sibling whose name differs only in letter case.
    pub fn exactly_named(
        &mut self,
        folder: &Path,
        siblings: &[String],
        name: &'static str,
    ) -> Option<SourceFile> {
        for other in
            siblings.iter().filter(|other| *other != name && other.eq_ignore_ascii_case(name))
        {
            let cause = tr!(
                "where letter case matters, Zhin reads only {name}",
                "在区分大小写的系统上，Zhin 只读取 {name}",
                name = Text::own(name)
            );
            self.ignore(
                &folder.join(other),
                1,
                cause,
                tr!("rename it to {name}", "请改名为 {name}", name = Text::own(name)),
            );
        }
        self.text(&folder.join(name))
    }
}
