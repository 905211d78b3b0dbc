//! Public keys, and checking who signed a commit.
//!
//! SSH signatures are checked in process, about 200 times faster than by starting `ssh-keygen`.
//! OpenPGP ones go to `gpg` with a throwaway keyring, so the user's own keys and trust play no part.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Context as _, Result};
use smem_base::error::fail;
use ssh_key::{HashAlg, SshSig};

use super::{Oid, Repo, program};

const PGP_KEY: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";
const PRIVATE: &str = "PRIVATE KEY";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey {
    /// `SHA256:...` for SSH; the primary key's hexadecimal fingerprint for OpenPGP.
    pub fingerprint: String,
    /// `ssh-ed25519 AAAA...` without a comment, or an armoured OpenPGP block.
    pub text: String,
}

impl PublicKey {
    pub fn is_openpgp(&self) -> bool {
        self.text.starts_with(PGP_KEY)
    }

    /// Reads one SSH public key line.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.contains(PRIVATE) {
            return Err("this is a private key; give the public one".to_owned());
        }
        if text.lines().count() > 1 {
            return Err("it holds more than one line, so which key is meant is unclear".to_owned());
        }
        let key = ssh_key::PublicKey::from_openssh(text).ok().and_then(|key| Self::of_ssh(key.key_data()));
        key.ok_or_else(|| "no SSH or OpenPGP public key was found".to_owned())
    }

    fn of_ssh(data: &ssh_key::public::KeyData) -> Option<Self> {
        let text = ssh_key::PublicKey::new(data.clone(), "").to_openssh().ok()?;
        Some(Self { fingerprint: data.fingerprint(HashAlg::Sha256).to_string(), text })
    }

    pub(super) fn of_ssh_signature(signature: &[u8]) -> Option<Self> {
        Self::of_ssh(SshSig::from_pem(signature).ok()?.public_key())
            .filter(|key| !key.text.contains("-cert-"))
    }
}

impl Repo {
    /// Reads one SSH public key line or one armoured OpenPGP key.
    pub fn parse_key(&self, text: &str) -> Result<PublicKey, String> {
        let text = text.trim().replace("\r\n", "\n");
        let Some(start) = text.find(PGP_KEY).filter(|_| !text.contains(PRIVATE)) else {
            return PublicKey::parse(&text);
        };
        let text = format!("{}\n", &text[start..]);
        match &Keyring::default().primary_fingerprints(self, &text).map_err(|error| error.to_string())?[..] {
            [fingerprint] => Ok(PublicKey { fingerprint: fingerprint.clone(), text }),
            others => Err(format!("it holds {} OpenPGP keys, not one", others.len())),
        }
    }

    /// Runs git's own program for OpenPGP on `inputs`, each saved as a file, and returns its standard output.
    fn gpg(&self, home: &Path, arguments: &[&str], inputs: &[&[u8]]) -> Result<String> {
        let config = self.inner.config_snapshot();
        let named = ["gpg.openpgp.program", "gpg.program"]
            .into_iter()
            .find_map(|key| config.trusted_path(key).ok()?);
        // Git for Windows brings a gpg of its own, which is on the path of git's programs alone.
        let own = || gix::path::env::installation_program("gpg").filter(|_| cfg!(windows));
        let mut gpg = Command::new(named.or_else(own).unwrap_or("gpg".into()));
        gpg.args(["--batch", "--no-tty", "--no-autostart", "--trust-model=always", "--homedir"])
            .arg(home)
            .args(arguments);
        for (index, input) in inputs.iter().enumerate() {
            let path = home.join(format!("input-{index}"));
            std::fs::write(&path, input).context("cannot write to the temporary keyring")?;
            gpg.arg(path);
        }
        let done = program::run(&mut gpg).map_err(|error| {
            fail(
                format!("{error}, and an OpenPGP key or signature needs it"),
                "install GnuPG, or name it with `git config --global gpg.program PATH`",
            )
        })?;
        Ok(String::from_utf8_lossy(&done.stdout).into_owned())
    }
}

