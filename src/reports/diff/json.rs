//! The JSON of `diff`.

use crate::analysis::cache::prefix::FirstChange;
use crate::analysis::diff::{BlockChange, Diff};
use crate::js;
use crate::measure::Tokenizer;
use crate::reports::Presenter;
use crate::reports::json::{CacheJson, ProviderJson, cache, provider};
use crate::reports::show::json::{CallJson, call};
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct DiffJson {
    #[serde(flatten)]
    call: CallJson,
    against: Option<CallJson>,
    cause: &'static str,
    tokenizer: String,
    shared_tokens: usize,
    changed_tokens: usize,
    first_change: Option<FirstChangeJson>,
    provider: Option<ProviderJson>,
    cache: CacheJson,
    blocks: Vec<BlockChangeJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct FirstChangeJson {
    block: String,
    offset: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct BlockChangeJson {
    id: String,
    segment: &'static str,
    tokens_before: Option<usize>,
    tokens_after: Option<usize>,
}

pub(super) fn diff(diff: &Diff, tokenizer: &Tokenizer, presenter: &Presenter) -> DiffJson {
    let first_change = |change: &FirstChange| {
        let block = diff.after.block(&change.block)?;
        Some(FirstChangeJson {
            block: presenter.say(&block.id.label()),
            offset: js::units(&block.text[..change.byte]),
        })
    };
    let block_change = |change: BlockChange| {
        let block = change.block();
        let [tokens_before, tokens_after] = change.tokens();
        BlockChangeJson {
            id: presenter.say(&block.id.label()),
            segment: block.segment.name(),
            tokens_before,
            tokens_after,
        }
    };
    DiffJson {
        call: call(&diff.after, presenter),
        against: diff.before.as_ref().map(|before| call(before, presenter)),
        cause: diff.prefix.cause.name(),
        tokenizer: presenter.say(&tokenizer.label()),
        shared_tokens: diff.prefix.tokens,
        changed_tokens: diff.changed_tokens(),
        first_change: diff.prefix.first_change.as_ref().and_then(first_change),
        provider: provider(diff.after.provider),
        cache: cache(&diff.cache, presenter),
        blocks: diff.block_changes().into_iter().map(block_change).collect(),
    }
}
