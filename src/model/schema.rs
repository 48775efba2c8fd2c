use crate::js;
use serde_json::Value;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

/// A tool's JSON schema. Call after call sends the same one, so it is shared, and written once.
#[derive(Clone, Debug, Default)]
pub struct Schema(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    value: Value,
    text: OnceLock<String>,
}

impl Schema {
    pub fn text(&self) -> &str {
        self.0.text.get_or_init(|| js::stringify(self))
    }
}

impl From<Value> for Schema {
    fn from(value: Value) -> Self {
        Self(Arc::new(Shared { value, text: OnceLock::new() }))
    }
}

impl Deref for Schema {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0.value
    }
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}
