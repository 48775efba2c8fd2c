//! The finding about lines that one request holds twice.

use super::case::JudgedTurn;
use crate::analysis::lists::take_first;
use crate::analysis::{Finding, Topic};
use crate::js;
use crate::model::{Area, Block, Origin, SdkRole, Segment};
use crate::text::{counted, tr};
use std::collections::{BTreeMap, HashMap};

const SHORTEST_REPEATED_LINE: usize = 24;
const SMALLEST_REPEAT: usize = 60;
const MOST_REPEATS: usize = 5;

use super::Edit;
use super::remedy::{Advice, Remedy};

pub fn advice(case: &JudgedTurn) -> Vec<Advice> {
    let blocks = &case.last.blocks;
    let mut first_seen: HashMap<&str, usize> = HashMap::new();
    let mut by_pair: BTreeMap<(usize, usize), Vec<String>> = BTreeMap::new();
    for (index, block) in blocks.iter().enumerate() {
        // People repeat themselves in a chat, and nobody can edit that.
        if !matches!(block.area, Area::System | Area::Turn)
            || block.is_json
            || block.is_turn_context()
            || (block.role() == Some(&SdkRole::Tool) && is_repeated_result(blocks, index))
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

fn sent_twice(case: &JudgedTurn, first: &Block, later: &Block, lines: Vec<String>) -> Advice {
    let message = tr!(
        "{later} repeats {n} of {first}",
        "{later} 重复了 {first} 中的 {n} 行",
        later = later.full_title(),
        first = first.full_title(),
        n = counted(lines.len(), "line", "lines")
    );
    let block = [later, first]
        .into_iter()
        .find(|block| block.segment == Segment::Bootstrap)
        .unwrap_or(later);
    let fix = tr!(
        "remove those lines from {place}",
        "请从 {place} 中删去这些行",
        place = block.full_title()
    );
    let tokenizer = &case.inspector.tokenizer;
    let removed = tokenizer
        .count(&block.text)
        .saturating_sub(tokenizer.count(&js::without_lines(&block.text, &lines)));
    let remedy = Remedy {
        keeps: vec![(block.id.clone(), block.tokens.saturating_sub(removed))],
        edit: removal(case, block, lines),
        ..Remedy::default()
    };
    let finding = Finding::new(Topic::SentTwice, message, fix).at_block(case.last.at.call, block);
    Advice { finding: finding.about(block.full_title()), remedy }
}

/// Results that repeat each other are a matter of the calls that were made.
fn is_repeated_result(blocks: &[Block], index: usize) -> bool {
    blocks[..index]
        .iter()
        .any(|earlier| earlier.area == Area::Turn && earlier.title == blocks[index].title)
}

/// Takes each unwanted line out of the block's file once, from the block's own line on.
fn removal(case: &JudgedTurn, block: &Block, mut unwanted: Vec<String>) -> Option<Edit> {
    let Origin::File { path, line: first } = &block.origin else { return None };
    let file = case.inspector.workspace().bootstrap.iter().find(|file| file.path == *path)?;
    let mut edits = Vec::new();
    for (index, line) in file.text.split('\n').enumerate().skip(*first as usize - 1) {
        if take_first(&mut unwanted, |other| other == js::trim(line)).is_some() {
            edits.push((index..index + 1, None));
        }
    }
    Some(Edit::Lines { file: path.clone(), edits })
}
