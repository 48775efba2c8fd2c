//! Under any flags, a page of the TUI shows what its command answers, and the two depths of measuring agree.

use super::{choices, help, idle};
use crate::measure::{PeriodChoice, Scenario, Traffic, Work, load_tokenizer, measure_in_full};
use crate::model::Bound;
use crate::rebuild::WindowStart;
use crate::render::{Presenter, RenderContext};
use crate::reports::screen::{Focus, OnScreen};
use crate::reports::subject::{Subject, Target};
use crate::reports::{Question, causes, diff, find, overview, scope, timeline, why};
use crate::testing::{random, sample_bot, with_work};
use crate::tui::test_drive::Drive;
use proptest::prelude::*;
use std::sync::Arc;

/// The sample's turn that has one.
const STATE_CHANGE: crate::rebuild::TurnRef = crate::rebuild::TurnRef::Past(7);
const FLAGS: [&str; 9] = [
    "--scene=master-private",
    "--budget=500",
    "--max-messages=4",
    "--without=scope",
    "--without=trim",
    "--rules=2026-08",
    "--provider=anthropic",
    "--tokenizer=o200k",
    "--tz=Pacific/Honolulu",
];

fn scenario_of(flags: &[&str]) -> Scenario {
    let matches = help::command().get_matches_from([&["zhin-inspect"], flags].concat());
    let (args, _) = idle::without_idle_flags(matches).unwrap();
    let tokenizer = load_tokenizer(args.output.tokenizer.as_deref().unwrap_or("zhin")).unwrap();
    Scenario { tokenizer: Arc::new(tokenizer), ..choices::scenario(&args).unwrap() }
}

fn answer(question: impl Question<Answer: OnScreen>, work: &Work) -> Box<dyn OnScreen> {
    Box::new(question.answer(work).unwrap())
}

proptest! {
    #![proptest_config(random::seeded(8))]

    #[test]
    fn each_page_shows_its_commands_answer(flags in prop::sample::subsequence(&FLAGS[..], 0..4)) {
        let mut bot = sample_bot();
        bot.now = bot.last_active().unwrap();
        let scenario = scenario_of(&flags);
        let subject = Subject::open(&bot, &Target::default()).unwrap();
        let period = PeriodChoice::default;
        let answers = with_work(&bot, &scenario, |work| [
            ("2", answer(why::Why(subject.clone()), work)),
            ("3\r", answer(timeline::TurnCalls(subject.clone()), work)),
            ("1d", answer(diff::Compare { subject: subject.clone(), against: diff::Against::CallBefore }, work)),
            ("5", answer(scope::Scope::Matrix, work)),

            ("4", answer(overview::Overview::default(), work)),
            ("2w", answer(causes::Causes { period: period(), filter: None }, work)),

            ("F书\r", answer(find::Find { words: vec!["书".into()], filter: None, subject: Some(subject.clone()) }, work)),
        ]);
        let presenter = &Presenter::default();
        let mut drive = Drive::new(bot, subject, scenario, presenter.clone(), (120, 40));
        for (keys, report) in answers {
            let (page, columns) = drive.press(keys).page();
            let lines = report.on_screen(&Focus::default(), RenderContext { presenter, columns }).lines;
            let expected: String = lines.iter().map(|line| presenter.plain(line) + "\n").collect();
            prop_assert_eq!(page, expected, "{}", keys);
        }
    }

    #[test]
    fn a_call_has_one_size_in_every_report(flags in prop::sample::subsequence(&FLAGS[..5], 0..3), budget in 200..2_000_usize) {
        let bot = sample_bot();
        let mut scenario = scenario_of(&flags);
        scenario.what_if.budget = Some(Bound::AtMost(budget));
        scenario.what_if.window = Some(WindowStart::Replay);
        let rebuilder = Subject::open(&bot, &Target::default()).unwrap().rebuilder;
        let sides = with_work(&bot, &scenario, |work| {
            let traffic = Traffic::of_session(work, &rebuilder).unwrap();
            let as_sent = traffic.as_sent(work, i64::MIN).unwrap();
            let supposed = traffic.measure(work, &scenario, &as_sent).unwrap();
            let mut calls = Vec::from_iter(as_sent.iter().map(|row| row.at));
            calls.sort();
            [(as_sent, Scenario::default()), (supposed, scenario.clone())]
                .map(|(outlined, scenario)| (outlined, measure_in_full(work, &scenario.inspector(&rebuilder), &calls).unwrap()))
        });
        for (outlined, in_full) in sides {
            for row in outlined.iter().filter(|row| row.is_step) {
                let whole = in_full.iter().find(|other| other.at == row.at).unwrap();
                // The window counts a state change in a form of its own, and a recording alone does not
                // say which newlines Zhin added to a part after counting it.
                let has_state_change = row.at.turn >= STATE_CHANGE;
                let is_recorded = row.size.as_ref().unwrap().is_recorded;
                let slack = if has_state_change { 12 } else if is_recorded { 2 } else { 0 };
                let [outlined, whole] = [row, whole].map(|row| row.size.as_ref().unwrap().parts().map(|part| part.tokens).sum::<usize>());
                prop_assert!(outlined.abs_diff(whole) <= slack, "{:?}: {outlined}, not {whole}", row.at);
            }
        }
    }
}
