//! `docs/schema.json`, made from the types that print the JSON.

use super::{
    budgets, causes, check, diff, find, overview, plan, replay, scope, sessions, show, timeline,
    usage, verify, why,
};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

/// With the fields that `versioned` and `limit_lists` add.
fn report<T: JsonSchema>(generator: &mut SchemaGenerator) -> Value {
    let mut schema = T::json_schema(generator).to_value();
    schema["properties"]["version"] = json!({"const": 1});
    schema["properties"]["omitted"] = json!({
        "description": "With --limit: how many items each list has lost.",
        "type": "object",
        "additionalProperties": {"type": "integer"}
    });
    schema["required"].as_array_mut().unwrap().push("version".into());
    schema
}

fn schema() -> Value {
    let generator = &mut SchemaSettings::draft2020_12().for_serialize().into_generator();
    let reports = [
        ("check", report::<check::CheckJson>(generator)),
        ("diff", report::<diff::json::DiffJson>(generator)),
        ("error", report::<crate::render::json::ErrorJson>(generator)),
        ("find", report::<find::json::FindJson>(generator)),
        ("overview", report::<overview::json::OverviewJson>(generator)),
        ("plan", report::<plan::json::PlanJson>(generator)),
        ("replay", report::<replay::json::ReplayJson>(generator)),
        ("replay-all", report::<budgets::json::BudgetsJson>(generator)),
        ("scope", report::<scope::json::ScopeJson>(generator)),
        ("sessions", report::<sessions::SessionsJson>(generator)),
        ("show", report::<show::json::ShowJson>(generator)),
        ("timeline", report::<timeline::json::TimelineJson>(generator)),
        ("usage", usage::json::UsageJson::json_schema(generator).to_value()),
        ("verify", report::<verify::json::VerifyJson>(generator)),
        ("why", report::<why::json::WhyJson>(generator)),
        ("why-period", report::<causes::json::CausesJson>(generator)),
    ];
    let references =
        Vec::from_iter(reports.iter().map(|(name, _)| json!({"$ref": format!("#/$defs/{name}")})));
    let mut definitions = Map::from_iter(reports.map(|(name, schema)| (name.into(), schema)));
    definitions.extend(generator.take_definitions(true));
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "What zhin-inspect prints with --json",
        "anyOf": references,
        "$defs": definitions
    })
}

#[test]
fn the_published_schema_is_that_of_the_types() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/schema.json");
    // `TallyJson` is published as `Tally`.
    let text = format!("{:#}\n", schema()).replace("Json\"", "\"");
    if std::env::var("INSTA_UPDATE").is_ok_and(|when| when == "always") {
        std::fs::write(path, &text).unwrap();
    }
    let published = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(published == text, "run `INSTA_UPDATE=always cargo test --lib schema`");
}
