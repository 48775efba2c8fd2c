//! The cache hit that a call could expect, and the likeliest reason for the one that it got.

pub mod prefix;
mod rules;

use crate::model::{Area, Block, MarkKind};
use crate::rebuild::Request;
use crate::text::{Text, tr};
use crate::zhin::bridge::marked_parts;
use prefix::{Divergence, SharedPrefix, in_cache_order};
pub use rules::{CacheRules, HitEnds, Order, rules_of};

/// Estimates and counts differ, so a smaller gap than this share of the input says nothing.
const TOLERANCE: f64 = 0.15;
/// Where a lifetime is not known, a pause of this many milliseconds is taken for a likely reason.
pub const LONG_PAUSE: i64 = 30 * 60_000;

/// Why a call's cache hit was as large as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Reason {
    AsExpected,
    ModelChanged,
    Expired,
    /// The pause was long, but the lifetime may be longer.
    MaybeExpired,
    TooShort,
    MarkersOff,
    UnsavedPrefix,
    WarmedElsewhere,
    NotReported,
    NotKnown,
}

#[derive(Clone)]
pub struct Expectation {
    pub rules: CacheRules,
    /// Milliseconds since the call before.
    pub idle: Option<i64>,
    /// From the call before alone; in the provider's tokens where it counted the call.
    pub expected: usize,
    /// The provider does not say where a hit ends, so it may be less.
    pub is_upper_bound: bool,
    pub reported: Option<usize>,
    pub reason: Reason,
}

pub fn expect(before: Option<&Request>, after: &Request, prefix: &SharedPrefix) -> Expectation {
    let rules = rules_of(after);
    let idle = before
        .and_then(|before| Some(after.facts.sent_at? - before.facts.sent_at?))
        .filter(|&idle| idle >= 0);
    // A what-if's request is not the one that the provider counted.
    let counted = after.provider.filter(|_| !after.release.is_what_if());
    let in_provider_tokens = |tokens: usize| match counted {
        Some(count) if after.is_complete() => tokens * count.input / after.total().max(1),
        // What is not known is Zhin's own text and its tools, which come first.
        Some(count) if tokens > 0 && prefix.cause >= Divergence::Window => {
            tokens + count.input.saturating_sub(after.total())
        }
        _ => tokens,
    };
    let reachable = match (rules.hit_ends, before) {
        (HitEnds::AtMarkers, Some(before)) => {
            in_provider_tokens(last_marker(before, rules.order, prefix.tokens))
        }
        (HitEnds::InStepsOf(step), _) => in_provider_tokens(prefix.tokens) / step * step,
        _ => in_provider_tokens(prefix.tokens),
    };
    let obstacle = if prefix.cause == Divergence::Model {
        Some(Reason::ModelChanged)
    } else if rules.hit_ends == HitEnds::AtMarkers && !after.model.prompt_cache {
        Some(Reason::MarkersOff)
    } else if idle
        .zip(rules.lifetime.and_then(|lifetime| lifetime.at_most))
        .is_some_and(|(idle, longest)| idle > longest)
    {
        Some(Reason::Expired)
    } else {
        (prefix.tokens > 0 && Some(in_provider_tokens(prefix.tokens)) < rules.minimum)
            .then_some(Reason::TooShort)
    };
    let is_upper_bound = rules.hit_ends == HitEnds::NotKnown
        || (rules.hit_ends == HitEnds::AtSavedUnits && prefix.cause != Divergence::Appended);
    let mut expectation = Expectation {
        expected: if obstacle.is_some() || Some(reachable) < rules.minimum { 0 } else { reachable },
        reported: counted.and_then(|count| count.cached),
        reason: obstacle.unwrap_or(Reason::NotReported),
        is_upper_bound,
        rules,
        idle,
    };
    if let Some((reported, count)) = expectation.reported.zip(counted) {
        expectation.reason = expectation.reason_for(reported, count.input, obstacle);
    }
    expectation
}

impl Expectation {
    fn reason_for(&self, reported: usize, input: usize, obstacle: Option<Reason>) -> Reason {
        let tolerance = (input as f64 * TOLERANCE) as usize;
        let surely_alive = self.rules.lifetime.map_or(LONG_PAUSE, |lifetime| lifetime.at_least);
        if reported > self.expected + tolerance {
            Reason::WarmedElsewhere
        } else if reported + tolerance >= self.expected {
            obstacle.unwrap_or(Reason::AsExpected)
        } else if self.idle > Some(surely_alive) {
            Reason::MaybeExpired
        } else if self.rules.hit_ends == HitEnds::AtSavedUnits && self.is_upper_bound {
            Reason::UnsavedPrefix
        } else {
            Reason::NotKnown
        }
    }

