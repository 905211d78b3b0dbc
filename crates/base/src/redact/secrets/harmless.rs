//! Telling a secret from what else may stand in its place: a placeholder, code, or a word of the sentence.

use super::found::MARK;
use super::random;

/// Words that follow the name of a secret in prose, in help text and in examples.
#[rustfmt::skip]
const NO_SECRETS: &[&str] = &[
    "argument", "false", "flag", "instead", "none", "null", "option", "parameter", "pass", "password", "required", "requires", "string",
    "test", "token", "true", "undefined", "value",
];

/// What is said of a password, what type it has, or where it is, in one word.
#[rustfmt::skip]
const DESCRIPTIONS: &[&str] = &[
    "above", "absent", "again", "already", "ambiguous", "anything", "attribute", "below", "blank", "boolean", "broken", "bytes", "change",
    "changeme", "cleartext", "column", "correct", "default", "different", "elsewhere", "empty", "enough", "environment", "error", "everywhere",
    "field", "forgotten", "given", "hidden", "identical", "incorrect", "input", "insecure", "integer", "invalid", "keychain", "known",
    "local", "mandatory", "mismatch", "necessary", "number", "object", "obsolete", "optional", "plain", "plaintext", "present", "private",
    "prompt", "public", "random", "ready", "reset", "right", "secure", "shown", "short", "simple", "something", "somewhere", "stale",
    "strong", "there", "unique", "unknown", "unset", "valid", "varchar", "whatever", "written", "wrong",
];

/// Methods and encodings that are named beside secrets, with digits as a password has them: `argon2id`.
#[rustfmt::skip]
const METHODS: &[&str] = &[
    "aes", "argon", "base", "bip", "blake", "chacha", "curve", "ecdsa", "ed", "es", "fido", "hkdf", "hmac", "hs", "http", "int", "iso", "md",
    "oauth", "pbkdf", "pkcs", "rfc", "rs", "rsa", "scram", "secp", "sha", "tls", "uint", "utf", "varchar", "wpa", "xchacha",
];

/// Signs that people put in passwords, and that names and numbers do not have.
const SIGNS: &[char] = &['!', '@', '#', '$', '%', '^', '&', '*', '+', '?', '~', ';'];

/// Whether a value is a variable or a format's slot, and not a password that starts with `$` or `%`.
fn is_variable(value: &str) -> bool {
    let Some(name) = value.strip_prefix(['$', '%']) else { return false };
    let name = name.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
    let has = |test: fn(&u8) -> bool| name.as_bytes().iter().any(test);
    let is_encoded = value.starts_with('%')
        && matches!(name.as_bytes(), [b'2'..=b'7', digit, _, ..] if digit.is_ascii_hexdigit());
    let has_inner_digit =
        name.trim_end_matches(|c: char| c.is_ascii_digit()).contains(|c: char| c.is_ascii_digit());
    !(is_encoded || has_inner_digit && has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase))
}

/// Whether a value is code that fetches a secret, as in `password=args.password,` or `--token=./file`.
pub(super) fn is_reference(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    reads_as_code(value)
        && (value.contains(['.', '(', ')', '[', ',', '/', '_'])
            || ["pass", "pwd", "secret", "token", "key"].iter().any(|word| lower.contains(word)))
}

pub(super) fn is_placeholder(value: &str) -> bool {
    let word = value.trim_end_matches(['.', ',']).to_ascii_lowercase();
    // A password can begin as a slot does, and people leave a slot's brackets around one.
    let inner = value.trim_start_matches(['<', '{', '$', '%', '\\']).trim_end_matches(['>', '}']);
    let is_filled = !inner.contains(['_', '-', '{', '(', '.', ' ']) && is_strong(inner);
    let is_slot = is_variable(value.trim_start_matches('\\'))
        || value.starts_with(['<', '{'])
        || ["your", "dummy", "example", "placeholder"].iter().any(|start| word.starts_with(start));
    is_slot && !is_filled
        || value.contains("****")
        || value.contains("...")
        || value.starts_with('…')
        || ["#{", " + ", "base64("].iter().any(|start| value.starts_with(start))
        || word.rsplit_once('_').is_some_and(|(_, end)| end.len() > 2 && end.bytes().all(|byte| byte == b'x'))
        || word.contains("redacted")
        // What is left of the mark where a text was cut.
        || MARK.starts_with(value.trim_end_matches('…'))
        || value.chars().all(|c| "*xX.-_".contains(c))
        || NO_SECRETS.contains(&word.as_str())
}

/// Whether a value is a word, a name, a type, a path, a number or an expression rather than a credential.
pub(super) fn reads_as_code(value: &str) -> bool {
    let value = value.trim_end_matches(['.', ')', '}', ']', ':']);
    let has = |test: fn(&char) -> bool| value.chars().any(|c| test(&c));
    let case_changes =
        value.as_bytes().windows(2).filter(|w| w[0].is_ascii_lowercase() && w[1].is_ascii_uppercase());
    let random = value.len() >= 16 && case_changes.count() * 6 > value.len();
    let mixed = has(char::is_ascii_alphabetic) && has(char::is_ascii_digit);
    let path = ["/", "./", "~/", "../"].iter().any(|start| value.starts_with(start)) && !random;
    let call = value
        .find(['(', '['])
        .is_some_and(|at| value[..at].chars().all(|c| c.is_alphanumeric() || "_.:!".contains(c)));
    let is_generic = value
        .split_once('<')
        .is_some_and(|(name, rest)| rest.ends_with('>') && name.chars().all(char::is_alphabetic));
    let is_type = is_generic || value.starts_with(char::is_uppercase) && value.ends_with("Array");
    path || call || is_line(value) || is_type || !(mixed || random)
}

