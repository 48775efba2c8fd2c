//! The Why tab for one turn: a row for each cause, with its fix beneath.

use super::{WhyReport, view};
use crate::advice::{Advice, Edit, config_lines};
use crate::model::{Config, Cost};
use crate::rebuild::CallRef;
use crate::render::RenderContext;
use crate::render::doc::{Doc, Line, Link, Tone, line, span};
use crate::render::table::{Column, Table};
use crate::render::widgets::indented;
use crate::reports::money::estimate;
use crate::reports::screen::{Focus, OnScreen, Shown};
use crate::text::{Text, percent, shown, text, tr};

impl OnScreen for WhyReport {
    fn on_screen(&self, _: &Focus, context: RenderContext) -> Shown {
        let mut lines = view::verdict(self);
        if !self.judged.advice.is_empty() {
            lines.extend(self.causes(context));
        }
        if self.judged.advice.len() > 1 {
            lines.push(line(Tone::Dim, view::together(self)));
        }
        lines.extend(self.upgrade.iter().flat_map(view::upgrade));
        lines.extend(view::parts(self, context));
        lines.push(Line::default());
        lines.extend(view::remarks(self).into_iter().map(|remark| line(Tone::Dim, remark)));
        Shown { summary: line(Tone::Heading, view::turn_size(self)), lines }
    }

    fn fix(&self, number: usize) -> Option<&Edit> {
        self.judged.advice.get(number)?.remedy.edit.as_ref()
    }
}

impl WhyReport {
    fn causes(&self, context: RenderContext) -> Doc {
        let header =
            [text!("tokens"), tr!("share", "占比"), tr!("cost", "花费"), tr!("cause", "原因")];
        let mut table =
            Table::new(&[Column::Right, Column::Right, Column::Right, Column::Flexible], header);
        for (number, finding) in self.judged.findings().enumerate() {
            let cost = finding.cost.map(|cost| estimate(Cost::of(Some(cost)), &self.pricing));
            let cells = [
                span(Tone::Plain, finding.tokens.map(shown).unwrap_or_default()),
                span(
                    Tone::Dim,
                    finding
                        .tokens
                        .map(|tokens| percent(tokens, self.judged.total()))
                        .unwrap_or_default(),
                ),
                span(Tone::Plain, cost.unwrap_or_default()),
                span(Tone::Strong, crate::reports::causes::view::title(finding)),
            ];
            let at = CallRef { call: finding.call.unwrap_or(1), ..self.judged.largest.at };
            let opens = Some(Box::new(Link::Call { at, block: finding.block.clone() }));
            table.row(cells, Link::Cause { number, opens });
        }
        let mut rows = table.lines(context);
        for (row, advice) in rows.iter_mut().skip(1).zip(&self.judged.advice) {
            row.beneath = self.fix_of(advice, context);
        }
        rows
    }

    fn fix_of(&self, Advice { finding, remedy }: &Advice, context: RenderContext) -> Doc {
        let mut doc = vec![line(Tone::Strong, &finding.message)];
        doc.extend(finding.fix.as_ref().map(|fix| line(Tone::Plain, text!("→ {fix}", fix = fix))));
        if let Some(snippet) =
            finding.snippet.as_ref().filter(|_| finding.snippet != self.judged.config)
        {
            doc.extend(indented(snippet, context.presenter));
        }
        doc.extend(setting_of(remedy.edit.as_ref(), &self.inspector.workspace().config, context));
        let facts = finding.place.iter().cloned().chain([Text::own(finding.topic.name())]);
        doc.push(line(Tone::Dim, Text::join(facts, " · ")));
        doc
    }
}

/// The config lines of one fix, with the keys that only lead to others joined by dots.
pub fn setting_of(edit: Option<&Edit>, config: &Config, context: RenderContext) -> Doc {
    let Some(yaml) = edit.and_then(|edit| config_lines(config, &[edit])) else { return Doc::new() };
    let yaml = context.presenter.say(&yaml);
    let mut path: Vec<&str> = Vec::new();
    let mut settings = Vec::new();
    for row in yaml.lines() {
        path.truncate((row.len() - row.trim_start().len()) / 2);
        path.push(row.trim().trim_end_matches(':'));
        if !row.ends_with(':') {
            settings.push(path.join("."));
        }
    }
    indented(&Text::own(settings.join("\n")), context.presenter).collect()
}
