//! The one error shape that carries a next step for the user.

use std::path::Path;

/// A failure that a user can mend: what went wrong, and what to do about it.
///
/// Front ends look for it anywhere in an [`anyhow::Error`] chain.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Hinted {
    pub cause: String,
    pub hint: String,
    /// The command line was wrong, as opposed to the state that it met.
    pub misuse: bool,
}

/// A failure with its next step.
pub fn fail(cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Hinted { cause: cause.into(), hint: hint.into(), misuse: false }.into()
}

/// A wrong command line, with the way to write it.
pub fn misuse(cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Hinted { cause: cause.into(), hint: hint.into(), misuse: true }.into()
}

/// A failed file operation, with the next step that fits its kind.
pub fn file_error(verb: &str, path: &Path, error: &std::io::Error) -> anyhow::Error {
    use std::io::ErrorKind::*;
    let hint = match error.kind() {
        NotFound | NotADirectory => "check the path",
        IsADirectory => "name a file, not a folder",
        PermissionDenied | ReadOnlyFilesystem => "check its permissions; a sandbox may forbid this",
        StorageFull | QuotaExceeded => "free some disk space, then run the command again",
        FileTooLarge if verb == "read" => "shorten or split it; docs/limits.md has the limits",
        _ => "mend the cause, then run the command again",
    };
    fail(format!("cannot {verb} {}: {error}", path.display()), hint)
}

/// Stored data that a later release wrote. It is refused, never rewritten.
pub fn newer_format(what: impl std::fmt::Display, found: u64, known: u64) -> anyhow::Error {
    fail(
        format!("{what} has format version {found}, and this git-smem reads up to {known}"),
        "upgrade git-smem; nothing was changed",
    )
}

/// Fails if a JSON file of ours claims a later `schema_version`. That is asked first, since such a file
/// need not fit today's types, and would pass for a damaged one.
pub fn refuse_newer(what: impl std::fmt::Display, json: &[u8], known: u64) -> anyhow::Result<()> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        schema_version: u64,
    }
    match serde_json::from_slice(json) {
        Ok(Versioned { schema_version }) if schema_version > known => {
            Err(newer_format(what, schema_version, known))
        }
        _ => Ok(()),
    }
}
