//! Reading text, up to a limit. Text is UTF-8, or UTF-16 with a byte order mark.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Result;
use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::error::{fail, file_error};
use crate::problem::Problem;
use crate::text::line_at;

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

/// The same, with an error that names the file.
pub(super) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    read_up_to(path, limit).map_err(|error| file_error("read", path, &error))
}

const STDIN: &str = "standard input";

pub fn read_stdin() -> Result<Vec<u8>> {
    take_up_to(io::stdin(), 0, MAX_FILE).map_err(|error| file_error("read", Path::new(STDIN), &error))
}

/// Bytes that are neither UTF-8 nor marked as UTF-16.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotText {
    /// The first line that shows it.
    pub line: usize,
}

impl NotText {
    pub const CAUSE: &str = "it is not UTF-8 text";
    pub const HINT: &str = "save the file as UTF-8, in an editor or with `iconv -f ITS-ENCODING -t UTF-8 FILE > NEW-FILE`; nothing was changed";

    pub fn problem(self, file: &str) -> Problem {
        Problem::error(file, self.line, Self::CAUSE, Self::HINT)
    }

    pub fn error(self, file: impl std::fmt::Display) -> anyhow::Error {
        fail(format!("{file}: line {}: {}", self.line, Self::CAUSE), Self::HINT)
    }
}

/// A text file's content, and how to save it the same way again.
#[derive(Clone, Debug, Default)]
pub struct TextFile {
    /// The text without a byte order mark. Line ends are as saved.
    pub text: String,
    /// The encoding that its byte order mark names, if it has one.
    marked: Option<&'static Encoding>,
}

impl TextFile {
    /// Decodes as a byte order mark says, and else as UTF-8. No other encoding is guessed.
    pub fn decode(bytes: &[u8]) -> Result<Self, NotText> {
        let mut decoder = UTF_8.new_decoder();
        let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
        let mut text = String::with_capacity(room.expect("the bytes fit in memory"));
        let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
        // UTF-16 without its mark can be valid UTF-8, with a NUL beside each letter and the first line end.
        if text.lines().take(2).any(|line| line.contains('\0')) {
            return Err(NotText { line: 1 });
        }
        if result != DecoderResult::InputEmpty {
            return Err(NotText { line: line_at(&text, text.len()) });
        }
        Ok(Self { text, marked: Encoding::for_bom(bytes).map(|(encoding, _)| encoding) })
    }

    /// For text that is only searched or copied: a bad byte becomes U+FFFD. Never save it over its source.
    pub fn decode_lossy(bytes: &[u8]) -> Self {
        Self { text: UTF_8.decode(bytes).0.into_owned(), marked: None }
    }

    /// Reads a file for [`TextFile::decode_lossy`]. One that is missing is empty.
    pub fn read_lossy(path: &Path) -> Result<Self> {
        let bytes = if path.exists() { read_bytes(path, MAX_FILE)? } else { Vec::new() };
        Ok(Self::decode_lossy(&bytes))
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::read_up_to(path, MAX_FILE)
    }

    pub fn read_up_to(path: &Path, limit: u64) -> Result<Self> {
        Self::decode(&read_bytes(path, limit)?).map_err(|fault| fault.error(path.display()))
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
        Self::decode(&read_stdin()?).map_err(|fault| fault.error(STDIN))
    }

    /// The text with Unix line ends.
    pub fn unix_text(&self) -> String {
        if self.text.contains('\n') { self.text.replace("\r\n", "\n") } else { self.text.replace('\r', "\n") }
    }

    /// The line end that the file uses first.
    pub fn line_end(&self) -> &'static str {
        match self.text.find('\n') {
            // After lines that end in a bare `\r`, a `\n` is one that we added.
            Some(at) if self.text[..at].strip_suffix('\r').is_some_and(|line| !line.contains('\r')) => "\r\n",
            _ => "\n",
        }
    }

    /// Like [`TextFile::encode`], for text with Unix line ends.
    pub fn encode_lines(&self, text: &str) -> Vec<u8> {
        self.encode(&text.replace('\n', self.line_end()))
    }

    /// The bytes of `text`, saved as this file was.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let Some(encoding) = self.marked else { return text.into() };
        let marked = format!("\u{feff}{text}");
        // encoding_rs writes no UTF-16.
        if encoding == UTF_16LE {
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if encoding == UTF_16BE {
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            marked.into_bytes()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(order).collect()
    }

    #[test]
    fn every_marked_encoding_reads_the_same_and_keeps_its_bytes() {
        let text = "# café\r\n";
        let marked = format!("\u{feff}{text}");
        for bytes in [
            text.into(),
            marked.clone().into_bytes(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
        ] {
            let file = TextFile::decode(&bytes).unwrap();
            assert_eq!((file.text.as_str(), file.line_end()), (text, "\r\n"));
            assert_eq!(file.encode(&file.text), bytes);
            assert_eq!(TextFile::decode_lossy(&bytes).text, text);
        }
    }

    #[test]
    fn other_bytes_are_refused_at_their_line() {
        for (name, bytes, line) in [
            ("Latin-1", b"a\ncaf\xe9".to_vec(), 2),
            ("Shift-JIS", b"\xef\xbf\xbd\r\n\r\n\x8b\x4b\x91\xa5\r\n".to_vec(), 3),
            ("half a UTF-16 pair", b"\xff\xfea\0\n\0\x00\xd8b\0".to_vec(), 2),
            ("UTF-16 without a mark", utf16("\nabc", u16::to_le_bytes), 1),
        ] {
            assert_eq!(TextFile::decode(&bytes).unwrap_err(), NotText { line }, "{name}");
        }
        assert_eq!(TextFile::decode_lossy(b"\xe9 \xc3\xa9").text, "\u{fffd} é");
    }
}
