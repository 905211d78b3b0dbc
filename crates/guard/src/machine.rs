//! The kind of machine on which a call runs.

use smem_base::environment::Environment;
use smem_base::named_enum;
use smem_shell::program_name;

named_enum! {
    /// An operating system.
    pub enum System {
        Linux = "linux",
        Macos = "macos",
        Windows = "windows",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    pub system: System,
    /// As `zsh`.
    pub shell: String,
}

impl System {
    pub fn here(environment: &Environment) -> Self {
        let named = environment.text("SMEM_OS").and_then(|name| name.parse().ok());
        named.or(std::env::consts::OS.parse().ok()).unwrap_or(Self::Linux)
    }

    /// The system that recorded a session in `folder`. Where any system may have such a folder, it is this one.
    pub fn of_session(self, folder: &str) -> Self {
        let is_under = |tops: &[&str]| tops.iter().any(|top| folder.starts_with(top));
        match self {
            _ if is_under(&["/Users/", "/private/", "/Volumes/"]) => Self::Macos,
            _ if folder.get(1..2) == Some(":") || folder.starts_with("\\\\") => Self::Windows,
            Self::Windows => Self::Linux,
            _ if is_under(&["/home/", "/root/"]) => Self::Linux,
            _ => self,
        }
    }
}

impl Machine {
    pub fn here(environment: &Environment) -> Self {
        let system = System::here(environment);
        let usual = || if system == System::Macos { "zsh" } else { "bash" }.to_owned();
        Self { system, shell: environment.text("SHELL").map_or_else(usual, |path| program_name(&path)) }
    }
}
