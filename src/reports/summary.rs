//! The lines above a request: which call it is, how large, and how sure.

use crate::analysis::{Inspection, Inspector, Verdict};
use crate::measure::entry_of;
use crate::model::short_id;
use crate::rebuild::{CallRef, Conversation, Rebuilder, Request, StartFrom, TurnRef, ZoneFrom};
use crate::render::RenderContext;
use crate::render::doc::{Doc, Line, Span, Tone, line, span};
use crate::render::widgets::cells;
use crate::text::{Text, change, shown, text, tr};
use crate::zhin::release::{Detected, Grounds, Setting};
use crate::zhin::turns::Turn;

pub fn turn_position(conversation: &Conversation, turn_ref: TurnRef) -> Text {
    let TurnRef::Past(index) = turn_ref else { return tr!("next turn", "下一轮") };
    let remark = conversation.remark_on(&conversation.turns[index]);
    let kind = remark
        .map_or(Text::default(), |remark| tr!(" ({remark})", "（{remark}）", remark = remark));
    // Only the older recordings tell how many turns were never stored.
    if conversation.recorded.partial && turn_ref == conversation.last_turn() {
        return tr!("last turn{kind}", "最后一轮{kind}", kind = kind);
    }
    tr!(
        "turn {turn}/{turns}{kind}",
        "第 {turn}/{turns} 轮{kind}",
        turn = index + 1,
        turns = conversation.turns.len(),
        kind = kind
    )
}

pub fn position(inspector: &Inspector, at: CallRef) -> Text {
    let turn = turn_position(inspector.conversation(), at.turn);
    let Some(calls) = inspector.conversation().turn(at.turn).map(Turn::calls) else { return turn };
    tr!(
        "{turn} · call {call}/{calls}",
        "{turn} · 调用 {call}/{calls}",
        turn = turn,
        call = at.call,
        calls = calls
    )
}

/// Whether [`verdict`] says more than that all is well, or that the user has changed something.
pub fn is_unusual(inspector: &Inspector, Inspection { request, verdict, .. }: &Inspection) -> bool {
    let is_supposed = inspector.is_what_if(request.at.turn) && !request.is_recorded();
    let has_mishap =
        attempt(request).is_some() || request.facts.failure.is_some() || request.facts.is_retry;
    has_mishap
        || !(is_supposed || request.at.turn == TurnRef::Next || matches!(verdict, Verdict::Match))
}

/// The rules and the assumptions of a rebuilt request, each only if it is in doubt.
pub fn doubts(request: &Request) -> [Line; 2] {
    let is_guessed =
        matches!(request.release.grounds, Grounds::NoEvidence) || request.release.is_what_if();
    let is_assumed = request.zone.from == ZoneFrom::Local
        || request.zone.is_contradicted
        || matches!(request.history.start_from, StartFrom::Cold | StartFrom::Row)
        || (request.history.start_from == StartFrom::Replay && request.history.dropped > 0);
    [(is_guessed, rules(request.release)), (is_assumed, assumptions(request))].map(
        |(is_in_doubt, line)| {
            if is_in_doubt && !request.is_recorded() { line } else { Line::default() }
        },
    )
}

pub fn identity(inspector: &Inspector, request: &Request) -> Line {
    let dotted = |words: Text| text!(" · {words}", words = words);
    let turn_id =
        inspector.conversation().turn(request.at.turn).map(|turn| dotted(short_id(&turn.id)));
    let model =
        request.model.service_label.iter().chain(&request.model.id).map(|name| dotted(shown(name)));
    line(Tone::Strong, entry_of(&inspector.rebuilder).name)
        .add(Tone::Key, turn_id.unwrap_or_default())
        .add(Tone::Plain, dotted(position(inspector, request.at)))
        .add(Tone::Dim, Text::join(model, ""))
}

/// Above a report on a whole session.
pub fn session_and_rules(rebuilder: &Rebuilder, release: Detected) -> Doc {
    vec![line(Tone::Strong, entry_of(rebuilder).name), rules(release)]
}

/// Whether the summary has the width to say everything.
#[derive(Clone, Copy, PartialEq)]
pub enum Room {
    Enough,
    /// The detected rules are left to the pane's border.
    Short,
}

/// A changed setting stands out.
pub fn settings(inspector: &Inspector, request: &Request, room: Room) -> Vec<Span> {
    let settings = &inspector.what_if;
    let tone = |is_changed: bool| {
        if is_changed && !request.is_recorded() { Tone::Key } else { Tone::Plain }
    };
    let mut spans = vec![span(tone(settings.scene.is_some()), shown(request.scene))];
    let rules = request.release.rules;
    if rules.has(Setting::HistoryTokens) {
        let budget =
            tr!("budget {budget}", "预算 {budget}", budget = request.history.budget.label());
        spans.extend([
            span(Tone::Dim, " · "),
            span(tone(settings.budget_of(request.scene.budget_key()).is_some()), budget),
        ]);
    }
    let is_what_if = request.release.is_what_if();
    if is_what_if || room == Room::Enough {
        spans.extend([span(Tone::Dim, " · "), span(tone(is_what_if), rules.label())]);
    }
    if !settings.without.is_empty() && !request.is_recorded() {
        let rules = Text::join(settings.without.iter().map(|rule| Text::own(rule.name())), ",");
        spans.extend([
            span(Tone::Dim, " · "),
            span(Tone::Key, tr!("without {rules}", "已关闭 {rules}", rules = rules)),
        ]);
    }
    spans
}

pub fn total(tokens: usize, is_complete: bool) -> Text {
    if is_complete {
        text!("~{n}", n = tokens)
    } else {
        tr!("at least {n}", "至少 {n}", n = tokens)
    }
}

