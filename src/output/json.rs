//! The JSON that we publish. Its fields are a contract, so each is spelt out here.

use super::conceal::{conceal_blocks, conceal_id, conceal_text, conceal_value};
use crate::analysis::audit::{Audit, AuditedCall};
use crate::analysis::diff::Diff;
use crate::analysis::ledger::Ledger;
use crate::analysis::matrix::{Matrix, SectionChange};
use crate::analysis::replay::{Observed, Outcome, Replay};
use crate::analysis::timeline::{Bar, Gap, Timeline};
use crate::analysis::why::Why;
use crate::analysis::{Finding, Inspection, Inspector, Tokenizer, Verdict};
use crate::js;
use crate::model::{
    Block, Mark, Message, Origin, ProviderCount, Scene, Segment, SessionEntry, present,
};
use crate::project::{Recorded, Request};
use crate::recording::RawBody;
use crate::say::{Text, shown};
use crate::zhin::prompt::bootstrap::CAP;
use crate::zhin::release::{Detected, Switch};
use serde_json::{Value, json};

/// Indented, with the control characters escaped that `JSON.stringify` leaves raw.
pub fn text(value: &Value) -> String {
    let text = js::pretty(value);
    let is_raw_control = |c: char| matches!(c, '\u{7f}'..='\u{9f}');
    if !text.contains(is_raw_control) {
        return text;
    }
    text.chars()
        .map(|c| if is_raw_control(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() })
        .collect()
}

fn all_shown(titles: &[String]) -> Vec<Text> {
    titles.iter().map(shown).collect()
}

fn segments(segments: [(Segment, usize); 11]) -> Value {
    Value::Object(
        segments
            .into_iter()
            .map(|(segment, tokens)| (segment.name().into(), tokens.into()))
            .collect(),
    )
}

fn provider(count: Option<ProviderCount>) -> Value {
    count
        .map(|count| json!({"input": count.input, "cached": count.cached, "output": count.output}))
        .into()
}

pub fn sessions(entries: &[SessionEntry]) -> Value {
    let entry = |SessionEntry { info, name, scene, rows, .. }: &SessionEntry| {
        let status = if ["active", "archived", "traced"].contains(&info.status.as_str()) {
            Text::own(&info.status)
        } else {
            shown(&info.status)
        };
        json!({
            "session_key": shown(&info.key), "session_id": info.id.as_ref().map(shown), "status": status,
            "name": name, "scene": scene.name(), "messages": rows, "updated_at": info.updated_at,
        })
    };
    json!({"version": 1, "sessions": entries.iter().map(entry).collect::<Value>()})
}

fn origin(origin: &Origin) -> Value {
    match origin {
        Origin::File { path, line } => json!({"kind": "file", "file": shown(path), "line": line}),
        Origin::Row(id) => json!({"kind": "row", "row": id}),
        Origin::Recording { turn_id, call, capture: Some(place) } => {
            json!({"kind": "capture", "turn_id": conceal_id(turn_id), "call": call, "file": shown(&place.file), "line": place.line})
        }
        Origin::Recording { turn_id, call, capture: None } => {
            json!({"kind": "trace", "turn_id": shown(turn_id), "call": call})
        }
        Origin::Summary => json!({"kind": "summary"}),
        Origin::Draft => json!({"kind": "draft"}),
        Origin::Zhin => json!({"kind": "zhin"}),
    }
}

fn block(block: &Block) -> Value {
    let mark = |mark: &Mark| {
        let target = mark.target.as_ref().map(origin);
        present(
            json!({"kind": mark.kind.name_and_sign().0, "label": mark.label, "tokens": mark.tokens, "target": target, "help": mark.help}),
        )
    };
    json!({
        "id": conceal_id(&block.id), "segment": block.segment.name(), "title": block.full_title(), "tokens": block.tokens,
        "known": block.known.name(), "origin": origin(&block.origin), "marks": block.marks.iter().map(mark).collect::<Value>(),
    })
}

fn call(request: &Request) -> Value {
    json!({
        "source": if request.is_recorded() { "recorded" } else { "projected" },
        "session_key": request.session_key.as_ref().map(shown), "turn_id": conceal_id(&request.turn_id),
        "call": request.at.call, "scene": request.scene.name(), "rules": rules(request.release),
    })
}

fn rules(release: Detected) -> Value {
    json!({"name": release.rules.name, "evidence": release.evidence(), "what_if": release.is_what_if()})
}

fn verdict(verdict: &Verdict) -> Value {
    match verdict {
        Verdict::Match => json!({"status": verdict.status()}),
        Verdict::Differs(difference) => {
            json!({"status": verdict.status(), "part": difference.part.name(), "cause": difference.cause})
        }
        Verdict::Unavailable(reason) => json!({"status": verdict.status(), "reason": reason}),
    }
}

