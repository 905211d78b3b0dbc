//! The CI files that verify each proposal before it is merged.

use anyhow::Result;
use smem_base::error::{fail, misuse};
use smem_base::text::{sha256_hex, shell_word};
use smem_git::Oid;

use super::forge::Forge;
use crate::BRANCH;

const NAME: &str = "smem-verify.yml";

/// Where CI gets git-smem.
pub enum Source<'a> {
    Crate,
    Git {
        url: &'a str,
        pin: Pin<'a>,
    },
    /// A release's `.tar.gz`.
    Archive {
        url: &'a str,
        sha256: &'a str,
    },
}

/// What is compiled of a repository. A branch would let whoever can push there change the gate.
#[derive(Clone, Copy)]
pub enum Pin<'a> {
    Commit(Oid),
    Tag(&'a str),
}

pub struct CiGate {
    /// The path and text of the file for the default branch.
    pub file: (String, String),
    /// The same for the catalog branch.
    pub on_catalog: (String, String),
    /// What branch protection must require.
    pub check: &'static str,
}

impl Source<'_> {
    /// Shell lines that leave the program in `$gate/bin`.
    fn script(&self) -> Result<String> {
        // A forge expands `${{ }}` even in quoted text.
        let word = |url: &str| match url.contains(|c: char| c.is_whitespace() || "${}".contains(c)) {
            false => Ok(shell_word(url).to_string()),
            true => Err(misuse(
                format!("{url:?} is no plain URL"),
                "give one as in https://forge.example/tools/git-smem",
            )),
        };
        let compile = |from: &str| include_str!("../../../../hooks/ci/compile.sh").replace("@SOURCE@", from);
        Ok(match *self {
            Self::Crate => compile(concat!("--version ", env!("CARGO_PKG_VERSION"))),
            Self::Git { url, pin: Pin::Commit(id) } => compile(&format!("--git {} --rev {id}", word(url)?)),
            Self::Git { url, pin: Pin::Tag(tag) } => {
                compile(&format!("--git {} --tag {}", word(url)?, word(tag)?))
            }
            Self::Archive { sha256, .. }
                if sha256.len() != 64 || !sha256.bytes().all(|byte| byte.is_ascii_hexdigit()) =>
            {
                return Err(misuse(
                    format!("{sha256:?} is no SHA-256 sum"),
                    "copy its 64 digits from the release's SHA256SUMS",
                ));
            }
            Self::Archive { url, sha256 } => include_str!("../../../../hooks/ci/download.sh")
                .replace("@SUM@", sha256)
                .replace("@URL@", &word(url)?),
        })
    }
}

impl CiGate {
    /// `is_public` counts on GitHub alone. `exists` tells whether the working tree has a folder.
    pub fn new(
        forge: Forge,
        root: Oid,
        source: &Source,
        is_public: bool,
        exists: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let script = source.script()?;
        let build = &sha256_hex(&script)[..16];
        let fill = |template: &str| {
            let line = |line: &str| match line.strip_suffix("@INSTALL@") {
                Some(indent) => textwrap::indent(&script, indent),
                None => format!("{}\n", line.replace("@ROOT@", &root.to_string()).replace("@BUILD@", build)),
            };
            template.lines().map(line).collect::<String>()
        };
        // Gitea and Forgejo read only the first of these that exists, so a new one would hide the team's own.
        let folders = [".forgejo/workflows", ".gitea/workflows", ".github/workflows"];
        let (folders, check) = match forge {
            Forge::Forgejo => (&folders[..], "smem / verify*"),
            Forge::Gitea => (&folders[1..], "smem / verify*"),
            Forge::Github => (&folders[2..], "verify"),
            Forge::Gitlab => {
                let text = fill(include_str!("../../../../hooks/ci/gitlab.yml"));
                // Only `.pre` is in every team's pipeline, but one with no job in another stage does not run.
                let on_catalog = (".gitlab-ci.yml".to_owned(), text.replace("@STAGE@", "test"));
                let file = (format!(".gitlab/{NAME}"), text.replace("@STAGE@", ".pre"));
                return Ok(Self { file, on_catalog, check: "Pipelines must succeed" });
            }
            Forge::Bitbucket => {
                let command = format!("git smem verify COMMIT --root {root} --require origin/{BRANCH}");
                let hint = format!("have its CI run `{command}`");
                return Err(fail("there is no ready workflow for this forge", hint));
            }
        };
        let path = format!("{}/{NAME}", folders.iter().find(|folder| exists(folder)).unwrap_or(&folders[0]));
        let (file, on_catalog) = if is_public && forge == Forge::Github {
            let notice =
                (path.replace("verify", "proposal"), fill(include_str!("../../../../hooks/ci/notice.yml")));
            ((path, fill(include_str!("../../../../hooks/ci/public.yml"))), notice)
        } else {
            let file = (path, fill(include_str!("../../../../hooks/ci/verify.yml")));
            (file.clone(), file)
        };
        Ok(Self { file, on_catalog, check })
    }
}
