//! What opening a mark or a block shows. The request's blocks are already concealed.

use super::{heading, side_by_side};
use crate::js;
use crate::model::{Block, Mark, MarkKind, Message};
use crate::output::conceal::conceal_text;
use crate::output::doc::{Doc, Line, Link, Tone, line, lines};
use crate::output::highlight;
use crate::output::transcript::{mark_tone, sign};
use crate::project::{Conversation, Request};
use crate::say::{Text, text, tr};

/// One mark, or all of the block's.
pub fn detail(
    request: &Request,
    conversation: &Conversation,
    block: &Block,
    mark: Option<usize>,
    columns: usize,
) -> Doc {
    let facts = text!(
        " · {origin} · {known} · {n} tokens",
        origin = block.origin.label(),
        known = block.known.label(),
        n = block.tokens
    );
    let mut doc =
        vec![line(Tone::Segment(block.segment), block.full_title()).add(Tone::Dim, facts)];
    for (_, mark) in block
        .marks
        .iter()
        .enumerate()
        .filter(|(index, _)| mark.is_none_or(|wanted| wanted == *index))
    {
        let size = mark.tokens.map(|n| text!(" · {n} tokens", n = n)).unwrap_or_default();
        doc.extend([
            Line::default(),
            line(
                mark_tone(mark.kind),
                text!("{sign} {label}", sign = sign(mark.kind), label = mark.label),
            )
            .add(Tone::Dim, size),
        ]);
        doc.extend(mark.help.iter().flat_map(|help| lines(Tone::Plain, help)));
        doc.extend(content(request, conversation, block, mark, columns));
    }
    if mark.is_none()
        && !block.text.is_empty()
        && block.marks.iter().all(|mark| mark.stored.is_none())
    {
        doc.extend(sent_text(block));
    }
    doc
}

fn quoted(tone: Tone, text: &str) -> Doc {
    lines(tone, &Text::own(text)).collect()
}

fn content(
    request: &Request,
    conversation: &Conversation,
    block: &Block,
    mark: &Mark,
    columns: usize,
) -> Doc {
    if let Some(stored) = &mark.stored {
        let [left, right] = [(tr!("Stored", "已存"), stored), (tr!("Sent", "发送"), &block.text)]
            .map(|(title, text)| {
                [vec![line(Tone::Heading, title)], quoted(Tone::Plain, text)].concat()
            });
        return side_by_side(&left, &right, columns);
    }
    let by_row =
        mark.target.as_ref().and_then(|target| conversation.message_with_id(target.row()?));
    match (
        mark.kind,
        by_row.or_else(|| conversation.message_with_platform_id(mark.quoted_id.as_deref()?)),
    ) {
        (_, Some(message)) => named_message(request, message),
        (MarkKind::Quote, None) => vec![line(
            Tone::Dim,
            tr!("This session has not stored that message.", "本会话没有保存那条消息。"),
        )],
        _ => mark.lost.as_deref().map(|lost| quoted(Tone::Dim, lost)).unwrap_or_default(),
    }
}

fn named_message(request: &Request, message: &Message) -> Doc {
    let sent = request.blocks.iter().find(|block| block.origin == message.meta.origin);
    let link = sent.map(|block| Link::Call { at: request.at, block: Some(block.id.clone()) });
    let title =
        line(if link.is_some() { Tone::Link } else { Tone::Dim }, message.meta.origin.label())
            .link(link);
    [vec![title], quoted(Tone::Plain, conceal_text(&message.transcript()).as_str())].concat()
}

fn sent_text(block: &Block) -> Doc {
    let Some(value) = js::parse(&block.text).ok().filter(|_| block.is_json) else {
        return [heading(tr!("Sent", "发送")).into(), quoted(Tone::Plain, &block.text)].concat();
    };
    let mut indented = quoted(Tone::Plain, &js::pretty(&value));
    indented.iter_mut().for_each(|line| line.paint(highlight::json(&line.text())));
    [heading(tr!("Sent, indented here", "发送的内容（此处已缩进）")).into(), indented].concat()
}
