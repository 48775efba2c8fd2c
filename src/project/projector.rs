//! A snapshot and settings in, a request out.

use super::Conversation;
use super::borrow::Lenders;
use super::bridge::{self, EMPTY_THOUGHT};
use super::history::Limits;
use super::prompt::bootstrap::{bootstrap, has_nickname_slot};
use super::prompt::section::{BOOTSTRAP, Kind};
use super::prompt::{Sources, assemble};
use super::redaction::redacted_spans;
use super::start::Replayer;
use crate::js;
use crate::model::{
    Area, Block, Body, CallRef, Diagnostic, Edit, Known, Mark, MarkKind, Message, Model, PartKind,
    Request, Rule, Scene, Segment, Settings, Snapshot, Workspace, ZoneInfo, count,
};
use crate::say::tr;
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
                    && Arc::ptr_eq(&known.traces, &snapshot.traces) =>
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

    fn zone(&self, settings: &Settings, lenders: &Lenders) -> (TimeZone, ZoneInfo) {
        let recorded = || {
            let mut names = [&lenders.of_session, &lenders.any]
                .into_iter()
                .flatten()
                .filter_map(|lender| lender.runtime_item("Timezone"));
            names.find_map(|name| TimeZone::get(name).ok())
        };
        let known = settings
            .zone
            .clone()
            .map(|zone| (zone, "flag"))
            .or_else(|| Some((recorded()?, "recording")));
        let (zone, from) = known.unwrap_or_else(|| (self.snapshot.local_zone.clone(), "local"));
        let is_contradicted = from == "flag" && recorded().is_some_and(|recorded| recorded != zone);
        let name = zone.iana_name().unwrap_or("local").into();
        (zone, ZoneInfo { name, from, is_contradicted })
    }

    /// The config's model, with the gaps filled from recordings.
    fn model(&self, at: CallRef, settings: &Settings, lenders: &Lenders) -> Model {
        let mut model = self.workspace().config.model.clone();
        let lender = lenders.of_session.as_deref().or(lenders.any.as_deref());
        model.format = settings.format.or(model.format).or_else(|| lender?.format());
        model.id = model.id.or_else(|| {
            let traced = self
                .conversation
                .turns
                .get(at.turn)
                .and_then(|turn| turn.traced_call(at.call)?.model.clone());
            traced.or_else(|| lender?.turn.calls[lender?.call - 1].model.clone())
        });
        model.id = model.id.or_else(|| {
            self.conversation.messages().rev().find_map(|message| message.meta.model.clone())
        });
        let mut parts = lender
            .into_iter()
            .flat_map(|lender| &lender.body.messages)
            .flat_map(|message| &message.parts);
        model.reasoning |= parts
            .any(|part| matches!(&part.kind, PartKind::Reasoning(text) if text == EMPTY_THOUGHT));
        model
    }

    pub fn project(&self, at: CallRef, settings: &Settings) -> Request {
        let workspace = self.workspace();
        let scene = self.scene(at.turn, settings);
        let lenders = self.lenders(at, scene);
        let (model, (zone, zone_info)) =
            (self.model(at, settings, &lenders), self.zone(settings, &lenders));
        let call = Replayer { projector: self, settings, zone: &zone, model: &model }
            .messages(at, &lenders);

        // Some releases leave `{{nickname}}` as it is; a recording shows which kind this is.
        let keeps_slot = lenders
            .any
            .as_ref()
            .and_then(|lender| lender.section_text(BOOTSTRAP))
            .is_some_and(has_nickname_slot);
        let nickname = Some(workspace.config.nickname.as_str()).filter(|_| !keeps_slot);
        let bootstrap = bootstrap(
            &workspace.bootstrap,
            Some(scene).filter(|_| settings.applies(Rule::Scope)),
            nickname,
        );
        let (bootstrap_text, skipped) = (bootstrap.text(), bootstrap.skipped.clone());
        let sizes = if lenders.any.is_some() { Value::Null } else { self.sizes(at, scene) };
        let mut extra: Vec<Block> = call.edge.into_iter().collect();
        let (mut shared, mut output_schema) = (lenders.shared_sections(), None);
        match &lenders.any {
            Some(lender) if !changes_output_mode(lender, &model) => {
                output_schema = lender.body.output_schema.clone()
            }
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
            workspace,
            model: &model,
            scene,
            bootstrap,
            shared,
            personal,
            sizes,
        });

        let (mut tools, unknown_tools) = self.tools(&lenders, scene);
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
                origin: lender.origin(),
                ..schema_block(schema)
            });
        }
        let mut body = Body {
            messages: bridge::convert(&call.messages, &model),
            tools,
            output_schema,
            ..Body::default()
        };
        bridge::adapt(&mut body, &system.prompt, &model);
        bridge::label_tools(&mut body.tools);
        bridge::label_messages(&mut body.messages);
        extra.extend(unknown_tools.into_iter().chain(system.blocks));
        let mut blocks = bridge::request_blocks(&body, extra);
        self.explain_sources(&mut blocks, scene);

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
                .chain(self.window_notice(settings, &lenders))
                .collect(),
            prompt: system.prompt,
            recording: None,
            recorded_format: None,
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
        self.zone(settings, &self.lenders(at, self.scene(at.turn, settings))).0
    }

    pub fn first_calls(&self, settings: &Settings) -> Vec<super::FirstCall> {
        let at = CallRef { turn: self.conversation.last_turn(), call: 1 };
        let lenders = self.lenders(at, self.scene(at.turn, settings));
        let (model, (zone, _)) =
            (self.model(at, settings, &lenders), self.zone(settings, &lenders));
        Replayer { projector: self, settings, zone: &zone, model: &model }.first_calls()
    }

    /// The nearest `context_budget`: a trace without bodies still gives sizes.
    fn sizes(&self, at: CallRef, scene: Scene) -> Value {
        let own = self.conversation.turns.get(at.turn).and_then(|turn| turn.trace.as_ref());
        let newest = self.snapshot.traces.turns.iter().rev();
        let mut traces = own
            .into_iter()
            .chain(newest.clone().filter(|trace| trace.scene == scene))
            .chain(newest);
        traces
            .find(|trace| trace.context_budget.is_some())
            .map(|trace| trace.context_budget())
            .unwrap_or_default()
    }

    fn window_notice(&self, settings: &Settings, lenders: &Lenders) -> Option<Diagnostic> {
        match settings.window? {
            crate::model::WindowStart::Recorded if lenders.same_call.is_none() => {
                Some(Diagnostic::warning(tr!(
                    "this call has no recording, so its window was replayed",
                    "该调用没有实录，窗口起点由重放得出"
                )))
            }
            _ => None,
        }
    }

    /// Marks what is borrowed or redacted, and says how to get the real text.
    pub(super) fn explain_sources(&self, blocks: &mut [Block], scene: Scene) {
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
                block.marks[0].help = self.possible_index(scene).or(block.marks[0].help.take());
            }
            for span in
                redacted_spans(&block.text).into_iter().filter(|_| block.known != Known::Rebuilt)
            {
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
fn changes_output_mode(lender: &super::recording::Recording, model: &Model) -> bool {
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
