//! Finding credentials in text.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use crate::base::expressions::ExpressionSet;

const MARK: &str = "[REDACTED]";

/// How much a rule's match proves.
#[derive(Clone, Copy)]
enum Proof {
    /// The shape belongs to a credential and to nothing else.
    Shape,
    /// The place is one for credentials, but may hold a variable or a placeholder.
    Place,
    /// Code could stand in the place too, so the value must not read as a reference to a secret.
    Literal,
    /// Only a nearby name suggests it, so the value must not read as code or prose.
    Name,
}
use Proof::{Literal, Name, Place, Shape};

/// What may follow the telling word of a name, as in `DB_PASSWORD_PROD` or `apiToken2`.
macro_rules! rest_of_name {
    () => {
        r"(?<rest>(?:[_-][a-z0-9]+|[0-9]+|(?-i:[A-Z][a-z]+))*)"
    };
}

/// With one of these after its telling word, a name is for something about a secret: `TOKEN_FILE`.
#[rustfmt::skip]
const ABOUT: &[&str] = &[
    "address", "arn", "at", "budget", "bytes", "cache", "cmd", "command", "count", "dir", "enabled", "endpoint", "env", "error", "expires",
    "expiry", "field", "file", "format", "hash", "header", "helper", "id", "ids", "label", "len", "length", "limit", "max", "method", "min",
    "mode", "name", "path", "pattern", "policy", "prefix", "prompt", "provider", "ref", "regex", "required", "scope", "seconds", "size",
    "source", "stdin", "store", "timeout", "ttl", "type", "uri", "url", "usage", "user", "username", "var", "version",
];

/// Words that follow the name of a secret in prose, in help text and in examples.
#[rustfmt::skip]
const NO_SECRETS: &[&str] = &[
    "argument", "false", "flag", "instead", "none", "null", "option", "parameter", "pass", "password", "required", "requires", "string",
    "test", "token", "true", "undefined", "value",
];

