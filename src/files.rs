//! Reading text however it was saved, and writing files whole or not at all.

use std::fs;
use std::io::{Read as _, Write as _};
use std::path::Path;

use anyhow::Result;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::error::file_error;

/// A text file's content, and how to save it the same way again.
#[derive(Clone, Debug)]
pub struct TextFile {
    /// The text without a byte order mark. Line ends are as saved.
    pub text: String,
    encoding: &'static Encoding,
    mark: Vec<u8>,
}

/// The encoding that a file's first bytes show, and the length of its byte order mark.
pub fn sniff(head: &[u8]) -> (&'static Encoding, usize) {
    Encoding::for_bom(head).unwrap_or(match head {
        [1..=127, 0, 1..=127, 0, ..] => (UTF_16LE, 0),
        [0, 1..=127, 0, 1..=127, ..] => (UTF_16BE, 0),
        _ => (UTF_8, 0),
    })
}

impl TextFile {
    /// Decodes UTF-8 or UTF-16. Anything else is taken as Windows-1252, which keeps every byte.
    pub fn decode(bytes: &[u8]) -> Self {
        let (encoding, mark) = sniff(bytes);
        match encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]) {
            Some(text) => Self { text: text.into_owned(), encoding, mark: bytes[..mark].to_vec() },
            None => {
                let text = WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned();
                Self { text, encoding: WINDOWS_1252, mark: Vec::new() }
            }
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::decode(&fs::read(path).map_err(|error| file_error("read", path, &error))?))
    }

    /// Like [`TextFile::read`], where `-` is standard input.
    pub fn read_or_stdin(path: &Path) -> Result<Self> {
        if path != Path::new("-") {
            return Self::read(path);
        }
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).map_err(|error| file_error("read", path, &error))?;
        Ok(Self::decode(&bytes))
    }

    /// The text with Unix line ends.
    pub fn unix_text(&self) -> String {
        if self.text.contains('\n') { self.text.replace("\r\n", "\n") } else { self.text.replace('\r', "\n") }
    }

    /// The line end that the file uses first.
    pub fn line_end(&self) -> &'static str {
        match self.text.find('\n') {
            Some(at) if self.text[..at].ends_with('\r') => "\r\n",
            _ => "\n",
        }
    }

    /// `text` as it would be read back from this file: a legacy encoding spells what it lacks as `&#N;`.
    pub fn as_saved(&self, text: &str) -> String {
        self.encoding.decode_without_bom_handling(&self.encode(text)[self.mark.len()..]).0.into_owned()
    }

    /// The bytes of `text`, saved as this file was.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let mut bytes = self.mark.clone();
        if self.encoding == UTF_16LE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if self.encoding == UTF_16BE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            bytes.extend_from_slice(&self.encoding.encode(text).0);
        }
        bytes
    }
}

/// Replaces a file in one step, keeping its permissions. A crash leaves the old or the new one.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let folder = path.parent().filter(|p| !p.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut builder = tempfile::Builder::new();
        // A temporary file is private by default; a new ordinary file follows the umask.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.prefix(".smem-").tempfile_in(folder)?;
        if let Ok(old) = fs::metadata(path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|error| file_error("write", path, &error))
}

/// Whether `path`, which need not exist, is below the folder `top` once links are followed, and
/// outside any `.git`.
pub fn stays_within(path: &Path, top: &Path) -> bool {
    let Some(existing) = path.ancestors().find(|part| part.symlink_metadata().is_ok()) else { return false };
    let is_ordinary =
        |inside: &Path| inside.iter().all(|part| part != ".." && !part.eq_ignore_ascii_case(".git"));
    existing.canonicalize().is_ok_and(|real| {
        real.strip_prefix(top.canonicalize().unwrap_or(top.to_owned())).is_ok_and(is_ordinary)
    }) && path.strip_prefix(existing).is_ok_and(is_ordinary)
}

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
            let name = crate::text::sha256_hex(folder.canonicalize()?.as_os_str().as_encoded_bytes());
            let path = std::env::temp_dir().join(format!("git-smem-{}.lock", &name[..16]));
            fs::File::options().write(true).create(true).truncate(false).open(path).and_then(hold)
        };
        fs::File::open(folder)
            .and_then(hold)
            .or_else(stand_in)
            .map_err(|error| file_error("lock", folder, &error))
    }
}

/// Removes the files of a folder that have not changed for so long.
pub fn remove_older(folder: &Path, age: std::time::Duration) {
    let is_old = |entry: &fs::DirEntry| {
        entry
            .metadata()
            .and_then(|facts| facts.modified())
            .is_ok_and(|time| time.elapsed().is_ok_and(|since| since > age))
    };
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter(is_old)
        .for_each(|entry| drop(fs::remove_file(entry.path())));
}

/// Creates a folder, and any above it, that only its owner can enter.
pub fn create_private_dir(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(|error| file_error("create", path, &error))
}

/// Creates an empty file that only its owner can read, unless it exists.
pub fn create_private_file(path: &Path) -> Result<()> {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
            Err(file_error("create", path, &error))
        }
        _ => Ok(()),
    }
}

/// Removes a folder with all that is in it, if it is there.
pub fn remove_folder(folder: &Path) -> Result<()> {
    match std::fs::remove_dir_all(folder) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            Err(file_error("remove", folder, &error))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_reads_the_same_and_keeps_its_bytes() {
        let text = "# café\r\n";
        let utf16 = |order: fn(u16) -> [u8; 2], mark: &str| -> Vec<u8> {
            format!("{mark}{text}").encode_utf16().flat_map(order).collect()
        };
        for bytes in [
            text.as_bytes().to_vec(),
            format!("\u{feff}{text}").into_bytes(),
            utf16(u16::to_le_bytes, "\u{feff}"),
            utf16(u16::to_be_bytes, "\u{feff}"),
            utf16(u16::to_le_bytes, ""),
            b"# caf\xe9\r\n".to_vec(),
        ] {
            let file = TextFile::decode(&bytes);
            assert_eq!((file.text.as_str(), file.line_end()), (text, "\r\n"));
            assert_eq!(file.encode(&file.text), bytes);
        }
    }
}
