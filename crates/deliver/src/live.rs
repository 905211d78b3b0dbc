//! This machine, as guards see it. Each thing is looked up when it is first asked for, and only once.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::hash::Hash;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Error, Result};
use smem_base::Agent;
use smem_base::environment::Environment;
use smem_base::files::TextFile;
use smem_git::{FileStatus, Oid, Repo};
use smem_guard::{Changed, Commits, Cue, Fact, Level, Rule, World};
use smem_ledger::Acceptance;
use smem_shell::{Checkout, Disk, Entry};

use super::table::Table;

/// What only an agent's session can tell. The methods are those of [`World`].
pub trait Session {
    fn takes_rewrites(&self, _checkout: Option<&Checkout>) -> bool {
        true
    }

    fn insists(&self) -> bool {
        false
    }

    fn facts(&self, _rule: &Rule, _checkout: &Checkout) -> Vec<Fact> {
        Vec::new()
    }
}

/// One in which nothing has happened yet.
pub struct NoSession;

impl Session for NoSession {}

struct Memo<K, V>(RefCell<HashMap<K, V>>);

impl<K: Clone + Eq + Hash, V: Clone> Memo<K, V> {
    fn new() -> Self {
        Self(RefCell::default())
    }

    fn get(&self, key: &K, make: impl FnOnce() -> V) -> V {
        if let Some(known) = self.0.borrow().get(key) {
            return known.clone();
        }
        let value = make();
        self.0.borrow_mut().insert(key.clone(), value.clone());
        value
    }
}

pub struct Live<'a> {
    environment: &'a Environment,
    /// Where the session may be at home, the likeliest first.
    folders: Vec<PathBuf>,
    agent: Option<Agent>,
    /// The catalog that a repository's own hook is for.
    root: Option<Oid>,
    session: &'a dyn Session,
    checkouts: Memo<PathBuf, Option<Checkout>>,
    tables: Memo<PathBuf, Option<Rc<Table>>>,
    personal: OnceCell<Option<Table>>,
    repos: Memo<PathBuf, Option<Rc<Repo>>>,
    uncommitted: Memo<PathBuf, Option<Vec<Changed>>>,
    committed: Memo<(PathBuf, Commits), Option<Vec<String>>>,
    fault: OnceCell<Error>,
}

/// How far the person lets guards go in a repository.
pub fn level(repo: &Repo) -> Level {
    match repo.setting("smem.guards").as_deref() {
        Some("false" | "no" | "0") => Level::Off,
        name => name.and_then(|name| name.parse().ok()).unwrap_or_default(),
    }
}

impl<'a> Live<'a> {
    /// For any agent, in no session.
    pub fn at(folder: &Path, environment: &'a Environment) -> Self {
        Self::new(vec![folder.to_owned()], environment, None, None, &NoSession)
    }

    pub fn new(
        folders: Vec<PathBuf>,
        environment: &'a Environment,
        agent: Option<Agent>,
        root: Option<Oid>,
        session: &'a dyn Session,
    ) -> Self {
        Self {
            environment,
            folders,
            agent,
            root,
            session,
            checkouts: Memo::new(),
            tables: Memo::new(),
            personal: OnceCell::new(),
            repos: Memo::new(),
            uncommitted: Memo::new(),
            committed: Memo::new(),
            fault: OnceCell::new(),
        }
    }

    /// Fails if some repository's rules could not be read. The others' have acted all the same.
    pub fn finish(self) -> Result<()> {
        self.fault.into_inner().map_or(Ok(()), Err)
    }

    fn table(&self, checkout: &Checkout) -> Option<Rc<Table>> {
        self.tables.get(&checkout.git_dir, || {
            let table = Table::of(checkout, &Acceptance::of(self.environment), self.root);
            table.map_err(|fault| self.fault.set(fault)).ok()?.map(Rc::new)
        })
    }

    fn personal(&self) -> Option<&Table> {
        let read = || Table::personal(self.environment).map_err(|fault| self.fault.set(fault)).ok()?;
        self.personal.get_or_init(read).as_ref()
    }

    fn repo(&self, checkout: &Checkout) -> Option<Rc<Repo>> {
        self.repos.get(&checkout.top, || Repo::with_user_settings(&checkout.top).map(Rc::new))
    }
}

