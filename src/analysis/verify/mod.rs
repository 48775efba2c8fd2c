//! Checking a rebuild against the recording of the same call.

mod cause;
mod compare;

use crate::rebuild::{Rebuilder, Request, WhatIf};
use crate::text::{Text, tr};
use compare::Mismatch;
use strum::IntoStaticStr;

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Match,
    Differs(Discrepancy),
    Unavailable(Text),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum DifferingPart {
    Tools,
    System,
    Bootstrap,
    SkillCatalog,
    History,
    User,
}

impl DifferingPart {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The part in which a rebuild differs from its recording, and the cause.
#[derive(Clone, Debug, PartialEq)]
pub struct Discrepancy {
    pub part: DifferingPart,
    pub cause: Text,
}

pub fn verify(
    rebuilder: &Rebuilder,
    rebuilt: &Request,
    recorded: &Request,
    what_if: &WhatIf,
) -> Verdict {
    let conversation = &rebuilder.conversation;
    let Some(turn) = conversation.turn(recorded.at.turn) else { return Verdict::Match };
    if conversation.is_side_call(recorded.at) {
        return Verdict::Unavailable(tr!("a side call cannot be rebuilt", "旁路调用无法重建"));
    }
    if turn.is_nested() {
        return Verdict::Unavailable(tr!(
            "a sub-agent's call cannot be rebuilt",
            "子代理的调用无法重建"
        ));
    }
    if turn.is_scheduled() {
        return Verdict::Unavailable(tr!(
            "a schedule's run leaves no rows, and has no file in its prompt",
            "定时任务不留记录，其提示词也不含工作区文件"
        ));
    }
    let in_messages = || if turn.is_stored() { compare::messages(rebuilt, recorded) } else { None };
    if let Some(cause) = cause::replaced(turn, recorded)
        && let Some(mismatch) = in_messages()
    {
        return Verdict::Differs(Discrepancy { part: mismatch.part(), cause });
    }
    let mismatch: Option<Mismatch> = compare::tools(rebuilt, recorded)
        .or_else(|| compare::system(rebuilt, recorded))
        .or_else(in_messages);
    let Some(mismatch) = mismatch else {
        if turn.is_stored() {
            return Verdict::Match;
        }
        return Verdict::Unavailable(tr!(
            "no stored rows to check it against",
            "没有可供核对的已存记录"
        ));
    };
    let cause = if what_if.is_what_if(rebuilt.release.own()) {
        tr!("the settings were changed here", "这里改动了设置")
    } else {
        cause::explain(&mismatch, rebuilder, rebuilt, recorded)
    };
    Verdict::Differs(Discrepancy { part: mismatch.part(), cause })
}