/// Whether a value is a line as `grep -n` prints it after the name of a file.
fn is_line(value: &str) -> bool {
    value.split_once(':').is_some_and(|(number, _)| number.parse::<u16>().is_ok())
}

/// Whether a word goes on with the sentence, as in "the password is expired".
pub(super) fn is_description(value: &str) -> bool {
    let word = value.to_ascii_lowercase();
    let last = word.rsplit('-').next().unwrap_or_default();
    // Three words with dashes are a passphrase, whatever the last one is.
    if word.matches('-').count() >= 2 {
        return false;
    }
    DESCRIPTIONS.contains(&last)
        || ["ed", "ing", "ly", "ble", "ive", "less", "ion"].iter().any(|end| last.ends_with(end))
}

/// Whether a value is made as people and generators make passwords: of letters, with digits or signs.
pub(super) fn is_like_a_password(value: &str) -> bool {
    if random::is_generated(value) {
        return true;
    }
    let has_letter = value.contains(char::is_alphabetic);
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let has_sign =
        value.trim_end_matches(['!', '?', ';']).trim_start_matches(['&', '*', '!', '@', '#']).contains(SIGNS);
    has_letter && (has_digit || has_sign) && !is_technical(value)
}

/// Whether a value with digits or signs is a path, an address, an expression, a method or an amount.
pub(super) fn is_technical(value: &str) -> bool {
    /// As in `512KiB`.
    const LONGEST_UNIT: usize = 3;
    let is_name = |part: &str| {
        part.starts_with(char::is_alphabetic) && part.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
    };
    let is_path = ["/", "./", "~/", "../", "--"].iter().any(|start| value.starts_with(start))
        || value.contains("://")
        || value.get(1..3) == Some(":\\")
        || value.matches('/').count() > 1 && !value.contains(SIGNS);
    // A file, a host, a mail address or a field of an object, perhaps with the number of a line.
    let without_line = value.trim_end_matches(|c: char| c.is_ascii_digit() || ":-".contains(c));
    let is_dotted = without_line.rsplit_once('.').is_some_and(|(before, end)| {
        is_name(end) && before.chars().all(|c| c.is_alphanumeric() || "_-./@?".contains(c))
    });
    let is_call = value.split_once(['(', '[', '<', '{']).is_some_and(|(callee, _)| {
        let is_name =
            callee.trim_start_matches(['&', '*']).chars().all(|c| c.is_alphabetic() || "_.:!".contains(c));
        let is_closed = !callee.is_empty() && value.ends_with([')', ']', '>', '}']);
        is_name && (is_closed || callee.contains(['.', '!']) || digits(value) < 2)
    });
    let unit = value.trim_start_matches(|c: char| c.is_ascii_digit() || "v~.,:-+/TZ".contains(c));
    let is_unit = unit.len() <= LONGEST_UNIT || value[..value.len() - unit.len()].ends_with('-');
    let is_amount =
        unit.len() < value.len() && is_unit && unit.chars().all(|c| c.is_alphabetic() || c == '-');
    let is_syntax =
        ["::", "${", "\\|", ".#", "!.", ":*", "\u{1b}"].iter().any(|syntax| value.contains(syntax));
    is_path || is_line(value) || is_dotted || is_call || is_method(value) || is_amount || is_syntax
}

pub(super) fn is_method(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    lower.split(['-', '/']).any(|part| METHODS.iter().any(|method| is_version_of(method, part)))
}

/// Whether a word is a method's name, alone or with a number: `aes`, `sha256`, `secp256k1` or `base64url`.
fn is_version_of(method: &str, word: &str) -> bool {
    /// As long as `25519`, and as `64url`.
    const LONGEST_VERSION: usize = 5;
    let Some(version) = word.strip_prefix(method) else { return false };
    let is_numbered = version.starts_with(|c: char| c.is_ascii_digit()) && !version.contains(SIGNS);
    version.is_empty() || is_numbered && version.len() <= LONGEST_VERSION
}

pub(super) fn digits(word: &str) -> usize {
    word.bytes().filter(u8::is_ascii_digit).count()
}

/// Whether a word has what sites ask of a password: two of mixed case, several digits and a sign.
pub(super) fn is_strong(word: &str) -> bool {
    let has_cases = word.contains(char::is_uppercase) && word.contains(char::is_lowercase);
    let has_sign = word.contains(['!', '@', '#', '$', '%', '^', '&']) && !word.starts_with(['@', '^']);
    random::is_generated(word)
        || has_cases && digits(word) >= 2
        || has_sign && (digits(word) > 0 || has_cases)
}
