//! The command that opens the user's editor at a line. No shell sees the path.

use crate::text::{Text, tr};
use std::path::Path;
use std::process::Command;

pub fn command(path: &Path, line: u32) -> Result<Command, Text> {
    let setting = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|value| !value.trim().is_empty()));
    let words = setting.and_then(|setting| {
        if Path::new(&setting).is_file() {
            Some(vec![setting])
        } else {
            words_of(&setting, cfg!(windows))
        }
    });
    let unset = || {
        tr!(
            "set $VISUAL or $EDITOR to open files from here",
            "设置 $VISUAL 或 $EDITOR 后即可从这里打开文件"
        )
    };
    let (program, arguments) =
        words.as_deref().and_then(<[String]>::split_first).ok_or_else(unset)?;
    let in_home =
        program.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    // Windows by itself finds only `.exe` files, and `code` is `code.cmd`.
    let found = in_home.or_else(|| which::which(program).ok());
    let mut command = Command::new(found.unwrap_or(program.into()));
    command.args(arguments);
    let mut place = path.as_os_str().to_owned();
    place.push(format!(":{line}"));
    match Path::new(program).file_stem().and_then(|stem| stem.to_str()) {
        Some("code" | "code-insiders" | "codium" | "cursor") => command.arg("--goto").arg(place),
        Some("subl" | "hx" | "helix" | "zed") => command.arg(place),
        Some("notepad") => command.arg(path),
        _ => command.arg(format!("+{line}")).arg(path),
    };
    Ok(command)
}

fn words_of(setting: &str, has_backslash_paths: bool) -> Option<Vec<String>> {
    let escaped = if has_backslash_paths { setting.replace('\\', r"\\") } else { setting.into() };
    shell_words::split(&escaped).ok()
}

#[test]
fn a_windows_path_keeps_its_backslashes() {
    assert_eq!(
        words_of(r#""C:\Program Files\Vim\vim.exe" -u C:\vimrc"#, true).unwrap(),
        [r"C:\Program Files\Vim\vim.exe", "-u", r"C:\vimrc"]
    );
    assert_eq!(words_of(r"my\ editor -w", false).unwrap(), ["my editor", "-w"]);
}
