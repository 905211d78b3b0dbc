//! Reading a request, giving it to its handler, and turning a refusal into a status.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::extract::{FromRequestParts as _, Path, Query, Request, State};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse as _, Response};
use axum::routing::{MethodFilter, on};
use smem_base::text::sha256_hex;
use smem_hub::{Refused, Sender, Store};

use super::call::{ApiRequest, Parameters, Reply, problem};
use super::routes::{Handler, Route, table};

const MAX_BODY: usize = 8 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

async fn read_call(request: Request) -> Result<ApiRequest, (StatusCode, String)> {
    let (mut parts, body) = request.into_parts();
    let id = Option::<Path<String>>::from_request_parts(&mut parts, &())
        .await
        .map_err(|fault| (StatusCode::NOT_FOUND, fault.body_text()))?;
    let Query::<Parameters>(mut query) = Query::try_from_uri(&parts.uri)
        .map_err(|fault| (StatusCode::UNPROCESSABLE_ENTITY, fault.body_text()))?;
    let sender: Sender = parts.extensions.remove().expect("the guard names every request's sender");
    if let Some(own) =
        sender.repo.as_ref().filter(|own| query.repo_id.get_or_insert_with(|| (*own).clone()) != *own)
    {
        return Err((StatusCode::FORBIDDEN, format!("this token is for the repository {own} alone")));
    }
    let too_large =
        || (StatusCode::PAYLOAD_TOO_LARGE, format!("a body may have at most {} MiB", MAX_BODY >> 20));
    if axum::body::HttpBody::size_hint(&body).lower() > MAX_BODY as u64 {
        return Err(too_large());
    }
    let body = tokio::time::timeout(
        BODY_TIMEOUT,
        axum::body::to_bytes(body, if parts.method.is_safe() { 1024 } else { MAX_BODY }),
    )
    .await;
    let body = body
        .map_err(|_| (StatusCode::REQUEST_TIMEOUT, "the body came too slowly".to_owned()))?
        .map_err(|_| too_large())?;
    Ok(ApiRequest {
        uri: parts.uri,
        id: id.map(|Path(id)| id).unwrap_or_default(),
        query,
        sender,
        headers: parts.headers,
        body,
    })
}

/// A write that repeats its sender's `Idempotency-Key` gets the first answer again.
fn once(store: &mut Store, method: &Method, call: &ApiRequest, handler: Handler) -> Result<Reply> {
    let Some(key) = call.header("idempotency-key").filter(|_| !method.is_safe()) else {
        return handler(store, call);
    };
    let key = sha256_hex(format!("{:?} {key}", call.sender));
    let request = sha256_hex([format!("{method} {} ", call.uri).as_bytes(), &call.body].concat());
    let write = |store: &mut Store| handler(store, call).map(|reply| (reply.status.as_u16(), reply.json));
    let (status, json) = store.once(&key, &request, write)?;
    Ok(Reply::new(StatusCode::from_u16(status)?, json))
}

async fn answer(store: Arc<Mutex<Store>>, request: Request, handler: Handler) -> Response {
    let method = request.method().clone();
    let call = match read_call(request).await {
        Ok(call) => call,
        Err((status, cause)) => return problem(status, cause),
    };
    let work = tokio::task::spawn_blocking(move || {
        once(&mut store.lock().unwrap_or_else(PoisonError::into_inner), &method, &call, handler)
    });
    work.await.map_err(anyhow::Error::from).flatten().map(Reply::into_response).unwrap_or_else(|error| {
        let status = match error.downcast_ref() {
            Some(Refused::Unknown(..)) => StatusCode::NOT_FOUND,
            Some(Refused::Invalid(_)) => StatusCode::UNPROCESSABLE_ENTITY,
            Some(Refused::Forbidden(_)) => StatusCode::FORBIDDEN,
            Some(Refused::Malformed(_)) => StatusCode::BAD_REQUEST,
            Some(Refused::Conflict(_)) => StatusCode::CONFLICT,
            None => StatusCode::INTERNAL_SERVER_ERROR,
        };
        problem(status, error.to_string())
    })
}

/// Adds the API to the routes that need no store.
pub fn router(store: Arc<Mutex<Store>>, mut router: Router<Arc<Mutex<Store>>>) -> Router {
    for Route { method, path, handler, .. } in table() {
        let method = MethodFilter::try_from(method).expect("the table has only usual methods");
        // With and without the final slash, since a redirect would lose a body.
        for path in [&*path].into_iter().chain(path.strip_suffix('/')) {
            router =
                router.route(path, on(method, move |State(store), request| answer(store, request, handler)));
        }
    }
    router
        .fallback(async || problem(StatusCode::NOT_FOUND, "there is no such route; /openapi.json lists them"))
        .method_not_allowed_fallback(async || {
            problem(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method")
        })
        .with_state(store)
}
