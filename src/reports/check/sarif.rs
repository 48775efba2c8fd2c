//! The findings of `check` as SARIF 2.1.0, which code-scanning services read.

use super::view::{path_in_repository, whole_message};
use crate::analysis::{Finding, Topic};
use crate::model::{Severity, Workspace};
use crate::render::Presenter;
use crate::text::{Text, tr};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Component, Path};

const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// `folder` leads from the repository's root to the workspace.
pub fn sarif(
    findings: &[Finding],
    workspace: &Workspace,
    folder: &Path,
    presenter: &Presenter,
) -> Value {
    let mut rules = BTreeMap::new();
    let mut results = Vec::new();
    for finding in findings {
        rules.entry(finding.topic.name()).or_insert_with(|| rule(finding, presenter));
        let (file, line) = place(finding, workspace);
        let path = path_in_repository(&file, folder, presenter);
        let uri = utf8_percent_encode(&path, NOT_IN_A_PATH).to_string();
        let location = json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line}});
        let level: &str = finding.severity.unwrap_or(Severity::Note).into();
        let mut message = whole_message(finding, presenter);
        if let Some(own) = finding.file.as_ref().filter(|own| !own.ends_with(&file)) {
            message = format!("{}: {message}", presenter.data(own));
        }
        results.push(json!({
            "ruleId": finding.topic.name(),
            "level": level,
            "message": {"text": message},
            "locations": [{"physicalLocation": location}],
        }));
    }
    let driver = json!({
        "name": env!("CARGO_PKG_NAME"),
        "version": env!("CARGO_PKG_VERSION"),
        "rules": rules.into_values().collect::<Value>(),
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    })
}

/// GitHub refuses a log in which a result has no file of the repository. A finding about the whole
/// prompt, or about a file outside the workspace, is put at the top of the bot's main file.
fn place(finding: &Finding, workspace: &Workspace) -> (String, u32) {
    if let Some(file) = &finding.file {
        let path = Path::new(file);
        let path = path.strip_prefix(&workspace.root).unwrap_or(path);
        if matches!(path.components().next(), Some(Component::Normal(_))) {
            return (path.to_string_lossy().into_owned(), finding.line.unwrap_or(1).max(1));
        }
    }
    let largest = workspace.bootstrap.iter().max_by_key(|file| file.text.len());
    let main = largest.map(|file| file.path.as_str()).or(workspace.config.file.as_deref());
    (main.unwrap_or("AGENTS.md").into(), 1)
}

/// GitHub requires all three texts.
fn rule(example: &Finding, presenter: &Presenter) -> Value {
    let description = description(example.topic);
    let help = example.fix.as_ref().unwrap_or(&description);
    json!({
        "id": example.topic.name(),
        "shortDescription": {"text": example.topic.name().replace('-', " ")},
        "fullDescription": {"text": presenter.say(&description)},
        "help": {"text": presenter.say(help)},
    })
}

fn description(topic: Topic) -> Text {
    match topic {
        Topic::BadBudget => tr!("Zhin ignores a history budget", "Zhin 会忽略某个历史预算"),
        Topic::ClippedTrigger => tr!("The catalog cuts a skill's entry", "技能目录截断了某个条目"),
        Topic::CredentialSent => tr!("Strangers' chats get a credential", "陌生人的对话会收到凭据"),
        Topic::IgnoredAnnotation => tr!("An annotation has no effect", "某条注解不起作用"),
        Topic::IgnoredFile => tr!("Zhin skips or misreads a file", "Zhin 会跳过或误读某个文件"),
        Topic::LostToCap => tr!("The bootstrap cap cuts a file", "引导文件上限截断了某个文件"),
        Topic::MispairedFence => tr!("A code fence defeats a scope", "代码围栏使作用域失效"),
        Topic::OverBudget => tr!("The prompt is over its limit", "提示词超出了限额"),
        Topic::PrivateDetailSent => {
            tr!("Strangers' chats get a private detail", "陌生人的对话会收到私密信息")
        }
        Topic::RefusedConfig => tr!("Zhin refuses the config", "Zhin 会拒绝这份配置"),
        Topic::ScopesUnsupported => tr!("This Zhin has no scopes", "这个版本的 Zhin 不支持作用域"),
        Topic::UnclosedFence => tr!("A code fence is left open", "代码围栏没有闭合"),
        Topic::UncomparedFile => tr!("A file's earlier text is unknown", "无法得知文件先前的内容"),
        Topic::UnknownScope => tr!("A scope has an unknown word", "作用域含有未知的词"),
        Topic::UnreachableSection => tr!("No scene gets a section", "没有场景会收到某个章节"),
        Topic::UnreadableFile => tr!("A file cannot be read", "某个文件无法读取"),
        Topic::WidenedScope => tr!("Scoped text reaches more scenes", "受限内容发送到了更多场景"),
        other => Text::own(other.name()),
    }
}
