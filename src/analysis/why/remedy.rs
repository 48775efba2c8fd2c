//! What following a finding's advice would do to a turn.

use crate::analysis::{Finding, Inspector};
use crate::model::{Block, BlockId, Bound, BudgetKey, Config};
use crate::text::{Text, text};
use std::ops::Range;
use strum::VariantArray;

pub struct Advice {
    pub finding: Finding,
    pub remedy: Remedy,
}

#[derive(Default)]
pub struct Remedy {
    /// Blocks that shrink, with the tokens that each keeps.
    pub keeps: Vec<(BlockId, usize)>,
    /// Where a call is projected, this is made and measured in place of `keeps`.
    pub change: Option<Change>,
    /// The places of the calls that would not be made.
    pub skipped: Vec<usize>,
    /// A tool that every call would carry.
    pub added_tool: Option<(BlockId, usize)>,
    pub setting: Option<Setting>,
}

impl Remedy {
    pub fn removing<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> Self {
        Self {
            keeps: blocks.into_iter().map(|block| (block.id.clone(), 0)).collect(),
            ..Self::default()
        }
    }
}

/// A change that reaches beyond its own blocks, so that only a projection can measure it.
pub enum Change {
    /// Each range of a bootstrap file's lines, from 0, gives way to a line or to nothing.
    Lines {
        file: String,
        edits: Vec<(Range<usize>, Option<String>)>,
    },
    Description {
        skill: String,
        text: String,
    },
    Budget(Bound),
    RowLimit(usize),
}

pub fn changed(inspector: &Inspector, changes: &[&Change]) -> Inspector {
    let mut changed = inspector.clone();
    let mut workspace = inspector.workspace().clone();
    let mut line_edits = Vec::new();
    for change in changes {
        match change {
            Change::Lines { file, edits } => {
                line_edits.extend(edits.iter().map(|(range, line)| (file, range, line)))
            }
            Change::Description { skill, text } => {
                for found in workspace.skills.iter_mut().filter(|other| other.name == *skill) {
                    found.description.text.clone_from(text);
                }
            }
            Change::Budget(budget) => changed.what_if.budget = Some(*budget),
            Change::RowLimit(rows) => workspace.config.row_limit = *rows,
        }
    }
    for file in &mut workspace.bootstrap {
        let mut text = Vec::new();
        let edits = || line_edits.iter().filter(|(path, ..)| **path == file.path);
        for (index, line) in file.text.split('\n').enumerate() {
            text.extend(
                edits()
                    .filter(|(_, range, _)| range.start == index)
                    .filter_map(|(.., new)| new.as_deref()),
            );
            if !edits().any(|(_, range, _)| range.contains(&index)) {
                text.push(line);
            }
        }
        file.text = text.join("\n");
    }
    changed.projector = changed.projector.with_files(workspace.into());
    changed
}

/// A part of the config that a remedy needs.
pub enum Setting {
    Budget(BudgetKey, Bound),
    RowLimit(usize),
    AddResident(String),
    RemoveResident(Vec<String>),
    /// These alone are resident, in every scene.
    OnlyResident(Vec<String>),
}

/// One config for all of them. It repeats what the keys that it sets hold now.
pub fn config_lines(config: &Config, settings: &[&Setting]) -> Option<Text> {
    let mut new = config.clone();
    for setting in settings {
        match setting {
            Setting::Budget(key, budget) => _ = new.budgets.insert(*key, *budget),
            Setting::RowLimit(rows) => new.row_limit = *rows,
            Setting::OnlyResident(names) => {
                new.always_loaded.clone_from(names);
                new.replaces_resident = true;
            }
            Setting::AddResident(_) | Setting::RemoveResident(_) => {}
        }
    }
    for setting in settings {
        match setting {
            Setting::AddResident(name) if !new.always_loaded.contains(name) => {
                new.always_loaded.push(name.clone())
            }
            Setting::RemoveResident(names) => {
                new.always_loaded.retain(|name| !names.contains(name))
            }
            _ => {}
        }
    }
    let mut lines = vec![text!("ai:")];
    if new.always_loaded != config.always_loaded
        || new.replaces_resident != config.replaces_resident
    {
        lines.push(text!("  agent:\n    deferredTools:"));
        lines.extend(new.replaces_resident.then(|| text!("      alwaysLoadedMode: replace")));
        lines.push(text!(
            "      alwaysLoadedTools: [{names}]",
            names = Text::join(&new.always_loaded, ", ")
        ));
    }
    if new.budgets != config.budgets {
        lines.push(text!("  context:\n    historyTokens:"));
        for &key in BudgetKey::VARIANTS.iter().filter(|&&key| {
            new.budget(key) != key.default_budget() || new.budget(key) != config.budget(key)
        }) {
            lines.push(Text::own(format!("      {}: {}", key.name(), new.budget(key).to_number())));
        }
    }
    if new.row_limit != config.row_limit {
        lines.push(Text::own(format!("  sessions:\n    coldStartMaxMessages: {}", new.row_limit)));
    }
    (lines.len() > 1).then(|| Text::join(lines, "\n"))
}
