//! Counting tokens. Counts of parts do not add up, so a text is counted whole and then shared out.

use crate::js;
use crate::model::{Area, Block, Segment, estimate_text, joined};
use crate::rebuild::Request;
use crate::text::{Text, shown, tr};
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, OnceLock, PoisonError};
use tiktoken_rs::CoreBPE;

/// The splitting pattern of a BPE overflows on longer runs of white space.
const LONGEST_PIECE: usize = 64 * 1024;
const MOST_REMEMBERED: usize = 100_000;

enum Vocabulary {
    Estimate,
    OpenAi(&'static CoreBPE),
    File(Box<tokenizers::Tokenizer>),
}

/// Once it has failed on a text its counts are worthless, so ask [`Self::check`] before using them.
pub struct Tokenizer {
    name: String,
    failure: OnceLock<String>,
    vocabulary: Vocabulary,
    hasher: RandomState,
    counts: Mutex<HashMap<u64, usize>>,
}

impl Default for Tokenizer {
    fn default() -> Self {
        Self::new(Self::BUILT_IN[0], Vocabulary::Estimate)
    }
}

impl Tokenizer {
    pub const BUILT_IN: [&str; 3] = ["zhin", "o200k", "cl100k"];

    fn new(name: &str, vocabulary: Vocabulary) -> Self {
        Self {
            name: name.into(),
            vocabulary,
            failure: OnceLock::new(),
            hasher: RandomState::new(),
            counts: Mutex::default(),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_from_file(&self) -> bool {
        matches!(self.vocabulary, Vocabulary::File(_))
    }

    pub fn label(&self) -> Text {
        if self.is_from_file() { shown(&self.name) } else { Text::own(self.name.clone()) }
    }

    /// For a reader, to whom `zhin` beside a figure says nothing.
    pub fn description(&self) -> Text {
        if self.is_estimate() { tr!("estimate", "估算") } else { self.label() }
    }

    pub fn check(&self) -> Result<(), Text> {
        let Some(error) = self.failure.get() else { return Ok(()) };
        Err(tr!(
            "the tokenizer {name} cannot count this text: {error}",
            "分词器 {name} 无法统计这段文本：{error}",
            name = self.label(),
            error = error
        ))
    }

    pub fn built_in_name(name: &str) -> Option<&'static str> {
        Self::BUILT_IN
            .into_iter()
            .find(|known| known.eq_ignore_ascii_case(name.trim_end_matches("_base")))
    }

    /// Loading one of OpenAI's takes a noticeable time.
    pub fn built_in(name: &str) -> Option<Self> {
        let name = Self::built_in_name(name)?;
        let vocabulary = match name {
            "o200k" => Vocabulary::OpenAi(tiktoken_rs::o200k_base_singleton()),
            "cl100k" => Vocabulary::OpenAi(tiktoken_rs::cl100k_base_singleton()),
            _ => Vocabulary::Estimate,
        };
        Some(Self::new(name, vocabulary))
    }

    pub fn from_json(name: &str, json: &str) -> Result<Self, Text> {
        let invalid = |error: tokenizers::Error| {
            tr!(
                "{name} is not a usable tokenizer.json: {error}",
                "{name} 不是可用的 tokenizer.json：{error}",
                name = name,
                error = error.to_string()
            )
        };
        let mut tokenizer = tokenizers::Tokenizer::from_bytes(json).map_err(invalid)?;
        // A file may ask to cut or pad every input, which would falsify the counts.
        tokenizer.with_padding(None).with_truncation(None).map_err(invalid)?;
        // A user who types `<|endoftext|>` has typed text, as it is for OpenAI's.
        tokenizer.set_encode_special_tokens(true);
        tokenizer.encode_fast("Zhin 你好 🌱", false).map_err(invalid)?;
        Ok(Self::new(name, Vocabulary::File(Box::new(tokenizer))))
    }

    pub fn is_estimate(&self) -> bool {
        matches!(self.vocabulary, Vocabulary::Estimate)
    }

    pub fn count(&self, text: &str) -> usize {
        if self.is_estimate() || text.is_empty() {
            return estimate_text(text);
        }
        let key = self.hasher.hash_one(text);
        let counts = || self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&known) = counts().get(&key) {
            return known;
        }
        let count = self.token_ends(text).len();
        let mut counts = counts();
        if counts.len() >= MOST_REMEMBERED {
            counts.clear();
        }
        counts.insert(key, count);
        count
    }

