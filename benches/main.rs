//! Benchmarks of whole commands, each as a ratio within one run. `docs/benchmarks.md` has the figures.
//!
//!     cargo bench -- [NAME]... [--home DIR] [--large-home DIR] [--peer PROGRAM]

mod agents;
mod catalog;
mod detect;
mod effects;
mod hub;
mod limits;
mod measure;
mod memory;
mod secrets;

use smem_base::files::RealPath as _;
use std::path::PathBuf;

use clap::Parser;

#[derive(Parser)]
struct Options {
    /// detect, catalog, verify, hooks, rebuild, server, search, question, why, mcp, session, hint, guards, stop, limits, or with --home verdicts, hints or secrets; by default all
    which: Vec<String>,
    /// Transcripts to read, instead of made-up ones
    #[arg(long)]
    home: Option<PathBuf>,
    /// About ten times as many
    #[arg(long)]
    large_home: Option<PathBuf>,
    /// ccusage's native binary, to run side by side
    #[arg(long)]
    peer: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
    /// Run one command and print its time and peak memory
    #[arg(long, hide = true, num_args = 1.., allow_hyphen_values = true)]
    probe: Vec<std::ffi::OsString>,
}

fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    if !options.probe.is_empty() {
        return measure::probe(&options.probe);
    }
    let wants = |name: &str| options.which.is_empty() || options.which.iter().any(|wanted| wanted == name);
    if wants("detect") {
        detect::run(&options)?;
    }
    if let Some(home) = options.home.as_ref().map(|home| home.real_path()).transpose()? {
        wants("verdicts").then(|| effects::shuffled_verdicts(&home)).transpose()?;
        wants("hints").then(|| effects::replayed_hints(&home)).transpose()?;
        // It prints what it finds, so it runs only when it is named.
        options.which.iter().any(|name| name == "secrets").then(|| secrets::finds(&home)).transpose()?;
    }
    type Benchmark = fn() -> anyhow::Result<()>;
    let others: &[(&str, Benchmark)] = &[
        ("catalog", catalog::decisions),
        ("verify", catalog::verification),
        ("hooks", hub::hooks),
        ("rebuild", hub::rebuild),
        ("server", hub::server),
        ("search", memory::search),
        ("question", memory::question),
        ("why", memory::why),
        ("mcp", memory::server_start),
        ("session", memory::session_start),
        ("hint", agents::each_call),
        ("guards", agents::guards),
        ("stop", agents::stop),
        ("limits", limits::growth),
    ];
    for (_, run) in others.iter().filter(|(name, _)| wants(name)) {
        run()?;
    }
    Ok(())
}
