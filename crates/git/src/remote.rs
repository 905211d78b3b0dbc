//! Remotes. Fetching and pushing go through `git`, which has the user's credentials and proxies.

use std::process::{Command, Output};
use std::time::{Duration, Instant};

use anyhow::Result;
use smem_base::error::fail;
use smem_base::redact::remove_secrets;
use smem_base::text::{count, one_line, shell_word};

use super::program::{complaint, output, run};
use super::running::Running;
use super::{Oid, Repo};

/// How a remote answered a push.
#[derive(Debug, PartialEq, Eq)]
pub enum Pushed {
    Accepted,
    /// Someone else pushed first.
    Behind,
    /// The remote's own rules said no, in these words.
    Refused(String),
}

/// `host/owner/name` for any spelling of a remote's address, without credentials or port.
pub fn normalise_remote(url: &str) -> String {
    let url = url.trim();
    let (host, path) = match (url.split_once("://"), url.split_once(':')) {
        (Some((_, rest)), _) => rest.split_once('/').unwrap_or((rest, "")),
        // One letter before the colon is a Windows drive.
        (None, Some((host, path))) if host.len() > 1 && !host.contains('/') => (host, path),
        _ => ("", url),
    };
    let host = host.rsplit('@').next().unwrap_or(host).split(':').next().unwrap_or(host);
    let path = path
        .split(['?', '#'])
        .next()
        .unwrap_or(path)
        .trim_matches('/')
        .trim_end_matches(".git")
        .trim_end_matches('/');
    if host.is_empty() { format!("/{path}") } else { format!("{host}/{path}").to_lowercase() }
}

/// A fetch that touches only the refs that it names.
const FETCH: [&str; 7] = [
    "fetch",
    "--quiet",
    "--prune",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--refmap=",
];

/// They keep git, its credential manager and ssh from asking a person.
const NO_PROMPTS: [(&str, &str); 4] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "force"),
    ("SSH_ASKPASS", "false"),
];

/// The setting that says for how many seconds somebody else's repository is waited for.
const PATIENCE: &str = "smem.includeTimeout";
/// Time to type a passphrase, and to fetch a catalog of thousands of decisions over a slow line.
const DEFAULT_PATIENCE: u64 = 20;

/// A fetch from somebody else's repository that is under way.
pub struct Fetching<'r> {
    repo: &'r Repo,
    running: Running,
    url: String,
    /// The ref that it writes.
    name: String,
    seconds: u64,
}

impl Fetching<'_> {
    /// The branch's tip, or `None` if it is not there. The time counts from the start, so fetches that were
    /// started together take no longer than one.
    pub fn finish(self) -> Result<Option<Oid>> {
        let Self { repo, running, url, name, seconds } = self;
        let done = running.finish(Duration::from_secs(seconds))?.ok_or_else(|| {
            fail(
                format!("{url} did not send it within {} (the setting {PATIENCE})", count(seconds, "second")),
                format!("{}, or allow more time with `git config {PATIENCE} SECONDS`", check_fetch(&url)),
            )
        })?;
        let found = was_found(&done, &url, false)?;
        Ok(repo.find_ref(&name)?.filter(|_| found))
    }
}

fn check_fetch(remote: &str) -> String {
    // git would take such an address for an option, and some options name a program to run.
    let end_of_options = if remote.starts_with('-') { "-- " } else { "" };
    format!("check that `git fetch {end_of_options}{}` works", shell_word(remote))
}

/// Whether a fetch found what it asked for.
fn was_found(done: &Output, remote: &str, is_pattern: bool) -> Result<bool> {
    match complaint(done) {
        _ if done.status.success() => Ok(true),
        // With `--depth`, a pattern that matches nothing fails without a word.
        said if said.contains("couldn't find remote ref") || said.is_empty() && is_pattern => Ok(false),
        said => Err(fail(format!("cannot fetch from {remote}: {said}"), check_fetch(remote))),
    }
}

impl Repo {
    /// The names of the remotes, `origin` first.
    pub fn remotes(&self) -> Vec<String> {
        let mut names: Vec<_> = self.inner.remote_names().iter().map(|name| name.to_string()).collect();
        names.sort_by_key(|name| name != "origin");
        names
    }

