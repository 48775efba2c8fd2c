//! The flags, resolved once into what the commands need.

use super::args::Args;
use super::{ERROR, style};
use crate::analysis::lint::misread;
use crate::analysis::usage::options::named_zone;
use crate::analysis::{Inspector, Tokenizer};
use crate::bot::{Loader, Locations};
use crate::model::{Database, Diagnostic, Role, Severity};
use crate::open::{Target, check_tokenizer_name, load_tokenizer, open};
use crate::output::doc::Line;
use crate::output::json;
use crate::output::terminal::Printer;
use crate::project::{CallRef, Draft, Projector, Settings, SourceChoice, WindowStart};
use crate::say::{Text, tr};
use crate::source::file;
use crate::source::store::address;
use crate::source::workspace::find_root;
use crate::tui;
use crate::zhin::release::Detected;
use anyhow::{Result, bail};
use serde_json::Value;
use std::io::{BufWriter, IsTerminal, Write};
use std::path::{Path, absolute};
use std::sync::Arc;

pub struct Context {
    pub args: Args,
    pub loader: Loader,
    /// An input that could not be read is remembered here while the rest still shows.
    pub exit_code: u8,
}

fn existing_folder(path: &Path) -> Result<std::path::PathBuf> {
    if !path.is_dir() {
        bail!(tr!("{path} is not a folder", "{path} 不是目录", path = path));
    }
    Ok(absolute(path)?.components().collect())
}

fn existing(path: &Path) -> Result<std::path::PathBuf> {
    if !path.exists() {
        bail!(tr!("there is nothing at {path}", "{path} 不存在", path = path));
    }
    Ok(absolute(path)?.components().collect())
}

impl Context {
    pub fn new(args: Args) -> Result<Self> {
        let place = &args.place;
        let start = existing_folder(place.cwd.as_deref().unwrap_or(Path::new(".")))?;
        // `..` must be resolved before the search goes upwards.
        let start = if start.components().any(|part| part == std::path::Component::ParentDir) {
            start.canonicalize()?
        } else {
            start
        };
        let database = match place.db.as_deref().map(address::from_flag).transpose()? {
            Some(Database::Sqlite(path)) => Some(Database::Sqlite(absolute(path)?)),
            other => other,
        };
        let locations = Locations {
            root: find_root(&start, place.cwd.is_some()),
            traces: place.dir.as_deref().map(absolute).transpose()?,
            captures: place.captures.as_deref().map(existing).transpose()?,
            environment: place.environment.clone().unwrap_or_else(|| "development".into()),
            database,
        };
        Ok(Self { loader: Loader::new(locations), args, exit_code: 0 })
    }

