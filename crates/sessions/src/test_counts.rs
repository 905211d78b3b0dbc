//! What a test runner says that it counted.

use smem_base::text::strip_escapes;

/// Words that a command which runs tests has somewhere.
const RUNNERS: &[&str] = &["test", "jest", "bats", "spec", "mocha", "tox", "check", "verify"];

/// The numbers of passed and failed tests in a runner's summary line.
fn summary(line: &str) -> Option<(u64, u64)> {
    let words: Vec<_> = line
        .split(|c: char| !c.is_alphanumeric() && c != '.')
        .filter(|word| !word.is_empty())
        .take(24)
        .collect();
    let before = |names: &[&str]| {
        words
            .windows(2)
            .find(|pair| names.contains(&pair[1].trim_end_matches('.')))
            .and_then(|pair| pair[0].parse::<u64>().ok())
    };
    let after = |name: &str| {
        words.windows(2).find(|pair| pair[0] == name).and_then(|pair| pair[1].parse::<u64>().ok())
    };
    let of_total = |total: u64, failed: u64| (total.saturating_sub(failed), failed);
    match words[..] {
        // Totals of files come beside those of tests.
        ["Test", "Files" | "Suites", ..] => None,
        ["Tests", "run", ..] if !line.contains("Time elapsed") => {
            Some(of_total(after("run")?, after("Failures")?.saturating_add(after("Errors").unwrap_or(0))))
        }
        ["DONE", ..] | [_, "examples" | "example" | "tests" | "runs", _, ..] => Some(of_total(
            before(&["tests", "test", "examples", "example", "runs"])?,
            before(&["failures", "failure"]).or((words[0] == "DONE").then_some(0))?,
        )),
        ["Tests" | "Summary", ..]
        | ["test", "result", ..]
        | [_, "passed" | "failed" | "passing" | "failing" | "pass" | "fail", ..] => {
            let (passed, failed) =
                (before(&["passed", "passing", "pass"]), before(&["failed", "failing", "fail"]));
            passed.or(failed).map(|_| (passed.unwrap_or(0), failed.unwrap_or(0)))
        }
        _ => None,
    }
}

/// As `11 passed, 1 failed`, or in packages where that is all that Go says.
pub fn of(command: &str, output: &str) -> Option<String> {
    if !RUNNERS.iter().any(|word| command.contains(word)) {
        return None;
    }
    // From summary lines, from one line for each test, and from one for each package.
    let mut counts = [[0u64; 2]; 3];
    let may_count = |line: &&str| {
        line.len() < 300
            && line.trim_start().starts_with(|c: char| c.is_ascii_digit() || "oFn-=TtSD[\x1b".contains(c))
    };
    for line in output.lines().filter(may_count).map(strip_escapes) {
        let is_numbered = |start: &str| {
            line.strip_prefix(start).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        let (source, (passed, failed)) = match () {
            _ if line.starts_with("ok  \t") => (2, (u64::from(!line.contains("[no tests to run]")), 0)),
            _ if line.starts_with("FAIL\t") => (2, (0, 1)),
            _ if line.starts_with("--- PASS") || is_numbered("ok ") => (1, (1, 0)),
            _ if line.starts_with("--- FAIL") || is_numbered("not ok ") => (1, (0, 1)),
            _ if line.contains("ass") || line.contains("ail") || line.starts_with("DONE") => {
                (0, summary(line.trim_start_matches("[INFO]")).unwrap_or_default())
            }
            _ => continue,
        };
        counts[source] = [counts[source][0].saturating_add(passed), counts[source][1].saturating_add(failed)];
    }
    // Without `-v`, Go names only the tests that fail.
    let source = [counts[0] != [0, 0], counts[1][0] > 0, counts[2] != [0, 0], counts[1][1] > 0]
        .iter()
        .position(|has| *has)
        .map(|at| [0, 1, 2, 1][at])?;
    let amount = |number: u64| {
        if source == 2 { smem_base::text::count(number, "package") } else { number.to_string() }
    };
    let parts = [(counts[source][0], "passed"), (counts[source][1], "failed")]
        .into_iter()
        .filter(|(number, _)| *number > 0);
    Some(parts.map(|(number, verb)| format!("{} {verb}", amount(number))).collect::<Vec<_>>().join(", "))
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_runner_is_counted() {
        for (output, expected) in [
            (
                "test result: ok. 3 passed; 0 failed; 1 ignored\ntest result: FAILED. 8 passed; 1 failed",
                "11 passed, 1 failed",
            ),
            ("==== 2 failed, 5 passed in 0.31s ====", "5 passed, 2 failed"),
            ("Test Suites: 1 passed, 1 total\nTests:       4 passed, 4 total", "4 passed"),
            (" Test Files  2 passed (2)\n      Tests  \x1b[32m9 passed\x1b[0m (9)", "9 passed"),
            (" 7 pass\n 1 fail\n", "7 passed, 1 failed"),
            ("ok  \ta/b\t0.1s\n--- FAIL: TestX\nFAIL\ta/c\t0.2s", "1 package passed, 1 package failed"),
            ("--- PASS: TestA\n--- PASS: TestB\nok  \ta/b\t0.1s", "2 passed"),
            ("DONE 12 tests, 2 failures in 1s", "10 passed, 2 failed"),
            ("6 examples, 1 failure", "5 passed, 1 failed"),
            ("[INFO] Tests run: 5, Failures: 1, Errors: 1, Skipped: 0", "3 passed, 2 failed"),
            ("ok 1 one\nnot ok 2 two", "1 passed, 1 failed"),
            ("the 3 tests passed review", ""),
        ] {
            assert_eq!(super::of("make test", output).unwrap_or_default(), expected, "{output}");
        }
    }
}