pub fn verify(audit: &Audit) -> Value {
    let call = |call: &AuditedCall| {
        let capture = call
            .capture
            .as_ref()
            .map(|place| json!({"file": shown(&place.file), "line": place.line}));
        let identity = json!({
            "session_key": call.session_key.as_ref().map(shown), "turn_id": call.turn_id.as_deref().map(conceal_id),
            "call": call.turn_id.as_ref().map(|_| call.call), "attempt": call.attempt, "time": call.sent_at,
            "select": call.selector.as_deref().map(conceal_id), "capture": capture, "rules": call.rules.map(|rules| rules.name),
        });
        merged([identity, verdict(&call.verdict)])
    };
    let outcomes = audit.outcomes();
    let summary = outcomes
        .iter()
        .map(|outcome| merged([verdict(outcome.verdict), json!({"calls": outcome.count})]));
    json!({"version": 1, "calls": audit.calls.iter().map(call).collect::<Value>(), "summary": summary.collect::<Value>()})
}

pub fn check(found: &[Finding], release: Detected) -> Value {
    merged([findings(found), json!({"rules": rules(release)})])
}

/// `"version": 1`, then the fields of each part.
fn versioned<const N: usize>(parts: [Value; N]) -> Value {
    merged([json!({"version": 1}), merged(parts)])
}

fn merged<const N: usize>(parts: [Value; N]) -> Value {
    let fields = parts
        .into_iter()
        .filter_map(|part| if let Value::Object(fields) = part { Some(fields) } else { None })
        .flatten();
    Value::Object(fields.collect())
}

pub fn show(
    Inspection { request, verdict: verified, .. }: &Inspection,
    tokenizer: &Tokenizer,
) -> Value {
    let mut concealed = request.clone();
    conceal_blocks(&mut concealed);
    let body = match &request.recorded {
        Some(Recorded { raw: RawBody::SdkInput(json), .. }) => (**json).clone(),
        _ => request.body.to_json(),
    };
    let attempt = request.recorded.as_ref().and_then(|recorded| {
        let status = recorded.exchange.as_ref()?.status;
        Some(json!({"number": recorded.attempt, "of": recorded.attempts, "status": status}))
    });
    let messages = (!request.is_recorded())
        .then(|| conceal_value(&request.messages.iter().map(Message::to_json).collect()));
    let history = &request.history;

    let sizes = json!({
        "blocks": concealed.blocks.iter().map(block).collect::<Value>(),
        "tokens": {
            "tokenizer": tokenizer.name, "total": request.total(), "segments": segments(request.segments()),
            "at_least": !request.is_complete(), "provider": provider(request.provider),
        },
        "history": {
            "budget": history.budget, "tokens": history.cost.unwrap_or_else(|| request.tokens_where(|block| block.segment == Segment::History)),
            "first_row": history.first_row, "dropped": history.dropped, "start": <&str>::from(history.start_from),
        },
        "bootstrap": {"text": conceal_text(&request.bootstrap_text), "skipped": all_shown(&request.skipped)},
        "time_zone": {"name": shown(&request.zone.name), "from": <&str>::from(request.zone.from)},
        "verified": verdict(verified),
    });
    versioned([
        call(request),
        present(json!({"request": conceal_value(&body), "messages": messages, "attempt": attempt})),
        sizes,
    ])
}

fn findings(findings: &[Finding]) -> Value {
    let finding = |finding: &Finding| {
        present(json!({
            "rule": finding.rule, "severity": finding.severity.map(|severity| severity.name()), "message": finding.message,
            "file": finding.file.as_ref().map(shown), "line": finding.line, "tokens": finding.tokens,
            "tokens_per_call": finding.tokens_per_call, "effect": finding.effect, "fix": finding.fix, "suggestion": finding.snippet,
            "call": finding.call, "block": finding.block.as_deref().map(conceal_id),
        }))
    };
    json!({"version": 1, "findings": findings.iter().map(finding).collect::<Value>()})
}

pub fn why(why: &Why, ledger: &Ledger, tokenizer: &Tokenizer) -> Value {
    let removed = Value::Object(
        Switch::ALL
            .iter()
            .zip(ledger.removed)
            .map(|(rule, tokens)| (rule.name().into(), tokens.into()))
            .collect(),
    );
    let totals = json!({
        "tokenizer": tokenizer.name, "call_tokens": why.totals, "at_least": !why.is_complete,
        "ledger": {"stored": ledger.stored, "removed": removed, "sent": ledger.sent},
        "healthy": why.is_healthy(), "unknown_tokens": why.largest.unknown_tokens(),
        "upgrade": why.upgrade.as_ref().map(|upgrade| json!({"rules": upgrade.rules.name, "saves": upgrade.before as i64 - upgrade.after as i64})),
    });
    versioned([call(&why.largest), findings(&why.findings), totals])
}

