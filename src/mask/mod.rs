//! Telling secrets from ordinary words, and finding them in a text.

pub mod looks;
mod masker;
mod spellings;
mod stored;

pub use masker::{Found, Masker, Opening};
pub use stored::{mask_body, mask_body_with, mask_path};
