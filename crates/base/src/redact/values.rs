//! Dropping values by their shape alone, with no rule that knows what they are.
//!
//! This is for words that were taken from a transcript. What a person wrote keeps its links and numbers.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Stands for whatever was left out.
pub const BLANK: &str = "…";

/// Hosts that every project uses, with all below them.
#[rustfmt::skip]
const PUBLIC: &[&str] = &[
    "localhost", "127.0.0.1", "0.0.0.0", "[::1]", "host.docker.internal", "github.com", "githubusercontent.com", "gitlab.com", "golang.org",
    "npmjs.org", "npmjs.com", "yarnpkg.com", "pypi.org", "pythonhosted.org", "crates.io", "rubygems.org", "maven.org", "nuget.org", "docker.io",
];

static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let address = r#"(?<scheme>[a-z][a-z0-9]*://)(?:[^ \t\n"'`/]*@)?(?<at>\[[0-9a-f:]+\]|[^ \t\n"'`)/:,;]+)(?:[^ \t\n"'`)]*[^ \t\n"'`).,:;])?"#;
    // `java.net.Socket` and `a.config.dev.js` are no hosts.
    let host = r"(?<host>(?:[a-z0-9-]+\.){2,}(?:com|net|org|io|dev|cloud|app|ai|co)|(?:[0-9]{1,3}\.){3}[0-9]{1,3})(?<more>\.?[A-Za-z0-9]+)?";
    let id = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<word>[A-Za-z0-9]{8,})";
    Regex::new(&[address, host, id].join("|")).expect("a test uses it")
});

/// Blanks addresses, host names, long numbers and random-looking words.
pub fn without_values(text: &str) -> String {
    let is_public = |host: &str| {
        PUBLIC
            .iter()
            .any(|public| host.strip_suffix(public).is_some_and(|sub| sub.is_empty() || sub.ends_with('.')))
    };
    let replace = |groups: &Captures| {
        let group = |name| groups.name(name).map(|found| found.as_str());
        let is_kept = group("more").is_some()
            || group("at").or(group("host")).is_some_and(is_public)
            || group("word").is_some_and(|word| !is_id(word));
        if is_kept { groups[0].to_owned() } else { format!("{}{BLANK}", group("scheme").unwrap_or_default()) }
    };
    VALUE.replace_all(text, replace).into_owned()
}

/// Whether letters and digits are a long number, or are mixed as no name mixes them.
fn is_id(word: &str) -> bool {
    let runs = || word.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs().count() > 4 || runs().any(|run| run.len() >= 8 && run[0].is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_hosts_and_ids_are_blanked() {
        for (text, expected) in [
            ("Get \"https://ci.shop.test:8443/a?b=1\": EOF", "Get \"https://…\": EOF"),
            ("no bucket s3://payroll/2026.", "no bucket s3://…."),
            ("lookup db.eu.shop.com on 203.0.113.9:53", "lookup … on …:53"),
            ("tenant 48151623 has no key k3Jd8sLq2", "tenant … has no key …"),
            ("job 123e4567-e89b-42d3-a456-426614174000 ended", "job … ended"),
            ("https://github.com.shop.test/x", "https://…"),
        ] {
            assert_eq!(without_values(text), expected);
        }
    }

    #[test]
    fn names_paths_and_public_hosts_stay() {
        for text in [
            "src/base64url/i18n.test.ts:120:7: TS2307 in Uint8Array, sha256sum or ed25519Seed",
            "at org.acme.net.Client in vite.config.dev.ts with socket.io 4.7.2",
            "http://localhost:3000/api and https://proxy.golang.org or api.github.com",
        ] {
            assert_eq!(without_values(text), text);
        }
    }
}
