//! The five topics, and the fields of an entry in each.

use std::collections::BTreeMap;

use smem_base::named_enum;
use smem_base::text::fold;

/// What a person or an agent supplied for a topic's entry: lines by label.
pub(crate) type Supplied = BTreeMap<String, Vec<String>>;

named_enum! {
    /// A topic file.
    pub enum Topic {
        Testing = "testing",
        Debugging = "debugging",
        Learnings = "learnings",
        Architecture = "architecture",
        Patterns = "patterns",
    }
}

impl Topic {
    /// By its own name or its activity's.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "learning" => Some(Self::Learnings),
            "refactoring" => Some(Self::Patterns),
            _ => name.parse().ok(),
        }
    }

    pub fn file_name(self) -> String {
        format!("{self}.md")
    }

    pub fn title(self) -> &'static str {
        ["Testing", "Debugging", "Learnings", "Architecture", "Patterns"][self as usize]
    }

    pub(crate) fn purpose(self) -> &'static str {
        [
            "How tests are run, and what they taught",
            "Errors, and what fixed them",
            "What was looked up, and where",
            "Components, and why they are so",
            "Ways of writing code that recur",
        ][self as usize]
    }

    pub fn prefix(self) -> &'static str {
        ["Test Run - ", "Fixed: ", "Learned: ", "", "Pattern: "][self as usize]
    }

    pub fn labels(self) -> &'static [&'static str] {
        match self {
            Self::Testing => &["Test Suite", "Command", "Results", "New Tests Added", "Lessons Learned"],
            Self::Debugging => &["Problem", "Error Message", "Root Cause", "Solution", "Prevention"],
            Self::Learnings => &["Context", "Discovery", "Source", "Key Takeaways", "Applied To"],
            Self::Architecture => &["Location", "Purpose", "Key Components", "Design Decision", "Trade-offs"],
            Self::Patterns => &["Context", "Implementation", "Benefits", "Used In"],
        }
    }

    pub fn label(self, name: &str) -> Option<&'static str> {
        self.labels().iter().chain(&["Title"]).copied().find(|label| fold(label) == fold(name))
    }
}

pub(crate) fn is_placeholder(text: &str) -> bool {
    let in_braces = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
    let is_slot =
        in_braces.is_some_and(|inner| inner.chars().all(|c| c.is_alphanumeric() || " /-".contains(c)));
    is_slot || ["", "todo", "tbd", "na", "none", "unknown"].contains(&&*fold(text))
}
