//! The help, in two columns. It is also a menu, so that arrows, Enter and Esc alone reach the commands.

use super::actions::act;
use super::app::App;
use super::keys::{Action, KeyCommand, groups};
use super::page::Tab;
use super::request_pane::Folding;
use crate::render::doc::{Doc, Line, Tone, line};
use crate::text::Text;

const KEY_COLUMNS: usize = 7;

pub struct HelpColumn {
    pub title: Text,
    pub lines: Doc,
    pub selected: Option<usize>,
}

/// `selected` counts the commands of both columns.
pub fn columns(tab: Tab, selected: usize) -> [HelpColumn; 2] {
    let mut number = 0;
    let [own, anywhere, go, what_if] = groups(tab);
    [[own, anywhere], [go, what_if]].map(|pair| {
        let mut column =
            HelpColumn { title: pair[0].title.clone(), lines: Doc::new(), selected: None };
        for group in pair {
            if !column.lines.is_empty() {
                column.lines.push(Line { fill: Some('─'), ..line(Tone::Strong, group.title) });
            }
            for KeyCommand { spelt, help, .. } in group.commands {
                if number == selected {
                    column.selected = Some(column.lines.len());
                }
                column.lines.push(
                    line(Tone::Key, Text::own(format!("{spelt:>KEY_COLUMNS$}  ")))
                        .add(Tone::Plain, help)
                        .clipped(),
                );
                number += 1;
            }
        }
        column
    })
}

/// Any key that the menu has no use for closes it, and acts as ever.
pub fn act_in_menu(app: &mut App, selected: usize, action: Action) {
    let groups = groups(app.pages.tab());
    let on_the_left = groups[0].commands.len() + groups[1].commands.len();
    let commands = Vec::from_iter(groups.into_iter().flat_map(|group| group.commands));
    app.menu = None;
    match action {
        Action::Step(by) => {
            app.menu = Some((selected as isize + by).rem_euclid(commands.len() as isize) as usize)
        }
        Action::Fold(Folding::Open | Folding::Close) | Action::Pane => {
            app.menu = Some(if selected < on_the_left { on_the_left } else { 0 })
        }
        Action::Open => act(app, commands[selected].actions[0].1),
        Action::Back | Action::Help => {}
        _ => act(app, action),
    }
}
