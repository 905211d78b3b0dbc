//! Keeping other git-smem processes out of a folder.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::RealPath as _;
use crate::error::file_error;

/// Keeps other git-smem processes out until it is dropped. The system releases it if this one dies.
pub struct Lock {
    _file: fs::File,
}

impl Lock {
    /// Waits until no other git-smem edits the files below `folder`.
    ///
    /// The folder itself is locked, so that no file is left in a working tree and a sandbox that
    /// forbids writing to `.git` makes no difference. Where the system cannot do that, a file in the
    /// temporary folder stands in.
    pub fn on(folder: &Path) -> Result<Self> {
        let hold = |file: fs::File| file.lock().map(|()| Self { _file: file });
        let stand_in = |_| {
            let name = crate::text::sha256_hex(folder.real_path()?.as_os_str().as_encoded_bytes());
            let path = std::env::temp_dir().join(format!("git-smem-{}.lock", &name[..16]));
            fs::File::options().write(true).create(true).truncate(false).open(path).and_then(hold)
        };
        fs::File::open(folder)
            .and_then(hold)
            .or_else(stand_in)
            .map_err(|error| file_error("lock", folder, &error))
    }
}
