//! What holds for every rewrite.

use proptest::prelude::*;
use smem_shell::Script;

use super::*;

fn line() -> impl Strategy<Value = String> {
    const WORDS: &[&str] =
        &["run", "-x", "--lib", "a.c", "'tool -x; y'", "\"$(tool -x)\"", "--in=*.c", "2>&1", "é", "\\\n"];
    const STARTS: &[&str] = &["tool", "A=1 tool", "timeout 5 tool", "other", "sh -c 'tool -x'", "echo tool"];
    const JOINTS: &[&str] = &[" && ", "; ", " | ", "\n", " || "];
    let pick = |list: &'static [&str]| prop::sample::select(list);
    let command = (pick(STARTS), prop::collection::vec(pick(WORDS), 0..4), pick(JOINTS));
    prop::collection::vec(command, 1..4).prop_map(|commands| {
        commands
            .iter()
            .map(|(start, words, joint)| format!("{start} {}{joint}", words.join(" ")))
            .collect::<String>()
            + "true"
    })
}

/// The words of each command, without those that `is_named` picks.
fn others(line: &str, is_named: impl Fn(&str) -> bool) -> Vec<Vec<String>> {
    let script = Script::parse(line);
    let words = |run: &smem_shell::Invocation| {
        let all = run.env.iter().map(|word| &**word).chain(&run.launcher).chain(&run.words);
        all.map(|word| word.text.clone()).filter(|word| !is_named(word) && !word.starts_with("$(")).collect()
    };
    script.all().map(words).collect()
}

proptest! {
    #![proptest_config(smem_testing::seeded(400))]

    #[test]
    fn a_rewrite_changes_only_the_words_that_it_names_and_parses(line in line(), which in 0..6usize) {
        let (guard, named): (_, &[&str]) = match which {
            0 => (written("tool", "tool2"), &["tool", "tool2"]),
            1 => (written("tool -x", "tool"), &["-x"]),
            2 => (written("tool", "tool --new"), &["--new"]),
            3 => (written("tool", "B=2 tool"), &["B=2"]),
            4 => (written("tool", "npx tool"), &["npx"]),
            _ => (zsh(), &[]),
        };
        if let Some(corrected) = corrected(&guard, &line) {
            prop_assert!(Script::parse(&corrected).is_parsed && corrected != line);
            let is_named = |word: &str| named.contains(&word);
            prop_assert_eq!(others(&corrected, is_named), others(&line, is_named));
        }
    }

    #[test]
    fn no_text_adds_a_command_through_a_rewrite(line in line(), text in r#"(x|sh|eval|-c|[ ;&|$()`'"<>\n#*=\\]){1,5}"#, which in 0..6usize) {
        let edit = match which {
            0 => Edit::Swap { from: "tool".to_owned(), to: text },
            1 => Edit::Add(text),
            2 => Edit::Set { name: "B".to_owned(), value: text },
            3 => Edit::Set { name: text, value: "1".to_owned() },
            4 => Edit::Command(text.split(' ').map(str::to_owned).collect()),
            _ => Edit::Launcher(text.split(' ').map(str::to_owned).collect()),
        };
        let calls = vec![Shape { edits: vec![edit], ..Shape::of_command(["tool"]) }];
        if let Some(corrected) = corrected(&Guard { action: Act::Rewrite, calls, ..Guard::default() }, &line) {
            let signs = |text: &str| text.matches(|c| ";&|$()`'\"<>\n#*\\".contains(c)).collect::<String>();
            prop_assert_eq!(signs(&corrected), signs(&line));
            let programs = |text: &str| Vec::from_iter(Script::parse(text).invocations.iter().map(|run| run.program().to_owned()));
            prop_assert_eq!(programs(&corrected).len(), programs(&line).len());
            prop_assert!(programs(&corrected).iter().all(|program| program != "eval"));
        }
    }
}
