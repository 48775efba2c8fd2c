//! Finding skills and reading their front matter.

use super::document::parse_yaml;
use super::file::names_in;
use super::workspace::Reader;
use crate::js;
use crate::model::{Skill, SourceFile, scalar_text};
use crate::say::{Text, tr};
use std::path::{Path, PathBuf};

/// In the order that Zhin searches. Only the running bot knows its plugins' folders.
pub fn skill_folders(root: &Path) -> Vec<PathBuf> {
    let git_root = root.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    let shared =
        root.ancestors().take(git_root + 1).map(|folder| folder.join(".agents").join("skills"));
    let personal = std::env::home_dir().map(|home| home.join(".zhin").join("skills"));
    [root.join("skills")].into_iter().chain(personal).chain(shared).collect()
}

pub fn read_skills(reader: &mut Reader) -> Vec<Skill> {
    let mut skills: Vec<Skill> = Vec::new();
    let folders = skill_folders(reader.root);
    for folder in
        folders.iter().flat_map(|folder| names_in(folder).into_iter().map(|name| folder.join(name)))
    {
        let Some(file) = reader.exactly_named(&folder, &names_in(&folder), "SKILL.md") else {
            continue;
        };
        match parse_skill(file) {
            Ok(skill) if skills.iter().all(|earlier| earlier.name != skill.name) => {
                skills.push(skill)
            }
            Ok(_) => {}
            Err((line, cause)) => {
                let fix = tr!(
                    "start the file with a --- line, name: and description:, and another --- line",
                    "文件应以一行 --- 开头，写上 name: 和 description:，再以一行 --- 结束"
                );
                let cause = tr!(
                    "Zhin skips this skill: {cause}",
                    "Zhin 会跳过这个技能：{cause}",
                    cause = cause
                );
                reader.ignore(&folder.join("SKILL.md"), line, cause, fix);
            }
        }
    }
    skills
}

/// Fails with a line and a cause.
fn parse_skill(file: SourceFile) -> Result<Skill, (u32, Text)> {
    if file.text.starts_with('\u{feff}') {
        return Err((
            1,
            tr!(
                "a byte order mark (BOM) stands before the front matter",
                "front matter 之前有字节顺序标记（BOM）"
            ),
        ));
    }
    let is_border = |line: &&str| js::trim_end(line) == "---";
    let mut lines = file.text.split('\n');
    if lines.next().filter(is_border).is_none() {
        return Err((
            1,
            tr!("its first line does not open front matter", "第一行不是 front matter 的开头"),
        ));
    }
    let length = lines.clone().position(|line| is_border(&line));
    let length = length
        .ok_or_else(|| (1, tr!("its front matter is never closed", "front matter 没有结束")))?;
    let front =
        lines.take(length).map(|line| line.trim_end_matches('\r')).collect::<Vec<_>>().join("\n");
    let document = parse_yaml(&front).map_err(|fault| (fault.line + 1, fault.cause))?;
    let field = |key: &'static str| {
        let text = scalar_text(&document.value[key]).filter(|text| !text.is_empty());
        text.ok_or_else(|| {
            (
                2,
                tr!(
                    "its front matter has no {key}",
                    "front matter 缺少 {key}",
                    key = Text::own(key)
                ),
            )
        })
    };
    let line = document.lines.get("description").map_or(1, |line| line + 1);
    Ok(Skill { name: field("name")?, description: field("description")?, line, file })
}
