//! The two sides of a plan, and the edits between them, each of which can be made alone.

use crate::measure::{Scenario, Work};
use crate::model::{BUDGET_KEY, Bound, BudgetKey, Config, SourceFile, Workspace};
use crate::rebuild::WhatIf;
use crate::text::{Text, public, shown, text, tr};
use crate::zhin::prompt::bootstrap::section_title;
use crate::zhin::prompt::outline::Outline;
use similar::{Algorithm, DiffTag, capture_diff_slices};
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use strum::VariantArray;

/// Each edit runs the period once more, so a file or the skills with more edits than this are one edit.
const MOST_APART: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    File,
    Skill,
    Budget,
    Limit,
    Tools,
    Model,
    Release,
    Config,
}

pub struct Edit {
    pub kind: Kind,
    pub what: Text,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub key: Option<String>,
    /// The side before, with only this edit made.
    pub alone: Scenario,
}

pub struct Sides {
    pub before: Scenario,
    pub after: Scenario,
    files: [Arc<Workspace>; 2],
}

/// Both run under the release of the bot's next turn, and each goes to the model that its own config names.
pub fn sides(work: &Work, before: Arc<Workspace>) -> Sides {
    let chosen = work.scenario;
    let mut after = Workspace::clone(work.files());
    for &key in BudgetKey::VARIANTS {
        after.config.budgets.extend(chosen.what_if.budget_of(key).map(|budget| (key, budget)));
    }
    after.config.max_messages = chosen.what_if.max_messages.unwrap_or(after.config.max_messages);
    let after = Arc::new(after);
    let own_rules = work.next_release().own();
    let side = |files: &Arc<Workspace>, rival: &Arc<Workspace>| Scenario {
        what_if: WhatIf {
            rules: Some(own_rules),
            zone: chosen.what_if.zone.clone(),
            ..WhatIf::default()
        },
        files: Some(files.clone()),
        rival: Some(rival.clone()),
        model: files.config.model.id.clone(),
        ..Scenario::default()
    };
    let mut sides = Sides {
        before: side(&before, &after),
        after: side(&after, &before),
        files: [before, after],
    };
    sides.after.model = chosen.model.clone().or(sides.after.model);
    sides.after.what_if.rules = chosen.what_if.rules.or(Some(own_rules));
    sides.after.what_if.without.clone_from(&chosen.what_if.without);
    sides
}

