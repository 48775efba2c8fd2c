//! A snapshot and settings in, a request out.

use super::borrow::Lenders;
use super::start::Replayer;
use super::{CallRef, Conversation, Edit, Request, Settings, WindowStart, ZoneFrom, ZoneInfo};
use crate::js;
use crate::model::{
    Area, Block, Body, Diagnostic, Known, Mark, MarkKind, Message, Model, Origin, Scene, Segment,
    Snapshot, Workspace, count,
};
use crate::recording::Recording;
use crate::say::tr;
use crate::zhin::bridge;
use crate::zhin::history::turn_context::TurnContext;
use crate::zhin::history::{HistoryLimit, Limits};
use crate::zhin::prompt::bootstrap::{bootstrap, has_nickname_slot};
use crate::zhin::prompt::scope::Scoping;
use crate::zhin::prompt::section::{BOOTSTRAP, Kind};
use crate::zhin::prompt::{Sources, assemble};
use crate::zhin::redaction::redacted_spans;
use crate::zhin::release::{Detected, RuleSet, Setting, Switch};
use jiff::tz::TimeZone;
use serde_json::Value;
use std::sync::Arc;

#[derive(Clone)]
pub struct Projector {
    pub snapshot: Snapshot,
    pub conversation: Arc<Conversation>,
}

impl Projector {
    /// Keeps what `previous` has worked out, as far as it still holds.
    pub fn new(snapshot: Snapshot, previous: Option<&Self>) -> Self {
        let conversation = match previous.map(|previous| &previous.conversation) {
            Some(known)
                if Arc::ptr_eq(&known.session, &snapshot.session)
                    && Arc::ptr_eq(&known.recorded, &snapshot.recorded) =>
            {
                known.clone()
            }
            Some(known) => Arc::new(Conversation::new(&snapshot).learn_from(known)),
            None => Arc::new(Conversation::new(&snapshot)),
        };
        Self { conversation, snapshot }
    }

    /// The same session in an edited copy of the workspace.
    pub fn with_workspace(&self, edit: impl FnOnce(&mut Workspace)) -> Self {
        let mut edited = self.clone();
        edit(Arc::make_mut(&mut edited.snapshot.workspace));
        edited
    }

    pub fn workspace(&self) -> &Workspace {
        &self.snapshot.workspace
    }

    /// The release that the evidence shows for a turn.
    pub fn own_release(&self, turn: usize) -> Detected {
        super::detect::release_of(&self.conversation, self.workspace(), turn)
    }

    pub fn release(&self, turn: usize, settings: &Settings) -> Detected {
        self.own_release(turn).or_named(settings.rules)
    }

    /// The release that will make the bot's next request.
    pub fn next_release(&self, settings: &Settings) -> Detected {
        self.release(self.conversation.turns.len(), settings)
    }

    pub fn scene(&self, turn: usize, settings: &Settings) -> Scene {
        settings.scene.unwrap_or_else(|| self.conversation.scene(turn, &self.workspace().config))
    }

    pub fn limits(&self, scene: Scene, settings: &Settings) -> Limits {
        let config = &self.workspace().config;
        Limits {
            budget: settings.budget.unwrap_or_else(|| config.budget(scene)),
            max_messages: settings.max_messages.or(config.max_messages).filter(|&cap| cap > 0),
        }
    }

    fn zone(
        &self,
        turn: usize,
        settings: &Settings,
        lenders: &Lenders,
        rules: &RuleSet,
    ) -> (TimeZone, ZoneInfo) {
        let lenders = [&lenders.of_session, &lenders.any].into_iter().flatten();
        let mut recorded =
            lenders.filter_map(|lender| TimeZone::get(lender.runtime_item("Timezone")?).ok());
        let mut known = recorded.next().map(|zone| (zone, ZoneFrom::Recording));
        if rules.history.stores_turn_context {
            known = self.stored_zone(turn).map(|zone| (zone, ZoneFrom::Row));
        }
        let is_contradicted =
            matches!((&settings.zone, &known), (Some(named), Some((zone, _))) if named != zone);
        let named = settings.zone.clone().map(|zone| (zone, ZoneFrom::Flag));
        let (zone, from) =
            named.or(known).unwrap_or_else(|| (self.snapshot.local_zone.clone(), ZoneFrom::Local));
        let name = zone.iana_name().unwrap_or("local").into();
        (zone, ZoneInfo { name, from, is_contradicted })
    }

