//! Putting what was recalled into words, and into JSON, until the budget is spent.

use serde_json::{Map, Value, json};

use super::{Found, Hit, Kind, Request};
use crate::base::text::{BYTES_PER_TOKEN, clip, content_words, count, one_line};
use crate::base::time::{DAY, precise_timestamp};
use crate::memory::Reply;
use crate::memory::checkpoint::Checkpoint;
use crate::memory::consolidation::{Entry, Section};
use crate::memory::fields::read_time;
use crate::redact::remove_secrets;

/// Beside checkpoints, the brief and the memory each get at most this share of the budget.
const SHARE: usize = 5;
const DIGEST: usize = 220;
/// Room for the headings, and for saying what was left out.
const FRAME: usize = 320;

struct Page<'a> {
    request: &'a Request,
    /// In bytes.
    room: usize,
    text: String,
    json: Value,
    left_out: usize,
}

/// The part of a text around the first of the words that were searched for.
fn digest(text: &str, search: &str) -> String {
    let line = one_line(text.trim_start_matches(['#', ' ']));
    let lower = line.to_ascii_lowercase();
    let first = content_words(search)
        .iter()
        .filter_map(|word| lower.find(&word[..word.floor_char_boundary(5)]))
        .min()
        .unwrap_or(0);
    let start = if first < DIGEST * 2 / 3 {
        0
    } else {
        line[..line.floor_char_boundary(first - DIGEST / 4)].rfind(' ').unwrap_or(0)
    };
    format!("{}{}", if start > 0 { "…" } else { "" }, clip(&line[start..], DIGEST))
}

