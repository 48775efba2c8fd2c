//! A call and a what-if in, a request out.

use super::borrowed::{OutputSchema, call_tools};
use super::call_ref::CallRef;
use super::lenders::Lenders;
use super::marks::{explain_sources, mark_split_characters, withhold_dropped};
use super::messages::call_messages;
use super::rebuilder::Rebuilder;
use super::replayer::Replayer;
use super::request::Request;
use super::setup::CallSetup;
use super::what_if::{WhatIf, WindowStart};
use crate::model::{Body, Diagnostic, Message, Scene, Switch, Workspace};
use crate::text::tr;
use crate::zhin::bridge;
use crate::zhin::prompt::bootstrap::{Bootstrap, bootstrap};
use crate::zhin::prompt::scope::Scoping;
use crate::zhin::prompt::section::Kind;
use crate::zhin::prompt::{PromptSources, assemble};
use crate::zhin::release::{Detected, RuleSet, Setting};
use crate::zhin::turns::Turn;
use serde_json::Value;

pub fn rebuild_call(rebuilder: &Rebuilder, at: CallRef, what_if: &WhatIf) -> Request {
    let setup = CallSetup::of(rebuilder, at, what_if);
    let CallSetup { release, scene, ref lenders, ref model, .. } = setup;
    let rules = release.rules;
    let conversation = &rebuilder.conversation;
    let workspace = rebuilder.workspace();

    let call = call_messages(&Replayer::new(rebuilder, what_if, &setup), at, lenders);
    let is_scheduled = conversation.turns_back_from(at.turn).next().is_some_and(Turn::is_scheduled);
    let bootstrap = if is_scheduled {
        Bootstrap::default()
    } else {
        sent_bootstrap(workspace, what_if, &setup)
    };
    let bootstrap_text = bootstrap.text();
    let skipped = bootstrap.skipped.clone();
    let sizes =
        if lenders.any.is_some() { Value::Null } else { traced_sizes(rebuilder, at, scene, rules) };
    let schema = OutputSchema::of(&setup, &workspace.config, &sizes);
    let mut shared = lenders.shared_sections();
    if let (OutputSchema::Unknown(_), Some(sections)) = (&schema, &mut shared) {
        sections.retain(|section| section.rank.kind != Kind::Instruction);
    }
    let personal = lenders.personal_sections();
    let system = assemble(PromptSources {
        catalog: setup.observed.catalog,
        lent_by: lenders.any.as_ref().map(|lender| lender.turn.scene),
        rules: &rules.prompt,
        workspace,
        model,
        scene,
        bootstrap,
        shared,
        personal,
        sizes,
    });
    let tools = call_tools(rebuilder, &setup);

    let mut body = Body {
        messages: bridge::convert(&call.messages, model, &rules.bridge),
        tools: tools.known,
        output_schema: schema.value(),
        asks_for_json: schema.asks_for_json(),
        ..Body::default()
    };
    bridge::adapt(&mut body, &system.prompt, model, &rules.bridge);
    bridge::label_tools(&mut body.tools);
    bridge::label_messages(&mut body.messages, rebuilder.first_own_row(at.turn, rules));
    let other_blocks =
        call.edge.into_iter().chain(schema.block()).chain(tools.unknown).chain(system.blocks);
    let mut blocks = bridge::request_blocks(&body, other_blocks.collect(), &rules.history);
    explain_sources(rebuilder, &mut blocks, scene, rules);

    withhold_dropped(&mut blocks, &body, model);
    let mut notices = call.notices;
    notices.extend(mark_split_characters(&mut blocks));
    notices.extend(system.notices);
    notices.extend(what_if_notice(what_if, lenders, release));
    Request {
        at,
        session_key: Some(conversation.session.info.key.clone()).filter(|key| !key.is_empty()),
        turn_id: conversation.turn_id(at.turn).into(),
        messages: call.messages.into_iter().filter(Message::is_sent).collect(),
        history: call.history,
        zone: setup.zone_info,
        provider: conversation.provider_count(at),
        facts: conversation.facts(at),
        prompt: system.prompt,
        recorded: None,
        model: setup.model,
        notices,
        release,
        scene,
        body,
        blocks,
        bootstrap_text,
        skipped,
    }
}

fn sent_bootstrap(workspace: &Workspace, what_if: &WhatIf, setup: &CallSetup) -> Bootstrap {
    let rules = &setup.release.rules.prompt;
    let nickname = setup.observed.fills_nickname.then_some(workspace.config.nickname.as_str());
    let scoping = match rules.scoping(setup.scene) {
        Scoping::For(_) if !what_if.applies(Switch::Scope) => Scoping::Removed,
        scoping => scoping,
    };
    bootstrap(&rules.files_read(&workspace.bootstrap), scoping, nickname)
}

/// The nearest `context_budget`: a trace without bodies still gives sizes.
fn traced_sizes(rebuilder: &Rebuilder, at: CallRef, scene: Scene, rules: &RuleSet) -> Value {
    let own = rebuilder.conversation.record(at.turn);
    let newest = rebuilder.snapshot.recorded.lenders().iter().rev();
    let of_scene = newest.clone().filter(|trace| trace.scene == scene);
    let mut traces = own.into_iter().chain(of_scene).chain(newest);
    let nearest = traces
        .find(|trace| trace.context_budget.is_some() && trace.layout == Some(rules.prompt.layout));
    nearest.map(|trace| trace.context_budget()).unwrap_or_default()
}

/// Says so if a what-if cannot do what it was asked to.
fn what_if_notice(what_if: &WhatIf, lenders: &Lenders, release: Detected) -> Option<Diagnostic> {
    let rules = release.rules;
    let limits_history =
        what_if.sets_a_budget() || what_if.max_messages.is_some() || what_if.window.is_some();
    let lacks_switch = what_if.without.iter().any(|switch| !rules.has_switch(*switch));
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
    if what_if.window == Some(WindowStart::Recorded) && lenders.same_call.is_none() {
        return Some(Diagnostic::warning(tr!(
            "this call has no recording, so its window was replayed",
            "该调用没有实录，窗口起点由重放得出"
        )));
    }
    None
}
