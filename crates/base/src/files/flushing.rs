//! Making what was written outlast a power cut.

use std::fs::File;
use std::io::{self, ErrorKind};

/// How far a file is flushed. The two differ only on Apple's systems, where a drive's own cache is emptied only on
/// request, which takes tens of milliseconds and then covers all that the drive has been handed.
#[derive(Clone, Copy, PartialEq)]
pub enum Flush {
    ToDrive,
    Fully,
}

/// A volume that knows no such thing, as some on a network, is no failure.
pub fn flush(file: &File, how_far: Flush) -> io::Result<()> {
    let done = match how_far {
        Flush::ToDrive => to_drive(file),
        // Not every volume of a Mac has the full flush.
        Flush::Fully if cfg!(target_vendor = "apple") => file.sync_all().or_else(|_| to_drive(file)),
        Flush::Fully => file.sync_all(),
    };
    match done {
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput) => Ok(()),
        done => done,
    }
}

/// Here the standard library knows only the full flush.
#[cfg(target_vendor = "apple")]
fn to_drive(file: &File) -> io::Result<()> {
    Ok(rustix::io::retry_on_intr(|| rustix::fs::fsync(file))?)
}

#[cfg(not(target_vendor = "apple"))]
fn to_drive(file: &File) -> io::Result<()> {
    file.sync_all()
}