    fn stored_zone(&self, turn: usize) -> Option<TimeZone> {
        let mut earlier = self.conversation.turns.iter().take(turn + 1).rev();
        let message = earlier.find_map(|turn| self.conversation.user_message(turn))?;
        TimeZone::get(TurnContext::stored_in(message)?.zone_name()?).ok()
    }

    /// The config's model, with the gaps filled from recordings.
    fn model(&self, at: CallRef, settings: &Settings, lenders: &Lenders, rules: &RuleSet) -> Model {
        let mut model = self.workspace().config.model.clone();
        let lender = lenders.of_session.as_deref().or(lenders.any.as_deref());
        let own_call =
            self.conversation.turns.get(at.turn).and_then(|turn| turn.recorded_call(at.call));
        model.format = model.format.or_else(|| lender?.format());
        // A captured call shows what it was sent in, whatever the config says now.
        if let Some(exchange) = own_call.and_then(|call| call.attempts.last()?.exchange.as_ref()) {
            model.format = Some(exchange.writers.given(model.format));
        }
        model.format = settings.format.or(model.format);
        if model.id.is_none() {
            let recorded =
                own_call.and_then(|call| call.model.as_deref()).or_else(|| lender?.model_id());
            let stored = || {
                self.conversation.messages().rev().find_map(|message| message.meta.model.as_deref())
            };
            model.id = recorded.or_else(stored).map(Into::into);
        }
        (rules.bridge.complete_model)(&mut model, lender.map(|lender| &lender.body));
        model
    }

    pub fn project(&self, at: CallRef, settings: &Settings) -> Request {
        let workspace = self.workspace();
        let release = self.release(at.turn, settings);
        let rules = release.rules;
        let scene = self.scene(at.turn, settings);
        let lenders = self.lenders(at, scene, rules);
        let model = self.model(at, settings, &lenders, rules);
        let (zone, zone_info) = self.zone(at.turn, settings, &lenders, rules);
        let call = Replayer { projector: self, rules, settings, zone: &zone, model: &model }
            .messages(at, &lenders);

        // Some releases leave `{{nickname}}` as it is; a recording shows which kind this is.
        let keeps_slot = lenders
            .any
            .as_ref()
            .and_then(|lender| lender.section_text(BOOTSTRAP))
            .is_some_and(has_nickname_slot);
        let nickname = rules.prompt.nickname(workspace).filter(|_| !keeps_slot);
        let scoping = match rules.prompt.scoping(scene) {
            Scoping::For(_) if !settings.applies(Switch::Scope) => Scoping::Removed,
            scoping => scoping,
        };
        let bootstrap =
            bootstrap(&rules.prompt.files_read(&workspace.bootstrap), scoping, nickname);
        let (bootstrap_text, skipped) = (bootstrap.text(), bootstrap.skipped.clone());
        let sizes = if lenders.any.is_some() { Value::Null } else { self.sizes(at, scene, rules) };
        let mut extra: Vec<Block> = call.edge.into_iter().collect();
        let (mut shared, mut output_schema) = (lenders.shared_sections(), None);
        match &lenders.any {
            Some(lender) if !changes_output_mode(lender, &model) => {
                output_schema = lender.body.output_schema.clone()
            }
            None if !rules.prompt.has_output_schema => {}
            _ => {
                shared.iter_mut().for_each(|sections| {
                    sections.retain(|section| section.rank.0 != Kind::Instruction)
                });
                let unknown = Block::unknown(
                    SCHEMA_ID.into(),
                    Area::Schema.label(),
                    count(&sizes["segments"]["output_schema"]),
                );
                extra.push(Block { area: Area::Schema, segment: Segment::OutputSchema, ..unknown });
            }
        }
        let personal = lenders.personal_sections();
        let system = assemble(Sources {
            rules: &rules.prompt,
            workspace,
            model: &model,
            scene,
            bootstrap,
            shared,
            personal,
            sizes,
        });

        let (mut tools, unknown_tools) = self.tools(&lenders, scene, rules);
        match &settings.edit {
            Some(Edit::WithoutTools(names)) => tools.retain(|tool| !names.contains(&tool.name)),
            Some(Edit::SkipSteps { resident: Some(name), .. })
                if !tools.is_empty() && tools.iter().all(|tool| tool.name != *name) =>
            {
                tools.extend(self.tool_of_turn(at.turn, name))
            }
            Some(Edit::BareSchema) => output_schema.iter_mut().for_each(remove_descriptions),
            _ => {}
        }
        if let Some((schema, lender)) = output_schema.as_ref().zip(lenders.any.as_ref()) {
            extra.push(Block {
                known: Known::Borrowed,
                origin: lender.origin.clone(),
                ..schema_block(schema)
            });
        }
        let mut body = Body {
            messages: bridge::convert(&call.messages, &model, &rules.bridge),
            tools,
            output_schema,
            ..Body::default()
        };
        bridge::adapt(&mut body, &system.prompt, &model, &rules.bridge);
        bridge::label_tools(&mut body.tools);
        bridge::label_messages(&mut body.messages, self.first_own_row(at.turn, rules));
        extra.extend(unknown_tools.into_iter().chain(system.blocks));
        let mut blocks = bridge::request_blocks(&body, extra, &rules.history);
        self.explain_sources(&mut blocks, scene, rules);

        Request {
            at,
            session_key: Some(self.conversation.session.info.key.clone())
                .filter(|key| !key.is_empty()),
            turn_id: self.conversation.turns.get(at.turn).map_or("next", |turn| &turn.id).into(),
            messages: call.messages.into_iter().filter(Message::is_sent).collect(),
            history: call.history,
            zone: zone_info,
            provider: self.conversation.provider_count(at),
            notices: call
                .notices
                .into_iter()
                .chain(system.notices)
                .chain(settings_notice(settings, &lenders, release))
                .collect(),
            prompt: system.prompt,
            recorded: None,
            release,
            scene,
            model,
            body,
            blocks,
            bootstrap_text,
            skipped,
        }
    }

