//! Real outputs, and the examples of `docs/json.md`, against `docs/schema.json`.

use crate::harness::{Bot, CAPTURED};
use boon::{Compiler, Schemas};
use serde_json::Value;

const SCHEMA: &str = include_str!("../../docs/schema.json");

fn check(schema: &Value, report: &str, output: &Value) -> Result<(), String> {
    let mut compiler = Compiler::new();
    compiler.add_resource("urn:schema", schema.clone()).unwrap();
    let mut schemas = Schemas::new();
    let index = compiler.compile(&format!("urn:schema#/$defs/{report}"), &mut schemas).unwrap();
    schemas.validate(output, index).map_err(|error| format!("{error:#}"))
}

/// Changes each part of the schema that describes an object's fields.
fn amend(schema: &mut Value, change: &dyn Fn(&mut Value)) {
    if schema["properties"].is_object() {
        change(schema);
    }
    match schema {
        Value::Array(items) => items.iter_mut().for_each(|item| amend(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| amend(field, change)),
        _ => {}
    }
}

/// The published schema allows fields that it does not name, for later releases. This one does not.
fn closed_schema() -> Value {
    let mut schema: Value = serde_json::from_str(SCHEMA).unwrap();
    for definition in schema["$defs"].as_object_mut().unwrap().values_mut() {
        definition["unevaluatedProperties"] = false.into();
    }
    schema
}

#[test]
fn every_report_fits_the_published_schema() {
    let reports = [
        ("check", "check"),
        ("diff", "diff"),
        ("error", "show no-such-turn"),
        ("find", "find 的"),
        ("find", "find 的 --turn last"),
        ("overview", "overview --since 2026-01-01 --max-turn-calls 1"),
        ("plan", "plan --since 2026-01-01 --budget 500"),
        ("replay", "replay --budget 500"),
        ("replay-all", "replay --all"),
        ("scope", "scope"),
        ("sessions", "sessions"),
        ("show", "show"),
        ("show", "show next --limit 2"),
        ("timeline", "timeline"),
        ("usage", "usage --since 2026-01-01"),
        ("verify", "verify"),
        ("why", "why"),
        ("why-period", "why --since 2026-01-01"),
    ];
    let schema = closed_schema();
    for (bot, source) in
        [(Bot::sample(), vec![]), (Bot::real("anthropic"), vec!["--captures", CAPTURED])]
    {
        for (report, command) in reports {
            let output = bot.json(&[command.split(' ').collect(), source.clone()].concat());
            assert_eq!(check(&schema, report, &output), Ok(()), "{command}");
        }
    }
    assert!(check(&schema, "show", &Bot::sample().json(&["sessions"])).is_err());
}

#[test]
fn the_manuals_examples_fit_the_schema_but_for_the_fields_that_they_leave_out() {
    let mut schema = closed_schema();
    amend(&mut schema, &|object| _ = object.as_object_mut().unwrap().remove("required"));
    let blocks: Vec<&str> = include_str!("../../docs/json.md").split("```json").skip(1).collect();
    let reports = ["error", "show", "why", "overview", "why-period", "plan", "find"];
    assert_eq!(blocks.len(), reports.len());
    for (report, block) in reports.into_iter().zip(blocks) {
        let example = serde_json::from_str(block.split("```").next().unwrap()).unwrap();
        assert_eq!(check(&schema, report, &example), Ok(()), "{report}");
    }
}

#[test]
fn no_text_takes_nothing_from_a_report_in_which_it_is_idle() {
    let overview = Bot::sample().json(&["overview", "--since", "2026-01-01", "--no-text"]);
    assert!(overview["events"].is_array());
}