impl Disk for Live<'_> {
    fn entry(&self, path: &Path) -> Option<Entry> {
        match path.metadata() {
            Ok(facts) => Some(if facts.is_dir() { Entry::Folder } else { Entry::File }),
            Err(error) => matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
                .then_some(Entry::Missing),
        }
    }

    fn real(&self, path: &Path) -> PathBuf {
        let real = soft_canonicalize::soft_canonicalize(path);
        real.unwrap_or_else(|_| {
            path.parent()
                .zip(path.file_name())
                .map_or(path.to_owned(), |(folder, name)| self.real(folder).join(name))
        })
    }

    fn matches(&self, folder: &Path, glob: &str) -> Option<Vec<PathBuf>> {
        super::glob::matches(folder, glob)
    }

    fn home(&self) -> Option<PathBuf> {
        self.environment.home().ok()
    }

    fn checkout(&self, path: &Path) -> Option<Checkout> {
        let folder = path.ancestors().find(|folder| folder.is_dir())?;
        self.checkouts.get(&folder.to_owned(), || {
            let (top, git_dir) = smem_git::locate(folder)?;
            Some(Checkout { top: self.real(&top), git_dir: self.real(&git_dir) })
        })
    }

    fn branch(&self, checkout: &Checkout) -> Option<String> {
        Some(self.repo(checkout)?.branch().unwrap_or("HEAD".to_owned()))
    }

    fn has_ref(&self, checkout: &Checkout, name: &str) -> Option<bool> {
        Some(self.repo(checkout)?.find_ref(name).is_ok_and(|found| found.is_some()))
    }

    fn setting(&self, checkout: &Checkout, key: &str) -> Option<String> {
        self.repo(checkout)?.setting(key)
    }
}

impl World for Live<'_> {
    fn session_checkout(&self) -> Option<Checkout> {
        let mut checkouts = self.folders.iter().filter_map(|folder| self.checkout(folder));
        let with_catalog = checkouts.clone().find(|checkout| self.table(checkout).is_some());
        with_catalog.or_else(|| self.personal().and_then(|_| checkouts.next()))
    }

    fn rules(&self, checkout: &Checkout, cue: &Cue) -> Vec<Rc<Rule>> {
        let table = self.table(checkout);
        let teams = table.iter().flat_map(|table| table.rules(self.agent, cue));
        let mut all: Vec<_> = teams.map(|(rule, _)| Rc::new(rule)).collect();
        for (rule, scope) in self.personal().into_iter().flat_map(|table| table.rules(self.agent, cue)) {
            let is_here =
                scope.repos.is_empty() || self.repo(checkout).is_some_and(|repo| scope.takes_in(&repo));
            let is_adopted = |other: &Rc<Rule>| other.guard == rule.guard && other.scope == rule.scope;
            if is_here && !all.iter().any(is_adopted) {
                all.push(Rc::new(Rule { is_personal: true, ..rule }));
            }
        }
        all
    }

    fn level(&self, checkout: &Checkout) -> Level {
        self.repo(checkout).map_or(Level::On, |repo| level(&repo))
    }

    fn takes_rewrites(&self) -> bool {
        self.session
            .takes_rewrites(self.folders.iter().rev().find_map(|folder| self.checkout(folder)).as_ref())
    }

    fn insists(&self) -> bool {
        self.session.insists()
    }

    fn is_on_path(&self, program: &str) -> bool {
        self.environment.has_program(program)
    }

    fn text(&self, path: &Path) -> Option<String> {
        path.is_file().then(|| TextFile::read_lossy(path).ok()).flatten().map(|file| file.text)
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        path.is_symlink().then(|| self.real(path))
    }

    fn facts(&self, rule: &Rule, checkout: &Checkout) -> Vec<Fact> {
        self.session.facts(rule, checkout)
    }

    fn uncommitted(&self, checkout: &Checkout) -> Option<Vec<Changed>> {
        self.uncommitted.get(&checkout.top, || {
            let files = self.repo(checkout)?.status().ok()?;
            Some(files.into_iter().map(|file| dated(file, &checkout.top)).collect())
        })
    }

    fn committed(&self, checkout: &Checkout, commits: &Commits) -> Option<Vec<String>> {
        self.committed.get(&(checkout.top.clone(), commits.clone()), || match commits {
            Commits::Last(revision) => self.repo(checkout)?.changed_in_commit(revision).ok(),
            Commits::Unmerged(revision) => self.repo(checkout)?.changed_on_branch(revision),
        })
    }
}

fn dated(
    FileStatus { path, differs, is_staged, is_unstaged, is_tracked }: FileStatus,
    top: &Path,
) -> Changed {
    let file = top.join(&path);
    // Removing a file writes to the folder above it.
    let written = file.ancestors().find_map(|path| path.symlink_metadata().ok()?.modified().ok());
    let age = written.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    let at = age.map_or(0, |age| age.as_millis() as _);
    Changed {
        path,
        at,
        is_gone: file.symlink_metadata().is_err(),
        differs,
        is_staged,
        is_unstaged,
        is_tracked,
    }
}
