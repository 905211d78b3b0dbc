//! The OpenAPI document, made from the table of routes and the records' own types.

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::call::{Parameters, Reply};
use super::routes;

pub fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new().route("/openapi.json", get(async || Reply::new(StatusCode::OK, document().to_string())))
}

fn document() -> Value {
    let mut generator = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    let known = schemars::schema_for!(Parameters).to_value();
    let content = |schema: Value| json!({ "application/json": { "schema": schema } });
    let problem =
        json!({ "type": "object", "required": ["detail"], "properties": { "detail": { "type": "string" } } });
    let mut paths = json!({});
    for route in routes::table() {
        let query = |name: &&str| {
            let described = &known["properties"][name];
            json!({ "name": name, "in": "query", "description": described["description"], "schema": { "type": described["type"][0] } })
        };
        let id = route
            .path
            .contains("{id}")
            .then(|| json!({ "name": "id", "in": "path", "required": true, "schema": { "type": "string" } }));
        let mut success = json!({ "description": "Success", "content": content((route.answer)(&mut generator).to_value()) });
        if route.parameters.contains(&"offset") {
            success["headers"] = json!({
                "X-Total-Count": { "description": "How many there are in all", "schema": { "type": "integer" } },
                "Link": { "description": "The next page, as `rel=\"next\"`", "schema": { "type": "string" } },
            });
        }
        let mut operation = json!({
            "summary": route.summary,
            "x-source": route.source,
            "parameters": id.into_iter().chain(route.parameters.iter().map(query)).collect::<Vec<_>>(),
            "security": if !route.method.is_safe() { json!([{ "token": [] }]) } else { json!([{}, { "token": [] }]) },
            "responses": { "2XX": success, "default": { "description": "What is wrong", "content": content(problem.clone()) } },
        });
        if let Some(body) = route.body {
            operation["requestBody"] =
                json!({ "required": true, "content": content(body(&mut generator).to_value()) });
        }
        paths[&route.path][route.method.as_str().to_lowercase()] = operation;
    }
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "git smem State Hub",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "`x-source` says whether a route follows the original State Hub's documentation, is our guess at it, or is our own.",
        },
        "paths": paths,
        "components": { "schemas": generator.take_definitions(true), "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } } },
    })
}