    /// The bot's zone, as the projection of a call would take it.
    pub fn zone_of(&self, at: CallRef, settings: &Settings) -> TimeZone {
        let rules = self.release(at.turn, settings).rules;
        let lenders = self.lenders(at, self.scene(at.turn, settings), rules);
        self.zone(at.turn, settings, &lenders, rules).0
    }

    pub fn first_calls(&self, settings: &Settings) -> Vec<super::FirstCall> {
        let at = CallRef { turn: self.conversation.last_turn(), call: 1 };
        let rules = self.release(at.turn, settings).rules;
        let lenders = self.lenders(at, self.scene(at.turn, settings), rules);
        let model = self.model(at, settings, &lenders, rules);
        let (zone, _) = self.zone(at.turn, settings, &lenders, rules);
        Replayer { projector: self, rules, settings, zone: &zone, model: &model }.first_calls()
    }

    /// Where "this turn" starts, unless the release's window has a meaning of its own for that.
    pub(super) fn first_own_row(&self, turn: usize, rules: &RuleSet) -> Option<i64> {
        match rules.history.limit {
            HistoryLimit::TokenWindow => None,
            HistoryLimit::Compaction(_) => self.conversation.first_row_of(turn),
        }
    }

    /// The nearest `context_budget`: a trace without bodies still gives sizes.
    fn sizes(&self, at: CallRef, scene: Scene, rules: &RuleSet) -> Value {
        let own = self.conversation.turns.get(at.turn).and_then(|turn| turn.record.as_ref());
        let newest = self.snapshot.recorded.turns.iter().rev();
        let mut traces = own
            .into_iter()
            .chain(newest.clone().filter(|trace| trace.scene == scene))
            .chain(newest);
        traces
            .find(|trace| {
                trace.context_budget.is_some() && trace.layout == Some(rules.prompt.layout)
            })
            .map(|trace| trace.context_budget())
            .unwrap_or_default()
    }

