//! Which of a hub's repositories a clone belongs to. That decides who may write and read where.
//!
//! A clone describes itself by *marks*, which anybody can make up. So the marks that come with a token for one
//! repository never lead another repository's clones there, and never lead that token anywhere else.

use anyhow::Result;
use smem_base::error::fail;
use smem_base::text::file_name;
use smem_git::normalise_remote;

use super::records::{Repository, id_for, mark};
use super::store::{Refused, Store, is_name, require};
use super::tables::{self, Filter};
use super::tokens::{self, Sender};

/// A clone has three. The rest is room for later kinds.
const MAX_MARKS: usize = 16;

impl Store {
    /// Finds the repository that a clone belongs to, or adds it, and notes what the clone reports of it.
    pub fn register(&mut self, sent: Repository, sender: &Sender) -> Result<Repository> {
        require(is_described(&sent), "it needs a `slug`, or 1 to 16 words as `marks`")?;
        self.change(|store| {
            let known = store.list::<Repository>(&Filter::default())?;
            let mut repo = match &sender.repo {
                Some(id) => tokens_own(id, &sent, &known)?,
                None => store.found_or_added(&sent, &known)?,
            };
            if !sent.marks.is_empty() {
                if sender.name.is_none() {
                    repo.verified = sent.verified.clone();
                }
                super::notices::take(&mut repo, sent, sender);
            }
            tables::put(&store.db, &repo)?;
            Ok(repo)
        })
    }

    /// For the hub itself and for its own token. They may write anywhere, so their marks are believed.
    fn found_or_added(&self, sent: &Repository, known: &[Repository]) -> Result<Repository> {
        let found = confirmed_home(sent, known).or_else(|| home_by_name(sent, known));
        let mut repo = match found {
            Some(repo) => repo.clone(),
            None => self.added(sent, known)?,
        };
        if repo.marks.is_empty() && !sent.marks.is_empty() {
            repo.name = sent.name.clone();
        }
        confirm(&mut repo, &sent.marks, known);
        Ok(repo)
    }

    /// A new repository. It gets the id that its name gives, or else that id with a number.
    fn added(&self, sent: &Repository, known: &[Repository]) -> Result<Repository> {
        let wanted = wanted_id(sent);
        // With two repositories of one name, the name no longer shows which one a token was made for.
        for namesake in known.iter().filter(|repo| id_for(&repo.name) == wanted) {
            tables::put(&self.db, &Repository { claimed: Vec::new(), ..namesake.clone() })?;
        }
        if with_id(&wanted, known).is_none() {
            return Ok(blank(&wanted, &sent.name));
        }
        // A token for `shop-2` was made for the repository of that name, and not for a second `shop`.
        let promised = tokens::all(&self.db, None)?;
        let is_free =
            |id: &String| with_id(id, known).is_none() && promised.iter().all(|token| token.repo != *id);
        let id = (2..).map(|number| format!("{wanted}-{number}")).find(is_free).expect("some number is free");
        Ok(blank(&id, &sent.name))
    }

    /// Takes the word of the hub's admin that the repository `id` is the one at this address.
    pub fn bind(&mut self, id: &str, url: &str) -> Result<()> {
        let address = normalise_remote(url);
        let remote = mark("remote", &address);
        self.change(|store| {
            let known = store.list::<Repository>(&Filter::default())?;
            if let Some(other) = known.iter().find(|repo| repo.id != id && repo.confirmed.contains(&remote)) {
                return Err(fail(
                    format!("the hub has {address} as the repository {}", other.id),
                    format!("make the token with `--repo {}`", other.id),
                ));
            }
            let mut repo = with_id(id, &known).cloned().unwrap_or_else(|| blank(id, file_name(&address)));
            confirm(&mut repo, &[remote], &known);
            tables::put(&store.db, &repo).map(drop)
        })
    }
}

/// For a token of one repository. It gets that repository or a refusal, whatever it claims.
fn tokens_own(id: &str, sent: &Repository, known: &[Repository]) -> Result<Repository> {
    let mut own = with_id(id, known).cloned().unwrap_or_else(|| blank(id, &sent.name));
    let is_first = own.marks.is_empty();
    let is_named_so = wanted_id(sent) == id;
    let fits =
        if is_first || sent.marks.is_empty() { is_named_so } else { is_clone_of(sent, &own, &own.marks) };
    let is_anothers = confirmed_home(sent, known).is_some_and(|home| home.id != id);
    if !fits || is_anothers {
        return Err(wrong_clone(id).into());
    }
    if is_first && !sent.marks.is_empty() {
        own.name = sent.name.clone();
        own.claimed = one_of_each_kind(&[], &sent.marks);
    }
    own.marks = one_of_each_kind(&own.marks, &sent.marks);
    Ok(own)
}

