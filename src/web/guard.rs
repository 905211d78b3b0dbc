//! Who may ask what, and how often.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use sha2::{Digest as _, Sha256};
use smem_base::text::is_loopback_name;
use smem_hub::{HUB_TOKEN, Sender, Tokens};
use subtle::ConstantTimeEq as _;

use super::call::problem;

/// With more clients than this on record, those that are idle are forgotten.
const MAX_CLIENTS: usize = 10_000;
const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

pub struct Access {
    /// It may do anything.
    pub token: Option<String>,
    /// Each is for one repository. They are looked up for every request, so revoking one takes effect at once.
    pub tokens: Option<Mutex<Tokens>>,
    /// Whether other machines can reach the server, directly or through a proxy. Then reads need the token too.
    pub is_public: bool,
    /// The names that it goes by, besides `localhost` and numeric addresses.
    pub hosts: Vec<String>,
    /// Requests a second for each client address.
    pub rate: u32,
}

/// An address, and whether it has a token. Those that do count apart, so that strangers behind the
/// same proxy cannot slow them.
type Client = (Option<IpAddr>, bool);

pub struct Guard {
    access: Access,
    /// A client may be a second ahead of its rate before it is slowed, and two before it is refused.
    slowing: DefaultKeyedRateLimiter<Client>,
    refusing: DefaultKeyedRateLimiter<Client>,
}

impl Guard {
    pub fn new(access: Access) -> Self {
        let at_least_one = |number| NonZeroU32::new(number).unwrap_or(NonZeroU32::MIN);
        // The limiter counts in nanoseconds.
        let rate = access.rate.min(1_000_000_000);
        let limiter = |seconds| {
            RateLimiter::keyed(
                Quota::per_second(at_least_one(rate)).allow_burst(at_least_one(rate * seconds)),
            )
        };
        Self { access, slowing: limiter(1), refusing: limiter(2) }
    }

    /// A page on another site can point its own name at this address, but the browser then sends that name.
    fn knows(&self, host: &str) -> bool {
        let is_numeric = host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        is_loopback_name(host) || (is_numeric && self.access.is_public) || self.is_named(host)
    }

    fn is_named(&self, host: &str) -> bool {
        self.access.hosts.iter().any(|known| known.eq_ignore_ascii_case(host))
    }

    /// Whose a secret is, and whether they may write.
    fn holder(&self, secret: &str) -> Option<(Sender, bool)> {
        if self
            .access
            .token
            .as_ref()
            .is_some_and(|token| Sha256::digest(secret).ct_eq(&Sha256::digest(token)).into())
        {
            return Some((Sender { name: Some(HUB_TOKEN.to_owned()), repo: None }, true));
        }
        let token = self
            .access
            .tokens
            .as_ref()?
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .list(Some(secret))
            .ok()?
            .pop()?;
        Some((Sender { name: Some(token.name), repo: Some(token.repo) }, token.may_write))
    }

    /// Who asks, or why the request is turned away.
    fn judge(&self, request: &Request) -> Result<(Client, Sender), (StatusCode, &'static str)> {
        let text =
            |name| request.headers().get(name).map(|value: &HeaderValue| value.to_str().unwrap_or_default());
        let host = text(header::HOST)
            .and_then(|host| host.parse::<Authority>().ok())
            .filter(|host| self.knows(host.host()));
        let host = host.ok_or((
            StatusCode::FORBIDDEN,
            "this server does not go by that host name; start it with `--host NAME`",
        ))?;
        let is_ours = |origin: &str| {
            let from = origin.split_once("://").and_then(|(_, from)| from.parse::<Authority>().ok());
            from.is_some_and(|from| from == host || self.is_named(from.host()))
        };
        if !text(header::ORIGIN).is_none_or(is_ours) {
            return Err((StatusCode::FORBIDDEN, "requests from other sites are refused"));
        }
        let given = text(header::AUTHORIZATION)
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let holder = given.and_then(|(_, secret)| self.holder(secret.trim()));
        let (is_write, path) = (!request.method().is_safe(), request.uri().path());
        // These hold no team data.
        let is_open =
            ["/health", "/state/health", "/openapi.json"].contains(&path) || super::dashboard::has(path);
        let client = (request.extensions().get().copied(), holder.is_some());
        if self.refusing.len() > MAX_CLIENTS {
            [&self.slowing, &self.refusing].into_iter().for_each(RateLimiter::retain_recent);
        }
        self.refusing.check_key(&client).map_err(|_| (StatusCode::TOO_MANY_REQUESTS, "too many requests"))?;
        match holder {
            Some((_, false)) if is_write => Err((StatusCode::FORBIDDEN, "this token is only for reading")),
            Some((sender, _)) => Ok((client, sender)),
            None if !is_write && (is_open || !self.access.is_public) => {
                Ok((client, Sender { name: Some(String::new()), repo: None }))
            }
            None if self.access.token.is_some() => Err((
                StatusCode::UNAUTHORIZED,
                "this needs a token of the hub's, as `Authorization: Bearer TOKEN`",
            )),
            None => {
                Err((StatusCode::UNAUTHORIZED, "this hub was started without a token, so it takes no writes"))
            }
        }
    }
}

pub async fn admit(State(guard): State<Arc<Guard>>, mut request: Request, next: Next) -> Response {
    let mut response = match guard.judge(&request) {
        Ok((client, sender)) => {
            request.extensions_mut().insert(sender);
            guard.slowing.until_key_ready(&client).await;
            next.run(request).await
        }
        Err((status, cause)) => problem(status, cause),
    };
    let extra = match response.status() {
        StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
        StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, "1")),
        _ => None,
    };
    response.headers_mut().extend(
        HEADERS.into_iter().chain(extra).map(|(name, value)| (name, HeaderValue::from_static(value))),
    );
    response
}
