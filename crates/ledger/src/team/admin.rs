//! Drafting changes to signers and policy.

use std::path::Path;

use anyhow::Result;
use smem_base::error::{fail, misuse};
use smem_base::files::TextFile;
use smem_git::{PublicKey, Repo};

use crate::{
    Action, Draft, Holder, Policy, Role, Snapshot, Stamp, Trust, is_usable_email, leaves, with_setting,
};

pub fn read_public_key(repo: &Repo, path: &Path) -> Result<PublicKey> {
    repo.parse_key(&TextFile::read_or_stdin(path)?.text).map_err(|cause| {
        fail(
            format!("{}: {cause}", path.display()),
            "give an SSH `.pub` file, or the output of `gpg --armor --export KEY`",
        )
    })
}

fn signer_draft(catalog: &Snapshot, subject: &str, new: &Trust, stamp: &Stamp) -> Result<Option<Draft>> {
    new.check().map_err(|cause| {
        fail(
            format!("cannot {subject}: {cause}"),
            "the last admin cannot be removed or demoted; `git smem signer list` shows who else there is",
        )
    })?;
    Ok(Draft::trust(catalog, Action::Signer, subject, new, stamp))
}

fn with_key(mut trust: Trust, email: &str, key: &PublicKey) -> Result<Trust> {
    if !is_usable_email(email) {
        return Err(misuse(
            format!("{email:?} cannot be a signer's address"),
            "give the address that they commit with, as in `git config user.email`",
        ));
    }
    match trust.holder(&key.fingerprint) {
        Some(holder) if !holder.email.eq_ignore_ascii_case(email) => {
            return Err(fail(
                format!("that key is {}'s", holder.email),
                "every signer needs a key of their own",
            ));
        }
        // An OpenPGP key keeps its fingerprint when it gains a subkey.
        Some(_) => trust.renew(key),
        None => trust.holders.push(Holder { email: email.to_owned(), key: key.clone() }),
    }
    Ok(trust)
}

/// Adds a key. With no `role`, a new signer is a reviewer and a known one keeps theirs.
pub fn add_signer(
    catalog: &Snapshot,
    email: &str,
    key: &PublicKey,
    role: Option<Role>,
    stamp: &Stamp,
) -> Result<Option<Draft>> {
    let mut trust = with_key(catalog.trust.clone(), email, key)?;
    let role = role.or(trust.policy.role(email)).unwrap_or(Role::Reviewer);
    trust.set_role(email, Some(role));
    signer_draft(catalog, &format!("add {email} as {role}"), &trust, stamp)
}

fn no_such_signer(who: &str) -> anyhow::Error {
    fail(format!("{who} is no signer's address or key"), "run `git smem signer list`")
}

/// Removes one key by its fingerprint, or a person with all their keys.
pub fn remove_signer(catalog: &Snapshot, who: &str, stamp: &Stamp) -> Result<Option<Draft>> {
    let mut trust = catalog.trust.clone();
    let is_meant = |holder: &Holder| holder.email.eq_ignore_ascii_case(who) || holder.key.fingerprint == who;
    let meant = trust.holders.iter().find(|holder| is_meant(holder));
    let email = meant.ok_or_else(|| no_such_signer(who))?.email.clone();
    trust.holders.retain(|holder| !is_meant(holder));
    let has_more = trust.keys_of(&email).next().is_some();
    if !has_more {
        trust.set_role(&email, None);
    }
    let subject = if has_more { format!("remove a key of {email}") } else { format!("remove {email}") };
    signer_draft(catalog, &subject, &trust, stamp)
}

/// Replaces all of a person's keys by a new one, in one commit.
pub fn rotate_signer(
    catalog: &Snapshot,
    email: &str,
    key: &PublicKey,
    stamp: &Stamp,
) -> Result<Option<Draft>> {
    catalog.trust.keys_of(email).next().ok_or_else(|| no_such_signer(email))?;
    let mut trust = with_key(catalog.trust.clone(), email, key)?;
    trust.holders.retain(|holder| {
        !holder.email.eq_ignore_ascii_case(email) || holder.key.fingerprint == key.fingerprint
    });
    signer_draft(catalog, &format!("rotate the key of {email}"), &trust, stamp)
}

