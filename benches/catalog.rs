//! Deciding and listing as a catalog grows, and verifying as its history does.

use anyhow::{Context as _, Result};
use gix::objs::WriteTo as _;
use serde_json::{Value, json};
use smem_git::{Oid, Repo};
use smem_ledger::{Action, Bump, Draft, Ledger, Pattern, Resolution, ReviewMode, Snapshot, Stamp, seal};

use crate::measure::{SMEM, Sample, Scratch};

/// A repository with a signing key and a catalog.
pub fn repository() -> Result<Scratch> {
    let scratch = Scratch::new()?;
    let setup = "git init -q . && ssh-keygen -q -t ed25519 -N '' -f key && git config user.name Bench && git config user.email bench@example.com \
        && git config gpg.format ssh && git config user.signingKey \"$PWD/key\" && git config gc.auto 0 && git commit -q --allow-empty -m Start";
    scratch.time(&["sh", "-c", setup])?;
    scratch.time(&[SMEM, "init"])?;
    Ok(scratch)
}

pub fn candidate(number: usize) -> Value {
    let example = json!({ "session": "claude:a", "command": "make lint 2>&1 | tail -30", "cause": format!("pkg/a.go:12:3: the value is dropped (rule{number})") });
    json!({
        "key": format!("problem:lint:rule{number}"), "title": format!("Lint fails on rule{number}"), "frequency": 5,
        "sessions": ["claude:a", "claude:b", "codex:c"], "flavors": ["claude", "codex"], "examples": [example, example, example],
        "fix": { "summary": format!("Use the value that rule{number} reports.") }, "match": { "cause": [format!(r"\(rule{number}\)$")] },
    })
}

fn promotion(catalog: &Snapshot, number: usize, signer: &smem_git::Identity) -> Result<Draft> {
    let candidate = candidate(number);
    let text = |pointer: &str| candidate.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let mut pattern = Pattern::blank(text("/key"), text("/title"));
    (pattern.resolutions, pattern.matcher.cause) =
        (vec![Resolution::new(text("/fix/summary"))], vec![text("/match/cause/0").to_owned()]);
    pattern.provenance.evidence = serde_json::from_value(candidate.clone())?;
    Draft::decision(
        catalog,
        Action::Promote,
        pattern,
        Bump::Patch,
        &Stamp::new(ReviewMode::Command, "benchmark"),
        signer,
    )
}

/// Signs in process, since thousands of calls to ssh-keygen would take minutes.
struct Author {
    repo: Repo,
    objects: gix::Repository,
    key: ssh_key::PrivateKey,
    tip: Oid,
}

impl Author {
    fn new(scratch: &Scratch) -> Result<Self> {
        let repo = Repo::around(&scratch.path("")).context("there is no repository")?;
        let (key, tip) =
            (ssh_key::PrivateKey::read_openssh_file(scratch.path("key"))?, Ledger::open(&repo)?.tip()?);
        Ok(Self {
            objects: gix::open_opts(scratch.path(""), gix::open::Options::isolated())?,
            repo,
            key,
            tip,
        })
    }

    fn commit(&mut self, draft: &Draft, parent: Option<Oid>) -> Result<()> {
        let tree = self.repo.write_tree(
            parent.map(|id| self.repo.commit(id)).transpose()?.map(|commit| commit.tree),
            &draft.files,
        )?;
        self.write(tree, parent.as_slice(), &draft.message.to_string())
    }

    /// Lands the last commit, as a forge would.
    fn land(&mut self, style: &str) -> Result<()> {
        let last = self.repo.commit(self.tip)?;
        if style == "merged" {
            return self.write(last.tree, &[last.parents[0], last.id], "Merge\n");
        }
        let files = seal::files(&self.repo, &[&last])?.into_iter();
        let files: Vec<_> =
            files.map(|(name, content)| (format!("{}/{name}", seal::folder(last.id)), content)).collect();
        self.write(self.repo.write_tree(Some(last.tree), &files)?, &last.parents, "Squash\n")
    }

    fn write(&mut self, tree: Oid, parents: &[Oid], message: &str) -> Result<()> {
        let who = gix::actor::Signature {
            name: "Bench".into(),
            email: "bench@example.com".into(),
            time: gix::date::Time::now_utc(),
        };
        let parents = parents.iter().map(|id| id.to_string().parse()).collect::<Result<_, _>>()?;
        let message = message.into();
        let mut commit = gix::objs::Commit {
            tree: tree.to_string().parse()?,
            parents,
            author: who.clone(),
            committer: who,
            encoding: None,
            message,
            extra_headers: Vec::new(),
        };
        let mut payload = Vec::new();
        commit.write_to(&mut payload)?;
        let signature =
            self.key.sign("git", ssh_key::HashAlg::Sha512, &payload)?.to_pem(ssh_key::LineEnding::LF)?;
        commit.extra_headers.push(("gpgsig".into(), signature.into()));
        self.tip = self.objects.write_object(&commit)?.to_string().parse()?;
        Ok(())
    }

