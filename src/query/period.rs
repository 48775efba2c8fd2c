//! Queries that add up every chat over a period.

use super::Failure;
use super::open::best_fits;
use crate::analysis::budgets::{self, SceneBudgets};
use crate::analysis::causes::{self, Causes};
use crate::analysis::overview::{self, Overview};
use crate::analysis::prices::Pricing;
use crate::analysis::span::Span;
use crate::analysis::spending::{self, SpentTurn};
use crate::analysis::why::Surroundings;
use crate::analysis::{Inspector, SourceChoice, Tokenizer};
use crate::bot::naming::session_entry;
use crate::bot::{Bot, Progress, Session, Sweep};
use crate::model::{Cancel, Cancelled, Diagnostic, SessionDigest, SessionEntry};
use crate::rebuild::{Projector, TurnRef, WhatIf};
use crate::text::{Text, tr};
use rayon::prelude::*;
use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

pub struct PeriodQuery {
    pub span: Span,
    /// Part of a key, a name or a scene.
    pub filter: Option<String>,
    pub order: overview::ChatOrder,
    pub what_if: WhatIf,
    pub tokenizer: Arc<Tokenizer>,
    pub progress: Progress,
}

pub struct OverviewReport {
    pub overview: Overview,
    pub order: overview::ChatOrder,
    /// It was asked for some chats only.
    pub is_filtered: bool,
    pub failures: Vec<Diagnostic>,
}

pub struct BudgetsReport {
    pub scenes: Vec<SceneBudgets>,
    pub pricing: Pricing,
    /// The config for the recommended budgets, if it differs from the one in use.
    pub config: Option<Text>,
    pub failures: Vec<Diagnostic>,
}

pub(super) fn keys_of(bot: &Bot, filter: Option<&str>) -> Result<Option<HashSet<String>>, Text> {
    let Some(filter) = filter else { return Ok(None) };
    let entries = bot.entries().0;
    let fitting = best_fits(entries.clone(), filter);
    if fitting.is_empty() {
        return Err(tr!(
            "no session matches \"{name}\"; `zhin-inspect sessions` lists them",
            "没有与“{name}”匹配的会话；`zhin-inspect sessions` 可列出所有会话",
            name = filter
        ));
    }
    Ok(Some(fitting.into_iter().map(|entry| entry.info.key).collect()))
}

/// Named by whoever spoke last.
pub fn entry_of(projector: &Projector) -> SessionEntry {
    let conversation = &projector.conversation;
    let speaker = conversation.turns.iter().rev().find_map(|turn| conversation.speaker(turn));
    let digest = SessionDigest { rows: conversation.session.rows.len(), speaker: speaker.cloned() };
    session_entry(
        &conversation.session.info,
        &digest,
        &conversation.recorded,
        &projector.workspace().config,
    )
}

/// The overview, and what `work` makes of each session on the way.
fn with_overview<T: Send>(
    bot: &Bot,
    query: &PeriodQuery,
    cancel: &Cancel,
    work: impl Fn(Projector) -> Result<T, Cancelled> + Sync,
) -> Result<(OverviewReport, Vec<T>), Failure> {
    let snapshot = bot.snapshot(&Session::default());
    let pricing = Pricing::of(&snapshot);

    let keys = keys_of(bot, query.filter.as_deref())?;
    let sweep = Sweep {
        since: query.span.previous_since,
        keys: keys.as_ref(),
        progress: &query.progress,
        cancel,
    };
    let (sessions, mut failures) = sweep.run(bot, |snapshot| {
        let projector = Projector::new(snapshot);
        Ok((entry_of(&projector), spending::turns_of(&projector, &query.span), work(projector)?))
    })?;
    let mut entries = Vec::new();
    let mut turns: Vec<SpentTurn> = Vec::new();
    let mut results = Vec::new();
    for (entry, spent, result) in sessions {
        entries.push(entry);
        turns.extend(spent);
        results.push(result);
    }
    let mut logged = bot.logged_turns(query.span.previous_since).unwrap_or_else(|error| {
        failures.push(Diagnostic::error(error));
        Vec::new()
    });
    logged.retain(|turn| sweep.wants(&turn.session.key));
    let mut named: HashSet<String> = entries.iter().map(|entry| entry.info.key.clone()).collect();
    for turn in logged.iter().filter(|turn| named.insert(turn.session.key.clone())) {
        let info = bot.choose(Some(&turn.session.key)).unwrap_or(&turn.session);
        entries.push(session_entry(
            info,
            &SessionDigest::default(),
            &bot.recorded,
            &bot.workspace.config,
        ));
    }
    let last_active = bot.sessions.iter().map(|info| info.updated_at).max();
    let overview = overview::overview(
        spending::join(turns, &logged, &snapshot),
        entries,
        query.span.clone(),
        pricing,
        last_active,
    );
    Ok((
        OverviewReport { overview, order: query.order, is_filtered: keys.is_some(), failures },
        results,
    ))
}

pub(super) fn overview(
    bot: &Bot,
    query: &PeriodQuery,
    cancel: &Cancel,
) -> Result<OverviewReport, Failure> {
    Ok(with_overview(bot, query, cancel, |_| Ok(()))?.0)
}

pub(super) fn causes(
    bot: &Bot,
    query: &PeriodQuery,
    cancel: &Cancel,
) -> Result<(OverviewReport, Causes), Failure> {
    let counts = LazyLock::new(|| bot.tool_counts());
    let (report, judged) = with_overview(bot, query, cancel, |projector| {
        let inspector = Inspector {
            source: SourceChoice::Recorded,
            ..Inspector::new(projector, query.tokenizer.clone(), query.what_if.baseline())
        };
        let in_period = inspector.conversation().past_turns().filter(|(_, turn)| {
            query.span.half_of(turn.started_at).is_some() && !turn.is_side_call()
        });
        let is_known = |turn: &crate::zhin::turns::Turn| {
            turn.replies > 0 || turn.recorded_calls().iter().any(|call| call.has_body())
        };
        let turns: Vec<(TurnRef, i64)> = in_period
            .filter(|(_, turn)| is_known(turn))
            .map(|(turn_ref, turn)| (turn_ref, turn.started_at))
            .collect();
        let judge = |(turn, started_at): (TurnRef, i64)| {
            causes::judge_turn(
                &inspector,
                turn,
                started_at,
                Surroundings { tool_counts: &|| counts.as_ref(), cancel },
            )
        };
        turns.into_par_iter().map(judge).collect::<Result<Vec<_>, _>>()
    })?;
    Ok((report, causes::sum(judged.into_iter().flatten().collect(), &query.span)))
}

pub(super) fn budgets(
    bot: &Bot,
    query: &PeriodQuery,
    cancel: &Cancel,
) -> Result<BudgetsReport, Failure> {
    let keys = keys_of(bot, query.filter.as_deref())?;
    let sweep =
        Sweep { since: query.span.since, keys: keys.as_ref(), progress: &query.progress, cancel };
    let what_if = WhatIf { window: None, draft: None, ..query.what_if.clone() };
    let (sessions, failures) = sweep.run(bot, |snapshot| {
        budgets::replay_session(
            &Inspector::new(Projector::new(snapshot), Arc::default(), what_if.clone()),
            &query.span,
            cancel,
        )
    })?;
    let config = &bot.workspace.config;
    let scenes = budgets::by_scene(sessions.into_iter().flatten().collect(), config);
    Ok(BudgetsReport {
        config: budgets::config_for(&scenes, config),
        scenes,
        pricing: Pricing::of(&bot.snapshot(&Session::default())),
        failures,
    })
}
