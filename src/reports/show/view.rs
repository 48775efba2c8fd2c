//! One request, as `show` prints it.

use super::RequestReport;
use crate::render::conceal::with_concealed_blocks;
use crate::render::doc::{Doc, Line, Tone, span};
use crate::render::transcript::{self, Item};
use crate::render::{Presenter, RenderContext};
use crate::reports::summary;

/// How a request's text is marked up.
#[derive(Clone, Copy, Default)]
pub struct Look {
    pub only_sent_text: bool,
    pub token_boundaries: bool,
}

pub fn request(report: &RequestReport, look: Look, context: RenderContext) -> Doc {
    let request = with_concealed_blocks(&report.inspection.request, context.presenter);
    let mut doc = Doc::new();
    if !look.only_sent_text {
        doc = summary::header(&report.inspector, &report.inspection);
        doc.extend([summary::stacked_bar(&request, context), Line::default()]);
    }
    let tokenizer = look.token_boundaries.then_some(&*report.inspector.tokenizer);
    for entry in transcript::entries(&request, !look.only_sent_text) {
        let mut line = transcript::render(&request, &entry, tokenizer, context.presenter);
        if look.token_boundaries && matches!(entry.item, Item::Text(_)) {
            line.spans =
                line.spans.into_iter().flat_map(|token| [token, span(Tone::Dim, "¦")]).collect();
        }
        if look.only_sent_text {
            line.gutter.clear();
        }
        doc.push(line);
    }
    doc
}

/// Only what is sent, with its own tabs and line ends.
pub fn sent_text(report: &RequestReport, presenter: &Presenter) -> String {
    let request = with_concealed_blocks(&report.inspection.request, presenter);
    let mut text = String::new();
    for entry in transcript::entries(&request, false) {
        if let Item::Text(range) = &entry.item {
            text += transcript::sent_text(&request.blocks[entry.block], range);
            text.push('\n');
        }
    }
    text
}
