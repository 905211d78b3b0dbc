//! What clones report to be wrong in a repository. Each clone replaces only its own report.

use std::collections::BTreeSet;

use smem_base::time::{DAY, date, now};

use super::records::{Notice, Repository};
use super::tables;
use super::tokens::Sender;

/// A clone that was deleted never says that its problem is gone.
const KEPT_FOR: i64 = 14 * DAY;
/// Any sender can make up more clones.
const MAX_NOTICES: usize = 100;

pub(super) fn take(repo: &mut Repository, sent: Repository, sender: &Sender) {
    let clone = tables::digest(sent.clone.as_ref().or(sender.name.as_ref()).map_or("", |name| name));
    let oldest = date(now() - KEPT_FOR);
    let place = repo.notices.iter().position(|notice| notice.clone == clone);
    let notice = Notice {
        clone,
        owner: sent.owner.or(sender.name.clone()),
        date: date(now()),
        catalog_problem: sent.catalog_problem,
        problems: sent.problems,
    };
    match place {
        Some(place) => repo.notices[place] = notice,
        None => repo.notices.insert(0, notice),
    }
    repo.notices.retain(|notice| {
        notice.date >= oldest && (notice.catalog_problem.is_some() || !notice.problems.is_empty())
    });
    repo.notices.truncate(MAX_NOTICES);
    repo.catalog_problem = repo.notices.iter().find_map(|notice| notice.catalog_problem.clone());
    repo.problems =
        Vec::from_iter(BTreeSet::from_iter(repo.notices.iter().flat_map(|notice| notice.problems.clone())));
}
