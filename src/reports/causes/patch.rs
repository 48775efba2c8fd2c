//! The mechanical fixes as a patch for `git apply`: config keys and scope annotations.

use super::CausesReport;
use crate::advice::{Edit, config_lines, edited};
use crate::analysis::Topic;
use crate::model::{BUDGET_KEY, BudgetKey, Config, Diagnostic, Workspace};
use crate::render::Presenter;
use crate::source::{config, config_edit, file, git};
use crate::text::{Text, counted, tr};
use serde_json::{Value, json};
use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};
use std::path::Path;
use strum::VariantArray;

const TOOLS_KEY: &str = "ai.agent.deferredTools";

pub struct Patch {
    pub text: String,
    /// What had to be left out of it.
    pub notices: Vec<Diagnostic>,
}

impl CausesReport {
    pub fn patch(&self, presenter: &Presenter) -> Result<Patch, Text> {
        if self.turns == 0 {
            return Err(tr!(
                "this period has no turns to find fixes in; use --days or --since",
                "这段时间没有可供查找修复的轮次；请用 --days 或 --since"
            ));
        }
        let open = self.causes.iter().filter(|cause| cause.is_open());
        let is_mechanical =
            |topic: Topic, edit: &Edit| edit.is_of_config() || topic == Topic::UnscopedSection;
        let edits = open.filter_map(|cause| {
            cause.edit.as_ref().filter(|edit| is_mechanical(cause.finding.topic, edit))
        });
        let edits = Vec::from_iter(edits);
        let mut patch = patch(&self.files, &edits, presenter)?;
        let by_hand = self.causes.iter().filter(|cause| cause.is_open()).count() - edits.len();
        if by_hand > 0 {
            patch.notices.push(Diagnostic::note(tr!(
                "{n} a fix by hand; run this without --format to see how",
                "还有 {n} 个原因需要手动修复；去掉 --format 可查看做法",
                n = counted(by_hand, "cause needs", "causes need")
            )));
        }
        Ok(patch)
    }
}

pub fn patch(files: &Workspace, edits: &[&Edit], presenter: &Presenter) -> Result<Patch, Text> {
    if presenter.is_redacting() {
        return Err(tr!(
            "a patch holds the files' own text, so it cannot be redacted",
            "补丁包含文件原文，因此无法脱敏"
        ));
    }
    if files.config_is_broken {
        return Err(tr!(
            "the config cannot be read, so no patch can be made",
            "配置无法读取，因此无法生成补丁"
        ));
    }
    let mut patch = Patch { text: String::new(), notices: Vec::new() };
    let mended = edited(files, edits);
    let is_clean = |line: &str| presenter.content(line) == line;
    for (old, new) in
        files.bootstrap.iter().zip(&mended.bootstrap).filter(|(old, new)| old.text != new.text)
    {
        match hunks(&old.text, &new.text, &is_clean).filter(|_| !old.text.contains('\u{fffd}')) {
            Some(hunks) => patch.add(files, &old.path, &hunks),
            None => patch.notices.push(Diagnostic::warning(tr!(
                "{path} is left out: the lines to change hold a secret, or are not UTF-8",
                "未包含 {path}：要改动的行含有密钥，或不是 UTF-8",
                path = old.path
            ))),
        }
    }
    if mended.config != files.config {
        match config_hunks(files, &mended.config, &is_clean) {
            Some((name, hunks)) => patch.add(files, name, &hunks),
            None => patch.notices.push(Diagnostic::warning(tr!(
                "the config is left out, since its layout or a secret is in the way; set this by hand:\n{lines}",
                "未包含配置，因为其格式或密钥妨碍了生成补丁；请手动设置：\n{lines}",
                lines = config_lines(&files.config, edits).unwrap_or_default()
            ))),
        }
    }
    if patch.text.is_empty() && patch.notices.is_empty() {
        patch.notices.push(Diagnostic::note(tr!(
            "there is no mechanical fix to make",
            "没有可以自动完成的修复"
        )));
    }
    Ok(patch)
}

impl Patch {
    /// Paths are from the repository's root, so that it applies there and in the workspace alike.
    fn add(&mut self, files: &Workspace, name: &str, hunks: &str) {
        // git patches the file that a link leads to, and never the link.
        let target = std::fs::canonicalize(files.root.join(name))
            .ok()
            .zip(std::fs::canonicalize(&files.root).ok());
        let within = target.and_then(|(file, root)| Some(file.strip_prefix(root).ok()?.to_owned()));
        let path = git::way_to(&files.root).join(within.unwrap_or(name.into()));
        let path = path.to_string_lossy().replace('\\', "/");
        let end = if path.contains(' ') { "\t" } else { "" };
        self.text +=
            &format!("diff --git a/{path} b/{path}\n--- a/{path}{end}\n+++ b/{path}{end}\n{hunks}");
    }
}

