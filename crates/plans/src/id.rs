//! Ids of plans and tasks: `APP-WP-0004`, `APP-WP-0004-T01`, and the shorter ways to write them.

use smem_base::text::{file_name, slug};

/// Whether an id is just a task's number: `T03`, `t3`, `T007b`.
pub fn is_short(id: &str) -> bool {
    let digits = id
        .strip_prefix(['T', 't'])
        .map(|rest| rest.strip_suffix(|c: char| c.is_ascii_alphabetic()).unwrap_or(rest));
    digits.is_some_and(is_number)
}

pub(super) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether an id ends in a task's number.
pub(super) fn is_of_task(id: &str) -> bool {
    id.rsplit('-').next().is_some_and(is_short)
}

/// The `PREFIX-WP-NNNN` or `ADHOC-YYYY-MM-DD` at the start of a text.
pub(super) fn conventional(text: &str) -> Option<&str> {
    let parts: Vec<_> = text.split('-').collect();
    let used = match parts[..] {
        [word, year, month, day, ..]
            if word.eq_ignore_ascii_case("adhoc") && [year, month, day].into_iter().all(is_number) =>
        {
            4
        }
        _ => {
            2 + parts.windows(2).position(|pair| pair[0].eq_ignore_ascii_case("wp") && is_number(pair[1]))?
        }
    };
    Some(&text[..parts[..used].iter().map(|part| part.len() + 1).sum::<usize>() - 1])
}

/// The form in which two ids are compared: `app-wp-0004-t1` is `APP-WP-0004-T01`.
pub fn key(id: &str) -> String {
    let upper = id.trim().to_uppercase();
    let (plan, task) = upper.split_at(upper.rfind('-').map_or(0, |at| at + 1));
    if is_short(task) { format!("{plan}T{}", task[1..].trim_start_matches('0')) } else { upper }
}

/// An id as it is shown: those of the convention in capitals, others as written.
pub(super) fn spelled(id: &str) -> String {
    match conventional(id) {
        Some(plan) if plan == id => id.to_uppercase(),
        Some(plan) if is_short(&id[plan.len() + 1..]) => {
            format!("{}-T{}", plan.to_uppercase(), &id[plan.len() + 2..])
        }
        _ => id.to_owned(),
    }
}

/// The full id that `id` stands for within a plan.
pub(super) fn full(plan: &str, id: &str) -> String {
    match () {
        _ if is_short(id) => format!("{plan}-T{}", &id[1..]),
        _ if id.split('.').all(is_number) => format!("{plan}-{id}"),
        _ => spelled(id),
    }
}

/// The id of a plan that states none.
pub(super) fn of_path(path: &str) -> String {
    let name = file_name(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let stem = stem
        .split_once('-')
        .filter(|(day, _)| day.len() == 6 && is_number(day))
        .map_or(stem, |(_, rest)| rest);
    let folder = file_name(path.strip_suffix(name).unwrap_or_default());
    let named = if ["tasks", "plan", "todo"].contains(&&*stem.to_lowercase())
        && !["", ".", "workplans"].contains(&folder)
    {
        folder
    } else {
        stem
    };
    let id = conventional(stem).map_or_else(|| slug(named, 80), str::to_uppercase);
    if id.is_empty() || id.contains(char::is_whitespace) { "plan".to_owned() } else { id }
}

/// The ids after `Task:` on any line of a commit message but the subject. A squash leaves trailers in the middle.
pub fn task_trailers(message: &str) -> impl Iterator<Item = &str> {
    let values = message
        .lines()
        .skip(1)
        .filter_map(|line| line.trim().split_once(':'))
        .filter(|(name, _)| name.eq_ignore_ascii_case("task"));
    values
        .flat_map(|(_, ids)| ids.split([',', ' ', '\t']))
        .filter(|id| is_short(id) || id.contains('-') || id.contains('.') && id.split('.').all(is_number))
}
