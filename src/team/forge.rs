//! What differs between forges: links, pull requests and the CI gate.

use std::io::Write as _;
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::base::error::fail;
use crate::base::text::{one_line, shell_word};
use crate::catalog::{BRANCH, Ledger};
use crate::git::{Oid, normalise_remote};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forge {
    Github,
    Gitlab,
    Bitbucket,
    Gitea,
    Forgejo,
}

/// The remote's web address and, as far as its host's name tells, its kind. A path has neither.
pub fn locate(ledger: &Ledger) -> Option<(String, Option<Forge>)> {
    let url = ledger.repo.remote_url(ledger.remote.as_ref()?)?;
    let place = normalise_remote(&url);
    let (host, path) = place.split_once('/').filter(|(host, _)| !host.is_empty())?;
    let names = [
        ("github", Forge::Github),
        ("gitlab", Forge::Gitlab),
        ("bitbucket", Forge::Bitbucket),
        ("gitea", Forge::Gitea),
        ("forgejo", Forge::Forgejo),
        ("codeberg", Forge::Forgejo),
    ];
    // A web remote keeps its scheme and port; an SSH one's port says nothing about the web's.
    let site = match url.split_once("://") {
        Some((scheme @ ("http" | "https"), rest)) => {
            format!("{scheme}://{}", rest.split('/').next()?.rsplit('@').next()?)
        }
        _ => format!("https://{host}"),
    };
    Some((
        format!("{site}/{path}"),
        names.into_iter().find(|(name, _)| host.contains(name)).map(|(_, forge)| forge),
    ))
}

/// The page on which a pull request for `branch` is opened.
pub fn compare_link(ledger: &Ledger, branch: &str) -> Option<String> {
    const UNSAFE: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');
    let ((site, forge), branch) = (locate(ledger)?, percent_encoding::utf8_percent_encode(branch, UNSAFE));
    Some(match forge {
        Some(Forge::Gitlab) => format!(
            "{site}/-/merge_requests/new?merge_request%5Bsource_branch%5D={branch}&merge_request%5Btarget_branch%5D={BRANCH}"
        ),
        Some(Forge::Bitbucket) => format!("{site}/pull-requests/new?source={branch}&dest={BRANCH}"),
        _ => format!("{site}/compare/{BRANCH}...{branch}"),
    })
}

/// Where a signing key is registered, so that the forge shows catalog commits as verified.
pub fn key_page(ledger: &Ledger) -> &'static str {
    match locate(ledger).and_then(|(_, forge)| forge) {
        Some(Forge::Github) => "Settings > SSH and GPG keys > New SSH key, with the key type Signing Key",
        Some(Forge::Gitlab) => "Preferences > SSH Keys, with the usage type Signing",
        Some(Forge::Gitea | Forge::Forgejo) => "Settings > SSH / GPG Keys; then press Verify",
        _ => "your account's SSH keys, as a signing key",
    }
}

/// Opens the pull request with `gh`, and returns its address.
pub fn open_request(ledger: &Ledger, branch: &str, title: &str, body: &str) -> Result<String> {
    let hint = "the proposal is pushed; open the request on the forge's own page instead";
    let run = || {
        let mut gh = Command::new("gh");
        gh.current_dir(ledger.repo.workdir().unwrap_or(ledger.repo.common_dir()));
        gh.args(["pr", "create", "--base", BRANCH, "--head", branch, "--title", title, "--body-file", "-"]);
        let mut child = gh.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        // If gh ends before reading, its own message says why.
        drop(child.stdin.take().map(|mut input| input.write_all(body.as_bytes())));
        child.wait_with_output()
    };
    match run() {
        Ok(done) if done.status.success() => Ok(one_line(&String::from_utf8_lossy(&done.stdout))),
        Ok(done) => {
            Err(fail(format!("gh failed: {}", one_line(&String::from_utf8_lossy(&done.stderr))), hint))
        }
        Err(error) => Err(fail(format!("cannot run gh: {error}"), hint)),
    }
}

/// The path and text of the workflow that verifies proposals. `source` is a git URL to install
/// git-smem from, instead of its published crate.
pub fn ci_gate(forge: Forge, root: Oid, source: Option<&str>) -> Result<(String, String)> {
    let folder = match forge {
        Forge::Github => ".github",
        Forge::Gitea => ".gitea",
        Forge::Forgejo => ".forgejo",
        Forge::Gitlab | Forge::Bitbucket => {
            return Err(fail(
                "there is no ready workflow for this forge",
                format!("have its CI run `git smem verify COMMIT --root {root} --require origin/{BRANCH}`"),
            ));
        }
    };
    if source.is_some_and(|url| url.contains(|c: char| c.is_whitespace() || "${}".contains(c))) {
        return Err(crate::base::error::misuse(
            "--source must be a plain git URL",
            "give it as in --source https://forge.example/tools/git-smem",
        ));
    }
    let source = source.map_or_else(
        || format!("--version {}", env!("CARGO_PKG_VERSION")),
        |url| format!("--git {}", shell_word(url)),
    );
    let text = include_str!("../../hooks/ci/verify.yml")
        .replace("@ROOT@", &root.to_string())
        .replace("@SOURCE@", &source);
    Ok((format!("{folder}/workflows/smem-verify.yml"), text))
}
