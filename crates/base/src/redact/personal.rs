//! Generalising what names a person, a machine or an account.

use std::borrow::Cow;
use std::sync::LazyLock;

use crate::expressions::ExpressionSet;

/// An expression and what replaces it, applied in order. A match with the group `keep` is an exception.
#[rustfmt::skip]
const PLACES: &[(&str, &str)] = &[
    (r"(?i)[a-z]:(?:\\+|/)users(?:\\+|/)(?:[a-z0-9._-]+(?: [a-z0-9._-]+)+([\\/])|[^\\/ \t\n:'`]+)", "~$1"),
    (r#"(^|[^A-Za-z0-9._~*-]|-[A-Z])(?:/mnt/[a-z]|/[a-z]|/var)?(?:/Users/|/home/)[^/ \t\n:"'`)]+"#, "$1~"),
    (r"(^|[^A-Za-z0-9._~*-])/root/", "$1~/"),
    // Agents name project folders after the whole path.
    (r"(?:-Users-|-home-)[A-Za-z0-9._]+-", "-home-user-"),
    (r"(?:/private)?/var/folders/[A-Za-z0-9_+-]+/[A-Za-z0-9_+-]+(?:/T)?", "$$TMPDIR"),
    (r"pytest-of-[A-Za-z0-9._-]+", "pytest-of-user"),
    (r"(arn:aws[a-z-]*:[a-z0-9-]*:[a-z0-9-]*:)[0-9]{12}", "$1<account>"),
    (r"(<account>:(?:user|assumed-role))/[A-Za-z0-9+=,.@_/-]+", "$1/<name>"),
    (r"[0-9]{12}(\.dkr\.ecr)", "<account>$1"),
    (r#"(?i)(account[ _-]?(?:id)?["']?[ :=]+["']?)(?:[0-9]{12}|[0-9a-f]{32})"#, "$1<account>"),
    (r"(?i)(accounts/|subscriptions/|tenants/)[0-9a-f-]{12,36}", "$1<account>"),
    (r#"(?i)(profile["']?[ :=(]+["']?[a-z_-]*|amazonaws\.com/)[0-9]{12}"#, "$1<account>"),
];

/// The same for names that somebody who writes one in a note means to keep.
#[rustfmt::skip]
const NAMES: &[(&str, &str)] = &[
    // `git@host` is how remotes are written, and names nobody.
    (r"(?:(?<keep>git)|[A-Za-z0-9._%+-]+)@[A-Za-z][A-Za-z0-9-]*(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}(?-u:\b)", "<email>"),
    (r"(?-u:\b)(i-|ami-|eni-|igw-|nat-|rtb-|sg-|snap-|subnet-|vol-|vpc-|vpce-)[0-9a-f]{8}(?:[0-9a-f]{9})?(?-u:\b)", "$1<id>"),
    // A name that goes on, as `jdk.internal.misc` does, is no host.
    (concat!(
        r"(?:(?<keep>(?:host|gateway)\.docker|metadata\.google)|[A-Za-z0-9][A-Za-z0-9.-]*)",
        r"(?:\.internal|\.intranet|\.corp|\.lan|\.localdomain|\.home\.arpa|\.cluster\.local|\.svc|\.ts\.net",
        r"|(?:\.corp|\.internal|\.intranet)\.[a-z0-9-]+\.(?:com|net|org|io|dev|cloud)",
        r"|(?:\.rds|\.elb|\.cache|\.es|\.compute|\.execute-api|\.s3)[a-z0-9.-]*\.amazonaws\.com",
        r"|\.azurecr\.io|\.azurewebsites\.net|\.vault\.azure\.net|\.(?:core|database)\.windows\.net)",
        r"(?<end>$|[^A-Za-z0-9_.(-]|\.$|\.[^A-Za-z0-9_*])",
    ), "<host>$end"),
    // Elsewhere `.local` mostly ends the name of a file.
    (r"(://|@)[A-Za-z0-9][A-Za-z0-9.-]*\.local(?-u:\b)", "$1<host>"),
    (r"(^|[^A-Za-z0-9.])(?:10\.[0-9]{1,3}|192\.168|172\.(?:1[6-9]|2[0-9]|3[01]))\.[0-9]{1,3}\.[0-9]{1,3}(?-u:\b)", "$1<host>"),
];

fn rules() -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    PLACES.iter().chain(NAMES)
}

static EXPRESSIONS: LazyLock<ExpressionSet> =
    LazyLock::new(|| ExpressionSet::new(rules().map(|rule| rule.0.to_owned())));

/// Replaces home folders, per-user temporary folders, mail addresses, internal hosts, and the ids of
/// cloud accounts and resources.
pub fn generalise(text: &str) -> Cow<'_, str> {
    apply(text, PLACES.len() + NAMES.len())
}

/// Replaces only folders and account ids.
pub(crate) fn generalise_places(text: &str) -> Cow<'_, str> {
    apply(text, PLACES.len())
}

fn apply(text: &str, count: usize) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    let mut next = 0;
    // One replacement can make way for a later rule, so the candidates are looked up again.
    while let Some((index, regex)) =
        EXPRESSIONS.candidates(&text).find(|(index, _)| (next..count).contains(index))
    {
        let replace = |groups: &regex::Captures| {
            let mut replacement = String::new();
            let rule = rules().nth(index).filter(|_| groups.name("keep").is_none());
            groups.expand(rule.map_or("$0", |rule| rule.1), &mut replacement);
            replacement
        };
        if let Cow::Owned(changed) = regex.replace_all(&text, replace) {
            text = Cow::Owned(changed);
        }
        next = index + 1;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn people_and_accounts_are_generalised() {
        for (text, expected) in [
            ("open /Users/kim/go/x: denied", "open ~/go/x: denied"),
            ("cd /home/kim && ls /root/a", "cd ~ && ls ~/a"),
            (r"C:\Users\Kim Lee\app\x.js and c:/users/kim", r"~\app\x.js and ~"),
            ("/var/folders/2y/abc0000gn/T/build1", "$TMPDIR/build1"),
            ("arn:aws:iam::123456789012:user/kim is", "arn:aws:iam::<account>:user/<name> is"),
            ("mail kim@corp.test, git@forge.test:a/b", "mail <email>, git@forge.test:a/b"),
            (
                "AWS_PROFILE=ops-123456789012 aws --profile 123456789012_Ops",
                "AWS_PROFILE=ops-<account> aws --profile <account>_Ops",
            ),
            ("i-0a1b2c3d4e5f60718 in vpc-0a1b2c3d", "i-<id> in vpc-<id>"),
            ("https://ci.shop.internal/x, db.shop.svc.cluster.local:5432.", "https://<host>/x, <host>:5432."),
            ("git@git.corp.shop.com:a/b on nas.lan.", "git@<host>:a/b on <host>."),
            (
                "pay.c1x.eu-west-1.rds.amazonaws.com (10.2.30.4) or http://kims-mac.local",
                "<host> (<host>) or http://<host>",
            ),
        ] {
            assert_eq!(generalise(text), expected);
        }
    }

    #[test]
    fn what_only_resembles_them_stays() {
        for text in [
            "src/home/page.ts needs left-pad@1.2.3",
            "host.docker.internal, jdk.internal.misc.Unsafe, this.internal(), .env.local and a.svc.ts",
            "127.0.0.1 on Windows 10.0.19045.1 with multi-deadbeef and migration 202601311200",
        ] {
            assert_eq!(generalise(text), text);
        }
    }
}
