//! What is in an export, for whoever is about to send it.

use super::Contents;
use crate::model::local_time;
use crate::text::{Text, counted, shown, text, tr};

const MOST_NAMED: usize = 20;

pub(super) fn summary(contents: &Contents, bytes: usize) -> Vec<Text> {
    let Contents { work, coverage, cleaner, .. } = contents;
    let chats = &coverage.chats;
    let mut lines = vec![tr!(
        "the export ({size} KB) is of {turns} of {chats}, and holds:",
        "导出文件（{size} KB）针对 {chats} 个会话的 {turns} 轮对话，包含：",
        size = bytes.div_ceil(1000),
        turns = counted(chats.iter().map(|chat| chat.turns).sum(), "turn", "turns"),
        chats = counted(chats.len(), "chat", "chats")
    )];
    let zone = work.zone();
    let day = |time: i64| Text::own(local_time(time, &zone).date().to_string());
    for chat in chats.iter().take(MOST_NAMED) {
        let rows = chat.session.rows.iter().map(|row| row.timestamp);
        let times = rows.chain(chat.recorded.iter().map(|turn| turn.started_at));
        let Some((first, last)) = times.clone().min().zip(times.max()) else {
            lines.push(text!("  {name}", name = chat.name));
            continue;
        };
        lines.push(tr!(
            "  {name}: {rows} and {calls}, {first} to {last}",
            "  {name}：{rows} 条记录、{calls} 次实录调用，{first} 至 {last}",
            name = chat.name,
            rows = counted(chat.session.rows.len(), "row", "rows"),
            calls = counted(
                chat.recorded.iter().map(|turn| turn.calls.len()).sum(),
                "recorded call",
                "recorded calls"
            ),
            first = day(first),
            last = day(last)
        ));
    }
    if chats.len() > MOST_NAMED {
        lines.push(tr!("  and {n} more", "  以及另外 {n} 个", n = chats.len() - MOST_NAMED));
    }

    let workspace = &work.bot.workspace;
    let files = workspace.bootstrap.iter().chain(&workspace.global).chain(&workspace.prompts);
    let mut parts: Vec<Text> = files.map(|file| shown(&file.path)).collect();
    parts.push(tr!("{n}", "{n} 个技能", n = counted(workspace.skills.len(), "skill", "skills")));
    parts.push(tr!("the config's settings for requests", "配置中与请求有关的设置"));
    parts.extend(work.bot.price_file.as_ref().map(|_| tr!("your prices", "你的价格表")));
    lines.push(text!("  {parts}", parts = Text::join(parts, ", ")));
    lines.push(if cleaner.is_redacting() {
        tr!(
            "All text, names and ids are filler of the same size. Times, counts and the models' names are real.",
            "所有文本、名称和 id 都已换成同样大小的填充字符。时间、计数和模型名称是真实的。"
        )
    } else {
        tr!(
            "Whoever gets it can read these chats, earlier messages included, and every section of these files. The workspace's secrets are masked. --redact leaves all text out.",
            "拿到它的人可以阅读这些会话（包括更早的消息）以及这些文件的每个章节。工作区的密钥已遮蔽。--redact 可去除所有文本。"
        )
    });
    lines
}
