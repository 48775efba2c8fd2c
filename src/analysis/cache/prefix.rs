//! The start that two calls have in common, in the order that providers cache.

use super::rules::{Order, rules_of};
use crate::analysis::Tokenizer;
use crate::js;
use crate::model::{Area, Block, BlockId, Origin};
use crate::rebuild::Request;
use crate::text::{Text, tr};
use std::ops::RangeInclusive;

/// The later in this list, the more is shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Divergence {
    First,
    Model,
    Tools,
    System,
    Window,
    History,
    Appended,
}

impl Divergence {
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
            Self::Model => tr!("the call went to another model", "这次调用换了模型"),
            Self::Tools => tr!("the tools changed", "工具变了"),
            Self::System => tr!("the system prompt changed", "系统提示词变了"),
            Self::Window => tr!("the history window moved", "历史窗口移动了"),
            Self::History => tr!(
                "a message is sent in another form than before",
                "有一条消息的发送形式和上次不同"
            ),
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

/// The start that two calls have in common, which is all that a cache can reuse.
pub struct SharedPrefix {
    /// Why it ends where it does.
    pub cause: Divergence,
    pub first_change: Option<FirstChange>,
    pub tokens: usize,
}

pub fn sent(request: &Request) -> impl Iterator<Item = &Block> {
    request.blocks.iter().filter(|block| block.is_sent())
}

/// True if the tools of one of the two are only borrowed from some other call of the same scene.
pub fn tools_are_assumed(before: &Request, after: &Request) -> bool {
    let borrows = |request: &Request| {
        request.in_area(Area::Tools).any(|block| request.is_borrowed_from_elsewhere(block))
    };
    before.scene == after.scene && (borrows(before) || borrows(after))
}

pub fn prefix_since(
    before: Option<&Request>,
    after: &Request,
    tokenizer: &Tokenizer,
) -> SharedPrefix {
    match before {
        Some(before) => shared_prefix(before, after, tokenizer),
        None => SharedPrefix { cause: Divergence::First, first_change: None, tokens: 0 },
    }
}

/// The stretches of a prompt in a provider's order, each with the cause that a change in it has.
fn stretches(order: Order) -> [(RangeInclusive<Area>, Divergence); 3] {
    let tools = (Area::Tools..=Area::Tools, Divergence::Tools);
    let system = (Area::Schema..=Area::System, Divergence::System);
    let messages = (Area::History..=Area::Turn, Divergence::History);
    if order == Order::SystemFirst { [system, tools, messages] } else { [tools, system, messages] }
}

pub fn in_cache_order(request: &Request, order: Order) -> Vec<&Block> {
    let mut blocks: Vec<&Block> = request.blocks.iter().collect();
    blocks.sort_by_key(|block| {
        stretches(order).iter().position(|(areas, _)| areas.contains(&block.area))
    });
    blocks
}

fn has_another_model(before: &Request, after: &Request) -> bool {
    let differ = |then: Option<&str>, now: Option<&str>| {
        then.zip(now).is_some_and(|(then, now)| then != now)
    };
    differ(before.model_id(), after.model_id())
        || differ(before.facts.service.as_deref(), after.facts.service.as_deref())
}

/// A message's role and its start count as text, so that moving a boundary is a change.
fn opening(block: &Block) -> String {
    if block.overhead > 0 { format!("\0{:?}\0", block.role()) } else { String::new() }
}

fn is_sent_alike(then: &Block, now: &Block) -> bool {
    then.text == now.text
        && then.separator == now.separator
        && (then.overhead > 0, then.role()) == (now.overhead > 0, now.role())
}

/// The text of some blocks as one string, in which each block can be found again.
struct Stretch<'a> {
    text: String,
    ends: Vec<(usize, &'a Block)>,
}

impl<'a> Stretch<'a> {
    fn of(blocks: &[&'a Block]) -> Self {
        let mut stretch = Self { text: String::new(), ends: Vec::new() };
        for &block in blocks {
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
    if has_another_model(before, after) {
        return SharedPrefix { cause: Divergence::Model, first_change: None, tokens: 0 };
    }
    let order = rules_of(after).order;
    let is_message_start = |block: &Block| block.overhead > 0 && block.origin != Origin::Summary;
    let mut tokens = 0;
    for (place, (areas, mut cause)) in stretches(order).into_iter().enumerate() {
        let is_assumed = cause == Divergence::Tools && tools_are_assumed(before, after);
        let [old, new] = [if is_assumed { after } else { before }, after].map(|request| {
            Vec::from_iter(sent(request).filter(|block| areas.contains(&block.area)))
        });
        // Nearly all blocks are the same, and need not be joined to see that.
        let equal = old.iter().zip(&new).take_while(|(then, now)| is_sent_alike(then, now)).count();
        tokens += new[..equal].iter().map(|block| block.tokens).sum::<usize>();
        let mut messages_begun =
            new[..equal].iter().filter(|block| is_message_start(block)).count();
        let [old, new] = [&old[equal..], &new[equal..]].map(Stretch::of);
        let same = js::common_prefix(&old.text, &new.text);
        let mut start = 0;
        for &(end, block) in &new.ends {
            if is_message_start(block) {
                messages_begun += 1;
            }
            if end <= same {
                tokens += block.tokens;
                start = end;
                continue;
            }
            if cause == Divergence::History && same == old.text.len() {
                cause = Divergence::Appended;
            } else if cause == Divergence::History
                && messages_begun <= 1
                && has_moved(before, after)
            {
                cause = Divergence::Window;
            }
            let byte = (same - start).saturating_sub(opening(block).len()).min(block.text.len());
            tokens += tokenizer.count(&block.text[..byte]).min(block.tokens);
            let change =
                FirstChange { block: block.id.clone(), byte, instead_of: old.block_at(same) };
            return SharedPrefix { cause, first_change: Some(change), tokens };
        }
        if same < old.text.len() {
            let later = &stretches(order)[place + 1..];
            let next = later
                .iter()
                .find_map(|(areas, _)| sent(after).find(|block| areas.contains(&block.area)));
            let first_change = next.map(|block| FirstChange {
                block: block.id.clone(),
                byte: 0,
                instead_of: old.block_at(same),
            });
            return SharedPrefix { cause, first_change, tokens };
        }
    }
    SharedPrefix { cause: Divergence::Appended, first_change: None, tokens }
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
