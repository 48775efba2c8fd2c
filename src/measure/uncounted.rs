//! Billed calls that have no row, and so make a period's total a lower bound.

use super::{Period, Traffic, Work};
use crate::model::UncountedFeature;
use crate::text::{Text, counted, tr};
use std::collections::BTreeSet;

/// A capture of a schedule's run starts within this time of the audit's.
const RUN_START_MS: i64 = 60_000;

/// A sentence for each kind of call that the rows lack.
pub fn uncounted(work: &Work, traffic: &Traffic, period: &Period) -> Vec<Text> {
    let snapshot = &traffic.snapshot;
    let mut features = BTreeSet::from_iter(snapshot.workspace.config.uncounted.iter().copied());
    features
        .extend(snapshot.catalogs.iter().take(1).flat_map(|catalog| catalog.uncounted_features()));
    let mut reasons: Vec<Text> = features.into_iter().map(reason).collect();
    reasons.extend(
        work.bot.export.as_ref().and_then(|export| export.lacks(period.since, period.until)),
    );
    // A release that writes traces has its summaries and schedules in them.
    let is_logged =
        traffic.billed.iter().any(|row| row.session.is_none() && period.holds(row.turn.started_at));
    if !is_logged && !snapshot.recorded.turns.iter().any(|turn| turn.is_traced) {
        reasons.extend(summaries(traffic, period));
        reasons.extend(schedules(work, traffic, period).filter(|_| !traffic.is_partial));
    }
    reasons
}

fn reason(feature: UncountedFeature) -> Text {
    match feature {
        UncountedFeature::Judge => tr!(
            "the interjection judge leaves no count when a newer message overtakes it, and Zhin keeps the others for 14 days",
            "插话判断被更新的消息打断时不留计数，其余的计数 Zhin 默认只保留 14 天"
        ),
        UncountedFeature::Decisions => {
            tr!("decision models are on, and leave no count", "已启用决策模型，它们不留计数")
        }
        UncountedFeature::Images => {
            tr!("image generation is set up, and leaves no count", "已配置图片生成，它不留计数")
        }
        UncountedFeature::Embeddings => {
            tr!("embeddings are set up, and leave no count", "已配置向量嵌入，它不留计数")
        }
        UncountedFeature::Speech => {
            tr!("speech is set up, and leaves no count", "已配置语音，它不留计数")
        }
    }
}

fn summaries(traffic: &Traffic, period: &Period) -> Option<Text> {
    let mut missing = 0;
    for conversation in traffic.sessions.iter().map(|session| &session.conversation) {
        let stored = conversation
            .session
            .summaries
            .iter()
            .filter(|summary| period.holds(summary.created_at));
        let captured = conversation
            .turns
            .iter()
            .filter(|turn| turn.is_side_call() && period.holds(turn.started_at));
        missing += stored.count().saturating_sub(captured.count());
    }
    (missing > 0).then(|| {
        tr!(
            "a model wrote {n}, whose calls only `tap` can count",
            "模型写过 {n} 份摘要，这些调用只有 `tap` 能计数",
            n = counted(missing, "summary", "summaries")
        )
    })
}

fn schedules(work: &Work, traffic: &Traffic, period: &Period) -> Option<Text> {
    let mut runs = match work.bot.scheduled_runs() {
        Ok(runs) => runs,
        Err(failure) => return Some(failure),
    };
    let captured = traffic.snapshot.recorded.turns.iter().filter(|turn| turn.is_scheduled);
    let mut starts: BTreeSet<(i64, &str)> =
        captured.map(|turn| (turn.started_at, turn.id.as_str())).collect();
    runs.retain(|run| {
        let own = starts.range((run.at, "")..(run.at + RUN_START_MS, "")).next().copied();
        period.holds(run.at) && run.input > 0 && !own.is_some_and(|own| starts.remove(&own))
    });
    (!runs.is_empty()).then(|| {
        tr!(
            "{n} took {tokens} input tokens by data/schedule-audit.jsonl, which names no model; `tap` can count them",
            "据 data/schedule-audit.jsonl，有 {n} 次定时任务用了 {tokens} 个输入 tokens，但其中没有模型名；`tap` 可以计入它们",
            n = counted(runs.len(), "scheduled run", "scheduled runs"),
            tokens = runs.iter().map(|run| run.input).sum::<usize>()
        )
    })
}