/// The keys to set, by dotted path. `written` is the config as its file has it.
fn settings(old: &Config, new: &Config, written: &Value) -> Vec<(String, Value)> {
    let mut settings = Vec::new();
    let changed = BudgetKey::VARIANTS.iter().filter(|&&key| old.budget(key) != new.budget(key));
    let budgets = &written["ai"]["context"]["historyTokens"];
    if budgets.is_object() || budgets.is_null() {
        settings.extend(changed.map(|&key| {
            (format!("{BUDGET_KEY}.{}", key.name()), json!(new.budget(key).to_number()))
        }));
    } else if changed.count() > 0 {
        let all = BudgetKey::VARIANTS.iter().map(|&key| (key.name(), new.budget(key).to_number()));
        settings.push((BUDGET_KEY.into(), Value::from_iter(all)));
    }
    if old.row_limit != new.row_limit {
        settings.push(("ai.sessions.coldStartMaxMessages".into(), json!(new.row_limit)));
    }
    if old.always_loaded != new.always_loaded {
        settings.push((format!("{TOOLS_KEY}.alwaysLoadedTools"), json!(new.always_loaded)));
    }
    if old.replaces_resident != new.replaces_resident {
        settings.push((format!("{TOOLS_KEY}.alwaysLoadedMode"), json!("replace")));
    }
    settings
}

fn config_hunks<'a>(
    files: &'a Workspace,
    wanted: &Config,
    is_clean: &dyn Fn(&str) -> bool,
) -> Option<(&'a str, String)> {
    let name = files.config.file.as_deref()?;
    let old =
        String::from_utf8(file::read(&files.root.join(name), file::CONFIG_LIMIT).ok()??).ok()?;
    let written = config::parse_config(name, &old).ok()?.value;
    let mut new = old.clone();
    for (key, value) in settings(&files.config, wanted, &written) {
        let ways = config_edit::with_key(name, &new, &Vec::from_iter(key.split('.')), &value);
        new = ways.into_iter().find(|way| {
            config::parse_config(name, way).is_ok() && hunks(&old, way, is_clean).is_some()
        })?;
    }
    let read_again = config::config_from_text(files, name, &new, Path::new(name)).ok()?;
    let sorted = |config: &Config| {
        let mut always_loaded = config.always_loaded.clone();
        always_loaded.sort();
        Config { always_loaded, ..config.clone() }
    };
    let is_as_wanted = settings(&sorted(&read_again), &sorted(wanted), &Value::Null).is_empty()
        && read_again.model == wanted.model;
    Some((name, hunks(&old, &new, is_clean).filter(|_| is_as_wanted)?))
}

/// With less context where a line is not clean; `None` if git cannot do without such a line.
fn hunks(old: &str, new: &str, is_clean: &dyn Fn(&str) -> bool) -> Option<String> {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let operations = capture_diff_slices(Algorithm::Myers, &old, &new);
    [3, 1].into_iter().find_map(|context| {
        let mut text = String::new();
        for group in group_diff_ops(operations.clone(), context) {
            let mut lines = Vec::new();
            for (tag, olds, news) in group.iter().map(|operation| operation.as_tag_tuple()) {
                lines.extend(
                    old[olds]
                        .iter()
                        .map(|line| (if tag == DiffTag::Equal { ' ' } else { '-' }, *line)),
                );
                lines.extend(
                    new[news].iter().filter(|_| tag != DiffTag::Equal).map(|line| ('+', *line)),
                );
            }
            // git needs a line after a change, but none before it.
            let leading = lines.iter().take_while(|(sign, _)| *sign == ' ');
            let skipped = leading
                .enumerate()
                .filter(|(_, (_, line))| !is_clean(line))
                .last()
                .map_or(0, |(place, _)| place + 1);
            let lines = &lines[skipped..];
            if !lines.iter().all(|(_, line)| is_clean(line)) {
                return None;
            }
            let count = |other: char| lines.iter().filter(|(sign, _)| *sign != other).count();
            let [old_start, new_start] =
                [group[0].old_range(), group[0].new_range()].map(|range| range.start + skipped + 1);
            text += &format!("@@ -{old_start},{} +{new_start},{} @@\n", count('+'), count('-'));
            for (sign, line) in lines {
                let end =
                    if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
                text += &format!("{sign}{line}{end}");
            }
        }
        Some(text)
    })
}
