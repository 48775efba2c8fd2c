//! Reading the body in a trace. A call repeats nearly all of the call before it, so a prompt,
//! a tool or a message that is written as it was there is not parsed again.

use crate::js::{self, Cursor};
use crate::model::{Body, SdkMessage, Tool};
use serde_json::Value;
use std::ops::Range;
use std::sync::Arc;

/// Where a body's prompt, messages and tools are written.
#[derive(Default)]
pub struct Places {
    json: Arc<str>,
    system: Range<usize>,
    messages: Vec<Range<usize>>,
    tools: Vec<Range<usize>>,
}

impl Places {
    fn texts<'a>(&'a self, places: &'a [Range<usize>]) -> impl Iterator<Item = &'a str> {
        places.iter().map(|place| &self.json[place.clone()])
    }
}

pub fn read(json: &Arc<str>, neighbour: Option<(&Body, &Places)>) -> Option<(Body, Places)> {
    let nothing = (Body::default(), Places::default());
    let (known, known_places) = neighbour.unwrap_or((&nothing.0, &nothing.1));
    let mut body = Body::default();
    let mut places = Places { json: json.clone(), ..Places::default() };
    let field = |cursor: &mut Cursor, key: &str| {
        match key {
            "messages" => {
                let known = known_places.texts(&known_places.messages).zip(&known.messages);
                (body.messages, places.messages) =
                    items(cursor, json, known, SdkMessage::from_json)?;
            }
            "tools" => {
                let known = known_places.texts(&known_places.tools).zip(&known.tools);
                let tool = |declared: &Value| Tool::from_json(declared, "input_schema");
                (body.tools, places.tools) = items(cursor, json, known, tool)?;
            }
            "system" => {
                let repeated = cursor.repeats(&known_places.json[known_places.system.clone()]);
                let text = repeated.or_else(|| cursor.raw_value())?;
                places.system = place_in(json, text);
                body.system = match repeated {
                    Some(_) => known.system.clone(),
                    None => Vec::from_iter(js::raw_string(text).map(Into::into)),
                };
            }
            "output_schema" => body.output_schema = Some(js::parse(cursor.raw_value()?).ok()?),
            _ => _ = cursor.raw_value()?,
        }
        Some(())
    };
    js::read(json, |cursor| cursor.object(field)).ok()?;
    Some((body, places))
}

/// The items of a list, and their places in `json`.
fn items<'a, T: Clone + 'a>(
    cursor: &mut Cursor,
    json: &str,
    mut known: impl Iterator<Item = (&'a str, &'a T)>,
    convert: fn(&Value) -> T,
) -> Option<(Vec<T>, Vec<Range<usize>>)> {
    let mut places = Vec::new();
    let items = cursor.list(|cursor| {
        let repeated = known.next().and_then(|(text, same)| Some((cursor.repeats(text)?, same)));
        let (text, item) = match repeated {
            Some((text, same)) => (text, same.clone()),
            None => {
                let text = cursor.raw_value()?;
                (text, convert(&js::parse(text).ok()?))
            }
        };
        places.push(place_in(json, text));
        Some(item)
    })?;
    Some((items, places))
}

fn place_in(json: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - json.as_ptr().addr();
    start..start + part.len()
}

#[test]
fn a_neighbour_changes_no_result() {
    let bodies = [
        r#"{"system":"s","messages":[{"role":"user","content":"a\ud83c"}],"tools":[{"name":"t"}]}"#,
        r#"{"messages":[{"role":"user","content":"a\ud83c"},7],"tools":[{"name":"u"}],"output_schema":{}}"#,
        r#"{"messages":[{"role":"user","content":"b"}],"tools":[{"name":"u"},{"name":"t"}]}"#,
        r#"{"messages":{},"system":3}"#,
        r#"{"system":"s\"t"}"#,
        r#"{"system":31}"#,
    ];
    for neighbour in bodies {
        let (known, places) = read(&neighbour.into(), None).unwrap();
        for json in bodies {
            let (body, _) = read(&json.into(), Some((&known, &places))).unwrap();
            assert_eq!(body, read(&json.into(), None).unwrap().0);
        }
    }
}
