use super::whole_bot::{UsageAnswer, VerifyReport};
use super::{CheckReport, RequestReport, ScopeReport, ScopeView, SessionsReport, Subject};
use crate::analysis::Finding;
use crate::analysis::diff::Diff;
use crate::analysis::ledger::Ledger;
use crate::analysis::replay::Replay;
use crate::analysis::timeline::Timeline;
use crate::analysis::why::Why;
use crate::model::{Diagnostic, Severity, Uncompared};
use crate::text::tr;

/// The answer to a query. It holds users' data unmasked, and its words in both languages.
pub enum Report {
    Sessions(SessionsReport),
    Request(Box<RequestReport>),
    Page(Box<RequestReport>, Box<Why>),
    /// The ledger is that of the turn's largest call.
    Why(Subject, Box<Why>, Option<Ledger>),
    Diff(Subject, Box<Diff>),
    Timeline(Subject, Timeline),
    Replay(Subject, Box<Replay>),
    Scope(ScopeReport),
    Check(CheckReport),
    Usage(UsageAnswer),
    Verify(VerifyReport),
    Overview(Box<super::OverviewReport>),
    Causes(Box<super::OverviewReport>, crate::analysis::causes::Causes),
    Budgets(super::BudgetsReport),
    Find(super::FindReport),
}

impl Report {
    /// Whether a check found a fault, or a recording differs. With `is_strict`, a warning is a fault.
    pub fn has_failed(&self, is_strict: bool) -> bool {
        let is_fault = |finding: &Finding| {
            finding.severity == Some(Severity::Error)
                || (is_strict && finding.severity == Some(Severity::Warning))
        };
        match self {
            Self::Check(report) => report.findings.iter().any(is_fault),
            Self::Verify(report) => report.audit.has_difference(),
            _ => false,
        }
    }

    /// What came up while answering, beyond the faults of the bot's own files.
    pub fn notices(&self) -> Vec<Diagnostic> {
        match self {
            Self::Sessions(report) => Vec::from_iter(report.failure.clone()),
            Self::Request(report) | Self::Page(report, _) => report.notices(),
            Self::Why(_, why, _) => why.largest.notices.clone(),
            Self::Diff(_, diff) => diff.after.notices.clone(),
            Self::Replay(subject, _) if !subject.inspector.tokenizer.is_estimate() => {
                vec![Diagnostic::note(tr!(
                    "replay counts with Zhin's estimate, the unit of historyTokens",
                    "重放按 Zhin 的估算计数，这也是 historyTokens 的单位"
                ))]
            }
            Self::Usage(answer) => answer.diagnostics.clone(),
            Self::Verify(report) => report.failures.clone(),
            Self::Overview(report) | Self::Causes(report, _) => report.failures.clone(),
            Self::Budgets(report) => report.failures.clone(),
            Self::Find(report) => report.failures.clone(),
            Self::Scope(ScopeReport { view: ScopeView::Changes(comparison), .. }) => {
                comparison.uncompared.iter().map(Uncompared::diagnostic).collect()
            }
            Self::Timeline(..) | Self::Replay(..) | Self::Scope(_) | Self::Check(_) => Vec::new(),
        }
    }
}
