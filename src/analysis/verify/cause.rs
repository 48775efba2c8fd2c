//! Why a recording differs from its rebuild, as far as the evidence goes.

use super::compare::Mismatch;
use crate::js;
use crate::model::{Area, Block, BlockId, Group, Origin, SourceFile};
use crate::rebuild::{Rebuilder, Request};
use crate::text::{Text, tr};
use crate::zhin::history::strip::is_turn_catalog;
use crate::zhin::history::turn_context::TurnContext;
use crate::zhin::prompt::catalog::{first_sentence, is_cut_of};
use crate::zhin::prompt::section::{
    BOOTSTRAP, CAPABILITIES, GLOBAL, ORCHESTRATION, is_new_built_in,
};
use crate::zhin::prompt::skill_entry::has_several_parts;
use crate::zhin::release::Version;
use crate::zhin::turns::Turn;

/// How many turns back an earlier version of `AGENTS.md` is looked for.
const TURNS_SEARCHED: usize = 200;

/// For an attempt that gave way to one with another body.
pub fn replaced(turn: &Turn, recorded: &Request) -> Option<Text> {
    let attempts = &turn.recorded_call(recorded.at.call)?.attempts;
    let own = recorded.recorded.as_ref()?.exchange.as_ref()?;
    if own.body_hash == attempts.last()?.exchange.as_ref()?.body_hash {
        return None;
    }
    Some(match own.status {
        Some(status @ 400..) => tr!(
            "it was refused (HTTP {status}), and replaced by a later attempt with another body",
            "它被拒绝（HTTP {status}），随后被另一个请求体替换重发",
            status = u32::from(status)
        ),
        _ => tr!(
            "it was replaced by a later attempt with another body",
            "它随后被另一个请求体替换重发"
        ),
    })
}

pub fn explain(
    mismatch: &Mismatch,
    rebuilder: &Rebuilder,
    rebuilt: &Request,
    recorded: &Request,
) -> Text {
    let evidence = Evidence { rebuilder, rebuilt, recorded };
    match mismatch {
        Mismatch::Tools => evidence.config_cause(tr!("the resident tools differ", "常驻工具不同")),
        Mismatch::System { section, block } => {
            evidence.system_cause(section.as_deref(), block.as_deref())
        }
        Mismatch::Message { rebuilt, recorded } => {
            evidence.message_cause(rebuilt.as_deref(), recorded.as_deref())
        }
    }
}

struct Evidence<'a> {
    rebuilder: &'a Rebuilder,
    rebuilt: &'a Request,
    recorded: &'a Request,
}