    /// Whether the cache did less than the shared prefix would allow.
    pub fn is_a_loss(&self) -> bool {
        !matches!(self.reason, Reason::AsExpected | Reason::WarmedElsewhere | Reason::NotReported)
    }

    pub fn explanation(&self) -> Text {
        let idle = crate::text::duration(self.idle.unwrap_or_default());
        let lifetime = self.rules.lifetime.map(|lifetime| match lifetime.at_most {
            Some(longest) => tr!(
                "its lifetime is at most {time}",
                "缓存最长保留 {time}",
                time = crate::text::duration(longest)
            ),
            None => tr!(
                "its lifetime is at least {time}",
                "缓存至少保留 {time}",
                time = crate::text::duration(lifetime.at_least)
            ),
        });
        let lifetime = lifetime
            .unwrap_or(tr!("this provider's lifetime is not known", "该提供商的缓存时长未知"));
        match self.reason {
            Reason::AsExpected => {
                tr!("the cache worked as expected", "缓存命中与预期相符")
            }
            Reason::ModelChanged => tr!(
                "the model changed, and each has a cache of its own",
                "模型换了，而每个模型的缓存是独立的"
            ),
            Reason::Expired => tr!(
                "the cache expired while the chat was idle for {idle}; {lifetime}",
                "聊天闲置了 {idle}，缓存已过期；{lifetime}",
                idle = idle,
                lifetime = lifetime
            ),
            Reason::MaybeExpired => tr!(
                "the cache most likely expired while the chat was idle for {idle}; {lifetime}",
                "聊天闲置了 {idle}，缓存很可能已过期；{lifetime}",
                idle = idle,
                lifetime = lifetime
            ),
            Reason::TooShort => tr!(
                "the shared start is under this model's minimum of {n} tokens",
                "相同的开头不足该模型的下限 {n} tokens",
                n = self.rules.minimum.unwrap_or_default()
            ),
            Reason::MarkersOff => tr!(
                "promptCache is off, and this provider caches only what is marked",
                "promptCache 已关闭，而该提供商只缓存带标记的内容"
            ),
            Reason::UnsavedPrefix => tr!(
                "this provider hits only whole saved requests, and this one does not extend the last",
                "该提供商只命中完整保存过的请求，而本次请求不是上一次的延续"
            ),
            Reason::WarmedElsewhere => tr!(
                "more was hit than the call before explains: other calls or chats warmed the cache",
                "命中的比上一次调用能解释的更多：其他调用或聊天预热了缓存"
            ),
            Reason::NotReported => {
                tr!("the provider reported no cache figure", "提供商没有上报缓存数据")
            }
            Reason::NotKnown => tr!(
                "less was hit than expected, and why is not known; no provider promises a hit",
                "命中少于预期，原因未知；提供商都不保证一定命中"
            ),
        }
    }

    /// A few words for a list; `None` if there is nothing to remark.
    pub fn remark(&self) -> Option<Text> {
        Some(match self.reason {
            Reason::ModelChanged => tr!("model changed", "模型已更换"),
            Reason::Expired => tr!("cache expired", "缓存已过期"),
            Reason::MaybeExpired => tr!("cache likely expired", "缓存可能已过期"),
            Reason::TooShort => tr!("too short to cache", "太短，无法缓存"),
            Reason::MarkersOff => tr!("caching is off", "缓存已关闭"),
            Reason::UnsavedPrefix => tr!("start not saved yet", "开头尚未被缓存"),
            Reason::WarmedElsewhere => tr!("warmed by other calls", "由其他调用预热"),
            Reason::NotKnown => tr!("unexplained miss", "未命中，原因未知"),
            Reason::AsExpected | Reason::NotReported => return None,
        })
    }
}

/// The tokens up to the last of a request's markers that lies within its first `shared` tokens.
fn last_marker(request: &Request, order: Order, shared: usize) -> usize {
    let marks_messages = request.release.rules.bridge.marks_messages_for_cache;
    let in_messages: Vec<&Block> =
        marked_parts(&request.body).filter(|_| marks_messages).map(|part| &part.block).collect();
    let has_breakpoint =
        request.blocks.iter().any(|block| block.has_mark(MarkKind::CacheBreakpoint));
    let blocks = in_cache_order(request, order);
    let mut tokens = 0;
    let mut last = 0;
    for (index, block) in blocks.iter().enumerate() {
        tokens += block.tokens;
        let ends_area = blocks.get(index + 1).is_none_or(|next| next.area != block.area);
        let is_marked = match block.area {
            Area::Tools => ends_area,
            Area::System => {
                block.has_mark(MarkKind::CacheBreakpoint) || (ends_area && !has_breakpoint)
            }
            _ => in_messages.iter().any(|marked| marked.id == block.id),
        };
        if is_marked && tokens <= shared {
            last = tokens;
        }
    }
    last
}
