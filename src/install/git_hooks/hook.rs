//! The git hooks that we use, and our lines for each.

use smem_base::named_enum;

named_enum! {
    pub enum Hook {
        PreCommit = "pre-commit",
        PostCommit = "post-commit",
        PostMerge = "post-merge",
        PostRewrite = "post-rewrite",
    }
}

pub const SHEBANG: &str = "#!/bin/sh\n";
pub const OPEN: &[u8] = b"# >>> git-smem";
pub const CLOSE: &str = "# <<< git-smem\n";

impl Hook {
    fn script(self) -> &'static str {
        match self {
            Self::PreCommit => include_str!("../../../hooks/git/pre-commit"),
            Self::PostCommit => include_str!("../../../hooks/git/post-commit"),
            Self::PostMerge => include_str!("../../../hooks/git/post-merge"),
            Self::PostRewrite => include_str!("../../../hooks/git/post-rewrite"),
        }
    }

    /// Our lines, with `extra` before the closing marker.
    pub(super) fn block(self, extra: &str) -> String {
        // A checkout on Windows may have changed the line ends.
        self.script().replace('\r', "").replacen(SHEBANG, "", 1).replace(CLOSE, &format!("{extra}{CLOSE}"))
    }

    /// The same as one shell line, for the settings of git or of a hook manager.
    pub(super) fn line(self) -> String {
        let on_failure = if self == Self::PreCommit { "[ $? -ne 1 ]" } else { "true" };
        format!("if command -v git-smem >/dev/null; then git-smem hook {self} || {on_failure}; fi")
    }

    pub fn section(self) -> String {
        format!("hook.smem-{self}")
    }
}

/// While this variable is set, the pre-commit hook only prints its name and fails. `doctor` sets it.
pub const PROBE: &str = "SMEM_HOOK_PROBE";
