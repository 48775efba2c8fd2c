//! The `[Turn context]` that leads a message, and the parts that it is made of.

use crate::model::{
    Actor, Area, Block, BlockId, Content, ContextPart, Mark, MarkKind, Message, SdkRole, Segment,
    without_sender_prefix,
};
use crate::text::{Text, tr};
use std::ops::Range;

pub const OPEN: &str = "[Turn context]";
pub const CLOSE: &str = "[/Turn context]";
const INSTRUCTIONS: &str = "[Agents instructions]\n";

/// A message's text that starts with a turn context, after at most a sender prefix.
pub struct TurnContext<'a> {
    text: &'a str,
    /// Between the two tags.
    inner: Range<usize>,
}

impl<'a> TurnContext<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let rest = without_sender_prefix(text).strip_prefix(OPEN)?.strip_prefix('\n')?;
        let start = text.len() - rest.len();
        // A member can type the closing tag, but only after the real one.
        Some(Self { text, inner: start..start + rest.find(CLOSE)? })
    }

    /// The context of a row that holds it and the message as one text. Notes on media may follow.
    pub fn stored_in(message: &'a Message) -> Option<Self> {
        match &message.content[..] {
            [Content::Text(block), ..] if block.is_body() && !block.user_input => {
                Self::of(&block.text)
            }
            _ => None,
        }
    }

    fn inner(&self) -> &'a str {
        &self.text[self.inner.clone()]
    }

    fn fact(&self, label: &str) -> Option<&'a str> {
        self.inner().lines().find_map(|line| line.strip_prefix(label))
    }

    pub fn zone_name(&self) -> Option<&'a str> {
        self.fact("Time: ")?.rsplit_once('(')?.1.strip_suffix(')')
    }

    /// The id of the job, in a schedule's run.
    pub fn job(&self) -> Option<&'a str> {
        self.fact("Session: origin:schedule | job_id:")?.split(" | ").next()
    }

    /// `platform:P | endpoint:E | group_id:N` is the key `P:E:group:N`.
    pub fn session_key(&self) -> Option<String> {
        if let Some(job) = self.job() {
            return Some(format!("schedule:{job}"));
        }
        let mut fields = self.fact("Session: ")?.split(" | ");
        let platform = fields.next()?.strip_prefix("platform:")?;
        let endpoint = fields.next()?.strip_prefix("endpoint:")?;
        let (kind, id) = fields.next()?.split_once("_id:")?;
        Some(format!("{platform}:{endpoint}:{kind}:{id}"))
    }

    /// From `Sender: id=7 name=Ann Lee roles=user`.
    pub fn sender(&self) -> Option<Actor> {
        let (id, rest) = self.fact("Sender: id=")?.split_once(" name=")?;
        let (name, roles) = rest.rsplit_once(" roles=")?;
        let roles = roles.split(',').map(Into::into).collect();
        Some(Actor { id: id.into(), name: Some(name.into()), roles, ..Actor::default() })
    }

    /// The provider's alias and the model's id.
    pub fn model(&self) -> Option<(&'a str, &'a str)> {
        self.fact("Model: ")?.split_once('/')
    }

    pub fn message(&self) -> &'a str {
        &self.text[self.message_start()..]
    }

    /// `AGENTS.md` as it was on disk when the turn began.
    pub fn agents_file(&self) -> Option<&'a str> {
        let instructions =
            &self.text[self.line_starting(INSTRUCTIONS, self.inner.start)?..self.inner.end];
        Some(crate::js::trim(instructions.split_once("## AGENTS.md\n")?.1))
    }

    /// The byte at which the member's own words start.
    pub fn message_start(&self) -> usize {
        let rest = &self.text[self.inner.end + CLOSE.len()..];
        self.text.len() - rest.strip_prefix("\n\n").unwrap_or(rest).len()
    }

    fn line_starting(&self, lead: &str, from: usize) -> Option<usize> {
        let before = from - 1;
        let at = self.text[before..self.inner.end].find(&format!("\n{lead}"))?;
        Some(from + at)
    }

    fn after_line(&self, start: usize) -> usize {
        self.text[start..self.inner.end].find('\n').map_or(self.inner.end, |at| start + at + 1)
    }

    /// Each part that is present, with the byte at which it starts.
    fn parts(&self) -> Vec<(ContextPart, usize)> {
        let mut parts = vec![(ContextPart::Facts, 0)];
        let instructions = self.line_starting(INSTRUCTIONS, self.inner.start);
        let end = instructions.unwrap_or(self.inner.end);
        let find = |lead: &str, from: usize| self.line_starting(lead, from).filter(|&at| at < end);
        let mut from = self.inner.start;
        if let Some(memory) = find("Memory snapshot:", from) {
            parts.push((ContextPart::Memory, memory));
            from = memory;
        }
        let catalog = find("Deferred catalog:", from);
        let tone = find("[Tone hint]", catalog.unwrap_or(from));
        if let (Some(first), Some(last)) = (catalog.or(tone), tone.or(catalog)) {
            parts.push((ContextPart::Hints, first));
            let skills = self.after_line(last);
            if skills < end {
                parts.push((ContextPart::Skills, skills));
            }
        }
        parts.extend(instructions.map(|at| (ContextPart::Instructions, at)));
        if self.message_start() < self.text.len() {
            parts.push((ContextPart::Message, self.message_start()));
        }
        parts
    }
}

