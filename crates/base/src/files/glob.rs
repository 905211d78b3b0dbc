//! Globs, as git reads them.

/// Whether a path fits a glob, in which only `**` crosses folders.
pub fn fits_glob(glob: &str, path: &str) -> bool {
    gix_glob::wildmatch(glob.into(), path.into(), gix_glob::wildmatch::Mode::NO_MATCH_SLASH_LITERAL)
}
