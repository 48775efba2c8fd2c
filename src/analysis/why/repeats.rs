//! The finding about lines that one request holds twice.

use super::case::Case;
use crate::analysis::lists::take_first;
use crate::analysis::{Finding, Topic};
use crate::js;
use crate::model::{Area, Block, Origin, Segment};
use crate::project::Edit;
use crate::say::{counted, tr};
use std::collections::{BTreeMap, HashMap};

const SHORTEST_REPEATED_LINE: usize = 24;
const SMALLEST_REPEAT: usize = 60;
const MOST_REPEATS: usize = 5;

pub fn findings(case: &Case) -> Vec<Finding> {
    let blocks = &case.last.blocks;
    let mut first_seen: HashMap<&str, usize> = HashMap::new();
    let mut by_pair: BTreeMap<(usize, usize), Vec<String>> = BTreeMap::new();
    for (index, block) in blocks.iter().enumerate() {
        // People repeat themselves in a chat, and nobody can edit that.
        if !matches!(block.area, Area::System | Area::Turn)
            || block.is_json
            || block.is_turn_context()
        {
            continue;
        }
        for line in
            block.text.lines().map(js::trim).filter(|line| line.len() >= SHORTEST_REPEATED_LINE)
        {
            let first = *first_seen.entry(line).or_insert(index);
            if first != index {
                by_pair.entry((first, index)).or_default().push(line.into());
            }
        }
    }
    let large = by_pair
        .into_iter()
        .filter(|(_, lines)| case.inspector.tokenizer.count(&lines.join("\n")) >= SMALLEST_REPEAT);
    large
        .take(MOST_REPEATS)
        .map(|((first, later), lines)| sent_twice(case, &blocks[first], &blocks[later], lines))
        .collect()
}

fn sent_twice(case: &Case, first: &Block, later: &Block, lines: Vec<String>) -> Finding {
    let message = tr!(
        "{later} repeats {n} of {first}",
        "{later} 重复了 {first} 中的 {n} 行",
        later = later.full_title(),
        first = first.full_title(),
        n = counted(lines.len(), "line", "lines")
    );
    let advice = |block: &Block| {
        let fix = tr!(
            "remove those lines from {place}",
            "请从 {place} 中删去这些行",
            place = block.full_title()
        );
        Finding::new(Topic::SentTwice, message, fix)
    };
    for block in [later, first] {
        if let (Segment::Bootstrap, Origin::File { path, line }) = (block.segment, &block.origin) {
            let changed = case.with_workspace(|workspace| {
                for file in workspace.bootstrap.iter_mut().filter(|file| file.path == *path) {
                    file.text = without_lines_from(&file.text, *line, lines.clone());
                }
            });
            return case
                .saving_in_each_call(&changed, advice(block).at_block(case.last.at.call, block));
        }
    }
    let edited = js::without_lines(&later.text, &lines);
    case.saving_in_message(
        later,
        Edit::DropLines(later.origin.row(), lines),
        &edited,
        advice(later),
    )
}

/// Takes each unwanted line out once, at or below the line number `first`.
fn without_lines_from(text: &str, first: u32, mut unwanted: Vec<String>) -> String {
    let mut kept = String::new();
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        if number < first || take_first(&mut unwanted, |other| other == js::trim(line)).is_none() {
            kept.push_str(line);
        }
    }
    kept
}