/// A block for each part of a turn context; any other block stays whole.
pub fn split_block(mut block: Block) -> Vec<Block> {
    let text = std::mem::take(&mut block.text);
    let (Some(context), Some(SdkRole::User)) = (TurnContext::of(&text), block.role()) else {
        return vec![Block { text, ..block }];
    };
    let starts = context.parts();
    let mut marks = std::mem::take(&mut block.marks);
    let mut pieces = Vec::with_capacity(starts.len());
    for (index, &(part, start)) in starts.iter().enumerate() {
        let end = starts.get(index + 1).map_or(text.len(), |next| next.1);
        let (name, title) = names(part);
        let mut piece = Block {
            text: text[start..end].into(),
            title,
            context_part: Some(part),
            counted: None,
            ..block.clone()
        };
        if index > 0 {
            piece.id = BlockId::Piece(Box::new(block.id.clone()), name);
            piece.overhead = 0;
        }
        if part == ContextPart::Skills && block.area == Area::Turn {
            piece.segment = Segment::ActiveSkills;
        }
        let starts_here = |mark: &mut Mark| mark.at.as_ref().is_none_or(|at| at.start < end);
        for mut mark in marks.extract_if(.., starts_here) {
            mark.at = mark.at.map(|at| at.start - start..at.end.min(end) - start);
            piece.marks.push(mark);
        }
        if part == ContextPart::Instructions {
            piece.marks.push(copy_mark());
        }
        pieces.push(piece);
    }
    pieces
}

/// The end of the block's id, and its title.
fn names(part: ContextPart) -> (&'static str, Text) {
    match part {
        ContextPart::Facts => ("facts", tr!("time and sender", "时间与发送者")),
        ContextPart::Memory => ("memory", tr!("memory snapshot", "记忆快照")),
        ContextPart::Hints => ("hints", tr!("tool count and hints", "工具数量与提示")),
        ContextPart::Skills => ("skills", tr!("loaded skills", "已加载的技能")),
        ContextPart::Instructions => ("agents", tr!("copy of AGENTS.md", "AGENTS.md 的副本")),
        ContextPart::Message => ("message", tr!("message", "消息")),
    }
}

fn copy_mark() -> Mark {
    let label =
        tr!("AGENTS.md again, stored with this message", "又一份 AGENTS.md，随这条消息保存");
    let help = tr!(
        "This release puts the whole of AGENTS.md in front of each message, beside the copy in the system prompt, and sends it for as long as the message is in the history.",
        "除了系统提示词里的那份，这个版本还会把整个 AGENTS.md 放在每条消息之前；只要消息还在历史中，它就会被一再发送。"
    );
    Mark::new(MarkKind::Repeated, label).help(help)
}
