//! Trying another scene, budget, release or source on the call on view. A refusal says why not.

use super::selection::Selection;
use crate::measure::SourceChoice;
use crate::model::{Bound, BudgetKey, Format, Scene, SceneKind};
use crate::rebuild::WhatIf;
use crate::text::{Text, tr};
use crate::zhin::release::{RELEASES, Setting};
use strum::VariantArray;

const LARGEST_BUDGET: usize = 1_000_000;

pub fn cycle<T: Clone + PartialEq>(all: &[T], current: &T, by: isize) -> T {
    let at = all.iter().position(|item| item == current).unwrap_or(0) as isize;
    all[(at + by).rem_euclid(all.len() as isize) as usize].clone()
}

fn step_size(budget: usize) -> usize {
    match budget {
        ..1_000 => 100,
        1_000..4_000 => 250,
        4_000..8_000 => 500,
        8_000..32_000 => 1_000,
        32_000..128_000 => 8_000,
        _ => 128_000,
    }
}

/// The next round budget.
pub fn raised(budget: Bound) -> Bound {
    match budget {
        Bound::AtMost(tokens) if tokens < LARGEST_BUDGET => {
            Bound::AtMost((tokens + 1).next_multiple_of(step_size(tokens)))
        }
        _ => Bound::Unlimited,
    }
}

pub fn lowered(budget: Bound) -> Bound {
    let Bound::AtMost(tokens) = budget else { return Bound::AtMost(128_000) };
    let below = tokens.saturating_sub(1);
    Bound::AtMost((below - below % step_size(below)).max(tokens.min(100)))
}

pub fn budget(selection: &Selection) -> Bound {
    let scenario = selection.scenario();
    selection
        .subject()
        .under(scenario)
        .rebuilder
        .limits(selection.scene(), &scenario.what_if)
        .budget
}

/// `None` is the config's.
pub fn set_budget(
    selection: &mut Selection,
    key: BudgetKey,
    budget: Option<Bound>,
) -> Result<(), Text> {
    let rules = selection.release().rules;
    if !rules.has(Setting::HistoryTokens) {
        return Err(tr!(
            "Zhin {name} has no history budget; R tries a later release",
            "Zhin {name} 没有历史预算；按 R 可试用较新的版本",
            name = rules.label()
        ));
    }
    let configured = selection
        .scenario()
        .files
        .as_ref()
        .unwrap_or(selection.rebuilder().workspace())
        .config
        .budget(key);
    selection.change_what_if(|what_if| {
        if let Some(of_all) = what_if.budget.take() {
            what_if.budgets = BudgetKey::VARIANTS.iter().map(|&key| (key, of_all)).collect();
        }
        what_if.budgets.remove(&key);
        what_if
            .budgets
            .extend(budget.filter(|budget| *budget != configured).map(|budget| (key, budget)));
    });
    Ok(())
}

pub fn set_scene(selection: &mut Selection, scene: Option<Scene>) {
    let own = selection.rebuilder().scene(selection.at().turn, &WhatIf::default());
    selection.change_what_if(|what_if| what_if.scene = scene.filter(|scene| *scene != own));
}

pub fn next_rules(selection: &mut Selection) {
    let release = selection.release();
    let rules = cycle(&RELEASES, &release.rules, 1);
    selection.change_what_if(|what_if| {
        what_if.rules = (rules != release.own()).then_some(rules);
        if !rules.has(Setting::HistoryTokens) {
            what_if.budget = None;
            what_if.budgets.clear();
        }
    });
    selection.warm_up();
}

pub fn next_provider(selection: &mut Selection) -> Format {
    let current = selection.scenario().what_if.format.or(selection.shown().request().model.format);
    let format = cycle(Format::ALL, &current.unwrap_or_default(), 1);
    selection.change_what_if(|what_if| what_if.format = Some(format));
    format
}

pub fn next_attempt(selection: &mut Selection) -> Result<(), Text> {
    let attempts = selection.conversation().attempts(selection.at()).len();
    if attempts < 2 {
        return Err(tr!(
            "no other attempt at this call is on record",
            "这次调用没有其他尝试的实录"
        ));
    }
    let shown = selection.subject().attempt.unwrap_or(attempts);
    selection.set_attempt(shown % attempts + 1);
    Ok(())
}

/// The selection must be fresh.
pub fn switch_source(selection: &mut Selection) -> Result<(), Text> {
    let inspection = &selection.shown().inspection;
    if !inspection.has_recording {
        return Err(selection.shown().inspector.why_unrecorded(selection.at()));
    }
    selection.set_source(if inspection.request.is_recorded() {
        SourceChoice::Projected
    } else {
        SourceChoice::Recorded
    });
    Ok(())
}

pub fn toggle_scene_comparison(selection: &mut Selection) {
    if selection.compared().is_some() {
        selection.set_compared(None);
        return set_scene(selection, None);
    }
    let scene = selection.scene();
    let other = if scene.is_master_private() {
        Scene { kind: SceneKind::Group, master: false }
    } else {
        Scene { kind: SceneKind::Private, master: true }
    };
    selection.set_compared(Some(scene));
    set_scene(selection, Some(other));
}

#[test]
fn budget_steps_are_round_and_reversible() {
    let step = |step: fn(Bound) -> Bound| {
        move |budget: usize| step(Bound::from_number(budget)).to_number()
    };
    assert_eq!([780, 1_000, 8_000, 1_024_000].map(step(raised)), [800, 1_250, 9_000, 0]);
    assert_eq!([780, 1_250, 8_000, 100, 0].map(step(lowered)), [700, 1_000, 7_500, 100, 128_000]);
}