pub fn size(inspector: &Inspector, Inspection { request, reference, .. }: &Inspection) -> Line {
    let mut line = line(
        Tone::Strong,
        text!("{total} tokens", total = total(request.total(), request.is_complete())),
    );
    line = line.add(Tone::Dim, text!(" ({name})", name = inspector.tokenizer.description()));
    if let Some(reference) = *reference {
        let tone = if request.total() > reference { Tone::Warn } else { Tone::Good };
        line = line.add(tone, text!(" {change}", change = change(reference, request.total())));
    }
    let Some(provider) = request.provider else { return line };
    let cached = provider.cached.map_or(tr!("unknown", "未知"), shown);
    line.add(Tone::Dim, tr!(" · provider ", " · 提供商 "))
        .add(Tone::Plain, shown(provider.input))
        .add(Tone::Dim, tr!(" (cached {cached})", "（缓存 {cached}）", cached = cached))
        .add(
            Tone::Warn,
            request.unknown_tokens().map_or_else(Text::default, |n| {
                tr!(" · about {n} unknown", " · 约 {n} 未知", n = n)
            }),
        )
}

/// Which rules apply, and why.
pub fn rules(release: Detected) -> Line {
    let words = tr!(
        "rules {name}: {evidence}",
        "规则 {name}：{evidence}",
        name = release.rules.label(),
        evidence = release.evidence()
    );
    line(Tone::Dim, words)
}

/// For a call that was sent more than once, or that failed.
fn attempt(request: &Request) -> Option<Text> {
    let recorded = request.recorded.as_ref()?;
    let status = match recorded.exchange.as_ref()?.status {
        Some(200..300) if recorded.attempts == 1 => return None,
        Some(status) => text!("HTTP {status}", status = u32::from(status)),
        None => tr!("no reply", "没有响应"),
    };
    Some(tr!(
        " (attempt {n} of {all}, {status})",
        "（第 {n}/{all} 次尝试，{status}）",
        n = recorded.attempt,
        all = recorded.attempts,
        status = status
    ))
}

pub fn verdict(inspector: &Inspector, Inspection { request, verdict, .. }: &Inspection) -> Line {
    let source = line(
        Tone::Strong,
        if request.is_recorded() { tr!("recorded", "实录") } else { tr!("rebuilt", "重建") },
    )
    .add(Tone::Note, attempt(request).unwrap_or_default())
    .add(
        Tone::Bad,
        request
            .facts
            .failure
            .map(|failure| tr!(" · this call {word}", " · 这次调用{word}", word = failure.label()))
            .unwrap_or_default(),
    )
    .add_if(request.facts.is_retry, Tone::Note, tr!(" · a retry", " · 重试"))
    .add(Tone::Dim, " · ");
    match verdict {
        Verdict::Match if request.is_recorded() => source.add(
            Tone::Good,
            tr!("✓ your rows and files give the same", "✓ 按记录和文件重建的结果相同"),
        ),
        Verdict::Match => source.add(Tone::Good, tr!("✓ matches the recording", "✓ 与实录一致")),
        Verdict::Differs(_) if inspector.is_what_if(request.at.turn) && !request.is_recorded() => {
            source
                .add(Tone::Note, tr!("≠ what if: differs from the recording", "≠ 假设：与实录不同"))
        }
        Verdict::Differs(difference) => source.add(
            Tone::Warn,
            tr!(
                "≠ {part} differs: {cause}",
                "≠ {part} 不同：{cause}",
                part = Text::own(difference.part.name()),
                cause = difference.cause
            ),
        ),
        Verdict::Unavailable(reason) => source.add(Tone::Dim, reason),
    }
}

/// The two things that Zhin does not store.
pub fn assumptions(request: &Request) -> Line {
    let from = match request.zone.from {
        ZoneFrom::Flag => text!("--tz"),
        ZoneFrom::Recording => tr!("from a recording", "取自实录"),
        ZoneFrom::Row => tr!("from a stored message", "取自已存消息"),
        ZoneFrom::Local => tr!("this machine's", "本机时区"),
    };
    let zone =
        tr!("zone {name} ({from})", "时区 {name}（{from}）", name = request.zone.name, from = from);
    let window = Some(&request.history.start_reason)
        .filter(|reason| !reason.is_empty())
        .map(|reason| tr!("window {reason}", "窗口：{reason}", reason = reason));
    line(Tone::Dim, Text::join(window.into_iter().chain([zone]), " · "))
}

pub fn stacked_bar(request: &Request, context: RenderContext) -> Line {
    let mut spans = Vec::new();
    for (segment, cells) in cells(&request.segments(), context.columns) {
        let name = context.presenter.say(&segment.label());
        let size =
            context.presenter.say(&shown(request.tokens_where(|block| block.segment == segment)));
        let fits = |label: &String| context.presenter.ruler.width(label) < cells;
        let label = [format!("{name} {size}"), name].into_iter().find(fits).unwrap_or_default();
        let spare = cells - context.presenter.ruler.width(&label);
        let centred = " ".repeat(spare / 2) + &label + &" ".repeat(spare - spare / 2);
        spans.push(span(Tone::Label(segment), Text::own(centred)));
    }
    Line::of(spans).clipped()
}

/// For output that has no screen around it.
pub fn header(inspector: &Inspector, inspection: &Inspection) -> Vec<Line> {
    let request = &inspection.request;
    let mut size = size(inspector, inspection).add(Tone::Dim, " · ");
    size.spans.extend(settings(inspector, request, Room::Enough));
    vec![
        identity(inspector, request),
        size,
        verdict(inspector, inspection),
        rules(request.release),
        assumptions(request),
    ]
}
