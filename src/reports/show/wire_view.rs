//! An HTTP body, indented, with each line in the colour of the block that it came from.

use super::wire::{Exactness, Wire};
use crate::js;
use crate::model::{Area, Diagnostic, count};
use crate::rebuild::Request;
use crate::render::doc::{Doc, Line, Link, Tone, line};
use crate::render::widgets::diagnostic;
use crate::sdk::SOURCE_KEY;
use crate::text::{Text, tr};
use serde_json::Value;

/// The lines' JSON is not highlighted yet: that is left for the few that are drawn.
pub fn wire(wire: &Wire, request: &Request) -> Doc {
    let (tone, state) = match (&wire.refusal, wire.exactness) {
        (Some(_), _) => (Tone::Bad, tr!("never sent", "不会发送")),
        (None, Exactness::Captured) => {
            (Tone::Good, tr!("exact, as captured", "抓包原文，逐字节一致"))
        }
        (None, Exactness::IfAssumed) => (
            Tone::Good,
            tr!("exact, if the assumed options hold", "若假定的选项属实，则逐字节一致"),
        ),
        (None, Exactness::Inexact) => (Tone::Warn, tr!("not exact", "不精确")),
    };
    let size = tr!(" · {n} bytes · ", " · {n} 字节 · ", n = wire.text.len());
    let mut doc =
        vec![line(Tone::Heading, wire.format.name()).add(Tone::Dim, size).add(tone, state)];
    doc.extend(
        wire.refusal.clone().map(Diagnostic::error).iter().chain(&wire.caveats).map(diagnostic),
    );
    let mut system_lines = Vec::new();
    for (index, block) in
        request.blocks.iter().enumerate().filter(|(_, block)| block.area == Area::System)
    {
        system_lines.extend(std::iter::repeat_n(
            index,
            block.text.matches('\n').count() + block.separator.matches('\n').count(),
        ));
    }
    system_lines.extend(
        request.blocks.iter().rposition(|block| block.area == Area::System && block.is_sent()),
    );
    let mut writer = Writer { request, system_lines, doc };
    writer.write(&wire.sourced, &wire.concealed, WirePlace::default(), String::new(), "");
    writer.doc
}

#[derive(Clone, Copy, Default)]
struct WirePlace {
    depth: usize,
    block: Option<usize>,
    /// The line of the system prompt at which a text here starts.
    system_line: Option<usize>,
}

struct Writer<'a> {
    request: &'a Request,
    /// The block of each line of the system prompt.
    system_lines: Vec<usize>,
    doc: Doc,
}

impl Writer<'_> {
    fn push(&mut self, place: WirePlace, tone: Tone, text: String) {
        let gutter = match place.block {
            Some(block) => {
                Line::default().gutter(Tone::Fill(self.request.blocks[block].segment), "▌")
            }
            None => Line::default().indent(1),
        };
        let link = place.block.map(|block| Link::Block { block, mark: None });
        self.doc
            .push(gutter.indent(1 + 2 * place.depth.min(12)).add(tone, Text::own(text)).link(link));
    }

    /// `sourced` says where each part came from; `concealed` has the same shape, and may be shown.
    fn write(
        &mut self,
        sourced: &Value,
        concealed: &Value,
        mut place: WirePlace,
        lead: String,
        comma: &str,
    ) {
        if let Some(source) = sourced.get(SOURCE_KEY) {
            place.system_line = count(source);
            let by_id = self
                .request
                .blocks
                .iter()
                .position(|block| source.as_str() == Some(&block.id.to_string()));
            place.block = by_id.or_else(|| self.system_lines.get(place.system_line?).copied());
        }
        let (brackets, members): (_, Vec<(String, &Value, &Value)>) = match (sourced, concealed) {
            (Value::Array(own), Value::Array(list)) if !list.is_empty() => (
                ["[", "]"],
                own.iter().zip(list).map(|(own, item)| (String::new(), own, item)).collect(),
            ),
            (Value::Object(own), Value::Object(map)) if !map.is_empty() => {
                let mut members: Vec<_> = own.values().zip(map).collect();
                members.sort_by_key(|(_, (key, _))| js::array_index(key).unwrap_or(u32::MAX));
                (
                    ["{", "}"],
                    members
                        .into_iter()
                        .map(|(own, (key, item))| (js::quote(key) + ": ", own, item))
                        .collect(),
                )
            }
            (_, Value::String(text)) if text.contains('\n') => {
                return self.write_lines(text, place, &lead, comma);
            }
            _ => {
                return self.push(
                    place,
                    Tone::Plain,
                    format!("{lead}{}{comma}", js::stringify(concealed)),
                );
            }
        };
        self.push(place, Tone::Plain, lead + brackets[0]);
        let last = members.len() - 1;
        for (index, (lead, own, item)) in members.into_iter().enumerate() {
            self.write(
                own,
                item,
                WirePlace { depth: place.depth + 1, ..place },
                lead,
                if index < last { "," } else { "" },
            );
        }
        self.push(place, Tone::Plain, format!("{}{comma}", brackets[1]));
    }

    /// A long string is broken after each `\n`, which stays visible.
    fn write_lines(&mut self, text: &str, mut place: WirePlace, lead: &str, comma: &str) {
        self.push(place, Tone::Plain, format!("{lead}\""));
        place.depth += 1;
        let last = text.split_inclusive('\n').count() - 1;
        for (index, piece) in text.split_inclusive('\n').enumerate() {
            place.block = place
                .system_line
                .and_then(|first| self.system_lines.get(first + index).copied())
                .or(place.block);
            let quoted = js::quote(piece);
            self.push(
                place,
                Tone::JsonString,
                if index < last {
                    quoted[1..quoted.len() - 1].into()
                } else {
                    format!("{}{comma}", &quoted[1..])
                },
            );
        }
    }
}
