use std::collections::HashMap;

/// How often the whole bot has called each tool.
#[derive(Default)]
pub struct ToolCounts {
    pub by_name: HashMap<String, usize>,
    pub model_calls: usize,
}

impl ToolCounts {
    pub fn add(&mut self, name: &str) {
        *self.by_name.entry(name.into()).or_default() += 1;
    }

    pub fn of(&self, name: &str) -> usize {
        self.by_name.get(name).copied().unwrap_or(0)
    }
}
