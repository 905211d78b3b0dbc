//! Points in time, kept as milliseconds since the Unix epoch.

use chrono::{DateTime, Datelike as _, NaiveDate, NaiveDateTime};

pub type Millis = i64;

pub const DAY: Millis = 86_400_000;

/// Reads an RFC 3339 timestamp, also with a zone such as `+0100`.
pub fn parse_timestamp(text: &str) -> Option<Millis> {
    DateTime::parse_from_rfc3339(text).or_else(|_| text.parse()).ok().map(|time| time.timestamp_millis())
}

/// Reads a time as a user gives it: an age (`90m`, `12h`, `3d`, `2w`), a date or a timestamp.
/// Without a zone it is UTC, so that a team gets the same answer everywhere.
pub fn parse_moment(text: &str, now: Millis) -> Result<Millis, String> {
    let text = text.trim();
    let age = || {
        let digits = text.find(|c: char| !c.is_ascii_digit())?;
        let unit = match text[digits..].trim_end_matches(" ago").trim().to_lowercase().as_str() {
            "m" | "min" | "minute" | "minutes" => 60_000,
            "h" | "hour" | "hours" => 3_600_000,
            "d" | "day" | "days" => DAY,
            "w" | "week" | "weeks" => 7 * DAY,
            "month" | "months" => 30 * DAY,
            _ => return None,
        };
        now.checked_sub(text[..digits].parse::<Millis>().ok()?.checked_mul(unit)?)
    };
    parse_exact(text)
        .or_else(age)
        .ok_or_else(|| "expected an age such as 12h, 3d or 2w, or a date such as 2026-01-31".to_owned())
}

fn parse_exact(text: &str) -> Option<Millis> {
    let without_zone = || {
        ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M"]
            .iter()
            .find_map(|format| NaiveDateTime::parse_from_str(text, format).ok())
            .or_else(|| parse_date(text)?.and_hms_opt(0, 0, 0))
            .map(|time| time.and_utc().timestamp_millis())
    };
    parse_timestamp(text).or_else(without_zone)
}

/// Reads a time in a file: a timestamp, or a day in any spelling.
pub fn parse_absolute(text: &str) -> Option<Millis> {
    parse_exact(text)
        .or_else(|| Some(parse_day(text).ok()?.and_hms_opt(0, 0, 0)?.and_utc().timestamp_millis()))
}

/// Like [`parse_moment`], for the end of a range: a bare date includes that whole day.
pub fn parse_end(text: &str, now: Millis) -> Result<Millis, String> {
    Ok(parse_moment(text, now)? + parse_date(text.trim()).map_or(0, |_| DAY - 1))
}

fn parse_date(text: &str) -> Option<NaiveDate> {
    let year_first = text.bytes().take_while(u8::is_ascii_digit).count() == 4;
    NaiveDate::parse_from_str(&text.replace(['/', '.'], "-"), "%Y-%m-%d").ok().filter(|_| year_first)
}

/// The spellings of a day that have one meaning. `th` stands for any ordinal's ending.
#[rustfmt::skip]
const DAY_FORMATS: &[&str] = &[
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y年%m月%d日", "%Y-%B-%d", "%d.%m.%Y", "%d-%B-%Y", "%d/%B/%Y",
    "%d %B %Y", "%dth %B %Y", "%B %d %Y", "%B %dth %Y", "%A %d %B %Y", "%A %B %d %Y",
];

/// Reads a day in any common spelling, and ignores a time after it. The error completes "it ...".
pub fn parse_day(text: &str) -> Result<NaiveDate, &'static str> {
    let text = text.trim().replace(',', " ");
    let read = |format: &str| {
        let (day, rest) = NaiveDate::parse_and_remainder(&text, format).ok()?;
        let is_whole = day.year() > 999 && !rest.starts_with(|c: char| c.is_ascii_digit());
        is_whole.then_some(day)
    };
    let with_any_ending = |format: &&str| {
        ["th", "st", "nd", "rd"].iter().find_map(|ending| read(&format.replace("th", ending)))
    };
    if let Some(day) = DAY_FORMATS.iter().find_map(with_any_ending) {
        return Ok(day);
    }
    let day_first = read("%d/%m/%Y").or_else(|| read("%d-%m-%Y"));
    let month_first = read("%m/%d/%Y").or_else(|| read("%m-%d-%Y"));
    match (day_first, month_first) {
        (Some(one), Some(other)) if one != other => Err("could be day first or month first"),
        (one, other) => one.or(other).ok_or("is no date"),
    }
}

/// The UTC date, as `2026-01-31`.
pub fn date(time: Millis) -> String {
    DateTime::from_timestamp_millis(time).unwrap_or_default().format("%Y-%m-%d").to_string()
}

/// The UTC time in RFC 3339, to the second.
pub fn timestamp(time: Millis) -> String {
    DateTime::from_timestamp_millis(time).unwrap_or_default().format("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// The same, to the millisecond.
pub fn precise_timestamp(time: Millis) -> String {
    DateTime::from_timestamp_millis(time).unwrap_or_default().format("%Y-%m-%dT%H:%M:%S%.3fZ").to_string()
}

pub fn now() -> Millis {
    chrono::Utc::now().timestamp_millis()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_and_dates_are_read() {
        assert_eq!(parse_moment("2d", 3 * DAY), Ok(DAY));
        assert_eq!(parse_moment("1 week ago", 8 * DAY), Ok(DAY));
        assert_eq!(parse_moment("1970-01-02", 0), Ok(DAY));
        assert_eq!(parse_moment("1970-01-02T01:00:00+01:00", 0), Ok(DAY));
        assert_eq!(parse_end("1970/01/02", 0), Ok(2 * DAY - 1));
    }

    #[test]
    fn a_day_is_read_in_any_spelling_that_has_one_meaning() {
        for text in [
            "2026-03-19",
            "2026/3/19",
            "2026-03-19T23:00:00Z",
            "2026-03-19 10:00",
            "20260319",
            "19.03.2026",
            "3/19/2026",
            "19/03/2026",
            "19 March 2026",
            "Mar 19th, 2026",
            "Thu, 19 Mar 2026",
            "19-Mar-2026",
            "2026年3月19日",
            "Thursday, March 19, 2026",
            "19-03-2026",
        ] {
            assert_eq!(parse_day(text).map(|day| day.to_string()).as_deref(), Ok("2026-03-19"), "{text}");
        }
        assert_eq!(parse_day("03/04/2026"), Err("could be day first or month first"));
        assert_eq!(parse_day("1st August 2026"), parse_day("2026-08-01"));
        for text in ["soon", "19/03/26", "2026-03-199", "2026-02-30", "1701011200"] {
            assert_eq!(parse_day(text), Err("is no date"), "{text}");
        }
    }

    #[test]
    fn ambiguous_or_absurd_times_are_refused() {
        for text in ["01/02/03", "soon", "", "99999999999999999w"] {
            assert!(parse_moment(text, 0).is_err(), "{text}");
        }
    }
}
