//! One request as a handler gets it, and the answers that handlers give.

use anyhow::Result;
use axum::body::Bytes;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use smem_hub::{Filter, Page, Refused, Sender};

const DEFAULT_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 1000;

#[derive(Deserialize, JsonSchema)]
pub struct Parameters {
    /// Only those of this repository.
    pub repo_id: Option<String>,
    /// Only those with one of these statuses, divided by commas.
    status: Option<String>,
    /// Only those whose text holds all of these words.
    q: Option<String>,
    /// Only those of this workplan.
    workplan_id: Option<String>,
    /// The same, as the original State Hub also names it.
    workstream_id: Option<String>,
    /// Only those on this pattern.
    pub pattern_id: Option<String>,
    /// Only those of this topic.
    topic_id: Option<String>,
    /// Only those that are `made`, or `pending`.
    decision_type: Option<String>,
    /// Only those that wait in this proposal.
    proposal: Option<String>,
    /// Only those of plans that are neither finished nor archived.
    pub open: Option<bool>,
    /// Only those that need a person: tasks that ask for one, patterns that lack endorsements, rules with advice,
    /// or decisions that no proposal holds.
    pub needs_human: Option<bool>,
    /// The repository's first commit.
    pub hash: Option<String>,
    /// The address of the repository's remote.
    pub remote_url: Option<String>,
    /// The same.
    pub url: Option<String>,
    /// The width of charts, in pixels.
    pub width: Option<u32>,
    /// Draw charts for a dark page.
    pub dark: Option<bool>,
    /// At most this many: 100 unless given, and never over 1000.
    limit: Option<u32>,
    /// Skip this many.
    offset: Option<u32>,
    /// Replace what is stored even if that is newer.
    pub force: Option<bool>,
}

pub struct ApiRequest {
    pub uri: Uri,
    /// From the path.
    pub id: String,
    /// Its `repo_id` is the sender's own, if the sender has only one.
    pub query: Parameters,
    pub sender: Sender,
    pub headers: HeaderMap,
    pub body: Bytes,
}

pub struct Reply {
    pub status: StatusCode,
    pub json: String,
    headers: HeaderMap,
}

#[derive(Serialize, JsonSchema)]
pub struct Done {
    pub ok: bool,
}

impl Reply {
    pub fn new(status: StatusCode, json: String) -> Self {
        Self { status, json, headers: HeaderMap::new() }
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        (self.status, self.headers, [(header::CONTENT_TYPE, "application/json")], self.json).into_response()
    }
}

pub fn problem(status: StatusCode, cause: impl AsRef<str>) -> Response {
    Reply::new(status, serde_json::json!({ "detail": cause.as_ref() }).to_string()).into_response()
}

pub fn ok(value: &impl Serialize) -> Result<Reply> {
    Ok(Reply::new(StatusCode::OK, serde_json::to_string(value)?))
}

pub fn created(value: &impl Serialize) -> Result<Reply> {
    Ok(Reply::new(StatusCode::CREATED, serde_json::to_string(value)?))
}

/// Changes a record's field only if the body gave it.
pub fn set<T: Clone>(field: &mut T, given: &Option<T>) {
    given.iter().for_each(|given| field.clone_from(given));
}

pub fn set_some<T: Clone>(field: &mut Option<T>, given: &Option<T>) {
    *field = given.clone().or(field.take());
}

impl ApiRequest {
    pub fn body<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            Refused::Invalid(format!("the body is not what this route takes: {error}")).into()
        })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn repo(&self) -> Option<String> {
        self.query.repo_id.clone()
    }

    /// The plan that the query names, by either key.
    pub fn plan(&self) -> Option<String> {
        self.query.workplan_id.clone().or_else(|| self.query.workstream_id.clone())
    }

    pub fn filter(&self) -> Filter {
        let query = &self.query;
        let statuses = query.status.iter().flat_map(|listed| listed.split(',')).take(16);
        let fields = [
            ("topic_id", &query.topic_id),
            ("decision_type", &query.decision_type),
            ("proposal", &query.proposal),
        ];
        Filter {
            repo: self.repo(),
            status: statuses.filter(|name| !name.is_empty()).map(str::to_owned).collect(),
            fields: fields.into_iter().filter_map(|(name, value)| Some((name, value.clone()?))).collect(),
            search: query.q.clone().unwrap_or_default(),
            offset: query.offset.unwrap_or(0),
            limit: Some(query.limit.unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT)),
            ..Filter::default()
        }
    }

    /// A bare array, as the original hub answers, with the paging in the headers.
    pub fn paged(&self, Page { records, total }: Page) -> Result<Reply> {
        let mut reply = Reply::new(StatusCode::OK, format!("[{}]", records.join(",")));
        reply.headers.insert("x-total-count", total.into());
        let next = u64::from(self.query.offset.unwrap_or(0)) + records.len() as u64;
        if !records.is_empty() && next < total.into() {
            let pairs = self.uri.query().unwrap_or_default().split('&');
            let others: String = pairs
                .filter(|pair| !pair.is_empty() && !pair.starts_with("offset="))
                .map(|pair| format!("{pair}&"))
                .collect();
            let link =
                HeaderValue::try_from(format!("<{}?{others}offset={next}>; rel=\"next\"", self.uri.path()));
            reply.headers.extend(link.map(|link| (header::LINK, link)));
        }
        Ok(reply)
    }

    /// The wanted page of a list that is in memory.
    pub fn page_of<T, R: Serialize>(&self, all: &[T], shown: impl Fn(&T) -> Result<R>) -> Result<Reply> {
        let filter = self.filter();
        let wanted = all.iter().skip(filter.offset as usize).take(filter.limit.unwrap_or(MAX_LIMIT) as usize);
        let records = wanted.map(|one| Ok(serde_json::to_string(&shown(one)?)?)).collect::<Result<_>>()?;
        self.paged(Page { records, total: all.len() as u32 })
    }
}