/// What is found, how surely, and the expression. With groups, the last one that matched is the secret.
#[rustfmt::skip]
const RULES: &[(&str, Proof, &str)] = &[
    ("a private key", Shape, r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----|\z)"),
    ("an age key", Shape, r"AGE-SECRET-KEY-1[A-Z0-9]{30,}"),
    ("an AWS access key", Shape, r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?-u:\b)"),
    ("a GitHub token", Shape, r"(?:ghp_|gho_|ghu_|ghs_|ghr_|github_pat_)[A-Za-z0-9_]{20,}"),
    ("a GitLab token", Shape, r"(?:glpat-|gldt-|glrt-|glptt-|glcbt-)[A-Za-z0-9_.-]{18,}"),
    ("a model provider's key", Place, r"(?:^|[^A-Za-z0-9]|\\[nt])((?:sk-ant-|sk-proj-|sk-or-|sk-svcacct-|sk-admin-)[A-Za-z0-9_-]{16,}|(?:sk-|xai-|gsk_|pplx-|hf_|r8_)[A-Za-z0-9]{20,}[A-Za-z0-9_-]*)"),
    ("a Google credential", Shape, r"AIza[A-Za-z0-9_-]{30,}|ya29\.[A-Za-z0-9_.-]{20,}|GOCSPX-[A-Za-z0-9_-]{20,}"),
    ("a Slack token", Shape, r"(?:xox[abeoprs]|xapp)-[0-9][A-Za-z0-9-]{10,}"),
    ("a webhook address", Shape, r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)/([A-Za-z0-9_/-]{20,})"),
    ("a payment key", Shape, r"(?:[sr]k_live_|[sr]k_test_|whsec_|sq0atp-|sq0csp-|shpat_|shpss_|shpca_)[A-Za-z0-9_+/-]{16,}"),
    ("a package registry token", Shape, r"npm_[A-Za-z0-9]{30,}|pypi-Ag[A-Za-z0-9_-]{30,}|rubygems_[a-f0-9]{40,}|dckr_pat_[A-Za-z0-9_-]{20,}"),
    ("a service token", Shape, r"(?:dop_v1_|doo_v1_|lin_api_|sntrys_|sntryu_|sbp_|sb_secret_|glsa_|PMAK-|ATATT|tskey-|pscale_tkn_|pscale_pw_|dp\.pt\.|dp\.st\.|hvs\.|hvb\.|ntn_|figd_|nfp_|NRAK-)[A-Za-z0-9_=.-]{24,}|dapi[a-f0-9]{32}"),
    ("a mail service key", Shape, r"SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}|(?-u:\b)key-[a-f0-9]{32}(?-u:\b)"),
    ("a Terraform token", Shape, r"[A-Za-z0-9]{14}\.atlasv1\.[A-Za-z0-9_=-]{40,}"),
    ("a Telegram token", Shape, r"[0-9]{8,10}:AA[A-Za-z0-9_-]{30,}"),
    ("a signed web token", Shape, r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}"),
    ("a password in an address", Place, r#"://[^ \t\n/:@"']*:([^ \t\n/"']+)@[A-Za-z0-9\[]"#),
    // Digits alone before the slash are a port.
    ("a password in an address", Place, r#"://[^ \t\n/:@"'\[]*:((?:[0-9]*[^ \t\n/"'@0-9][^ \t\n/"'@]*)?/[^ \t\n"'@]*[^ \t\n"'@/])@[A-Za-z0-9\[]"#),
    ("a token in an address", Name, r"://([A-Za-z0-9_-]{20,})@"),
    ("an authorization header", Place, r#"(?i)authorization\\?["']?[ ]*[:=][ ]*\\?["']?(?:bearer|basic|token|digest|apikey)[ ]+([^ \t\n"'\\`]{6,})"#),
    ("a bearer token", Name, r"(?i)bearer[ ]+([a-z0-9._~+/=-]{16,})"),
    ("a cookie", Place, r#"(?i)cookie:[ ]*([a-z0-9_.-]+=[^\n"']{8,})"#),
    ("a signature in an address", Name, r"(?i)(?:[?&]sig=|[?&]key=|signature=)([a-z0-9%_+/=-]{16,})"),
    ("a password on a command line", Place, r#"(?:curl[^\n|;&]* (?:-u|--user)[ =]?["']?[^ \n:]+:|mysql[a-z]*[^\n|;&]* -p["']?|sshpass -p ?["']?|docker login[^\n|;&]* -p ["']?|redis-cli[^\n|;&]* -a ["']?)([^ \t\n"']{4,})"#),
    ("a password on a command line", Place, r#"(?:(?:mongo(?:sh|dump|restore)?|(?:az|oc|podman|helm registry) login)(?: [^\n|;&]*)? -p |(?:sqlcmd|zip) (?:[^\n|;&]* )?-P |ldap[a-z]+ (?:[^\n|;&]* )?-w |-pass(?:in|out|word)? ["']?pass:|-(?:store|key)pass |ConvertTo-SecureString (?:-String )?)["']?([^ \t\n"'-][^ \t\n"']{3,})"#),
    ("a secret on a command line", Place, r#"(?:echo|printf)(?: -n| ["']?%s["']?)? ["']?([^ \t\n"'|]{4,})["']? *\|[^\n|;&]*(?:--password-stdin|--with-token|sudo -S|secret (?:put|set))"#),
    ("a secret on a command line", Place, r#"secret set [^\n|;&]*(?:--body|-b)[ =]["']?([^ \t\n"']{4,})"#),
    ("a password in a netrc file", Place, r"login[ \t\n]+[^ \t\n]+[ \t\n]+password[ \t]+([^ \t\n]*[0-9][^ \t\n]*)"),
    ("a password in a statement", Place, r#"(?i)(?:(?:(?-i:[ (]PASSWORD)|(?:(?:user|role|login) +[^ \n]+|with|login|encrypted) +password) *[=(]?|identified +(?:with +[a-z0-9_]+ +)?by) *(?-i:[EN])?\\?(?:'([^\n'\\ ][^\n'\\]{3,})|"([^\n"\\ ]{4,}))"#),
    ("a password on a command line", Place, concat!(r"(?i)--[a-z-]*(?:password|passwd|passphrase)", rest_of_name!(), r#"(?:=| +)(?:\\?"([^\n"\\ ][^\n"\\]{3,})|'([^\n' ][^\n']{3,})|([^ \t\n"'\\`-][^ \t\n"'\\`]{5,}))"#)),
    ("a secret on a command line", Literal, concat!(r"(?i)--[a-z-]*(?:token|secret|api-key|apikey|access-key|-pass|pwd)", rest_of_name!(), r#"(?:=["']?| +["'])([^ \t\n"'\\`]{6,})"#)),
    ("a secret on a command line", Name, concat!(r"(?i)--[a-z-]*(?:token|secret|api-key|apikey|access-key|pass|pwd)", rest_of_name!(), r#" +([^ \t\n"'\\`-][^ \t\n"'\\`]{5,})"#)),
    ("a secret in a setting", Place, concat!(r"(?i)(?:(?:config|configure|secrets)(?: +--?[a-z]+)*(?: +set)?|setx|setenv|set +-[a-z]+|(?-i:ENV))(?: +--?[a-z]+)* +[^ \t\n=]*[_.:-](?:password|passwd|pass|secret|token|authtoken|api_?key|access_key)", rest_of_name!(), r#"["']? +["']?([^ \t\n"'\\`=-][^ \t\n"'\\`]{7,})"#)),
    ("a secret in a variable", Place, concat!(r"(?:PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|_PW|SECRET|TOKEN|API_KEY|APIKEY|(?:ACCESS|PRIVATE|ENCRYPTION|SIGNING|MASTER)_KEY)(?<rest>(?:_[A-Z0-9]+|[0-9]+)*)", r#"=(?:\\?"([^\n"\\]{4,})|'([^\n']{4,})|([^ \t\n"'\\`;&|)]{4,}))"#)),
    ("a password after its name", Literal, concat!(r"(?i)(?:password|passwd|passphrase|[_.;]pwd|[_.]pass)", rest_of_name!(), r#"(?:=|\\?["']? *[:=] *\\?["']|>)([^ \t\n"'\\`;&<]{6,})"#)),
    ("a secret after its name", Name, concat!(r#"(?i)(?:(?:password|passwd|passphrase|pwd|[_.-]pass|_pw|secret|token|credentials?|(?:api|account|access|secret|private)[_-]?key)"#, rest_of_name!(), r#"|_key|-key|_auth|"auth|authorization|key-data)\\?["']?[ ]*(?::|=|=>|:=)[ ]*\\?["']?([^ \t\n"'\\`,;&]{6,})"#)),
];

static EXPRESSIONS: LazyLock<ExpressionSet> =
    LazyLock::new(|| ExpressionSet::new(RULES.iter().map(|rule| rule.2.to_owned())));

/// Replaces every credential in `text` by a mark. Doing so twice changes nothing more.
pub fn remove_secrets(text: &str) -> Cow<'_, str> {
    let mut found = secrets(text);
    if found.is_empty() {
        return Cow::Borrowed(text);
    }
    found.sort_by_key(|(_, range)| range.start);
    let (mut clean, mut done) = (String::with_capacity(text.len()), 0);
    for (_, range) in found {
        if range.start >= done {
            clean.push_str(&text[done..range.start]);
            clean.push_str(MARK);
        }
        done = done.max(range.end);
    }
    clean.push_str(&text[done..]);
    Cow::Owned(clean)
}

/// The kind of the first credential in `text`, such as "a GitHub token". Never the value.
pub fn find_secret(text: &str) -> Option<&'static str> {
    locate_secret(text).map(|(kind, _)| kind)
}

/// The same, with its offset.
pub fn locate_secret(text: &str) -> Option<(&'static str, usize)> {
    secrets(text).first().map(|(kind, range)| (*kind, range.start))
}

fn secrets(text: &str) -> Vec<(&'static str, Range<usize>)> {
    let mut found = in_plain_text(text);
    for (range, spelled) in super::byte_arrays::spelled(text) {
        // The name before an array may be all that shows what it is.
        let before = &text[text.floor_char_boundary(range.start.saturating_sub(40))..range.start];
        let before = before
            .trim_end_matches(|c: char| c.is_whitespace() || "[{(\"'\\".contains(c))
            .trim_end_matches("<Buffer");
        let mut inside = in_plain_text(&format!("{before} {spelled}")).into_iter();
        found.extend(inside.find(|(_, secret)| secret.end > before.len()).map(|(kind, _)| (kind, range)));
    }
    found
}

fn in_plain_text(text: &str) -> Vec<(&'static str, Range<usize>)> {
    let mut found = Vec::new();
    for (index, regex) in EXPRESSIONS.candidates(text).filter(|(_, regex)| regex.is_match(text)) {
        let (kind, proof, _) = RULES[index];
        for groups in regex.captures_iter(text) {
            let secret = groups.iter().flatten().last().expect("a match has its whole text");
            let value = secret.as_str();
            let counts = match proof {
                Shape => true,
                Place => !is_placeholder(value),
                Literal => !is_placeholder(value) && !is_reference(value),
                Name => !is_placeholder(value) && !reads_as_code(value),
            };
            if counts && !groups.name("rest").is_some_and(|rest| is_about_a_secret(rest.as_str())) {
                found.push((kind, secret.range()));
            }
        }
    }
    found
}

fn is_about_a_secret(rest_of_name: &str) -> bool {
    let ends_word =
        |a: &u8, b: &u8| !a.is_ascii_alphabetic() || a.is_ascii_lowercase() && b.is_ascii_uppercase();
    let words = rest_of_name.as_bytes().chunk_by(|a, b| b.is_ascii_alphabetic() && !ends_word(a, b));
    words.into_iter().any(|word| ABOUT.iter().any(|about| word.eq_ignore_ascii_case(about.as_bytes())))
}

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
fn is_reference(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    reads_as_code(value)
        && (value.contains(['.', '(', ')', '[', ',', '/', '_'])
            || ["pass", "pwd", "secret", "token", "key"].iter().any(|word| lower.contains(word)))
}

fn is_placeholder(value: &str) -> bool {
    let word = value.trim_end_matches(['.', ',']).to_ascii_lowercase();
    is_variable(value)
        || value.starts_with(['<', '{', '…'])
        || ["#{", " + ", "base64("].iter().any(|start| value.starts_with(start))
        || word.rsplit_once('_').is_some_and(|(_, end)| end.len() > 2 && end.bytes().all(|byte| byte == b'x'))
        || value.contains("REDACTED")
        || value.chars().all(|c| "*xX.-_".contains(c))
        || ["your", "dummy", "example", "placeholder"].iter().any(|start| word.starts_with(start))
        || NO_SECRETS.contains(&word.as_str())
}

/// Whether a value is a word, a name, a type, a path, a number or an expression rather than a credential.
fn reads_as_code(value: &str) -> bool {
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
    // As `grep -n` prints it after the name of a file.
    let is_line = value.split_once(':').is_some_and(|(number, _)| number.parse::<u16>().is_ok());
    path || call || is_line || is_type || !(mixed || random)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Made-up credentials, assembled here so that no scanner takes this file for a leak.
    fn planted() -> Vec<(String, String)> {
        let body = "q7Lm2Xv9Rt4Zk8Wn3Bc6Yd1Fh5Jp0Gs7Ua2Ne9T";
        let prefixed = [
            "ghp_",
            "github_pat_",
            "glpat-",
            "sk-ant-api03-",
            "sk-",
            "xai-",
            "hf_",
            "AIza",
            "ya29.",
            "xoxb-1",
            "sk_live_",
            "whsec_",
            "npm_",
            "pypi-Ag",
            "dop_v1_",
            "hvs.",
        ];
        let placed = [
            "postgres://app:{}@db.internal/app",
            "https://{}@forge.test/x.git",
            "Authorization: Bearer {}",
            "-H 'X-Api-Key: {}'",
            "export DB_PASSWORD='{}'",
            r#"{\"client_secret\": \"{}\"}"#,
            "curl -s -u bot:{} host",
            "mysql -u root -p{}",
            "tool --token {}",
            "Cookie: session={}",
            "aws_secret_access_key = {}",
            "https://files.test/a?sig={}",
            "AccountKey={};Suffix=x",
            "_authToken={}",
            "machine h login me password {}",
            "-----BEGIN OPENSSH PRIVATE KEY-----\n{}\n-----END OPENSSH PRIVATE KEY-----",
            "-----BEGIN PRIVATE KEY-----\n{}",
        ];
        let texts = prefixed.iter().map(|prefix| format!("got {prefix}{body} back"));
        let mut all: Vec<_> = texts
            .chain(placed.iter().map(|text| text.replace("{}", body)))
            .map(|text| (text, body.to_owned()))
            .collect();
        all.push((format!("id {}{}", "AKIA", "Q7LM2XV9RT4ZK8WN"), "Q7LM2XV9".to_owned()));
        all.push(("PGPASSWORD=swordfish psql".to_owned(), "swordfish".to_owned()));
        all.push(("redis://:p@ss@cache:6379".to_owned(), "ss@".to_owned()));
        all
    }

    #[test]
    fn credentials_are_removed_and_stay_removed() {
        for (text, secret) in planted() {
            let clean = remove_secrets(&text);
            assert!(!clean.contains(&secret), "{clean}");
            assert_eq!(find_secret(&clean), None, "{clean}");
        }
    }

    #[test]
    fn a_value_in_a_secrets_place_is_removed_whatever_it_looks_like() {
        let places = [
            "SMTP_PASSWORD_STAGING={} make",
            "DEPLOY_TOKEN_7={}",
            "ADMIN_PW={}",
            "MAIL_PASSWORD='$k9T{}'",
            "smtp_pass={}",
            "host=db user=app password={} sslmode=require",
            "Server=db;Uid=app;Pwd={};",
            r#"{"dbPasswordProd": "{}"}"#,
            "<password>{}</password>",
            "amqp://app:%23{}@queue",
            "amqp://app:a/{}@queue/x",
            "tool --password={}",
            "tool --db-password {}",
            "tool --passphrase 'my {} rocks'",
            "tool --api-key={}",
            "aws configure set aws_session_token {}",
            "npm config set //registry.test/:_authToken {}",
            "git config --global github.token {}",
            "ENV NPM_TOKEN {}",
            "gh secret set DEPLOY --body {}",
            "echo {} | docker login -u bot --password-stdin",
            "ALTER ROLE app PASSWORD '{}';",
            "create user app with password '{}'",
            "CREATE USER app IDENTIFIED WITH native BY '{}'",
            "openssl rsa -passin pass:{}",
            "keytool -storepass {}",
            "sqlcmd -U sa -P {}",
        ];
        for (place, value) in places.iter().flat_map(|place| [(place, "marmalade"), (place, "k9Tb2Qw7Zx")]) {
            let clean = remove_secrets(&place.replace("{}", value)).into_owned();
            assert!(!clean.contains(value), "{clean}");
            assert_eq!(find_secret(&clean), None, "{clean}");
        }
    }

    #[test]
    fn credentials_are_removed_from_byte_arrays() {
        let spell = |text: &str, each: fn(u8) -> String, joint| {
            text.bytes().map(each).collect::<Vec<_>>().join(joint)
        };
        for (text, _) in planted() {
            for (before, numbers, after) in [
                (r#"{"output":["#, spell(&text, |byte| byte.to_string(), ","), "]}"),
                ("stdout: [", spell(&text, |byte| byte.to_string(), " "), "]"),
                ("[\n ", spell(&text, |byte| byte.to_string(), ",\n "), ",\n]"),
                ("[]byte{", spell(&text, |byte| format!("{byte:#04x}"), ", "), "}"),
                ("<Buffer ", spell(&text, |byte| format!("{byte:02x}"), " "), ">"),
                ("b'\\", spell(&text, |byte| format!("x{byte:02x}"), "\\"), "'"),
            ] {
                assert_eq!(
                    remove_secrets(&[before, &numbers, after].concat()),
                    [before, MARK, after].concat(),
                    "{text}"
                );
            }
        }
        let named = format!("password: [{}]", spell("hunter2x9", |byte| byte.to_string(), ", "));
        assert_eq!(remove_secrets(&named), "password: [[REDACTED]]");
    }

    #[test]
    fn code_and_advice_are_left_alone() {
        for text in [
            "export GITHUB_TOKEN=$(gh auth token)",
            "token: string",
            "privateKey: Uint8Array, private_key: Zeroizing<Vec<u8>>, public_key = vec![0u8; 32]",
            "GH_TOKEN=ghp_xxx run; Authorization: Bearer #{token}",
            "left: [104, 101, 108, 108, 111, 32, 119, 111, 114, 108, 100]",
            "password = os.environ[\"PW2\"]",
            "Set API_KEY=<your key> first",
            "unexpected token: identifier",
            "git@forge.test:team/app.git",
            "http://localhost:8080/a@b",
            "task-runner-with-a-long-name-2024",
            "--token-file ./secrets/a1.txt",
            "max_output_tokens: 12000",
            "Authorization: Bearer $TOKEN",
            "secret: refreshTokenFromStore",
            "DB_PASSWORD_FILE=/run/secrets/db TOKEN_TTL_SECONDS=3600 secretName: tls-2026a",
            "connect(user=user, password=db_password, passphrase=args.phrase)",
            "the --password option is required; use --password-stdin instead",
            "PASSWORD='$DB_PASSWORD' TOKEN=%GH_TOKEN% postgres://app:%s@db and app:$pass2@db",
            "http://localhost:4873/@scope/name and https://registry.test:443/a/b@1.0",
            "tests/test_token_cache:12:assert_ok",
        ] {
            assert_eq!(remove_secrets(text), text);
        }
    }

    #[test]
    fn every_rule_compiles() {
        for (kind, _, expression) in RULES {
            assert!(crate::base::expressions::compile(expression).is_ok(), "{kind}");
        }
    }
}