pub fn set_role(catalog: &Snapshot, email: &str, role: Role, stamp: &Stamp) -> Result<Option<Draft>> {
    catalog.trust.keys_of(email).next().ok_or_else(|| no_such_signer(email))?;
    let mut trust = catalog.trust.clone();
    trust.set_role(email, Some(role));
    signer_draft(catalog, &format!("make {email} {role}"), &trust, stamp)
}

/// The full name of a policy key that a user gave.
pub fn policy_key(policy: &Policy, key: &str) -> Result<String> {
    let unknown = || fail(format!("`{key}` is no policy key"), "run `git smem policy` to see the keys");
    policy.full_key(key).ok_or_else(unknown)
}

/// A policy's text with `KEY VALUE` pairs set.
pub fn with_settings(trust: &Trust, pairs: &[(String, String)]) -> Result<String> {
    pairs.iter().try_fold(trust.policy_text.clone(), |text, (key, value)| {
        let key = policy_key(&trust.policy, key)?;
        let spelled = value.parse::<toml::Value>().or_else(|_| value.to_lowercase().parse()).ok();
        let is_list = trust.policy.settings().get(&key).is_some_and(toml::Value::is_array);
        let items = || value.split(',').map(str::trim).filter(|item| !item.is_empty()).collect::<Vec<_>>();
        let value = spelled.unwrap_or_else(|| if is_list { items().into() } else { value.clone().into() });
        Ok(with_setting(&text, &key, Some(&value)))
    })
}

/// A policy's text with a catalog included under a name, or with none.
pub fn with_include(trust: &Trust, name: &str, include: Option<&crate::Include>) -> String {
    let key = format!("include.{name}");
    let fields = include.and_then(|include| toml::Table::try_from(include).ok()).unwrap_or_default();
    let text = with_setting(&trust.policy_text, &key, None);
    fields
        .iter()
        .fold(text, |text, (field, value)| with_setting(&text, &format!("{key}.{field}"), Some(value)))
}

/// The trust that a new policy text would give. The error has the line and the cause.
pub fn check_policy(trust: &Trust, text: &str) -> Result<Trust, String> {
    let policy = Policy::check(text).map_err(|cause| cause.to_string())?;
    let new = Trust { policy, policy_text: text.to_owned(), holders: trust.holders.clone() };
    new.check().map_err(|cause| {
        format!("line {}: {cause}", smem_base::text::line_at(text, text.find("[roles]").unwrap_or(0)))
    })?;
    Ok(new)
}

pub fn set_policy(catalog: &Snapshot, new: &Trust, stamp: &Stamp) -> Option<Draft> {
    let before = leaves(&catalog.trust.policy_text);
    let after = leaves(&new.policy_text);
    let keys: std::collections::BTreeSet<_> =
        before.keys().chain(after.keys()).filter(|key| before.get(*key) != after.get(*key)).collect();
    let describe = |key: &&String| {
        let name = key.rsplit('.').next().unwrap_or(key);
        // An agent's name alone would not say what was set, nor would a key of an included catalog.
        let name =
            if name.parse::<smem_base::Agent>().is_ok() || key.starts_with("include.") { key } else { name };
        let shown = after.get(*key).filter(|value| !value.is_array());
        shown.map_or_else(|| name.to_owned(), |value| format!("{name} = {value}"))
    };
    let old_names = &catalog.policy().include;
    let new_names = &new.policy.include;
    let included = new_names.keys().find(|name| !old_names.contains_key(*name)).map(|name| ("include", name));
    let excluded =
        || old_names.keys().find(|name| !new_names.contains_key(*name)).map(|name| ("exclude", name));
    /// More keys than this do not fit in a subject. An included catalog has as many.
    const MAX_NAMED: usize = 3;
    let subject = match keys.len() {
        ..=MAX_NAMED if let Some((verb, name)) = included.or_else(excluded) => {
            format!("{verb} the catalog {name}")
        }
        0 => "reword the comments".to_owned(),
        1..=MAX_NAMED => format!("set {}", keys.iter().map(describe).collect::<Vec<_>>().join(", ")),
        many => format!("change {many} settings"),
    };
    Draft::trust(catalog, Action::Policy, &subject, new, stamp)
}
