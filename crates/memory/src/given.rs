//! Making the text of a request fit to be stored.

use anyhow::Result;
use smem_base::error::misuse;
use smem_base::redact::for_memory;

const MAX_TEXT: usize = 1 << 20;

pub fn missing(field: &str) -> anyhow::Error {
    misuse(format!("`{field}` is required"), format!("give `{field}` as text"))
}

pub fn check_length(field: &str, text: &str) -> Result<()> {
    let hint = "keep what a later session needs, and name files instead of pasting them";
    let too_long = || misuse(format!("`{field}` is longer than {} MiB", MAX_TEXT >> 20), hint);
    if text.len() > MAX_TEXT { Err(too_long()) } else { Ok(()) }
}

/// A text without the space around it, unless it is blank.
pub fn trimmed(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// A text without secrets or home folders.
pub(super) fn clean(text: &str) -> String {
    for_memory(&text.trim().replace("\r\n", "\n"))
}

pub(super) fn prose(text: &Option<String>) -> Option<String> {
    trimmed(text).map(clean)
}

/// The same for each text of a list that is not blank.
pub(super) fn items(texts: &[String]) -> Vec<String> {
    texts.iter().map(|text| clean(text)).filter(|text| !text.is_empty()).collect()
}
