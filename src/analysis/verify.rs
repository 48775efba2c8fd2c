//! Checking a projection against the recording of the same call.

use crate::js;
use crate::model::{Area, Block, Part, PartKind, Request, Segment, Settings};
use crate::project::prompt::section::{BOOTSTRAP, CAPABILITIES, GLOBAL, ORCHESTRATION};
use crate::project::redaction::{is_record_of, redact_value};
use crate::say::{Text, tr};

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Match,
    Differs(Difference),
    Unavailable(Text),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// `tools`, `system`, `bootstrap`, `skill_catalog`, `history` or `user`.
    pub part: &'static str,
    pub cause: Text,
    /// The projection's block where it begins.
    pub block: Option<String>,
}

pub fn verify(
    projected: &Request,
    recorded: &Request,
    settings: &Settings,
    is_stored: bool,
) -> Verdict {
    let found = tools(projected, recorded).or_else(|| system(projected, recorded));
    match found.or_else(|| messages(projected, recorded).filter(|_| is_stored)) {
        Some(difference) if settings.is_what_if() => Verdict::Differs(Difference {
            cause: tr!("the settings were changed here", "这里改动了设置"),
            ..difference
        }),
        Some(difference) => Verdict::Differs(difference),
        None if is_stored => Verdict::Match,
        None => Verdict::Unavailable(tr!(
            "no stored rows to check it against",
            "没有可供核对的已存记录"
        )),
    }
}

fn tools(projected: &Request, recorded: &Request) -> Option<Difference> {
    let names = |request: &Request| {
        let mut names: Vec<String> =
            request.body.tools.iter().map(|tool| tool.name.clone()).collect();
        names.sort();
        names
    };
    let cause = tr!("the resident tools were changed since", "常驻工具此后有过改动");
    (names(projected) != names(recorded)).then_some(Difference {
        part: "tools",
        cause,
        block: None,
    })
}

fn system(projected: &Request, recorded: &Request) -> Option<Difference> {
    if is_record_of(&recorded.body.system_text(), &projected.body.system_text()) {
        return None;
    }
    let text = |request: &Request, id: &str| -> String {
        request
            .in_area(Area::System)
            .filter(|block| block.section == id)
            .map(|block| block.text.as_str())
            .collect()
    };
    let mut ids = projected
        .in_area(Area::System)
        .chain(recorded.in_area(Area::System))
        .map(|block| block.section.as_str());
    let mut checked = "";
    let id = ids.find(|&id| {
        std::mem::replace(&mut checked, id) != id
            && !is_record_of(&text(recorded, id), &text(projected, id))
    });
    let is_new = |block: &&Block| {
        let same = |other: &Block| {
            other.id == block.id && is_record_of(other.text.trim_end(), block.text.trim_end())
        };
        Some(block.section.as_str()) == id
            && block.is_sent()
            && !recorded.in_area(Area::System).any(same)
    };
    let block = projected.in_area(Area::System).find(is_new);
    let edited = || match block {
        Some(block) => {
            tr!("{place} was edited since", "{place} 此后被修改过", place = block.origin.label())
        }
        None => tr!("a file was edited or removed since", "有文件此后被修改或删除"),
    };
    let (part, cause) = match id {
        Some(BOOTSTRAP) => ("bootstrap", edited()),
        Some(CAPABILITIES) => ("skill_catalog", edited()),
        Some(GLOBAL) => (
            "system",
            tr!(
                "the global context differs: edited since, or the bot has another home folder",
                "全局上下文不同：此后被修改过，或机器人使用另一个主目录"
            ),
        ),
        Some(ORCHESTRATION) => {
            ("system", tr!("a prompt override was edited since", "提示词覆盖文件此后被修改过"))
        }
        _ => (
            "system",
            tr!(
                "another provider, prompt cap or Zhin version",
                "提供商、提示词上限或 Zhin 版本不同"
            ),
        ),
    };
    Some(Difference { part, cause, block: block.map(|block| block.id.clone()) })
}

fn is_same(recorded: &Part, projected: &Part) -> bool {
    let identity = |part: &Part| match &part.kind {
        PartKind::Result { id, name, is_error, .. } => Some((id.clone(), name.clone(), *is_error)),
        _ => None,
    };
    let is_json_record = || {
        let recorded = js::stringify(&recorded.bare_json());
        is_record_of(&recorded, &js::stringify(&redact_value(&projected.bare_json())))
    };
    std::mem::discriminant(&recorded.kind) == std::mem::discriminant(&projected.kind)
        && identity(recorded) == identity(projected)
        && (is_record_of(&recorded.block.text, &projected.block.text)
            || (projected.is_call() && is_json_record()))
}

fn messages(projected: &Request, recorded: &Request) -> Option<Difference> {
    fn parts(request: &Request) -> Vec<(usize, &str, &Part)> {
        let messages = request.body.sent_messages().enumerate();
        messages
            .flat_map(|(index, message)| {
                message.sent_parts().map(move |part| (index, message.role.as_str(), part))
            })
            .collect()
    }
    let (ours, theirs) = (parts(projected), parts(recorded));
    let agree = |index: usize| {
        ours.get(index)
            .zip(theirs.get(index))
            .is_some_and(|(a, b)| (a.0, a.1) == (b.0, b.1) && is_same(b.2, a.2))
    };
    let index = (0..ours.len().max(theirs.len())).find(|&index| !agree(index))?;
    let block = ours.get(index).map(|(.., part)| &part.block);
    let pair = block.zip(theirs.get(index));
    let only_times_differ = pair.is_some_and(|(ours, (.., theirs))| {
        without_times(&ours.text) == without_times(&theirs.block.text)
    });
    let cause = match pair {
        _ if only_times_differ || projected.zone.is_contradicted => {
            tr!(
                "the bot had another time zone than {zone}; see --tz",
                "机器人的时区不是 {zone}；请检查 --tz",
                zone = projected.zone.name
            )
        }
        _ if projected.history.start_row != recorded.history.start_row
            && recorded.history.start_row.is_some() =>
        {
            tr!(
                "the window starts elsewhere: the history limits or a row changed since",
                "窗口起点不同：历史限额或某条记录此后有过改动"
            )
        }
        Some((ours, _)) if ours.origin.row().is_some() => {
            tr!(
                "{place} was edited since, or another Zhin version wrote this",
                "{place}此后被修改过，或实录来自另一个版本的 Zhin",
                place = ours.origin.label()
            )
        }
        _ => tr!(
            "rows were added or removed since, or another Zhin version wrote this",
            "记录此后有增删，或实录来自另一个版本的 Zhin"
        ),
    };
    let is_history = block.is_none_or(|block| block.segment == Segment::History);
    Some(Difference {
        part: if is_history { "history" } else { "user" },
        cause,
        block: block.map(|block| block.id.clone()),
    })
}

fn without_times(text: &str) -> String {
    text.split_inclusive(';')
        .filter(|field| !field.starts_with("date:") && !field.starts_with("time:"))
        .collect()
}
