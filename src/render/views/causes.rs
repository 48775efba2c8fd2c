//! `why` over a period: what to change first.

use super::money::{estimate, growth};
use super::{clock_time, overview};
use crate::analysis::causes::{Cause, Causes};
use crate::analysis::overview::Overview;
use crate::analysis::{Finding, Topic};
use crate::model::short_id;
use crate::render::Sheet;
use crate::render::doc::{Doc, Line, Link, Tone, line};
use crate::text::{Text, counted, text, tr};

/// A cause in words that hold for all of its turns.
pub fn title(finding: &Finding) -> Text {
    let it = finding.subject.clone().unwrap_or_default();
    match finding.topic {
        Topic::LongToolResult => tr!("long results of {it}", "{it} 的结果过长", it = it),
        Topic::LargeSection => tr!(
            "{it} is large, and goes into every call",
            "{it} 很大，而且每次调用都会发送",
            it = it
        ),
        Topic::UnscopedSection => tr!(
            "{it} goes to chats that may not need it",
            "{it} 发送到了可能用不到它的会话",
            it = it
        ),
        Topic::LargePerTurnBlock => {
            tr!("\"{it}\" is sent anew with each message", "“{it}”随每条消息重新发送", it = it)
        }
        Topic::LoadChain => tr!(
            "whole calls go into finding the tool {it}",
            "有整次调用只是在寻找工具 {it}",
            it = it
        ),
        Topic::Spinning => {
            tr!("{it} is called again and again to no end", "{it} 被反复调用却没有进展", it = it)
        }
        Topic::SentTwice => {
            tr!("{it} repeats other text of the request", "{it} 与请求中的其他内容重复", it = it)
        }
        Topic::LargeHistory => {
            tr!("the history is most of the call ({it})", "历史占了调用的大部分（{it}）", it = it)
        }
        Topic::TooManyCalls => tr!("turns take too many calls", "一轮的调用次数过多"),
        Topic::DominantMessage => tr!("one long message fills the history", "一条长消息占满了历史"),
        Topic::RepeatedTurnContext => tr!(
            "the history repeats each earlier turn's [Turn context]",
            "历史中重复发送以往各轮的 [Turn context]"
        ),
        _ => finding.message.clone(),
    }
}

pub fn causes(overview: &Overview, causes: &Causes, sheet: Sheet) -> Doc {
    if let Some(doc) = overview::empty_period(overview) {
        return doc;
    }
    let mut doc = overview::headline(overview);
    for (number, cause) in (1usize..).zip(&causes.causes) {
        doc.push(Line::default());
        doc.extend(one_cause(number, cause, overview, sheet));
    }
    let mut notes = vec![if causes.causes.is_empty() {
        tr!(
            "Nothing to save was found in {n} turns.",
            "在 {n} 轮中没有发现可节省之处。",
            n = causes.turns
        )
    } else {
        tr!("Savings are our estimates, and can overlap.", "节省量是估算值，彼此可能重叠。")
    }];
    let unjudged = overview.used.current.turns.saturating_sub(causes.turns);
    for (count, note) in [
        (
            causes.unrecorded,
            tr!(
                "{n} without a recording were judged by today's files.",
                "{n} 轮没有实录，按现在的文件判断。",
                n = counted(causes.unrecorded, "turn", "turns")
            ),
        ),
        (
            causes.incomplete,
            tr!(
                "Parts of {n} are unknown, so there may be more to find.",
                "{n} 轮有未知部分，可能还有未发现的问题。",
                n = counted(causes.incomplete, "turn", "turns")
            ),
        ),
        (
            unjudged,
            tr!(
                "Of {n}, only the counts are kept.",
                "{n} 轮只保留了计数。",
                n = counted(unjudged, "turn", "turns")
            ),
        ),
    ] {
        notes.extend((count > 0).then_some(note));
    }
    doc.extend([Line::default(), line(Tone::Dim, Text::join(notes, " "))]);
    doc.extend(overview::notes(overview, sheet).into_iter().skip(1));
    doc
}

fn one_cause(number: usize, cause: &Cause, overview: &Overview, sheet: Sheet) -> Doc {
    let Cause { finding, current, previous, .. } = cause;
    let heading = line(Tone::Strong, text!("{n}. {title}", n = number, title = title(finding)))
        .link(Link::Place(cause.worst.clone()));
    let saving = tr!(
        "{cost} · {n} tokens",
        "{cost} · {n} tokens",
        cost = estimate(current.cost, &overview.pricing),
        n = current.tokens
    );
    let reach = tr!(
        " in {turns} of {sessions}",
        "，涉及 {sessions} 个会话的 {turns} 轮",
        turns = counted(current.turns, "turn", "turns"),
        sessions = counted(cause.sessions, "session", "sessions")
    );
    let mut size = line(Tone::Good, saving).add(Tone::Plain, reach).add_if(
        overview.used.previous.calls > 0,
        Tone::Dim,
        " · ",
    );
    if overview.used.previous.calls > 0 {
        size.spans.push(growth(previous.tokens as f64, current.tokens as f64));
    }
    let place = finding
        .file
        .as_ref()
        .zip(finding.line)
        .map(|(file, line)| text!("{file}:{line}", file = file, line = line));
    let appeared = cause.appeared_at.map(|time| {
        tr!(
            "first recorded {time}",
            "首次出现于 {time}",
            time = clock_time(time, &overview.span.zone)
        )
    });
    let worst = tr!("worst turn {id}", "最严重的一轮 {id}", id = short_id(&cause.worst.turn_id));
    let facts = Text::join(
        place.into_iter().chain(appeared).chain([worst, Text::own(finding.topic.name())]),
        " · ",
    );
    let mut doc = vec![heading, size.indent(3), line(Tone::Dim, facts).indent(3)];
    doc.extend(
        finding.fix.as_ref().map(|fix| line(Tone::Plain, text!("→ {fix}", fix = fix)).indent(3)),
    );
    if let Some(snippet) = &finding.snippet {
        doc.extend(super::why::indented(snippet, sheet.presenter));
    }
    doc
}
