//! What opening a mark or a block shows. The request's blocks are already concealed.

use crate::js;
use crate::model::{Block, Mark, MarkKind, Message};
use crate::rebuild::{Conversation, Request};
use crate::render::doc::{Doc, Line, Link, Tone, line, lines};
use crate::render::row::spans_of;
use crate::render::transcript::{mark_tone, sign};
use crate::render::widgets::{heading, side_by_side};
use crate::render::{Presenter, RenderContext};
use crate::text::{text, tr};

/// One mark, or all of the block's.
pub fn detail(
    request: &Request,
    conversation: &Conversation,
    block: &Block,
    chosen: Option<usize>,
    context: RenderContext,
) -> Doc {
    let facts = text!(
        " · {origin} · {known} · {n} tokens",
        origin = block.origin.label(),
        known = block.known.label(),
        n = block.tokens
    );
    let mut doc =
        vec![line(Tone::Segment(block.segment), block.full_title()).add(Tone::Dim, facts)];
    for (index, mark) in block.marks.iter().enumerate() {
        if chosen.is_some_and(|chosen| chosen != index) {
            continue;
        }
        let size = mark.tokens.map(|n| text!(" · {n} tokens", n = n)).unwrap_or_default();
        doc.extend([
            Line::default(),
            line(
                mark_tone(mark.kind),
                text!("{sign} {label}", sign = sign(mark.kind), label = mark.label),
            )
            .add(Tone::Dim, size),
        ]);
        if let Some(help) = &mark.help {
            doc.extend(lines(Tone::Plain, &context.presenter.say(help)));
        }
        doc.extend(content(request, conversation, block, mark, context));
    }
    if chosen.is_none()
        && !block.text.is_empty()
        && block.marks.iter().all(|mark| mark.stored.is_none())
    {
        doc.extend(sent_text(block, context.presenter));
    }
    doc
}

fn content(
    request: &Request,
    conversation: &Conversation,
    block: &Block,
    mark: &Mark,
    context: RenderContext,
) -> Doc {
    if let Some(stored) = &mark.stored {
        let [left, right] = [(tr!("Stored", "已存"), stored), (tr!("Sent", "发送"), &block.text)]
            .map(|(title, text)| {
                [vec![line(Tone::Heading, title)], lines(Tone::Plain, text)].concat()
            });
        return side_by_side(&left, &right, context);
    }
    let by_row =
        mark.target.as_ref().and_then(|target| conversation.rows.message_with_id(target.row()?));
    let named =
        by_row.or_else(|| conversation.rows.message_with_platform_id(mark.quoted_id.as_deref()?));
    if let Some(message) = named {
        return named_message(request, message, context.presenter);
    }
    if mark.kind == MarkKind::Quote {
        return vec![line(
            Tone::Dim,
            tr!("This session has not stored that message.", "本会话没有保存那条消息。"),
        )];
    }
    mark.lost.as_deref().map(|lost| lines(Tone::Dim, lost)).unwrap_or_default()
}

fn named_message(request: &Request, message: &Message, presenter: &Presenter) -> Doc {
    let sent = request.blocks.iter().find(|block| block.origin == message.meta.origin);
    let link = sent.map(|block| Link::Call { at: request.at, block: Some(block.id.clone()) });
    let title =
        line(if link.is_some() { Tone::Link } else { Tone::Dim }, message.meta.origin.label())
            .link(link);
    [vec![title], lines(Tone::Plain, &presenter.content(&message.transcript()))].concat()
}

fn sent_text(block: &Block, presenter: &Presenter) -> Doc {
    let Some(value) = block.json() else {
        return [heading(tr!("Sent", "发送")).into(), lines(Tone::Plain, &block.text)].concat();
    };
    let indented: Doc = js::pretty(&value)
        .lines()
        .map(|json| Line::of(spans_of(presenter.json_row(Tone::Plain, json))))
        .collect();
    [heading(tr!("Sent, indented here", "发送的内容（此处已缩进）")).into(), indented].concat()
}
