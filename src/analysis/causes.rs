//! The findings of many turns, summed by cause.

use super::span::{Half, Span};
use super::spending::{TurnPlace, place_of};
use super::why::{Measure, Surroundings, judge};
use super::{Finding, Inspector, Topic};
use crate::model::{Area, BlockId, Cancelled, Cost, Scene};
use crate::rebuild::TurnRef;
use crate::text::Text;
use std::collections::{HashMap, HashSet};

pub struct JudgedTurn {
    place: TurnPlace,
    session_key: String,
    started_at: i64,
    scene: Scene,
    is_recorded: bool,
    is_complete: bool,
    system_blocks: HashSet<BlockId>,
    findings: Vec<Finding>,
}

/// The inspector should prefer recordings, since files change during a period.
pub fn judge_turn(
    inspector: &Inspector,
    turn: TurnRef,
    started_at: i64,
    surroundings: Surroundings,
) -> Result<JudgedTurn, Cancelled> {
    let why = judge(inspector, turn, surroundings, Measure::Summing)?;
    let conversation = inspector.conversation();
    Ok(JudgedTurn {
        place: place_of(conversation, turn),
        session_key: conversation.session.info.key.clone(),
        started_at,
        scene: why.last.scene,
        is_recorded: why.last.is_recorded(),
        is_complete: why.is_complete(),
        system_blocks: why
            .last
            .in_area(Area::System)
            .filter(|block| block.is_sent())
            .map(|block| block.id.clone())
            .collect(),
        findings: why.findings,
    })
}

/// An estimate of what mending a cause would have saved.
#[derive(Clone, Copy, Debug, Default)]
pub struct Saving {
    pub turns: usize,
    pub tokens: usize,
    pub cost: Cost,
}

#[derive(Clone, Debug)]
pub struct Cause {
    /// That of its worst turn.
    pub finding: Finding,
    pub worst: TurnPlace,
    pub current: Saving,
    pub previous: Saving,
    pub sessions: usize,
    /// For a text that earlier recordings lack: the first that has it.
    pub appeared_at: Option<i64>,
}

#[derive(Clone, Debug)]
pub struct Causes {
    /// The dearest first.
    pub causes: Vec<Cause>,
    /// The period's turns that were judged; of those, the ones without a recording, and the ones with unknown parts.
    pub turns: usize,
    pub unrecorded: usize,
    pub incomplete: usize,
}

type Occurrence<'a> = (&'a JudgedTurn, &'a Finding);

fn weight(cost: Cost, tokens: usize) -> (f64, usize) {
    (cost.known(), tokens)
}

fn heavier_first(a: (f64, usize), b: (f64, usize)) -> std::cmp::Ordering {
    b.0.total_cmp(&a.0).then(b.1.cmp(&a.1))
}

pub fn sum(mut turns: Vec<JudgedTurn>, span: &Span) -> Causes {
    turns.sort_by_key(|turn| turn.started_at);
    let mut by_cause: HashMap<(Topic, Option<&Text>), Vec<Occurrence>> = HashMap::new();
    for turn in &turns {
        for finding in turn.findings.iter().filter(|finding| finding.tokens.is_some()) {
            by_cause
                .entry((finding.topic, finding.subject.as_ref()))
                .or_default()
                .push((turn, finding));
        }
    }
    let mut causes: Vec<Cause> = by_cause
        .into_values()
        .filter_map(|occurrences| cause_of(occurrences, &turns, span))
        .collect();
    causes.sort_by(|a, b| {
        heavier_first(
            weight(a.current.cost, a.current.tokens),
            weight(b.current.cost, b.current.tokens),
        )
        .then(a.finding.line.cmp(&b.finding.line))
    });
    let current =
        || turns.iter().filter(|turn| span.half_of(turn.started_at) == Some(Half::Current));
    Causes {
        causes,
        turns: current().count(),
        unrecorded: current().filter(|turn| !turn.is_recorded).count(),
        incomplete: current().filter(|turn| !turn.is_complete).count(),
    }
}

/// The last recording that lacks a text of the system prompt, before any that has it.
fn absent_until(occurrences: &[Occurrence], turns: &[JudgedTurn]) -> Option<i64> {
    let (turn, finding) = occurrences.first()?;
    let block = finding.block.as_ref().filter(|block| turn.system_blocks.contains(block))?;
    let scenes: HashSet<Scene> = occurrences.iter().map(|(turn, _)| turn.scene).collect();
    let recorded = turns.iter().filter(|turn| {
        turn.is_recorded
            && scenes.contains(&turn.scene)
            && !turn.place.turn_id.contains(":subagent:")
    });
    Some(recorded.take_while(|turn| !turn.system_blocks.contains(block)).last()?.started_at)
}

fn cause_of(mut occurrences: Vec<Occurrence>, turns: &[JudgedTurn], span: &Span) -> Option<Cause> {
    let mut appeared_at = None;
    if let Some(absent_until) = absent_until(&occurrences, turns) {
        // Those turns have it only because they were projected from today's files.
        occurrences.retain(|(turn, _)| turn.started_at > absent_until);
        appeared_at =
            occurrences.iter().find(|(turn, _)| turn.is_recorded).map(|(turn, _)| turn.started_at);
    }
    let (current, previous): (Vec<Occurrence>, Vec<Occurrence>) = occurrences
        .into_iter()
        .partition(|(turn, _)| span.half_of(turn.started_at) == Some(Half::Current));
    let own_weight =
        |finding: &Finding| weight(Cost::of(finding.cost), finding.tokens.unwrap_or(0));
    let &(worst, finding) =
        current.iter().min_by(|(_, a), (_, b)| heavier_first(own_weight(a), own_weight(b)))?;
    let sessions: HashSet<&str> =
        current.iter().map(|(turn, _)| turn.session_key.as_str()).collect();
    Some(Cause {
        finding: finding.clone(),
        worst: worst.place.clone(),
        current: saving(&current),
        previous: saving(&previous),
        sessions: sessions.len(),
        appeared_at,
    })
}

fn saving(occurrences: &[Occurrence]) -> Saving {
    Saving {
        turns: occurrences.chunk_by(|(a, _), (b, _)| a.place == b.place).count(),
        tokens: occurrences.iter().filter_map(|(_, finding)| finding.tokens).sum(),
        cost: occurrences.iter().map(|(_, finding)| Cost::of(finding.cost)).sum(),
    }
}
