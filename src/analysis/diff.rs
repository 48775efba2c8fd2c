//! What changed between two calls, in the order that providers cache.

use super::lists::take_first;
use super::{Inspector, Tokenizer};
use crate::js;
use crate::model::{Area, Block, BlockId, Origin};
use crate::project::{CallRef, Request};
use crate::say::{Text, tr};
use std::ops::RangeInclusive;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Cause {
    First,
    Appended,
    Tools,
    System,
    Window,
    History,
}

impl Cause {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn explanation(self) -> Text {
        match self {
            Self::First => tr!(
                "the session has no earlier call to compare with",
                "会话中没有更早的调用可供比较"
            ),
            Self::Appended => tr!("nothing changed before the end", "末尾之前没有任何变化"),
            Self::Tools => {
                tr!("the tools changed, and they come first", "工具变了，而工具排在最前面")
            }
            Self::System => tr!("the system prompt changed", "系统提示词变了"),
            Self::Window => tr!("the history window moved", "历史窗口移动了"),
            Self::History => tr!(
                "an earlier message changed, as when it loses its per-turn tail",
                "较早的消息变了，例如去掉了单轮上下文"
            ),
        }
    }
}

#[derive(Clone, Copy)]
pub enum BlockChange<'a> {
    Added(&'a Block),
    Removed(&'a Block),
    Edited { before: &'a Block, after: &'a Block },
}

impl<'a> BlockChange<'a> {
    /// The block as it last was.
    pub fn block(self) -> &'a Block {
        match self {
            Self::Added(block) | Self::Removed(block) | Self::Edited { after: block, .. } => block,
        }
    }

    /// Before and after.
    pub fn tokens(self) -> [Option<usize>; 2] {
        match self {
            Self::Added(block) => [None, Some(block.tokens)],
            Self::Removed(block) => [Some(block.tokens), None],
            Self::Edited { before, after } => [Some(before.tokens), Some(after.tokens)],
        }
    }
}

/// Where the shared prefix ends in the later request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FirstChange {
    pub block: BlockId,
    pub byte: usize,
    /// The earlier request's block at that place.
    pub instead_of: Option<BlockId>,
}

pub struct SharedPrefix {
    /// Why it ends where it does.
    pub cause: Cause,
    pub first_change: Option<FirstChange>,
    /// An upper bound on what a cache can hit.
    pub tokens: usize,
}

pub struct Diff {
    pub before: Option<Request>,
    pub after: Request,
    pub prefix: SharedPrefix,
}

fn sent(request: &Request) -> impl Iterator<Item = &Block> {
    request.blocks.iter().filter(|block| block.is_sent())
}

/// The call before. A recorded call is not compared with one that no recording knows: most of
/// that one would be borrowed, and so say nothing.
pub fn previous_request(inspector: &Inspector, at: CallRef) -> Option<Request> {
    let conversation = inspector.conversation();
    let previous = conversation.previous_call(at)?;
    if conversation.record(at.turn).is_some() && conversation.record(previous.turn).is_none() {
        return None;
    }
    Some(inspector.request(previous))
}

/// True if the tools of one of the two are only borrowed from some other call of the same scene.
pub fn tools_are_assumed(before: &Request, after: &Request) -> bool {
    let borrows = |request: &Request| {
        request.in_area(Area::Tools).any(|block| request.is_borrowed_from_elsewhere(block))
    };
    before.scene == after.scene && (borrows(before) || borrows(after))
}

/// Cache markers are no part of a block, so they never count as a change.
pub fn compare(before: Option<Request>, after: Request, tokenizer: &Tokenizer) -> Diff {
    let prefix = match &before {
        Some(before) => shared_prefix(before, &after, tokenizer),
        None => SharedPrefix { cause: Cause::First, first_change: None, tokens: 0 },
    };
    Diff { before, after, prefix }
}

/// A message's role and its start count as text, so that moving a boundary is a change.
fn opening(block: &Block) -> String {
    if block.overhead > 0 { format!("\0{:?}\0", block.role()) } else { String::new() }
}

/// The text of some areas as one string, in which each block can be found again.
struct Stretch<'a> {
    text: String,
    ends: Vec<(usize, &'a Block)>,
}

