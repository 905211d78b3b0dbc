//! What one running State Hub takes, as its `/openapi.json` tells. With none, its newest documentation holds.

use serde_json::Value;

#[derive(Default)]
pub(crate) struct Dialect(pub Value);

impl Dialect {
    /// A route, where `{}` stands for an id of any name.
    fn operation(&self, method: &str, path: &str) -> Option<&Value> {
        let fits = |listed: &str| {
            let parts = listed.split('/').map(|part| if part.starts_with('{') { "{}" } else { part });
            parts.eq(path.split('/'))
        };
        let routes = self.0["paths"].as_object()?;
        routes.iter().filter(|(listed, _)| fits(listed)).find_map(|(_, methods)| methods.get(method))
    }

    pub(crate) fn has(&self, method: &str, path: &str) -> bool {
        !self.0["paths"].is_object() || self.operation(method, path).is_some()
    }

    /// The first part of the plans' routes.
    pub(crate) fn plans(&self) -> &'static str {
        if self.has("post", "/workplans/") { "workplans" } else { "workstreams" }
    }

    fn fields(&self, method: &str, path: &str) -> Option<&serde_json::Map<String, Value>> {
        let schema =
            self.operation(method, path)?.pointer("/requestBody/content/application~1json/schema")?;
        let named = schema["$ref"].as_str().and_then(|name| self.0.pointer(name.strip_prefix('#')?));
        named.unwrap_or(schema)["properties"].as_object()
    }

    /// The key by which a task names its plan.
    pub(crate) fn plan_key(&self) -> &'static str {
        let fields = self.fields("post", "/tasks/");
        let is_new = fields.map_or(self.plans() == "workplans", |fields| fields.contains_key("workplan_id"));
        if is_new { "workplan_id" } else { "workstream_id" }
    }

    /// A body without its nulls, and without the keys that the route is known not to take.
    pub(crate) fn fitted(&self, method: &str, path: &str, mut body: Value) -> Value {
        let known = self.fields(method, path);
        if let Some(fields) = body.as_object_mut() {
            fields
                .retain(|name, value| !value.is_null() && known.is_none_or(|known| known.contains_key(name)));
        }
        body
    }
}
