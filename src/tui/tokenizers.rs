//! The tokenizers that the user can go through, each loaded once and off the main thread.

use super::background::{Background, Event};
use super::what_if::cycle;
use crate::measure::{Tokenizer, load_tokenizer};
use crate::rebuild::Request;
use std::collections::HashMap;
use std::sync::Arc;

pub struct Tokenizers {
    names: Vec<String>,
    /// The one last asked for, which may still be loading.
    wanted: String,
    loaded: HashMap<String, Arc<Tokenizer>>,
    background: Background,
}

impl Tokenizers {
    pub fn new(background: Background) -> Self {
        let estimate = Arc::new(Tokenizer::default());
        Self {
            names: Tokenizer::BUILT_IN.map(Into::into).into(),
            wanted: estimate.name().into(),
            loaded: HashMap::from([(estimate.name().into(), estimate)]),
            background,
        }
    }

    pub fn next_name(&self) -> String {
        cycle(&self.names, &self.wanted, 1)
    }

    /// `None` until it is loaded. It then has counted `request`, so that its first frame is quick.
    pub fn choose(&mut self, name: &str, request: &Request) -> Option<Arc<Tokenizer>> {
        let name = Tokenizer::built_in_name(name).unwrap_or(name).to_owned();
        if !self.names.contains(&name) {
            self.names.push(name.clone());
        }
        self.wanted.clone_from(&name);
        if let Some(tokenizer) = self.loaded.get(&name) {
            return Some(tokenizer.clone());
        }
        let mut request = request.clone();
        self.background.spawn(move || {
            let loaded = load_tokenizer(&name).map(Arc::new);
            if let Ok(tokenizer) = &loaded {
                tokenizer.count_request(&mut request);
            }
            Some(Event::Tokenizer(name, loaded))
        });
        None
    }

    /// Returns whether it is still the one wanted.
    pub fn add(&mut self, name: String, tokenizer: Arc<Tokenizer>) -> bool {
        let is_wanted = name == self.wanted;
        self.loaded.insert(name, tokenizer);
        is_wanted
    }
}
