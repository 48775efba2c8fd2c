//! `--max-bootstrap` and `--max-fixed`.

use crate::analysis::baseline::{Baseline, fixed_tokens, from_files_alone};
use crate::analysis::{Finding, Inspector, Tokenizer, Topic};
use crate::model::{Scene, Severity};
use crate::rebuild::TurnRef;
use crate::text::{Text, tr};
use crate::zhin::prompt::bootstrap::bootstrap;

#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// `None` is every scene that has no limit of its own.
    pub scene: Option<Scene>,
    pub tokens: usize,
}

fn limit_of(limits: &[Limit], scene: Scene) -> Option<usize> {
    let find = |wanted: Option<Scene>| limits.iter().rfind(|limit| limit.scene == wanted);
    find(Some(scene)).or(find(None)).map(|limit| limit.tokens)
}

fn over_budget(severity: Severity, message: Text, fix: Text) -> Finding {
    Finding { severity: Some(severity), ..Finding::new(Topic::OverBudget, message, fix) }
}

fn exceeded(
    what: Text,
    limits: &[Limit],
    tokenizer: &Tokenizer,
    size: impl Fn(Scene) -> usize,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for scene in Scene::ALL {
        let Some(limit) = limit_of(limits, scene) else { continue };
        let tokens = size(scene);
        if tokens <= limit {
            continue;
        }
        let message = tr!(
            "in {scene}, {what} {n} tokens ({tokenizer}), {over} over the limit of {limit}",
            "在 {scene} 场景，{what} {n} tokens（{tokenizer}），比 {limit} 的限额多 {over}",
            scene = scene,
            what = what,
            n = tokens,
            tokenizer = tokenizer.label(),
            over = tokens - limit,
            limit = limit
        );
        let fix = tr!(
            "shorten or scope a section; `zhin-inspect scope` shows their sizes",
            "请精简章节或限定其作用域；`zhin-inspect scope` 可查看各节大小"
        );
        findings
            .push(Finding { tokens: Some(tokens), ..over_budget(Severity::Error, message, fix) });
    }
    findings
}

pub fn check_bootstrap_limits(inspector: &Inspector, limits: &[Limit]) -> Vec<Finding> {
    let workspace = inspector.workspace();
    let rules = &inspector.release(TurnRef::Next).rules.prompt;
    let files = rules.files_read(&workspace.bootstrap);
    let size = |scene: Scene| {
        inspector
            .tokenizer
            .count(&bootstrap(&files, rules.scoping(scene), rules.nickname(workspace)).text())
    };
    exceeded(tr!("the bootstrap files are", "引导文件共"), limits, &inspector.tokenizer, size)
}

pub fn check_fixed_limits(
    inspector: &Inspector,
    limits: &[Limit],
    baseline: Option<&Baseline>,
) -> Vec<Finding> {
    if limits.is_empty() {
        return Vec::new();
    }
    let Some(baseline) = baseline else {
        let message = tr!(
            "cannot judge --max-fixed: with no recording and no baseline, the size of Zhin's own parts is unknown",
            "无法判断 --max-fixed：既没有实录也没有基线，Zhin 内置部分的大小未知"
        );
        let fix = tr!(
            "run `check --write-baseline FILE` where the bot's traces are, commit the file, and pass --baseline FILE",
            "请在有机器人轨迹的地方运行 `check --write-baseline FILE`，提交该文件，再使用 --baseline FILE"
        );
        return vec![over_budget(Severity::Error, message, fix)];
    };
    let size =
        |scene: Scene| baseline.built_in(scene) + fixed_tokens(&from_files_alone(inspector, scene));
    let mut findings =
        exceeded(tr!("the fixed part is", "固定部分共"), limits, &inspector.tokenizer, size);
    let is_borrowed =
        |scene: &Scene| limit_of(limits, *scene).is_some() && !baseline.scenes[scene].is_recorded;
    let borrowed: Vec<Scene> = Scene::ALL.into_iter().filter(is_borrowed).collect();
    if !borrowed.is_empty() {
        let message = tr!(
            "no call was recorded in {scenes}, so they were judged by the built-in parts of other scenes",
            "{scenes} 没有实录调用，因此按其他场景的内置部分来判断",
            scenes = Text::join(borrowed, ", ")
        );
        findings
            .push(Finding { fix: None, ..over_budget(Severity::Note, message, Text::default()) });
    }
    findings
}
