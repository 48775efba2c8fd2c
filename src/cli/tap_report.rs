//! What `tap` says while it runs.

use super::console::{Console, tell};
use crate::bot::Loader;
use crate::measure::prices::{self, Pricing};
use crate::model::{Diagnostic, Secret, Snapshot};
use crate::rebuild::CallFacts;
use crate::recording::capture::Capture;
use crate::reports::tap::{Tapped, call_line};
use crate::source::error::MIB;
use crate::tap::{BODY_LIMIT, CallReport, Deletion, Ending, Loss, RetentionLimit};
use crate::text::{Text, public, tr};
use std::time::{Duration, Instant};

/// The store is read again for the names of chats, at most this often.
const STORE_PAUSE: Duration = Duration::from_secs(1);

pub struct Reporter<'a> {
    pub console: &'a mut Console,
    loader: &'a mut Loader,
    snapshot: &'a Snapshot,
    store_read_at: Instant,
}

impl<'a> Reporter<'a> {
    pub fn new(console: &'a mut Console, loader: &'a mut Loader, snapshot: &'a Snapshot) -> Self {
        Self { console, loader, snapshot, store_read_at: Instant::now() }
    }

    pub fn deleted(&self, deleted: &[Deletion]) {
        for run in deleted.chunk_by(|one, next| one.limit == next.limit) {
            let files = Text::join(run.iter().map(|deletion| public(&deletion.file)), ", ");
            let limit = match run[0].limit {
                RetentionLimit::Days(days) => format!("--keep-days {days}"),
                RetentionLimit::Mebibytes(size) => format!("--max-size {size}"),
            };
            let note = tr!(
                "deleted under {limit}: {files}",
                "已按 {limit} 删除：{files}",
                limit = Text::own(limit),
                files = files
            );
            tell(&Diagnostic::note(note), &self.console.presenter);
        }
    }

    /// Masks what was masked before, and what has become known since.
    fn learn(&mut self, secrets: &[Secret], model: Option<&str>) {
        let mut all = [secrets, &self.snapshot.workspace.secrets].concat();
        all.retain(|secret| secret.is_named || Some(secret.value.as_str()) != model);
        all.sort();
        all.dedup();
        self.console.presenter.set_secrets(&all);
    }

    pub fn warn(&self, warnings: impl IntoIterator<Item = Text>) {
        for warning in warnings {
            tell(&Diagnostic::warning(warning), &self.console.presenter);
        }
    }

    pub fn report(&mut self, CallReport { line, capture, ending, loss, masker }: &CallReport) {
        let mut tapped = Tapped {
            time: line.time,
            method: &line.method,
            path: &line.path,
            status: line.status,
            chat: None,
            model: None,
            count: None,
            trouble: trouble(ending),
        };
        if let Some(capture) = capture
            && let Capture::Call(call) = &**capture
        {
            if self.store_read_at.elapsed() > STORE_PAUSE {
                self.loader.reload_landmarks();
                self.store_read_at = Instant::now();
            }
            let facts = CallFacts {
                sent_at: Some(line.time),
                model: call.model.clone(),
                receipt: call.attempt.receipt(),
                ..CallFacts::default()
            };
            tapped.chat = self.loader.chat_of(capture);
            tapped.model = call.model.as_deref();
            tapped.count =
                call.provider.map(|count| (count, prices::cost(self.snapshot, &facts, count)));
        }
        self.learn(masker.secrets(), tapped.model);
        _ = self.console.print_lines(|_| {
            vec![call_line(&tapped, &Pricing::of(self.snapshot), &self.snapshot.local_zone)]
        });
        self.warn(loss.as_ref().map(lost));
    }
}

fn trouble(ending: &Ending) -> Option<Text> {
    match ending {
        Ending::Whole => None,
        Ending::Broken => Some(tr!("the upstream broke off", "上游中途断开")),
        Ending::HungUp => Some(tr!("the bot hung up", "机器人已挂断")),
        Ending::Unreachable(cause) => {
            Some(tr!("answered 502: {cause}", "已返回 502：{cause}", cause = cause))
        }
    }
}

fn lost(loss: &Loss) -> Text {
    let limit = BODY_LIMIT / MIB;
    let cause = match loss {
        Loss::Reply => {
            return tr!(
                "the reply was not recorded: it is over {n} MiB, or packed in an unknown way",
                "回复未被录下：它超过 {n} MiB，或压缩方式未知",
                n = limit
            );
        }
        Loss::LargeRequest => {
            tr!("it is over the limit of {n} MiB", "它超过了 {n} MiB 的上限", n = limit)
        }
        Loss::SlowDisk => tr!("the disk does not keep up", "磁盘跟不上"),
        Loss::Unwritten(error) => crate::text::shown(error),
    };
    tr!(
        "the call was forwarded, but not recorded: {cause}",
        "这次调用已转发，但未被录下：{cause}",
        cause = cause
    )
}
