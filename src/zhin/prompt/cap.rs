//! `systemPromptMaxChars`: cutting optional sections until the prompt fits.

use crate::js;
use crate::model::{Bound, SECTION_SEPARATOR};

pub const TRUNCATED: &str = "\n… (truncated)";

/// How readily the prompt cap cuts a section; the first goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SectionRetention {
    #[cfg_attr(
        not(test),
        expect(dead_code, reason = "only plugins use it, and no trace says which")
    )]
    Opportunistic,
    Preferred,
    Required,
}

/// What the prompt cap needs to know of a section.
pub struct SectionSize {
    pub units: usize,
    pub retention: SectionRetention,
    /// The budget order, then the weight: the lowest goes first.
    pub order: (i64, i64),
}

/// What the prompt cap leaves of each section.
pub struct Fitted {
    /// The units that each section keeps of its own text; `None` if it stays whole.
    pub kept: Vec<Option<usize>>,
    /// False if the required sections alone are too long, so that Zhin fails the turn.
    pub fits: bool,
}

pub fn fit(sections: &[SectionSize], cap: Bound) -> Fitted {
    let mut units: Vec<usize> = sections.iter().map(|section| section.units).collect();
    let excess = |units: &[usize]| {
        let joined: usize =
            units.iter().filter(|&&n| n > 0).map(|n| n + SECTION_SEPARATOR.len()).sum();
        match cap {
            Bound::AtMost(cap) => {
                joined.saturating_sub(SECTION_SEPARATOR.len()).saturating_sub(cap)
            }
            Bound::Unlimited => 0,
        }
    };
    let mut optional: Vec<usize> = (0..sections.len())
        .filter(|&at| sections[at].retention != SectionRetention::Required)
        .collect();
    optional.sort_by_key(|&at| (sections[at].retention, sections[at].order));
    let mut kept = vec![None; sections.len()];
    for at in optional {
        let excess = excess(&units);
        if excess == 0 {
            break;
        }
        let target = units[at].saturating_sub(excess);
        let own = target.saturating_sub(js::units(TRUNCATED));
        units[at] = if own > 0 { target } else { 0 };
        kept[at] = Some(own);
    }
    Fitted { kept, fits: excess(&units) == 0 }
}