fn wrong_clone(id: &str) -> Refused {
    Refused::Forbidden(format!(
        "this token is for the repository {id}, and this clone is not known as that one, so nothing was stored; \
         use this repository's own token, which the hub's admin makes with \
         `git smem hub token add NAME --repo ID --remote URL --write`"
    ))
}

/// The repository whose confirmed marks a clone has. Its remote says more than its catalog, which a fork has too.
fn confirmed_home<'a>(sent: &Repository, known: &'a [Repository]) -> Option<&'a Repository> {
    let remote = sent.marks.iter().find(|mark| kind(mark) == "remote");
    let by_remote = remote.and_then(|remote| known.iter().find(|repo| repo.confirmed.contains(remote)));
    by_remote.or_else(|| known.iter().find(|repo| is_clone_of(sent, repo, &repo.confirmed)))
}

/// The repository of the clone's name, if the clone has the marks that a token claimed for it, or if there are
/// no marks to compare.
fn home_by_name<'a>(sent: &Repository, known: &'a [Repository]) -> Option<&'a Repository> {
    let wanted = wanted_id(sent);
    let by_claim =
        known.iter().find(|repo| id_for(&repo.name) == wanted && is_clone_of(sent, repo, &repo.claimed));
    by_claim.or(with_id(&wanted, known).filter(|repo| repo.marks.is_empty() || sent.marks.is_empty()))
}

/// Whether a clone is one of `repo`, going by these of its marks.
///
/// Projects that began from one template share their first commit, and may share their catalog. So a catalog is
/// not enough at another address under another name, and a first commit only if nothing else differs.
fn is_clone_of(sent: &Repository, repo: &Repository, marks: &[String]) -> bool {
    let has = |marks: &[String], wanted| marks.iter().any(|mark| kind(mark) == wanted);
    let both_have = |wanted| has(&sent.marks, wanted) && has(marks, wanted);
    let has_its_name = id_for(&sent.name) == id_for(&repo.name);
    let proves = |mark: &String| match kind(mark) {
        "root" => has_its_name && !both_have("remote") && !both_have("catalog"),
        "catalog" => has_its_name || !both_have("remote"),
        _ => true,
    };
    sent.marks.iter().filter(|mark| marks.contains(mark)).any(proves)
}

fn kind(mark: &str) -> &str {
    mark.split_once(':').map_or("", |(kind, _)| kind)
}

/// `held`, and the first of `offered` of each kind that it lacks.
fn one_of_each_kind(held: &[String], offered: &[String]) -> Vec<String> {
    let mut marks = held.to_vec();
    for mark in offered {
        if marks.len() < MAX_MARKS && marks.iter().all(|other| kind(other) != kind(mark)) {
            marks.push(mark.clone());
        }
    }
    marks.sort();
    marks
}

/// Makes marks lead to a repository, but for those that lead to another. A token's claim then counts no more.
fn confirm(repo: &mut Repository, marks: &[String], known: &[Repository]) {
    let is_anothers =
        |mark: &String| known.iter().any(|other| other.id != repo.id && other.confirmed.contains(mark));
    let own: Vec<_> =
        marks.iter().filter(|mark| kind(mark) == "root" || !is_anothers(mark)).cloned().collect();
    for list in [&mut repo.marks, &mut repo.confirmed] {
        list.extend(own.clone());
        list.sort();
        list.dedup();
    }
    if !own.is_empty() {
        repo.claimed.clear();
    }
}

fn is_described(sent: &Repository) -> bool {
    match &sent.marks[..] {
        [] => is_name(&sent.slug),
        marks => marks.len() <= MAX_MARKS && marks.iter().all(|mark| is_name(mark)),
    }
}

/// A clone goes by its name, and a caller with no marks by the `slug` that it gives.
fn wanted_id(sent: &Repository) -> String {
    id_for(if sent.marks.is_empty() { &sent.slug } else { &sent.name })
}

fn with_id<'a>(id: &str, known: &'a [Repository]) -> Option<&'a Repository> {
    known.iter().find(|repo| repo.id == id)
}

fn blank(id: &str, name: &str) -> Repository {
    Repository { id: id.to_owned(), slug: id.to_owned(), name: name.to_owned(), ..Repository::default() }
}
