//! `usage`, which keeps the flags and the figures of `zhin usage report`.

pub(crate) mod json;
mod view;

pub use crate::analysis::usage::options::{Flags, Options, named_zone};
use crate::analysis::usage::{UsageReport, report};
use crate::bot::{Bot, Session};
use crate::measure::Pricing;
use crate::model::{Fit, ModelCatalog, UsageScan, is_catalog_id};
use crate::render::doc::{Tone, line};
use crate::reports::screen::{Focus, OnScreen, Shown};
use crate::reports::subject::best_fits;
use crate::reports::{Diagnostic, Doc, Presenter, Question, RenderContext, Report, Work};
use crate::text::tr;
use anyhow::Result;
use rayon::prelude::*;
use serde_json::Value;

pub struct Usage {
    pub options: Options,
    /// Zhin's JSON has no place for costs.
    pub is_priced: bool,
}

pub struct UsageAnswer {
    pub report: UsageReport,
    pricing: Pricing,
    diagnostics: Vec<Diagnostic>,
}

impl Question for Usage {
    type Answer = UsageAnswer;

    fn answer(&self, work: &Work) -> Result<UsageAnswer> {
        let bot = work.bot;
        let mut scan = bot.usage(self.options.period, work.progress, work.cancel);
        work.cancel.check()?;

        let mut options = self.options.clone();
        let has_catalog_ids = scan
            .turns
            .iter()
            .flat_map(|turn| &turn.calls)
            .any(|call| call.provider.as_deref().is_some_and(is_catalog_id));
        let snapshot = if has_catalog_ids {
            bot.with_store_read().snapshot(&Session::default())
        } else {
            bot.snapshot(&Session::default())
        };
        if self.is_priced {
            scan.turns
                .par_iter_mut()
                .for_each(|turn| crate::analysis::usage::add_costs(turn, &snapshot));
        }
        name_services(&mut scan, &snapshot.catalogs);
        // Zhin looks only at keys, so where one fits, its report stands.
        if let Some(name) =
            options.session().filter(|_| !scan.turns.iter().any(|turn| options.names_key_of(turn)))
        {
            options.named_keys = keys_named(bot, name);
        }
        Ok(UsageAnswer {
            report: report(&scan, &options),
            pricing: crate::analysis::prices::Pricing::of(&snapshot),
            diagnostics: scan.diagnostics,
        })
    }
}

impl Report for UsageAnswer {
    fn lines(&self, context: RenderContext) -> Doc {
        view::overview(&self.report, &self.pricing, context)
    }

    fn printed(&self, context: RenderContext) -> Doc {
        let days = self.report.days.iter().flat_map(|day| view::day(day, &self.pricing, context));
        self.lines(context).into_iter().chain(days).collect()
    }

    fn json(&self, presenter: &Presenter) -> Value {
        json::usage(&self.report, presenter)
    }

    fn notices(&self) -> Vec<Diagnostic> {
        self.diagnostics.clone()
    }
}

fn name_services(scan: &mut UsageScan, catalogs: &[ModelCatalog]) {
    for provider in scan
        .turns
        .iter_mut()
        .flat_map(|turn| &mut turn.calls)
        .filter_map(|call| call.provider.as_mut())
    {
        if let Some(label) = catalogs.iter().find_map(|catalog| catalog.label(provider)) {
            *provider = label.into();
        }
    }
}

fn keys_named(bot: &Bot, name: &str) -> Vec<String> {
    let mut entries = best_fits(bot.entries().0, name);
    entries.retain(|entry| {
        entry.fit(name) > Some(Fit::Part)
            || entry.info.handle() == name
            || entry.spellings.iter().any(|spelling| spelling.contains(name))
    });
    entries.into_iter().map(|entry| entry.info.key).collect()
}

impl OnScreen for UsageAnswer {
    fn on_screen(&self, focus: &Focus, context: RenderContext) -> Shown {
        let Some(day) = self.report.days.iter().find(|day| Some(&day.day) == focus.opened.as_ref())
        else {
            let words = tr!(
                "No trace of this day is kept, so only its totals are known.",
                "这一天没有保留轨迹，因此只知道合计。"
            );
            return Shown { lines: vec![line(Tone::Dim, words)], ..Shown::default() };
        };
        let mut shown = Shown::headed(view::day(day, &self.pricing, context));
        shown.summary =
            shown.summary.add(Tone::Dim, tr!(" · from its traces", " · 取自当天的轨迹"));
        shown
    }
}
