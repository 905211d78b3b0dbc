//! What a tool call asks for, whichever agent makes it.

use smem_base::text::words;

/// The lines of a patch that name a file.
pub const PATCH_HEADERS: [&str; 4] =
    ["*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: "];

#[derive(Clone, Debug, PartialEq)]
pub enum Tool {
    Shell {
        command: String,
    },
    Edit {
        files: Vec<FileEdit>,
    },
    Skill {
        name: String,
    },
    Other {
        name: String,
    },
    /// No call: the agent is about to hand the turn back.
    EndOfTurn,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileEdit {
    pub path: String,
    /// `None` where the text is not known.
    pub added: Option<String>,
    pub removed: String,
    /// What is added takes the place of all that the file holds.
    pub is_whole: bool,
    /// The same edit piece by piece, where it is known well enough to be made on the file's text.
    pub replacements: Vec<Replacement>,
    /// The file is removed, or moved away.
    pub is_removal: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Replacement {
    /// If it is empty, the new text goes at the end.
    pub old: String,
    pub new: String,
    pub reach: Reach,
}

/// Which occurrences of a text are replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reach {
    /// The first, which has to be there.
    #[default]
    First,
    FirstOfEachLine,
    All,
}

impl Replacement {
    pub(super) fn appending(new: String) -> Self {
        Self { new, ..Self::default() }
    }

    /// `None` if the text that it needs is not there.
    pub(super) fn made_on(&self, text: &str) -> Option<String> {
        let Self { old, new, reach } = self;
        match reach {
            _ if old.is_empty() => Some(format!("{text}{new}")),
            // An earlier program in the line may fill a file that is not there yet.
            _ if text.is_empty() => None,
            Reach::First => text.contains(old).then(|| text.replacen(old, new, 1)),
            Reach::FirstOfEachLine => {
                Some(text.split_inclusive('\n').map(|line| line.replacen(old, new, 1)).collect())
            }
            Reach::All => Some(text.replace(old, new)),
        }
    }
}

impl FileEdit {
    /// One of which only the file is known.
    pub fn of(path: &str) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }

    /// Those of a patch in the `*** Update File:` format.
    pub fn of_patch(patch: &str) -> Vec<Self> {
        let mut files: Vec<Self> = Vec::new();
        for line in patch.lines() {
            if let Some(path) = PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header)) {
                let is_removal = line.starts_with(PATCH_HEADERS[2]);
                let replacements = vec![Replacement::default()];
                files.push(Self {
                    added: Some(String::new()),
                    is_removal,
                    replacements,
                    ..Self::of(path.trim())
                });
                // The new name holds the old file's text, which the patch does not show.
                if line.starts_with(PATCH_HEADERS[3])
                    && let Some(file) = files.last_mut()
                {
                    file.replacements[0].new.push(smem_shell::HOLE);
                    file.replacements.push(Replacement::default());
                }
            }
            let Some(file) = files.last_mut() else { continue };
            match line.split_at_checked(1) {
                Some(("+", text)) => file.added.get_or_insert_default().extend([text, "\n"]),
                Some(("-", text)) => file.removed.extend([text, "\n"]),
                _ => {}
            }
            file.replacements.extend(line.starts_with("@@").then(Replacement::default));
            if let Some((hunk, (sign, text))) = file.replacements.last_mut().zip(line.split_at_checked(1)) {
                if [" ", "-"].contains(&sign) {
                    hunk.old.extend([text, "\n"]);
                }
                if [" ", "+"].contains(&sign) {
                    hunk.new.extend([text, "\n"]);
                }
            }
        }
        files
    }
}

impl Tool {
    pub fn is_skill(name: &str) -> bool {
        ["skill", "activate_skill"].iter().any(|known| known.eq_ignore_ascii_case(name))
    }

    /// The shell line, if it is one.
    pub fn line(&self) -> Option<&str> {
        if let Self::Shell { command } = self { Some(command) } else { None }
    }
}

/// Whether an agent's name for an MCP tool is `wanted`. Each agent joins the server's name to the tool's in its own
/// way, and Cursor gives the tool's alone.
pub(super) fn is_tool(name: &str, wanted: &str) -> bool {
    // Claude Code puts a plugin's name before that of its server, and either may hold the sign that parts them.
    if let Some((owners, tool)) = name.strip_prefix("mcp__plugin_").and_then(|rest| rest.split_once("__")) {
        let mut servers = owners.match_indices('_').map(|(at, _)| &owners[at + 1..]);
        if servers.any(|server| is_tool(&format!("{server}__{tool}"), wanted)) {
            return true;
        }
    }
    let parts = |name: &str| {
        let all = words(&name.replace(['_', '-'], " "));
        Vec::from_iter(all.into_iter().skip_while(|word| word == "mcp"))
    };
    let (own, parts) = (parts(name), parts(wanted));
    match () {
        _ if own.is_empty() || parts.is_empty() => false,
        _ if wanted.ends_with('*') => own.starts_with(&parts),
        _ => own == parts || name.starts_with("MCP:") && parts.ends_with(&own),
    }
}
