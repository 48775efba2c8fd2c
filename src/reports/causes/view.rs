//! `why` over a period: what to change first.

use super::{Cause, CausesReport, Fix};
use crate::advice::{Edit, already_fixed, restart_note};
use crate::analysis::{Finding, Topic};
use crate::measure::Difference;
use crate::model::{Cost, short_id};
use crate::render::RenderContext;
use crate::render::doc::{Doc, Line, Span, Tone, line};
use crate::render::widgets::{clock_time, heading, indented};
use crate::reports::money::{estimate, growth, losses};
use crate::reports::overview::{OverviewReport, view as of_overview};
use crate::text::{Text, counted, text, tr};

/// A cause and its fix are estimated in two ways, so a smaller gap between them means nothing.
const CLEARLY_MORE: f64 = 1.1;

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
            "{it} 发送到了可能用不到它的聊天",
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
        Topic::UnusedLoadedTools => {
            tr!("tools were loaded and never called", "有些工具加载后从未被调用")
        }
        Topic::DevelopmentToolsInGroup => tr!(
            "file and shell tools are sent in groups, which never call them",
            "群聊中发送了从未用到的文件和命令行工具"
        ),
        Topic::LongOutputSchema => {
            tr!("much of the output schema is descriptions", "输出格式中有很多描述文字")
        }
        // These messages hold no figure of one turn.
        Topic::UnusedTools | Topic::LongSkillDescription => finding.message.clone(),
        Topic::UnstablePrefix => tr!(
            "the prompt's \"{it}\" differs between chats, and breaks the cache",
            "提示词中的“{it}”因聊天而异，破坏了缓存",
            it = it
        ),
        Topic::SplitEmoji => tr!("a cut left half of an emoji", "截断留下了半个 emoji"),
        topic => Text::own(topic.name()),
    }
}

pub fn causes(causes: &CausesReport, context: RenderContext) -> Doc {
    let overview = &causes.overview;
    if let Some(doc) = of_overview::empty_period(overview) {
        return doc;
    }
    let mut doc = of_overview::headline(overview);
    doc.extend(what_if_note(causes));
    for (number, cause) in (1usize..).zip(causes.causes.iter().filter(|cause| !cause.is_minor)) {
        doc.push(Line::default());
        doc.extend(one_cause(number, cause, causes, context));
    }
    if let Some(words) = minor_causes(causes) {
        doc.extend([Line::default(), line(Tone::Plain, words)]);
    }
    if let Some(config) = &causes.config {
        doc.extend(heading(tr!("The config for all of it", "对应的配置")));
        doc.extend(indented(config, context.presenter));
    }
    doc.extend(notes(causes, context));
    doc
}

pub fn what_if_note(causes: &CausesReport) -> Option<Line> {
    let words = tr!(
        "The causes are those that the turns would have had under your what-if.",
        "以下原因是这些轮次在你的假设下会有的。"
    );
    causes.is_what_if.then(|| line(Tone::Note, words))
}

pub fn minor_causes(causes: &CausesReport) -> Option<Text> {
    let minor: Vec<&Cause> = causes.causes.iter().filter(|cause| cause.is_minor).collect();
    let words = tr!(
        "And {n} of under 1% each, {cost} in all; --json lists them.",
        "另有 {n} 个原因各占不到 1%，合计 {cost}；--json 会列出它们。",
        n = counted(minor.len(), "cause", "causes"),
        cost =
            estimate(minor.iter().map(|cause| cause.current.cost).sum(), &causes.overview.pricing)
    );
    (!minor.is_empty()).then_some(words)
}

