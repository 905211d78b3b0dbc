//! Putting what was recalled into words, and into JSON, until the budget is spent.

use serde_json::{Map, Value, json};
use smem_base::redact::remove_secrets;
use smem_base::text::{BYTES_PER_TOKEN, clip, content_words, count, one_line};
use smem_base::time::{DAY, Millis, precise_timestamp};
use smem_memory::Skipped;
use smem_memory::checkpoint::Checkpoint;
use smem_memory::consolidation::{MemoryEntry, Section};
use smem_memory::history::{Fit, Quoted};
use smem_memory::recall::{Found, Hit, Kind, Recalled};
use smem_sessions::QUOTED;

use super::answer::{Answer, labelled};
use super::{history, work};

/// In tokens: goldfish's cap of 20,000 characters.
const DEFAULT_BUDGET: usize = 5000;
/// In tokens, what the passages take if neither a budget nor a limit is given.
const USUAL_QUOTES: usize = 1000;
/// The same where none fits well, which three or four passages show as well as a dozen.
const LOOSE_QUOTES: usize = 300;
/// Beside checkpoints, the brief and the memory each get at most this share of the budget.
const SHARE: usize = 5;
const DIGEST: usize = 220;
/// Room for the headings, and for saying what was left out.
const FRAME: usize = 320;

/// How much to say.
pub struct Detail {
    /// Whole descriptions, and every field.
    pub full: bool,
    /// In tokens.
    pub budget: Option<usize>,
}

struct Page<'a> {
    recalled: &'a Recalled,
    budget: usize,
    /// In bytes.
    room: usize,
    text: String,
    json: Value,
    left_out: usize,
    /// Whether somebody said how much they want.
    is_sized: bool,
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

impl<'a> Page<'a> {
    fn new(recalled: &'a Recalled, budget: usize) -> Self {
        let (room, json) = (
            budget.saturating_mul(BYTES_PER_TOKEN).saturating_sub(FRAME),
            json!({ "checkpoints": [], "matches": [] }),
        );
        Self { recalled, budget, room, text: String::new(), json, left_out: 0, is_sized: false }
    }

