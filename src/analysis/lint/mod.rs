//! `check`: mistakes that Zhin passes over in silence.

mod annotations;
mod files;
pub mod limits;
pub mod spelling;

use super::{Finding, Tokenizer};
use crate::model::{Diagnostic, Workspace};
use crate::project::prompt::bootstrap::apply_cap;
use crate::say::{Text, text};

/// By file and line.
pub fn lint(workspace: &Workspace, tokenizer: &Tokenizer) -> Vec<Finding> {
    let capped = apply_cap(&workspace.bootstrap);
    let mut findings: Vec<Finding> =
        capped.iter().flat_map(|file| annotations::check(file, tokenizer)).collect();
    findings.extend(capped.iter().filter_map(|file| files::lost_to_cap(file, tokenizer)));
    findings.extend(
        files::ignored(workspace)
            .chain(files::clipped_triggers(workspace))
            .chain(files::bad_budgets(&workspace.config)),
    );
    findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    findings
}

/// What Zhin misreads, as warnings for every view but `check`, which has them as findings.
pub fn misread(workspace: &Workspace) -> Vec<Diagnostic> {
    let warning = |path: &str, line: u32, cause: &Text, fix: &Text| {
        Diagnostic::warning(text!(
            "{path}:{line}: {cause}; {fix}",
            path = path,
            line = line,
            cause = cause,
            fix = fix
        ))
    };
    let files =
        workspace.ignored.iter().map(|file| warning(&file.path, file.line, &file.cause, &file.fix));
    let budgets = files::bad_budgets(&workspace.config)
        .into_iter()
        .filter_map(|found| Some(warning(&found.file?, found.line?, &found.message, &found.fix?)));
    files.chain(budgets).collect()
}
