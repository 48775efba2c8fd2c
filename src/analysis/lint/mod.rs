//! `check`: mistakes that Zhin passes over in silence.

mod annotations;
mod budgets;
mod exposure;
mod fences;
mod files;
pub mod limits;
mod overlap;
pub mod spelling;
pub mod widening;

use super::{Finding, Tokenizer};
use crate::analysis::Topic;
use crate::model::{Diagnostic, Workspace};
use crate::text::{Text, text};
use crate::zhin::prompt::bootstrap::apply_cap;
use crate::zhin::release::RuleSet;

/// By file and line.
pub fn lint(workspace: &Workspace, rules: &RuleSet, tokenizer: &Tokenizer) -> Vec<Finding> {
    let mut findings = Vec::new();
    for file in &apply_cap(&rules.prompt.files_read(&workspace.bootstrap)) {
        if rules.prompt.applies_scopes {
            let mispaired = fences::check(file);
            // A fence that is left open at the end is then only the consequence.
            let is_its_own_fault =
                |finding: &Finding| mispaired.is_none() || finding.topic != Topic::UnclosedFence;
            findings
                .extend(annotations::check(file, tokenizer).into_iter().filter(is_its_own_fault));
            findings.extend(mispaired);
        } else {
            findings.extend(annotations::unsupported(file, rules, tokenizer));
        }
        findings.extend(files::lost_to_cap(file, tokenizer));
    }
    findings.extend(files::ignored_files(workspace, rules).iter().map(files::ignored));
    findings.extend(files::clipped_entries(workspace, &rules.prompt.catalog));
    findings.extend(files::refused_config(workspace));
    findings.extend(workspace.unreadable.iter().map(files::unreadable));
    findings.extend(exposure::check(workspace, &rules.prompt));
    findings.extend(budgets::bad_budgets(&workspace.config, rules));
    findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    findings
}

/// What Zhin misreads, as warnings for every view but `check`, which has them as findings.
pub fn misread(workspace: &Workspace, rules: &RuleSet) -> Vec<Diagnostic> {
    let warning = |path: &str, line: u32, cause: &Text, fix: &Text| {
        Diagnostic::warning(text!(
            "{path}:{line}: {cause}; {fix}",
            path = path,
            line = line,
            cause = cause,
            fix = fix
        ))
    };
    let ignored = files::ignored_files(workspace, rules);
    let files = ignored.iter().map(|file| warning(&file.path, file.line, &file.cause, &file.fix));
    let budgets = budgets::bad_budgets(&workspace.config, rules)
        .into_iter()
        .chain(files::refused_config(workspace))
        .filter_map(|found| Some(warning(&found.file?, found.line?, &found.message, &found.fix?)));
    files.chain(budgets).collect()
}
