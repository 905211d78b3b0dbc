//! Reading text however it was saved, up to a limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Result;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::error::file_error;

/// The most that is read of any file but a transcript.
pub const MAX_FILE: u64 = 64 << 20;
/// The most for a memory file, whose parsed form is many times larger.
pub const MAX_NOTES: u64 = 16 << 20;

/// Says that something is beyond a limit on its size.
pub fn too_large(limit: u64) -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {} MiB", limit >> 20))
}

/// `size` is what the source claims; a pipe or a device claims nothing, and may never end.
fn take_up_to(source: impl Read, size: u64, limit: u64) -> io::Result<Vec<u8>> {
    if size > limit {
        return Err(too_large(limit));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    if source.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        Err(too_large(limit))
    } else {
        Ok(bytes)
    }
}

/// A file's bytes, unless it has more than `limit`.
pub fn read_up_to(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    take_up_to(&file, file.metadata()?.len(), limit)
}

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

impl Default for TextFile {
    fn default() -> Self {
        Self::decode(b"")
    }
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
        Self::read_up_to(path, MAX_FILE)
    }

    pub fn read_up_to(path: &Path, limit: u64) -> Result<Self> {
        Ok(Self::decode(&read_up_to(path, limit).map_err(|error| file_error("read", path, &error))?))
    }

    /// For a file that is about to be written: one that is missing is empty, but an unreadable one is not.
    pub fn read_or_empty(path: &Path) -> Result<Self> {
        if path.exists() { Self::read(path) } else { Ok(Self::default()) }
    }

    /// Like [`TextFile::read`], where `-` is standard input.
    pub fn read_or_stdin(path: &Path) -> Result<Self> {
        if path != Path::new("-") {
            return Self::read(path);
        }
        let bytes = take_up_to(io::stdin(), 0, MAX_FILE);
        Ok(Self::decode(&bytes.map_err(|error| file_error("read", Path::new("standard input"), &error))?))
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

    /// Like [`TextFile::encode`], for text with Unix line ends.
    pub fn encode_lines(&self, text: &str) -> Vec<u8> {
        self.encode(&text.replace('\n', self.line_end()))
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
