//! Reading the rows of an SQLite file page by page.
//!
//! SQLite reaches a row only through the header, the schema and the pages above it, so one bad page can hide
//! all that is below. Here each page stands for itself. The layout is that of <https://sqlite.org/fileformat.html>.

use std::fs::File;
use std::io::{Read as _, Seek as _, SeekFrom};
use std::path::Path;

use anyhow::Result;
use rusqlite::types::Value;
use smem_base::error::file_error;

use super::schema::PAGE_SIZE;

const TABLE_LEAF: u8 = 13;
/// A table `WITHOUT ROWID` is laid out as an index, which has rows in both kinds of page.
const INDEX_LEAF: u8 = 10;
const INDEX_BRANCH: u8 = 2;

struct Pages {
    file: File,
    count: u64,
}

/// Takes a number of variable length off the front.
fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for _ in 0..8 {
        let byte = *bytes.split_off_first()?;
        number = number << 7 | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(number);
        }
    }
    Some(number << 8 | u64::from(*bytes.split_off_first()?))
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

/// Takes a value of this serial type off the front. Our tables hold no floats.
fn value(serial_type: u64, body: &mut &[u8]) -> Option<Value> {
    Some(match serial_type {
        0 => Value::Null,
        1..=6 => {
            let length = [1, 2, 3, 4, 6, 8][serial_type as usize - 1];
            let unused_bits = 64 - 8 * length;
            Value::Integer((big_endian(body.split_off(..length)?) << unused_bits) as i64 >> unused_bits)
        }
        8 => Value::Integer(0),
        9 => Value::Integer(1),
        7 | 10 | 11 => return None,
        _ => {
            let bytes = body.split_off(..usize::try_from((serial_type - 12) / 2).ok()?)?.to_vec();
            if serial_type.is_multiple_of(2) {
                Value::Blob(bytes)
            } else {
                Value::Text(String::from_utf8(bytes).ok()?)
            }
        }
    })
}

fn columns(record: &[u8]) -> Option<Vec<Value>> {
    let header_length = varint(&mut &*record)?;
    let (mut header, mut body) = record.split_at_checked(usize::try_from(header_length).ok()?)?;
    varint(&mut header)?;
    let mut values = Vec::new();
    while !header.is_empty() {
        values.push(value(varint(&mut header)?, &mut body)?);
    }
    body.is_empty().then_some(values)
}

/// How many bytes of a record are in its cell. The rest is in a chain of overflow pages.
fn local_length(kind: u8, length: usize) -> usize {
    let most = if kind == TABLE_LEAF { PAGE_SIZE - 35 } else { (PAGE_SIZE - 12) * 64 / 255 - 23 };
    let least = (PAGE_SIZE - 12) * 32 / 255 - 23;
    if length <= most {
        return length;
    }
    let filling_the_chain = least + (length - least) % (PAGE_SIZE - 4);
    if filling_the_chain <= most { filling_the_chain } else { least }
}

impl Pages {
    /// They count from 1. One that the disk cannot read is as lost as one that holds nonsense.
    fn page(&mut self, number: u64) -> Option<Vec<u8>> {
        let mut page = vec![0; PAGE_SIZE];
        self.file.seek(SeekFrom::Start(number.checked_sub(1)? * PAGE_SIZE as u64)).ok()?;
        self.file.read_exact(&mut page).ok()?;
        Some(page)
    }

    fn record(&mut self, kind: u8, mut cell: &[u8]) -> Option<Vec<u8>> {
        if kind == INDEX_BRANCH {
            let _child = cell.split_off(..4)?;
        }
        let length = varint(&mut cell).filter(|length| *length < self.count * PAGE_SIZE as u64)? as usize;
        if kind == TABLE_LEAF {
            let _rowid = varint(&mut cell)?;
        }
        let mut record = cell.split_off(..local_length(kind, length))?.to_vec();
        let mut next = cell.get(..4).map_or(0, big_endian);
        while record.len() < length {
            let page = self.page(next)?;
            let (link, content) = page.split_at(4);
            record.extend(&content[..content.len().min(length - record.len())]);
            next = big_endian(link);
        }
        Some(record)
    }
}

/// Calls `take` with the columns of every row that can be read, whichever table it is of.
pub(super) fn for_each_row(path: &Path, mut take: impl FnMut(Vec<Value>) -> Result<()>) -> Result<()> {
    let unreadable = |error| file_error("read", path, &error);
    let file = File::open(path).map_err(unreadable)?;
    let count = file.metadata().map_err(unreadable)?.len() / PAGE_SIZE as u64;
    let mut pages = Pages { file, count };
    // The first page has only the header and the schema.
    for number in 2..=count {
        let Some(page) = pages.page(number) else { continue };
        let kind = page[0];
        let pointers = match kind {
            TABLE_LEAF | INDEX_LEAF => &page[8..],
            INDEX_BRANCH => &page[12..],
            _ => continue,
        };
        let cells = big_endian(&page[3..5]) as usize;
        for pointer in pointers.chunks_exact(2).take(cells) {
            let cell = page.get(big_endian(pointer) as usize..).unwrap_or_default();
            if let Some(row) = pages.record(kind, cell).and_then(|record| columns(&record)) {
                take(row)?;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(path: &Path) -> Vec<Vec<Value>> {
        let mut rows = Vec::new();
        let keep = |row| {
            rows.push(row);
            Ok(())
        };
        for_each_row(path, keep).unwrap();
        rows
    }

    #[test]
    fn it_reads_what_sqlite_wrote_and_survives_any_bytes() {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(3));
        let path = folder.path().join("db");
        let db = rusqlite::Connection::open(&path).unwrap();
        db.execute_batch(&format!(
            "PRAGMA page_size = {PAGE_SIZE}; PRAGMA auto_vacuum = INCREMENTAL; BEGIN; CREATE TABLE plain (a, b, c);
             CREATE TABLE keyed (a PRIMARY KEY, b, c) WITHOUT ROWID"
        ))
        .unwrap();
        let mut written = Vec::new();
        for number in 0..200 {
            let length = random.usize(..[100, 5000, 3 * PAGE_SIZE][number % 3]);
            let row = vec![
                Value::Text(format!("row {number}")),
                Value::Integer(random.i64(..) >> random.u32(..64)),
                Value::Blob(vec![number as u8; length]),
            ];
            let sql = format!("INSERT INTO {} VALUES (?, ?, ?)", ["plain", "keyed"][number % 2]);
            db.execute(&sql, rusqlite::params_from_iter(&row)).unwrap();
            written.push(row);
        }
        db.execute_batch("COMMIT").unwrap();
        let read = rows(&path);
        assert!(written.iter().all(|row| read.contains(row)));

        let sound = std::fs::read(&path).unwrap();
        for _ in 0..30 {
            let mut bytes = sound.clone();
            // Most of what steers the reader is near the start of a page.
            for page in bytes.chunks_mut(PAGE_SIZE).step_by(7) {
                page[random.usize(..24)] = random.u8(..);
            }
            std::fs::write(&path, bytes).unwrap();
            assert!(rows(&path).len() > written.len() / 2);
        }
    }
}
