//! Small cases of what real shells do. `deliver/tests/real_shells` holds the model to the shells themselves.

use std::path::{Path, PathBuf};

use super::*;

/// One repository at `/w`, on `main`, in which `link` leads to `a/b`.
struct Made;

impl Disk for Made {
    fn entry(&self, path: &Path) -> Option<Entry> {
        path.ends_with("gone").then_some(Entry::Missing)
    }

    fn real(&self, path: &Path) -> PathBuf {
        if path == Path::new("/w/link") { "/w/a/b".into() } else { path.to_owned() }
    }

    fn home(&self) -> Option<PathBuf> {
        Some("/h".into())
    }

    fn checkout(&self, _: &Path) -> Option<Checkout> {
        Some(Checkout { top: "/w".into(), git_dir: "/w/.git".into() })
    }

    fn branch(&self, _: &Checkout) -> Option<String> {
        Some("main".to_owned())
    }

    fn has_ref(&self, _: &Checkout, name: &str) -> Option<bool> {
        Some(["refs/heads/main", "refs/heads/old"].contains(&name))
    }
}

fn last_step(line: &str, dialect: Dialect) -> Step {
    Line::read(line, Path::new("/w"), dialect, &Made).steps.pop().unwrap()
}

/// The arguments of each line's last step, with `|` between two and `?` for a hole.
#[track_caller]
fn check_words(dialect: Dialect, cases: &[(&str, &str)]) {
    for (line, expected) in cases {
        let words = Vec::from_iter(last_step(line, dialect).words.into_iter().skip(1).map(|word| word.text));
        assert_eq!(words.join("|").replace(HOLE, "?"), *expected, "{line}");
    }
}

#[test]
fn an_inner_shell_gets_only_what_is_exported() {
    check_words(
        Dialect::Bash,
        &[
            ("v=a; bash -c 'x $v'", "?"),
            ("export v=a; bash -c 'x $v'", "a"),
            ("v=a bash -c 'x $v'", "a"),
            ("export v=a; env -u v bash -c 'x $v'", "?"),
            ("export v=a; env - bash -c 'x $v'", "?"),
            ("x() { y b; }; bash -c 'x a'", "a"),
            ("(x() { y b; }); x a", "a"),
        ],
    );
}

#[test]
fn a_variable_is_followed_or_forgotten_wherever_it_is_set() {
    check_words(
        Dialect::Bash,
        &[
            ("v=a; IFS= read v; x $v", "?"),
            ("v=1; ((v++)); x $v", "?"),
            ("v=; : ${v:=a}; x $v", "?"),
            ("v=a; printf -v v b; x $v", "?"),
            ("v=a; f() { local v=b; }; f; x $v", "?"),
            ("v=a/b; IFS=/; x $v", "?"),
            ("export v={a,b}; x $v", "b"),
            ("f() { shift; x $1; }; f a b", "b"),
            ("f() { x $2; }; f $many b", "?"),
            ("f() { x $@; }; f 'a b'", "a|b"),
        ],
    );
}

#[test]
fn each_shell_expands_words_in_its_own_way() {
    check_words(
        Dialect::Bash,
        &[
            ("v=~/a:~/b; x $v k=~/c", "/h/a:/h/b|k=/h/c"),
            ("v=a; x $v:h $v{b,c} {b,$v}c $v{,.c}", "a:h|?|?|a|a.c"),
        ],
    );
    check_words(Dialect::Zsh, &[("v=a; x $v:h $v[1] ${v}:h k=~/c", "?|?|a:h|k=~/c"), ("x {a,}", "a|")]);
    assert_eq!(last_step("x **/a", Dialect::Bash).words[1].glob.as_deref(), Some("*/a"));
    assert!(!Line::read(r"x `y \$v`", Path::new("/w"), Dialect::Bash, &Made).is_parsed);
}

#[test]
fn output_is_known_only_if_all_of_it_is() {
    check_words(
        Dialect::Bash,
        &[
            ("f() { echo a; echo b; }; x $(f)", "?"),
            ("x $(echo a >/dev/null) $(echo b 2>/dev/null)", "?|b"),
            ("x \"$(cat <<-E\n\ta\n\tE\n)\"", "a"),
            ("env -C a x *.c", "?"),
            ("find a b -exec x {} +", "./?"),
            ("find a -execdir x {} +", "./?"),
        ],
    );
}

#[test]
fn the_folder_is_followed_through_stacks_links_and_jumps() {
    for (line, dialect, folder) in [
        ("pushd a; popd; cd -; x", Dialect::Bash, Some("/w/a")),
        ("cd a; A=1 cd b; cd -; x", Dialect::Bash, Some("/w/a")),
        ("command cd a; x", Dialect::Bash, Some("/w/a")),
        ("command cd a; x", Dialect::Zsh, Some("/w")),
        ("cd link; git -C .. status", Dialect::Bash, Some("/w/a")),
        ("git -C a* status", Dialect::Bash, None),
        ("y && f() { cd a; }; f; x", Dialect::Bash, None),
        ("cd -P link; cd ..; x", Dialect::Bash, Some("/w/a")),
        ("for a in 1; do for b in 1; do y && break 2; done; cd /a; done; x", Dialect::Bash, None),
    ] {
        assert_eq!(last_step(line, dialect).works_in.as_deref(), folder.map(Path::new), "{line}");
    }
}

#[test]
fn a_flag_of_git_itself_names_no_branch() {
    for line in ["git -C a switch old; x", "git -c a=b switch old; x", "git -C a switch -C old; x"] {
        assert_eq!(last_step(line, Dialect::Bash).branch(&Made).as_deref(), Some("old"), "{line}");
    }
}

#[test]
fn a_switch_in_an_unknown_folder_may_be_in_any() {
    assert_eq!(last_step("git -C $d switch old; x", Dialect::Bash).branch(&Made), None);
    assert_eq!(last_step("git -C $d status; x", Dialect::Bash).branch(&Made).as_deref(), Some("main"));
}

#[test]
fn a_switch_to_an_unknown_branch_or_in_a_missing_folder_may_fail() {
    for line in ["git switch -; x", "git -C gone switch old; x"] {
        assert_eq!(last_step(line, Dialect::Bash).statuses.has_passed(0), Answer::Unknown, "{line}");
    }
}

#[test]
fn a_branch_that_the_line_has_made_cannot_be_made_again() {
    for line in ["git branch a; git switch -c a; x", "git branch -m old; x"] {
        assert_eq!(last_step(line, Dialect::Bash).branch(&Made), None, "{line}");
    }
}

#[test]
fn a_step_is_sure_of_no_more_than_the_shell_is() {
    for line in ["set -o pipefail; y | x", "set -e; v=$(y; x)", "set -e; { y && z; }; x"] {
        assert_eq!(last_step(line, Dialect::Bash).statuses.has_passed(1), Answer::Unknown, "{line}");
    }
    for line in ["if a; then v=1; elif x; then v=2; fi", "for v in 1 2; do x && break; done"] {
        assert!(last_step(line, Dialect::Bash).is_conditional, "{line}");
    }
}