    pub fn report<'a>(&mut self, diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
        for diagnostic in diagnostics {
            style::report(diagnostic);
            if diagnostic.severity == Severity::Error {
                self.exit_code = ERROR;
            }
        }
    }

    pub fn printer(&self) -> Result<Printer> {
        let columns =
            std::io::stdout().is_terminal().then(crossterm::terminal::size).and_then(Result::ok);
        Ok(Printer {
            theme: style::theme(&self.args.output, false)?,
            columns: columns.map(|(columns, _)| columns.into()).filter(|&columns| columns > 0),
        })
    }

    /// Prints JSON or lines, whichever was asked for. The lines are given a width.
    pub fn print<D: IntoIterator<Item = Line>>(
        &self,
        value: impl FnOnce() -> Value,
        lines: impl FnOnce(usize) -> D,
    ) -> Result<()> {
        let mut out = BufWriter::new(std::io::stdout().lock());
        if self.args.output.json {
            writeln!(out, "{}", json::text(&value()))?;
        } else {
            let printer = self.printer()?;
            printer.print(&mut out, lines(printer.layout_width()))?;
        }
        Ok(out.flush()?)
    }

    pub fn tokenizer(&self) -> Result<Tokenizer> {
        let name = self.args.output.tokenizer.as_deref().unwrap_or(Tokenizer::BUILT_IN[0]);
        Ok(load_tokenizer(name)?)
    }

    fn settings(&self) -> Result<Settings> {
        let what_if = &self.args.what_if;
        let mut settings = Settings {
            rules: what_if.rules.and_then(|choice| choice.0),
            scene: what_if.scene,
            budget: what_if.budget,
            max_messages: what_if.max_messages,
            window: what_if.window,
            without: Vec::new(),
            draft: what_if
                .draft_file
                .as_deref()
                .map(read_draft)
                .transpose()?
                .or(what_if.draft.as_deref().map(Draft::typed)),
            zone: self.args.choice.tz.as_deref().map(named_zone).transpose()?,
            format: what_if.provider,
            edit: None,
        };
        settings.turn_off(&what_if.without);
        Ok(settings)
    }

    /// The release that will make the bot's next request, for a command that shows no session.
    pub fn next_release(&mut self) -> Result<Detected> {
        self.loader.load_newest_recordings();
        let settings = self.settings()?;
        let release =
            |loader: &mut Loader| Projector::new(loader.snapshot(), None).next_release(&settings);
        // The store may be slow or out of reach, so it is asked last, and its failure is no error.
        if self.loader.workspace.agent_version.is_none() && self.loader.recorded.turns.is_empty() {
            self.loader.reload_store();
            self.loader.store_failure = None;
        }
        Ok(release(&mut self.loader))
    }

    pub fn inspector(&self, projector: Projector, tokenizer: Tokenizer) -> Result<Inspector> {
        Ok(Inspector {
            projector,
            tokenizer: Arc::new(tokenizer),
            settings: self.settings()?,
            source: self.args.choice.source.unwrap_or_default(),
            attempt: None,
        })
    }

    pub fn require_project(&self) -> Result<()> {
        let (loader, what_if) = (&self.loader, &self.args.what_if);
        let has_input = loader.expects_store()
            || loader.locations.trace_folder().exists()
            || loader.locations.captures.is_some()
            || what_if.draft.is_some()
            || what_if.draft_file.is_some();
        if loader.workspace.is_empty() && !has_input {
            bail!(loader.workspace.nothing_here());
        }
        Ok(())
    }

    fn target(&self, turn: Option<String>) -> Result<Target> {
        let has_draft = self.args.what_if.draft.is_some() || self.args.what_if.draft_file.is_some();
        if has_draft && turn.as_ref().is_some_and(|turn| turn != "next") {
            bail!(tr!("a draft belongs to the turn `next`", "草稿只能用于轮次 `next`"));
        }
        self.args.place.dir.as_deref().map(existing_folder).transpose()?;
        Ok(Target {
            session: self.args.choice.session.clone(),
            turn: turn.or(has_draft.then(|| "next".into())),
            call: self.args.choice.call,
        })
    }

    fn checked(&self, mut inspector: Inspector, at: CallRef) -> Result<(Inspector, CallRef)> {
        if let Some(attempt) = self.args.choice.attempt {
            let attempts = inspector.conversation().attempts(at).len();
            if !(1..=attempts).contains(&attempt) {
                bail!(tr!(
                    "there is no attempt {attempt}: this call has {attempts} on record",
                    "没有第 {attempt} 次尝试：这次调用共有 {attempts} 次实录",
                    attempt = attempt,
                    attempts = attempts
                ));
            }
            inspector.attempt = Some((at, attempt));
        }
        if let Some(WindowStart::Row(id)) = inspector.settings.window
            && inspector.conversation().message_with_id(id).is_none()
        {
            bail!(tr!(
                "--window: this session has no readable row {id}",
                "--window：该会话没有可读的第 {id} 行",
                id = id
            ));
        }
        if inspector.source == SourceChoice::Recorded && inspector.recorded(at).is_none() {
            bail!(tr!(
                "--source recorded: {reason}",
                "--source recorded：{reason}",
                reason = inspector.why_unrecorded(at)
            ));
        }
        Ok((inspector, at))
    }

    pub fn open(&mut self, turn: Option<String>) -> Result<(Inspector, CallRef)> {
        let target = self.target(turn)?;
        self.require_project()?;
        self.loader.reload_recordings();
        let (projector, at) = open(&mut self.loader, &target, None)?;
        let inspector = self.inspector(projector.clone(), self.tokenizer()?)?;
        let rules = projector.release(at.turn, &inspector.settings).rules;
        self.report(projector.snapshot.diagnostics().chain(&misread(projector.workspace(), rules)));
        self.checked(inspector, at)
    }

    pub fn run_tui(mut self, turn: Option<String>, greeting: Option<Text>) -> Result<u8> {
        let target = self.target(turn)?;
        let follows = target.turn.as_deref().is_none_or(|turn| turn == "last");
        let is_latest = follows && target.session.is_none();
        let needs_recording = self.args.choice.attempt.is_some()
            || self.args.choice.source == Some(SourceChoice::Recorded);
        let mut opened = None;
        if is_latest && !needs_recording {
            self.loader.load_newest_recordings();
            opened = open(&mut self.loader, &target, None).ok();
        }
        // Captures are slow to index, so a first frame goes without the older ones.
        let is_enough = |(projector, at): &(Projector, CallRef)| {
            self.loader.has_captures() || !projector.conversation.attempts(*at).is_empty()
        };
        let (projector, at) = match opened.filter(is_enough) {
            Some(opened) => opened,
            None => {
                self.loader.reload_recordings();
                open(&mut self.loader, &target, None)?
            }
        };
        let (inspector, at) = self.checked(self.inspector(projector, Tokenizer::default())?, at)?;
        let tokenizer = self
            .args
            .output
            .tokenizer
            .clone()
            .map(|name| check_tokenizer_name(&name).map(|()| name))
            .transpose()?;
        let theme = style::theme(&self.args.output, true)?;
        tui::run(tui::Start {
            inspector,
            at,
            follows,
            tokenizer,
            greeting,
            theme,
            loader: self.loader,
        })
    }
}

fn read_draft(path: &Path) -> Result<Draft> {
    let value = file::read_named_json(path, file::TEXT_LIMIT)?;
    let messages = value.as_array().ok_or_else(|| {
        tr!(
            "{path} must hold a JSON list of messages",
            "{path} 必须是消息的 JSON 列表",
            path = path
        )
    })?;
    let lacks_role =
        |message: &Value| Role::parse(message["role"].as_str().unwrap_or_default()) == Role::Other;
    if let Some(index) = messages.iter().position(lacks_role) {
        bail!(tr!(
            "{path}: the role of message {n} is none of user, assistant, toolResult and event",
            "{path}：第 {n} 条消息的 role 不是 user、assistant、toolResult 或 event",
            path = path,
            n = index + 1
        ));
    }
    Ok(Draft::Messages(messages.clone()))
}
