//! The commit graph of a catalog branch, in memory.

use std::collections::{BinaryHeap, HashMap, HashSet, VecDeque};

use anyhow::Result;
use smem_git::{Commit, Oid, Repo};

#[derive(Default)]
pub struct History {
    /// Parents come before their children.
    pub commits: Vec<Commit>,
    places: HashMap<Oid, usize>,
}

/// How two commits relate. Each list holds places in [`History::commits`], oldest first.
#[derive(Default)]
pub struct Fork {
    /// Their nearest common ancestors.
    pub bases: Vec<usize>,
    /// The commits that only the first, and only the second, has.
    pub sides: [Vec<usize>; 2],
}

impl History {
    /// Everything that `tips` reach.
    pub fn load(repo: &Repo, tips: &[Oid]) -> Result<Self> {
        let mut history = Self::default();
        for tip in tips {
            let mut path = vec![repo.commit(*tip)?];
            while let Some(commit) = path.pop() {
                match commit.parents.iter().find(|parent| !history.places.contains_key(parent)) {
                    Some(parent) => {
                        let parent = repo.commit(*parent)?;
                        path.extend([commit, parent]);
                    }
                    None if history.places.contains_key(&commit.id) => {}
                    None => history.push(commit),
                }
            }
        }
        Ok(history)
    }

    /// Adds a commit whose parents are here.
    pub fn push(&mut self, commit: Commit) {
        self.places.insert(commit.id, self.commits.len());
        self.commits.push(commit);
    }

    pub fn place(&self, id: Oid) -> Option<usize> {
        self.places.get(&id).copied()
    }

    pub fn parents(&self, place: usize) -> impl Iterator<Item = usize> {
        self.commits[place].parents.iter().map(|parent| self.places[parent])
    }

    /// For each place up to `place`, whether it is that commit or one of its ancestors.
    pub fn ancestry(&self, place: usize) -> Vec<bool> {
        let mut reached = vec![false; place + 1];
        reached[place] = true;
        for at in (0..=place).rev() {
            if reached[at] {
                self.parents(at).for_each(|parent| reached[parent] = true);
            }
        }
        reached
    }

    /// The commits that `tip` has and `other` lacks, oldest first.
    pub(crate) fn only_in(&self, tip: Oid, other: Oid) -> Vec<&Commit> {
        self.fork(tip, other).sides[0].iter().map(|place| &self.commits[*place]).collect()
    }

    /// Compares two loaded commits, walking back only as far as they differ.
    pub fn fork(&self, first: Oid, second: Oid) -> Fork {
        // Each commit is marked with the sides that reach it.
        const FIRST: u8 = 1;
        const SECOND: u8 = 2;
        const BOTH: u8 = FIRST | SECOND;
        const BELOW_A_BASE: u8 = 4;
        let mut fork = Fork::default();
        let mut marks = HashMap::<usize, u8>::new();
        let mut queue = BinaryHeap::new();
        let mark = |marks: &mut HashMap<usize, u8>, queue: &mut BinaryHeap<usize>, place, bits| {
            if !marks.contains_key(&place) {
                queue.push(place);
            }
            *marks.entry(place).or_default() |= bits;
        };
        mark(&mut marks, &mut queue, self.places[&first], FIRST);
        mark(&mut marks, &mut queue, self.places[&second], SECOND);
        while queue.iter().any(|place| marks[place] & BELOW_A_BASE == 0) {
            let place = queue.pop().expect("the queue has an entry");
            let mut bits = marks[&place];
            match bits {
                BOTH => {
                    fork.bases.push(place);
                    bits |= BELOW_A_BASE;
                }
                FIRST => fork.sides[0].push(place),
                SECOND => fork.sides[1].push(place),
                _ => {}
            }
            self.parents(place).for_each(|parent| mark(&mut marks, &mut queue, parent, bits));
        }
        fork.sides.iter_mut().for_each(|side| side.reverse());
        fork
    }
}

/// Whether two commits have any history in common. After a rebuild, old proposals have none.
pub(crate) fn are_related(repo: &Repo, first: Oid, second: Oid) -> Result<bool> {
    Ok(!History::load(repo, &[first, second])?.fork(first, second).bases.is_empty())
}

/// Whether `ancestor` is `tip` or comes before it. The walk ends as soon as it is found.
pub fn descends_from(repo: &Repo, tip: Oid, ancestor: Oid) -> Result<bool> {
    let mut queue = VecDeque::from([tip]);
    let mut seen = HashSet::new();
    while let Some(id) = queue.pop_front() {
        if id == ancestor {
            return Ok(true);
        }
        for parent in repo.commit(id)?.parents {
            if seen.insert(parent) {
                queue.push_back(parent);
            }
        }
    }
    Ok(false)
}
