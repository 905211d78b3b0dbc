use std::path::PathBuf;

use anyhow::{Context as _, Result};
use smem_base::error::file_error;

use crate::cli::ui::Ui;

/// Install the man pages, which `git smem --help` shows
#[derive(clap::Args)]
#[command(after_help = "Example: git smem man")]
pub struct Args {
    /// By default share/man/man1 beside the program's folder, where `man` finds it
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

pub fn run(ui: &Ui, args: Args, definition: clap::Command) -> Result<()> {
    let beside = || Some(std::env::current_exe().ok()?.parent()?.parent()?.join("share/man/man1"));
    let folder = args.folder.or_else(beside).context("cannot tell where this program is; name a folder")?;
    std::fs::create_dir_all(&folder)
        .and_then(|()| clap_mangen::generate_to(definition, &folder))
        .map_err(|error| file_error("write to", &folder, &error))?;
    ui.report(&serde_json::json!({ "folder": folder }), || {
        ui.line(format!("Wrote the man pages to {}", folder.display()))
    })
}
