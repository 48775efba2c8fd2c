//! The sizes of Zhin's built-in parts, in a file that can be committed. It holds no text.

use super::Inspector;
use crate::model::{Area, Scene, count};
use crate::project::{CallRef, Projector};
use crate::say::{Text, tr};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const VERSION: usize = 1;

#[derive(Clone, Copy)]
pub struct BuiltIn {
    pub tokens: usize,
    /// False where the size is borrowed from another scene's recording.
    pub is_recorded: bool,
}

pub struct Baseline {
    tokenizer: String,
    pub scenes: BTreeMap<Scene, BuiltIn>,
}

impl Inspector {
    /// Tools, output schema and system prompt, as in a trace's `fixed_tokens`.
    fn fixed_tokens(&self, scene: Scene) -> usize {
        let next = CallRef { turn: self.conversation().turns.len(), call: 1 };
        self.with_settings(|settings| settings.scene = Some(scene))
            .projected(next)
            .tokens_where(|block| block.area <= Area::System)
    }

    /// The part of that which the workspace's files give, and which CI can work out.
    pub fn own_fixed_tokens(&self, scene: Scene) -> usize {
        let mut files_only = self.projector.snapshot.clone();
        (files_only.recorded, files_only.session) = Default::default();
        let rules = self.projector.next_release(&self.settings).rules;
        let same_release = self.with_settings(|settings| settings.rules = Some(rules));
        Self { projector: Projector::new(files_only, None), ..same_release }.fixed_tokens(scene)
    }

    /// `None` if no call was recorded.
    pub fn baseline(&self) -> Option<Baseline> {
        let rules = self.projector.next_release(&self.settings).rules;
        let built_in = |scene: Scene| {
            let tokens = self.fixed_tokens(scene).saturating_sub(self.own_fixed_tokens(scene));
            (
                scene,
                BuiltIn {
                    tokens,
                    is_recorded: self.projector.has_recording_of(Some(scene), rules),
                },
            )
        };
        let scenes = self
            .projector
            .has_recording_of(None, rules)
            .then(|| Scene::ALL.map(built_in).into())?;
        Some(Baseline { tokenizer: self.tokenizer.name.to_string(), scenes })
    }
}

impl Baseline {
    pub fn to_json(&self) -> Value {
        let entry = |(scene, size): (&Scene, &BuiltIn)| {
            (
                scene.name().into(),
                json!({"built_in_tokens": size.tokens, "recorded": size.is_recorded}),
            )
        };
        json!({"version": VERSION, "tokenizer": self.tokenizer, "scenes": Value::Object(self.scenes.iter().map(entry).collect())})
    }

    pub fn from_json(value: &Value, tokenizer: &Text) -> Result<Self, Text> {
        let unquoted =
            |value: &Value| Some(Value::from(value.as_str()?.trim().parse::<u64>().ok()?));
        let count = |value: &Value| count(unquoted(value).as_ref().unwrap_or(value));
        match count(&value["version"]) {
            Some(VERSION) => {}
            Some(version) => {
                return Err(tr!(
                    "its version is {n}, and this release reads version 1",
                    "它的版本是 {n}，而本版本只能读取版本 1",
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
        if counted_by != tokenizer.as_str() {
            return Err(tr!(
                "it was counted with the tokenizer \"{then}\", not {now}",
                "它是用分词器“{then}”统计的，不是 {now}",
                then = counted_by,
                now = tokenizer
            ));
        }
        let entry = |scene: Scene| {
            let given = &value["scenes"][scene.name()];
            let missing = || {
                tr!(
                    "scenes.{scene}.built_in_tokens is missing or no number",
                    "scenes.{scene}.built_in_tokens 缺失或不是数字",
                    scene = scene
                )
            };
            Ok((
                scene,
                BuiltIn {
                    tokens: count(&given["built_in_tokens"]).ok_or_else(missing)?,
                    is_recorded: given["recorded"] == true,
                },
            ))
        };
        Ok(Self {
            tokenizer: counted_by.into(),
            scenes: Scene::ALL.into_iter().map(entry).collect::<Result<_, Text>>()?,
        })
    }
}
