//! A turn of many calls is one line of many megabytes, and nearly all of it is request bodies.
//! Such a line is indexed with its bodies left out.

use memchr::memmem;
use serde::de::IgnoredAny;
use std::io::Read;

/// Inside a string its quotes would be escaped.
const BODY_KEY: &[u8] = br#""body":"#;
const EMPTY_BODY: &[u8] = b"{}";
const STEP: u64 = 1 << 20;

/// A line with an empty object in place of each body.
#[derive(Default)]
pub struct Abridged {
    pub bytes: Vec<u8>,
    pub omissions: Vec<Omission>,
}

pub struct Omission {
    /// Where the empty object ends.
    end: usize,
    length: usize,
}

/// Where a place in the abridged line is in the whole one.
pub fn unabridged(place: usize, omissions: &[Omission]) -> usize {
    let before = omissions.iter().take_while(|omission| omission.end <= place);
    place + before.map(|omission| omission.length).sum::<usize>()
}

pub fn abridge(mut line: impl Read) -> std::io::Result<Abridged> {
    let mut abridged = Abridged::default();
    let mut pending = Vec::new();
    while line.by_ref().take(STEP).read_to_end(&mut pending)? > 0 {
        let mut rest = &pending[..];
        while let Some(key) = memmem::find(rest, BODY_KEY) {
            let (before, from_value) = rest.split_at(key + BODY_KEY.len());
            let Some(&first) = from_value.first() else { break };
            if first != b'{' {
                abridged.bytes.extend(before);
                rest = from_value;
                continue;
            }
            let Some(length) = value_length(from_value) else { break };
            abridged.bytes.extend([before, EMPTY_BODY].concat());
            let end = abridged.bytes.len();
            abridged.omissions.push(Omission { end, length: length - EMPTY_BODY.len() });
            rest = &from_value[length..];
        }
        let handled = pending.len() - rest.len();
        pending.drain(..handled);
    }
    abridged.bytes.append(&mut pending);
    Ok(abridged)
}

/// `None` if the value is broken, or goes on past these bytes.
fn value_length(json: &[u8]) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_slice(json).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    Some(values.byte_offset())
}

#[test]
fn every_body_is_found_again_wherever_a_step_ends() {
    let body = format!(r#"{{"body":{{"a":"{}\"body\":{{"}}}}"#, "文".repeat(9));
    for padding in STEP as usize - 80..STEP as usize {
        let head = format!(r#"{{"x":"{}","body":"text","r":[{{"body":"#, "x".repeat(padding));
        let line = format!(r#"{head}{body}}},{{"body":{body}}}]}}"#);
        let Abridged { bytes, omissions } = abridge(line.as_bytes()).unwrap();
        assert!(bytes == format!(r#"{head}{{}}}},{{"body":{{}}}}]}}"#).as_bytes());
        for start in [head.len(), bytes.len() - 5] {
            let whole = unabridged(start, &omissions)..unabridged(start + 2, &omissions);
            assert_eq!(line[whole], body);
        }
    }
}