impl Evidence<'_> {
    fn is_after_call(&self, saved_at: Option<i64>) -> bool {
        saved_at > self.recorded.recorded.as_ref().map(|recorded| recorded.sent_at)
    }

    fn rules_may_have_changed(what: Text) -> Text {
        tr!("{what}; Zhin's rules may have changed", "{what}；Zhin 的规则可能变了", what = what)
    }

    fn config_cause(&self, what: Text) -> Text {
        if !self.is_after_call(self.rebuilder.workspace().config.saved_at)
            || self.sign_of_a_later_release().is_some()
        {
            return Self::rules_may_have_changed(what);
        }
        tr!(
            "{what}, and the config was saved after this call",
            "{what}，而配置在这次调用之后保存过",
            what = what
        )
    }

    fn system_cause(&self, section: Option<&str>, block: Option<&Block>) -> Text {
        if !matches!(section, Some(BOOTSTRAP | CAPABILITIES | GLOBAL | ORCHESTRATION)) {
            return self.config_cause(tr!(
                "the provider or the prompt cap differs",
                "提供商或提示词上限不同"
            ));
        }
        if let Some(sign) = self.sign_of_a_later_release() {
            return Self::rules_may_have_changed(sign);
        }
        if let Some(block) = block.filter(|block| self.has_same_words(block)) {
            return Self::rules_may_have_changed(tr!(
                "the words of {place} were sent, but in another form",
                "{place} 的内容发送过，但形式不同",
                place = block.origin.label()
            ));
        }
        let Some((file, place)) = block.and_then(|block| self.file_of(block)) else {
            return match section {
                Some(GLOBAL) => tr!(
                    "the global context differs; the bot may have another home folder",
                    "全局上下文不同；机器人可能使用另一个主目录"
                ),
                _ => Self::rules_may_have_changed(tr!(
                    "no file has this text today",
                    "现在没有哪个文件含有这段文本"
                )),
            };
        };
        let edited = || tr!("{place} was edited since", "{place} 此后被修改过", place = place);
        if file.path == "AGENTS.md"
            && let Some(own) = self
                .rebuilder
                .conversation
                .turn(self.recorded.at.turn)
                .and_then(|turn| self.agents_copy(turn))
        {
            if own != js::trim(&file.text) {
                return edited();
            }
            if self.sent_earlier_version(own) {
                return tr!(
                    "AGENTS.md had changed before this call, but the bot reads it only when it starts",
                    "AGENTS.md 在这次调用之前已被改动，但机器人只在启动时读取它"
                );
            }
        } else if self.is_after_call(file.saved_at) {
            return edited();
        }
        if self.is_sent_whole(file) {
            return Self::rules_may_have_changed(tr!(
                "the files were sent as they are, with other text beside them",
                "文件都是按原样发送的，但旁边还有别的文本"
            ));
        }
        Self::rules_may_have_changed(tr!(
            "{place} is not what was sent, and nothing shows a later edit: the bot may have read it before a change",
            "{place} 与发送的内容不同，也没有迹象表明它此后被改过：机器人可能是在更早的改动之前读取的",
            place = place
        ))
    }

    /// Whether the recording holds all that the rebuild takes from a file, as one run, and no further section of it.
    fn is_sent_whole(&self, file: &SourceFile) -> bool {
        let is_of_file = |block: &&Block| matches!(&block.origin, Origin::File { path, .. } if *path == file.path);
        let blocks = self.rebuilt.in_area(Area::System).filter(is_of_file);
        let text: String = blocks.map(|block| block.text.as_str()).collect();
        let is_left_out = |block: &Block| {
            let group = block.group.as_ref().map(|group| &group.id);
            matches!(group, Some(BlockId::Named(path)) if *path == file.path)
                && !self.rebuilt.block(&block.id).is_some_and(Block::is_sent)
        };
        self.recorded.body.system_text().contains(text.trim_end())
            && !self.recorded.in_area(Area::System).filter(|block| block.is_sent()).any(is_left_out)
    }

    fn sign_of_a_later_release(&self) -> Option<Text> {
        let conversation = &self.rebuilder.conversation;
        if conversation
            .record(self.recorded.at.turn)
            .is_some_and(|record| record.is_of_later_format)
        {
            return Some(tr!("the trace is of a later format", "这是更新格式的轨迹"));
        }
        let installed =
            self.rebuilder.workspace().agent_version.as_deref().and_then(Version::parse);
        if installed > Some(Version::NEWEST_KNOWN) {
            return Some(tr!(
                "the installed Zhin is newer than any known here",
                "已安装的 Zhin 比本工具所知的都新"
            ));
        }
        let unknown = self
            .recorded
            .blocks
            .iter()
            .filter_map(Block::section)
            .find(|id| is_new_built_in(id))?;
        Some(tr!(
            "the recording has a section {id} of no known release",
            "实录中的章节 {id} 不属于任何已知版本",
            id = unknown
        ))
    }

    /// Whether the recording holds what the file says today, so that no edit explains a difference.
    fn has_same_words(&self, block: &Block) -> bool {
        let sent = self.recorded.body.system_text();
        if let BlockId::Skill(name) = &block.id {
            let skill = self.rebuilder.workspace().skills.iter().find(|skill| skill.name == *name);
            let line = sent.lines().find_map(|line| {
                line.strip_prefix("- ")?.strip_prefix(name.as_str())?.strip_prefix(':')
            });
            let Some((skill, line)) = skill.zip(line) else { return false };
            let description = js::collapse_spaces(&skill.description.text);
            let has_whole_description = line.contains(description.trim_end_matches(['.', '。']))
                && !has_several_parts(line);
            let is_cut = line.contains('…') && is_cut_of(line, &description);
            let adds_a_part = line.contains(&first_sentence(&description))
                && !has_several_parts(line)
                && !has_several_parts(&block.text);
            return has_whole_description || is_cut || adds_a_part;
        }
        let lacks_its_heading = |file: &&SourceFile| {
            let first_line = js::trim(&file.text).lines().next().unwrap_or_default();
            !sent.contains(&format!("## {}\n", file.path)) && sent.contains(first_line)
        };
        let files =
            self.rebuilt.release.rules.prompt.files_read(&self.rebuilder.workspace().bootstrap);
        block.section() == Some(BOOTSTRAP) && files.iter().any(lacks_its_heading)
    }

    /// For a difference in the catalog that goes with a message.
    fn edited_skill(&self, ours: &Block, theirs: &Block) -> Option<Text> {
        let changed =
            ours.text.lines().find(|line| !theirs.text.lines().any(|other| other == *line))?;
        let mut skills = self.rebuilder.workspace().skills.iter();
        let skill = skills.find(|skill| changed.starts_with(&format!("- {}:", skill.name)))?;
        let is_edited =
            self.is_after_call(skill.file.saved_at) && self.sign_of_a_later_release().is_none();
        is_edited.then(|| {
            tr!("{place} was edited since", "{place} 此后被修改过", place = skill.file.path)
        })
    }

    /// The file that a block comes from, and the place to name.
    fn file_of(&self, block: &Block) -> Option<(&SourceFile, Text)> {
        let workspace = self.rebuilder.workspace();
        let (path, place) = match (&block.origin, &block.group) {
            (Origin::File { path, .. }, _) => (path, block.origin.label()),
            // A recorded section that today's file no longer has.
            (_, Some(Group { id: BlockId::Named(path), title })) => (path, title.clone()),
            _ => return None,
        };
        let skills = workspace.skills.iter().map(|skill| &skill.file);
        let mut files = workspace
            .bootstrap
            .iter()
            .chain(&workspace.global)
            .chain(&workspace.prompts)
            .chain(skills);
        Some((files.find(|file| file.path == *path)?, place))
    }

    /// `AGENTS.md` as a turn's row shows that it was.
    fn agents_copy(&self, turn: &Turn) -> Option<&str> {
        TurnContext::stored_in(self.rebuilder.conversation.rows.user_message(turn)?)?.agents_file()
    }

    /// Whether the system prompt holds a version of `AGENTS.md` that an earlier row shows.
    fn sent_earlier_version(&self, own: &str) -> bool {
        let earlier = self
            .rebuilder
            .conversation
            .turns_before(self.recorded.at.turn)
            .iter()
            .rev()
            .take(TURNS_SEARCHED);
        let mut copies: Vec<&str> = earlier.filter_map(|turn| self.agents_copy(turn)).collect();
        copies.dedup();
        copies.into_iter().any(|copy| copy != own && self.recorded.bootstrap_text.contains(copy))
    }

    fn message_cause(&self, ours: Option<&Block>, theirs: Option<&Block>) -> Text {
        if let Some((ours, theirs)) = ours.zip(theirs)
            && is_turn_catalog(&ours.text)
            && let Some(cause) = self.edited_skill(ours, theirs)
        {
            return cause;
        }
        let only_times_differ = ours.zip(theirs).is_some_and(|(ours, theirs)| {
            ours.text != theirs.text && without_times(&ours.text) == without_times(&theirs.text)
        });
        let zone = &self.rebuilt.zone;
        if only_times_differ || zone.is_contradicted {
            return tr!(
                "the bot had another time zone than {zone}; see --tz",
                "机器人的时区不是 {zone}；请检查 --tz",
                zone = zone.name
            );
        }
        let recorded_start = self.recorded.history.start_row;
        if recorded_start.is_some() && recorded_start != self.rebuilt.history.start_row {
            return self.config_cause(tr!("the history starts elsewhere", "历史的起点不同"));
        }
        Self::rules_may_have_changed(match ours.filter(|block| block.origin.row().is_some()) {
            Some(block) => tr!(
                "{place} does not give what was sent",
                "{place} 得不出实际发送的内容",
                place = block.origin.label()
            ),
            None => tr!(
                "the stored rows do not give the messages that were sent",
                "已存记录得不出实际发送的消息"
            ),
        })
    }
}

fn without_times(text: &str) -> String {
    let fields = text.split_inclusive(';');
    fields.filter(|field| !field.starts_with("date:") && !field.starts_with("time:")).collect()
}