    /// The byte at which each token ends, which can be inside a character. The estimate has none.
    pub fn token_ends(&self, text: &str) -> Vec<usize> {
        let text = js::export(text);
        let mut ends = Vec::new();
        let mut start = 0;
        while start < text.len() {
            let mut end = text.floor_char_boundary(start + LONGEST_PIECE);
            if end < text.len() {
                end = text[start..end].rfind('\n').map_or(end, |newline| start + newline + 1);
            }
            match self.piece_ends(&text[start..end]) {
                Ok(piece_ends) => ends.extend(piece_ends.into_iter().map(|end| start + end)),
                Err(error) => _ = self.failure.set(error.to_string()),
            }
            start = end;
        }
        ends
    }

    fn piece_ends(&self, piece: &str) -> Result<Vec<usize>, tokenizers::Error> {
        let mut ends = Vec::new();
        match &self.vocabulary {
            Vocabulary::Estimate => {}
            Vocabulary::OpenAi(bpe) => {
                let (tokens, _) = bpe.encode(piece, &HashSet::new())?;
                let mut end = 0;
                for token in tokens {
                    end += bpe.decode_bytes(&[token])?.len();
                    ends.push(end);
                }
            }
            Vocabulary::File(tokenizer) => ends
                .extend(tokenizer.encode(piece, false)?.get_offsets().iter().map(|&(_, end)| end)),
        }
        Ok(ends)
    }

    fn count_block(&self, block: &Block) -> usize {
        let counted = |texts: &Vec<String>| texts.iter().map(|text| self.count(text)).sum();
        block.overhead + block.counted.as_ref().map_or_else(|| self.count(&block.text), counted)
    }

    pub fn count_request(&self, request: &mut Request) {
        for block in &mut request.blocks {
            block.tokens = self.count_block(block);
            for mark in &mut block.marks {
                mark.tokens = mark.lost.as_deref().map(|lost| self.count(lost)).or(mark.tokens);
            }
        }
        for pieces in request
            .blocks
            .chunk_by_mut(|_, next| next.continues())
            .filter(|pieces| pieces.len() > 1)
        {
            share_out(pieces[0].overhead + self.count(&joined(&*pieces)), pieces.iter_mut());
        }
        let start = request.blocks.partition_point(|block| block.area < Area::System);
        let end = request.blocks.partition_point(|block| block.area <= Area::System);
        self.settle_system(&mut request.blocks[start..end]);
    }

    /// As in Zhin's own budget, each named segment costs its own text and `system` the rest.
    fn settle_system(&self, blocks: &mut [Block]) {
        let total = self.count(&joined(&*blocks));
        let mut rest = total;
        for run in blocks
            .chunk_by_mut(|a, b| a.segment == b.segment)
            .filter(|run| run[0].segment != Segment::System)
        {
            let own = self
                .count(&run.iter().map(|block| block.text.as_str()).collect::<String>())
                .min(rest);
            rest -= own;
            share_out(own, run.iter_mut());
        }
        let is_built_in = |block: &Block| block.segment == Segment::System && block.is_sent();
        if blocks.iter().any(is_built_in) {
            share_out(rest, blocks.iter_mut().filter(|block| is_built_in(block)));
        } else if let Some(joining) =
            blocks.iter_mut().find(|block| block.segment == Segment::System)
        {
            // With every built-in section unknown, only the separators are left.
            joining.tokens = rest;
        } else {
            share_out(total, blocks.iter_mut());
        }
    }
}

/// Scales the blocks' counts so that they add up to `total`.
fn share_out<'a>(total: usize, blocks: impl Iterator<Item = &'a mut Block>) {
    let mut blocks: Vec<&mut Block> = blocks.collect();
    let weight = blocks.iter().map(|block| block.tokens as u128).sum::<u128>().max(1);
    let mut running = 0;
    let mut given = 0;
    for block in &mut blocks {
        running += block.tokens as u128;
        let due = ((running * total as u128 + weight / 2) / weight) as usize;
        block.tokens = due - given;
        given = due;
    }
}