    /// Gives the repository an `origin`, or gives that another address.
    pub fn add_origin(&self, url: &str) -> Result<()> {
        self.store_setting("remote.origin.url", url)?;
        self.store_setting("remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
    }

    pub fn remote_url(&self, remote: &str) -> Option<String> {
        self.setting(&format!("remote.{remote}.url"))
    }

    /// Every remote's address in [`normalise_remote`] form. A relative path identifies nothing.
    pub fn remote_identities(&self) -> Vec<String> {
        let urls = self.remotes().into_iter().filter_map(|remote| self.remote_url(&remote));
        urls.filter(|url| !url.starts_with('.')).map(|url| normalise_remote(&url)).collect()
    }

    pub fn is_shallow(&self) -> bool {
        self.inner.is_shallow().unwrap_or(false)
    }

    fn is_partial(&self, remote: &str) -> bool {
        self.setting_is_on(&format!("remote.{remote}.promisor"))
            || self.setting("extensions.partialClone").is_some()
    }

    /// Whether fetching can supply objects that are missing here.
    pub fn is_incomplete(&self, remote: &str) -> bool {
        self.is_shallow() || self.is_partial(remote)
    }

    /// Whether a plain `git fetch` leaves out some of a remote's branches, as in a shallow clone.
    pub fn lacks_branches(&self, remote: &str) -> bool {
        self.is_shallow()
            || self.setting(&format!("remote.{remote}.fetch")).is_some_and(|spec| !spec.contains('*'))
    }

    /// Brings the tracking ref of a remote branch up to date, with its whole history and every
    /// blob, even in a shallow or partial clone. Returns its tip, or `None` if it is not there.
    pub fn fetch(&self, remote: &str, branch: &str) -> Result<Option<Oid>> {
        let found = self.run_fetch(remote, branch, &format!("refs/remotes/{remote}/{branch}"))?;
        Ok(self.fetched_tip(remote, branch)?.filter(|_| found))
    }

    /// Starts to fetch a branch at any address into the ref `name`. Several such fetches can run at once.
    /// With a `deadline`, nobody is there to be asked for a password.
    pub fn fetch_aside(
        &self,
        url: &str,
        branch: &str,
        name: &str,
        deadline: Option<Instant>,
    ) -> Result<Fetching<'_>> {
        let left =
            deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()).as_secs().max(1));
        let seconds =
            left.or_else(|| self.setting(PATIENCE).map_or(Some(DEFAULT_PATIENCE), |text| text.parse().ok()));
        let seconds = seconds.filter(|seconds| *seconds > 0).ok_or_else(|| {
            fail(
                format!("the git setting {PATIENCE} is no number of seconds"),
                format!("set it as in `git config {PATIENCE} 60`"),
            )
        })?;
        let mut fetch = self.fetch_command(url);
        fetch.args(["--no-auto-gc", "--", url, &format!("+refs/heads/{branch}:{name}")]);
        let running = Running::start(fetch.envs(NO_PROMPTS.into_iter().filter(|_| deadline.is_some())))?;
        Ok(Fetching { repo: self, running, url: url.to_owned(), name: name.to_owned(), seconds })
    }

    /// The commit of the first of some refs, given by their full names, that is there at any address.
    pub fn commit_at(&self, url: &str, names: &[String]) -> Result<Option<Oid>> {
        // An annotated tag is listed with its commit under this name.
        let names = Vec::from_iter(names.iter().flat_map(|name| [format!("{name}^{{}}"), name.clone()]));
        let listing = output(self.git().args(["ls-remote", "--", url]).args(&names))?;
        let id_of = |name: &String| listing.lines().find_map(|line| line.strip_suffix(&format!("\t{name}")));
        Ok(names.iter().find_map(id_of).and_then(|id| id.parse().ok()))
    }

    /// Where a remote's branch stood when it was last fetched.
    pub fn fetched_tip(&self, remote: &str, branch: &str) -> Result<Option<Oid>> {
        self.find_ref(&format!("refs/remotes/{remote}/{branch}"))
    }

    /// Fetches every branch below `prefix`, forgetting those that the remote no longer has.
    pub fn fetch_all(&self, remote: &str, prefix: &str) -> Result<()> {
        self.run_fetch(remote, &format!("{prefix}*"), &format!("refs/remotes/{remote}/{prefix}*")).map(drop)
    }

    /// Makes the refs below `prefix` those that the remote has.
    pub fn mirror(&self, remote: &str, prefix: &str) -> Result<()> {
        let refspec = format!("+{prefix}*:{prefix}*");
        output(self.git().args(FETCH).args(["--no-filter", "--", remote, &refspec])).map(drop)
    }

    /// Replaces or, with no `new`, deletes a ref on the remote, if it still is at `old`.
    pub fn replace_remote_ref(
        &self,
        remote: &str,
        name: &str,
        old: Option<Oid>,
        new: Option<Oid>,
    ) -> Result<()> {
        let [old, new] = [old, new].map(|id| id.map(|id| id.to_string()).unwrap_or_default());
        let mut push = self.push_command();
        push.args([&format!("--force-with-lease={name}:{old}"), "--", remote, &format!("{new}:{name}")]);
        let done = run(&mut push)?;
        if done.status.success() { Ok(()) } else { Err(self.push_error(remote, &done)) }
    }

    /// The folder of hooks that the person or their organisation has set for all repositories.
    fn hooks_for_all(&self) -> Option<String> {
        self.setting("core.hooksPath").filter(|_| !self.has_own_setting("core.hooksPath"))
    }

    /// A project's own pre-push hook checks its code, of which our refs have none. One for all repositories may look
    /// for secrets, so that one runs.
    fn push_command(&self) -> Command {
        let mut push = self.git();
        push.env("LC_ALL", "C").args(["push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no"]);
        push.args(self.hooks_for_all().is_none().then_some("--no-verify"));
        push
    }

    fn push_error(&self, remote: &str, done: &Output) -> anyhow::Error {
        let said = complaint(done);
        let report = String::from_utf8_lossy(&done.stdout);
        // Git says this much once it has reached the remote, and reports on no ref if a hook refused.
        let is_hooks_doing = said.contains("failed to push some refs") && !report.contains('\t');
        match self.hooks_for_all().filter(|_| is_hooks_doing) {
            Some(folder) => fail(
                format!(
                    "the pre-push hook in {folder} refused the push: {} {said}",
                    remove_secrets(&one_line(&report))
                ),
                "mend what it found, or have it pass over the refs with `smem/` in their names; nothing is lost",
            ),
            None => fail(
                format!("cannot push to {remote}: {said}"),
                format!("check that `git push {}` works; nothing is lost", shell_word(remote)),
            ),
        }
    }

    pub(super) fn fetch_command(&self, remote: &str) -> Command {
        let mut fetch = self.git();
        fetch.env("LC_ALL", "C").args(FETCH);
        if self.is_partial(remote) {
            fetch.args(["--refetch", "--no-filter"]);
        }
        fetch
    }

    fn fetch_of(&self, remote: &str, branches: &str, to: &str) -> Command {
        let mut fetch = self.fetch_command(remote);
        if self.is_shallow() {
            // Git takes the next number for `--unshallow`, which would fetch the history of the code as well.
            fetch.arg("--depth=2147483646");
        }
        fetch.args(["--no-auto-gc", "--", remote, &format!("+refs/heads/{branches}:{to}")]);
        fetch
    }

    fn run_fetch(&self, remote: &str, branches: &str, to: &str) -> Result<bool> {
        was_found(&run(&mut self.fetch_of(remote, branches, to))?, remote, branches.ends_with('*'))
    }

    /// Like [`Self::fetch`] where nobody is there: it asks for no password, and gives up at `deadline`.
    pub fn fetch_unattended(&self, remote: &str, branch: &str, deadline: Instant) -> Result<bool> {
        let mut fetch = self.fetch_of(remote, branch, &format!("refs/remotes/{remote}/{branch}"));
        let done = Running::start(fetch.envs(NO_PROMPTS))?
            .finish(deadline.saturating_duration_since(Instant::now()))?;
        was_found(
            &done.ok_or_else(|| fail(format!("{remote} did not answer in time"), check_fetch(remote)))?,
            remote,
            false,
        )
    }

    /// Pushes a commit to a branch. With `replacing`, it overwrites that tip and no other.
    pub fn push(&self, remote: &str, commit: Oid, branch: &str, replacing: Option<Oid>) -> Result<Pushed> {
        let mut push = self.push_command();
        push.args(replacing.map(|old| format!("--force-with-lease=refs/heads/{branch}:{old}")));
        let done = run(push.args(["--", remote, &format!("{commit}:refs/heads/{branch}")]))?;
        let (report, said) = (String::from_utf8_lossy(&done.stdout), complaint(&done));
        if done.status.success() {
            // A single-branch clone has no refspec that would record this.
            output(self.git().args([
                "update-ref",
                &format!("refs/remotes/{remote}/{branch}"),
                &commit.to_string(),
            ]))?;
            return Ok(Pushed::Accepted);
        }
        let raced = ["cannot lock ref", "incorrect old value"]
            .iter()
            .any(|sign| said.contains(sign) || report.contains(sign));
        if report.contains("[rejected]") || raced {
            Ok(Pushed::Behind)
        } else if let Some((_, reason)) = report.split_once("[remote rejected]") {
            Ok(Pushed::Refused(
                reason.lines().next().unwrap_or_default().trim_matches([' ', '(', ')']).to_owned(),
            ))
        } else {
            Err(self.push_error(remote, &done))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_remote_is_one() {
        for url in [
            "git@forge.test:Team/app.git",
            "https://u:pw@forge.test/team/app/",
            "ssh://git@forge.test:22/team/app.git",
        ] {
            assert_eq!(normalise_remote(url), "forge.test/team/app");
        }
        assert_eq!(normalise_remote("file:///srv/App.git"), normalise_remote("/srv/App"));
    }
}
