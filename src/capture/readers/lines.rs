//! Streaming the records of a JSON Lines file, so that a damaged line costs only itself.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Result, bail};
use encoding_rs::UTF_8;
use serde::de::IgnoredAny;

use super::json::lossy;
use crate::capture::recorder::Recorder;
use crate::files::{TextFile, sniff};

/// Real lines reach 50 MB. One beyond this is counted as unreadable instead of being held.
const MAX_LINE: usize = 256 << 20;
/// The limit for a transcript that must be held whole: one JSON document, or UTF-16.
const MAX_DOCUMENT: u64 = 1 << 30;
const BUFFER: usize = 128 << 10;

/// What a reader made of a record.
pub(super) enum Record {
    Known,
    Unknown,
}

pub(super) fn read_document(path: &Path) -> Result<String> {
    if std::fs::metadata(path)?.len() > MAX_DOCUMENT {
        bail!("it is larger than 1 GiB, the limit for a transcript that cannot be streamed");
    }
    Ok(TextFile::decode(&std::fs::read(path)?).text)
}

fn open(path: &Path) -> Result<Box<dyn BufRead>> {
    let file = File::open(path)?;
    if path.extension().is_some_and(|end| end == "zst") {
        return Ok(Box::new(BufReader::with_capacity(BUFFER, zstd::Decoder::new(file)?)));
    }
    let mut input = BufReader::with_capacity(BUFFER, file);
    match sniff(input.fill_buf()?) {
        (encoding, mark) if encoding == UTF_8 => {
            input.consume(mark);
            Ok(Box::new(input))
        }
        _ => Ok(Box::new(io::Cursor::new(read_document(path)?))),
    }
}

/// Hands each record of a file to `handle`, which parses it and tells the recorder.
pub(super) fn for_each_record(
    path: &Path,
    recorder: &mut Recorder,
    mut handle: impl FnMut(&str, &mut Recorder) -> serde_json::Result<Record>,
) -> Result<()> {
    let mut input = open(path)?;
    let mut long = Vec::new();
    let mut readable = false;
    while !recorder.is_unwanted() {
        let buffer = match input.fill_buf() {
            Ok([]) => break,
            Ok(buffer) => buffer,
            // A compressed file may end early while it is written. What came before still counts.
            Err(_) if readable => {
                recorder.summary().unreadable_lines += 1;
                break;
            }
            Err(error) => return Err(error.into()),
        };
        if let Some(end) = memchr::memchr(b'\n', buffer) {
            readable |= take_line(&buffer[..end], recorder, &mut handle);
            input.consume(end + 1);
            continue;
        }
        long.clear();
        let cut = input
            .by_ref()
            .take(MAX_LINE as u64)
            .read_until(b'\n', &mut long)
            .is_ok_and(|length| length == MAX_LINE);
        if cut {
            input.skip_until(b'\n')?;
            recorder.summary().unreadable_lines += 1;
        } else {
            readable |= take_line(&long, recorder, &mut handle);
        }
    }
    if !readable && recorder.summary().unreadable_lines > 0 {
        bail!("none of its lines is a JSON record");
    }
    Ok(())
}

/// Returns whether the line held a record.
fn take_line(
    line: &[u8],
    recorder: &mut Recorder,
    handle: &mut impl FnMut(&str, &mut Recorder) -> serde_json::Result<Record>,
) -> bool {
    let line = lossy(line.trim_ascii());
    let mut take = |text: &str, recorder: &mut Recorder| match handle(text, recorder) {
        Ok(Record::Known) => true,
        Ok(Record::Unknown) => {
            recorder.summary().unknown_lines += 1;
            true
        }
        Err(_) => false,
    };
    if line.is_empty() {
        return false;
    }
    if take(&line, recorder) {
        return true;
    }
    // Two writers can leave two records on one line.
    let mut values = serde_json::Deserializer::from_str(&line).into_iter::<IgnoredAny>();
    let (mut start, mut taken, mut whole) = (0, false, true);
    while let Some(value) = values.next() {
        let end = values.byte_offset();
        let is_record = value.is_ok() && end - start < line.len() && take(&line[start..end], recorder);
        (start, taken, whole) = (end, taken || is_record, whole && is_record);
    }
    recorder.summary().unreadable_lines += u32::from(!whole);
    taken
}
