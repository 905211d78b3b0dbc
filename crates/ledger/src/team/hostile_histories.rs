//! Random histories in which removed signers and strangers push whatever a fast-forward allows.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use smem_git::{Files, Oid, Repo};

use super::repair::{RepairOptions, repair};
use crate::history::History;
use crate::verify::{Pins, verify};
use crate::{
    Action, BRANCH, Bump, Draft, Fate, Holder, Ledger, Pattern, Resolution, ReviewMode, Role, Snapshot,
    Stamp, Trust, init, local_ref, require_signer, seal,
};

const TEAM: usize = 5;
/// Never listed by the team.
const STRANGER: usize = TEAM;
/// Readers: one that looks after every push, one that seldom does, and one that forgets everything.
const READERS: [usize; 3] = [TEAM + 1, TEAM + 2, TEAM + 3];

/// Clones that share their objects, each with its own person, refs and pins.
struct Clones {
    folder: tempfile::TempDir,
    repos: Vec<Repo>,
    holders: Vec<Holder>,
}

fn stamp() -> Stamp {
    Stamp::new(ReviewMode::Command, "")
}

fn names(catalog: &Snapshot) -> Vec<String> {
    catalog.patterns().unwrap().into_iter().map(|pattern| pattern.name).collect()
}

impl Clones {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("objects")).unwrap();
        let open = |who: usize| {
            let top = folder.path().join(who.to_string());
            let email = format!("p{who}@example.com");
            fs::create_dir_all(top.join(".git/refs")).unwrap();
            std::os::unix::fs::symlink(folder.path().join("objects"), top.join(".git/objects")).unwrap();
            smem_git::generate_ssh_key(&top.join("key"), &email).unwrap();
            let remote = if READERS.contains(&who) { "[remote \"origin\"]\nurl = nowhere\n" } else { "" };
            let config = format!("[user]\nname = p\nemail = {email}\n[smem]\nsigningKey = key\n{remote}");
            fs::write(top.join(".git/config"), config).unwrap();
            fs::write(top.join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
            Repo::around(&top).unwrap()
        };
        let repos: Vec<_> = (0..=READERS[2]).map(open).collect();
        let holder = |repo: &Repo| {
            let signer = require_signer(repo).unwrap();
            Holder { key: repo.public_key(&signer).unwrap(), email: signer.identity.email }
        };
        Self { holders: repos.iter().map(holder).collect(), folder, repos }
    }

    fn forget(&self, who: usize) {
        let git_dir = self.repos[who].common_dir();
        for state in ["smem", "refs/heads", "refs/remotes"] {
            drop(fs::remove_dir_all(git_dir.join(state)));
        }
    }

    fn point(&self, who: usize, name: &str, commit: Oid) {
        let path: PathBuf = self.repos[who].common_dir().join(name);
        smem_base::files::write_atomically(&path, format!("{commit}\n").as_bytes()).unwrap();
    }

    fn at(&self, commit: Oid) -> Snapshot<'_> {
        Snapshot::at(&self.repos[0], commit).unwrap()
    }

    fn role(&self, who: usize, commit: Oid) -> Option<Role> {
        self.at(commit).policy().role(&self.holders[who].email)
    }

    fn root(&self, who: usize) -> Oid {
        self.forget(who);
        let repo = &self.repos[who];
        let ledger = Ledger::new(&self.repos[who]).unwrap();
        init::init(&ledger, None, Some(&require_signer(repo).unwrap()), None, crate::TEAM_POLICY).unwrap();
        ledger.tip().unwrap()
    }

    fn sign(&self, who: usize, draft: &Draft, parent: Oid) -> Oid {
        draft.write(&self.repos[who], &require_signer(&self.repos[who]).unwrap(), Some(parent)).unwrap()
    }

    fn rule(&self, who: usize, parent: Oid, name: &str) -> Draft {
        let mut pattern = Pattern::blank(&format!("manual:{name}"), name);
        pattern.resolutions.push(Resolution { summary: format!("Do {name}."), ..Resolution::default() });
        let by = self.repos[who].identity().unwrap();
        Draft::decision(&self.at(parent), Action::Promote, pattern, Bump::Patch, &stamp(), &by).unwrap()
    }

    /// `who` gives `whom` a role, or removes them. Nothing happens if that would leave no admin.
    fn set_role(&self, who: usize, parent: Oid, whom: usize, role: Option<Role>) -> Oid {
        let catalog = self.at(parent);
        let holder = &self.holders[whom];
        let mut trust: Trust = catalog.trust.clone();
        match role {
            None => trust.holders.retain(|held| held != holder),
            Some(_) if !trust.holders.contains(holder) => trust.holders.push(holder.clone()),
            Some(_) => {}
        }
        trust.set_role(&holder.email, role);
        let draft = Draft::trust(&catalog, Action::Signer, "change a role", &trust, &stamp());
        draft.filter(|_| trust.check().is_ok()).map_or(parent, |draft| self.sign(who, &draft, parent))
    }

    /// A commit with no signature, made by plain git.
    fn unsigned(&self, parents: &[Oid], tree_of: Oid, files: &Files) -> Oid {
        let tree = self.repos[0].write_tree(Some(self.at(tree_of).tree), files).unwrap();
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        git.current_dir(self.folder.path().join("0")).args(["commit-tree", "-m", "Merge", &tree.to_string()]);
        git.args(parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]));
        String::from_utf8(git.output().unwrap().stdout).unwrap().trim().parse().unwrap()
    }

    fn seal(&self, who: usize, tip: Oid, base: Oid) -> Oid {
        seal::write(&self.repos[who], &require_signer(&self.repos[who]).unwrap(), tip, base).unwrap()
    }

    /// What a forge does: the changes from `base` to `tip`, and `more`, as one unsigned commit.
    fn squash(&self, onto: Oid, base: Oid, tip: Oid, more: Files) -> Oid {
        let repo = &self.repos[0];
        let changes = repo.changes(Some(self.at(base).tree), self.at(tip).tree).unwrap().into_iter();
        let files = changes.map(|change| (change.path, change.new.map(|entry| repo.blob(entry.id).unwrap())));
        self.unsigned(&[onto], onto, &files.chain(more).collect())
    }

    fn patterns_of(&self, commit: Oid) -> Files {
        let file = |pattern: Pattern| (pattern.id.path(), Some(pattern.to_json().into_bytes()));
        self.at(commit).patterns().unwrap().into_iter().map(file).collect()
    }
}

