//! Themes: the style of each tone.

use super::doc::Tone;
use super::row::Run;
use crate::model::Segment;
use crate::text::{Text, tr};
use ratatui::style::{Color, Modifier, Style};
use serde_json::Value;
use std::borrow::Cow;
use std::collections::HashMap;

pub const BUILT_IN: [(&str, &str); 5] = [
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    ("colorblind", include_str!("../../themes/colorblind.toml")),
    ("colorblind-light", include_str!("../../themes/colorblind-light.toml")),
    ("mono", include_str!("../../themes/mono.toml")),
];

const TONES: [(&str, Tone); 19] = [
    ("dim", Tone::Dim),
    ("strong", Tone::Strong),
    ("heading", Tone::Heading),
    ("note", Tone::Note),
    ("link", Tone::Link),
    ("good", Tone::Good),
    ("warn", Tone::Warn),
    ("bad", Tone::Bad),
    ("added", Tone::Added),
    ("removed", Tone::Removed),
    ("key", Tone::Key),
    ("border", Tone::Border),
    ("focus", Tone::Focus),
    ("selected", Tone::Selected),
    ("match", Tone::Match),
    ("token", Tone::Token),
    ("json_key", Tone::JsonKey),
    ("json_string", Tone::JsonString),
    ("json_literal", Tone::JsonLiteral),
];

/// The tones that a theme file can name.
pub fn named_tones() -> impl Iterator<Item = (&'static str, Tone)> {
    TONES.into_iter().chain(Segment::all().map(|segment| (segment.name(), Tone::Segment(segment))))
}

/// The default has no styles at all, for a pipe.
#[derive(Clone, Default)]
pub struct Theme {
    styles: HashMap<Tone, Style>,
    pub has_16_colours: bool,
}

