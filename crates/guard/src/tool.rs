//! What a tool call asks for, whichever agent makes it.

#[derive(Debug, PartialEq)]
pub enum Tool {
    Shell { command: String },
    Edit { paths: Vec<String> },
    Skill { name: String },
    Other { name: String },
}

impl Tool {
    pub fn is_skill(name: &str) -> bool {
        ["skill", "activate_skill"].iter().any(|known| known.eq_ignore_ascii_case(name))
    }
}
