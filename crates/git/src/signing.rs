//! Making signed commits with the user's own signing program. No private key is ever read here.

use std::path::Path;
use std::process::Command;

use anyhow::{Context as _, Result};
use gix::objs::signature::Format;
use gix::objs::signature::sign::{Options, is_literal_ssh_key};
use smem_base::error::fail;
use smem_base::files::Flush;
use smem_base::text::one_line;

use super::refs::flush;
use super::{Identity, Oid, PublicKey, Repo, program};

/// A person and the key with which they sign.
#[derive(Clone)]
pub struct Signer {
    pub identity: Identity,
    options: Options,
}

impl Signer {
    /// Its SSH key's public half, if that is at hand without using the key.
    pub fn public_key_beside(&self) -> Option<PublicKey> {
        let key = &self.options.signing_key;
        if let Some(literal) = is_literal_ssh_key(key.as_encoded_bytes()) {
            return PublicKey::parse(&String::from_utf8_lossy(literal)).ok();
        }
        let path = Path::new(key);
        let is_public = path.extension().is_some_and(|ending| ending == "pub");
        let file = if is_public { path.to_owned() } else { path.with_added_extension("pub") };
        PublicKey::parse(&std::fs::read_to_string(file).ok()?).ok()
    }
}

/// Makes an Ed25519 key without a passphrase at `path`.
pub fn generate_ssh_key(path: &Path, comment: &str) -> Result<()> {
    program::output(
        Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-C", comment, "-f"]).arg(path),
    )
    .map(drop)
}

impl Repo {
    /// The signer that the settings name: `smem.signingKey` first, and then git's own.
    pub fn signer(&self) -> Result<Option<Signer>> {
        if let Some(key) = self.path_setting("smem.signingKey") {
            return self.ssh_signer(&key).map(Some);
        }
        let ssh = self.setting("gpg.format").is_some_and(|format| format == "ssh");
        // With no setting at all git would ask gpg, whose "No secret key" helps nobody.
        let configured = self.setting("user.signingKey").is_some()
            || if ssh {
                self.setting("gpg.ssh.defaultKeyCommand").is_some()
            } else {
                self.setting_is_on("commit.gpgSign")
            };
        let identity = self.identity()?;
        if !configured {
            return Ok(None);
        }
        let mut options =
            self.inner.commit_signing_options().map_err(|error| signing_error(&error.into()))?;
        match options.format {
            Format::X509 => {
                return Err(fail(
                    "X.509 signatures cannot be used for the catalog",
                    "run `git smem init --generate-key` to sign it with an SSH key",
                ));
            }
            // gix resolves a relative key path from the current folder, git from the top.
            Format::Ssh if is_literal_ssh_key(options.signing_key.as_encoded_bytes()).is_none() => {
                options.signing_key =
                    self.path_setting("user.signingKey").map_or(options.signing_key, Into::into);
            }
            _ => {}
        }
        Ok(Some(Signer { identity, options }))
    }

    /// A signer with the given SSH key, whatever signs the user's other commits.
    pub fn ssh_signer(&self, key: &Path) -> Result<Signer> {
        let program = self.inner.config_snapshot().trusted_path("gpg.ssh.program").ok().flatten();
        // A public key alone signs only through an agent, so prefer the private one beside it.
        let private = key.with_extension("");
        let key =
            if key.extension().is_some_and(|end| end == "pub") && private.is_file() { &private } else { key };
        let options = Options {
            format: Format::Ssh,
            program: program.map_or("ssh-keygen".into(), Into::into),
            program_arguments: Vec::new(),
            signing_key: key.into(),
            environment: Vec::new(),
        };
        Ok(Signer { identity: self.identity()?, options })
    }

