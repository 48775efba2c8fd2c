//! Trying a cause's fix, and saving what has been tried as a patch.

use super::app::App;
use super::page::Page;
use super::page::Place;
use super::screen::Effect;
use super::topics::Inquiry;
use super::trail::descend;
use crate::render::doc::Link;
use crate::reports::causes::patch::patch;
use crate::reports::screen::Edit;
use crate::text::{Text, tr};
use strum::VariantArray;

pub fn selected_fix(app: &App) -> Result<Edit, Text> {
    let link = app.pages.selected_line().and_then(|line| line.link.as_ref());
    let Some(&Link::Cause { number, .. }) = link else {
        return Err(tr!("select a cause first", "请先选中一个原因"));
    };
    let topic = Inquiry::all_of(app.pages.current()).swap_remove(0);
    let answer =
        app.answers.get(&topic, &app.selection).and_then(|(_, outcome)| outcome.as_ref().ok());
    let fix = answer.and_then(|answer| answer.fix(number));
    fix.cloned().ok_or_else(|| {
        tr!(
            "there is no fix to try: this cause is mended by hand, or is mended already",
            "没有可试的修复：这个原因需要手动修改，或已经改好了"
        )
    })
}

pub fn try_selected(app: &mut App) -> Result<(), Text> {
    app.refresh();
    let fix = selected_fix(app)?;
    app.selection.try_fix(fix);
    descend(app, Place::of(Page::Plan));
    Ok(())
}

/// On Plan, of every fix and budget that is being tried; else of the selected cause's fix.
pub fn save_patch(app: &mut App) -> Result<(), Text> {
    app.refresh();
    let mut edits = Vec::new();
    if *app.pages.current() == Page::Plan {
        let what_if = &app.selection.scenario().what_if;
        edits.extend_from_slice(app.selection.tried());
        edits.extend(
            crate::model::BudgetKey::VARIANTS
                .iter()
                .filter_map(|&key| Some(Edit::Budget(key, what_if.budget_of(key)?))),
        );
    } else {
        edits.push(selected_fix(app)?);
    }
    if edits.iter().any(|edit| matches!(edit, Edit::Description { .. })) {
        return Err(tr!(
            "a skill's description has to be reworded by hand",
            "技能的描述需要手动改写"
        ));
    }
    let made = patch(&app.selection.bot().workspace, &Vec::from_iter(&edits), app.presenter())?;
    if let Some(notice) = made.notices.into_iter().next() {
        return Err(notice.message);
    }
    app.add_effect(Effect::SavePatch(made.text));
    Ok(())
}
