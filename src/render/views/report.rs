//! Any report as lines.

use super::{check, diff, replay, request, scope, sessions, summary, timeline, usage, verify, why};
use crate::query::{Report, ScopeReport, ScopeView};
use crate::render::Sheet;
use crate::render::doc::{Doc, Line};

/// What the TUI shows of a report within its frame, which already names the call and the rules.
pub fn on_screen(report: &Report, sheet: Sheet) -> Doc {
    let mut doc = body(report, sheet);
    if let Report::Scope(ScopeReport { view: ScopeView::Matrix { lints }, .. }) = report {
        doc.push(Line::default());
        doc.extend(check::check(lints, 0, sheet.presenter));
    }
    doc
}

/// What a command prints.
pub fn printed(report: &Report, sheet: Sheet) -> Doc {
    let mut doc = match report {
        Report::Why(subject, why, _) => vec![
            summary::identity(&subject.inspector, &why.largest),
            summary::rules(why.largest.release),
        ],
        Report::Diff(subject, _) | Report::Timeline(subject, _) | Report::Replay(subject, _) => {
            vec![summary::rules(subject.inspector.release(subject.at.turn))]
        }
        Report::Scope(report) => vec![summary::rules(report.release)],
        _ => Doc::new(),
    };
    doc.extend(body(report, sheet));
    match report {
        Report::Check(report) => doc.push(summary::rules(report.release)),
        Report::Overview(report) if report.is_filtered => doc.extend(
            report
                .overview
                .chats
                .iter()
                .flat_map(|chat| super::overview::chat(chat, &report.overview, sheet)),
        ),
        Report::Usage(answer) => doc.extend(
            answer.report.days.iter().flat_map(|day| usage::day(day, &answer.pricing, sheet)),
        ),
        _ => {}
    }
    doc
}

fn body(report: &Report, sheet: Sheet) -> Doc {
    match report {
        Report::Sessions(report) => sessions::sessions(report, "", sheet),
        Report::Request(report) | Report::Page(report, _) => {
            request::request(report, request::Look::default(), sheet)
        }
        Report::Why(subject, why, ledger) => {
            why::why(&subject.inspector, why, ledger.as_ref(), sheet)
        }
        Report::Diff(subject, diff) => diff::diff(&subject.inspector, diff, sheet.presenter),
        Report::Timeline(subject, timeline) => {
            timeline::timeline(&subject.inspector, timeline, subject.at, sheet)
        }
        Report::Replay(_, replay) => replay::replay(replay, sheet),
        Report::Scope(report) => scope::scope(report, sheet),
        Report::Check(report) => check::check(&report.findings, report.doubts, sheet.presenter),
        Report::Usage(answer) => usage::overview(&answer.report, &answer.pricing, sheet),
        Report::Overview(report) => {
            super::overview::overview(&report.overview, report.order, "", sheet)
        }
        Report::Causes(report, causes) => super::causes::causes(&report.overview, causes, sheet),
        Report::Budgets(report) => super::budgets::budgets(report, sheet),
        Report::Find(report) => super::find::find(report, sheet),
        Report::Verify(report) => {
            [verify::verify(&report.audit), verify::stability(&report.stability)].concat()
        }
    }
}
