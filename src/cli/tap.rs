//! `tap`: starting the proxy.

use super::args::TapFlags;
use super::console::tell;
use super::context::Context;
use super::tap_port::Ports;
use super::tap_providers::{Ties, settings};
use super::tap_report::Reporter;
use super::tap_route::route;
use crate::bot::Session;
use crate::model::{Diagnostic, Workspace};
use crate::reports::tap::{Setup, farewell, instructions};
use crate::source::captures::default_folder;
use crate::source::ports;
use crate::tap::{self, Journal, News, Recorder, Secrets, Upstream};
use crate::text::{Text, public, tr};
use anyhow::Result;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;

const MOST_UNPRINTED: usize = 4_096;

pub fn tap(context: &mut Context, flags: &TapFlags, folder: Option<PathBuf>) -> Result<()> {
    context.load_prices_early();
    context.loader.reload_traces();
    context.loader.reload_landmarks();
    let snapshot = context.loader.bot().snapshot(&Session::default());
    let workspace = &snapshot.workspace;
    for diagnostic in snapshot.diagnostics() {
        tell(diagnostic, &context.console.presenter);
    }

    let folders = folders(folder, workspace)?;
    let environment = context.args.place.environment.as_deref();
    let ties = Ties::read(&folders);
    let settings = settings(&snapshot, environment, &ties);
    let route = route(flags.upstream.as_deref(), &settings, workspace)?;
    let proxy = workspace.config.proxy.as_ref().map(|(_, url)| url.as_str());
    let upstream = Upstream::new(route.upstream.clone(), proxy)?;
    let ports = Ports { route: &route, settings: &settings, ties: &ties };
    let listener = ports.listen(flags.listen.as_deref())?;
    let address = listener.local_addr()?;

    let mut cautions = cautions(address, &upstream, workspace);
    let mut journal = Journal::new(folders[0].clone(), flags.keep_days, flags.max_size);
    let mut deleted = Vec::new();
    cautions
        .extend(journal.start(&mut deleted).err().map(|error| unwritable(&journal.folder, &error)));
    for folder in &folders {
        let tied = tap::folder::replace(
            folder,
            &ports::file_name(address.port()),
            route.upstream.as_str(),
        );
        cautions.extend(tied.err().map(|error| unwritable(folder, &error)));
    }
    cautions.dedup();
    let setup = Setup {
        base_url: base_url(address, route.upstream.path()),
        upstream: route.upstream.as_str().trim_end_matches('/').into(),
        service: ports.provider_at(address.port()).map(|provider| provider.service.clone()),
        folder: journal.folder.clone(),
        days: journal.retention.days.map(|days| days.get().into()),
        mebibytes: journal.retention.mebibytes.get() as usize,
        config_file: workspace.config.file.clone(),
    };

    let environment = environment.unwrap_or("development").into();
    let secrets = Secrets::new(workspace.root.clone(), environment, &workspace.secrets);
    let (sender, news) = std::sync::mpsc::sync_channel(MOST_UNPRINTED);
    let recorder = Recorder::new(journal, secrets, sender.clone());
    let server = std::thread::spawn(move || tap::serve(listener, upstream, recorder, &sender));
    for caution in &cautions {
        tell(caution, &context.console.presenter);
    }
    let mut reporter = Reporter::new(context.console, &mut context.loader, &snapshot);
    reporter.deleted(&deleted);
    follow(news, &setup, &mut reporter);
    Ok(server.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
}

/// The folder for the captures, then the bot's usual one, where other bots look for its ports.
fn folders(given: Option<PathBuf>, workspace: &Workspace) -> Result<Vec<PathBuf>, Text> {
    let mut folders: Vec<PathBuf> =
        given.into_iter().chain(default_folder(&workspace.root)).collect();
    folders.dedup();
    if folders.first().is_none_or(|folder| folder.is_file()) {
        return Err(tr!(
            "name a folder for the captures with --captures",
            "请用 --captures 指定存放抓包记录的目录"
        ));
    }
    Ok(folders)
}

/// Until the server has ended, for whatever reason.
fn follow(news: Receiver<News>, setup: &Setup, reporter: &mut Reporter) {
    let mut farewell = Some(farewell(setup));
    for news in news {
        match news {
            // The bot depends on this process, so an output that has closed does not end it.
            News::Listening => _ = reporter.console.print_lines(|_| instructions(setup)),
            News::Call(outcome) => reporter.report(&outcome),
            News::Deleted(deleted) => reporter.deleted(&deleted),
            News::Stopping => {
                reporter.warn([tr!(
                    "stopping once the calls in flight have ended; Ctrl-C again stops now",
                    "进行中的调用结束后即停止；再按一次 Ctrl-C 立即停止"
                )]);
                reporter.warn(farewell.take());
            }
        }
    }
    reporter.warn(farewell);
}

fn base_url(mut address: SocketAddr, path: &str) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}{}", path.trim_end_matches('/'))
}

fn unwritable(folder: &Path, error: &std::io::Error) -> Diagnostic {
    Diagnostic::warning(tr!(
        "cannot write to {path}: {error}",
        "无法写入 {path}：{error}",
        path = folder,
        error = error
    ))
}

fn cautions(address: SocketAddr, upstream: &Upstream, workspace: &Workspace) -> Vec<Diagnostic> {
    let mut cautions = Vec::new();
    if !address.ip().is_loopback() {
        let caution = tr!(
            "{address} is not loopback: other machines can send requests through it, and keys reach it unencrypted",
            "{address} 不是本机回环地址：其他机器也能通过它发送请求，而且密钥以明文到达",
            address = public(&address.to_string())
        );
        cautions.push(Diagnostic::warning(caution));
    }
    if let Some((name, _)) = workspace.config.proxy {
        let caution = tr!(
            "{name} is set, and Zhin uses it even for this machine, whatever NO_PROXY says. Start the bot without it, and tap with it",
            "已设置 {name}，Zhin 连本机地址也会走它，且不理会 NO_PROXY。启动机器人时请去掉它，只给 tap 保留",
            name = Text::own(name)
        );
        cautions.push(Diagnostic::warning(caution));
    }
    if upstream.has_only_built_in_roots {
        let caution = tr!(
            "this system has no certificate authorities, so the built-in list is used; NODE_EXTRA_CA_CERTS adds your own",
            "本系统没有证书颁发机构，因此使用内置列表；可用 NODE_EXTRA_CA_CERTS 添加自己的"
        );
        cautions.push(Diagnostic::note(caution));
    }
    cautions
}