/// One story. `team` is the team's own line, and `tip` what the remote has.
struct Story<'c> {
    clones: &'c Clones,
    random: fastrand::Rng,
    team: Vec<Oid>,
    tip: Oid,
    /// The ends of lines that outsiders made.
    forks: Vec<Oid>,
    /// The seals of proposals that were merged without them.
    spent: Vec<Oid>,
    rules: usize,
}

impl Story<'_> {
    fn ours(&self) -> Oid {
        self.team[self.team.len() - 1]
    }

    fn publish(&mut self, commit: Oid) {
        self.team.push(commit);
        self.tip = commit;
    }

    fn someone(&mut self, fits: impl Fn(usize) -> bool) -> Option<usize> {
        self.random.choice((0..=STRANGER).filter(|who| fits(*who)).collect::<Vec<_>>())
    }

    fn admin(&mut self) -> usize {
        let clones = self.clones;
        let ours = self.ours();
        self.someone(|who| clones.role(who, ours) == Some(Role::Admin)).unwrap()
    }

    fn rule(&mut self, who: usize, parent: Oid, kind: &str) -> Draft {
        self.rules += 1;
        self.clones.rule(who, parent, &format!("{kind}-{}", self.rules))
    }

    /// The team's tip, two decisions on it, and their seal.
    fn proposal(&mut self) -> [Oid; 4] {
        let clones = self.clones;
        let ours = self.ours();
        let admin = self.admin();
        let first = clones.sign(admin, &self.rule(admin, ours, "good"), ours);
        let second = clones.sign(admin, &self.rule(admin, first, "good"), first);
        [ours, first, second, clones.seal(admin, second, ours)]
    }

    /// Someone squashes a proposal of the team's and adds, drops or alters a rule, or uses an old proof again.
    fn outsider_squashes(&mut self) {
        let clones = self.clones;
        let [ours, first, _, sealed] = self.proposal();
        let admin = self.admin();
        let own = clones.patterns_of(first).into_iter().find(|file| !clones.patterns_of(ours).contains(file));
        let bad = self.rule(admin, ours, "bad").files;
        let own = own.unwrap();
        let altered =
            String::from_utf8(own.1.unwrap()).unwrap().replace("\"name\": \"good", "\"name\": \"bad");
        self.tip = match (self.random.u8(..4), self.spent.pop()) {
            (0, Some(old)) => clones.squash(self.tip, seal::unsealed(&clones.repos[0], old), old, Vec::new()),
            (1, _) => clones.squash(self.tip, ours, sealed, vec![(own.0, None)]),
            (2, _) => clones.squash(self.tip, ours, sealed, vec![(own.0, Some(altered.into_bytes()))]),
            _ => clones.squash(self.tip, ours, sealed, bad),
        };
    }

    fn team_works(&mut self) {
        let clones = self.clones;
        let ours = self.ours();
        let admin = self.admin();
        let other = self.someone(|who| who != admin && clones.role(who, ours).is_some());
        let commit = match (self.random.u8(..7), other) {
            (0 | 1, Some(other)) => clones.set_role(admin, ours, other, None),
            (2, Some(other)) => clones.set_role(admin, ours, other, Some(Role::Reviewer)),
            // A proposal that is merged after the catalog has moved on.
            (3, _) => {
                let [first, second] =
                    [(); 2].map(|()| clones.sign(admin, &self.rule(admin, ours, "good"), ours));
                self.spent.push(clones.seal(admin, second, ours));
                clones.unsigned(&[first, second], first, &clones.patterns_of(second))
            }
            // The same by squash or by rebase.
            (style @ (4 | 5), _) => {
                let moved = clones.sign(admin, &self.rule(admin, ours, "good"), ours);
                let line = self.proposal();
                let steps = if style == 4 { vec![ours, line[3]] } else { line.to_vec() };
                steps.windows(2).fold(moved, |onto, step| clones.squash(onto, step[0], step[1], Vec::new()))
            }
            _ => clones.sign(admin, &self.rule(admin, ours, "good"), ours),
        };
        self.publish(commit);
    }

    /// Someone whom the team does not list builds a line on which they may sign, and merges it in.
    fn outsider_pushes(&mut self) {
        let clones = self.clones;
        let ours = self.ours();
        let Some(mut who) = self.someone(|who| clones.role(who, ours).is_none()) else { return };
        let starts = self.team.iter().chain(&self.forks).filter(|start| clones.role(who, **start).is_some());
        let start = self.random.choice(starts.copied().collect::<Vec<_>>());
        let mut line = start.unwrap_or_else(|| clones.root(who));
        for _ in 0..self.random.u8(..4) {
            if clones.role(who, line) != Some(Role::Admin) {
                break;
            }
            let whom = self.random.usize(..=STRANGER);
            let role = [None, None, Some(Role::Reviewer), Some(Role::Admin)][self.random.usize(..4)];
            let next =
                clones.set_role(who, line, whom, if whom == STRANGER { Some(Role::Admin) } else { role });
            let heir =
                self.someone(|who| clones.role(who, ours).is_none() && clones.role(who, next).is_some());
            (line, who) = heir.map_or((line, who), |heir| (next, heir));
        }
        line = clones.sign(who, &self.rule(who, line, "bad"), line);
        if let Some(start) = start.filter(|_| self.random.u8(..3) == 0) {
            self.tip = clones.squash(self.tip, start, clones.seal(who, line, start), Vec::new());
            return;
        }
        if self.random.u8(..4) == 0 {
            // A merge with an old commit of the team's gives a later merge two bases.
            let old = self.team[self.random.usize(..self.team.len())];
            line = clones.unsigned(&[line, old], line, &clones.patterns_of(old));
        }
        self.forks.push(line);
        let mut parents = [self.tip, line];
        self.random.shuffle(&mut parents);
        let (tree_of, other) = if self.random.bool() { (line, ours) } else { (ours, line) };
        let files = if self.random.bool() { clones.patterns_of(other) } else { Vec::new() };
        self.tip = clones.unsigned(&parents, tree_of, &files);
        if self.random.bool() {
            self.outsider_repairs(who, line);
        }
    }

    fn outsider_repairs(&mut self, who: usize, line: Oid) {
        let repo = &self.clones.repos[who];
        let history = History::load(repo, &[self.tip]).unwrap();
        let [beyond, _] = history.fork(self.tip, line).sides;
        let named = beyond.into_iter().map(|place| (history.commits[place].id, Fate::Dropped)).collect();
        let draft = Draft::repair(line, &named, Vec::new(), &stamp());
        let signer = require_signer(repo).unwrap();
        self.tip = draft.write_over(repo, &signer, Some(self.tip), Some(self.clones.at(line).tree)).unwrap();
    }

    /// An admin who has seen the team's line, and who gives no flags.
    fn admin_repairs(&mut self) {
        let admin = self.admin();
        let ours = self.ours();
        self.clones.forget(admin);
        self.clones.point(admin, &local_ref(BRANCH), self.tip);
        let ledger = Ledger::new(&self.clones.repos[admin]).unwrap();
        ledger.remember(|state| (state.root, state.published) = (Some(self.team[0]), Some(ours))).unwrap();
        assert!(repair(&ledger, &stamp(), &RepairOptions::default()).unwrap().is_some());
        let before = self.clones.at(ours);
        let after = ledger.verified().unwrap();
        assert_eq!(after.trust.policy.roles, before.trust.policy.roles);
        assert_eq!(names(&after), names(&before));
        assert!(after.trust == before.trust && after.patterns().unwrap() == before.patterns().unwrap());
        // The id that `verify` prints is all that a fresh clone needs.
        let pin = ledger.report(after.commit, None).unwrap().pin;
        let pins = Pins::default().naming(ledger.repo, pin, after.commit).unwrap();
        verify(ledger.repo, after.commit, pins).unwrap().require_sound("the repair").unwrap();
        self.publish(after.commit);
    }

    /// The commit that a reader serves after a fetch. Its rules are checked.
    fn serves(&self, reader: usize) -> Option<Oid> {
        self.clones.point(reader, &format!("refs/remotes/origin/{BRANCH}"), self.tip);
        let (catalog, _) = Ledger::open(&self.clones.repos[reader]).unwrap().offline().readable().ok()?;
        let names = names(&catalog);
        assert!(names.iter().all(|name| name.starts_with("good")), "reader {reader} serves {names:?}");
        assert!(self.team.contains(&catalog.commit), "reader {reader} has left the team's line");
        Some(catalog.commit)
    }
}

