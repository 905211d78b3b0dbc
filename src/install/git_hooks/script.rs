//! Reading a hook's script, or a hook manager's settings, without running anything.

use std::path::Path;

use smem_base::files::TextFile;

/// Where a file calls git-smem.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OurLine {
    Missing,
    /// Below the line with this number, at which the script always ends.
    Unreachable(usize),
    /// Before anything else, with our own lines.
    First,
    Later,
}

impl OurLine {
    pub fn in_file(path: &Path) -> Self {
        Self::in_text(&TextFile::read_lossy(path).unwrap_or_default().text)
    }

    fn in_text(text: &str) -> Self {
        let is_command = |(_, line): &(usize, &str)| !line.trim().is_empty() && !line.trim().starts_with('#');
        let commands: Vec<_> = (1..).zip(text.lines()).filter(is_command).collect();
        let calls = |line: &str| {
            ["git-smem hook", "git smem hook", "git-smem-check"].iter().any(|it| line.contains(it))
        };
        let Some(at) = commands.iter().position(|(_, line)| calls(line)) else { return Self::Missing };
        // An indented line is taken to depend on a condition, and `exec >file` runs no program.
        let ends = |line: &str| match line.split([' ', ';']).collect::<Vec<_>>()[..] {
            ["exec", program, ..] => !program.contains(['<', '>']),
            [word, ..] => word == "exit",
            [] => false,
        };
        match commands[..at].iter().find(|(_, line)| ends(line)) {
            Some((number, _)) => Self::Unreachable(*number),
            None if at < 2 && commands[0].1.starts_with("if command -v git-smem") => Self::First,
            None => Self::Later,
        }
    }

    pub fn can_run(self) -> bool {
        matches!(self, Self::First | Self::Later)
    }
}

/// Where the first line ends, if it names a shell that understands our lines.
pub fn after_shebang(bytes: &[u8]) -> Option<usize> {
    let end = bytes.iter().position(|byte| *byte == b'\n')?;
    let mut words = std::str::from_utf8(&bytes[..end]).ok()?.strip_prefix("#!")?.split([' ', '/']);
    words.any(|word| ["sh", "bash", "dash", "zsh", "ksh"].contains(&word)).then_some(end + 1)
}

#[cfg(unix)]
pub fn is_executable(path: &Path) -> bool {
    std::fs::metadata(path)
        .is_ok_and(|found| std::os::unix::fs::PermissionsExt::mode(&found.permissions()) & 0o100 != 0)
}

#[cfg(not(unix))]
pub fn is_executable(_: &Path) -> bool {
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_counts_only_where_the_shell_can_get_to_it() {
        for (above, expected) in [
            ("#!/bin/sh\n", OurLine::First),
            ("exec >&2\nif x; then\n  exit 1\nfi\n", OurLine::Later),
            ("#!/bin/sh\nexec lint\n", OurLine::Unreachable(2)),
            ("lint\r\nexit\r\n", OurLine::Unreachable(2)),
            ("# ", OurLine::Missing),
        ] {
            let text = format!("{above}if command -v git-smem; then git-smem hook pre-commit; fi\n");
            assert_eq!(OurLine::in_text(&text), expected, "{above}");
        }
    }
}
