use std::path::PathBuf;

use anyhow::Result;
use smem_ledger::team::admin::{self, read_public_key};
use smem_ledger::{Draft, Role, Snapshot, Stamp};

use crate::cli::context::{Context, Reading};
use crate::cli::deciding::Deciding;
use crate::cli::ui::Ui;

/// List, add, remove or rotate the keys that may sign
#[derive(clap::Args)]
#[command(after_help = "Example: git smem signer add dev@example.com dev.pub --role admin")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    deciding: Deciding,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the signers; this is the default
    List,
    /// Add a key
    Add {
        /// The address that they commit with
        email: String,
        /// An SSH .pub file or an armoured OpenPGP public key; - is standard input
        keyfile: PathBuf,
        /// reviewer or admin; a new signer is a reviewer by default
        #[arg(long)]
        role: Option<Role>,
    },
    /// Remove a person or one key, for good
    Remove {
        /// An address, or a key's fingerprint
        who: String,
    },
    /// Replace a person's keys by a new one
    Rotate {
        /// The signer's address
        email: String,
        /// The new public key
        keyfile: PathBuf,
    },
    /// Change a person's role
    Role {
        /// The signer's address
        email: String,
        /// reviewer or admin
        role: Role,
    },
}

pub fn run(ui: &Ui, context: &Context, args: Args) -> Result<()> {
    let ledger = args.deciding.ledger(ui, context)?;
    let commit = |build: &dyn Fn(&Snapshot, &Stamp) -> Result<Option<Draft>>| {
        args.deciding.decide(ui, &args.deciding.decider(&ledger)?, None, |catalog, signoff| {
            build(catalog, &signoff.stamp(""))
        })
    };
    match args.action.as_ref().unwrap_or(&Action::List) {
        Action::List => list(ui, &Reading { proposal: args.deciding.proposal.clone() }.catalog(ui, &ledger)?),
        Action::Add { email, keyfile, role } => {
            let key = read_public_key(ledger.repo, keyfile)?;
            commit(&|catalog, stamp| admin::add_signer(catalog, email, &key, *role, stamp))
        }
        Action::Remove { who } => commit(&|catalog, stamp| admin::remove_signer(catalog, who, stamp)),
        Action::Rotate { email, keyfile } => {
            let key = read_public_key(ledger.repo, keyfile)?;
            commit(&|catalog, stamp| admin::rotate_signer(catalog, email, &key, stamp))?;
            let how = if key.is_openpgp() {
                "`git config user.signingKey KEY`"
            } else {
                "`git smem init --key PATH`"
            };
            ui.hint(format!(
                "once the catalog has this commit, the old key signs nothing; {email} switches to the new one with {how}"
            ));
            Ok(())
        }
        Action::Role { email, role } => {
            commit(&|catalog, stamp| admin::set_role(catalog, email, *role, stamp))
        }
    }
}

fn list(ui: &Ui, catalog: &Snapshot) -> Result<()> {
    let row = |holder: &smem_ledger::Holder| {
        let (role, kind) = (
            catalog.policy().role(&holder.email).map_or("", Role::name),
            if holder.key.is_openpgp() { "openpgp" } else { "ssh" },
        );
        [&holder.email, role, kind, &holder.key.fingerprint].map(str::to_owned).to_vec()
    };
    let rows: Vec<_> = catalog.trust.holders.iter().map(row).collect();
    let signers: Vec<_> = rows.iter().map(|row| serde_json::json!({ "email": row[0], "role": row[1], "kind": row[2], "fingerprint": row[3] })).collect();
    ui.report(&serde_json::json!({ "signers": signers }), || {
        ui.table(&["SIGNER", "ROLE", "KIND", "FINGERPRINT"], &rows)
    })
}
