//! Finding skills as Zhin's loader does: `skills/<name>/SKILL.md`, with optional front matter.

use super::document::parse_yaml;
use super::workspace_reader::WorkspaceReader;
use crate::js;
use crate::model::{
    FileFault, IgnoredFile, Located, SceneKind, Skill, SourceFile, items, scalar_text, strings,
};
use crate::text::{Text, tr};
use serde_json::Value;
use std::path::Path;

pub const SKILLS_FOLDER: &str = "skills";
pub const AGENTS_FOLDER: &str = "agents";
const CONDITION_KEYS: [&str; 2] = ["permissions", "botRoles"];
const LIST_KEYS: [&str; 6] = ["keywords", "tags", "tools", "platforms", "scopes", "permissions"];

/// The project's own skills. Those of its specialist agents follow them.
pub fn read_skills(reader: &mut WorkspaceReader) -> Vec<Skill> {
    let mut skills = skills_in(reader, &reader.root.join(SKILLS_FOLDER));
    let agents = reader.root.join(AGENTS_FOLDER);
    for agent in reader.names_in(&agents) {
        for skill in skills_in(reader, &agents.join(agent).join(SKILLS_FOLDER)) {
            skills.push(Skill { is_conditional: true, ..skill });
        }
    }
    skills
}

fn skills_in(reader: &mut WorkspaceReader, parent: &Path) -> Vec<Skill> {
    let mut skills = Vec::new();
    for name in reader.names_in(parent) {
        let folder = parent.join(&name);
        let entries = reader.names_in(&folder);
        let Some(file) = reader.exactly_named(&folder, &entries, "SKILL.md") else {
            report_nested(reader, &folder, &entries);
            continue;
        };
        match why_skipped(&folder, &name, &file) {
            Some((cause, fix)) => reader.ignore(&folder.join("SKILL.md"), 1, skipped(cause), fix),
            None => skills.push(parse_skill(name, file)),
        }
    }
    skills
}

fn skipped(cause: Text) -> Text {
    tr!("Zhin skips this skill: {cause}", "Zhin 会跳过这个技能：{cause}", cause = cause)
}

fn report_nested(reader: &mut WorkspaceReader, folder: &Path, entries: &[String]) {
    for path in entries
        .iter()
        .map(|entry| folder.join(entry).join("SKILL.md"))
        .filter(|path| path.is_file())
    {
        let cause = skipped(tr!("it lies a folder too deep", "它多嵌套了一层目录"));
        reader.ignore(
            &path,
            1,
            cause,
            tr!("move its folder directly into skills/", "请把它的目录直接放在 skills/ 下"),
        );
    }
}

fn is_allowed_name(name: &str) -> bool {
    !name.starts_with('-')
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

/// For a regular file that is not on disk. `None` if Zhin would skip it.
pub fn skill_of(name: &str, file: SourceFile) -> Option<Skill> {
    (is_allowed_name(name) && !js::is_blank(&file.text)).then(|| parse_skill(name.into(), file))
}

/// The cause, and the fix.
fn why_skipped(folder: &Path, name: &str, file: &SourceFile) -> Option<(Text, Text)> {
    if !is_allowed_name(name) {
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
    if folder.join("SKILL.md").is_symlink() {
        return Some((
            tr!("its file is a link", "它的文件是一个链接"),
            tr!("make it a real file", "请改用真实文件"),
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
    let (described, refusal) = match describe(&name, &file.text) {
        Ok(described) => {
            let refusal = unknown_scope(&described, &file.path);
            (described, refusal)
        }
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
                fault: FileFault::Unread,
            };
            (SkillHeader::default(), Some(refusal))
        }
    };
    let front = &described.front_matter;
    Skill {
        description: described.description.unwrap_or_else(fallback),
        keywords: strings(&front["keywords"]),
        scopes: strings(&front["scopes"]),
        is_conditional: CONDITION_KEYS.iter().any(|key| !items(&front[key]).is_empty()),
        name,
        file,
        title,
        refusal,
    }
}

fn unknown_scope(described: &SkillHeader, path: &str) -> Option<IgnoredFile> {
    let scopes = strings(&described.front_matter["scopes"]);
    let word = scopes.iter().find(|word| SceneKind::of_chat(js::trim(word)).is_none())?;
    Some(IgnoredFile {
        path: path.into(),
        line: described.scopes_line,
        cause: tr!(
            "Zhin refuses this skill: it knows no scope \"{word}\"",
            "Zhin 会拒绝这个技能：它不认识作用域“{word}”",
            word = word
        ),
        fix: tr!(
            "a skill's scopes are private, group and channel",
            "技能的 scopes 只能是 private、group 和 channel"
        ),
        fault: FileFault::UnknownScope,
    })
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

#[derive(Default)]
struct SkillHeader {
    /// The front matter's, else the first heading below it.
    description: Option<Located>,
    front_matter: Value,
    scopes_line: u32,
}

fn describe(name: &str, text: &str) -> Result<SkillHeader, Mistake> {
    let lines: Vec<&str> = text.trim_start_matches('\u{feff}').lines().collect();
    let is_border = |line: &&str| js::trim_end(line) == "---";
    let closing = (1..lines.len()).find(|&index| is_border(&lines[index]));
    let (true, Some(closing)) = (lines.first().is_some_and(is_border), closing) else {
        return Ok(SkillHeader { description: first_heading(text, 0), ..SkillHeader::default() });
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
    let description =
        match scalar_text(&front.value["description"]).filter(|text| !js::is_blank(text)) {
            Some(text) => Some(Located { text, line: line_of("description") }),
            None => first_heading(text, closing + 1),
        };
    Ok(SkillHeader { description, scopes_line: line_of("scopes"), front_matter: front.value })
}
