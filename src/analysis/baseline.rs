//! The sizes of Zhin's built-in parts, in a file that can be committed. It holds no text.

use super::{Inspector, Tokenizer};
use crate::model::{Area, BlockId, Scene, Skill, Snapshot, count};
use crate::rebuild::{Rebuilder, Request, TurnRef, WhatIf, newest_lender};
use crate::text::{Text, tr};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Version 2 may also have `traffic`, which `plan` reads.
const VERSION: usize = 2;

#[derive(Clone, Copy)]
pub struct BuiltInSize {
    pub tokens: usize,
    /// False where the size is borrowed from another scene's recording.
    pub is_recorded: bool,
}

/// It has a size for every scene.
#[derive(Clone)]
pub struct Baseline {
    tokenizer: String,
    pub scenes: BTreeMap<Scene, BuiltInSize>,
}

/// The next request as far as the workspace's files give it, which CI can work out.
pub fn from_files_alone(inspector: &Inspector, scene: Scene) -> Request {
    let files_only = Snapshot {
        workspace: inspector.rebuilder.workspace().clone(),
        recorded: Arc::default(),
        session: Arc::default(),
        ..inspector.rebuilder.snapshot.clone()
    };
    let rules = inspector.release(TurnRef::Next).rules;
    let what_if = WhatIf { rules: Some(rules), scene: Some(scene), ..inspector.what_if.baseline() };
    Inspector::new(Rebuilder::new(files_only), inspector.tokenizer.clone(), what_if)
        .rebuilt(TurnRef::Next.first_call())
}

/// Tools, output schema and system prompt, as in a trace's `fixed_tokens`.
pub fn fixed_tokens(request: &Request) -> usize {
    request.tokens_where(|block| block.area <= Area::System)
}

/// A skill that no recording lists yet is in neither of the two totals.
fn built_in_tokens(inspector: &Inspector, scene: Scene) -> usize {
    let whole = inspector
        .with_what_if(|what_if| what_if.scene = Some(scene))
        .rebuilt(TurnRef::Next.first_call());
    let is_listed = |skill: &Skill| whole.block(&BlockId::Skill(skill.name.clone())).is_some();
    let rebuilder =
        inspector.rebuilder.with_workspace(|workspace| workspace.skills.retain(is_listed));
    fixed_tokens(&whole).saturating_sub(fixed_tokens(&from_files_alone(
        &Inspector { rebuilder, ..inspector.clone() },
        scene,
    )))
}

impl Baseline {
    /// A master's scene that was never recorded has at least what the plain one has.
    pub fn built_in(&self, scene: Scene) -> usize {
        let own = self.scenes[&scene];
        if own.is_recorded {
            own.tokens
        } else {
            own.tokens.max(self.scenes[&Scene { master: false, ..scene }].tokens)
        }
    }
    /// `None` if no call was recorded.
    pub fn measure(inspector: &Inspector) -> Option<Self> {
        let rules = inspector.release(TurnRef::Next).rules;
        newest_lender(&inspector.rebuilder, rules, |_| true)?;
        let mut scenes = BTreeMap::new();
        for scene in Scene::ALL {
            let tokens = built_in_tokens(inspector, scene);
            let is_recorded =
                newest_lender(&inspector.rebuilder, rules, |turn| turn.scene == scene).is_some();
            scenes.insert(scene, BuiltInSize { tokens, is_recorded });
        }
        Some(Self { tokenizer: inspector.tokenizer.name().into(), scenes })
    }

    pub fn to_json(&self) -> Value {
        let mut scenes = json!({});
        for (scene, size) in &self.scenes {
            scenes[scene.name()] =
                json!({"built_in_tokens": size.tokens, "recorded": size.is_recorded});
        }
        json!({"version": VERSION, "tokenizer": self.tokenizer, "scenes": scenes})
    }

    pub fn from_json(value: &Value, tokenizer: &Tokenizer) -> Result<Self, Text> {
        match count_or_digits(&value["version"]) {
            Some(1..=VERSION) => {}
            Some(version) => {
                return Err(tr!(
                    "its version is {n}, and this release reads versions 1 and 2",
                    "它的版本是 {n}，而本版本只能读取版本 1 和 2",
                    n = version
                ));
            }
            None => {
                return Err(tr!(
                    "it is no baseline: it has no version",
                    "它不是基线文件：缺少 version"
                ));
            }
        }
        let counted_by = value["tokenizer"].as_str().unwrap_or_default();
        // Earlier releases stored a placeholder for a file's name under `--redact`.
        let was_redacted = counted_by.starts_with("[text-") && tokenizer.is_from_file();
        if counted_by != tokenizer.name() && !was_redacted {
            return Err(tr!(
                "it was counted with the tokenizer \"{then}\", not {now}",
                "它是用分词器“{then}”统计的，不是 {now}",
                then = counted_by,
                now = tokenizer.label()
            ));
        }
        let mut scenes = BTreeMap::new();
        for scene in Scene::ALL {
            let given = &value["scenes"][scene.name()];
            let Some(tokens) = count_or_digits(&given["built_in_tokens"]) else {
                return Err(tr!(
                    "scenes.{scene}.built_in_tokens is missing or no number",
                    "scenes.{scene}.built_in_tokens 缺失或不是数字",
                    scene = scene
                ));
            };
            scenes.insert(scene, BuiltInSize { tokens, is_recorded: given["recorded"] == true });
        }
        Ok(Self { tokenizer: counted_by.into(), scenes })
    }
}

fn count_or_digits(value: &Value) -> Option<usize> {
    let Some(digits) = value.as_str() else { return count(value) };
    count(&digits.trim().parse::<u64>().ok()?.into())
}
