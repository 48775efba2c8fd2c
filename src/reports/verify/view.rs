//! Every recorded request, summed up by outcome and cause.

use super::Audit;
use super::audit::AuditedCall;
use crate::analysis::Verdict;
use crate::analysis::stability::{Instability, SceneStability};
use crate::model::{CapturePlace, short_id};
use crate::render::doc::{Doc, Line, Tone, line};
use crate::render::widgets::heading;
use crate::text::{Text, counted, shown, text, tr};

pub fn verify(audit: &Audit) -> Doc {
    if audit.calls.is_empty() {
        let words = tr!(
            "No request was recorded: there are no traces with bodies, and no captures (see --dir and --captures). `zhin-inspect tap` makes them.",
            "没有任何实录：既没有带请求体的轨迹，也没有抓包记录（见 --dir 和 --captures）。可用 `zhin-inspect tap` 抓包。"
        );
        return vec![line(Tone::Dim, words)];
    }
    let releases = audit
        .releases()
        .into_iter()
        .map(|(rules, n)| text!("{name} ({n})", name = rules.label(), n = n));
    let count = counted(audit.calls.len(), "recorded request", "recorded requests");
    let title = line(Tone::Heading, tr!("{count}", "{count} 个实录请求", count = count)).add(
        Tone::Dim,
        tr!(" · rules {names}", " · 规则 {names}", names = Text::join(releases, ", ")),
    );
    let mut doc = vec![title, Line::default()];
    for outcome in audit.outcomes() {
        let n = outcome.count;
        let (tone, state, reason) = match outcome.verdict {
            Verdict::Match => {
                (Tone::Good, tr!("✓ {n} rebuilt exactly", "✓ {n} 个可以逐字重建", n = n), None)
            }
            Verdict::Differs(difference) => {
                let part = Text::own(difference.part.name());
                (
                    Tone::Warn,
                    tr!("≠ {n} with another {part}", "≠ {n} 个的 {part} 不同", n = n, part = part),
                    Some(&difference.cause),
                )
            }
            Verdict::Unavailable(reason) => {
                (Tone::Dim, tr!("? {n} not checked", "? {n} 个无法核对", n = n), Some(reason))
            }
        };
        let Some(reason) = reason else {
            doc.push(line(tone, state));
            continue;
        };
        doc.push(line(tone, state).add(Tone::Plain, text!(": {reason}", reason = reason)));
        doc.extend(way_to_see(outcome.first).map(|words| line(Tone::Dim, words).indent(2)));
    }
    doc
}

fn way_to_see(call: &AuditedCall) -> Option<Text> {
    let Some(selector) = &call.selector else {
        return call.capture.as_ref().map(CapturePlace::label);
    };
    let attempt = match call.capture {
        Some(_) => text!(" --attempt {n}", n = call.attempt),
        None => Text::default(),
    };
    Some(tr!(
        "the first: show {turn} --call {call}{attempt}",
        "第一个：show {turn} --call {call}{attempt}",
        turn = short_id(selector),
        call = call.call,
        attempt = attempt
    ))
}

pub fn stability(scenes: &[SceneStability]) -> Doc {
    let mut doc = Doc::new();
    if !scenes.is_empty() {
        doc.extend(heading(tr!(
            "Does the prompt start the same for every chat and sender?",
            "不同聊天、不同发送者的提示词开头是否相同？"
        )));
    }
    for SceneStability { scene, turns, chats, parts, .. } in scenes {
        let (tone, sign) = if parts.iter().all(|found| found.is_over_time) {
            (Tone::Good, "✓ ")
        } else {
            (Tone::Warn, "≠ ")
        };
        let size = tr!(
            ": {turns} in {chats}",
            "：{chats} 个聊天的 {turns} 轮",
            turns = counted(*turns, "turn", "turns"),
            chats = counted(*chats, "chat", "chats")
        );
        doc.push(line(tone, sign).add(tone, shown(scene)).add(Tone::Plain, size).add_if(
            parts.is_empty(),
            Tone::Plain,
            tr!(", all the same", "，全部相同"),
        ));
        for Instability { part, turns: [earlier, later], is_over_time } in parts {
            let what = if *is_over_time {
                tr!("changed over time", "随时间变化过")
            } else {
                tr!("differs between chats or senders", "因聊天或发送者而不同")
            };
            let way = text!(
                "diff {later} --against {earlier}",
                later = short_id(&later.id),
                earlier = short_id(&earlier.id)
            );
            doc.push(
                line(Tone::Plain, text!("{part}: {what}  ", part = part.label(), what = what))
                    .add(Tone::Dim, way)
                    .indent(2),
            );
        }
    }
    doc
}
