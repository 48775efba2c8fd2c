//! Credentials and private details in text that a group or a stranger's chat receives.

use crate::analysis::{Excerpt, Finding, Topic};
use crate::js;
use crate::mask::looks;
use crate::model::{REDACTED, Scene, SceneKind, Secret, Severity, SourceFile, Workspace};
use crate::text::{Text, pick, shown, tr};
use crate::zhin::prompt::PromptRules;
use crate::zhin::prompt::bootstrap::apply_cap;
use crate::zhin::prompt::scope::apply_scope;
use regex::Regex;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// On a line or alone on the line above, it lets the line through.
const ALLOWANCE: &str = "zhin-inspect: allow";

/// One way to know a credential or a private detail by its looks.
struct Shape {
    severity: Severity,
    names: [&'static str; 2],
    /// Its first group is the telling part.
    pattern: Regex,
    /// Whether that part only looks the part.
    is_harmless: fn(&str) -> bool,
}

/// The scanners on crates.io bring a file walker and a command line each, and know no Chinese service.
static SHAPES: LazyLock<Vec<Shape>> = LazyLock::new(|| {
    let credential = |names, is_harmless, pattern: &str| Shape {
        severity: Severity::Error,
        names,
        pattern: Regex::new(pattern).expect("a fixed pattern"),
        is_harmless,
    };
    let detail = |names, pattern| Shape {
        severity: Severity::Warning,
        ..credential(names, |_| false, pattern)
    };
    let token = ["an access token", "访问令牌"];
    vec![
        credential(
            ["an API key", "API 密钥"],
            is_phrase,
            r"(?-u:\b)((?:sk|rk|pk)[-_](?:live_|ant-|proj-)?[A-Za-z0-9_-]{20,}|AIza[A-Za-z0-9_-]{35}|(?:hf|gsk|npm|xai)[-_][A-Za-z0-9]{30,})",
        ),
        credential(
            ["a cloud access key", "云服务访问密钥"],
            is_placeholder,
            r"(?-u:\b)((?:AKIA|ASIA)[A-Z0-9]{16}|LTAI[A-Za-z0-9]{12,24}|AKID[A-Za-z0-9]{28,40})(?-u:\b)",
        ),
        credential(
            token,
            is_placeholder,
            r"(?-u:\b)(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_[A-Za-z0-9_]{30,}|glpat-[A-Za-z0-9_-]{20,}|xox[abprs]-[A-Za-z0-9-]{10,}|[0-9]{8,10}:AA[A-Za-z0-9_-]{33}|eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,})",
        ),
        credential(token, is_phrase, r"(?i:bearer) +([A-Za-z0-9._~+/=-]{20,})"),
        credential(["a private key", "私钥"], |_| false, r"(-----BEGIN [A-Z ]*PRIVATE KEY)"),
        credential(
            ["a password in a URL", "URL 中的密码"],
            only_names_one,
            r"://[^\s/:@]*:([^\s/@]{4,})@",
        ),
        credential(
            ["a webhook's key", "Webhook 密钥"],
            is_phrase,
            r"(?:hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/|/bot/v2/hook/|webhook/send\?key=|robot/send\?access_token=)([A-Za-z0-9/_-]{16,})",
        ),
        detail(
            ["a phone number", "电话号码"],
            r"(?:^|[^0-9A-Za-z.])(1[3-9][0-9][ -]?[0-9]{4}[ -]?[0-9]{4}|\+[0-9]{1,3}[ -]?[0-9](?:[ -]?[0-9]){7,11})(?:$|[^0-9A-Za-z])",
        ),
        detail(
            ["a private host", "内网地址"],
            r"(?-u:\b)((?:10\.[0-9]{1,3}|192\.168|172\.(?:1[6-9]|2[0-9]|3[01]))\.[0-9]{1,3}\.[0-9]{1,3}|(?:[a-z0-9-]+\.)+(?:internal|intranet|corp|lan))(?-u:\b)",
        ),
    ]
});

/// A telling name and its value, with any quotes or emphasis between them: `**密码：** …`.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[A-Za-z0-9_-]*(?i:pass|pwd|secret|api key|access key|key|token|credential)[A-Za-z0-9_-]*|密码|密钥|秘钥|私钥|口令|令牌";
    let markup = r#"[\s"'*`“”「」]*"#;
    let value = r#"[!-~&&[^"'`,;|]]{6,}"#;
    let pattern = format!(r"({name}){markup}(?:[:=：|是为]|\sis\s)[:=：]?{markup}({value})");
    Regex::new(&pattern).expect("a fixed pattern")
});

