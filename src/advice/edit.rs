//! A fix that is mechanical: it can be made in a copy of the files, tried, and printed.

use crate::model::{Bound, BudgetKey, Config, Workspace};
use crate::text::{Text, text, tr};
use std::collections::BTreeSet;
use std::ops::Range;
use strum::VariantArray;

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// Each range of a bootstrap file's lines, from 0, gives way to a line or to nothing.
    Lines {
        file: String,
        edits: Vec<(Range<usize>, Option<String>)>,
    },
    Description {
        skill: String,
        text: String,
    },
    Budget(BudgetKey, Bound),
    MaxMessages(Bound),
    RowLimit(usize),
    AddResident(String),
    RemoveResident(Vec<String>),
    /// These alone are resident, in every scene.
    OnlyResident(Vec<String>),
}

impl Edit {
    pub fn is_of_config(&self) -> bool {
        !matches!(self, Self::Lines { .. } | Self::Description { .. })
    }

    pub fn is_of_tools(&self) -> bool {
        matches!(self, Self::AddResident(_) | Self::RemoveResident(_) | Self::OnlyResident(_))
    }
}

/// A copy of the workspace with all of them made at once.
pub fn edited(workspace: &Workspace, edits: &[&Edit]) -> Workspace {
    let mut edited =
        Workspace { config: edited_config(&workspace.config, edits), ..workspace.clone() };
    let mut line_edits = Vec::new();
    for edit in edits {
        match edit {
            Edit::Lines { file, edits } => {
                line_edits.extend(edits.iter().map(|(range, line)| (file, range, line)))
            }
            Edit::Description { skill, text } => {
                for found in edited.skills.iter_mut().filter(|other| other.name == *skill) {
                    found.description.text.clone_from(text);
                }
            }
            _ => {}
        }
    }
    for file in &mut edited.bootstrap {
        let own = || line_edits.iter().filter(|(path, ..)| **path == file.path);
        let line_end = if file.text.contains("\r\n") { "\r" } else { "" };
        let mut lines = Vec::new();
        for (index, line) in file.text.split('\n').enumerate() {
            let new = own()
                .filter(|(_, range, _)| range.start == index)
                .find_map(|(.., new)| new.as_deref());
            lines.extend(new.map(|new| format!("{new}{line_end}")));
            if !own().any(|(_, range, _)| range.contains(&index)) {
                lines.push(line.into());
            }
        }
        file.text = lines.join("\n");
    }
    edited
}

fn edited_config(config: &Config, edits: &[&Edit]) -> Config {
    let mut new = config.clone();
    for edit in edits {
        match edit {
            Edit::Budget(key, budget) if new.budget(*key) != *budget => {
                _ = new.budgets.insert(*key, *budget)
            }
            Edit::MaxMessages(most) => new.max_messages = *most,
            Edit::RowLimit(rows) => new.row_limit = *rows,
            Edit::OnlyResident(names) if !has_only(&new, names) => {
                new.always_loaded.clone_from(names);
                new.replaces_resident = true;
            }
            _ => {}
        }
    }
    // These amend the list, whichever of the two it now is.
    for edit in edits {
        match edit {
            Edit::AddResident(name) if !new.always_loaded.contains(name) => {
                new.always_loaded.push(name.clone())
            }
            Edit::RemoveResident(names) => new.always_loaded.retain(|name| !names.contains(name)),
            _ => {}
        }
    }
    new
}

/// In any order.
fn has_only(config: &Config, names: &[String]) -> bool {
    let [listed, wanted] = [&config.always_loaded[..], names].map(BTreeSet::from_iter);
    config.replaces_resident && listed == wanted
}

/// A bot in production watches no file, and under Compose its files are part of its image.
pub fn restart_note() -> Text {
    tr!(
        "After editing its config or files, restart the bot. If they are built into an image, as under Compose, rebuild that first.",
        "修改配置或文件后须重启机器人才会生效；若它们被打进了镜像（如用 Compose 部署），请先重新构建。"
    )
}

/// One config for all of them. It repeats what the keys that it sets hold now.
pub fn config_lines(config: &Config, edits: &[&Edit]) -> Option<Text> {
    let new = edited_config(config, edits);
    let mut lines = vec![text!("ai:")];
    if new.always_loaded != config.always_loaded
        || new.replaces_resident != config.replaces_resident
    {
        lines.push(text!("  agent:\n    deferredTools:"));
        lines.extend(new.replaces_resident.then(|| text!("      alwaysLoadedMode: replace")));
        lines.push(text!(
            "      alwaysLoadedTools: [{names}]",
            names = Text::join_as_code(&new.always_loaded, ", ")
        ));
    }
    let is_set = |key: BudgetKey| {
        edits.iter().any(|edit| matches!(edit, Edit::Budget(set, _) if *set == key))
    };
    let sets_budgets = BudgetKey::VARIANTS.iter().any(|&key| is_set(key));
    if sets_budgets || new.max_messages != config.max_messages {
        lines.push(text!("  context:"));
    }
    if sets_budgets {
        lines.push(text!("    historyTokens:"));
        for &key in BudgetKey::VARIANTS
            .iter()
            .filter(|&&key| is_set(key) || new.budget(key) != key.default_budget())
        {
            lines.push(Text::own(format!("      {}: {}", key.name(), new.budget(key).to_number())));
        }
    }
    if new.max_messages != config.max_messages {
        lines.push(Text::own(format!("    maxRecentMessages: {}", new.max_messages.to_number())));
    }
    if new.row_limit != config.row_limit {
        lines.push(Text::own(format!("  sessions:\n    coldStartMaxMessages: {}", new.row_limit)));
    }
    (lines.len() > 1).then(|| Text::join(lines, "\n"))
}

#[test]
fn a_list_of_tools_stays_yaml_in_chinese_and_each_name_is_redacted_by_itself() {
    use crate::render::Presenter;
    use crate::text::Language;
    let config = Config { always_loaded: vec!["weather".into()], ..Config::default() };
    let lines = config_lines(&config, &[&Edit::AddResident("dice".into())]).unwrap();
    let lists = [false, true].map(|redacts| {
        let said = Presenter::new(Language::Chinese, redacts).say(&lines);
        said.lines().last().unwrap().trim().to_owned()
    });
    assert_eq!(
        lists,
        ["alwaysLoadedTools: [weather, dice]", "alwaysLoadedTools: [[text-1], [text-2]]"]
    );
}
