//! The tabs on the sample, driven without a terminal. The snapshots show stability, not exactness.

use super::screen::Effect;
use super::test_drive::Drive;
use crate::measure::Scenario;
use crate::render::Presenter;
use crate::reports::subject::{Subject, Target};
use crate::testing::bot_at;
use crate::text::Language;
use include_dir::{Dir, include_dir};
use tempfile::TempDir;

static SAMPLE: Dir = include_dir!("$CARGO_MANIFEST_DIR/samples/book-club");

/// On a copy, since Plan would compare the original with this repository's HEAD.
fn open(language: Language, size: (u16, u16)) -> (Drive, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    SAMPLE.extract(&folder).unwrap();
    let mut bot = bot_at(folder.path().into());
    bot.now = bot.last_active().unwrap();
    bot.local_zone = jiff::tz::TimeZone::UTC;
    let subject = Subject::open(&bot, &Target::default()).unwrap();
    (Drive::new(bot, subject, Scenario::default(), Presenter::new(language, false), size), folder)
}

#[test]
fn each_tab() {
    for (language, name) in [(Language::English, "en"), (Language::Chinese, "zh")] {
        for size @ (columns, _) in [(80, 24), (140, 24)] {
            let (mut drive, _folder) = open(language, size);
            let screens = ["1", "2", "3", "4", "5", "-6"].map(|keys| drive.press(keys).screen());
            insta::assert_snapshot!(format!("tabs-{name}-{columns}"), screens.join("\n"));
        }
    }
}

#[test]
fn the_pages_under_the_tabs() {
    let (mut drive, _folder) = open(Language::English, (80, 24));
    let screens =
        ["?", "\x1bd", "H", "2w", "3\r", "3/灯塔\r", "4\r"].map(|keys| drive.press(keys).screen());
    insta::assert_snapshot!("pages", screens.join("\n"));
}

#[test]
fn esc_comes_back_to_the_place_that_was_left() {
    let (mut drive, _folder) = open(Language::English, (80, 24));
    for (start, steps) in [
        ("3↑↑↑↑↑↑", &["\r", "\r"][..]),
        ("4", &["\r", "↓\r", "\r"]),
        ("2↓", &["\r", "d", "H"]),
        ("1", &["F灯塔\r", "\r"]),
    ] {
        drive.press(start);
        let mut left = Vec::new();
        for keys in steps {
            let (moves, last) =
                keys.split_at(if keys.starts_with('↓') { '↓'.len_utf8() } else { 0 });
            left.push(drive.press(moves).screen());
            assert_ne!(&drive.press(last).screen(), left.last().unwrap(), "{start} {keys}");
        }
        for screen in left.into_iter().rev() {
            assert_eq!(drive.press("\x1b").screen(), screen, "{start}");
        }
    }
}

#[test]
fn the_windows_edge_moves_with_the_budget_and_a_lost_message_gets_a_fix() {
    let (mut drive, _folder) = open(Language::English, (80, 24));
    let summary = |screen: String| screen.lines().nth(2).unwrap().trim().to_owned();
    let as_sent = summary(drive.press("3").screen());
    let beneath =
        drive.press("g↓").screen().lines().skip(19).take(4).collect::<Vec<_>>().join("\n");
    let larger = summary(drive.press("b8k\r").screen());
    insta::assert_snapshot!("edge", [as_sent, beneath, larger].join("\n"));
}

#[test]
fn enter_at_the_end_of_the_matches_opens_the_last() {
    let (mut drive, _folder) = open(Language::English, (80, 24));
    drive.press("F二十八号\rG\r");
    let title = drive.screen().lines().nth(3).unwrap().to_owned();
    assert_eq!(title.trim_matches(['╭', '─', '╮', ' ']), "The conversation");
}

#[test]
fn a_fix_is_tried_in_plan_and_saved_as_a_patch() {
    let (mut drive, _folder) = open(Language::English, (80, 24));
    let screen = drive.press("2x-X").screen();
    let [Effect::SavePatch(patch)] = &drive.effects()[..] else { panic!("no patch:\n{screen}") };
    insta::assert_snapshot!("tried", format!("{screen}\n{patch}"));
}

#[test]
fn the_keys_of_a_fix_are_offered_only_on_a_cause_that_has_one() {
    let (mut drive, _folder) = open(Language::English, (80, 24));
    let mut footers = Vec::new();
    for keys in ["2w", "G"] {
        footers.push(drive.press(keys).screen().lines().last().unwrap().trim().to_owned());
    }
    assert_eq!(
        footers,
        [
            "w this turn  x try the fix  X save a patch  Enter worst turn  ? help  q quit",
            "w this turn  Enter worst turn  D period  ? help  q quit"
        ]
    );
}
