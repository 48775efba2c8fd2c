//! Choosing a theme.

use super::args::{AmbiguousWidth, Output};
use super::values::variable;
use crate::render::theme::{BUILT_IN, Theme};
use crate::source::{document, file};
use crate::text::{Language, Text, text, tr};
use clap::ColorChoice;
use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;

/// Whether a full-screen view can be drawn.
pub fn has_screen() -> bool {
    std::io::stdout().is_terminal() && variable("TERM").as_deref() != Some("dumb")
}

/// Only a terminal that never answers takes this long, and wide ones are likeliest in Chinese.
pub fn probe_patience(output: &Output, language: Language) -> Option<Duration> {
    let millis = match language {
        _ if variable("SSH_CONNECTION").is_some() => 1_000,
        Language::Chinese => 100,
        Language::English => 10,
    };
    matches!(output.ambiguous_width, None | Some(AmbiguousWidth::Auto))
        .then(|| Duration::from_millis(millis))
}

fn has_only_16_colours() -> bool {
    let name = variable("TERM").unwrap_or_default();
    let is_plain =
        ["linux", "xterm", "screen", "tmux", "ansi", "rxvt", "putty", "cygwin", "cons25"]
            .contains(&name.as_str());
    is_plain
        || name.starts_with("vt") && !name.starts_with("vte")
        || ["-color", "-8color", "-16color"].iter().any(|end| name.ends_with(end))
}

fn is_light() -> bool {
    if let Some(colours) = variable("COLORFGBG") {
        return colours.ends_with(";15") || colours.ends_with(";7");
    }
    // A local terminal answers at once or never.
    let mut options = terminal_colorsaurus::QueryOptions::default();
    options.timeout =
        Duration::from_millis(if variable("SSH_CONNECTION").is_some() { 1_000 } else { 25 });
    std::io::stdout().is_terminal()
        && terminal_colorsaurus::theme_mode(options)
            .is_ok_and(|mode| mode == terminal_colorsaurus::ThemeMode::Light)
}

fn named(name: &str) -> Result<Theme, Text> {
    if let Some(theme) = Theme::built_in(name) {
        return Ok(theme);
    }
    let path = Path::new(name);
    if !path.exists() {
        let names = Text::join(BUILT_IN.map(|(name, _)| Text::own(name)), ", ");
        return Err(tr!(
            "the theme \"{name}\" is no file, and not one of: {names}",
            "主题“{name}”不是文件，也不是以下之一：{names}",
            name = name,
            names = names
        ));
    }
    let document = document::parse_toml(&file::read_named(path, file::CONFIG_LIMIT)?)
        .map_err(|fault| fault.in_file(path))?;
    Theme::from_value(&document.value, detected)
        .map_err(|cause| text!("{path}: {cause}", path = path, cause = cause))
}

fn detected() -> Theme {
    Theme::built_in(if is_light() { "light" } else { "dark" }).unwrap_or_default()
}

/// Without colour, a screen still needs bold and reverse; printed text gets no styles at all.
pub fn theme(output: &Output, is_screen: bool) -> Result<Theme, Text> {
    let chosen = output
        .theme
        .clone()
        .or_else(|| variable("ZHIN_INSPECT_THEME"))
        .map(|name| named(&name))
        .transpose()?;
    let has_colour = match output.color.unwrap_or_default() {
        ColorChoice::Auto => has_screen() && variable("NO_COLOR").is_none(),
        choice => choice == ColorChoice::Always,
    };
    // We have applied NO_COLOR ourselves; crossterm's way would also cancel bold.
    crossterm::style::force_color_output(true);
    if !has_colour {
        return Ok(if is_screen {
            Theme::built_in("mono").unwrap_or_default()
        } else {
            Theme::default()
        });
    }
    let theme = chosen.unwrap_or_else(detected);
    Ok(if matches!(variable("COLORTERM").as_deref(), Some("truecolor" | "24bit")) {
        theme
    } else if has_only_16_colours() {
        theme.in_16_colours()
    } else {
        theme.in_256_colours()
    })
}
