//! Finding skills as Zhin's loader does: `skills/<name>/SKILL.md`, with optional front matter.

use super::document::parse_yaml;
use super::file::names_in;
use super::workspace::Reader;
use crate::js;
use crate::model::{IgnoredFile, Located, Skill, SourceFile, scalar_text};
use crate::say::{Text, tr};
use serde_json::Value;
use std::path::Path;

pub const SKILLS_FOLDER: &str = "skills";
const LIST_KEYS: [&str; 6] = ["keywords", "tags", "tools", "platforms", "scopes", "permissions"];

pub fn read_skills(reader: &mut Reader) -> Vec<Skill> {
    let parent = reader.root.join(SKILLS_FOLDER);
    let mut skills = Vec::new();
    for name in names_in(&parent) {
        let folder = parent.join(&name);
        let Some(file) = reader.exactly_named(&folder, &names_in(&folder), "SKILL.md") else {
            continue;
        };
        match why_skipped(&folder, &name, &file) {
            Some((cause, fix)) => {
                let cause = tr!(
                    "Zhin skips this skill: {cause}",
                    "Zhin 会跳过这个技能：{cause}",
                    cause = cause
                );
                reader.ignore(&folder.join("SKILL.md"), 1, cause, fix);
            }
            None => skills.push(parse_skill(name, file)),
        }
    }
    skills
}

/// The cause, and the fix.
fn why_skipped(folder: &Path, name: &str, file: &SourceFile) -> Option<(Text, Text)> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if name.starts_with('-') || !name.chars().all(is_allowed) {
        return Some((
            tr!("its folder's name is not allowed", "目录名不合规"),
            tr!("name the folder with a-z, 0-9 and - only", "目录名只能使用 a-z、0-9 和 -"),
        ));
    }
    if folder.is_symlink() {
        return Some((
            tr!("its folder is a link", "它的目录是一个链接"),
            tr!("make it a real folder", "请改用真实目录"),
        ));
    }
    js::is_blank(&file.text).then(|| {
        (tr!("the file is empty", "文件是空的"), tr!("write its instructions", "请写上技能说明"))
    })
}

/// A mistake in front matter, at its line.
struct Mistake(u32, Text);

fn parse_skill(name: String, file: SourceFile) -> Skill {
    let fallback = || Located { text: name.clone(), line: 1 };
    let title = first_heading(&file.text, 0).unwrap_or_else(fallback);
    let (description, refusal) = match described(&name, &file.text) {
        Ok(description) => (description, None),
        Err(Mistake(line, cause)) => {
            let refusal = IgnoredFile {
                path: file.path.clone(),
                line,
                cause: tr!(
                    "Zhin refuses this skill: {cause}",
                    "Zhin 会拒绝这个技能：{cause}",
                    cause = cause
                ),
                fix: tr!(
                    "mend the lines between the two ---, or remove them",
                    "请修正两行 --- 之间的内容，或把它们删去"
                ),
                garbled: false,
            };
            (None, Some(refusal))
        }
    };
    let description = description.unwrap_or_else(fallback);
    Skill { name, file, title, description, refusal }
}

fn first_heading(text: &str, skipped_lines: usize) -> Option<Located> {
    for (index, line) in text.split('\n').enumerate().skip(skipped_lines) {
        let line = js::trim(line);
        let words = line.trim_start_matches('#');
        if words.len() < line.len() && words.starts_with(js::is_space) {
            return Some(Located { text: js::trim(words).into(), line: index as u32 + 1 });
        }
    }
    None
}

/// The front matter's description, else the first heading below it.
fn described(name: &str, text: &str) -> Result<Option<Located>, Mistake> {
    let lines: Vec<&str> = text.trim_start_matches('\u{feff}').lines().collect();
    let is_border = |line: &&str| js::trim_end(line) == "---";
    let closing = (1..lines.len()).find(|&index| is_border(&lines[index]));
    let (true, Some(closing)) = (lines.first().is_some_and(is_border), closing) else {
        return Ok(first_heading(text, 0));
    };
    let front = parse_yaml(&lines[1..closing].join("\n"))
        .map_err(|fault| Mistake(fault.line + 1, fault.cause))?;
    let line_of = |key: &str| front.lines.get(key).map_or(1, |line| line + 1);
    if let Some(given) = scalar_text(&front.value["name"]).filter(|given| js::trim(given) != name) {
        let cause = tr!(
            "its name is \"{given}\", but its folder is \"{name}\"",
            "name 是“{given}”，而目录名是“{name}”",
            given = given,
            name = name
        );
        return Err(Mistake(line_of("name"), cause));
    }
    for key in LIST_KEYS {
        let value = &front.value[key];
        let is_list = value.as_array().is_some_and(|list| list.iter().all(Value::is_string));
        if !value.is_null() && !is_list {
            let cause =
                tr!("{key} is not a list of words", "{key} 不是字符串列表", key = Text::own(key));
            return Err(Mistake(line_of(key), cause));
        }
    }
    if lines[closing + 1..].iter().all(|line| js::is_blank(line)) {
        let cause = tr!("no text follows its front matter", "front matter 之后没有正文");
        return Err(Mistake(closing as u32 + 1, cause));
    }
    match scalar_text(&front.value["description"]).filter(|text| !js::is_blank(text)) {
        Some(text) => Ok(Some(Located { text, line: line_of("description") })),
        None => Ok(first_heading(text, closing + 1)),
    }
}
