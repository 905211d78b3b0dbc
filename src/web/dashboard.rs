//! The dashboard's files, embedded as they are written. It reads everything through the API.

use axum::Router;
use axum::http::header;
use axum::routing::get;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("assets/index.html")),
    ("/assets/style.css", "text/css; charset=utf-8", include_str!("assets/style.css")),
    ("/assets/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
    ("/assets/app.js", SCRIPT, include_str!("assets/app.js")),
    ("/assets/api.js", SCRIPT, include_str!("assets/api.js")),
    ("/assets/dom.js", SCRIPT, include_str!("assets/dom.js")),
    ("/assets/access.js", SCRIPT, include_str!("assets/access.js")),
    ("/assets/effect.js", SCRIPT, include_str!("assets/effect.js")),
    ("/assets/lists.js", SCRIPT, include_str!("assets/lists.js")),
    ("/assets/overview.js", SCRIPT, include_str!("assets/overview.js")),
    ("/assets/decisions.js", SCRIPT, include_str!("assets/decisions.js")),
    ("/assets/proposal.js", SCRIPT, include_str!("assets/proposal.js")),
    ("/assets/plans.js", SCRIPT, include_str!("assets/plans.js")),
    ("/assets/catalog.js", SCRIPT, include_str!("assets/catalog.js")),
];

pub fn has(path: &str) -> bool {
    FILES.iter().any(|(known, ..)| *known == path)
}

pub fn router() -> Router {
    FILES.iter().fold(Router::new(), |router, (path, kind, text)| {
        router.route(path, get(async || ([(header::CONTENT_TYPE, *kind)], *text)))
    })
}