pub fn notes(causes: &CausesReport, context: RenderContext) -> Doc {
    let overview = &causes.overview;
    let mut doc = Doc::new();
    if !causes.causes.is_empty() {
        doc.extend([Line::default(), line(Tone::Dim, restart_note())]);
    }
    let mut notes = vec![if causes.causes.is_empty() {
        tr!(
            "Nothing to save was found in {n}.",
            "在 {n} 轮中没有发现可节省之处。",
            n = counted(causes.turns, "turn", "turns")
        )
    } else {
        tr!("Savings are our estimates, and can overlap.", "节省量是估算值，彼此可能重叠。")
    }];
    let unjudged = overview.used.current.turns.saturating_sub(causes.turns);
    for (count, note) in [
        (
            if causes.is_what_if { 0 } else { causes.unrecorded },
            tr!(
                "{n} judged by today's files.",
                "{n} 轮没有实录，按现在的文件判断。",
                n = counted(
                    causes.unrecorded,
                    "turn has no recording, and was",
                    "turns have no recording, and were"
                )
            ),
        ),
        (
            if causes.is_what_if { 0 } else { causes.unrecorded_before },
            tr!(
                "The changes are against {n} rebuilt from today's files, so they move when you edit those.",
                "变化是与按现在的文件重建的 {n} 轮相比的，因此会随文件的改动而变。",
                n = counted(causes.unrecorded_before, "earlier turn", "earlier turns")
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
    doc.extend(of_overview::notes(overview, context).into_iter().skip(1));
    doc
}

fn one_cause(number: usize, cause: &Cause, causes: &CausesReport, context: RenderContext) -> Doc {
    let overview = &causes.overview;
    let Cause { finding, current, .. } = cause;
    let title = line(Tone::Strong, text!("{n}. {title}", n = number, title = finding.message));
    let mut size = line(
        Tone::Good,
        text!(
            "{cost} · {n} tokens",
            cost = estimate(current.cost, &overview.pricing),
            n = current.tokens
        ),
    );
    if let Some(change) = change_of(cause, causes) {
        size = size.add(Tone::Dim, tr!(" · against the period before: ", " · 较上一时段："));
        size.spans.push(change);
    }
    let details =
        [size, reach_of(cause, overview)].into_iter().chain(fix_of(cause, overview, context));
    [title].into_iter().chain(details.map(|line| line.indent(3))).collect()
}

/// Against the period before. Turns that are rebuilt from mended files no longer show what the cause cost them.
pub fn change_of(cause: &Cause, causes: &CausesReport) -> Option<Span> {
    let is_hidden = matches!(cause.fix, Fix::AlreadyMade) && causes.unrecorded_before > 0;
    let is_known = causes.overview.used.previous.calls > 0 && !is_hidden;
    is_known.then(|| growth(cause.previous.tokens as f64, cause.current.tokens as f64))
}

/// Where it is, and how far it reaches.
pub fn reach_of(cause: &Cause, overview: &OverviewReport) -> Line {
    let only_chat = cause
        .worst
        .as_ref()
        .filter(|_| cause.sessions == 1)
        .and_then(|place| overview.chat_of(place));
    let reach = match (&cause.worst, only_chat) {
        (_, Some(chat)) => tr!(
            "{turns} of {chat}",
            "涉及 {chat} 的 {turns} 轮",
            turns = counted(cause.current.turns, "turn", "turns"),
            chat = chat
        ),
        (Some(_), None) => tr!(
            "{turns} of {sessions}",
            "涉及 {sessions} 个会话的 {turns} 轮",
            turns = counted(cause.current.turns, "turn", "turns"),
            sessions = counted(cause.sessions, "session", "sessions")
        ),
        (None, None) => tr!(
            "{calls} for {chats}",
            "涉及 {chats} 个群的 {calls} 次调用",
            calls = counted(cause.current.turns, "call", "calls"),
            chats = counted(cause.sessions, "group", "groups")
        ),
    };
    let mut facts = vec![reach];
    if let (Some(file), Some(line)) = (&cause.finding.file, cause.finding.line) {
        facts.push(text!("{file}:{line}", file = file, line = line));
    }
    if let Some(time) = cause.appeared_at {
        facts.push(tr!(
            "first recorded {time}",
            "首次出现于 {time}",
            time = clock_time(time, &overview.period.zone)
        ));
    }
    if let Some(worst) = &cause.worst {
        facts.push(tr!("worst turn {id}", "最严重的一轮 {id}", id = short_id(&worst.turn_id)));
    }
    facts.push(Text::own(cause.finding.topic.name()));
    line(Tone::Dim, Text::join(facts, " · "))
}

pub fn fix_of(cause: &Cause, overview: &OverviewReport, context: RenderContext) -> Doc {
    if let Fix::AlreadyMade = cause.fix {
        return vec![line(Tone::Good, text!("✓ {words}", words = already_fixed()))];
    }
    let finding = &cause.finding;
    let mut doc = Doc::from_iter(
        finding.fix.as_ref().map(|fix| line(Tone::Plain, text!("→ {fix}", fix = fix))),
    );
    if let Some(snippet) =
        finding.snippet.as_ref().filter(|_| !cause.edit.as_ref().is_some_and(Edit::is_of_config))
    {
        doc.extend(indented(snippet, context.presenter));
    }
    if let Fix::Tried(difference) = &cause.fix {
        let saved = if difference.is_priced() {
            estimate(Cost::of(Some(-difference.change())), &overview.pricing)
        } else {
            text!("{n} tokens", n = -difference.change() as usize)
        };
        let trial = tr!(
            "tried on the period's turns with today's files, it would save {saved}",
            "用现在的文件重放这段时间的轮次，可节省 {saved}",
            saved = saved
        );
        doc.push(line(Tone::Good, Text::join([trial].into_iter().chain(losses(difference)), "; ")));
        doc.extend(wider_reach(cause, difference, overview).map(|words| line(Tone::Dim, words)));
    }
    doc
}

/// Why a tried fix saves more than its cause has cost.
fn wider_reach(cause: &Cause, trial: &Difference, overview: &OverviewReport) -> Option<Text> {
    let cost =
        if trial.is_priced() { cause.current.cost.known() } else { cause.current.tokens as f64 };
    if -trial.change() <= cost * CLEARLY_MORE {
        return None;
    }
    let mut reasons = Vec::new();
    if cause.appeared_at.is_some_and(|time| overview.period.holds(time)) {
        reasons.push(tr!(
            "the section was added during the period, and the trial has it from the start",
            "这一节是在这段时间中途加入的，而重放从头就带着它"
        ));
    }
    let reached = trial.lost.iter().map(|part| part.chats.len()).max().unwrap_or(0);
    if reached > cause.sessions {
        reasons.push(tr!(
            "the fix also reaches {chats} in which it was not counted as this cause",
            "修复还会影响另外 {chats} 个没有计入这个原因的聊天",
            chats = counted(reached - cause.sessions, "chat", "chats")
        ));
    }
    (!reasons.is_empty()).then(|| {
        tr!(
            "That is more than it cost: {reasons}.",
            "这比它花掉的多：{reasons}。",
            reasons = Text::join(reasons, "; ")
        )
    })
}