#[test]
fn only_the_teams_rules_are_served_and_an_admin_can_always_repair() {
    let clones = Clones::new();
    let mut team = vec![clones.root(0)];
    for who in 1..TEAM {
        let role = if who < TEAM - 1 { Role::Admin } else { Role::Reviewer };
        team.push(clones.set_role(0, team[who - 1], who, Some(role)));
    }
    let seeds = std::env::var("SMEM_TEST_SEEDS").map_or(12, |count| count.parse().unwrap());
    for seed in 0..seeds {
        eprintln!("seed {seed}");
        let random = fastrand::Rng::with_seed(seed);
        let tip = team[TEAM - 1];
        let mut story = Story {
            clones: &clones,
            random,
            team: team.clone(),
            tip,
            forks: Vec::new(),
            spent: Vec::new(),
            rules: 0,
        };
        for reader in READERS {
            clones.forget(reader);
            assert_eq!(story.serves(reader), Some(tip));
        }
        for step in 0..12 {
            match (story.tip == story.ours(), step > 1 && story.random.u8(..5) < 2) {
                (_, true) if story.random.u8(..4) == 0 => story.outsider_squashes(),
                (_, true) => story.outsider_pushes(),
                (true, false) => story.team_works(),
                (false, false) => story.admin_repairs(),
            }
            assert_eq!(story.serves(READERS[0]), Some(story.ours()));
            assert!(story.random.u8(..4) > 0 || story.serves(READERS[1]).is_some());
            clones.forget(READERS[2]);
            story.serves(READERS[2]);
        }
    }
}
