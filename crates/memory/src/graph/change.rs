//! Adding to the graph and removing from it, all of a request or nothing.

use anyhow::Result;
use smem_base::error::fail;
use smem_base::time::Millis;

use super::editor::Editor;
use super::view::{EntityType, Graph, RelationType};
use crate::given::{clean, items};
use crate::workspace::Workspace;

pub struct Entity {
    pub name: String,
    pub kind: EntityType,
    pub observations: Vec<String>,
    /// The plan that a task goes to, if not an ad hoc one.
    pub plan: Option<String>,
}

pub struct Relation {
    pub from: String,
    pub kind: RelationType,
    pub to: String,
}

pub struct Observations {
    pub entity: String,
    pub texts: Vec<String>,
}

/// Entities are added whole, and removed by name.
pub enum Items<E> {
    Entities(Vec<E>),
    Relations(Vec<Relation>),
    Observations(Vec<Observations>),
}

pub struct Removed {
    /// Of entities or relations, or of the entities that lost an observation.
    pub count: usize,
    /// The plans that changed.
    pub plans: Vec<String>,
}

/// The items that `add` finds new.
fn new_ones<T>(all: Vec<T>, add: impl FnMut(T) -> Result<Option<T>>) -> Result<Vec<T>> {
    all.into_iter().map(add).filter_map(Result::transpose).collect()
}

/// Returns what was new, as the graph now has it.
pub fn add(workspace: &Workspace, given: Items<Entity>, now: Millis) -> Result<Items<Entity>> {
    let mut editor = Editor::open(workspace, now)?;
    let added = match given {
        Items::Entities(all) => Items::Entities(new_ones(all, |new| {
            let observations = items(&new.observations);
            let place = editor.create(&clean(&new.name), new.kind.name(), &observations, new.plan.clone())?;
            let node = place.map(|place| &editor.graph[place]);
            Ok(node.map(|node| Entity {
                name: node.name.clone(),
                observations: node.observations.clone(),
                ..new
            }))
        })?),
        Items::Relations(all) => Items::Relations(new_ones(all, |Relation { from, kind, to }| {
            let from = editor.graph.require(&from)?;
            let to = editor.graph.require(&to)?;
            let is_new = editor.relate(from, kind.name(), to)?;
            Ok(is_new.then(|| Relation {
                from: editor.graph[from].name.clone(),
                kind,
                to: editor.graph[to].name.clone(),
            }))
        })?),
        Items::Observations(all) => Items::Observations(new_ones(all, |new| {
            let place = editor.graph.require(&new.entity)?;
            let mut texts = Vec::new();
            for text in items(&new.texts) {
                if editor.observe(place, &text) {
                    texts.push(text);
                }
            }
            Ok(Some(Observations { entity: editor.graph[place].name.clone(), texts }))
        })?),
    };
    editor.commit().map(|_| added)
}

/// What is not there is passed over.
pub fn remove(workspace: &Workspace, given: &Items<String>, now: Millis) -> Result<Removed> {
    let mut editor = Editor::open(workspace, now)?;
    let mut count = 0;
    match given {
        Items::Entities(names) => {
            for name in items(names) {
                if Graph::is_built_in(&name) {
                    let hint = "delete the relations that lead to it instead";
                    return Err(fail(format!("{name} is built in"), hint));
                }
                let Some(place) = editor.graph.named(&name) else { continue };
                editor.delete(place)?;
                count += 1;
            }
        }
        Items::Relations(all) => {
            for Relation { from, kind, to } in all {
                let Some((from, to)) = editor.graph.named(from).zip(editor.graph.named(to)) else { continue };
                count += usize::from(editor.unrelate(from, kind.name(), to)?);
            }
        }
        Items::Observations(all) => {
            for Observations { entity, texts } in all {
                let Some(place) = editor.graph.named(entity) else { continue };
                let mut has_lost_one = false;
                for text in items(texts) {
                    has_lost_one |= editor.forget(place, text);
                }
                count += usize::from(has_lost_one);
            }
        }
    }
    Ok(Removed { count, plans: editor.commit()? })
}
