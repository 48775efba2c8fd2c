//! Clearing old tool results and summarising old messages, between the calls of one turn.
//!
//! Clearing is worked out from the rows. A summary was written by a model, so it is applied where
//! the store shows that one was made; that also covers a provider's refusal of a long request.

use super::MESSAGE_TOKENS;
use super::load::{SUMMARY_LABEL, summary_message};
use crate::js;
use crate::model::{
    CompactionConfig, Content, Mark, MarkKind, Message, Model, Role, Summary, TextBlock,
    estimate_text,
};
use crate::text::{counted, tr};

const CLEARED: &str = "[旧工具结果已清理]";
/// In the result of a tool that changed the tool list.
const TOOLS_CHANGED: &str = "__zhin_tools_mutated__";

/// When one release clears old results, and when it summarises.
pub struct CompactionRules {
    pub context_window: fn(&Model) -> usize,
    /// Results are cleared once the list fills this share of the context window.
    pub clearing_share: f64,
    /// The list is summarised once it leaves fewer tokens than this.
    pub reserve: usize,
    /// The newest results, which are never cleared.
    pub kept_results: usize,
    pub clearable_tools: &'static [&'static str],
}

/// A turn's message list, as it changes from call to call.
pub struct Compactor<'a> {
    rules: &'a CompactionRules,
    config: CompactionConfig,
    context_window: usize,
    /// The summaries that are newer than the turn and not yet applied, oldest first.
    pending: &'a [Summary],
    /// A result since the last call changed the tools.
    tools_changed: bool,
    /// The last call was made at once after such a result.
    was_follow_up: bool,
    pub messages: Vec<Message>,
}

impl<'a> Compactor<'a> {
    pub fn new(
        rules: &'a CompactionRules,
        config: CompactionConfig,
        model: &Model,
        history: Vec<Message>,
        later_summaries: &'a [Summary],
    ) -> Self {
        Self {
            rules,
            config,
            context_window: (rules.context_window)(model),
            pending: later_summaries,
            tools_changed: false,
            was_follow_up: false,
            messages: history,
        }
    }

    /// Adds one of the turn's own messages. A reply shows that a call came before it.
    pub fn push(&mut self, message: Message) {
        if message.role == Role::Assistant {
            self.prepare_call(Some(message.meta.timestamp));
        }
        if message.role == Role::ToolResult {
            self.tools_changed |= message.texts().any(|block| block.text.contains(TOOLS_CHANGED));
        }
        self.messages.push(message);
    }

    /// What Zhin does before a call. `answered_at` is the time of its reply, if one is stored.
    pub fn prepare_call(&mut self, answered_at: Option<i64>) {
        let count = self.pending.partition_point(|summary| Some(summary.created_at) <= answered_at);
        let (made, later) = self.pending.split_at(count);
        self.pending = later;
        // A follow-up is never compacted, so a summary shows that it failed and left no row.
        self.was_follow_up = self.tools_changed && !self.was_follow_up && made.is_empty();
        self.tools_changed = false;
        if self.was_follow_up {
            return;
        }
        if made.is_empty() {
            self.clear_results();
        }
        for summary in made.iter().filter(|summary| summary.branch_anchor.is_none()) {
            self.clear_results();
            self.summarise(summary);
        }
    }

    /// True if Zhin would have a model summarise the list before sending it.
    pub fn is_summary_due(&self) -> bool {
        let is_automatic = self.config.enabled && self.config.auto && !self.was_follow_up;
        is_automatic
            && self.size() + self.rules.reserve > self.context_window
            && self.recent_start() > 0
    }

    fn size(&self) -> usize {
        self.messages.iter().map(estimate).sum()
    }

    fn clear_results(&mut self) {
        let threshold = (self.context_window as f64 * self.rules.clearing_share) as usize;
        if !self.config.enabled || self.size() < threshold {
            return;
        }
        let results =
            self.messages.iter_mut().rev().filter(|message| message.role == Role::ToolResult);
        for result in results.skip(self.rules.kept_results) {
            let is_clearable = self.rules.clearable_tools.contains(&result.meta.tool_name.as_str());
            if !is_clearable || result.text() == CLEARED {
                continue;
            }
            let label = tr!(
                "result cleared: the messages reached {n} tokens",
                "结果已清理：消息总量达到 {n} tokens",
                n = threshold
            );
            result.marks.push(Mark::new(MarkKind::Cleared, label).lost(result.text()));
            result.content = vec![Content::Text(TextBlock::plain(CLEARED))];
        }
    }

    /// The first of the recent messages that a summary leaves alone.
    fn recent_start(&self) -> usize {
        let mut tokens = 0;
        for (index, message) in self.messages.iter().enumerate().rev() {
            tokens += estimate(message);
            let kept = self.messages.len() - index;
            if tokens >= self.config.keep_recent_tokens && kept >= self.config.min_keep_count {
                let before = &self.messages[..=index];
                return before
                    .iter()
                    .rposition(|other| other.role != Role::ToolResult)
                    .unwrap_or(0);
            }
        }
        0
    }

    fn summarise(&mut self, summary: &Summary) {
        let start = self.recent_start();
        if start == 0 {
            return;
        }
        let replaced: Vec<String> =
            self.messages.drain(..start).map(|message| message.transcript()).collect();
        let label = tr!(
            "made during this turn, in place of {n}",
            "本轮进行中生成，代替了 {n} 条消息",
            n = counted(start, "message", "messages")
        );
        let mut message = summary_message(SUMMARY_LABEL, summary);
        message.marks.push(Mark::new(MarkKind::Summarised, label).lost(replaced.join("\n\n")));
        self.messages.insert(0, message);
    }
}

/// The estimate that compaction goes by. Unlike the window's, it never counts a call's arguments.
fn estimate(message: &Message) -> usize {
    let lines: Vec<&str> = message.content.iter().map(words).collect();
    let text = match message.role {
        Role::User => lines.join("\n"),
        Role::ToolResult => format!("{}:{}", message.meta.tool_name, lines.join("\n")),
        Role::Assistant => said(message).unwrap_or_else(|| lines.join("\n")),
        _ => message.meta.json.to_string(),
    };
    MESSAGE_TOKENS + estimate_text(&text)
}

fn words(block: &Content) -> &str {
    match block {
        Content::Text(TextBlock { text, .. }) | Content::Thinking { text, .. } => text,
        Content::Call(_) | Content::Other(_) => "",
    }
}

/// A reply's text, or its thinking if that is all that it has.
fn said(reply: &Message) -> Option<String> {
    let mut text: String = reply.texts().map(|block| &*block.text).collect();
    if js::is_blank(&text) && reply.calls().next().is_none() {
        let thoughts =
            reply.content.iter().filter(|block| matches!(block, Content::Thinking { .. }));
        text = thoughts.map(words).collect();
    }
    (!text.is_empty()).then_some(text)
}