    /// Points the branch at the last commit and packs, as a fetch or git's own upkeep would.
    fn finish(&self, scratch: &Scratch) -> Result<()> {
        scratch.time(&[
            "git",
            "update-ref",
            &smem_ledger::local_ref(smem_ledger::BRANCH),
            &self.tip.to_string(),
        ])?;
        scratch.time(&["git", "gc", "--quiet", "--prune=now"]).map(drop)
    }
}

pub fn decisions() -> Result<()> {
    for patterns in [100, 1000, 10_000] {
        let scratch = repository()?;
        let mut author = Author::new(&scratch)?;
        let (empty, who) = (Snapshot::at(&author.repo, author.tip)?, author.repo.identity()?);
        let files = (0..patterns)
            .map(|number| Ok(promotion(&empty, number, &who)?.files))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let root = Draft::root("benchmark", &empty.trust, files, &Stamp::new(ReviewMode::Command, ""));
        author.commit(&root, None)?;
        author.finish(&scratch)?;
        std::fs::remove_file(author.repo.state_dir().join("trust.json"))?;
        scratch.time(&[SMEM, "init"])?;

        let (mut promote, mut commit, mut list) = (Vec::new(), Vec::new(), Vec::new());
        for number in patterns..patterns + 15 {
            std::fs::write(scratch.path("new.json"), json!([candidate(number)]).to_string())?;
            promote.push(scratch.time(&[SMEM, "promote", &format!("rule{number}"), "--from", "new.json"])?);
            scratch.time(&["git", "add", "new.json"])?;
            commit.push(scratch.time(&["git", "commit", "--quiet", "-S", "--message=Change"])?);
            list.push(scratch.time(&[SMEM, "list"])?);
        }
        let [promote, commit, list] = [promote, commit, list].map(Sample::typical);
        println!(
            "{patterns:6} patterns  promote {promote}   {:.2} times git commit -S ({:.1} ms)",
            promote.seconds / commit.seconds,
            commit.seconds * 1e3
        );
        println!("{patterns:6} patterns  list    {list}");
    }
    Ok(())
}

/// A repository whose catalog branch has this many decisions, each landed in this style if there is one.
fn history(commits: usize, style: Option<&str>) -> Result<Scratch> {
    /// Decisions go round this many patterns, as a real catalog's stay few.
    const PATTERNS: usize = 200;
    let scratch = repository()?;
    let mut author = Author::new(&scratch)?;
    let who = author.repo.identity()?;
    for number in 1..commits {
        let draft = promotion(&Snapshot::at(&author.repo, author.tip)?, number % PATTERNS, &who)?;
        author.commit(&draft, Some(author.tip))?;
        style.map(|style| author.land(style)).transpose()?;
    }
    author.finish(&scratch)?;
    Ok(scratch)
}

pub fn verification() -> Result<()> {
    let (small, large) = (history(2000, None)?, history(20_000, None)?);
    // Taken in turns, so that a slow minute on the machine weighs on both.
    let round = |_| Ok((small.time(&[SMEM, "verify"])?, large.time(&[SMEM, "verify"])?));
    let (short, long) = (0..5).map(round).collect::<Result<(Vec<_>, Vec<_>)>>()?;
    let [short, long] = [short, long].map(Sample::typical);
    let git = small.time(&["git", "log", "--format=%G?", smem_ledger::BRANCH])?.seconds;
    println!(
        "  2000 commits   verify  {short}   {:.0} times faster than git log --format=%G? ({git:.1} s)",
        git / short.seconds
    );
    println!(" 20000 commits   verify  {long}   {:.1} times as long", long.seconds / short.seconds);
    for style in ["merged", "squashed"] {
        let (small, large) = (history(500, Some(style))?, history(5000, Some(style))?);
        let round = |_| Ok((small.time(&[SMEM, "verify"])?, large.time(&[SMEM, "verify"])?));
        let (short, long) = (0..3).map(round).collect::<Result<(Vec<_>, Vec<_>)>>()?;
        let [short, long] = [short, long].map(Sample::typical);
        println!(
            "   500 {style:9} verify  {short}   5000: {long}   {:.1} times as long",
            long.seconds / short.seconds
        );
    }
    Ok(())
}
