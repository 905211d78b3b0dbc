//! Talking to a remote hub over HTTP.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use smem_base::environment::Environment;
use smem_base::error::fail;
use smem_base::text::{clip, one_line};
use smem_git::{Repo, text_setting};
use ureq::http::{Method, Request, Uri};
use ureq::tls::{RootCerts, TlsConfig};

/// The longest wait for one answer.
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_ANSWER: u64 = 16 << 20;
/// How often a request is sent to a hub that asks to wait.
const TRIES: usize = 3;
/// How much of a hub's reason is shown. Our own hub's longest fits.
const MAX_DETAIL: usize = 400;

/// The token of a hub, for its server and its clients alike.
pub fn token(repo: Option<&Repo>, environment: &Environment) -> Option<String> {
    let token = environment.text("SMEM_HUB_TOKEN").or_else(|| text_setting(repo, "smem.hubToken"));
    token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty())
}

/// A hub that the user's own settings name. Nothing in a repository's files can name one.
pub struct Remote {
    pub url: String,
    token: Option<String>,
    /// What another maker's hub files our decisions and plans under.
    pub(super) topic: Option<String>,
}

/// What a hub did with a record.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Receipt {
    pub digest: String,
    pub refusal: Option<String>,
    /// Another maker's own ids, by the keys of ours.
    pub ids: BTreeMap<String, String>,
    /// Whether another maker's hub holds the decision as pending.
    pub is_open: bool,
    /// The plan's status, as another maker's hub was last told it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<smem_plans::PlanStatus>,
    /// The commits of a plan that the hub was told of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<String>,
}

impl Remote {
    pub fn configured(repo: &Repo, environment: &Environment) -> Result<Option<Self>> {
        let Some(url) = repo.setting("smem.hubUrl") else { return Ok(None) };
        let url = url.trim().trim_end_matches('/').to_owned();
        let is_usable = |uri: Uri| {
            matches!(uri.scheme_str(), Some("http" | "https"))
                && uri.query().is_none()
                && uri.authority().is_some_and(|host| !host.as_str().contains('@'))
        };
        if !url.parse().is_ok_and(is_usable) {
            return Err(fail(
                "the git setting smem.hubUrl is no plain http or https address",
                "set it as in `git config smem.hubUrl http://127.0.0.1:7411`; a token goes in smem.hubToken",
            ));
        }
        Ok(Some(Self { url, token: token(Some(repo), environment), topic: repo.setting("smem.hubTopic") }))
    }

    /// Whether anything answers there. The error says why not.
    pub fn ping(&self) -> Result<(), String> {
        match Client::new(self, None).get(&["state", "summary"]) {
            Err(Failure::Down(why) | Failure::Faulty(why)) => Err(why),
            _ => Ok(()),
        }
    }
}

/// Why a request did not succeed.
#[derive(Debug)]
pub(crate) enum Failure {
    /// Nothing will get through now. The text says why.
    Down(String),
    /// This request failed, and may succeed later.
    Faulty(String),
    /// The hub will never take it. With the HTTP status.
    Refused(u16, String),
}

pub(super) fn escaped(text: &str) -> String {
    const UNSAFE: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    // A segment of dots alone would lead to another route.
    let set = if text.trim_matches('.').is_empty() { percent_encoding::NON_ALPHANUMERIC } else { UNSAFE };
    percent_encoding::utf8_percent_encode(text, set).to_string()
}

pub(crate) struct Client<'a> {
    pub remote: &'a Remote,
    agent: ureq::Agent,
    deadline: Option<Instant>,
}

