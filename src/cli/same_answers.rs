//! Under any flags, a page of the TUI shows what its command answers.

use super::{choices, help, idle};
use crate::measure::{PeriodChoice, Scenario, Work, load_tokenizer};
use crate::render::{Presenter, RenderContext};
use crate::reports::screen::{Focus, OnScreen};
use crate::reports::subject::{Subject, Target};
use crate::reports::{Question, causes, diff, find, overview, scope, timeline, why};
use crate::testing::{random, sample_bot, with_work};
use crate::tui::test_drive::Drive;
use proptest::prelude::*;
use std::sync::Arc;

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
}