    /// The public half of a signer's key.
    pub fn public_key(&self, signer: &Signer) -> Result<PublicKey> {
        let key = &signer.options.signing_key;
        if signer.options.format == Format::OpenPgp {
            let mut export = Command::new(&signer.options.program);
            let armored = program::output(
                export
                    .args(["--batch", "--armor", "--export-options", "export-minimal", "--export", "--"])
                    .arg(key),
            )?;
            return self.parse_key(&armored).map_err(|cause| {
                fail(
                    format!("cannot use the OpenPGP key {}: {cause}", key.display()),
                    "set user.signingKey to one key's fingerprint, or run `git smem init --generate-key`",
                )
            });
        }
        if let Some(literal) = is_literal_ssh_key(key.as_encoded_bytes()) {
            return PublicKey::parse(&String::from_utf8_lossy(literal))
                .map_err(anyhow::Error::msg)
                .context("user.signingKey");
        }
        // Every SSH signature carries its public key, so this works for agents and hardware keys too.
        let probe =
            self.sign(signer, Oid(gix::ObjectId::empty_tree(self.inner.object_hash())), &[], "probe\n")?;
        let signature =
            probe.extra_headers.last().and_then(|(_, signature)| PublicKey::of_ssh_signature(signature));
        signature.ok_or_else(|| {
            fail(
                format!("{} is not a plain SSH key", key.display()),
                "name the key itself, not a certificate",
            )
        })
    }

    fn sign(&self, signer: &Signer, tree: Oid, parents: &[Oid], message: &str) -> Result<gix::objs::Commit> {
        // gix fixes "now" when it first reads the identity, and a review lasts for minutes.
        let given = self
            .setting("gitoxide.commit.committerDate")
            .and_then(|_| self.inner.committer()?.ok()?.time().ok());
        let who = gix::actor::Signature {
            name: signer.identity.name.as_str().into(),
            email: signer.identity.email.as_str().into(),
            time: given.unwrap_or_else(gix::date::Time::now_local_or_utc),
        };
        let commit = gix::objs::Commit {
            tree: tree.0,
            parents: parents.iter().map(|id| id.0).collect(),
            author: who.clone(),
            committer: who,
            encoding: None,
            message: message.into(),
            extra_headers: Vec::new(),
        };
        commit.sign(signer.options.clone()).map_err(|error| signing_error(&error.into()))
    }

    /// Signs and stores a commit, and flushes it to disk with the `changed` paths of its tree.
    /// No ref moves.
    pub fn write_signed_commit(
        &self,
        signer: &Signer,
        tree: Oid,
        changed: &[&str],
        parents: &[Oid],
        message: &str,
    ) -> Result<Oid> {
        let files = self.loose_files(tree, changed.iter().copied())?;
        // The disk and the signer each take milliseconds, and neither needs the other.
        let (flushed, signed) = std::thread::scope(|scope| {
            let flushing = scope.spawn(|| files.iter().try_for_each(|file| flush(file, Flush::ToDrive)));
            let signed = self.sign(signer, tree, parents, message);
            (flushing.join().expect("flushing does not panic"), signed)
        });
        flushed?;
        let id =
            Oid(self.inner.write_object(&signed?).map_err(|error| self.write_error(error.into()))?.detach());
        // One full flush serves all the objects, before any ref can name them.
        flush(&self.loose_file(id), Flush::Fully)?;
        Ok(id)
    }
}

fn signing_error(error: &anyhow::Error) -> anyhow::Error {
    // gix lists the program's exit code and streams as Rust prints them; only its complaint helps.
    let whole = format!("{error:#}");
    let said = whole
        .split_once("stderr=\"")
        .and_then(|(_, rest)| rest.rsplit_once("\", stdout="))
        .map(|(said, _)| said)
        .filter(|said| !said.is_empty());
    let unquote = |said: &str| {
        said.replace("\\r", "")
            .replace("\\n", " ")
            .replace("\\'", "'")
            .replace("\\\"", "\"")
            .replace("\\\\", "\\")
    };
    fail(
        format!("cannot sign: {}", one_line(&said.map_or(whole.clone(), unquote))),
        "unlock or mend the key, or choose another with `git smem init --key PATH`; nothing was committed",
    )
}
