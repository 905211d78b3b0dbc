//! How a change to a pattern moves its version.

use semver::Version;
use smem_base::named_enum;

use super::pattern::Pattern;

named_enum! {
    /// The size of a version step.
    pub enum Bump {
        /// Wording, hints, evidence or status.
        Patch = "patch",
        /// A new resolution, or a wider scope.
        Minor = "minor",
        /// A removed or replaced resolution, or a narrower scope.
        Major = "major",
    }
}

impl Bump {
    pub fn apply(self, version: &Version) -> Version {
        match self {
            Self::Patch => Version::new(version.major, version.minor, version.patch.saturating_add(1)),
            Self::Minor => Version::new(version.major, version.minor.saturating_add(1), 0),
            Self::Major => Version::new(version.major.saturating_add(1), 0, 0),
        }
    }

    /// The step from one version to the next, if it is a single step forward.
    pub fn between(old: &Version, new: &Version) -> Option<Self> {
        Self::ALL.iter().copied().find(|bump| bump.apply(old) == *new && new > old)
    }

    /// The smallest step that a change's shape allows. Verification holds history to this, so it
    /// judges no wording.
    pub(super) fn at_least(old: &Pattern, new: &Pattern) -> Self {
        let lists = |pattern: &'_ Pattern| {
            let scope = &pattern.scope;
            [scope.repos.clone(), scope.domains.clone(), scope.flavors.clone(), scope.paths.clone()]
        };
        let loses = |from: &Pattern, to: &Pattern| {
            lists(from).iter().zip(lists(to)).any(|(from, to)| {
                !to.is_empty() && (from.is_empty() || from.iter().any(|name| !to.contains(name)))
            })
        };
        if new.resolutions.len() < old.resolutions.len() || loses(old, new) {
            Self::Major
        } else if new.resolutions.len() > old.resolutions.len() || loses(new, old) {
            Self::Minor
        } else {
            Self::Patch
        }
    }

    /// The step that a change calls for. A resolution counts as reworded, not replaced, while at
    /// least half of its words remain.
    pub(crate) fn for_change(old: &Pattern, new: &Pattern) -> Self {
        const LEAST_KEPT: f32 = 0.5;
        let survives = |summary: &str| {
            new.resolutions
                .iter()
                .any(|other| smem_base::text::share_kept(summary, &other.summary) >= LEAST_KEPT)
        };
        if old.resolutions.iter().all(|resolution| survives(&resolution.summary)) {
            let [old_guard, new_guard] =
                [old, new].map(|pattern| pattern.guard().map(|guard| guard.untested()));
            Self::at_least(old, new).max(if old_guard == new_guard { Self::Patch } else { Self::Minor })
        } else {
            Self::Major
        }
    }
}