    /// Marks what is borrowed or redacted, and says how to get the real text.
    pub(super) fn explain_sources(&self, blocks: &mut [Block], scene: Scene, rules: &RuleSet) {
        for block in blocks {
            if block.known == Known::Borrowed {
                let label =
                    tr!("borrowed from {origin}", "借用自 {origin}", origin = block.origin.label());
                let help = tr!(
                    "Only the running bot has this text, so it is taken from a recording. A new turn in this chat and scene records today's.",
                    "只有运行中的机器人才有这段文本，因此取自实录。在该会话和场景中再进行一轮，即可录下当前的文本。"
                );
                block.marks.push(Mark::new(MarkKind::Borrowed, label).help(help));
            }
            if block.known == Known::Unknown && block.segment == Segment::ToolIndex {
                block.marks[0].help =
                    self.possible_index(scene, rules).or(block.marks[0].help.take());
            }
            if block.known == Known::Unknown && !rules.writes_traces {
                point_to_captures(block);
            }
            let is_captured = matches!(block.origin, Origin::Recording { capture: Some(_), .. });
            if block.known == Known::Rebuilt || is_captured || !rules.writes_traces {
                continue;
            }
            for span in redacted_spans(&block.text) {
                let help = match block.origin.row() {
                    Some(_) => tr!(
                        "The store has the real text: press r, or pass --source projected.",
                        "数据库中有原文：按 r，或使用 --source projected。"
                    ),
                    None => tr!(
                        "Zhin masks this before it writes a trace. Only the running bot has the real text.",
                        "Zhin 在写入轨迹前遮蔽了这里。只有运行中的机器人才有原文。"
                    ),
                };
                block.marks.push(
                    Mark::new(MarkKind::Redacted, tr!("redacted in the trace", "轨迹中已脱敏"))
                        .at(span)
                        .help(help),
                );
            }
        }
    }
}

/// Says so if a setting cannot do what it was asked to.
fn settings_notice(
    settings: &Settings,
    lenders: &Lenders,
    release: Detected,
) -> Option<Diagnostic> {
    let rules = release.rules;
    let limits_history =
        settings.budget.is_some() || settings.max_messages.is_some() || settings.window.is_some();
    let lacks_switch = settings.without.iter().any(|switch| !rules.has_switch(*switch));
    if lacks_switch || (limits_history && !rules.has(Setting::HistoryTokens)) {
        return Some(Diagnostic::warning(tr!(
            "Zhin {name} has no history budget and no such rules, so those settings change nothing; try them with --rules {newest}",
            "Zhin {name} 没有历史预算和这些规则，所以这些设置不起作用；可以加上 --rules {newest} 再试",
            name = rules.label(),
            newest = RuleSet::newest().label()
        )));
    }
    if rules.history.stores_turn_context && !release.own().history.stores_turn_context {
        return Some(Diagnostic::warning(tr!(
            "Zhin {name} would have stored a turn context with each earlier message; these rows have none, so it would send more than is shown",
            "Zhin {name} 会为以往每条消息保存一份单轮上下文，而这些记录里没有，所以它实际发送的会比这里多",
            name = rules.label()
        )));
    }
    if settings.window == Some(WindowStart::Recorded) && lenders.same_call.is_none() {
        return Some(Diagnostic::warning(tr!(
            "this call has no recording, so its window was replayed",
            "该调用没有实录，窗口起点由重放得出"
        )));
    }
    None
}

/// In a release without traces, only a capture can supply what the running bot has.
fn point_to_captures(block: &mut Block) {
    for mark in block.marks.iter_mut().filter(|mark| mark.help == Some(Block::trace_help())) {
        mark.help = Some(tr!(
            "This release writes no traces. Record its requests on their way to the provider, and name the file with --captures.",
            "这个版本不写轨迹。请在请求发往提供商的途中把它们录下来，再用 --captures 指定该文件。"
        ));
    }
}

pub const SCHEMA_ID: &str = "output-schema";

pub(super) fn schema_block(schema: &Value) -> Block {
    Block {
        id: SCHEMA_ID.into(),
        area: Area::Schema,
        segment: Segment::OutputSchema,
        title: Area::Schema.label(),
        text: js::stringify(schema),
        is_json: true,
        ..Block::default()
    }
}

/// Under another provider family the reply's schema may travel in a form that was never recorded.
fn changes_output_mode(lender: &Recording, model: &Model) -> bool {
    let in_prompt = lender.split.sections.iter().any(|section| section.rank.0 == Kind::Instruction);
    let other_family =
        lender.format().zip(model.format).is_some_and(|(then, now)| then.sdk() != now.sdk());
    other_family
        && (in_prompt || lender.body.output_schema.is_some())
        && in_prompt != model.schema_in_prompt()
}

fn remove_descriptions(schema: &mut Value) {
    match schema {
        Value::Array(list) => list.iter_mut().for_each(remove_descriptions),
        Value::Object(map) => {
            map.retain(|key, value| key != "description" || !value.is_string());
            map.values_mut().for_each(remove_descriptions);
        }
        _ => {}
    }
}
