//! What differs between forges: addresses and pull requests.

use std::io::Write as _;
use std::process::{Command, Stdio};

use anyhow::Result;
use smem_base::error::fail;
use smem_base::named_enum;
use smem_base::text::one_line;
use smem_git::normalise_remote;

use crate::{BRANCH, Ledger};

named_enum! {
    pub enum Forge {
        Github = "github",
        Gitlab = "gitlab",
        Bitbucket = "bitbucket",
        Gitea = "gitea",
        Forgejo = "forgejo",
    }
}

/// The remote's kind, as `smem.forge` names it or as its host's name tells.
pub fn kind(ledger: &Ledger) -> Result<Option<Forge>> {
    if let Some(name) = ledger.repo.setting("smem.forge") {
        let unknown = |expected| {
            fail(format!("smem.forge is {name:?}"), format!("{expected}; set it with `git config`"))
        };
        return name.parse().map(Some).map_err(unknown);
    }
    let host = site(ledger).and_then(|site| Some(site.split('/').nth(2)?.replace("codeberg", "forgejo")));
    Ok(host.and_then(|host| Forge::ALL.iter().copied().find(|forge| host.contains(forge.name()))))
}

/// The remote's web address. A path has none.
fn site(ledger: &Ledger) -> Option<String> {
    let url = ledger.repo.remote_url(ledger.remote.as_ref()?)?;
    let place = normalise_remote(&url);
    let (host, path) = place.split_once('/').filter(|(host, _)| !host.is_empty())?;
    // A web remote keeps its scheme and port; an SSH one's port says nothing about the web's.
    let site = match url.split_once("://") {
        Some((scheme @ ("http" | "https"), rest)) => {
            format!("{scheme}://{}", rest.split('/').next()?.rsplit('@').next()?)
        }
        _ => format!("https://{host}"),
    };
    Some(format!("{site}/{path}"))
}

/// The page on which a pull request for `branch` is opened. Most forges share one form, so an unknown one gets that.
pub fn compare_link(ledger: &Ledger, forge: Option<Forge>, branch: &str) -> Option<String> {
    const UNSAFE: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');
    let site = site(ledger)?;
    let branch = percent_encoding::utf8_percent_encode(branch, UNSAFE);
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
    match kind(ledger).ok().flatten() {
        Some(Forge::Github) => "Settings > SSH and GPG keys > New SSH key, with the key type Signing Key",
        Some(Forge::Gitlab) => "Preferences > SSH Keys, with the usage type Signing",
        Some(Forge::Gitea | Forge::Forgejo) => "Settings > SSH / GPG Keys; then press Verify",
        _ => "your account's SSH keys, as a signing key",
    }
}

/// Opens the pull request with `gh`, or with `glab` on GitLab, and returns its address.
pub fn open_request(ledger: &Ledger, branch: &str, title: &str, body: &str) -> Result<String> {
    let hint = "the proposal is pushed; open the request on the forge's own page instead";
    let (program, arguments, input) = if kind(ledger)? == Some(Forge::Gitlab) {
        let request = ["mr", "create", "--target-branch", BRANCH, "--source-branch", branch];
        ("glab", [&request[..], &["--title", title, "--yes", "--description", body]].concat(), "")
    } else {
        let request = ["pr", "create", "--base", BRANCH, "--head", branch];
        ("gh", [&request[..], &["--title", title, "--body-file", "-"]].concat(), body)
    };
    let run = || {
        let mut command = Command::new(program);
        command.current_dir(ledger.repo.workdir().unwrap_or(ledger.repo.common_dir())).args(&arguments);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        // If it ends before reading, its own message says why.
        if let Some(mut stdin) = child.stdin.take() {
            drop(stdin.write_all(input.as_bytes()));
        }
        child.wait_with_output()
    };
    match run() {
        Ok(done) if done.status.success() => Ok(one_line(&String::from_utf8_lossy(&done.stdout))),
        Ok(done) => {
            Err(fail(format!("{program} failed: {}", one_line(&String::from_utf8_lossy(&done.stderr))), hint))
        }
        Err(error) => Err(fail(format!("cannot run {program}: {error}"), hint)),
    }
}