pub fn between(sides: &Sides) -> Vec<Edit> {
    let mut edits = sides.of_config();
    edits.extend(sides.of_bootstrap());
    edits.extend(sides.of_skills());
    let [before, after] = &sides.files;
    if texts(&before.prompts) != texts(&after.prompts) {
        edits.push(
            sides.edit(Kind::File, text!("prompts/"), |files| {
                files.prompts.clone_from(&after.prompts)
            }),
        );
    }
    if texts(&before.global) != texts(&after.global) {
        edits.push(sides.edit(Kind::File, tr!("context files", "上下文文件"), |files| {
            files.global.clone_from(&after.global)
        }));
    }
    let [old, new] = [&sides.before, &sides.after];
    if let Some(model) = new.model.as_deref().filter(|_| old.model != new.model) {
        let what = tr!(
            "model {old} → {new}",
            "模型 {old} → {new}",
            old = old.model.as_deref().map_or(text!("?"), public),
            new = public(model)
        );
        let mut edit = sides.of_key(Kind::Model, "ai.agents.zhin.model", what, |config| {
            config.model = after.config.model.clone()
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
        let mut edit = sides.edit(Kind::Release, what, |_| {});
        edit.alone.what_if = new.what_if.clone();
        edits.push(edit);
    }
    edits
}

fn texts(files: &[SourceFile]) -> BTreeSet<(&str, &str)> {
    files.iter().map(|file| (file.path.as_str(), file.text.as_str())).collect()
}

/// A heading and its own lines.
struct Section {
    title: String,
    scope: Option<String>,
    line: u32,
    text: String,
}

fn sections_of(files: &Workspace, path: &str) -> Vec<Section> {
    let Some(file) = files.bootstrap.iter().find(|file| file.path == path) else {
        return Vec::new();
    };
    let outline = Outline::of(&file.text);
    let mut sections = Vec::new();
    for heading in &outline.headings {
        let mut text = outline.text_of(heading.lines.clone());
        if !text.ends_with('\n') {
            text.push('\n');
        }
        let scope = heading.annotation.as_ref().map(|annotation| annotation.value.clone());
        sections.push(Section {
            title: heading.title.clone(),
            line: heading.lines.start as u32 + 1,
            scope,
            text,
        });
    }
    sections
}

/// Each pair is some sections before and those that take their place.
fn changed_runs(old: &[Section], new: &[Section]) -> Vec<(Range<usize>, Range<usize>)> {
    let [old_titles, new_titles] =
        [old, new].map(|sections| Vec::from_iter(sections.iter().map(|section| &section.title)));
    let mut runs = Vec::new();
    for operation in capture_diff_slices(Algorithm::Myers, &old_titles, &new_titles) {
        let (tag, olds, news) = operation.as_tag_tuple();
        match tag {
            DiffTag::Equal => {
                let edited = olds
                    .zip(news)
                    .filter(|&(then, now)| old[then].text.trim_end() != new[now].text.trim_end());
                runs.extend(edited.map(|(then, now)| (then..then + 1, now..now + 1)));
            }
            DiffTag::Delete => runs.extend(olds.map(|then| (then..then + 1, news.clone()))),
            DiffTag::Insert => runs.extend(news.map(|now| (olds.clone(), now..now + 1))),
            DiffTag::Replace => runs.push((olds, news)),
        }
    }
    if runs.len() > MOST_APART { vec![(0..old.len(), 0..new.len())] } else { runs }
}

fn describe(old: &[Section], new: &[Section]) -> Text {
    let title = |section: &Section| section_title(&section.title);
    match (old, new) {
        ([], [added]) => tr!("{title} added", "新增 {title}", title = title(added)),
        ([removed], []) => tr!("{title} removed", "删除 {title}", title = title(removed)),
        ([then], [now]) if then.scope != now.scope => {
            let scope = now.scope.as_ref().map_or(tr!("every scene", "所有场景"), shown);
            text!("{title} → {scope}", title = title(now), scope = scope)
        }
        (_, [now]) => tr!("{title} edited", "修改 {title}", title = title(now)),
        _ => tr!("{n} sections edited", "修改 {n} 个章节", n = old.len().max(new.len())),
    }
}

impl Sides {
    fn edit(&self, kind: Kind, what: Text, change: impl FnOnce(&mut Workspace)) -> Edit {
        let mut files = Workspace::clone(&self.files[0]);
        change(&mut files);
        // What only the other side lists stays absent, unless it is this very edit.
        let rival = if matches!(kind, Kind::Tools | Kind::Skill) {
            Some(self.files[0].clone())
        } else {
            self.before.rival.clone()
        };
        Edit {
            kind,
            what,
            file: None,
            line: None,
            key: None,
            alone: Scenario { files: Some(Arc::new(files)), rival, ..self.before.clone() },
        }
    }

    fn of_key(&self, kind: Kind, key: &str, what: Text, change: impl FnOnce(&mut Config)) -> Edit {
        let config = &self.files[1].config;
        let edit = self.edit(kind, what, |files| change(&mut files.config));
        Edit {
            file: config.file.clone(),
            line: config.lines.get(key).copied(),
            key: Some(key.into()),
            ..edit
        }
    }

    fn of_number(
        &self,
        kind: Kind,
        key: &str,
        [old, new]: [Bound; 2],
        change: impl FnOnce(&mut Config),
    ) -> Option<Edit> {
        let short = key.splitn(3, '.').last().unwrap_or(key);
        let what = Text::own(format!("{short} {} → {}", old.to_number(), new.to_number()));
        (old != new).then(|| self.of_key(kind, key, what, change))
    }

    fn of_config(&self) -> Vec<Edit> {
        let [old, new] = self.files.each_ref().map(|files| &files.config);
        let mut edits = Vec::new();
        for &key in BudgetKey::VARIANTS {
            let budgets = [old, new].map(|config| config.budget(key));
            edits.extend(self.of_number(
                Kind::Budget,
                &format!("{BUDGET_KEY}.{}", key.name()),
                budgets,
                |config| _ = config.budgets.insert(key, budgets[1]),
            ));
        }
        let most = [old.max_messages, new.max_messages];
        edits.extend(self.of_number(Kind::Limit, "ai.context.maxRecentMessages", most, |config| {
            config.max_messages = new.max_messages
        }));
        let rows = [old.row_limit, new.row_limit].map(Bound::AtMost);
        edits.extend(self.of_number(
            Kind::Limit,
            "ai.sessions.coldStartMaxMessages",
            rows,
            |config| config.row_limit = new.row_limit,
        ));
        let caps = [old.system_prompt_cap, new.system_prompt_cap];
        edits.extend(self.of_number(
            Kind::Limit,
            "ai.agent.systemPromptMaxChars",
            caps,
            |config| config.system_prompt_cap = new.system_prompt_cap,
        ));
        if (&old.always_loaded, old.replaces_resident)
            != (&new.always_loaded, new.replaces_resident)
        {
            edits.push(self.of_key(
                Kind::Tools,
                "ai.agent.deferredTools.alwaysLoadedTools",
                tr!("resident tools", "常驻工具"),
                |config| {
                    config.always_loaded.clone_from(&new.always_loaded);
                    config.replaces_resident = new.replaces_resident;
                },
            ));
        }
        if old.compaction != new.compaction {
            edits.push(self.of_key(
                Kind::Config,
                "ai.agent.compaction",
                text!("compaction"),
                |config| config.compaction = new.compaction,
            ));
        }
        if old.nickname != new.nickname {
            edits.push(self.of_key(
                Kind::Config,
                "ai.agents.zhin.nickname",
                text!("nickname"),
                |config| config.nickname.clone_from(&new.nickname),
            ));
        }
        if old.model.id == new.model.id && old.model != new.model {
            edits.push(self.of_key(
                Kind::Config,
                "ai.providers",
                tr!("the provider's settings", "提供商的设置"),
                |config| config.model = new.model.clone(),
            ));
        }
        edits
    }

    fn of_bootstrap(&self) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (place, path) in crate::source::workspace::BOOTSTRAP_NAMES.into_iter().enumerate() {
            let [old, new] = self.files.each_ref().map(|files| sections_of(files, path));
            for (removed, added) in changed_runs(&old, &new) {
                let sections = [&old[..removed.start], &new[added.clone()], &old[removed.end..]];
                let text: String =
                    sections.into_iter().flatten().map(|section| section.text.as_str()).collect();
                let line = new.get(added.start).or(new.last()).map_or(1, |section| section.line);
                let what = text!(
                    "{path}:{line} {what}",
                    path = path,
                    line = line,
                    what = describe(&old[removed], &new[added])
                );
                let edit = self.edit(Kind::File, what, |files| {
                    files.bootstrap.retain(|file| file.path != path);
                    let is_earlier = |file: &&SourceFile| {
                        crate::source::workspace::BOOTSTRAP_NAMES[..place]
                            .contains(&file.path.as_str())
                    };
                    let place = files.bootstrap.iter().filter(is_earlier).count();
                    if !text.trim().is_empty() {
                        files
                            .bootstrap
                            .insert(place, SourceFile { path: path.into(), text, saved_at: None });
                    }
                });
                edits.push(Edit { file: Some(path.into()), line: Some(line), ..edit });
            }
        }
        edits
    }

    fn of_skills(&self) -> Vec<Edit> {
        let [before, after] = &self.files;
        let [old, new] = [before, after].map(|files| {
            BTreeSet::from_iter(
                files.skills.iter().map(|skill| (&skill.file.path, &skill.file.text)),
            )
        });
        let paths: BTreeSet<&String> =
            old.symmetric_difference(&new).map(|(path, _)| *path).collect();
        if paths.len() > MOST_APART {
            let what = tr!("{n} skills edited", "修改 {n} 个技能", n = paths.len());
            return vec![
                self.edit(Kind::Skill, what, |files| files.skills.clone_from(&after.skills)),
            ];
        }
        let mut edits = Vec::new();
        for path in paths {
            let [then, now] = [before, after]
                .map(|files| files.skills.iter().find(|skill| skill.file.path == *path));
            let what = match (then, now) {
                (None, _) => tr!("{path} added", "新增 {path}", path = path),
                (_, None) => tr!("{path} removed", "删除 {path}", path = path),
                _ => tr!("{path} edited", "修改 {path}", path = path),
            };
            let edit = self.edit(Kind::Skill, what, |files| {
                files.skills.retain(|skill| skill.file.path != *path);
                files.skills.extend(now.cloned());
                files.skills.sort_by(|a, b| a.name.cmp(&b.name));
            });
            edits.push(Edit {
                file: Some(path.clone()),
                line: now.map(|skill| skill.description.line),
                ..edit
            });
        }
        edits
    }
}
