use super::Bound;
use crate::text::{Arg, Text};
use strum::{EnumString, IntoStaticStr, VariantArray};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum SceneKind {
    #[default]
    Group,
    Channel,
    Private,
    /// A turn that does not come from a chat.
    Other,
}

impl SceneKind {
    pub fn of_chat(scope: &str) -> Option<Self> {
        match scope {
            "group" => Some(Self::Group),
            "channel" => Some(Self::Channel),
            "private" => Some(Self::Private),
            _ => None,
        }
    }
}

/// The kind of chat and whether the master speaks, which decide what a prompt holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Scene {
    pub kind: SceneKind,
    pub master: bool,
}

impl Scene {
    pub const ALL: [Self; 8] = [
        Self::new(SceneKind::Group, false),
        Self::new(SceneKind::Private, false),
        Self::new(SceneKind::Private, true),
        Self::new(SceneKind::Group, true),
        Self::new(SceneKind::Channel, false),
        Self::new(SceneKind::Channel, true),
        Self::new(SceneKind::Other, false),
        Self::new(SceneKind::Other, true),
    ];

    pub const fn new(kind: SceneKind, master: bool) -> Self {
        Self { kind, master }
    }

    pub fn name(self) -> &'static str {
        let name = match self.kind {
            SceneKind::Group => "master-group",
            SceneKind::Channel => "master-channel",
            SceneKind::Private => "master-private",
            SceneKind::Other => "master-other",
        };
        if self.master { name } else { &name["master-".len()..] }
    }

    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scene| scene.name().eq_ignore_ascii_case(name))
    }

    pub fn is_master_private(self) -> bool {
        self.master && self.kind == SceneKind::Private
    }

    /// Many people read the replies.
    pub fn is_shared(self) -> bool {
        matches!(self.kind, SceneKind::Group | SceneKind::Channel)
    }

    pub fn budget_key(self) -> BudgetKey {
        if self.is_shared() {
            BudgetKey::Group
        } else if self.is_master_private() {
            BudgetKey::MasterPrivate
        } else {
            BudgetKey::Private
        }
    }
}

/// The keys of `ai.context.historyTokens`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, EnumString, VariantArray,
)]
#[strum(serialize_all = "camelCase")]
pub enum BudgetKey {
    Group,
    Private,
    MasterPrivate,
}

impl BudgetKey {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn default_budget(self) -> Bound {
        Bound::AtMost(match self {
            Self::Group => 8_000,
            Self::Private => 12_000,
            Self::MasterPrivate => 24_000,
        })
    }
}

impl Arg for Scene {
    fn to_text(&self) -> Text {
        Text::own(self.name())
    }
}

/// Whether authorization roles name the master; later releases call the role `owner`.
pub fn has_master_role(roles: &[String]) -> bool {
    roles.iter().any(|role| ["master", "owner", "bot_owner"].contains(&role.as_str()))
}
