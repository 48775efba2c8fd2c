//! Telling the release from what it left behind. Nothing stores a version.

use super::{RELEASES, RuleSet, Setting};
use crate::model::PromptLayout;
use crate::text::{Text, tr};

/// Major, minor and patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    pub const FIRST: Self = Self(0, 0, 0);
    pub const LAST: Self = Self(u32::MAX, 0, 0);
    /// The last whose rules have been read.
    pub const NEWEST_KNOWN: Self = Self(1, 10, u32::MAX);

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
    /// Whether the turn's reply was stored with its `providerStateScope`.
    Reply {
        is_stamped: bool,
    },
    /// Whether a trace names its provider by an id of the model catalog.
    Provider {
        is_in_catalog: bool,
    },
    /// Whether the bot's master has the role `owner`, and not `master`.
    Role {
        is_owner: bool,
    },
    Installed(Version),
    ProvidersInConfig,
    ConfigVersion,
    ModelCatalog,
}

impl Sign {
    fn fits(self, rules: &RuleSet) -> bool {
        match self {
            Self::Recording(layout) => rules.prompt.layout == layout,
            Self::Row { has_turn_context } => rules.history.stores_turn_context == has_turn_context,
            Self::Installed(version) => rules.versions.contains(&version),
            Self::ProvidersInConfig => rules.has(Setting::Providers),
            Self::Reply { is_stamped } => rules.bridge.scopes_thinking == is_stamped,
            Self::Provider { is_in_catalog } => rules.has(Setting::ModelCatalog) == is_in_catalog,
            Self::Role { is_owner } => rules.history.has_chat_roles == is_owner,
            Self::ConfigVersion | Self::ModelCatalog => rules.has(Setting::ModelCatalog),
        }
    }

    fn label(self) -> Text {
        match self {
            Self::Recording(_) | Self::Provider { .. } => tr!("as a recording shows", "依据实录"),
            Self::Reply { is_stamped: true } => tr!(
                "the reply is stored with its providerStateScope",
                "保存的回复带有 providerStateScope"
            ),
            Self::Reply { is_stamped: false } => tr!(
                "only later replies are stored with a providerStateScope",
                "只有更晚的回复才带有 providerStateScope"
            ),
            Self::Role { is_owner: true } => {
                tr!("the sender has the role owner", "发送者的角色是 owner")
            }
            Self::Role { is_owner: false } => {
                tr!("the sender has the role master", "发送者的角色是 master")
            }
            Self::ConfigVersion => {
                tr!("the config has configVersion 2", "配置中有 configVersion 2")
            }
            Self::ModelCatalog => tr!("the store has a model catalog", "数据库中有模型目录"),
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
pub enum Grounds {
    Sign(Sign),
    /// An older release fits the sign too.
    NewestFitting(Sign),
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
    pub grounds: Grounds,
}

impl Detected {
    pub fn or_named(self, named: Option<&'static RuleSet>) -> Self {
        match named {
            Some(rules) => Self { rules, grounds: Grounds::Named { own: self.rules } },
            None => self,
        }
    }

    /// The release that the evidence shows, whatever was named.
    pub fn own(self) -> &'static RuleSet {
        match self.grounds {
            Grounds::Named { own } => own,
            _ => self.rules,
        }
    }

    /// The turn's own row or recording shows it, and no other release fits.
    pub fn is_certain(self) -> bool {
        matches!(
            self.grounds,
            Grounds::Sign(
                Sign::Recording(_)
                    | Sign::Row { .. }
                    | Sign::Reply { .. }
                    | Sign::Provider { .. }
                    | Sign::Role { .. }
            )
        )
    }

    pub fn is_what_if(self) -> bool {
        self.own() != self.rules
    }

    pub fn evidence(self) -> Text {
        match self.grounds {
            Grounds::Sign(sign) => sign.label(),
            Grounds::NewestFitting(sign) => tr!(
                "the newest that fits; {sign}",
                "符合线索的最新版本；{sign}",
                sign = sign.label()
            ),
            Grounds::NoEvidence => {
                tr!("the newest, as nothing shows the bot's release", "没有版本线索，按最新规则")
            }
            Grounds::Named { own } if own == self.rules => tr!("chosen by you", "由你指定"),
            Grounds::Named { own } => {
                tr!("what if; the evidence shows {own}", "假设；线索指向 {own}", own = own.label())
            }
        }
    }
}

/// The newest release that fits the signs. They come strongest first, and one that contradicts a
/// stronger one is passed over.
pub fn detect(signs: &[Sign]) -> Detected {
    let mut candidates: Vec<&'static RuleSet> = RELEASES.into();
    let mut detected = Detected { rules: RuleSet::newest(), grounds: Grounds::NoEvidence };
    for &sign in signs {
        let fitting: Vec<_> = candidates.iter().copied().filter(|rules| sign.fits(rules)).collect();
        let Some(&newest) = fitting.last() else { continue };
        if fitting.len() < candidates.len() {
            let grounds =
                if fitting.len() == 1 { Grounds::Sign(sign) } else { Grounds::NewestFitting(sign) };
            detected = Detected { rules: newest, grounds };
        }
        candidates = fitting;
    }
    detected
}
