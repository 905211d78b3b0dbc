//! Secrets that a fixed form gives away: a private key, or a place in an address, a header or a command.

use std::sync::LazyLock;

use super::found::Find;
use super::harmless::{is_placeholder, is_reference, reads_as_code};
use super::names::is_about_a_secret;
use crate::expressions::ExpressionSet;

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

/// What is found, how surely, and the expression. With groups, the last one that matched is the secret.
///
/// A provider's key needs a rule only if it is too short to look random, or if it comes in parts.
#[rustfmt::skip]
const RULES: &[(&str, Proof, &str)] = &[
    ("a private key", Shape, r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----|\z)"),
    ("an AWS access key", Shape, r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?-u:\b)"),
    ("a provider's key", Shape, r"(?:glpat-|[sr]k_(?:live|test)_|sq0atp-|xox[abeprs]-[0-9]|hvs\.|HRKU-|NRAK-|pat-(?:na|eu)1-)[A-Za-z0-9_-]{16,}|(?-u:\b)pul-[0-9a-f]{40}"),
    ("a provider's key", Shape, r"[A-Za-z0-9_.~-]{3}[78]Q~[A-Za-z0-9_.~-]{31,34}"),
    ("a webhook address", Shape, r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)/([A-Za-z0-9_/-]{20,})"),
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
    ("a password in a statement", Place, r#"(?i)(?:(?:(?-i:[ (]PASSWORD)|(?:(?:user|role|login) +[^ \n]+|with|login|encrypted) +password) *[=(]?|identified +(?:with +[a-z0-9_]+ +)?by) *(?-i:[EN])?\\?(?:'([^\n'\\ ][^\n'\\]{3,})|"([^\n"\\ ]{4,}))"#),
    ("a password on a command line", Place, concat!(r"(?i)--[a-z-]*(?:password|passwd|passphrase)", rest_of_name!(), r#"(?:=| +)(?:\\?"([^\n"\\ ][^\n"\\]{3,})|'([^\n' ][^\n']{3,})|([^ \t\n"'\\`-][^ \t\n"'\\`]{5,}))"#)),
    ("a secret on a command line", Literal, concat!(r"(?i)--[a-z-]*(?:token|secret|api-key|apikey|access-key|-pass|pwd)", rest_of_name!(), r#"(?:=["']?| +["'])([^ \t\n"'\\`]{6,})"#)),
    ("a secret on a command line", Name, concat!(r"(?i)--[a-z-]*(?:token|secret|api-key|apikey|access-key|pass|pwd)", rest_of_name!(), r#" +([^ \t\n"'\\`-][^ \t\n"'\\`]{5,})"#)),
    ("a secret in a setting", Place, concat!(r"(?i)(?:(?:config|configure|secrets)(?: +--?[a-z]+)*(?: +set)?|setx|setenv|set +-[a-z]+|(?-i:ENV))(?: +--?[a-z]+)* +[^ \t\n=]*[_.:-](?:password|passwd|pass|secret|token|authtoken|api_?key|access_key)", rest_of_name!(), r#"["']? +["']?([^ \t\n"'\\`=-][^ \t\n"'\\`]{7,})"#)),
    ("a password in an address", Place, r#"[A-Za-z0-9_]:([^ \t\n:"'`]{4,})@(?:tcp|unix)\("#),
    ("a password in an address", Place, r#"(?:jdbc:oracle:[a-z]+:|sqlplus (?:-[A-Za-z] )*)[A-Za-z0-9_]+/([^ \t\n"'`]{4,})@"#),
    ("a password in an address", Name, r#"(?:^|[ \t\n"'`=])[A-Za-z0-9_]+:([^ \t\n:/"'`]{6,})@[A-Za-z][A-Za-z0-9.-]*:[0-9]{2,5}(?-u:\b)"#),
    ("a password in a netrc file", Place, r#"machine[ \t]+[^ \t\n]+[ \t\r\n]+password[ \t]+([^ \t\r\n]+)[ \t\r\n]+login "#),
    ("a password in a pgpass file", Place, r#"(?::543[0-9]:|:6432:|:\*:)[A-Za-z_*][A-Za-z0-9_-]*:[A-Za-z_*][A-Za-z0-9_.@-]*:([^ \t\n"'`]{4,})"#),
    ("a password in a netrc file", Place, r#"(?:machine[ \t]+[^ \t\n]+|default)[ \t\r\n]+login[ \t]+[^ \t\n]+[ \t\r\n]+password[ \t]+([^ \t\r\n"'`\\]+)"#),
    ("a password beside a user's name", Name, r#"(?i)(?:auth|credentials?|login|authenticate|getConnection) ?=? ?[(\[](?:[a-z]+, )?["'][^ \n"']+["'], ?["']([^ \n"']{6,})["']"#),
    ("a password on a command line", Name, r#"(?:htpasswd -[A-Za-z]*b[A-Za-z]* (?:[^ \n]+ ){2}|smbclient [^\n|;&]*-U ?["']?[^ \n%]+%|rabbitmqctl (?:add_user|change_password) [^ \n]+ | -[uU] [^ \n]+ -P |net user [^ \n]+ |openssl enc [^\n|;&]*-k |7za? [^\n|;&]* -p|(?:requirepass|masterauth|AUTH) |(?:http|https|xh) (?:[^\n|;&]* )?(?:-a|--auth)[ =]["']?[^ \n:]+:)["']?([^ \t\n"'`]{6,})"#),
    ("a password on a command line", Place, r#"echo ["']?[a-z0-9_-]+:([^ \t\n"'|]{4,})["']? *\| *(?:sudo )?chpasswd"#),
];

static EXPRESSIONS: LazyLock<ExpressionSet> =
    LazyLock::new(|| ExpressionSet::new(RULES.iter().map(|rule| rule.2.to_owned())));

pub(super) fn find(text: &str, found: &mut Vec<Find>) {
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
                found.push(Find { kind, range: secret.range() });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_compiles() {
        for (kind, _, expression) in RULES {
            assert!(crate::expressions::compile(expression).is_ok(), "{kind}");
        }
    }
}