impl Theme {
    pub fn built_in(name: &str) -> Option<Self> {
        let (_, text) = BUILT_IN
            .into_iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(&name.replace("colour", "color")))?;
        Self::from_value(&toml::from_str(text).ok()?, Self::default).ok()
    }

    /// A file lists only what it changes of its `base`, or else of `default_base`.
    pub fn from_value(file: &Value, default_base: impl FnOnce() -> Self) -> Result<Self, Text> {
        if file.get("version").is_some_and(|version| *version != 1 && *version != "1") {
            return Err(tr!(
                "this release reads themes of version 1",
                "本版本只能读取 version 为 1 的主题"
            ));
        }
        let unknown_key =
            |key: &str| tr!("a theme has no key \"{key}\"", "主题没有名为“{key}”的键", key = key);
        if let Some(key) = file
            .as_object()
            .into_iter()
            .flat_map(|file| file.keys())
            .find(|key| !["version", "base", "styles"].contains(&key.as_str()))
        {
            return Err(unknown_key(key));
        }
        let mut theme = match file["base"].as_str() {
            Some(base) => Self::built_in(base).ok_or_else(|| {
                tr!(
                    "base: no built-in theme is named \"{base}\"",
                    "base：没有名为“{base}”的内置主题",
                    base = base
                )
            })?,
            None => default_base(),
        };
        for (name, spec) in file["styles"].as_object().into_iter().flatten() {
            let (_, tone) = named_tones()
                .find(|(known, _)| known.eq_ignore_ascii_case(name))
                .ok_or_else(|| unknown_key(&format!("styles.{name}")))?;
            let spec = crate::model::scalar_text(spec).unwrap_or_else(|| spec.to_string());
            let invalid = || {
                tr!(
                    "styles.{name}: \"{spec}\" is no style; try \"bold #ffaf5f on 236\"",
                    "styles.{name}：“{spec}”不是样式；例如 \"bold #ffaf5f on 236\"",
                    name = name,
                    spec = spec
                )
            };
            theme.styles.insert(tone, parse_style(&spec).ok_or_else(invalid)?);
        }
        Ok(theme)
    }

    /// For a terminal that does not announce 24-bit colour.
    pub fn in_256_colours(mut self) -> Self {
        let level = |value: u8| if value < 48 { 0 } else { (value.saturating_sub(35) / 40).max(1) };
        for colour in
            self.styles.values_mut().flat_map(|style| [&mut style.fg, &mut style.bg]).flatten()
        {
            if let Color::Rgb(red, green, blue) = *colour {
                *colour = Color::Indexed(16 + 36 * level(red) + 6 * level(green) + level(blue));
            }
        }
        self
    }

    /// Each colour keeps its hue. A grey background cannot be had, so it becomes reverse video.
    pub fn in_16_colours(self) -> Self {
        let mut theme = Self { has_16_colours: true, ..self.in_256_colours() };
        for style in theme.styles.values_mut() {
            if style.bg.take_if(|colour| matches!(colour, Color::Indexed(232..))).is_some() {
                *style = style.add_modifier(Modifier::REVERSED);
            }
            for colour in [&mut style.fg, &mut style.bg].into_iter().flatten() {
                if let Color::Indexed(index @ 16..) = *colour {
                    *colour = Color::Indexed(nearest_of_16(index));
                }
            }
        }
        theme
    }

    pub fn style(&self, tone: Tone) -> Style {
        match tone {
            Tone::Fill(segment) => self.style(Tone::Segment(segment)),
            Tone::Label(segment) if self.has_colour(segment) => {
                self.style(Tone::Segment(segment)).add_modifier(Modifier::REVERSED)
            }
            tone => self.styles.get(&tone).copied().unwrap_or_default(),
        }
    }

    fn has_colour(&self, segment: Segment) -> bool {
        self.style(Tone::Segment(segment)).fg.is_some()
    }

    /// The run's text, with letters in place of a fill that has no colour.
    pub fn text<'a>(&self, run: &'a Run) -> Cow<'a, str> {
        match run.tone {
            Tone::Fill(segment) if !self.has_colour(segment) => {
                run.text.replace(['█', '▌', '■', '▮', '▐'], &segment.letter().to_string()).into()
            }
            Tone::Label(segment) if !self.has_colour(segment) => run.text.replace(' ', "∙").into(),
            _ => run.text.as_str().into(),
        }
    }
}

/// Of the 256: a cube of six levels from 16, and greys from 232.
fn nearest_of_16(index: u8) -> u8 {
    const BRIGHT: u8 = 8;
    let levels = match index {
        232..=248 => return BRIGHT,
        249.. => return 7,
        _ => [(index - 16) / 36, (index - 16) / 6 % 6, (index - 16) % 6],
    };
    let highest = levels.into_iter().max().unwrap_or(0);
    let lowest = levels.into_iter().min().unwrap_or(0);
    let is_lit = |level: u8| level > 0 && 2 * level >= highest + lowest;
    let hue: u8 = levels
        .into_iter()
        .zip([1, 2, 4])
        .filter(|(level, _)| is_lit(*level))
        .map(|(_, bit)| bit)
        .sum();
    if highest == 5 { BRIGHT + hue } else { hue }
}

fn parse_style(spec: &str) -> Option<Style> {
    let spec = spec.to_ascii_lowercase();
    let mut style = Style::new();
    let mut words = spec.split_whitespace();
    while let Some(word) = words.next() {
        style = match word {
            "bold" => style.add_modifier(Modifier::BOLD),
            "dim" => style.add_modifier(Modifier::DIM),
            "italic" => style.add_modifier(Modifier::ITALIC),
            "underline" => style.add_modifier(Modifier::UNDERLINED),
            "reverse" => style.add_modifier(Modifier::REVERSED),
            "strike" => style.add_modifier(Modifier::CROSSED_OUT),
            "on" => style.bg(words.next()?.parse().ok()?),
            colour => style.fg(colour.parse().ok()?),
        };
    }
    Some(style)
}
