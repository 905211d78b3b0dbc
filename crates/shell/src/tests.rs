use proptest::prelude::*;
use proptest::sample::select;
use smem_base::text::shell_word;
use smem_testing::{awkward_text, seeded};

use super::syntax::{MAX_BYTES, MAX_DEPTH, MAX_WORDS};
use super::*;

fn goals(line: &str) -> Vec<String> {
    Script::parse(line).invocations.iter().map(Invocation::goal).collect()
}

#[test]
fn commands_are_found_in_every_construct_and_in_no_text() {
    for (line, expected) in [
        ("git commit -m 'a && b; c' | tail -1", &["git commit", "tail"][..]),
        ("cat > f <<'EOF' && make\nrm -rf x\nEOF\nls", &["cat", "make", "ls"]),
        ("cat <<A <<-B\nrm\nA\n\trm\n\tB\nls # ; rm", &["cat", "ls"]),
        ("git commit -m \"$(cat <<'E'\nit's (so\nE\n)\" && git push", &["git commit", "git push"]),
        ("for d in a b; do (cd $d && make lint); done 2>&1 | tail", &["make lint", "tail"]),
        ("for ((i = 0; i < 3; i++)); do ((n << 1)); make; done", &["make"]),
        ("if [[ -f a && $x =~ ^(a|b)$ ]]; then a; elif b; then c; else d; fi", &["a", "b", "c", "d"]),
        ("case $x in\n a | b) one;;\n (c) ;;\n *) two\nesac; three", &["one", "two", "three"]),
        ("f() { rm x; }; function g { rm y; }; ! time -p { f; } &> log", &["f"]),
        ("a=(1 2) b=() x=$(rm y) diff <(rm z) `rm w` ${v:-a;b} $((1 << 2))", &["diff"]),
        ("make \\\n  lint &&\n  ls app/(auth)/*.tsx |& wc", &["make lint", "ls", "wc"]),
        ("bash -lc 'pnpm --filter web run test:unit -- a.ts'", &["pnpm run test:unit"]),
        ("timeout -k 5 60 uv run --with x python -m pytest; mise x go@1 -- go vet", &["pytest", "go vet"]),
        (r"C:\tools\lint.exe check", &[r"C:\tools\lint.exe check"]),
    ] {
        assert_eq!(goals(line), expected, "{line}");
        assert!(Script::parse(line).is_parsed, "{line}");
    }
}

#[test]
fn each_invocation_has_its_own_setting() {
    let line = "export A=1; cd api && (cd web; C=2; a 2>/dev/null); env B='x y' uv run b >f | c || d $(e)";
    let script = Script::parse(line);
    let [a, b, c, d] = &script.invocations[..] else { panic!("{script:?}") };
    assert_eq!((a.dir.as_deref(), a.env.len(), a.may_fail, a.writes), (Some("web"), 2, true, false));
    assert_eq!(Vec::from_iter(b.variables()), [("A", "1"), ("B", "x y")]);
    assert_eq!((b.dir.as_deref(), &*b.typed(), b.may_fail, b.writes), (Some("api"), "uv run b", true, true));
    assert_eq!((c.fed_by.as_deref(), c.may_fail, &d.fed_by, d.may_fail), (Some("b"), true, &None, false));
    assert_eq!(script.indirect[0].goal(), "e");
    assert_eq!(Script::parse("sh -c 'ls x'").invocations[0].words[0].span, None);
}

#[test]
fn a_line_that_does_not_parse_says_so_and_still_names_its_program() {
    for line in [
        "make | tail 'unclosed",
        "make; fi",
        "make &&",
        "make >",
        "make <<E\nno end",
        "make <<'' ",
        "make -C \"a\nrm b\" \"c",
        "& make",
    ] {
        assert!(!Script::parse(line).is_parsed, "{line}");
        assert_eq!(goals(line)[0], "make", "{line}");
        assert!(!goals(line).contains(&"rm".to_owned()), "{line}");
    }
}

