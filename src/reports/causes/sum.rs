//! Judging each turn of a period, and adding the findings up by cause.

use crate::advice::{BotFacts, Edit, Judgement, Precision, judge};
use crate::analysis::{Finding, Inspector, Topic};
use crate::measure::{
    CallRow, Difference, Half, Period, Tally, Traffic, by_turn, digest, place_of,
};
use crate::model::{Cancelled, Cost, Scene, Segment, TurnPlace};
use crate::reports::Work;
use crate::text::{Text, tr};
use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

pub struct TurnFindings {
    place: TurnPlace,
    session_key: String,
    pub started_at: i64,
    scene: Scene,
    is_nested: bool,
    pub is_recorded: bool,
    pub is_complete: bool,
    /// The digests of the ids of its bootstrap files' sections.
    sections: HashSet<u64>,
    findings: Vec<(Finding, Option<Edit>)>,
}

/// An estimate of what a cause has cost. For a broken cache, the tokens are those that missed it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Saving {
    pub turns: usize,
    pub tokens: usize,
    pub cost: Cost,
}

impl Saving {
    fn of(finding: &Finding) -> Self {
        Self { turns: 1, tokens: finding.tokens.unwrap_or(0), cost: Cost::of(finding.cost) }
    }

    pub fn dearer_first(&self, other: &Self) -> Ordering {
        other.cost.known().total_cmp(&self.cost.known()).then(other.tokens.cmp(&self.tokens))
    }
}

/// How the saving of a cause's fix is known.
pub enum Fix {
    /// It is not mechanical, so its saving is counted on what was sent.
    Counted,
    /// The period's turns under today's files, without it and with it.
    Tried(Box<Difference>),
    AlreadyMade,
}

/// One finding, added up over a period's turns.
pub struct Cause {
    /// That of its worst turn, in words that hold for all.
    pub finding: Finding,
    pub edit: Option<Edit>,
    pub fix: Fix,
    /// `None` for calls outside any turn.
    pub worst: Option<TurnPlace>,
    pub current: Saving,
    pub previous: Saving,
    pub sessions: usize,
    pub is_of_a_section: bool,
    /// For a section that earlier recordings lack: the first that has it.
    pub appeared_at: Option<i64>,
    pub is_minor: bool,
}

/// One turn's share of a cause.
struct Occurrence<'a> {
    place: &'a TurnPlace,
    session_key: &'a str,
    started_at: i64,
    saving: Saving,
}

/// By time.
pub fn judge_all(
    work: &Work,
    traffic: &Traffic,
    period: &Period,
) -> Result<Vec<TurnFindings>, Cancelled> {
    let inspectors: Vec<Inspector> =
        traffic.sessions.iter().map(|session| work.scenario.inspector(session)).collect();
    let mut turns = Vec::new();
    for inspector in &inspectors {
        for (place, turn) in inspector.conversation().past_turns() {
            let is_known =
                turn.replies > 0 || turn.recorded_calls().iter().any(|call| call.has_body());
            if is_known && !turn.is_side_call() && period.half_of(turn.started_at).is_some() {
                turns.push((inspector, place));
            }
        }
    }
    let bot = BotFacts::new(work);
    let mut judged = work.each_with_progress(&turns, |&(inspector, turn)| {
        let Judgement { advice, calls, last, .. } =
            judge(inspector, turn, &bot, Precision::Summing)?;
        let sections = last
            .blocks
            .iter()
            .filter(|block| block.segment == Segment::Bootstrap && block.is_sent());
        Ok(TurnFindings {
            place: place_of(inspector.conversation(), turn),
            session_key: calls[0].turn.session_key.clone(),
            started_at: calls[0].turn.started_at,
            scene: last.scene,
            is_nested: !calls[0].is_step,
            is_recorded: last.is_recorded(),
            is_complete: calls.iter().flat_map(|call| &call.size).all(|size| size.is_complete),
            sections: sections.map(|block| digest(&block.id)).collect(),
            findings: advice
                .into_iter()
                .map(|advice| (advice.finding, advice.remedy.edit))
                .collect(),
        })
    })?;
    judged.sort_by_key(|turn| turn.started_at);
    Ok(judged)
}

pub fn by_cause(turns: &[TurnFindings], period: &Period) -> Vec<Cause> {
    let mut places: HashMap<(Topic, Option<&Text>), usize> = HashMap::new();
    let mut groups: Vec<Vec<(&TurnFindings, &Finding, &Option<Edit>)>> = Vec::new();
    for turn in turns {
        for (finding, edit) in turn.findings.iter().filter(|(finding, _)| finding.tokens.is_some())
        {
            let place =
                *places.entry((finding.topic, finding.subject.as_ref())).or_insert(groups.len());
            if place == groups.len() {
                groups.push(Vec::new());
            }
            groups[place].push((turn, finding, edit));
        }
    }
    let mut causes = Vec::new();
    for group in groups {
        let current = group.iter().filter(|(turn, ..)| period.holds(turn.started_at));
        let worst =
            current.min_by(|(_, a, _), (_, b, _)| Saving::of(a).dearer_first(&Saving::of(b)));
        let Some(&(worst, finding, edit)) = worst else { continue };
        let occurrences = group.iter().map(|(turn, finding, _)| Occurrence {
            place: &turn.place,
            session_key: &turn.session_key,
            started_at: turn.started_at,
            saving: Saving::of(finding),
        });
        let general = Finding { message: super::view::title(finding), ..finding.clone() };
        let Some(mut cause) = Cause::of(general, occurrences.collect(), period) else { continue };
        cause.edit.clone_from(edit);
        if let Some(section) =
            finding.block.as_ref().map(digest).filter(|id| worst.sections.contains(id))
        {
            cause.is_of_a_section = true;
            cause.appeared_at = first_recorded(section, worst.scene, turns);
        }
        causes.push(cause);
    }
    causes
}

