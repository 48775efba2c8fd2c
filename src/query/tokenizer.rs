//! Loading the tokenizer that a user names.

use crate::analysis::Tokenizer;
use crate::source::error::MIB;
use crate::source::file;
use crate::text::{Text, tr};
use std::path::{Path, PathBuf};

const TOKENIZER_LIMIT: usize = 64 * MIB;

pub fn check_tokenizer_name(name: &str) -> Result<(), Text> {
    if Tokenizer::built_in_name(name).is_some() || Path::new(name).exists() {
        return Ok(());
    }
    Err(tr!(
        "--tokenizer: \"{name}\" is no file, and not zhin, o200k or cl100k",
        "--tokenizer：“{name}”不是文件，也不是 zhin、o200k 或 cl100k",
        name = name
    ))
}

/// A built-in name, a `tokenizer.json`, or a model's folder that holds one.
pub fn load_tokenizer(name: &str) -> Result<Tokenizer, Text> {
    check_tokenizer_name(name)?;
    if let Some(built_in) = Tokenizer::built_in(name) {
        return Ok(built_in);
    }
    let mut path = PathBuf::from(name);
    if path.is_dir() {
        path.push("tokenizer.json");
    }
    Tokenizer::from_json(name, &file::read_named(&path, TOKENIZER_LIMIT)?)
}