impl Page<'_> {
    fn add(&mut self, text: &str) {
        self.room = self.room.saturating_sub(text.len());
        self.text += text;
    }

    /// Adds an item if it fits, under `heading` if it is the first of its list.
    fn offer(&mut self, list: &str, heading: &str, text: &str, json: Value) {
        if text.len() > self.room {
            self.left_out += 1;
            return;
        }
        if !self.text.contains(heading) {
            self.add(heading);
        }
        self.add(&remove_secrets(text));
        let mut json = json;
        crate::catalog::json::for_each_string(&mut json, "", &mut |_, text| {
            *text = remove_secrets(text).into_owned()
        });
        self.json[list].as_array_mut().into_iter().for_each(|list| list.push(json.take()));
    }

    fn share(&self) -> usize {
        if self.request.query.limit == 0 {
            self.room / 2
        } else {
            self.room.min(self.request.budget.saturating_mul(BYTES_PER_TOKEN) / SHARE)
        }
    }

    fn brief(&mut self, found: &Found) {
        let Some(brief) = &found.brief else { return };
        let edited = read_time(&brief.updated).unwrap_or(self.request.now);
        let days = |since: i64| (self.request.now - since) / DAY;
        let idle = days(edited.max(found.latest.unwrap_or(0)));
        let content = match () {
            _ if idle >= 7 => {
                format!("Idle for {idle} days, so not shown. Read it with brief get, or complete it.")
            }
            _ if days(edited) >= 14 => format!(
                "{}\n\nNot edited for {} days; update it if the direction has changed.",
                clip(&brief.content, self.share()),
                days(edited)
            ),
            _ => clip(&brief.content, self.share()).into_owned(),
        };
        let content = remove_secrets(&content);
        self.add(&format!("\n## Active Brief: {} ({})\n{content}\n", brief.title, brief.status));
        self.json["brief"] =
            json!({ "id": brief.id, "title": brief.title, "status": brief.status, "content": content });
    }

    /// If not all fit, the newest of each list do; those that somebody wrote take turns with those made by rule.
    fn memory(&mut self, found: &Found) {
        let all = &found.memory.entries;
        let kind = |entry: &Entry| (entry.section, entry.source.is_some());
        let mut order: Vec<_> = all.iter().map(|entry| (kind(entry), entry.date())).collect();
        order.sort_unstable();
        // How many of its kind are newer.
        let age = |entry: &Entry| {
            order.partition_point(|(other, _)| *other <= kind(entry))
                - order.partition_point(|other| *other <= (kind(entry), entry.date()))
        };
        let (mut shown, mut room): (Vec<_>, _) =
            (all.iter().collect(), if self.request.query.limit == 0 { self.room } else { self.share() });
        shown
            .sort_by_cached_key(|entry| age(entry) * if entry.section == Section::Decisions { 1 } else { 2 });
        shown.retain(|entry| room.checked_sub(entry.line.len() + 3).map(|left| room = left).is_some());
        shown.sort_by_key(|entry| (entry.section, entry.date()));
        if !all.is_empty() {
            self.add("\n## Consolidated Memory\n");
        }
        for entries in shown.chunk_by(|a, b| a.section == b.section) {
            let lines: Vec<_> = entries.iter().map(|entry| remove_secrets(&entry.line)).collect();
            self.add(&format!("{}:\n- {}\n", entries[0].section.title(), lines.join("\n- ")));
            self.json["memory"][entries[0].section.name()] = json!(lines);
        }
        if shown.len() < all.len() {
            self.add(&format!("({} more; `limit: 0` shows all.)\n", all.len() - shown.len()));
            self.json["memoryLeftOut"] = (all.len() - shown.len()).into();
        }
    }

    fn other(&mut self, hit: &Hit, workspace: Option<String>) {
        let digest = digest(&hit.text, self.request.search.as_deref().unwrap_or_default());
        let places: Vec<_> = [Some(hit.listed.id.clone()), workspace.clone()]
            .into_iter()
            .flatten()
            .filter(|place| !place.is_empty())
            .collect();
        let place = if places.is_empty() { String::new() } else { format!(" [{}]", places.join(", ")) };
        let json = json!({ "kind": hit.kind, "id": hit.listed.id, "title": hit.title, "text": digest, "workspace": workspace });
        self.offer(
            "matches",
            "\n## Matched Memory Sections\n",
            &format!("- {}: **{}** {digest}{place}\n", hit.kind, one_line(&hit.title)),
            json,
        );
    }

    fn checkpoint(&mut self, found: &Checkpoint, workspace: Option<String>) {
        let (full, git) = (self.request.full, &found.git);
        let body = match &self.request.search {
            // One long checkpoint is cut rather than left out.
            _ if full => clip(
                &found.description,
                if self.text.contains("\n## Checkpoints\n") { usize::MAX } else { self.room * 2 / 3 },
            )
            .into_owned(),
            Some(search) => digest(&found.description, search),
            None => found.gist(),
        };
        let fields = [
            ("Tags", "tags", true, json!(found.tags)),
            ("Brief", "briefId", true, json!(found.brief)),
            ("Type", "type", true, json!(found.kind)),
            ("Context", "context", false, json!(found.context)),
            ("Decision", "decision", true, json!(found.decision)),
            ("Alternatives", "alternatives", false, json!(found.alternatives)),
            ("Evidence", "evidence", false, json!(found.evidence)),
            ("Impact", "impact", false, json!(found.impact)),
            ("Symbols", "symbols", false, json!(found.symbols)),
            ("Next", "next", true, json!(found.next)),
            ("Unknowns", "unknowns", false, json!(found.unknowns)),
            ("Confidence", "confidence", false, json!(found.confidence)),
            ("Workspace", "workspace", true, json!(workspace)),
        ];
        let stamp = precise_timestamp(found.time);
        let mut text = format!("\n### {} {} {}\n", &stamp[..10], &stamp[11..16], found.id);
        let mut json: Map<_, _> = [("id", &found.id), ("timestamp", &stamp), ("description", &body)]
            .into_iter()
            .map(|(key, value)| (key.to_owned(), json!(value)))
            .collect();
        for (label, key, _, value) in fields
            .into_iter()
            .filter(|(_, _, always, value)| (full || *always) && !value.is_null() && *value != json!([]))
        {
            let shown = match &value {
                Value::Array(items) => items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", "),
                Value::String(text) => text.clone(),
                level => format!("{level}/5"),
            };
            text += &format!("{label}: {}\n", one_line(&shown));
            json.insert(key.to_owned(), value);
        }
        if full {
            let lines = [
                ("Git", git.branch.iter().chain(&git.commit).cloned().collect::<Vec<_>>().join(" @ ")),
                ("Files", git.files.join(", ")),
            ];
            text.extend(
                lines
                    .iter()
                    .filter(|(_, value)| !value.is_empty())
                    .map(|(label, value)| format!("{label}: {value}\n")),
            );
            json.insert("git".to_owned(), json!(git));
        }
        self.offer("checkpoints", "\n## Checkpoints\n", &format!("{text}{body}\n"), json.into());
    }

    fn faults(&mut self, found: &[Found], key: &str, label: &str, of: fn(&Found) -> Vec<Value>) {
        let place = |found: &Found, mut fault: Value| {
            fault["workspace"] = json!(found.workspace.top());
            fault
        };
        let faults: Vec<_> =
            found.iter().flat_map(|found| of(found).into_iter().map(|fault| place(found, fault))).collect();
        for fault in faults.iter().take(5) {
            self.add(&format!(
                "{label}: {} ({})\n",
                fault["path"].as_str().unwrap_or_default(),
                clip(fault["reason"].as_str().unwrap_or_default(), 160)
            ));
        }
        if faults.len() > 5 {
            self.add(&format!("{label}: {} more; `git smem recall --json` names all.\n", faults.len() - 5));
        }
        self.json[key] = faults.into();
    }
}

