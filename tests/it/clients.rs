//! The real clients and tools that `.ci/run` installs. Tests that need them are ignored without it.

use std::path::{Path, PathBuf};

use crate::world::{Output, Person, run};

fn project(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

/// The same person, with the tools on their path.
#[cfg(unix)]
pub fn with_tools(person: &Person) -> Person {
    let own =
        person.command("sh").get_envs().find(|(name, _)| *name == "PATH").unwrap().1.unwrap().to_owned();
    let tools = ["tests/clients/node_modules/.bin", "target/tools/python/bin"].map(project);
    person.with_env("PATH", std::env::join_paths(std::env::split_paths(&own).chain(tools)).unwrap().display())
}

/// Runs one of the scripts in `tests/clients/`.
pub fn node(person: &Person, script: &str, arguments: &[&str]) -> Output {
    run(person.command("node").arg(project("tests/clients").join(script)).args(arguments))
}
