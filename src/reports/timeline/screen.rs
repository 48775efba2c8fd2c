//! One turn's calls, each with its cache, its pause and its events.

use super::{Bar, TimelineReport, view};
use crate::measure::{Pricing, Tally};
use crate::render::RenderContext;
use crate::render::doc::{Doc, Line, Link, Tone, line};
use crate::render::widgets::bar;
use crate::reports::money;
use crate::reports::screen::{Focus, OnScreen, Shown};
use crate::reports::summary::total;
use crate::text::{Text, duration, text, tr};

impl OnScreen for TimelineReport {
    fn on_screen(&self, _: &Focus, context: RenderContext) -> Shown {
        let pricing = Pricing::of(&self.inspector.rebuilder.snapshot);
        let largest = self.bars.iter().map(|call| call.size.total()).max().unwrap_or(0).max(1);
        let mut lines = Doc::new();
        for call in &self.bars {
            let mut title = line(Tone::Strong, tr!("call {n} ", "调用 {n} ", n = call.row.at.call));
            title.spans.extend(bar(
                &call.size.segments(),
                (call.size.total() * (context.columns / 4)).div_ceil(largest),
            ));
            title = title.add(
                Tone::Plain,
                text!(" {size} tokens", size = total(call.size.total(), call.size.is_complete)),
            );
            if call.row.count.is_some() {
                title = title.right(Tone::Strong, pricing.currency.spell(call.row.cost));
            }
            lines.push(title.clipped().link(Link::Call { at: call.row.at, block: None }));
            lines.extend(facts(call).into_iter().map(|line| line.indent(2)));
            lines.push(Line::default());
        }
        let tally = Tally::of(self.bars.iter().map(|call| &call.row));
        Shown { summary: money::tally_line(&tally, Some(&pricing)), lines }
    }
}

fn facts(call: &Bar) -> Doc {
    let mut counts = Vec::new();
    if let Some(count) = call.row.count {
        counts.push(tr!("the provider counted {n}", "提供商计数 {n}", n = count.input));
        counts.extend(count.cached.map(|n| tr!("{n} cached", "缓存 {n}", n = n)));
        counts.extend(count.output.map(|n| tr!("{n} out", "输出 {n}", n = n)));
    }
    let expectation = call.size.expectation.as_ref();
    counts.extend(
        expectation
            .and_then(|cache| cache.idle)
            .map(|idle| tr!("after a pause of {time}", "间隔 {time}", time = duration(idle))),
    );
    let mut doc = vec![line(Tone::Plain, Text::join(counts, " · ")), view::happenings(call)];
    doc.retain(|line| line.spans.iter().any(|span| !span.words.is_empty()));
    doc.extend(expectation.map(|cache| {
        line(if cache.is_a_loss() { Tone::Warn } else { Tone::Dim }, cache.explanation())
    }));
    doc.extend(call.events.iter().map(view::event_line));
    doc
}
