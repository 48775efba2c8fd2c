//! `tap`: starting the proxy, and saying what it does.

use super::args::TapFlags;
use super::console::{Console, tell};
use super::context::Context;
use super::tap_route::{Route, route};
use crate::analysis::prices::{self, Pricing};
use crate::bot::{Loader, Session};
use crate::model::{Diagnostic, Snapshot};
use crate::query::Failure;
use crate::rebuild::CallFacts;
use crate::recording::capture::Capture;
use crate::render::views::tap::{Setup, Tapped, call_line, instructions};
use crate::source::captures::default_folder;
use crate::source::error::MIB;
use crate::tap::{
    self, BODY_LIMIT, Ending, Journal, Loss, News, Outcome, Recorder, Retention, Upstream,
};
use crate::text::{Text, public, tr};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::{Duration, Instant};

const MOST_UNPRINTED: usize = 4_096;
/// The store is read again for the names of chats, at most this often.
const STORE_PAUSE: Duration = Duration::from_secs(1);

pub fn tap(
    context: &mut Context,
    flags: &TapFlags,
    folder: Option<PathBuf>,
) -> Result<(), Failure> {
    context.load_prices_early();
    context.loader.reload_traces();
    context.loader.reload_landmarks();
    let snapshot = context.loader.bot().snapshot(&Session::default());
    let workspace = &snapshot.workspace;
    for diagnostic in snapshot.diagnostics() {
        tell(diagnostic, &context.console.presenter);
    }
    let Some(folder) =
        folder.or_else(|| default_folder(&workspace.root)).filter(|folder| !folder.is_file())
    else {
        return Err(tr!(
            "name a folder for the captures with --captures",
            "请用 --captures 指定存放抓包记录的目录"
        )
        .into());
    };
    let retention =
        Retention { days: flags.keep_days, bytes: u64::from(flags.max_size) * MIB as u64 };
    let journal = Journal { folder, retention };
    let listed = snapshot
        .catalogs
        .first()
        .map(|catalog| catalog.services())
        .filter(|services| !services.is_empty());
    let Route { listener, upstream, service } =
        route(flags, listed.unwrap_or_else(|| workspace.config.services.clone()), &journal)?;

    let address = listener.local_addr()?;
    let mut warnings = cautions(address, &snapshot);
    if let Err(error) = journal.start(address.port(), upstream.as_str()) {
        warnings.push(tr!(
            "cannot write to {path}: {error}",
            "无法写入 {path}：{error}",
            path = journal.folder,
            error = error
        ));
    }
    let setup = Setup {
        base_url: base_url(address, upstream.path()),
        upstream: upstream.as_str().trim_end_matches('/').into(),
        service,
        folder: journal.folder.clone(),
        days: flags.keep_days.into(),
        mebibytes: flags.max_size as usize,
        config_file: workspace.config.file.clone(),
    };
    let upstream =
        Upstream::new(upstream, workspace.config.proxy.as_ref().map(|(_, url)| url.as_str()))?;
    let (sender, news) = std::sync::mpsc::sync_channel(MOST_UNPRINTED);
    let recorder = Recorder::new(journal, workspace.secrets.clone(), sender.clone());
    let server = std::thread::spawn(move || tap::serve(listener, upstream, recorder, &sender));

    let mut reporter = Reporter {
        console: context.console,
        loader: &mut context.loader,
        snapshot: &snapshot,
        store_read_at: Instant::now(),
    };
    for news in news {
        // The bot depends on this process, so an output that has closed does not end it.
        match news {
            News::Listening => {
                reporter.warn(warnings.drain(..));
                _ = reporter.console.print_lines(|_| instructions(&setup));
            }
            News::Call(outcome) => reporter.report(&outcome),
            News::Stopping => reporter.warn([tr!("stopping once the calls in flight have ended; Ctrl-C again stops now. Put the provider's address back, or the bot cannot answer", "进行中的调用结束后即停止；再按一次 Ctrl-C 立即停止。请改回提供商的地址，否则机器人无法回复")]),
        }
    }
    Ok(server.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
}

fn base_url(mut address: SocketAddr, path: &str) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}{}", path.trim_end_matches('/'))
}

fn cautions(address: SocketAddr, snapshot: &Snapshot) -> Vec<Text> {
    let mut cautions = Vec::new();
    if !address.ip().is_loopback() {
        cautions.push(tr!("{address} is not loopback: other machines can send requests through it, and keys reach it unencrypted", "{address} 不是本机回环地址：其他机器也能通过它发送请求，而且密钥以明文到达", address = public(&address.to_string())));
    }
    if let Some((name, _)) = snapshot.workspace.config.proxy {
        cautions.push(tr!("{name} is set, and Zhin uses it even for this machine, whatever NO_PROXY says. Start the bot without it, and tap with it", "已设置 {name}，Zhin 连本机地址也会走它，且不理会 NO_PROXY。启动机器人时请去掉它，只给 tap 保留", name = Text::own(name)));
    }
    cautions
}

struct Reporter<'a> {
    console: &'a Console,
    loader: &'a mut Loader,
    snapshot: &'a Snapshot,
    store_read_at: Instant,
}

impl Reporter<'_> {
    fn warn(&self, warnings: impl IntoIterator<Item = Text>) {
        for warning in warnings {
            tell(&Diagnostic::warning(warning), &self.console.presenter);
        }
    }

    fn report(&mut self, Outcome { line, capture, ending, loss }: &Outcome) {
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
                ..CallFacts::default()
            };
            tapped.chat = self.loader.chat_of(capture);
            tapped.model = call.model.as_deref();
            tapped.count =
                call.provider.map(|count| (count, prices::cost(self.snapshot, &facts, count)));
        }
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