/// The best of every workspace's hits, each with its workspace.
fn best<'a>(
    found: &'a [Found],
    limit: usize,
    hits: fn(&'a Found) -> &'a [Hit],
) -> Vec<(&'a Found<'a>, &'a Hit)> {
    let mut all: Vec<_> =
        found.iter().flat_map(|found| hits(found).iter().map(move |hit| (found, hit))).collect();
    all.sort_by(|(_, a), (_, b)| a.rank.total_cmp(&b.rank).then(b.listed.time.cmp(&a.listed.time)));
    all.truncate(limit);
    all
}

pub fn write(request: &Request, found: &[Found], everywhere: bool) -> Reply {
    let json = json!({ "checkpoints": [], "matches": [] });
    let mut page = Page {
        request,
        room: request.budget.saturating_mul(BYTES_PER_TOKEN).saturating_sub(FRAME),
        text: String::new(),
        json,
        left_out: 0,
    };
    if let (false, [only]) = (everywhere, found) {
        let folder = only.workspace.memories();
        page.add(&format!(
            "Workspace: {}\nMemories: {} ({})\n",
            only.workspace.top().display(),
            folder.display(),
            if folder.is_dir() { "found" } else { "not found" }
        ));
        (page.json["workspace"], page.json["consolidation"]) =
            (json!(only.workspace.top()), only.consolidation.clone());
    }
    page.faults(found, "skipped", "Not read", |found| found.skipped.clone());
    page.faults(found, "warnings", "Read in spite of a fault", |found| found.warnings.clone());
    match found {
        [only] if !everywhere => {
            page.brief(only);
            if request.with_memory {
                page.memory(only);
            }
            if only.consolidation["needed"] == true {
                page.add(&format!(
                    "\n> **Consolidation recommended:** {} pending (consolidation.needed: true).\n",
                    count(only.pending, "checkpoint")
                ));
            }
        }
        _ => {
            page.json["workspaces"] = json!([]);
            page.json["consolidation"] =
                json!({ "needed": found.iter().any(|found| found.consolidation["needed"] == true) });
            for found in found.iter().filter(|found| found.total > 0) {
                let (name, path, last) = (
                    found.workspace.name(),
                    found.workspace.top(),
                    found.latest.map(precise_timestamp).unwrap_or_default(),
                );
                let json = json!({ "name": name, "path": path, "checkpointCount": found.total, "lastActivity": last, "consolidation": found.consolidation });
                page.offer(
                    "workspaces",
                    "\n## Workspaces\n",
                    &format!(
                        "- **{name}** ({}): {}, last {last}\n",
                        path.display(),
                        count(found.total, "checkpoint")
                    ),
                    json,
                );
            }
        }
    }
    let name = |found: &Found| everywhere.then(|| found.workspace.name());
    let checkpoints = best(found, request.query.limit, |found| &found.checkpoints);
    // An entry of the memory would only repeat the checkpoint that it came from.
    let is_repeat = |hit: &Hit| {
        hit.kind == Kind::Memory && checkpoints.iter().any(|(_, shown)| shown.listed.id == hit.listed.id)
    };
    let held_back = if checkpoints.is_empty() { 0 } else { page.room / 2 };
    page.room -= held_back;
    best(found, request.query.limit, |found| &found.others)
        .into_iter()
        .filter(|(_, hit)| !is_repeat(hit))
        .for_each(|(found, hit)| page.other(hit, name(found)));
    page.room += held_back;
    let before = page.left_out;
    for (found, hit) in &checkpoints {
        match (page.left_out == before).then(|| Checkpoint::load(found.workspace, &hit.listed.path)).flatten()
        {
            Some(checkpoint) => page.checkpoint(&checkpoint, name(found)),
            None => page.left_out += 1,
        }
    }

    let (shown, covered) = (
        page.json["checkpoints"].as_array().map_or(0, Vec::len),
        found.iter().map(|found| found.total - found.pending).sum::<usize>(),
    );
    let mut status = match shown {
        0 if request.replaces && covered > 0 => {
            "No checkpoints found since the last consolidation".to_owned()
        }
        0 if page.json["matches"].get(0).is_some() => {
            "No checkpoints found, but other records match".to_owned()
        }
        0 => "No checkpoints found".to_owned(),
        _ => format!("Recalled {}", count(shown, "checkpoint")),
    };
    status += if page.json["brief"].is_null() { "" } else { " + active brief" };
    if request.replaces && covered > 0 {
        page.text += &format!(
            "\nThe memory stands in for {}; a search or a date range finds them.\n",
            count(covered, "checkpoint")
        );
    }
    if page.left_out > 0 {
        page.text += &format!(
            "\n{} more did not fit in {} tokens; narrow the recall or raise its budget.\n",
            page.left_out, request.budget
        );
    }
    page.json["leftOut"] = page.left_out.into();
    Reply { text: format!("{status}\n{}", page.text.trim_end()), json: page.json }
}
