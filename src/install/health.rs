//! How one of `doctor`'s checks came out.

use anyhow::Result;
use serde::Serialize;
use smem_base::error::Hinted;
use smem_base::named_enum;

named_enum! {
    /// How a check came out.
    pub enum Health {
        Ok = "ok",
        /// Something optional is not set up.
        Off = "off",
        Fault = "fault",
    }
}

#[derive(Serialize)]
pub struct Check {
    pub name: String,
    pub health: Health,
    pub detail: String,
    pub fix: Option<String>,
}

/// What was found, and for something that is off, how to switch it on.
pub type Found = Result<(String, Option<String>)>;

pub fn fine(detail: impl Into<String>) -> Found {
    Ok((detail.into(), None))
}

pub fn off(detail: impl Into<String>, fix: impl Into<String>) -> Found {
    Ok((detail.into(), Some(fix.into())))
}

pub fn check(name: impl ToString, found: Found) -> Check {
    let (health, detail, fix) = match found {
        Ok((detail, fix)) => (if fix.is_some() { Health::Off } else { Health::Ok }, detail, fix),
        Err(error) => (
            Health::Fault,
            format!("{error:#}"),
            error.downcast_ref::<Hinted>().map(|hinted| hinted.hint.clone()),
        ),
    };
    Check { name: name.to_string(), health, detail, fix }
}
