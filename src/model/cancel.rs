use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Lets whoever asked for a long piece of work stop it. Its clones share one flag.
#[derive(Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

#[derive(Debug, PartialEq, Eq)]
pub struct Cancelled;

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn check(&self) -> Result<(), Cancelled> {
        if self.0.load(Ordering::Relaxed) { Err(Cancelled) } else { Ok(()) }
    }
}

impl std::fmt::Display for Cancelled {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("cancelled")
    }
}

impl std::error::Error for Cancelled {}
