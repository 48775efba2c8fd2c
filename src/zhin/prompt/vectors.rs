//! Zhin's own results for each rule of the system prompt.

use super::section::{Kind, Section, lay_out};
use super::*;
use crate::js;
use crate::model::{Block, Bound, Scene, SourceFile, count, items};
use crate::testing::{assert_json, vectors};
use serde_json::{Value, json};

#[test]
fn scope() {
    for (name, input, expected) in vectors("scope", 20) {
        for scene in Scene::ALL {
            let pieces = scope::apply_scope(input.as_str().unwrap(), Scoping::For(scene));
            let text: String = pieces.iter().map(|piece| piece.sent.as_str()).collect();
            let skipped: Vec<_> = scope::skipped_titles(&pieces).collect();
            assert_json(&json!({"text": text, "skipped": skipped}), &expected[scene.name()], &name);
        }
    }
}

#[test]
fn bootstrap() {
    for (name, input, expected) in vectors("bootstrap", 5) {
        let file = |path: &str| {
            Some(SourceFile {
                path: path.into(),
                text: input[path].as_str()?.into(),
                saved_at: None,
            })
        };
        let files: Vec<_> = bootstrap::FILE_NAMES.into_iter().filter_map(file).collect();
        for (scene, expected) in expected.as_object().unwrap() {
            let result = bootstrap::bootstrap(
                &Vec::from_iter(&files),
                Scoping::For(Scene::parse(scene).unwrap()),
                None,
            );
            assert_json(
                &json!({"text": result.text(), "skipped": result.skipped}),
                expected,
                &name,
            );
        }
    }
}

fn capped(input: &Value) -> Value {
    let given = items(&input["sections"]);
    let limit = count(&input["max_chars"]).unwrap();
    let size = |section: &Value| cap::SectionSize {
        units: js::units(section["content"].as_str().unwrap()),
        retention: match section["retention"].as_str().unwrap() {
            "required" => cap::SectionRetention::Required,
            "preferred" => cap::SectionRetention::Preferred,
            _ => cap::SectionRetention::Opportunistic,
        },
        order: (section["order"].as_i64().unwrap(), 0),
    };
    let fitted = cap::fit(&given.iter().map(size).collect::<Vec<_>>(), Bound::from_number(limit));
    if !fitted.fits {
        return json!({"error": "required sections exceed the budget"});
    }
    let section = |(given, kept): (&Value, Option<usize>)| {
        let blocks =
            vec![Block { text: given["content"].as_str().unwrap().into(), ..Block::default() }];
        let mut section =
            Section { id: String::new(), rank: Rank { kind: Kind::System, weight: 0 }, blocks };
        if let Some(kept) = kept {
            assemble::cut_section(&mut section, kept, limit);
        }
        section
    };
    lay_out(given.iter().zip(fitted.kept).map(section).collect(), false).1.text.into()
}

#[test]
fn catalog() {
    for (name, input, expected) in vectors("catalog", 17) {
        let actual = match &input {
            Value::String(description) => catalog::trigger(description).into(),
            Value::Array(tools) => {
                let tools = tools.iter().map(|tool| {
                    (tool["name"].as_str().unwrap(), tool["group"].as_str().unwrap_or_default())
                });
                catalog::tool_index_lines(tools).into()
            }
            _ => capped(&input),
        };
        assert_json(&actual, &expected, &name);
    }
}
