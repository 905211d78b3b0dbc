//! The kind of machine on which a call runs.

use smem_base::environment::Environment;
use smem_base::named_enum;
use smem_base::text::file_name;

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

impl Machine {
    pub fn here(environment: &Environment) -> Self {
        let name = environment.text("SMEM_OS").map(|name| name.to_lowercase());
        let named = |name: &str| System::ALL.iter().copied().find(|system| system.name() == name);
        let system = name.as_deref().and_then(named).or(named(std::env::consts::OS)).unwrap_or(System::Linux);
        let shell =
            environment.text("SHELL").map(|path| file_name(&path).trim_end_matches(".exe").to_owned());
        Self::with_shell(system, shell)
    }

    /// The machine that recorded a session in `folder`. `shell` is one that spoke in it.
    pub fn of_session(folder: &str, shell: Option<&str>) -> Self {
        let system = match folder {
            _ if ["/Users/", "/private/", "/Volumes/"].iter().any(|top| folder.starts_with(top)) => {
                System::Macos
            }
            _ if folder.get(1..2) == Some(":") || folder.starts_with("\\\\") => System::Windows,
            _ => System::Linux,
        };
        Self::with_shell(system, shell.map(str::to_owned))
    }

    fn with_shell(system: System, shell: Option<String>) -> Self {
        let usual = || if system == System::Macos { "zsh" } else { "bash" }.to_owned();
        Self { system, shell: shell.unwrap_or_else(usual) }
    }
}
