//! The answers that the screen has, and those that it waits for.

use super::background::{Answer, Background, Event, Job};
use super::selection::Selection;
use super::topics::{Inquiry, Terms};
use crate::measure::{Cache, Work};
use crate::reports::message_of;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

/// A question that replaces an unanswered one waits so long, or a held key would keep every core busy.
const KEY_REPEAT: Duration = Duration::from_millis(70);

struct Asked {
    /// Rises with each question.
    number: u64,
    terms: Terms,
    /// The revision of the bot's records.
    records: u64,
}

struct Running {
    asked: Asked,
    percent: Option<u64>,
    _job: Job,
}

/// New records cancel no question and hide no answer, or a busy bot would never get one.
pub struct Answers {
    known: HashMap<Inquiry, (Asked, Answer)>,
    running: HashMap<Inquiry, Running>,
    asked: u64,
    cache: Arc<Cache>,
    background: Background,
}

impl Answers {
    pub fn new(background: Background) -> Self {
        Self {
            known: HashMap::new(),
            running: HashMap::new(),
            asked: 0,
            cache: Arc::default(),
            background,
        }
    }

    /// With the number of its question.
    pub fn get(&self, topic: &Inquiry, selection: &Selection) -> Option<(u64, &Answer)> {
        let (asked, outcome) = self.known.get(topic)?;
        (asked.terms == topic.terms(selection)).then_some((asked.number, outcome))
    }

    pub fn percent_done(&self, topic: &Inquiry) -> Option<u64> {
        self.running.get(topic)?.percent
    }

    pub fn note_progress(&mut self, number: u64, percent: u64) {
        for running in self.running.values_mut().filter(|running| running.asked.number == number) {
            running.percent = Some(percent);
        }
    }

    pub fn accept(&mut self, number: u64, outcome: Answer) {
        if let Some((topic, running)) =
            self.running.extract_if(|_, running| running.asked.number == number).next()
        {
            // There is one of these for each row or phrase, so only the last is kept.
            self.known
                .retain(|other, _| std::mem::discriminant(other) != std::mem::discriminant(&topic));
            self.known.insert(topic, (running.asked, outcome));
        }
    }

    /// Starts what is lacking of `wanted`, and cancels all else.
    pub fn want(&mut self, wanted: &[Inquiry], selection: &Selection) {
        let is_outdated = |topic: &Inquiry, running: &mut Running| {
            !wanted.contains(topic) || running.asked.terms != topic.terms(selection)
        };
        let cancelled: Vec<Inquiry> =
            self.running.extract_if(is_outdated).map(|(topic, _)| topic).collect();
        for topic in wanted {
            let is_current = |(asked, _): &(Asked, Answer)| {
                asked.records == selection.revisions().records
                    && asked.terms == topic.terms(selection)
            };
            if !self.running.contains_key(topic) && !self.known.get(topic).is_some_and(is_current) {
                let delay = if cancelled.contains(topic) { KEY_REPEAT } else { Duration::ZERO };
                self.ask(topic, selection, delay);
            }
        }
    }

    fn ask(&mut self, topic: &Inquiry, selection: &Selection, delay: Duration) {
        self.asked += 1;
        let number = self.asked;
        let bot = selection.bot().clone();
        let scenario = topic.scenario(selection);
        let question = topic.question(selection);
        let cache = self.cache.clone();
        let progress = self.background.progress(number);
        let job = self.background.start(move |cancel| {
            std::thread::sleep(delay);
            cancel.check().ok()?;
            let answer = question(&Work {
                bot: &bot,
                scenario: &scenario,
                cache: &cache,
                cancel,
                progress: &progress,
            });
            cancel.check().ok()?;
            Some(Event::Answered(number, answer.map_err(|error| message_of(&error))))
        });
        let asked =
            Asked { terms: topic.terms(selection), records: selection.revisions().records, number };
        self.running.insert(topic.clone(), Running { asked, percent: None, _job: job });
    }
}
