use crate::say::Arg;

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

    /// The key of `ai.context.historyTokens` that applies, and its default.
    pub fn budget_key(self) -> (&'static str, usize) {
        match self {
            scene if scene.is_shared() => ("group", 8_000),
            scene if scene.is_master_private() => ("masterPrivate", 24_000),
            _ => ("private", 12_000),
        }
    }
}

impl Arg for Scene {
    fn shown(&self) -> String {
        self.name().into()
    }
}

/// Whether authorization roles name the master; later releases call the role `owner`.
pub fn has_master_role(roles: &[String]) -> bool {
    roles.iter().any(|role| role == "master" || role == "owner")
}
