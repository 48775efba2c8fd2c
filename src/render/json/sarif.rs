//! The findings of `check` as SARIF 2.1.0, which code-scanning services read.

use crate::analysis::Finding;
use crate::model::Severity;
use crate::render::Presenter;
use crate::render::views::check::{path_in_repository, whole_message};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::Path;

const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// `folder` leads from the repository's root to the workspace.
pub fn sarif(findings: &[Finding], folder: &Path, presenter: &Presenter) -> Value {
    let topics: BTreeSet<&str> = findings.iter().map(|finding| finding.topic.name()).collect();
    let driver = json!({
        "name": env!("CARGO_PKG_NAME"),
        "version": env!("CARGO_PKG_VERSION"),
        "rules": topics.iter().map(|id| json!({"id": id})).collect::<Value>(),
    });
    let results: Value =
        findings.iter().map(|finding| result(finding, folder, presenter)).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    })
}

fn result(finding: &Finding, folder: &Path, presenter: &Presenter) -> Value {
    let level: &str = finding.severity.unwrap_or(Severity::Note).into();
    let location = |(file, line): (&String, u32)| {
        let uri = utf8_percent_encode(&path_in_repository(file, folder, presenter), NOT_IN_A_PATH)
            .to_string();
        json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line.max(1)}}})
    };
    json!({
        "ruleId": finding.topic.name(),
        "level": level,
        "message": {"text": whole_message(finding, presenter)},
        "locations": Vec::from_iter(finding.file.as_ref().zip(finding.line).map(location)),
    })
}