impl<'a> Client<'a> {
    pub(crate) fn new(remote: &'a Remote, budget: Option<Duration>) -> Self {
        #[expect(
            deprecated,
            reason = "the other provider adds post-quantum key exchange, and minutes to every install"
        )]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
        // A redirect could take the token, and the records, to an address that the user never named.
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .tls_config(tls.build())
            .user_agent(concat!("git-smem/", env!("CARGO_PKG_VERSION")));
        let uri = remote.url.parse::<Uri>();
        if uri.is_ok_and(|uri| uri.host().is_some_and(smem_base::text::is_loopback_name)) {
            config = config.proxy(None);
        }
        Self { remote, agent: config.build().into(), deadline: budget.map(|budget| Instant::now() + budget) }
    }

    fn time_left(&self) -> Duration {
        self.deadline
            .map_or(PATIENCE, |deadline| deadline.saturating_duration_since(Instant::now()).min(PATIENCE))
    }

    pub(crate) fn get(&self, path: &[&str]) -> Result<Value, Failure> {
        self.call(Method::GET, path, "", None::<&()>)
    }

    pub(crate) fn post(&self, path: &[&str], body: &impl Serialize) -> Result<Value, Failure> {
        self.call(Method::POST, path, "", Some(body))
    }

    pub(crate) fn search(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Value, Failure> {
        let pairs = Vec::from_iter(query.iter().map(|(name, value)| format!("{name}={}", escaped(value))));
        self.call(Method::GET, path, &format!("?{}", pairs.join("&")), None::<&()>)
    }

    /// A post that a hub takes only once for each `name` and body.
    pub(crate) fn post_once(&self, path: &[&str], name: &str, body: &Value) -> Result<Value, Failure> {
        let key = smem_base::text::sha256_hex(format!("{path:?} {name} {body}"));
        self.request(Method::POST, path, "", Some(body), Some(&key))
    }

    /// `path` is a list of segments, each of which is escaped.
    pub(crate) fn call(
        &self,
        method: Method,
        path: &[&str],
        query: &str,
        body: Option<&impl Serialize>,
    ) -> Result<Value, Failure> {
        self.request(method, path, query, body, None)
    }

    fn request(
        &self,
        method: Method,
        path: &[&str],
        query: &str,
        body: Option<&impl Serialize>,
        key: Option<&str>,
    ) -> Result<Value, Failure> {
        let path: String = path.iter().map(|segment| format!("/{}", escaped(segment))).collect();
        let body = body.map(|body| serde_json::to_vec(body).expect("a record is plain data"));
        for retries in (0..TRIES).rev() {
            let mut request = Request::builder()
                .method(&method)
                .uri(format!("{}{path}{query}", self.remote.url))
                .header("accept", "application/json");
            if let Some(token) = &self.remote.token {
                request = request.header("authorization", format!("Bearer {token}"));
            }
            if let Some(key) = key {
                request = request.header("idempotency-key", key);
            }
            let sent = match &body {
                Some(body) => self.send(request.header("content-type", "application/json").body(&body[..])),
                None => self.send(request.body(())),
            };
            let (status, wait, text) = sent?;
            let answer = serde_json::from_str::<Value>(&text).ok();
            let mut said = format!("it answered {status}");
            if let Some(detail) = answer.as_ref().and_then(|answer| answer.get("detail")) {
                let detail = detail.as_str().map_or_else(|| detail.to_string(), str::to_owned);
                said += &format!(": {}", clip(&one_line(&detail), MAX_DETAIL));
            }
            return match status {
                // A page from a proxy or a login portal is no acknowledgement.
                200..=299 if answer.is_none() && text.trim_start().starts_with('<') => {
                    Err(Failure::Down("it answered with a web page, not as a hub does".to_owned()))
                }
                200..=299 => Ok(answer.unwrap_or_default()),
                429 if retries > 0 && wait < self.time_left() => {
                    std::thread::sleep(wait);
                    continue;
                }
                401 | 403 => Err(Failure::Down(format!(
                    "{said}; check SMEM_HUB_TOKEN, or else the setting smem.hubToken"
                ))),
                300..=399 | 407 | 421 | 429 => Err(Failure::Down(said)),
                408 | 425 | 500.. => Err(Failure::Faulty(said)),
                _ => Err(Failure::Refused(status, said)),
            };
        }
        unreachable!("the last try returns")
    }

    /// The status, how long the hub asks to wait, and the body.
    fn send(
        &self,
        request: Result<Request<impl ureq::AsSendBody>, ureq::http::Error>,
    ) -> Result<(u16, Duration, String), Failure> {
        let too_slow = || Failure::Down("it did not answer in time".to_owned());
        let request = request
            .map_err(|_| Failure::Down("the token has a character that HTTP does not allow".to_owned()))?;
        let limit = Some(self.time_left()).filter(|left| !left.is_zero()).ok_or_else(too_slow)?;
        let exchange = || -> Result<_, ureq::Error> {
            let mut response =
                self.agent.run(self.agent.configure_request(request).timeout_global(Some(limit)).build())?;
            let retry_after = response.headers().get("retry-after");
            let wait = retry_after.and_then(|value| value.to_str().ok()?.parse().ok()).unwrap_or(1);
            let body =
                response.body_mut().with_config().limit(MAX_ANSWER).lossy_utf8(true).read_to_string()?;
            Ok((response.status().as_u16(), Duration::from_secs(wait), body))
        };
        exchange().map_err(|error| match error {
            ureq::Error::Timeout(_) => too_slow(),
            ureq::Error::Io(error) if error.kind() == std::io::ErrorKind::ConnectionRefused => {
                Failure::Down("it is not running".to_owned())
            }
            error => Failure::Down(error.to_string().trim_start_matches("io: ").to_owned()),
        })
    }
}
