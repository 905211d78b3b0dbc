//! How a hub tells this clone from the others, and what it gets of this clone's results.

use smem_git::Repo;
use smem_lessons::measure::Results;

use super::Model;
use crate::records::SharedResults;
use crate::store::{is_name, new_id};
use crate::tables;

/// It lies beside the guards' counts, so that those keep their id when the clone moves or its model is made again.
const ID_FILE: &str = "clone-id";

/// A random name for this clone. Where that cannot be kept, its path has to do.
pub(super) fn clone_id(repo: &Repo) -> String {
    let path = repo.state_dir().join(ID_FILE);
    let read = || std::fs::read_to_string(&path).ok().map(|id| id.trim().to_owned()).filter(|id| is_name(id));
    let make = || {
        let _lock = smem_base::files::Lock::on(&repo.state_dir()).ok()?;
        read().or_else(|| {
            smem_base::files::write_atomically(&path, new_id().as_bytes()).ok().and_then(|()| read())
        })
    };
    read().or_else(make).unwrap_or_else(|| tables::digest(&repo.common_dir().to_string_lossy()))
}

impl Model<'_> {
    /// Takes in the results of a checkout that a hub shows. If that `is_alone` there, they count even while they are empty.
    pub fn add_results(&mut self, is_alone: bool) {
        let own =
            || Some(Results::of(self.repo)).filter(|results| is_alone || *results != Results::default());
        self.results = self.results.take().or_else(own);
    }

    pub(crate) fn shared_results(&self) -> SharedResults {
        SharedResults { clone: clone_id(self.repo), results: self.results.clone() }
    }

    pub(crate) fn results_digest(&self) -> String {
        tables::digest(&serde_json::json!(self.results).to_string())
    }
}