/// What a commit's signature proves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Checked {
    Unsigned,
    /// It is damaged, of an unknown kind, or covers other content.
    Bad,
    /// It names this OpenPGP key, which was not offered.
    UnknownKey(String),
    /// The key with this fingerprint made it. Whether that key counts is for the caller to say.
    Good(String),
}

/// Checks signatures. It has an OpenPGP keyring for each set of keys, so that a subkey counts only where it
/// is listed. Each is made on first need, and removed on drop.
#[derive(Default)]
pub struct Keyring(Mutex<HashMap<Vec<String>, tempfile::TempDir>>);

impl Keyring {
    /// Checks a commit's signature. `openpgp` are the keys that an OpenPGP one may be from.
    pub fn check<'a>(
        &self,
        repo: &Repo,
        commit: Oid,
        openpgp: impl Iterator<Item = &'a PublicKey>,
    ) -> Result<Checked> {
        let Some((signature, signed)) = repo.signature_of(commit)? else { return Ok(Checked::Unsigned) };
        if signature.starts_with(b"-----BEGIN PGP") {
            return self.check_openpgp(repo, &signature, &signed, openpgp);
        }
        let good = SshSig::from_pem(&signature).ok().and_then(|signature| {
            let key = ssh_key::PublicKey::from(signature.public_key().clone());
            key.verify("git", &signed, &signature).ok().map(|()| key.fingerprint(HashAlg::Sha256).to_string())
        });
        Ok(good.map_or(Checked::Bad, Checked::Good))
    }

    fn check_openpgp<'a>(
        &self,
        repo: &Repo,
        signature: &[u8],
        signed: &[u8],
        keys: impl Iterator<Item = &'a PublicKey>,
    ) -> Result<Checked> {
        let keys: Vec<_> = keys.filter(|key| key.is_openpgp()).map(|key| key.text.clone()).collect();
        if keys.is_empty() {
            return Ok(Checked::UnknownKey("an OpenPGP key".to_owned()));
        }
        let status = self.with_keys(repo, keys, |home| {
            repo.gpg(home, &["--status-fd=1", "--verify"], &[signature, signed])
        })?;
        let report =
            |name: &str| status.lines().find_map(|line| line.strip_prefix("[GNUPG:] ")?.strip_prefix(name));
        // An expired key still counts: dates are the signer's to choose, so removal goes by ancestry.
        Ok(match (report("VALIDSIG "), report("NO_PUBKEY ")) {
            (Some(valid), _) if report("BADSIG").is_none() => {
                Checked::Good(valid.rsplit(' ').next().unwrap_or(valid).to_owned())
            }
            (_, Some(key)) => Checked::UnknownKey(format!("the OpenPGP key {key}")),
            _ => Checked::Bad,
        })
    }

    fn primary_fingerprints(&self, repo: &Repo, armored: &str) -> Result<Vec<String>> {
        let listing = self.with_keys(repo, Vec::new(), |home| {
            repo.gpg(home, &["--with-colons", "--show-keys"], &[armored.as_bytes()])
        })?;
        let lines: Vec<_> = listing.lines().collect();
        let primaries = lines.windows(2).filter(|pair| pair[0].starts_with("pub:"));
        Ok(primaries.filter_map(|pair| pair[1].split(':').nth(9).map(str::to_owned)).collect())
    }

    fn with_keys(
        &self,
        repo: &Repo,
        keys: Vec<String>,
        work: impl FnOnce(&Path) -> Result<String>,
    ) -> Result<String> {
        let mut homes = self.0.lock().expect("no holder of the lock panics");
        let home = match homes.entry(keys) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let home = tempfile::tempdir().context("cannot make a temporary keyring")?;
                new.key()
                    .iter()
                    .try_for_each(|key| repo.gpg(home.path(), &["--import"], &[key.as_bytes()]).map(drop))?;
                new.insert(home)
            }
        };
        work(home.path())
    }
}
