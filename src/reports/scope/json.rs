//! The JSON of `scope`.

use super::revision::{Comparison, SceneChanges};
use super::{ScopeReport, ScopeView};
use crate::analysis::matrix::{SectionChange, SectionRow};
use crate::model::Scene;
use crate::reports::Presenter;
use crate::reports::json::{Keyed, RulesJson, names, rules};
use crate::zhin::prompt::bootstrap::CAP;
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ScopeJson {
    tokenizer: String,
    scenes: Keyed<SceneJson>,
    sections: Vec<SectionJson>,
    cap: CapJson,
    #[serde(skip_serializing_if = "Option::is_none")]
    against: Option<Keyed<SceneChangesJson>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    same_prefix: Option<SamePrefixJson>,
    rules: RulesJson,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "ScopeScene"))]
struct SceneJson {
    text: String,
    skipped: Vec<String>,
    tokens: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SectionJson {
    file: String,
    line: u32,
    level: usize,
    title: String,
    scope: Option<String>,
    tokens: usize,
    scenes: Keyed<&'static str>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct CapJson {
    units: usize,
    limit: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SamePrefixJson {
    before: bool,
    after: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SceneChangesJson {
    tokens_before: usize,
    tokens_after: usize,
    fixed_before: usize,
    fixed_after: usize,
    at_least: bool,
    sections: Vec<SectionChangeJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SectionChangeJson {
    change: &'static str,
    file: String,
    title: String,
    tokens_before: Option<usize>,
    tokens_after: Option<usize>,
}

fn by_scene<T>(value: impl Fn(Scene) -> T) -> Keyed<T> {
    Keyed(Scene::ALL.map(|scene| (scene.name(), value(scene))).into())
}

fn changes(comparison: &Comparison, presenter: &Presenter) -> Keyed<SceneChangesJson> {
    let section = |change: &SectionChange| SectionChangeJson {
        change: change.kind.into(),
        file: presenter.data(&change.file),
        title: presenter.data(&change.title),
        tokens_before: change.tokens_before,
        tokens_after: change.tokens_after,
    };
    let scene = |changes: &SceneChanges| SceneChangesJson {
        tokens_before: changes.bootstrap_tokens[0],
        tokens_after: changes.bootstrap_tokens[1],
        fixed_before: changes.fixed_tokens[0],
        fixed_after: changes.fixed_tokens[1],
        at_least: !comparison.has_built_ins,
        sections: changes.sections.iter().map(section).collect(),
    };
    Keyed(comparison.scenes.iter().map(|each| (each.scene.name(), scene(each))).collect())
}

pub(super) fn scope(report: &ScopeReport, presenter: &Presenter) -> ScopeJson {
    let matrix = &report.matrix;
    let total = |scene: Scene| {
        let total = &matrix.scenes[&scene];
        SceneJson {
            text: presenter.content(&total.text).into(),
            skipped: names(&total.skipped, presenter),
            tokens: total.tokens,
        }
    };
    let section = |row: &SectionRow| SectionJson {
        file: presenter.data(&row.file),
        line: row.line,
        level: row.level,
        title: presenter.data(&row.title),
        scope: row.scope.as_deref().map(|scope| presenter.data(scope)),
        tokens: row.tokens,
        scenes: by_scene(|scene| row.scenes[&scene].fate.into()),
    };
    let comparison =
        if let ScopeView::Changes(comparison) = &report.view { Some(comparison) } else { None };
    ScopeJson {
        tokenizer: presenter.say(&report.tokenizer),
        scenes: by_scene(total),
        sections: matrix.rows.iter().map(section).collect(),
        cap: CapJson { units: matrix.units, limit: CAP },
        against: comparison.map(|comparison| changes(comparison, presenter)),
        same_prefix: comparison.map(|Comparison { partings: [before, after], .. }| {
            SamePrefixJson { before: before.is_none(), after: after.is_none() }
        }),
        rules: rules(report.release, presenter),
    }
}
