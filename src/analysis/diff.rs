//! What changed between two calls, in the order that providers cache.

use super::{Inspector, Tokenizer};
use crate::js;
use crate::model::{Area, Block};
use crate::project::{CallRef, Request};
use crate::say::{Text, tr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
        ["first", "appended", "tools", "system", "window", "history"][self as usize]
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

/// Indexes into the two requests' blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockChange {
    pub before: Option<usize>,
    pub after: Option<usize>,
}

/// Where the shared prefix ends in the later request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FirstChange {
    pub block: String,
    pub byte: usize,
    /// The earlier request's block at that place.
    pub instead_of: Option<String>,
}

pub struct Diff {
    pub before: Option<Request>,
    pub after: Request,
    pub cause: Cause,
    pub first_change: Option<FirstChange>,
    /// An upper bound on what a cache can hit.
    pub shared_tokens: usize,
    pub changed_tokens: usize,
}

fn sent(request: &Request) -> impl Iterator<Item = (usize, &Block)> {
    request.blocks.iter().enumerate().filter(|(_, block)| block.is_sent())
}

impl Inspector {
    /// The call before. A traced call is not compared with one that no trace knows: most of that
    /// one would be borrowed, and so say nothing.
    pub fn previous_request(&self, at: CallRef) -> Option<Request> {
        let is_traced = |at: CallRef| {
            self.conversation().turns.get(at.turn).is_some_and(|turn| turn.record.is_some())
        };
        self.conversation()
            .previous_call(at)
            .filter(|&previous| is_traced(previous) || !is_traced(at))
            .map(|previous| self.request(previous))
    }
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
    let (cause, first_change, shared_tokens) = match &before {
        Some(before) => shared_prefix(before, &after, tokenizer),
        None => (Cause::First, None, 0),
    };
    Diff {
        changed_tokens: after.total() - shared_tokens,
        before,
        after,
        cause,
        first_change,
        shared_tokens,
    }
}

pub fn shared_prefix(
    before: &Request,
    after: &Request,
    tokenizer: &Tokenizer,
) -> (Cause, Option<FirstChange>, usize) {
    // A message's role and its start count as text, so that moving a boundary is a change.
    let spelled = |block: &Block| {
        let opening =
            if block.overhead > 0 { format!("\0{}\0", block.section) } else { String::new() };
        (opening.len(), [&opening, block.text.as_str(), &block.glue].concat())
    };
    let mut shared_tokens = 0;
    for (areas, cause) in [
        (Area::Tools..=Area::Tools, Cause::Tools),
        (Area::Schema..=Area::System, Cause::System),
        (Area::History..=Area::Turn, Cause::History),
    ] {
        let before =
            if cause == Cause::Tools && tools_are_assumed(before, after) { after } else { before };
        let old: String = sent(before)
            .filter(|(_, block)| areas.contains(&block.area))
            .map(|(_, block)| spelled(block).1)
            .collect();
        let block_at = |mut offset: usize| {
            let holds = |(_, block): &(usize, &Block)| {
                offset.checked_sub(spelled(block).1.len()).inspect(|&rest| offset = rest).is_none()
            };
            sent(before)
                .filter(|(_, block)| areas.contains(&block.area))
                .find(holds)
                .map(|(_, block)| block.id.clone())
        };
        let mut rest = old.as_str();
        let mut messages_passed = 0;
        for (_, block) in sent(after).filter(|(_, block)| areas.contains(&block.area)) {
            let (opening, text) = spelled(block);
            let same = js::common_prefix(rest, &text);
            messages_passed +=
                usize::from(opening > 0 && block.origin != crate::model::Origin::Summary);
            if same == text.len() {
                (rest, shared_tokens) = (&rest[same..], shared_tokens + block.tokens);
                continue;
            }
            let byte = same.saturating_sub(opening).min(block.text.len());
            let cause = match cause {
                Cause::History if same == rest.len() => Cause::Appended,
                Cause::History if messages_passed <= 1 && has_moved(before, after) => Cause::Window,
                cause => cause,
            };
            let shared_tokens =
                shared_tokens + tokenizer.count(&block.text[..byte]).min(block.tokens);
            return (
                cause,
                Some(FirstChange {
                    block: block.id.clone(),
                    byte,
                    instead_of: block_at(old.len() - rest.len() + same),
                }),
                shared_tokens,
            );
        }
        if !rest.is_empty() {
            let next = sent(after).find(|(_, block)| block.area > *areas.end());
            return (
                cause,
                next.map(|(_, block)| FirstChange {
                    block: block.id.clone(),
                    byte: 0,
                    instead_of: block_at(old.len() - rest.len()),
                }),
                shared_tokens,
            );
        }
    }
    (Cause::Appended, None, shared_tokens)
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
    pub fn blocks_of(&self, change: BlockChange) -> (Option<&Block>, Option<&Block>) {
        let before =
            self.before.as_ref().zip(change.before).map(|(request, index)| &request.blocks[index]);
        (before, change.after.map(|index| &self.after.blocks[index]))
    }

    /// Blocks are paired by id, and else by equal text, since a message without a row has only
    /// its place for an id.
    pub fn block_changes(&self) -> Vec<BlockChange> {
        let Some(before) = &self.before else { return Vec::new() };
        let (mut old, mut new): (Vec<_>, Vec<_>) =
            (sent(before).collect(), sent(&self.after).collect());
        let mut take = |test: &dyn Fn(&Block) -> bool| {
            old.iter().position(|(_, block)| test(block)).map(|at| old.remove(at).0)
        };
        new.retain(|(_, block)| {
            take(&|other| other.id == block.id && other.text == block.text).is_none()
        });
        new.retain(|(_, block)| {
            block.origin.row().is_some() || take(&|other| other.text == block.text).is_none()
        });
        let pair = |(index, block): (usize, &Block)| BlockChange {
            before: take(&|other| other.id == block.id),
            after: Some(index),
        };
        let changed: Vec<BlockChange> = new.into_iter().map(pair).collect();
        old.into_iter()
            .map(|(index, _)| BlockChange { before: Some(index), after: None })
            .chain(changed)
            .collect()
    }
}
