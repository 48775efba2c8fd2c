//! What a plan's figures leave out.

use super::before::Earlier;
use super::config_edits::may_change_the_cost;
use super::edits::{EditKind, PlannedEdit, Sides};
use crate::measure::{CallRow, Size, Sketch};
use crate::model::Skill;
use crate::text::{Text, counted, tr};
use crate::zhin::release::Setting;

#[derive(Default)]
pub struct Doubts {
    pub notes: Vec<Text>,
    /// The config's keys that were edited, and cannot be priced.
    pub keys: Vec<String>,
    /// Why the change may be larger than it is found to be, so that no limit is known to hold.
    pub gap: Option<Text>,
}

impl Doubts {
    /// `calls` are the period's billed ones, as they were run after the edits.
    pub(super) fn of(
        earlier: &Earlier,
        sides: &Sides,
        edits: &[PlannedEdit],
        calls: &[&CallRow],
        baseline: Option<&Sketch>,
    ) -> Self {
        let mut doubts = Self { keys: sides.unpriced_keys(), ..Self::default() };
        doubts.of_files(earlier, edits);
        doubts.of_calls(calls, edits);
        doubts.of_edits(sides, edits);
        if let Some(sketch) = baseline {
            doubts.of_baseline(sketch, sides, edits);
        }
        doubts
    }

    fn add(&mut self, note: Text, is_a_gap: bool) {
        if is_a_gap {
            self.gap.get_or_insert(note.clone());
        }
        self.notes.push(note);
    }

    fn of_files(&mut self, earlier: &Earlier, edits: &[PlannedEdit]) {
        if !self.keys.is_empty() {
            let keys = Text::join(&self.keys, ", ");
            let note = tr!(
                "These keys were edited, and cannot be priced: {keys}.",
                "这些配置项有改动，但无法计价：{keys}。",
                keys = keys
            );
            self.add(note, self.keys.iter().any(|key| may_change_the_cost(key)));
        }
        if earlier.is_todays {
            let note = tr!(
                "No commit holds this workspace, so edits of its files cannot be seen; --against takes a copy of the folder.",
                "没有包含这个工作区的提交，因此看不到文件的改动；--against 可以指定目录的副本。"
            );
            self.add(note, edits.is_empty());
        }
        for file in &earlier.uncompared {
            self.notes.push(tr!("Note that {cause}.", "注意：{cause}。", cause = file.cause));
        }
    }

    fn of_calls(&mut self, calls: &[&CallRow], edits: &[PlannedEdit]) {
        let count = |test: fn(&Size) -> bool| {
            calls.iter().flat_map(|row| &row.size).filter(|size| test(size)).count()
        };
        let fixed = calls.len() - count(|size| !size.is_recorded);
        let incomplete = count(|size| !size.prompt.is_complete);
        if fixed > 0 {
            let note = tr!(
                "The size of {n} stays as it was billed: sub-agents, summaries, and calls of which only the counts are kept.",
                "{n} 次调用的大小保持原账单不变：它们属于子代理或摘要，或者只保留了计数。",
                n = counted(fixed, "call", "calls")
            );
            self.add(
                note,
                fixed == calls.len() && edits.iter().any(|edit| edit.kind != EditKind::Model),
            );
        }
        if incomplete > 0 {
            self.notes.push(tr!(
                "No recording shows Zhin's own text and tools for {n}, so their size is taken from the provider's counts, where there are any.",
                "{n} 次调用没有实录能给出 Zhin 自带的文本和工具，其大小按提供商计数（如果有）推算。",
                n = counted(incomplete, "call", "calls")
            ));
        }
    }

    fn of_edits(&mut self, sides: &Sides, edits: &[PlannedEdit]) {
        let has = |kind: EditKind| edits.iter().any(|edit| edit.kind == kind);
        if has(EditKind::Tools) {
            self.notes.push(tr!(
                "A resident tool is priced by its schema alone, if a recording has that. The calls that go into finding it are left as they were: `why --days 7` says what those cost.",
                "常驻工具只按其定义计价（需要有实录）。为寻找它而发出的调用保持不变：这部分花费见 `why --days 7`。"
            ));
        }
        if has(EditKind::Skill) {
            self.notes.push(tr!(
                "Of a skill, only its line in the catalog is priced, and not the text that is sent once it is loaded.",
                "技能只按它在目录中的那一行计价，不含加载后才发送的正文。"
            ));
            let is_new =
                |skill: &&Skill| sides.files[0].skills.iter().all(|old| old.name != skill.name);
            if sides.files[1].skills.iter().filter(is_new).any(|skill| skill.is_conditional) {
                self.notes.push(tr!(
                    "Who would get a new skill that depends on the sender is not known.",
                    "新技能取决于发送者，无法得知谁会收到它。"
                ));
            }
        }
        if let Some(rules) = sides.after.what_if.rules {
            let files = &sides.files[1].bootstrap;
            let read = rules.prompt.files_read(files);
            for file in files.iter().filter(|file| read.iter().all(|other| other.path != file.path))
            {
                if edits.iter().any(|edit| edit.file.as_ref() == Some(&file.path)) {
                    self.notes.push(tr!(
                        "This release does not read {path}.",
                        "这个版本不读取 {path}。",
                        path = file.path
                    ));
                }
            }
        }
        if has(EditKind::Release) {
            self.notes.push(tr!(
                "The other release's own text and per-turn context are taken to be as long as today's.",
                "假定另一个版本自带的文本和单轮上下文与现在一样长。"
            ));
        }
        if has(EditKind::Budget)
            && sides.after.what_if.rules.is_some_and(|rules| !rules.has(Setting::HistoryTokens))
        {
            self.notes.push(tr!(
                "This release has no history budget; add --rules to price one after an upgrade.",
                "这个版本没有历史预算；可加上 --rules 计算升级后的效果。"
            ));
        }
    }

    fn of_baseline(&mut self, sketch: &Sketch, sides: &Sides, edits: &[PlannedEdit]) {
        let has_window = sketch.release().is_some_and(|rules| rules.has(Setting::HistoryTokens));
        let [old, new] = &sides.files;
        let needs_rows = !has_window && old.config.row_limit != new.config.row_limit;
        let beyond = edits.iter().filter(|edit| {
            matches!(edit.kind, EditKind::Tools | EditKind::Release)
                || (needs_rows && edit.kind == EditKind::Limit)
        });
        let beyond = Vec::from_iter(beyond.map(|edit| &edit.what));
        if !beyond.is_empty() {
            let note = tr!(
                "A baseline has no tools and no rows, so it cannot price: {edits}.",
                "基线不含工具和记录，因此无法计价：{edits}。",
                edits = Text::join(beyond, ", ")
            );
            self.add(note, true);
        }
        if sketch.left_out > 0 {
            self.notes.push(tr!(
                "The baseline leaves out {n} of sub-agents, summaries and the like.",
                "基线不含子代理、摘要等的 {n} 次调用。",
                n = counted(sketch.left_out, "call", "calls")
            ));
        }
    }
}
