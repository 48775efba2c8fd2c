//! Finding the first place where a rebuild and a recording part.

use super::DifferingPart;
use crate::js;
use crate::model::{Area, Block, Part, PartKind, SdkMessage, SdkRole, Segment};
use crate::rebuild::Request;
use crate::recording::RawBody;
use crate::zhin::prompt::section::{BOOTSTRAP, CAPABILITIES};
use crate::zhin::redaction::{is_record_of, redact_value};
use std::collections::BTreeSet;
use std::mem::discriminant;

/// Where a rebuilt request and its recording first part.
pub enum Mismatch {
    Tools,
    /// A section of the system prompt, and the first block of it that only one side has.
    System {
        section: Option<String>,
        block: Option<Box<Block>>,
    },
    /// The two sides' blocks; one side may have ended.
    Message {
        rebuilt: Option<Box<Block>>,
        recorded: Option<Box<Block>>,
    },
}

impl Mismatch {
    pub fn part(&self) -> DifferingPart {
        match self {
            Self::Tools => DifferingPart::Tools,
            Self::System { section, .. } => match section.as_deref() {
                Some(BOOTSTRAP) => DifferingPart::Bootstrap,
                Some(CAPABILITIES) => DifferingPart::SkillCatalog,
                _ => DifferingPart::System,
            },
            Self::Message { rebuilt: Some(block), .. } if block.segment != Segment::History => {
                DifferingPart::User
            }
            Self::Message { .. } => DifferingPart::History,
        }
    }
}

fn is_http(request: &Request) -> bool {
    request.recorded.as_ref().is_some_and(|recorded| matches!(recorded.raw, RawBody::Http { .. }))
}

/// A redaction matches any word.
fn text_test(recorded: &Request) -> fn(&str, &str) -> bool {
    if recorded.is_verbatim() { str::eq } else { is_record_of }
}

pub fn tools(rebuilt: &Request, recorded: &Request) -> Option<Mismatch> {
    fn names(request: &Request) -> BTreeSet<&str> {
        request.body.tools.iter().map(|tool| tool.name.as_str()).collect()
    }
    (names(rebuilt) != names(recorded)).then_some(Mismatch::Tools)
}

pub fn system(rebuilt: &Request, recorded: &Request) -> Option<Mismatch> {
    let agrees = text_test(recorded);
    if agrees(&recorded.body.system_text(), &rebuilt.body.system_text()) {
        return None;
    }
    let blocks = rebuilt.in_area(Area::System).chain(recorded.in_area(Area::System));
    let mut sections: Vec<&str> = blocks.filter_map(Block::section).collect();
    sections.dedup();
    let differs = |id: &&str| !agrees(&section_text(recorded, id), &section_text(rebuilt, id));
    let section = sections.into_iter().find(differs);
    let only_in = |request: &Request, other: &Request| {
        let is_shared = |block: &Block| {
            other.in_area(Area::System).any(|peer| {
                let texts = [block.text.trim_end(), peer.text.trim_end()];
                peer.id == block.id && (agrees(texts[0], texts[1]) || agrees(texts[1], texts[0]))
            })
        };
        let mut blocks = request.in_area(Area::System).filter(|block| block.is_sent());
        blocks
            .find(|block| section.is_some() && block.section() == section && !is_shared(block))
            .cloned()
    };
    let block = only_in(rebuilt, recorded).or_else(|| only_in(recorded, rebuilt));
    Some(Mismatch::System { section: section.map(Into::into), block: block.map(Box::new) })
}

fn section_text(request: &Request, id: &str) -> String {
    let blocks = request.in_area(Area::System).filter(|block| block.section() == Some(id));
    blocks.map(|block| block.text.as_str()).collect()
}

/// A sent part, with the message that holds it.
struct Placed<'a> {
    message: usize,
    role: &'a SdkRole,
    part: &'a Part,
}

fn placed_parts(messages: &[SdkMessage]) -> Vec<Placed<'_>> {
    let mut parts = Vec::new();
    for (index, message) in messages.iter().filter(|message| !message.unwritten).enumerate() {
        parts.extend(message.sent_parts().map(|part| Placed {
            message: index,
            role: &message.role,
            part,
        }));
    }
    parts
}

pub fn messages(rebuilt: &Request, recorded: &Request) -> Option<Mismatch> {
    let is_http = is_http(recorded);
    let carried = is_http.then(|| crate::sdk::as_carried(&rebuilt.body, &rebuilt.model));
    let ours = placed_parts(carried.as_ref().unwrap_or(&rebuilt.body.messages));
    let theirs = placed_parts(&recorded.body.messages);
    let agrees = if recorded.is_verbatim() { is_equal } else { is_redacted_form };
    for index in 0..ours.len().max(theirs.len()) {
        if let (Some(own), Some(other)) = (ours.get(index), theirs.get(index))
            && (own.message, own.role) == (other.message, other.role)
            && agrees(other.part, own.part)
        {
            continue;
        }
        let block =
            |parts: &[Placed]| parts.get(index).map(|placed| Box::new(placed.part.block.clone()));
        return Some(Mismatch::Message { rebuilt: block(&ours), recorded: block(&theirs) });
    }
    None
}

/// Media is not stored, so only its type can be compared.
fn is_equal(recorded: &Part, rebuilt: &Part) -> bool {
    recorded.bare_json() == rebuilt.bare_json() && recorded.options == rebuilt.options
}

fn is_redacted_form(recorded: &Part, rebuilt: &Part) -> bool {
    if discriminant(&recorded.kind) != discriminant(&rebuilt.kind)
        || result_identity(recorded) != result_identity(rebuilt)
    {
        return false;
    }
    if is_record_of(&recorded.block.text, &rebuilt.block.text) {
        return true;
    }
    let redacted = || js::stringify(&redact_value(&rebuilt.bare_json()));
    rebuilt.is_call() && is_record_of(&js::stringify(&recorded.bare_json()), &redacted())
}

fn result_identity(part: &Part) -> Option<(&str, &str, bool)> {
    match &part.kind {
        PartKind::Result { id, name, is_error, .. } => Some((id, name, *is_error)),
        _ => None,
    }
}
