//! Random-looking words that are meant to be seen: ids, checksums, public keys and signatures.

use super::words::{is_among, parts, words};

/// How agents and their APIs begin the ids of calls, messages and requests.
#[rustfmt::skip]
pub(super) const CALL_IDS: &[&str] = &[
    "call_", "chatcmpl-", "msg_", "prt_", "req_", "ses_", "srvtoolu_", "toolu_", "tooluse_",
];

/// The same for ids that go on in hexadecimal. These prefixes are short enough for a provider to use too.
pub(super) const HEX_CALL_IDS: &[&str] = &["ctc_", "ctco_", "fc_", "resp_", "rs_", "ws_"];

/// How public values begin: checksums, SSH and age public keys, certificates, content addresses and images.
#[rustfmt::skip]
const PUBLIC_STARTS: &[&str] = &[
    "sha1-", "sha256-", "sha384-", "sha512-", "AAAAB3Nza", "AAAAC3Nza", "AAAAE2VjZH", "AAAAGnNrL", "AAAAInNrL", "U1NIU0lH", "age1", "bafk", "bafy",
    "k51q", "12D3Koo", "iVBORw0KGgo", "/9j/", "R0lGOD",
];

/// Words that say that what follows is a checksum, an id or otherwise public. Digits do not count: `sha256`.
#[rustfmt::skip]
pub(super) const PUBLIC_LABELS: &[&str] = &[
    "blake", "branch", "checksum", "cid", "commit", "digest", "etag", "fingerprint", "hash", "id", "integrity", "md", "pubkey", "public", "rev", "sha",
    "shasum", "sum", "uuid",
];

/// Whether the form of a word, or the label before it, says that it is no secret.
pub(super) fn is_public(word: &str, before: &str) -> bool {
    /// Room for a label and the punctuation after it.
    const LABEL_ROOM: usize = 32;
    let word = word.trim_start_matches(['-', '+']);
    let has_public_start = CALL_IDS.iter().chain(PUBLIC_STARTS).any(|start| word.starts_with(start));
    if has_public_start || parts(word).any(|part| is_ulid(part) || is_agents_id(part)) {
        return true;
    }
    let near = &before[before.floor_char_boundary(before.len().saturating_sub(LABEL_ROOM))..];
    if near.ends_with(";base64,") {
        return true;
    }
    let near = near.rsplit(['\n', ',', ';']).next().unwrap_or_default();
    let label = words(near).rfind(|word| !is_among(&["is", "key"], word));
    near.ends_with("h1:") || label.is_some_and(|label| is_among(PUBLIC_LABELS, label))
}

/// The end of the certificate, public key or signature whose first line of base64 holds `at`.
pub(super) fn public_block_end(text: &str, at: usize) -> Option<usize> {
    /// Room for the opening line and a header or two.
    const OPENING_ROOM: usize = 200;
    let near = &text[text.floor_char_boundary(at.saturating_sub(OPENING_ROOM))..at];
    let (_, opening) = near.rsplit_once("-----BEGIN ")?;
    let (title, between) = opening.split_once("-----")?;
    if !["CERTIFICATE", "PUBLIC KEY", "SIGNATURE"].iter().any(|kind| title.contains(kind))
        || between.contains("-----")
    {
        return None;
    }
    let body =
        text[at..].bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+/=\\ \r\n".contains(byte));
    let end = at + body.count();
    text[end..].starts_with("-----END ").then_some(end)
}

/// Whether a word is an id as Claude makes them, which also ends the name of a branch that it starts.
fn is_agents_id(word: &str) -> bool {
    word.len() == 24 && word.starts_with("01")
}

/// Whether a word is a ULID, which is a UUID that sorts by time. Until the year 2109 it begins with 0.
fn is_ulid(word: &str) -> bool {
    let is_digit = |byte: u8| byte.is_ascii_digit() || byte.is_ascii_uppercase() && !b"ILOU".contains(&byte);
    word.len() == 26 && word.starts_with('0') && word.bytes().all(is_digit)
}
