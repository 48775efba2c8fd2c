//! Making in the messages a change that a finding proposes.

use super::Edit;
use crate::js;
use crate::model::{BlockSource, Message, Origin, TextBlock};
use crate::zhin::history::turn_context::TurnContext;

/// `history_rows` are the rows whose turn context is old.
pub fn apply_edit(messages: &mut Vec<Message>, edit: &Edit, history_rows: &[i64]) {
    if let Edit::SkipSteps { rows, .. } = edit {
        messages.retain(|message| message.meta.origin.row().is_none_or(|id| !rows.contains(&id)));
    }
    for message in messages {
        let is_old = message.meta.origin.row().is_some_and(|id| history_rows.contains(&id));
        edit_message(message, edit, is_old);
    }
}

fn context_length(block: &TextBlock) -> usize {
    TurnContext::of(&block.text).map_or(0, |context| context.message_start())
}

fn edit_message(message: &mut Message, edit: &Edit, is_old: bool) {
    match edit {
        Edit::DropOldContexts if is_old => {
            for block in message.texts_mut() {
                let text = block.text.clone();
                block.set_text(&text[context_length(block)..]);
            }
        }
        Edit::ShortenRow(id, units) if message.meta.origin == Origin::Row(*id) => {
            let mut allowance = *units;
            for block in message.texts_mut().filter(|block| !block.per_turn) {
                allowance += js::units(&block.text[..context_length(block)]);
                block.set_text(&js::head(&block.text, allowance));
                allowance -= block.text.units();
            }
        }
        Edit::ShortenTail(text, units) => {
            for block in message.texts_mut() {
                if block.source != BlockSource::Message && js::trim(&block.text) == js::trim(text) {
                    block.set_text(&js::head(&block.text, *units));
                }
            }
        }
        Edit::DropLines(row, lines) if row.is_none() || message.meta.origin.row() == *row => {
            for block in message.texts_mut().filter(|block| block.per_turn == row.is_none()) {
                block.set_text(&js::without_lines(&block.text, lines));
            }
        }
        _ => {}
    }
}