/// `ORCHARD_TOKEN`, or code that looks a secret up: `os.environ[…]`, `getenv(…)`, `process.env.KEY2`.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)^(?:[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$|[A-Za-z_][A-Za-z_.:]+[(\[]|(?:\w+\.)*(?:env|secrets|config)\.\w|env:|\$[{(]|\$[A-Za-z_]+$|\$[A-Z0-9_]+$|[<{]|/|\./|~/|https?://)")
        .expect("a fixed pattern")
});

fn is_placeholder(value: &str) -> bool {
    value.to_ascii_lowercase().contains("xxxx") || looks::is_placeholder(value)
}

/// `sk-learn-pipeline-for-orchards` has the shape of a key, and is words.
fn is_phrase(value: &str) -> bool {
    is_placeholder(value) || looks::is_plain_words(value)
}

/// A stand-in, a variable, a look-up, or words with no digit in them.
fn only_names_one(value: &str) -> bool {
    let is_words = value.chars().all(|c| c.is_ascii_alphabetic() || "._-/:()[]".contains(c));
    is_placeholder(value)
        || ((is_words || REFERENCE.is_match(value)) && !looks::is_generated(value))
}

/// People choose passwords, so these may be short or nearly words. Keys are drawn at random.
fn is_credential(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['_', '-', ' '], "");
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    if only_names_one(value) || has(&["public"]) {
        return false;
    }
    if has(&["passw", "passphrase", "passcode", "pwd", "密码", "口令"]) || name.ends_with("dbpass")
    {
        return true;
    }
    // A database has keys too.
    if has(&["key", "pass"]) && !has(&["secret", "api", "access", "private", "app", "token"]) {
        return value.len() >= 16 && looks::is_generated(value) && !value.contains([':', '/']);
    }
    let is_name = value.contains(['-', '_', '.']) && looks::is_plain_words(value);
    let is_amount =
        value.chars().all(|c| c.is_ascii_digit() || "-~.".contains(c)) && value.len() < 10;
    value.len() >= 8 && !is_name && !is_amount
}

fn assigned_credentials(line: &str) -> Vec<&str> {
    let mut values = Vec::new();
    for groups in ASSIGNMENT.captures_iter(line) {
        let (Some(name), Some(whole)) = (groups.get(1), groups.get(2)) else { continue };
        let value = whole.as_str().trim_end_matches(['*', '.', ')']);
        let is_described = looks::describes_its_value(name.as_str()) && !looks::is_generated(value);
        if !is_described && is_credential(name.as_str(), value) {
            values.push(value);
        }
    }
    values
}

/// A long value of `.env` may be an address or a name; one of letters and digits is taken for a key.
fn severity_of(secret: &Secret) -> Severity {
    let has = |test: fn(char) -> bool| secret.value.contains(test);
    let is_key = has(|c| c.is_ascii_digit())
        && has(|c| c.is_ascii_alphabetic())
        && !has(|c| c.is_whitespace() || "/.".contains(c));
    if secret.is_named || is_key { Severity::Error } else { Severity::Warning }
}

fn is_exposed(scene: &Scene) -> bool {
    scene.kind != SceneKind::Other && !scene.is_master_private()
}

