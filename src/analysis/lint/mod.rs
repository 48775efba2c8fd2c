//! `check`: mistakes that Zhin passes over in silence.

mod annotations;
mod files;
pub mod limits;
pub mod spelling;

use super::{Finding, Tokenizer};
use crate::model::Workspace;
use crate::project::prompt::bootstrap::apply_cap;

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
