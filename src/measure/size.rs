//! The size of a request, part by part, without its text.

use crate::analysis::cache::{CacheRules, Expectation, Order, rules_of};
use crate::model::{Area, Block, BlockId, Known, MarkKind, Origin, Segment};
use crate::rebuild::Request;
use crate::text::Text;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;
use xxhash_rust::xxh3::Xxh3DefaultBuilder;

/// The same for equal values, in every run.
pub fn digest(value: impl Hash) -> u64 {
    Xxh3DefaultBuilder.hash_one(value)
}

/// A block, or a run of messages.
#[derive(Clone, Copy, Debug, Default)]
pub struct SizedPart {
    /// The digest of its block's id.
    pub id: u64,
    /// Equal where the same text is sent.
    pub content: u64,
    pub tokens: usize,
    /// How many messages begin in it.
    pub messages: u16,
    pub area: Area,
    pub segment: Segment,
    /// A provider that caches only up to markers finds one at its end.
    pub is_marked: bool,
}

impl SizedPart {
    fn of(block: &Block) -> Self {
        Self {
            id: digest(&block.id),
            // The last section of a file loses its blank lines, and is no other section for that.
            content: digest((
                block.text.trim_end(),
                block.counted.as_ref().filter(|_| block.text.is_empty()),
            )),
            tokens: block.tokens,
            messages: u16::from(block.overhead > 0),
            area: block.area,
            segment: block.segment,
            is_marked: block.has_mark(MarkKind::CacheBreakpoint),
        }
    }
}

/// What a part of a prompt is called, and where its text comes from.
#[derive(Clone, Default)]
pub struct Label {
    pub id: BlockId,
    pub title: Text,
    pub origin: Origin,
}

/// All that comes before the messages: tools, output schema and system prompt. Many calls share one.
#[derive(Clone)]
pub struct Prompt {
    pub parts: Vec<SizedPart>,
    /// One for each part, where they were kept.
    pub labels: Vec<Arc<Label>>,
    /// The tokens that only the running bot has, as far as a recording lends them.
    pub borrowed: usize,
    pub is_complete: bool,
    pub cache_rules: CacheRules,
    /// The release sets cache markers in the messages too.
    pub marks_messages: bool,
}

impl Prompt {
    fn blocks(request: &Request) -> impl Iterator<Item = &Block> {
        request.blocks.iter().filter(|block| block.area <= Area::System && block.tokens > 0)
    }

    pub fn of(request: &Request) -> Self {
        let mut parts: Vec<SizedPart> = Self::blocks(request).map(SizedPart::of).collect();
        for of_area in parts.chunk_by_mut(|a, b| a.area == b.area) {
            let has_breakpoint = of_area.iter().any(|part| part.is_marked);
            of_area[of_area.len() - 1].is_marked |= !has_breakpoint;
            for part in of_area {
                part.is_marked &= request.model.prompt_cache;
            }
        }
        let is_known = |block: &Block| block.area > Area::System || block.known != Known::Unknown;
        Self {
            borrowed: request
                .tokens_where(|block| block.area <= Area::System && block.known == Known::Borrowed),
            is_complete: request.blocks.iter().all(is_known),
            cache_rules: rules_of(request),
            marks_messages: request.model.prompt_cache
                && request.release.rules.bridge.marks_messages_for_cache,
            labels: Vec::new(),
            parts,
        }
    }

    pub fn labelled(request: &Request) -> Self {
        let label = |block: &Block| Label {
            id: block.id.clone(),
            title: block.full_title(),
            origin: block.origin.clone(),
        };
        Self {
            labels: Self::blocks(request).map(label).map(Arc::new).collect(),
            ..Self::of(request)
        }
    }

    pub fn has(&self, id: u64) -> bool {
        self.parts.iter().any(|part| part.id == id)
    }

    /// With their labels, where those were kept.
    pub fn labelled_parts(&self) -> impl Iterator<Item = (&SizedPart, &Label)> {
        self.parts.iter().zip(self.labels.iter().map(Arc::as_ref))
    }

    pub fn remove(&mut self, is_unwanted: impl Fn(&SizedPart) -> bool) {
        while let Some(place) = self.parts.iter().position(&is_unwanted) {
            self.parts.remove(place);
            if place < self.labels.len() {
                self.labels.remove(place);
            }
        }
    }

    pub fn insert(&mut self, place: usize, part: SizedPart, label: Label) {
        if self.labels.len() == self.parts.len() {
            self.labels.insert(place, Arc::new(label));
        }
        self.parts.insert(place, part);
    }
}

/// How much of its chat a call remembers.
#[derive(Clone, Copy, Default)]
pub struct Memory {
    pub turns: usize,
    /// From the first of those turns to this one.
    pub millis: i64,
    /// The history starts elsewhere than it did before.
    pub has_moved: bool,
}

#[derive(Clone)]
pub struct Size {
    pub prompt: Arc<Prompt>,
    pub messages: Arc<[SizedPart]>,
    pub is_recorded: bool,
    /// False when some part is unknown, so that the total is a lower bound.
    pub is_complete: bool,
    pub memory: Memory,
    /// The hit that the session's call before allows, where the two were compared.
    pub expectation: Option<Expectation>,
}

impl Size {
    pub fn of(request: &Request) -> Self {
        let messages =
            request.blocks.iter().filter(|block| block.area > Area::System && block.tokens > 0);
        Self {
            prompt: Arc::new(Prompt::of(request)),
            messages: messages.map(SizedPart::of).collect(),
            is_recorded: request.is_recorded(),
            is_complete: request.is_complete(),
            memory: Memory::default(),
            expectation: None,
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = &SizedPart> {
        self.prompt.parts.iter().chain(&*self.messages)
    }

    /// As the provider renders them.
    pub fn in_order(&self, order: Order) -> impl Iterator<Item = &SizedPart> {
        let prompt = &self.prompt.parts;
        let (tools, system) =
            prompt.split_at(prompt.partition_point(|part| part.area == Area::Tools));
        let [first, second] =
            if order == Order::SystemFirst { [system, tools] } else { [tools, system] };
        first.iter().chain(second).chain(&*self.messages)
    }

    pub fn total(&self) -> usize {
        self.parts().map(|part| part.tokens).sum()
    }

    pub fn tokens_of(&self, segment: Segment) -> usize {
        self.parts().filter(|part| part.segment == segment).map(|part| part.tokens).sum()
    }

    pub fn segments(&self) -> Vec<(Segment, usize)> {
        Segment::all().map(|segment| (segment, self.tokens_of(segment))).collect()
    }

    pub fn carries(&self, block: &BlockId) -> bool {
        let id = digest(block);
        self.parts().any(|part| part.id == id)
    }

    /// The tokens of the start that it has in common with an earlier request.
    pub fn shared_with(&self, earlier: &Self) -> usize {
        let order = self.prompt.cache_rules.order;
        let pairs = self.in_order(order).zip(earlier.in_order(order));
        pairs.take_while(|(now, then)| now.content == then.content).map(|(now, _)| now.tokens).sum()
    }

    /// With one part of the prompt sent after the messages instead.
    pub fn with_part_last(&self, id: u64) -> Self {
        let mut prompt = Prompt { labels: Vec::new(), ..Prompt::clone(&self.prompt) };
        let mut messages = self.messages.to_vec();
        messages.extend(prompt.parts.extract_if(.., |part| part.id == id));
        Self { prompt: Arc::new(prompt), messages: messages.into(), ..self.clone() }
    }
}
