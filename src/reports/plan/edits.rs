//! The two sides of a plan, and the edits between them, each of which can be made alone.

use crate::measure::{Scenario, Work};
use crate::model::{BudgetKey, Config, SourceFile, Workspace};
use crate::rebuild::WhatIf;
use crate::text::{Text, public, text, tr};
use crate::zhin::release::RuleSet;
use std::collections::BTreeSet;
use std::sync::Arc;
use strum::VariantArray;

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum EditKind {
    File,
    Skill,
    Budget,
    Limit,
    Tools,
    Model,
    Release,
    Config,
}

pub struct PlannedEdit {
    pub kind: EditKind,
    pub what: Text,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub key: Option<String>,
    /// The side before, with only this edit made.
    pub alone: Scenario,
}

/// The scenarios before and after the edits, with their files.
pub struct Sides {
    pub before: Scenario,
    pub after: Scenario,
    pub files: [Arc<Workspace>; 2],
}

/// Both run under the bot's own release, unless another is chosen, and each goes to the model that its own config names.
pub fn sides(work: &Work, before: Arc<Workspace>, own_rules: &'static RuleSet) -> Sides {
    let chosen = work.scenario;
    let mut after = Workspace::clone(work.files());
    for &key in BudgetKey::VARIANTS {
        after.config.budgets.extend(chosen.what_if.budget_of(key).map(|budget| (key, budget)));
    }
    after.config.max_messages = chosen.what_if.max_messages.unwrap_or(after.config.max_messages);
    let after = Arc::new(after);

    let side = |files: &Arc<Workspace>| Scenario {
        what_if: WhatIf {
            rules: Some(own_rules),
            zone: chosen.what_if.zone.clone(),
            ..WhatIf::default()
        },
        files: Some(files.clone()),
        rivals: vec![before.clone(), after.clone()],
        model: files.config.model.id.clone(),
        ..Scenario::default()
    };
    let mut sides = Sides { before: side(&before), after: side(&after), files: [before, after] };
    sides.after.model = chosen.model.clone().or(sides.after.model);
    sides.after.what_if.rules = chosen.what_if.rules.or(Some(own_rules));
    sides.after.what_if.without.clone_from(&chosen.what_if.without);
    sides
}

pub fn between(sides: &Sides) -> Vec<PlannedEdit> {
    let mut edits = sides.of_config();
    edits.extend(sides.of_bootstrap());
    edits.extend(sides.of_skills());
    let [before, after] = &sides.files;
    if texts(&before.prompts) != texts(&after.prompts) {
        edits.push(sides.edit(EditKind::File, text!("prompts/"), |files| {
            files.prompts.clone_from(&after.prompts)
        }));
    }
    if texts(&before.global) != texts(&after.global) {
        edits.push(sides.edit(EditKind::File, tr!("context files", "上下文文件"), |files| {
            files.global.clone_from(&after.global)
        }));
    }
    let [old, new] = [&sides.before, &sides.after];
    if let Some(model) = new.model.as_deref().filter(|_| old.model != new.model) {
        let what = tr!(
            "model {old} → {new}",
            "模型 {old} → {new}",
            old = old.model.as_deref().map_or(tr!("as billed", "原模型"), public),
            new = public(model)
        );
        let mut edit = sides.of_key(EditKind::Model, "ai.agents.zhin.model", what, |config| {
            take_model(config, &after.config)
        });
        edit.alone.model.clone_from(&new.model);
        edits.push(edit);
    }
    if let (Some(from), Some(to)) = (old.what_if.rules, new.what_if.rules)
        && (from != to || !new.what_if.without.is_empty())
    {
        let off = new
            .what_if
            .without
            .iter()
            .map(|rule| tr!(" without {rule}", " 关闭 {rule}", rule = Text::own(rule.name())));
        let what = text!(
            "Zhin {from} → {to}{off}",
            from = from.label(),
            to = to.label(),
            off = Text::join(off, ",")
        );
        let mut edit = sides.edit(EditKind::Release, what, |_| {});
        edit.alone.what_if = new.what_if.clone();
        edits.push(edit);
    }
    edits
}

fn texts(files: &[SourceFile]) -> BTreeSet<(&str, &str)> {
    files.iter().map(|file| (file.path.as_str(), file.text.as_str())).collect()
}

impl Sides {
    pub fn edit(
        &self,
        kind: EditKind,
        what: Text,
        change: impl FnOnce(&mut Workspace),
    ) -> PlannedEdit {
        let mut files = Workspace::clone(&self.files[0]);
        change(&mut files);

        PlannedEdit {
            kind,
            what,
            file: None,
            line: None,
            key: None,
            alone: Scenario { files: Some(Arc::new(files)), ..self.before.clone() },
        }
    }
}

/// With the providers, which say where the model is.
pub fn take_model(config: &mut Config, from: &Config) {
    config.model = from.model.clone();
    config.services.clone_from(&from.services);
}
