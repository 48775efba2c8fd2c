//! A session as people read it. It has a tab and no command.

mod screen;

use crate::js;
use crate::measure::{Pricing, Tally, Work, billed_calls, place_of};
use crate::model::{Cancelled, Content, Message, Role, TurnPlace};
use crate::rebuild::{CallSetup, Conversation, Rebuilder, with_made_rows, written_words};
use crate::text::Text;
use crate::zhin::history::covered::EVENTS_LABEL;
use crate::zhin::reply::readable;
use crate::zhin::turns::Turn;
use jiff::tz::TimeZone;
use std::collections::HashMap;

pub struct ChatLog {
    turns: Vec<ChatTurn>,
    bot_name: String,
    pricing: Pricing,
    zone: TimeZone,
}

struct ChatTurn {
    place: TurnPlace,
    started_at: i64,
    remark: Option<Text>,
    /// Later turns can remember it.
    is_on_branch: bool,
    tally: Tally,
    entries: Vec<Entry>,
}

/// One message, or one tool call with its result.
struct Entry {
    /// `None` if only a recording holds it.
    row: Option<i64>,
    said: Said,
}

enum Said {
    Member {
        name: Option<String>,
        words: String,
    },
    Bot(String),
    /// Chat that was not addressed to the bot, and events.
    Overheard(String),
    Tool {
        arguments: String,
        result: Message,
    },
}

impl ChatLog {
    pub fn of(work: &Work, rebuilder: &Rebuilder) -> Result<Self, Cancelled> {
        let conversation = &rebuilder.conversation;
        let made = with_made_rows(rebuilder);
        let made_turns: HashMap<&str, &Turn> = made
            .iter()
            .flat_map(|made| &made.conversation.turns)
            .map(|turn| (turn.id.as_str(), turn))
            .collect();
        let mut turns = Vec::new();
        for (turn_ref, turn) in conversation.past_turns() {
            work.cancel.check()?;
            let mut calls = billed_calls(rebuilder, turn_ref);
            for call in &mut calls {
                call.price(&rebuilder.snapshot);
            }
            let mut entries = entries_of(conversation, turn);
            if let Some((made, made_turn)) = made.as_ref().zip(made_turns.get(turn.id.as_str())) {
                entries.extend(
                    entries_of(&made.conversation, made_turn)
                        .into_iter()
                        .map(|entry| Entry { row: None, ..entry }),
                );
            }
            let sender =
                turn.record.as_ref().and_then(|record| record.sender.as_ref()?.name.clone());
            match entries.iter_mut().find(|entry| matches!(entry.said, Said::Member { .. })) {
                Some(Entry { said: Said::Member { name: name @ None, .. }, .. }) => *name = sender,
                None if !conversation.question(turn).is_empty() => {
                    entries.push(Entry {
                        row: None,
                        said: Said::Member {
                            name: sender,
                            words: conversation.question(turn).into(),
                        },
                    });
                }
                _ => {}
            }
            turns.push(ChatTurn {
                place: place_of(conversation, turn_ref),
                started_at: turn.started_at,
                remark: conversation.remark_on(turn),
                is_on_branch: turn.is_stored() && !turn.abandoned,
                tally: Tally::of(&calls),
                entries,
            });
        }
        Ok(Self {
            bot_name: rebuilder.workspace().config.nickname.clone(),
            pricing: Pricing::of(&rebuilder.snapshot),
            zone: CallSetup::of(
                rebuilder,
                conversation.last_turn().first_call(),
                &work.scenario.what_if,
            )
            .zone,
            turns,
        })
    }
}

fn entries_of(conversation: &Conversation, turn: &Turn) -> Vec<Entry> {
    let mut arguments: HashMap<&str, String> = HashMap::new();
    let mut entries = Vec::new();
    for row in turn.rows.iter().map(|&index| conversation.session.rows[index].id) {
        let Some(message) = conversation.rows.message_with_id(row) else { continue };
        arguments
            .extend(message.calls().map(|call| (call.id.as_str(), js::stringify(&call.arguments))));
        let said = match message.role {
            Role::ToolResult => {
                let arguments =
                    message.meta.tool_call_id.as_deref().and_then(|id| arguments.remove(id));
                Said::Tool { arguments: arguments.unwrap_or_default(), result: message.clone() }
            }
            Role::Assistant => {
                match Vec::from_iter(message.texts().map(|block| readable(&block.text))).join("\n")
                {
                    words if js::is_blank(&words) => continue,
                    words => Said::Bot(words),
                }
            }
            Role::User => of_user(message),
            _ => Said::Overheard(message.meta.name.clone().unwrap_or_else(|| message.transcript())),
        };
        entries.push(Entry { row: Some(row), said });
    }
    entries
}

fn of_user(message: &Message) -> Said {
    if let Some(events) = message.texts().find(|block| block.text.starts_with(EVENTS_LABEL)) {
        let lines =
            events.text.lines().filter(|line| !(line.starts_with('[') && line.ends_with(']')));
        let words = lines.map(|line| {
            line.strip_prefix("- (")
                .and_then(|event| event.split_once(") "))
                .map_or(line, |(_, words)| words)
        });
        return Said::Overheard(Vec::from_iter(words).join("\n"));
    }
    let mut words =
        crate::model::without_sender_prefix(written_words(message).unwrap_or_default()).to_owned();
    let attached = message.content.iter().filter_map(|content| {
        if let Content::Other(other) = content { Some(&**other) } else { None }
    });
    for media in attached.chain(&message.meta.media) {
        words += &format!(" [{}]", media["type"].as_str().unwrap_or("media"));
    }
    let sender = message.meta.actor.as_ref().or(message.meta.extra_sender.as_ref());
    Said::Member {
        name: sender.map(|actor| actor.name.clone().unwrap_or_else(|| actor.id.clone())),
        words,
    }
}
