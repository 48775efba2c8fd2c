//! The JSON that we publish. Its fields are a contract, so each is spelt out here.

use super::conceal::{conceal_blocks, conceal_id, conceal_text, conceal_value};
use crate::analysis::diff::Diff;
use crate::analysis::ledger::Ledger;
use crate::analysis::matrix::{Matrix, SectionChange};
use crate::analysis::replay::{Observed, Outcome, Replay};
use crate::analysis::timeline::{Bar, Gap, Timeline};
use crate::analysis::why::Why;
use crate::analysis::{Finding, Inspection, Inspector, Tokenizer, Verdict};
use crate::js;
use crate::model::{
    Block, Mark, Message, Origin, ProviderCount, Request, Rule, Scene, Segment, SessionEntry,
};
use crate::project::prompt::bootstrap::CAP;
use crate::say::{Text, shown};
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

/// Leaves out the keys that do not apply.
pub fn present(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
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
        Origin::Trace { turn_id, call } => {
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
        "call": request.at.call, "scene": request.scene.name(),
    })
}

/// `"version": 1`, then the fields of each part.
fn versioned<const N: usize>(parts: [Value; N]) -> Value {
    let fields = parts
        .into_iter()
        .filter_map(|part| if let Value::Object(fields) = part { Some(fields) } else { None })
        .flatten();
    Value::Object([("version".into(), 1.into())].into_iter().chain(fields).collect())
}

pub fn show(Inspection { request, verdict, .. }: &Inspection, tokenizer: &Tokenizer) -> Value {
    let mut concealed = request.clone();
    conceal_blocks(&mut concealed);
    let body = request.recording.as_deref().cloned().unwrap_or_else(|| request.body.to_json());
    let messages = (!request.is_recorded())
        .then(|| conceal_value(&request.messages.iter().map(Message::to_json).collect()));
    let history = &request.history;
    let verified = match verdict {
        Verdict::Match => json!({"status": "match"}),
        Verdict::Differs(difference) => {
            json!({"status": "differs", "part": difference.part, "cause": difference.cause})
        }
        Verdict::Unavailable(reason) => json!({"status": "unavailable", "reason": reason}),
    };
    let sizes = json!({
        "blocks": concealed.blocks.iter().map(block).collect::<Value>(),
        "tokens": {
            "tokenizer": tokenizer.name, "total": request.total(), "segments": segments(request.segments()),
            "at_least": !request.is_complete(), "provider": provider(request.provider),
        },
        "history": {
            "budget": history.budget, "tokens": history.cost.unwrap_or_else(|| request.tokens_where(|block| block.segment == Segment::History)),
            "first_row": history.first_row, "dropped": history.dropped, "start": history.start_from,
        },
        "bootstrap": {"text": conceal_text(&request.bootstrap_text), "skipped": all_shown(&request.skipped)},
        "time_zone": {"name": shown(&request.zone.name), "from": request.zone.from},
        "verified": verified,
    });
    versioned([
        call(request),
        present(json!({"request": conceal_value(&body), "messages": messages})),
        sizes,
    ])
}

pub fn findings(findings: &[Finding]) -> Value {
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
        Rule::ALL
            .iter()
            .zip(ledger.removed)
            .map(|(rule, tokens)| (rule.name().into(), tokens.into()))
            .collect(),
    );
    let totals = json!({
        "tokenizer": tokenizer.name, "call_tokens": why.totals, "at_least": !why.is_complete,
        "ledger": {"stored": ledger.stored, "removed": removed, "sent": ledger.sent},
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
            "parent": turns[bar.at.turn].trace.as_ref().and_then(|trace| trace.parent.as_ref()).map(shown),
            "source": if bar.is_recorded { "recorded" } else { "projected" }, "tokens": bar.total, "at_least": !bar.is_complete,
            "segments": segments(bar.segments), "provider": provider(bar.provider), "estimated_tokens": bar.estimated,
            "window_moved": bar.window_moved, "tools": all_shown(&bar.tools), "events": events.collect::<Value>(),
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
        "budgets": replay.by_budget.iter().map(outcome).collect::<Value>(), "config": replay.config_lines,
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

pub fn scope(matrix: &Matrix, earlier: Option<&Matrix>, tokenizer: &Tokenizer) -> Value {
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
        "cap": {"units": matrix.units, "limit": CAP}, "against": against,
    }))
}