    /// How many items a list has so far.
    fn shown(&self, list: &str) -> usize {
        self.json[list].as_array().map_or(0, Vec::len)
    }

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
        if self.shown(list) == 0 {
            self.add(heading);
        }
        self.add(&remove_secrets(text));
        let mut json = json;
        smem_ledger::json::for_each_string(&mut json, "", &mut |_, text| {
            *text = remove_secrets(text).into_owned()
        });
        self.json[list].as_array_mut().into_iter().for_each(|list| list.push(json.take()));
    }

    fn share(&self) -> usize {
        if self.recalled.query.limit == 0 {
            self.room / 2
        } else {
            self.room.min(self.budget.saturating_mul(BYTES_PER_TOKEN) / SHARE)
        }
    }

    fn brief(&mut self, found: &Found) {
        let Some(brief) = &found.brief else { return };
        let edited = brief.last_edited().unwrap_or(self.recalled.now);
        let days = |since: i64| (self.recalled.now - since) / DAY;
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
        let kind = |entry: &MemoryEntry| (entry.section, entry.source.is_some());
        let mut order: Vec<_> = all.iter().map(|entry| (kind(entry), entry.date())).collect();
        order.sort_unstable();
        // How many of its kind are newer.
        let age = |entry: &MemoryEntry| {
            order.partition_point(|(other, _)| *other <= kind(entry))
                - order.partition_point(|other| *other <= (kind(entry), entry.date()))
        };
        let (mut shown, mut room): (Vec<_>, _) =
            (all.iter().collect(), if self.recalled.query.limit == 0 { self.room } else { self.share() });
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
        let digest = digest(&hit.text, self.recalled.search.as_deref().unwrap_or_default());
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

    fn checkpoint(&mut self, found: &Checkpoint, workspace: Option<String>, full: bool) {
        let git = &found.git;
        let body = match &self.recalled.search {
            // One long checkpoint is cut rather than left out.
            _ if full => clip(
                &found.description,
                if self.shown("checkpoints") > 0 { usize::MAX } else { self.room * 2 / 3 },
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
            text += &labelled([("Git", git.place()), ("Files", git.files.join(", "))]);
            json.insert("git".to_owned(), json!(git));
        }
        self.offer("checkpoints", "\n## Checkpoints\n", &format!("{text}{body}\n"), json.into());
    }

    /// In bytes.
    fn most_quoted(&self) -> usize {
        match self.recalled.quoted.as_ref().map(|quoted| quoted.fit) {
            _ if self.is_sized => usize::MAX,
            Some(Fit::Loose) => LOOSE_QUOTES * BYTES_PER_TOKEN,
            _ => USUAL_QUOTES * BYTES_PER_TOKEN,
        }
    }

    /// Says what the sessions lack, unless they fit the question well.
    fn fit(&mut self, Quoted { passages, fit, missing, .. }: &Quoted) {
        if *fit == Fit::Loose {
            self.add("No passage fits the question well; these come closest.\n");
        }
        if *fit != Fit::Close && !missing.is_empty() {
            self.add(&format!("Not found in the sessions: {}\n", clip(&missing.join(", "), DIGEST)));
        }
        self.json["fit"] = match fit {
            _ if passages.is_empty() => "none",
            Fit::Close => "close",
            Fit::Loose | Fit::Nothing => "loose",
        }
        .into();
        self.json["missingWords"] = json!(missing);
    }

    fn passages(&mut self) {
        let Some(quoted) = &self.recalled.quoted else { return };
        self.fit(quoted);
        // The frame is only needed in part, since the passages never overflow.
        let room = self.room + FRAME / 2;
        let (shown, text) =
            history::passages(&quoted.passages, room.min(self.most_quoted()), self.recalled.everywhere);
        self.add(&text);
        if room <= self.most_quoted() {
            self.left_out += quoted.passages.len() - shown.len();
        }
        self.json["passages"] = shown.into_iter().map(history::json).collect();
        self.json["notice"] = QUOTED.into();
    }

    /// What the sessions did, the newest day first, in the room that is left.
    fn work(&mut self) {
        let Some(log) = &self.recalled.work else { return };
        let (shown, text) = work::log(log, self.room, self.recalled.everywhere);
        self.add(&text);
        self.left_out += log.items.len() - shown.len();
        self.json["work"] = shown.iter().map(work::json).collect();
        self.json["notice"] = QUOTED.into();
    }

    /// The best checkpoints and other records, in the room that is left.
    fn records(&mut self, full: bool) {
        let recalled = self.recalled;
        let (name, checkpoints) =
            (|found: &Found| recalled.everywhere.then(|| found.workspace.name()), recalled.checkpoints());
        let held_back = if checkpoints.is_empty() { 0 } else { self.room / 2 };
        self.room -= held_back;
        recalled.matches().into_iter().for_each(|(found, hit)| self.other(hit, name(found)));
        self.room += held_back;
        let before = self.left_out;
        for (found, hit) in &checkpoints {
            match (self.left_out == before)
                .then(|| Checkpoint::load(&found.workspace, &hit.listed.path))
                .flatten()
            {
                Some(checkpoint) => self.checkpoint(&checkpoint, name(found), full),
                None => self.left_out += 1,
            }
        }
    }

    /// What somebody wrote down on purpose comes before the passages, if it is close to the question.
    fn records_and_passages(&mut self, full: bool) {
        let recalled = self.recalled;
        let is_close = |(found, hit): &(&Found, &Hit)| match hit.kind {
            // These are made from the same prose.
            Kind::Session | Kind::Topic => false,
            Kind::Checkpoint => Checkpoint::load(&found.workspace, &hit.listed.path).is_some_and(|one| {
                recalled.is_close(&format!("{} {}", one.description, one.decision.unwrap_or_default()))
            }),
            _ => recalled.is_close(&format!("{} {}", hit.title, hit.text)),
        };
        let passages = recalled.quoted.iter().flat_map(|quoted| &quoted.passages);
        let quoted = passages.map(|one| one.text.len() + 60).sum::<usize>().min(self.most_quoted());
        if quoted > 0 && !recalled.checkpoints().iter().chain(&recalled.matches()).any(is_close) {
            self.passages();
            return self.records(full);
        }
        let held_back = quoted.min(self.room / 2);
        self.room -= held_back;
        self.records(full);
        self.room += held_back;
        self.passages();
    }

    /// What a search found, in a line.
    fn tally(&self) -> String {
        let lists = [
            ("passages", "passage"),
            ("work", "work item"),
            ("checkpoints", "checkpoint"),
            ("matches", "other record"),
        ];
        let found = lists.into_iter().filter(|(list, _)| self.shown(list) > 0);
        let found: Vec<_> = found.map(|(list, noun)| count(self.shown(list), noun)).collect();
        match found.join(", ") {
            all if !all.is_empty() => format!("Recalled {all}"),
            _ if self.left_out > 0 => "Nothing fits the budget".to_owned(),
            _ if self.recalled.quoted.is_none() || self.recalled.has_history => {
                "Nothing matches; try other words".to_owned()
            }
            _ => "Nothing matches. `git smem capture` adds what was said in your agents' sessions".to_owned(),
        }
    }

    fn faults(&mut self, key: &str, label: &str, of: fn(&Found) -> &[Skipped]) {
        let faults: Vec<_> = self
            .recalled
            .found
            .iter()
            .flat_map(|found| of(found).iter().map(move |fault| (found, fault)))
            .collect();
        for (_, fault) in faults.iter().take(5) {
            self.add(&format!("{label}: {} ({})\n", fault.path, clip(&fault.reason, 160)));
        }
        if faults.len() > 5 {
            self.add(&format!("{label}: {} more; `git smem recall --json` names all.\n", faults.len() - 5));
        }
        let listed = |(found, fault): &(&Found, &Skipped)| json!({ "path": fault.path, "reason": fault.reason, "workspace": found.workspace.top() });
        self.json[key] = faults.iter().map(listed).collect();
    }

    fn standing(&mut self, found: &Found) {
        self.brief(found);
        if self.recalled.with_memory {
            self.memory(found);
        }
        if found.needs_consolidation {
            let pending = count(found.pending, "checkpoint");
            self.add(&format!(
                "\n> **Consolidation recommended:** {pending} pending (consolidation.needed: true).\n"
            ));
        }
    }

    fn workspaces(&mut self, all: &[Found]) {
        self.json["workspaces"] = json!([]);
        self.json["consolidation"] = json!({ "needed": all.iter().any(|found| found.needs_consolidation) });
        for found in all.iter().filter(|found| found.total > 0) {
            let (name, path) = (found.workspace.name(), found.workspace.top());
            let last = found.latest.map(precise_timestamp).unwrap_or_default();
            let text = format!(
                "- **{name}** ({}): {}, last {last}\n",
                path.display(),
                count(found.total, "checkpoint")
            );
            let json = json!({ "name": name, "path": path, "checkpointCount": found.total, "lastActivity": last, "consolidation": consolidation(found) });
            self.offer("workspaces", "\n## Workspaces\n", &text, json);
        }
    }
}

fn consolidation(found: &Found) -> Value {
    json!({ "needed": found.needs_consolidation, "staleCheckpoints": found.pending, "lastConsolidated": found.last_consolidated })
}

fn stands_in(covered: usize) -> String {
    let line = format!(
        "\nThe memory stands in for {}; a search or a date range finds them.\n",
        count(covered, "checkpoint")
    );
    if covered > 0 { line } else { String::new() }
}

/// A workspace's brief and memory alone, within a budget.
pub(super) fn standing(found: &Found, budget: usize, now: Millis) -> String {
    let recalled = Recalled { with_memory: true, now, ..Recalled::default() };
    let mut page = Page::new(&recalled, budget);
    page.standing(found);
    let covered = if page.text.is_empty() { 0 } else { found.total - found.pending };
    (page.text + &stands_in(covered)).trim().to_owned()
}

pub fn recall(recalled: &Recalled, detail: Detail) -> Answer {
    let mut page = Page::new(recalled, detail.budget.filter(|budget| *budget > 0).unwrap_or(DEFAULT_BUDGET));
    page.is_sized = recalled.has_limit || detail.budget.is_some_and(|budget| budget > 0);
    let only = recalled.found.first().filter(|_| !recalled.everywhere);
    let is_search = recalled.search.is_some() || recalled.quoted.is_some();
    if let Some(only) = only {
        let (top, folder) = (only.workspace.top(), only.workspace.memories());
        let state = if folder.is_dir() { "found" } else { "not found" };
        if !is_search {
            page.add(&format!("Workspace: {}\nMemories: {} ({state})\n", top.display(), folder.display()));
        }
        (page.json["workspace"], page.json["consolidation"]) = (json!(top), consolidation(only));
    }
    page.faults("skipped", "Not read", |found| &found.skipped);
    page.faults("warnings", "Read in spite of a fault", |found| &found.warnings);
    match only {
        Some(only) => page.standing(only),
        None => page.workspaces(&recalled.found),
    }
    page.records_and_passages(detail.full);
    page.work();

    let covered = only.filter(|_| recalled.replaces).map_or(0, |only| only.total - only.pending);
    let mut status = match page.shown("checkpoints") {
        _ if is_search || page.shown("work") > 0 => page.tally(),
        0 if covered > 0 => "No checkpoints found since the last consolidation".to_owned(),
        0 => "No checkpoints found".to_owned(),
        shown => format!("Recalled {}", count(shown, "checkpoint")),
    };
    status += if only.is_some_and(|only| only.brief.is_some()) { " + active brief" } else { "" };
    let Page { mut text, mut json, left_out, budget, .. } = page;
    text += &stands_in(covered);
    if left_out > 0 {
        text += &format!(
            "\n{left_out} more did not fit in {budget} tokens; narrow the recall or raise its budget.\n"
        );
    }
    json["leftOut"] = left_out.into();
    Answer::new(format!("{status}\n{}", text.trim_end()), json)
}
