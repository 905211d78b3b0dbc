//! What a reader says of the evidence, as it is given and as it is kept.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use smem_base::is_default;
use smem_base::text::{line_at, lines_with_offsets};
use smem_guard::Guard;
use smem_ledger::Pattern;

use super::quoting::Source;

/// Words of one piece of the dossier.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Quotation {
    /// Empty for a cause that may be in any failure.
    pub id: String,
    /// What the failing calls print. All calls that print it count for the claim.
    #[serde(skip_serializing_if = "is_default")]
    pub cause: String,
    /// What a person said, or what the agent said or did after a failure.
    #[serde(skip_serializing_if = "is_default")]
    pub quote: String,
}

impl Quotation {
    pub(super) fn words(&self) -> &str {
        if self.cause.is_empty() { &self.quote } else { &self.cause }
    }
}

/// A claim that the store bears out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    /// By which a later answer adds to it.
    pub name: String,
    /// The key of the candidate or the pattern that it is about. A new one gets its key from its name.
    #[serde(skip_serializing_if = "is_default")]
    pub key: String,
    pub title: String,
    pub rule: String,
    pub evidence: Vec<Quotation>,
    #[serde(skip_serializing_if = "is_default")]
    pub guard: Option<Guard>,
    /// The text of the instruction file's line that it calls wrong.
    #[serde(skip_serializing_if = "is_default")]
    pub wrong_line: String,
    pub read_by: String,
    /// The sessions that it quotes. It goes when one of them is forgotten.
    pub quoted: Vec<String>,
}

impl Claim {
    /// Takes in the evidence of a namesake.
    pub(super) fn absorb(&mut self, other: Self) {
        let evidence = Vec::from_iter(other.evidence.into_iter().filter(|one| !self.evidence.contains(one)));
        let quoted = Vec::from_iter(other.quoted.into_iter().filter(|one| !self.quoted.contains(one)));
        self.evidence.extend(evidence);
        self.quoted.extend(quoted);
    }

    pub(super) fn causes(&self) -> impl Iterator<Item = &str> {
        self.evidence.iter().map(|quotation| &*quotation.cause).filter(|cause| !cause.is_empty())
    }

    /// What it rests on decides what it is, so that no output can pass for a person's words.
    pub(super) fn source(&self) -> Source {
        let of_messages = self.evidence.iter().filter_map(|quotation| Source::of_id(&quotation.id));
        let first = of_messages.filter(|source| *source != Source::Failure).min();
        first.filter(|_| self.causes().next().is_none()).unwrap_or(Source::Failure)
    }

    pub(super) fn signal(&self) -> &'static str {
        match self.source() {
            Source::Failure => "error",
            Source::Typed => "preference",
            Source::Review => "review",
            Source::Note => "note",
        }
    }

    pub fn key(&self) -> String {
        if self.key.is_empty() {
            format!("problem:{}:{}", self.signal(), self.name)
        } else {
            self.key.clone()
        }
    }

    pub(super) fn is_about(&self, pattern: &Pattern) -> bool {
        let key = self.key();
        pattern.keys().any(|own| own == key || Some(own) == key.strip_prefix("problem:"))
    }
}

/// A reader's answer to one part. Its claims are read one by one, so that a faulty one costs only itself.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Answer {
    #[serde(default)]
    pub part: Option<String>,
    #[serde(default)]
    pub reader: Option<String>,
    pub claims: Vec<Value>,
}

impl Answer {
    /// The answers in a text, each of which opens a line or follows another. Prose or a fence may be round them. The
    /// error says what is wrong.
    pub fn all_in(text: &str) -> Result<Vec<Self>, String> {
        if text.trim_start().starts_with(smem_sessions::READING) {
            return Err("it is the dossier itself".to_owned());
        }
        let (mut answers, mut at) = (Vec::new(), 0);
        let next_object = |at: usize| {
            let mut lines = lines_with_offsets(&text[at..]);
            lines.find(|(_, line)| line.trim_start().starts_with('{')).map(|(offset, _)| at + offset)
        };
        while let Some(start) = next_object(at).or_else(|| text.find('{').filter(|_| at == 0)) {
            let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Self>();
            let answer = values.next().transpose().map_err(|error| {
                let cause = error.to_string();
                let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
                format!("line {}: {cause}", line_at(text, start) + error.line() - 1)
            })?;
            answers.extend(answer);
            at = start + values.byte_offset();
        }
        if answers.is_empty() { Err("it holds no JSON object".to_owned()) } else { Ok(answers) }
    }
}
