//! `hub serve`: the hub's HTTP API and its dashboard.

mod call;
mod catalog;
mod charts;
mod dashboard;
mod effects;
mod guard;
mod markdown;
mod openapi;
mod plans;
mod router;
mod routes;

use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;

pub use guard::Access;

use smem_hub::Store;

/// Further connections wait in the system's queue.
const MAX_CONNECTIONS: usize = 512;
/// For a request's headers, and so also for an idle connection.
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);

/// Answers requests until the process ends. Every write is on disk before it is acknowledged, so
/// there is nothing to shut down.
pub fn serve(listener: TcpListener, store: Arc<Mutex<Store>>, access: Access) -> Result<()> {
    let guard = axum::middleware::from_fn_with_state(Arc::new(guard::Guard::new(access)), guard::admit);
    let app = router::router(store, openapi::router()).merge(dashboard::router()).layer(guard);
    listener.set_nonblocking(true)?;
    tokio::runtime::Builder::new_multi_thread().max_blocking_threads(4).enable_all().build()?.block_on(
        async {
            let (listener, room) = (
                tokio::net::TcpListener::from_std(listener)?,
                Arc::new(tokio::sync::Semaphore::new(MAX_CONNECTIONS)),
            );
            loop {
                let seat = room.clone().acquire_owned().await?;
                let Ok((stream, peer)) = listener.accept().await else {
                    // Out of file handles, most likely; some will be free soon.
                    tokio::time::sleep(Duration::from_millis(50)).await;
                    continue;
                };
                drop(stream.set_nodelay(true));
                let app = TowerToHyperService::new(app.clone());
                let service =
                    hyper::service::service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
                        request.extensions_mut().insert(peer.ip());
                        hyper::service::Service::call(&app, request)
                    });
                tokio::spawn(async move {
                    let mut http = hyper::server::conn::http1::Builder::new();
                    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(64 << 10);
                    drop((http.serve_connection(TokioIo::new(stream), service).await, seat));
                });
            }
        },
    )
}
