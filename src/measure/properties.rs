//! A period's calls are sized from parts, and one call by building its request. The two must agree.

use super::{CallRow, Scenario, Traffic, measure_in_full};
use crate::bot::{Bot, Locations};
use crate::model::{Bound, Scene, StoredSession, Switch};
use crate::rebuild::{Rebuilder, WindowStart};
use crate::testing::{bot_in, data, random, sample_bot, snapshot_of, with_work};
use crate::zhin::turns::Turn;
use proptest::prelude::*;

fn replaying(budget: usize) -> Scenario {
    Scenario::default().with(|what_if| {
        what_if.budget = Some(Bound::AtMost(budget));
        what_if.window = Some(WindowStart::Replay);
    })
}

/// Each step's size from its parts less that of its request: as it was sent, and under the scenario.
fn gaps(bot: &Bot, rebuilder: &Rebuilder, scenario: &Scenario) -> [Vec<isize>; 2] {
    let is_stored =
        |row: &CallRow| rebuilder.conversation.turn(row.at.turn).is_some_and(Turn::is_stored);
    with_work(bot, scenario, |work| {
        let traffic = Traffic::of_session(work, rebuilder).unwrap();
        let as_sent = traffic.as_sent(work, i64::MIN).unwrap();
        let supposed = traffic.measure(work, scenario, &as_sent).unwrap();
        [(as_sent, &Scenario::default()), (supposed, scenario)].map(|(mut rows, scenario)| {
            rows.retain(|row| row.is_step && is_stored(row));
            rows.sort_by_key(|row| row.at);
            let calls = Vec::from_iter(rows.iter().map(|row| row.at));
            let whole = measure_in_full(work, &scenario.inspector(rebuilder), &calls).unwrap();
            let gap =
                |(row, whole): (&CallRow, CallRow)| row.tokens() as isize - whole.tokens() as isize;
            rows.iter().zip(whole).map(gap).collect()
        })
    })
}

/// The number of steps in all of a bot's sessions, and the gaps that are not 0.
fn gaps_of_bot(folder: &str) -> (usize, [Vec<isize>; 2]) {
    let root = data(folder);
    let captures = Some(root.join("captured.jsonl.gz")).filter(|path| path.exists());
    let bot = bot_in(Locations { root, captures, ..Locations::default() });
    let mut steps = 0;
    let mut all = [Vec::new(), Vec::new()];
    for info in bot.sessions.iter() {
        let rebuilder = Rebuilder::new(bot.snapshot(&bot.read_session(info)));
        let sides = gaps(&bot, &rebuilder, &replaying(3_000));
        steps += sides[0].len();
        for (all, side) in all.iter_mut().zip(sides) {
            all.extend(side.into_iter().filter(|&gap| gap != 0));
        }
    }
    (steps, all)
}

#[test]
fn they_agree_through_compaction_pictures_joined_messages_and_old_rows() {
    for folder in [
        "simulated",
        "simulated-adr-0068",
        "real-2026-08/day",
        "real-2026-08/more/openai",
        "real-2026-08/more/steer",
        "real-2026-08/more/vision",
    ] {
        let (steps, gaps) = gaps_of_bot(folder);
        assert!(steps > 0, "{folder}");
        assert_eq!(gaps, [[0; 0]; 2], "{folder}");
    }
}

#[test]
fn a_capture_alone_does_not_show_the_messages_that_anthropics_format_merged() {
    let (_, [mut as_sent, supposed]) = gaps_of_bot("real-2026-08/anthropic");
    as_sent.sort();
    assert_eq!((as_sent, supposed), (vec![-12, -8, -4, -4, -4, -4, -4], vec![]));
}

proptest! {
    #![proptest_config(random::seeded(12))]

    #[test]
    fn they_agree_under_any_what_if(
        budget in 200..2_000_usize,
        scene in prop::option::of(prop::sample::select(&Scene::ALL[..])),
        most in prop::option::of(2..9_usize),
        without in prop::sample::subsequence(&[Switch::Scope, Switch::Strip, Switch::Trim, Switch::Window][..], 0..3),
    ) {
        let bot = sample_bot();
        let scenario = replaying(budget).with(|what_if| {
            what_if.scene = scene;
            what_if.max_messages = most.map(Bound::AtMost);
            what_if.without = without;
        });
        let rebuilder = Rebuilder::new(bot.snapshot(&bot.session(None)));
        let [as_sent, supposed] = gaps(&bot, &rebuilder, &scenario);
        prop_assert_eq!((as_sent, supposed), (vec![0; 17], vec![0; 17]));
    }

    #[test]
    fn first_calls_agree_on_rows_in_any_order(mut rows in random::rows(), budget in 200..2_000_usize) {
        // A message that opens with this marker can be a token off, from rounding what is left of it.
        for row in &mut rows {
            row.payload = row.payload.replace("[Turn context]", "x[Turn context]").into();
        }
        let rebuilder = Rebuilder::new(snapshot_of(StoredSession { rows, ..StoredSession::default() }));
        let [_, supposed] = gaps(&sample_bot(), &rebuilder, &replaying(budget));
        let conversation = &rebuilder.conversation;
        let calls = conversation.past_turns().flat_map(|(turn, _)| conversation.calls_of(turn));
        let firsts = Vec::from_iter(calls.zip(supposed).filter(|(at, _)| at.call == 1).map(|(_, gap)| gap));
        prop_assert_eq!(firsts, vec![0; conversation.turns.len()]);
    }
}
