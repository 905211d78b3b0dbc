//! Generalising what names a person, a machine or an account.

use std::borrow::Cow;
use std::sync::LazyLock;

use crate::base::expressions::ExpressionSet;

/// An expression and what replaces it, applied in order.
#[rustfmt::skip]
const RULES: &[(&str, &str)] = &[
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
    (r"[A-Za-z0-9._%+-]+@[A-Za-z][A-Za-z0-9-]*(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}(?-u:\b)", "<email>"),
];

static EXPRESSIONS: LazyLock<ExpressionSet> =
    LazyLock::new(|| ExpressionSet::new(RULES.iter().map(|rule| rule.0.to_owned())));

/// Replaces home folders, per-user temporary folders, mail addresses and cloud account ids.
pub fn generalise(text: &str) -> Cow<'_, str> {
    apply(text, RULES.len())
}

/// The same, but for mail addresses, which somebody who writes one down means to keep.
pub fn generalise_places(text: &str) -> Cow<'_, str> {
    apply(text, RULES.len() - 1)
}

fn apply(text: &str, rules: usize) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    let mut next = 0;
    // One replacement can make way for a later rule, so the candidates are looked up again.
    while let Some((index, regex)) =
        EXPRESSIONS.candidates(&text).find(|(index, _)| (next..rules).contains(index))
    {
        let replace = |groups: &regex::Captures| {
            let mut replacement = String::new();
            // `git@host` is how remotes are written, and names nobody.
            groups
                .expand(if groups[0].starts_with("git@") { "$0" } else { RULES[index].1 }, &mut replacement);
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
            ("src/home/page.ts needs left-pad@1.2.3", "src/home/page.ts needs left-pad@1.2.3"),
        ] {
            assert_eq!(generalise(text), expected);
        }
    }
}