pub fn check(workspace: &Workspace, rules: &PromptRules) -> Vec<Finding> {
    let mut findings = Vec::new();
    let exposed: Vec<Scene> = Scene::ALL.into_iter().filter(is_exposed).collect();
    for file in apply_cap(&rules.files_read(&workspace.bootstrap)) {
        let Some(kept) = &file.kept else { continue };
        let mut readers: BTreeMap<usize, Vec<Scene>> = BTreeMap::new();
        for &scene in &exposed {
            for piece in apply_scope(kept, rules.scoping(scene))
                .into_iter()
                .filter(|piece| piece.hidden_by.is_none())
            {
                for line in piece.heading.lines {
                    readers.entry(line).or_default().push(scene);
                }
            }
        }
        let lines: Vec<&str> = kept.split('\n').collect();
        for (line, scenes) in readers {
            findings.extend(
                check_line(&lines, line, &scenes, workspace)
                    .map(|found| found.in_file(file.name, file.first_line + line as u32)),
            );
        }
    }
    for file in unscoped_files(workspace, rules) {
        let lines: Vec<&str> = file.text.split('\n').collect();
        for line in 0..lines.len() {
            findings.extend(
                check_line(&lines, line, &exposed, workspace)
                    .map(|found| found.in_file(&file.path, line as u32 + 1)),
            );
        }
    }
    findings
}

/// Anyone can have the bot load a skill that asks for no permission.
fn unscoped_files<'a>(workspace: &'a Workspace, rules: &PromptRules) -> Vec<&'a SourceFile> {
    let skills = rules
        .catalog
        .loaded(&workspace.skills)
        .into_iter()
        .filter(|skill| !skill.is_conditional || !rules.catalog.reads_front_matter);
    let global = workspace.global.iter().filter(|_| rules.reads_global_context);
    global.chain(&workspace.prompts).chain(skills.map(|skill| &skill.file)).collect()
}

fn check_line(
    lines: &[&str],
    index: usize,
    scenes: &[Scene],
    workspace: &Workspace,
) -> Option<Finding> {
    let line = lines[index];
    let above = lines[..index].last().map_or("", |above| js::trim(above));
    if line.contains(ALLOWANCE) || (above.starts_with("<!--") && above.contains(ALLOWANCE)) {
        return None;
    }
    let mut found: Vec<(Severity, Text, &str)> = Vec::new();
    for secret in &workspace.secrets {
        let Some(start) = secret
            .value
            .lines()
            .next()
            .filter(|start| start.len() >= secret.value.len().min(16) && line.contains(start))
        else {
            continue;
        };
        let what = match &secret.variable {
            Some(name) => tr!("the value of {name}", "{name} 的值", name = shown(name)),
            None => tr!("a secret of the config", "配置中的密钥"),
        };
        found.push((severity_of(secret), what, start));
    }
    for Shape { severity, names, pattern, is_harmless } in SHAPES.iter() {
        let values = pattern
            .captures_iter(line)
            .filter_map(|groups| groups.get(1))
            .map(|value| value.as_str());
        for value in values.filter(|value| !is_harmless(value)) {
            found.push((*severity, pick(names[0], names[1]), value));
        }
    }
    for value in assigned_credentials(line) {
        found.push((Severity::Error, tr!("a password or key", "密码或密钥"), value));
    }
    let (severity, what, _) = found.iter().min_by_key(|(severity, ..)| *severity)?;
    let mut masked = js::trim_end(line).to_owned();
    for (.., value) in &found {
        masked = masked.replace(value, REDACTED);
    }
    let topic =
        if *severity == Severity::Error { Topic::CredentialSent } else { Topic::PrivateDetailSent };
    let message = tr!(
        "this line holds {what}, which the model can be talked into repeating",
        "这一行含有{what}，模型可能被诱导说出它",
        what = what
    );
    let fix = tr!(
        "remove it or scope it to master-private; if it is harmless, end the line with",
        "请删去它，或把作用域限定为 master-private；若确实无害，可在行尾加上"
    );
    Some(Finding {
        severity: Some(*severity),
        effect: Some(tr!(
            "it is sent in: {scenes}",
            "它会发送到：{scenes}",
            scenes = Text::join(scenes, ", ")
        )),
        snippet: Some(Text::own(format!("<!-- {ALLOWANCE} -->"))),
        excerpt: Some(Excerpt { line: masked, words: REDACTED.into() }),
        ..Finding::new(topic, message, fix)
    })
}
