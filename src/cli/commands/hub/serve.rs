use std::net::{IpAddr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use smem_base::error::fail;
use smem_base::files::RealPath as _;
use smem_git::Repo;
use smem_hub::{Effort, Mirror, Model, Store, Tokens};
use smem_ledger::Ledger;
use smem_ledger::team::{self, SyncOptions};

use crate::cli::context::Context;
use crate::cli::ui::Ui;
use crate::web::{self, Access};

const MIN_PUBLIC_TOKEN: usize = 16;
const FETCH: Duration = Duration::from_secs(60);
const REFRESH: Duration = Duration::from_secs(2);

/// Serve the API and the dashboard
///
/// It shows this repository. With a token, in SMEM_HUB_TOKEN or the setting smem.hubToken, it also
/// takes what teammates send. It calls a decision verified only if one of its own checkouts has it.
#[derive(clap::Args)]
#[command(
    after_help = "Example: SMEM_HUB_TOKEN=$(cat token) git smem hub serve --bind 0.0.0.0 --host hub.example.com"
)]
pub struct Args {
    /// The address to listen on, with or without a port; any but loopback needs a token
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = address)]
    bind: (IpAddr, Option<u16>),
    /// 0 takes any free one
    #[arg(long, default_value_t = 7411)]
    port: u16,
    /// A name that clients reach it by; it needs a token, and can be repeated
    #[arg(long, value_name = "NAME")]
    host: Vec<String>,
    /// Show this checkout instead of the current one; can be repeated
    #[arg(long, value_name = "DIR")]
    repo: Vec<PathBuf>,
    /// Fetch and verify the checkouts' catalogs every minute
    #[arg(long)]
    fetch: bool,
    /// Where to keep what is sent; by default hub.db in your data folder
    #[arg(long, value_name = "FILE")]
    db: Option<PathBuf>,
    /// Requests a second for each client address
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
}

fn address(text: &str) -> Result<(IpAddr, Option<u16>), &'static str> {
    let text = text.replace("localhost", "127.0.0.1");
    let with_port = text.parse::<SocketAddr>().map(|address| (address.ip(), Some(address.port())));
    with_port
        .or_else(|_| text.parse().map(|ip| (ip, None)))
        .map_err(|_| "expected an address such as 127.0.0.1 or 0.0.0.0:7411")
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let token = smem_hub::token(context.maybe_repo()?, &context.environment);
    let is_public = !args.bind.0.is_loopback() || !args.host.is_empty();
    if is_public && token.as_ref().is_none_or(|token| token.len() < MIN_PUBLIC_TOKEN) {
        return Err(fail(
            format!(
                "a hub that other machines can reach needs a token of at least {MIN_PUBLIC_TOKEN} characters"
            ),
            "put one in SMEM_HUB_TOKEN, for example from `openssl rand -hex 24`",
        ));
    }
    let open = |folder: &PathBuf| {
        let found = folder.real_path().ok().and_then(|folder| Repo::discover(&folder).transpose());
        found.unwrap_or_else(|| {
            Err(fail(
                format!("{} is not in a git repository", folder.display()),
                "check the path after --repo",
            ))
        })
    };
    let mut checkouts =
        args.repo.iter().map(|folder| Ok(open(folder)?.share())).collect::<Result<Vec<_>>>()?;
    checkouts.extend(context.maybe_repo()?.filter(|_| args.repo.is_empty()).map(Repo::share));
    let db = args
        .db
        .map(Ok)
        .or_else(|| token.as_ref().map(|_| context.environment.smem_home().map(|home| home.join("hub.db"))))
        .transpose()?;
    if db.is_none() && checkouts.is_empty() {
        return Err(context.no_repository("run this in a repository, name one with --repo, or set SMEM_HUB_TOKEN to take what teammates send"));
    }
    let wanted = SocketAddr::new(args.bind.0, args.bind.1.unwrap_or(args.port));
    let listener = TcpListener::bind(wanted)
        .map_err(|error| fail(format!("cannot listen on {wanted}: {error}"), "choose another with --port"))?;
    let store = Store::open(db.as_deref())?;
    if let Some(path) = &store.set_aside {
        ui.warn(format!(
            "the database was damaged, and is kept as {}; clones will send their records again",
            path.display()
        ));
    }
    let store = Arc::new(Mutex::new(store));
    let mut followed: Vec<_> =
        checkouts.iter().map(|repo| (repo.open(), Mirror::new(db.is_none()), None)).collect();
    let mut fetched = None::<Instant>;
    let mut refresh = || {
        let is_due = args.fetch && fetched.is_none_or(|last| last.elapsed() > FETCH);
        fetched = is_due.then(Instant::now).or(fetched);
        for (repo, mirror, last_error) in &mut followed {
            let options = SyncOptions { no_push: true, ..SyncOptions::default() };
            if is_due && let Err(error) = Ledger::new(repo).and_then(|ledger| team::sync(&ledger, &options)) {
                ui.warn(format!("{}: {error:#}", repo.name()));
            }
            let error = Model::with(repo, Effort::Reading, |mut model| {
                model.add_results(db.is_none());
                mirror.update(&model, &store)
            })
            .err()
            .map(|error| format!("{}: {error:#}", repo.name()));
            error.iter().filter(|_| error != *last_error).for_each(|error| ui.warn(error));
            *last_error = error;
        }
    };
    refresh();

    let url = format!("http://{}", listener.local_addr()?);
    ui.report(&serde_json::json!({ "url": url, "writable": token.is_some(), "db": db }), || {
        ui.line(format!("The dashboard is at {url}/"))
    })?;
    ui.note(match (&token, &db) {
        (Some(_), Some(db)) => format!("Records are kept in {}. Ctrl-C stops the hub.", db.display()),
        _ => "It is read-only, since no token is set. Ctrl-C stops it.".to_owned(),
    });
    let tokens = db.as_deref().map(Tokens::open).transpose()?.map(Mutex::new);
    let (access, served) =
        (Access { token, tokens, is_public, hosts: args.host, rate: args.rate }, store.clone());
    let server = std::thread::spawn(move || web::serve(listener, served, access));
    while !server.is_finished() {
        std::thread::sleep(REFRESH);
        refresh();
    }
    server.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