/// The first recording of a scene that has a section, if an earlier one lacks it.
fn first_recorded(section: u64, scene: Scene, turns: &[TurnFindings]) -> Option<i64> {
    let recorded =
        turns.iter().filter(|turn| turn.is_recorded && !turn.is_nested && turn.scene == scene);
    let (earlier, first) =
        recorded.enumerate().find(|(_, turn)| turn.sections.contains(&section))?;
    (earlier > 0).then_some(first.started_at)
}

impl Cause {
    /// `None` if the period itself has no occurrence.
    fn of(finding: Finding, occurrences: Vec<Occurrence>, period: &Period) -> Option<Self> {
        let in_half = |half: Half| {
            occurrences.iter().filter(move |each| period.half_of(each.started_at) == Some(half))
        };
        let sum = |half: Half| Saving {
            turns: in_half(half).map(|each| &each.place.turn_id).collect::<HashSet<_>>().len(),
            tokens: in_half(half).map(|each| each.saving.tokens).sum(),
            cost: in_half(half).map(|each| each.saving.cost).sum(),
        };
        let worst = in_half(Half::Current).min_by(|a, b| a.saving.dearer_first(&b.saving))?;
        Some(Self {
            worst: Some(worst.place.clone()),
            current: sum(Half::Current),
            previous: sum(Half::Previous),
            sessions: in_half(Half::Current)
                .map(|each| each.session_key)
                .collect::<HashSet<_>>()
                .len(),
            edit: None,
            fix: Fix::Counted,
            is_of_a_section: false,
            appeared_at: None,
            is_minor: false,
            finding,
        })
    }

    /// From the same calls as they are and as they would be without it. `None` unless that saves something.
    pub fn between(
        finding: Finding,
        rows: &[CallRow],
        mended: &[CallRow],
        period: &Period,
    ) -> Option<Self> {
        let mut occurrences = Vec::new();
        for (before, after) in by_turn(rows).zip(by_turn(mended)) {
            let turn = &before[0].turn;
            let [then, now] = [before, after].map(Tally::of);
            let Some(place) = turn
                .place
                .as_ref()
                .filter(|_| (then.input, then.cached) != (now.input, now.cached))
            else {
                continue;
            };
            let tokens = then
                .input
                .saturating_sub(now.input)
                .max(then.uncached().saturating_sub(now.uncached()));
            let cost =
                Cost::of(then.cost.amount().zip(now.cost.amount()).map(|(then, now)| then - now));
            let saving = Saving { turns: 1, tokens, cost };
            occurrences.push(Occurrence {
                place,
                session_key: &turn.session_key,
                started_at: turn.started_at,
                saving,
            });
        }
        let cause = Self::of(finding, occurrences, period)?;
        cause
            .current
            .cost
            .amount()
            .map_or(cause.current.tokens > 0, |cost| cost > 0.0)
            .then_some(cause)
    }

    /// All that the interjection judge cost. It has no turns, so each of its calls counts as one.
    pub fn of_judge(rows: &[CallRow], period: &Period) -> Option<Self> {
        let in_half = |half: Half| {
            rows.iter().filter(move |row| {
                row.turn.is_judgment && period.half_of(row.turn.started_at) == Some(half)
            })
        };
        let sum = |half: Half| {
            let tally = Tally::of(in_half(half));
            Saving { turns: tally.calls, tokens: tally.input, cost: tally.cost }
        };
        let current = sum(Half::Current);
        let message = tr!(
            "a model is asked again and again whether to speak in groups",
            "模型被反复询问是否要在群里插话"
        );
        let fix = tr!(
            "give purposes.ambient a small model in the Console, or send `feature disable ambient` in a group that needs none; or raise judgeIntervalMs or shorten conversations under ai.trigger.ambient, and restart the bot",
            "请在控制台为 purposes.ambient 换一个小模型，或在不需要插话的群里发送 `feature disable ambient`；也可以在 ai.trigger.ambient 下调大 judgeIntervalMs 或精简 conversations，然后重启机器人"
        );
        (current.turns > 0).then(|| Self {
            finding: Finding::new(Topic::InterjectionJudge, message, fix),
            edit: None,
            fix: Fix::Counted,
            worst: None,
            previous: sum(Half::Previous),
            sessions: in_half(Half::Current)
                .map(|row| &row.turn.session_key)
                .collect::<HashSet<_>>()
                .len(),
            is_of_a_section: false,
            appeared_at: None,
            is_minor: false,
            current,
        })
    }

    /// It is worth mending, and not mended yet.
    pub fn is_open(&self) -> bool {
        !self.is_minor && !matches!(self.fix, Fix::AlreadyMade)
    }
}
