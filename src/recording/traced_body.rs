//! Reading the body in a trace. A call repeats nearly all of the call before it, so a tool or a
//! message that is written as it was there is not parsed again.

use crate::js::{self, parse_raw};
use crate::model::{Body, SdkMessage, Tool};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use std::ops::Range;
use std::sync::Arc;

#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(borrow)]
    system: Option<&'a RawValue>,
    messages: Vec<&'a RawValue>,
    tools: Vec<&'a RawValue>,
    output_schema: Option<&'a RawValue>,
}

/// Where a body's messages and tools are written.
#[derive(Default)]
pub struct Places {
    json: Arc<str>,
    messages: Vec<Range<usize>>,
    tools: Vec<Range<usize>>,
}

impl Places {
    fn texts<'a>(&'a self, places: &'a [Range<usize>]) -> impl Iterator<Item = &'a str> {
        places.iter().map(|place| &self.json[place.clone()])
    }
}

pub fn read(json: &Arc<str>, neighbour: Option<(&Body, &Places)>) -> Option<(Body, Places)> {
    let Ok(outline) = serde_json::from_str::<Outline>(json) else {
        return Some((Body::from_json(&js::parse(json).ok()?), Places::default()));
    };
    let nothing = (Body::default(), Places::default());
    let (known, places) = neighbour.unwrap_or((&nothing.0, &nothing.1));
    let known_messages = places.texts(&places.messages).zip(&known.messages);
    let known_tools = places.texts(&places.tools).zip(&known.tools);
    let body = Body {
        system: parse_raw(outline.system).as_str().map(Into::into).into_iter().collect(),
        system_cache_marker: false,
        messages: each(&outline.messages, known_messages, SdkMessage::from_json)?,
        tools: each(&outline.tools, known_tools, |tool| Tool::from_json(tool, "input_schema"))?,
        output_schema: outline.output_schema.map(|schema| parse_raw(Some(schema))),
    };
    let place_of = |item: &&RawValue| {
        let start = item.get().as_ptr().addr() - json.as_ptr().addr();
        start..start + item.get().len()
    };
    let places = Places {
        json: json.clone(),
        messages: outline.messages.iter().map(place_of).collect(),
        tools: outline.tools.iter().map(place_of).collect(),
    };
    Some((body, places))
}

fn each<'a, T: Clone + 'a>(
    written: &[&RawValue],
    mut known: impl Iterator<Item = (&'a str, &'a T)>,
    convert: fn(&Value) -> T,
) -> Option<Vec<T>> {
    let mut items = Vec::with_capacity(written.len());
    for item in written {
        match known.next() {
            Some((text, same)) if text == item.get() => items.push(same.clone()),
            _ => items.push(convert(&js::parse(item.get()).ok()?)),
        }
    }
    Some(items)
}

#[test]
fn a_neighbour_changes_no_result() {
    let bodies = [
        r#"{"system":"s","messages":[{"role":"user","content":"a\ud83c"}],"tools":[{"name":"t"}]}"#,
        r#"{"messages":[{"role":"user","content":"a\ud83c"},7],"tools":[{"name":"u"}],"output_schema":{}}"#,
        r#"{"messages":[{"role":"user","content":"b"}],"tools":[{"name":"u"},{"name":"t"}]}"#,
        r#"{"messages":{},"system":3}"#,
    ];
    for neighbour in bodies {
        let (known, places) = read(&neighbour.into(), None).unwrap();
        for json in bodies {
            let (body, _) = read(&json.into(), Some((&known, &places))).unwrap();
            assert_eq!(body, Body::from_json(&js::parse(json).unwrap()));
        }
    }
}