#[test]
fn a_line_is_parsed_up_to_each_limit_and_no_further() {
    let nested =
        |open: &str, close: &str, depth| format!("make; {}a{}", open.repeat(depth), close.repeat(depth));
    for (open, close) in [
        ("true;case a in a) ", ";esac"),
        ("( ", " )"),
        ("{ ", "; }"),
        ("if a; then ", "; fi"),
        ("a \"$(", ")\""),
        ("a <(", ")"),
        ("a ${b:-", "}"),
        ("a[$(", ")]=1"),
        ("! ", ""),
        ("f() ", ""),
    ] {
        assert!(Script::parse(&nested(open, close, MAX_DEPTH)).is_parsed, "{open}");
        for line in
            [nested(open, close, MAX_DEPTH + 2), nested(open, close, 50_000), nested(open, "", 50_000)]
        {
            let script = Script::parse(&line);
            assert_eq!((script.is_parsed, script.invocations[0].program()), (false, "make"), "{open}");
        }
    }
    for (unit, most) in [("a ", MAX_WORDS), ("a", MAX_BYTES)] {
        assert!(
            Script::parse(&unit.repeat(most)).is_parsed && !Script::parse(&unit.repeat(most + 1)).is_parsed
        );
    }
    let inner = format!("sh -c '{}';", "a;".repeat(MAX_WORDS / 2));
    assert!(Script::parse(&inner.repeat(20)).invocations.len() <= MAX_WORDS);
}

/// Words that a shell does not expand, in every kind of quoting.
fn literal_word() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    let pieces = vec![
        "a", "é", "-x=", "x#", "''", "\"\"", "'a; \"b\\'", "\"it's | \\\" \\d \\$ \\\\\"", "\\ ", "\\'", "\\&", "b\\\nc", "'\n<<E'",
    ];
    proptest::collection::vec(select(pieces), 1..4).prop_map(|pieces| pieces.concat())
}

/// A line in which `show` runs once for each list of words, in order.
fn line_of_shows() -> impl Strategy<Value = String> {
    let frames = vec![
        "@;",
        "@\n",
        "@ &&\n",
        "A=1 @ 2>&1;",
        "(@);",
        "{ @; };",
        "if @; then A=1; fi;",
        "for i in 1; do @; done\n",
        "case é in b) ;; *) @;; esac;",
        "@ <<'E'\nshow no\nE\n",
        "@ # show no\n",
    ];
    let command = (select(frames), proptest::collection::vec(literal_word(), 1..4))
        .prop_map(|(frame, words)| frame.replace('@', &format!("show \\\n {}", words.join(" "))));
    proptest::collection::vec(command, 1..5).prop_map(|commands| commands.concat() + " A=1")
}

#[rustfmt::skip]
const PARTS: &[&str] = &[
    "a", "a b", "A=(1 2)", ";", "&", "&&", "||", "|", "\n", "2>&1", "> f", "<<<x", "<<E\nx\nE\n", "( a )", "{ a; }", "$(a; b)", "\"${a:-'b'}\"", "`a`",
    "<(a)", "((1 + (2)))", "[[ a < b ]]", "f() { a; }", "while a; do b; done", "case a in a) ;; esac", "# c", "*.@(a|b)",
];

fn arguments(line: &str) -> Vec<Vec<String>> {
    let script = Script::parse(line);
    assert!(script.is_parsed, "{line}");
    script.invocations.iter().map(|run| run.arguments().map(str::to_owned).collect()).collect()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    #[cfg(unix)]
    fn the_words_are_those_that_a_real_shell_passes(line in line_of_shows()) {
        let script = format!("show() {{ printf '%s\\1' \"$@\"; printf '\\2'; }}\n{line}");
        let shown = std::process::Command::new("sh").args(["-c", &script]).output().unwrap().stdout;
        let shown = String::from_utf8(shown).unwrap();
        let passed: Vec<Vec<_>> = shown.split_terminator('\x02').map(|call| call.split_terminator('\x01').collect()).collect();
        prop_assert_eq!(arguments(&line), passed);
    }

    #[test]
    fn a_line_that_brush_parses_is_parsed(parts in proptest::collection::vec(select(PARTS), 1..7)) {
        for length in 1..=parts.len() {
            let line = parts[..length].join(" ");
            let mut brush = brush_parser::Parser::new(line.as_bytes(), &Default::default());
            prop_assert!(brush.parse_program().is_err() || Script::parse(&line).is_parsed, "{line}");
        }
    }

    #[test]
    fn a_word_replaced_at_its_span_is_the_only_change(line in line_of_shows(), new in awkward_text()) {
        for (at, run) in Script::parse(&line).invocations.iter().enumerate() {
            let (mut edited, mut expected) = (line.clone(), arguments(&line));
            edited.replace_range(run.words[1].span.clone().unwrap(), &shell_word(&new));
            expected[at][0] = new.clone();
            prop_assert_eq!(arguments(&edited), expected);
        }
    }
}
