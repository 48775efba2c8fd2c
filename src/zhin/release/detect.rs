//! Telling the release from what it left behind. Nothing stores a version.

use super::{RELEASES, RuleSet, Setting};
use crate::model::PromptLayout;
use crate::say::{Text, tr};

/// Major, minor and patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    pub const FIRST: Self = Self(0, 0, 0);
    pub const LAST: Self = Self(u32::MAX, 0, 0);

    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split(['.', '-', '+']).map(str::parse::<u32>);
        Some(Self(numbers.next()?.ok()?, numbers.next()?.ok()?, numbers.next()?.ok()?))
    }
}

/// One piece of evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Recording(PromptLayout),
    /// Whether the turn's own row was stored with its `[Turn context]`.
    Row {
        has_turn_context: bool,
    },
    Installed(Version),
    ProvidersInConfig,
}

impl Sign {
    fn fits(self, rules: &RuleSet) -> bool {
        match self {
            Self::Recording(layout) => rules.prompt.layout == layout,
            Self::Row { has_turn_context } => rules.history.stores_turn_context == has_turn_context,
            Self::Installed(version) => rules.versions.contains(&version),
            Self::ProvidersInConfig => rules.has(Setting::Providers),
        }
    }

    fn label(self) -> Text {
        match self {
            Self::Recording(_) => tr!("as a recording shows", "依据实录"),
            Self::Row { has_turn_context: true } => {
                tr!(
                    "the message is stored with its [Turn context]",
                    "消息连同 [Turn context] 一起保存"
                )
            }
            Self::Row { has_turn_context: false } => {
                tr!(
                    "the message is stored without a [Turn context]",
                    "保存的消息不含 [Turn context]"
                )
            }
            Self::Installed(Version(major, minor, patch)) => tr!(
                "@zhin.js/agent {major}.{minor}.{patch} is installed",
                "已安装 @zhin.js/agent {major}.{minor}.{patch}",
                major = major,
                minor = minor,
                patch = patch
            ),
            Self::ProvidersInConfig => tr!("the config has ai.providers", "配置中有 ai.providers"),
        }
    }
}

/// Why a release's rules apply.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    Sign(Sign),
    NoEvidence,
    /// The user chose them; `own` is what the evidence shows.
    Named {
        own: &'static RuleSet,
    },
}

/// The rules in use, and why.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Detected {
    pub rules: &'static RuleSet,
    pub basis: Basis,
}

impl Detected {
    pub fn or_named(self, named: Option<&'static RuleSet>) -> Self {
        match named {
            Some(rules) => Self { rules, basis: Basis::Named { own: self.rules } },
            None => self,
        }
    }

    /// The release that the evidence shows, whatever was named.
    pub fn own(self) -> &'static RuleSet {
        match self.basis {
            Basis::Named { own } => own,
            _ => self.rules,
        }
    }

    pub fn is_what_if(self) -> bool {
        self.own() != self.rules
    }

    pub fn evidence(self) -> Text {
        match self.basis {
            Basis::Sign(sign) => sign.label(),
            Basis::NoEvidence => {
                tr!("the newest, as nothing shows the bot's release", "没有版本线索，按最新规则")
            }
            Basis::Named { own } if own == self.rules => tr!("chosen by you", "由你指定"),
            Basis::Named { own } => {
                tr!("what if; the evidence shows {own}", "假设；线索指向 {own}", own = own.label())
            }
        }
    }
}

/// The newest release that fits the signs. They come strongest first, and one that contradicts a
/// stronger one is passed over.
pub fn detect(signs: &[Sign]) -> Detected {
    let mut candidates: Vec<&'static RuleSet> = RELEASES.into();
    let mut detected = Detected { rules: RuleSet::newest(), basis: Basis::NoEvidence };
    for &sign in signs {
        let fitting: Vec<_> = candidates.iter().copied().filter(|rules| sign.fits(rules)).collect();
        let Some(&newest) = fitting.last() else { continue };
        let is_first_to_narrow =
            detected.basis == Basis::NoEvidence && fitting.len() < candidates.len();
        if is_first_to_narrow || newest != detected.rules {
            detected = Detected { rules: newest, basis: Basis::Sign(sign) };
        }
        candidates = fitting;
    }
    detected
}