pub fn diff(diff: &Diff, tokenizer: &Tokenizer) -> Value {
    let first_change = diff.first_change.as_ref().and_then(|change| {
        let block = diff.after.blocks.iter().find(|block| block.id == change.block)?;
        Some(json!({"block": conceal_id(&block.id), "offset": js::units(&block.text[..change.byte])}))
    });
    let changes = diff.block_changes().into_iter().filter_map(|change| {
        let (before, after) = diff.blocks_of(change);
        let (id, segment) = after.or(before).map(|block| (conceal_id(&block.id), block.segment.name()))?;
        Some(json!({"id": id, "segment": segment, "tokens_before": before.map(|block| block.tokens), "tokens_after": after.map(|block| block.tokens)}))
    });
    let result = json!({
        "against": diff.before.as_ref().map(call), "cause": diff.cause.name(), "tokenizer": tokenizer.name,
        "shared_tokens": diff.shared_tokens, "changed_tokens": diff.changed_tokens, "first_change": first_change,
        "provider": provider(diff.after.provider), "blocks": changes.collect::<Value>(),
    });
    versioned([call(&diff.after), result])
}

pub fn timeline(timeline: &Timeline, inspector: &Inspector) -> Value {
    let turns = &inspector.conversation().turns;
    let bar = |bar: &Bar| {
        let events = bar.events.iter().map(|event| json!({"at_ms": event.at_ms, "kind": event.shown_kind(), "detail": shown(&event.detail)}));
        json!({
            "turn_id": conceal_id(&turns[bar.at.turn].id), "call": bar.at.call, "started_at": turns[bar.at.turn].started_at,
            "parent": turns[bar.at.turn].record.as_ref().and_then(|trace| trace.parent.as_ref()).map(shown),
            "source": if bar.is_recorded { "recorded" } else { "projected" }, "tokens": bar.total, "at_least": !bar.is_complete,
            "segments": segments(bar.segments), "provider": provider(bar.provider), "estimated_tokens": bar.estimated,
            "window_moved": bar.window_moved, "attempts": bar.attempts, "tools": all_shown(&bar.tools), "events": events.collect::<Value>(),
        })
    };
    let gap = |gap: Option<Gap>| gap.map(|gap| json!({"median": gap.median, "calls": gap.calls}));
    json!({
        "version": 1, "session_key": shown(&inspector.conversation().session.info.key), "tokenizer": inspector.tokenizer.name,
        "calls": timeline.bars.iter().map(bar).collect::<Value>(), "left_out": timeline.left_out,
        "gap": {"tokens": gap(timeline.gap(|bar| Some(bar.total))), "estimated_tokens": gap(timeline.gap(|bar| bar.estimated))},
    })
}

pub fn replay(replay: &Replay) -> Value {
    let outcome = |outcome: &Outcome| {
        json!({
            "budget": outcome.budget, "p50": outcome.p50, "p90": outcome.p90, "history_share": outcome.history_share,
            "window_moves": outcome.window_moves, "shared_prefix": outcome.shared_prefix,
        })
    };
    let observed = |observed: &Observed| json!({"turns": observed.turns, "p50": observed.p50, "p90": observed.p90});
    json!({
        "version": 1, "scene": replay.scene.name(), "turns": replay.turns, "tokenizer": "zhin", "at_least": !replay.is_complete,
        "provider": replay.provider.as_ref().map(observed), "recorded": replay.recorded.as_ref().map(observed),
        "current": outcome(&replay.current), "chosen": replay.chosen.as_ref().map(outcome),
        "budgets": replay.by_budget.iter().map(outcome).collect::<Value>(), "config": replay.config_lines, "rules": rules(replay.release),
        "upgrade": replay.upgraded.as_ref().map(|(rules, upgraded)| merged([json!({"rules": rules.name}), outcome(upgraded)])),
    })
}

fn by_scene(value: impl Fn(usize) -> Value) -> Value {
    Value::Object(
        Scene::ALL
            .iter()
            .enumerate()
            .map(|(index, scene)| (scene.name().into(), value(index)))
            .collect(),
    )
}

pub fn scope(
    matrix: &Matrix,
    earlier: Option<&Matrix>,
    release: Detected,
    tokenizer: &Tokenizer,
) -> Value {
    let total = |scene: usize| {
        let total = &matrix.scenes[scene];
        json!({"text": conceal_text(&total.text), "skipped": all_shown(&total.skipped), "tokens": total.tokens})
    };
    let sections = matrix.rows.iter().map(|row| {
        json!({
            "file": shown(&row.file), "line": row.line, "level": row.level, "title": shown(&row.title),
            "scope": row.scope.as_ref().map(shown), "tokens": row.tokens, "scenes": by_scene(|scene| row.fates[scene].0.name().into()),
        })
    });
    let change = |change: &SectionChange| {
        let [before, after] =
            [change.before, change.after].map(|text| text.map(|text| tokenizer.count(text)));
        json!({"change": change.name(), "file": shown(&change.row.file), "title": shown(&change.row.title), "tokens_before": before, "tokens_after": after})
    };
    let against = earlier.map(|earlier| {
        by_scene(|scene| {
            let changes: Value = matrix.changes_since(earlier, scene).iter().map(change).collect();
            json!({"tokens_before": earlier.scenes[scene].tokens, "tokens_after": matrix.scenes[scene].tokens, "sections": changes})
        })
    });
    present(json!({
        "version": 1, "tokenizer": tokenizer.name, "scenes": by_scene(total), "sections": sections.collect::<Value>(),
        "cap": {"units": matrix.units, "limit": CAP}, "against": against, "rules": rules(release),
    }))
}
