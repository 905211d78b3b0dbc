//! Streaming the records of a JSON Lines file, so that a damaged line costs only itself.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Result, bail};
use encoding_rs::{Encoding, UTF_8};
use smem_base::files::{TextFile, read_up_to};

use super::document::{Document, NotJson};
use super::json::Json;
use crate::recorder::Recorder;

/// Real lines reach 50 MB. One beyond this is counted as unreadable instead of being held.
const MAX_LINE: usize = 256 << 20;
/// The limit for a transcript that must be held whole: one JSON document, or UTF-16.
const MAX_DOCUMENT: u64 = 1 << 30;
/// Transcripts shrink about tenfold. A compressed one may grow by this much, beyond one longest line.
const MAX_GROWTH: u64 = 200;
const BUFFER: usize = 128 << 10;

/// What a reader made of a record.
pub(super) enum Record {
    Known,
    Unknown,
}

pub(super) fn read_document(path: &Path) -> Result<String> {
    match read_up_to(path, MAX_DOCUMENT) {
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
            bail!("it is larger than 1 GiB, the limit for a transcript that cannot be streamed")
        }
        bytes => Ok(TextFile::decode_lossy(&bytes?).text),
    }
}

/// Unpacked bytes, which fail instead of going past their limit.
struct Unpacked<R>(io::Take<R>);

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.limit() == 0 {
            return Err(io::Error::new(
                io::ErrorKind::FileTooLarge,
                format!(
                    "it unpacks to more than {MAX_GROWTH} times its size; if it is real, unpack it with `zstd -d`"
                ),
            ));
        }
        self.0.read(buffer)
    }
}

fn open(path: &Path) -> Result<Box<dyn BufRead>> {
    let file = File::open(path)?;
    if path.extension().is_some_and(|end| end == "zst") {
        let limit = MAX_LINE as u64 + MAX_GROWTH * file.metadata()?.len();
        return Ok(Box::new(BufReader::with_capacity(
            BUFFER,
            Unpacked(zstd::Decoder::new(file)?.take(limit)),
        )));
    }
    let mut input = BufReader::with_capacity(BUFFER, file);
    match Encoding::for_bom(input.fill_buf()?).unwrap_or((UTF_8, 0)) {
        (encoding, mark) if encoding == UTF_8 => {
            input.consume(mark);
            Ok(Box::new(input))
        }
        _ => Ok(Box::new(io::Cursor::new(read_document(path)?))),
    }
}

/// Like [`for_each_record`], for a reader whose `state` can be kept, so that a file which is followed
/// is read only from where it was left.
pub(super) fn resume_records<S: serde::Serialize + serde::de::DeserializeOwned>(
    path: &Path,
    recorder: &mut Recorder,
    mut state: S,
    handle: impl Fn(&mut S, Json, &mut Recorder) -> Record,
) -> Result<()> {
    let mut input = BufReader::with_capacity(BUFFER, File::open(path)?);
    let is_plain = recorder.place_in_file.is_some() && input.fill_buf()?.starts_with(b"{");
    let Some(mut place) = recorder.place_in_file.clone().filter(|_| is_plain) else {
        return for_each_record(path, recorder, |line, recorder| handle(&mut state, line, recorder));
    };
    if place.offset > 0 {
        state = serde_json::from_value(place.reader)?;
        io::Seek::seek(&mut input, io::SeekFrom::Start(place.offset))?;
    }
    let mut line = Vec::new();
    // A last line that is not JSON yet is still being written.
    while input.by_ref().take(MAX_LINE as u64).read_until(b'\n', &mut line)? == MAX_LINE
        || line.ends_with(b"\n")
        || serde_json::from_slice::<serde::de::IgnoredAny>(&line).is_ok()
    {
        take_line(&line, recorder, &mut |line, recorder| handle(&mut state, line, recorder));
        place.offset += line.len() as u64;
        line.clear();
    }
    place.reader = serde_json::to_value(state)?;
    recorder.place_in_file = Some(place);
    Ok(())
}

/// Hands each record of a file to `handle`, which tells the recorder.
pub(super) fn for_each_record(
    path: &Path,
    recorder: &mut Recorder,
    mut handle: impl FnMut(Json, &mut Recorder) -> Record,
) -> Result<()> {
    let mut input = open(path)?;
    let mut long = Vec::new();
    let mut readable = false;
    while !recorder.can_stop() {
        let buffer = match input.fill_buf() {
            Ok([]) => break,
            Ok(buffer) => buffer,
            // A compressed file may end early while it is written. What came before still counts.
            Err(error) if readable && error.kind() != io::ErrorKind::FileTooLarge => {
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
            recorder.leave_out(format!("it is longer than {} MiB", MAX_LINE >> 20));
        } else {
            readable |= take_line(&long, recorder, &mut handle);
        }
    }
    if !readable && recorder.summary().unreadable_lines > 0 {
        bail!(
            "none of its lines is a JSON record{}",
            recorder.left_out.as_ref().map(|why| format!("; {why}")).unwrap_or_default()
        );
    }
    Ok(())
}

/// Returns whether the line held a record.
fn take_line(
    line: &[u8],
    recorder: &mut Recorder,
    handle: &mut impl FnMut(Json, &mut Recorder) -> Record,
) -> bool {
    let line = UTF_8.decode_without_bom_handling(line.trim_ascii()).0;
    let (mut rest, mut taken) = (&*line, false);
    // Two writers can leave two records on one line.
    while !rest.is_empty() {
        let (record, after) = match Document::parse_start(rest) {
            Ok((record, after)) if record.root().is_object() => (record, after),
            Err(excess @ (NotJson::TooDeep | NotJson::TooMany)) => {
                recorder.leave_out(excess);
                break;
            }
            _ => {
                recorder.summary().unreadable_lines += 1;
                break;
            }
        };
        if matches!(handle(record.root(), recorder), Record::Unknown) {
            recorder.summary().unknown_lines += 1;
        }
        (rest, taken) = (after, true);
    }
    taken
}