impl<'a> Stretch<'a> {
    fn of(request: &'a Request, areas: &RangeInclusive<Area>) -> Self {
        let mut stretch = Self { text: String::new(), ends: Vec::new() };
        for block in sent(request).filter(|block| areas.contains(&block.area)) {
            stretch
                .text
                .extend([&opening(block), &block.text, &block.separator].map(String::as_str));
            stretch.ends.push((stretch.text.len(), block));
        }
        stretch
    }

    fn block_at(&self, byte: usize) -> Option<BlockId> {
        self.ends.iter().find(|(end, _)| byte < *end).map(|(_, block)| block.id.clone())
    }
}

pub fn shared_prefix(before: &Request, after: &Request, tokenizer: &Tokenizer) -> SharedPrefix {
    let mut tokens = 0;
    for (areas, mut cause) in [
        (Area::Tools..=Area::Tools, Cause::Tools),
        (Area::Schema..=Area::System, Cause::System),
        (Area::History..=Area::Turn, Cause::History),
    ] {
        let is_assumed = cause == Cause::Tools && tools_are_assumed(before, after);
        let old = Stretch::of(if is_assumed { after } else { before }, &areas);
        let new = Stretch::of(after, &areas);
        let same = js::common_prefix(&old.text, &new.text);
        let mut start = 0;
        let mut messages_begun = 0;
        for &(end, block) in &new.ends {
            if block.overhead > 0 && block.origin != Origin::Summary {
                messages_begun += 1;
            }
            if end <= same {
                tokens += block.tokens;
                start = end;
                continue;
            }
            if cause == Cause::History && same == old.text.len() {
                cause = Cause::Appended;
            } else if cause == Cause::History && messages_begun <= 1 && has_moved(before, after) {
                cause = Cause::Window;
            }
            let byte = (same - start).saturating_sub(opening(block).len()).min(block.text.len());
            tokens += tokenizer.count(&block.text[..byte]).min(block.tokens);
            let change =
                FirstChange { block: block.id.clone(), byte, instead_of: old.block_at(same) };
            return SharedPrefix { cause, first_change: Some(change), tokens };
        }
        if same < old.text.len() {
            let next = sent(after).find(|block| block.area > *areas.end());
            let first_change = next.map(|block| FirstChange {
                block: block.id.clone(),
                byte: 0,
                instead_of: old.block_at(same),
            });
            return SharedPrefix { cause, first_change, tokens };
        }
    }
    SharedPrefix { cause: Cause::Appended, first_change: None, tokens }
}

/// By stored row where both are known, else by whether the first message opens differently.
pub fn has_moved(before: &Request, after: &Request) -> bool {
    let opening = |request: &Request| {
        let first =
            request.blocks.iter().find(|block| block.area >= Area::History && block.is_sent());
        first.map(|block| block.text.lines().next().unwrap_or_default().to_owned())
    };
    match before.history.start_row.zip(after.history.start_row) {
        Some((then, now)) => then != now,
        None => opening(before) != opening(after),
    }
}

impl Diff {
    pub fn changed_tokens(&self) -> usize {
        self.after.total() - self.prefix.tokens
    }

    /// Blocks are paired by id, and else by equal text, since a message without a row has only
    /// its place for an id.
    pub fn block_changes(&self) -> Vec<BlockChange<'_>> {
        let Some(before) = &self.before else { return Vec::new() };
        let mut old: Vec<&Block> = sent(before).collect();
        let mut new: Vec<&Block> = sent(&self.after).collect();
        new.retain(|block| {
            take_first(&mut old, |other| other.id == block.id && other.text == block.text).is_none()
        });
        new.retain(|block| {
            block.origin.row().is_some()
                || take_first(&mut old, |other| other.text == block.text).is_none()
        });
        let mut changes = Vec::new();
        for after in new {
            changes.push(match take_first(&mut old, |other| other.id == after.id) {
                Some(before) => BlockChange::Edited { before, after },
                None => BlockChange::Added(after),
            });
        }
        old.into_iter().map(BlockChange::Removed).chain(changes).collect()
    }
}
