//! Keeping secrets out of every store, and personal details out of everything that is shared.

mod personal;
mod secrets;
mod values;

pub use personal::generalise;
pub use secrets::{find_secret, lines_with_secrets, locate_secret, remove_secrets};
pub use values::{BLANK, without_values};

/// Text that may be committed or sent: no secret, home path, mail address, account id or internal name.
pub fn for_sharing(text: &str) -> String {
    generalise(&remove_secrets(text)).into_owned()
}

/// Text that an agent or a user wrote for the repository's memory: no secret, home path or account id.
pub fn for_memory(text: &str) -> String {
    personal::generalise_places(&remove_secrets(text)).into_owned()
}

/// The same for the value of a field, whose name may be all that shows a secret.
pub fn field_for_memory(name: &str, value: &str) -> String {
    let label = format!("{name}: ");
    let labelled = for_memory(&format!("{label}{value}"));
    labelled.strip_prefix(&label).map_or_else(|| for_memory(value), str::to_owned)
}

/// Starts building the searches on another thread, for a command that will need them shortly.
pub fn prepare() {
    // Without the thread they are built on first use.
    drop(std::thread::Builder::new().spawn(|| for_sharing("")));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fields_name_tells_of_its_value() {
        assert_eq!(field_for_memory("password", "Tulip-Harbor-2291"), "[REDACTED]");
        assert_eq!(field_for_memory("release", "Tulip-Harbor-2291"), "Tulip-Harbor-2291");
    }
}
