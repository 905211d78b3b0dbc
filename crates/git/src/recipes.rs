//! How objects that live only in memory are kept.
//!
//! Anyone who can push chooses them. So once the room for whole objects is used up, only the way to make an
//! object is kept, and it is made again whenever it is read.

use std::collections::{BTreeMap, HashMap};

use gix::ObjectId;
use gix::objs::Kind;
use gix::objs::tree::EntryKind;

/// The bytes of whole objects to keep. A thousand decisions on a new catalog need about half of it.
const ROOM: usize = 64 << 20;

/// What some names in a folder now stand for; `None` for one that is removed.
pub(super) type Edits = BTreeMap<String, Option<(EntryKind, ObjectId)>>;

#[derive(Clone)]
pub(super) enum Recipe {
    Whole(Kind, Vec<u8>),
    /// The commit whose bytes this blob has.
    Commit(ObjectId),
    /// Another tree, or an empty one, with some entries replaced.
    Tree(Option<ObjectId>, Edits),
}

pub(super) struct Recipes {
    by_id: HashMap<ObjectId, Recipe>,
    room: usize,
}

impl Default for Recipes {
    fn default() -> Self {
        Self::with_room(ROOM)
    }
}

impl Recipes {
    pub fn with_room(room: usize) -> Self {
        Self { by_id: HashMap::new(), room }
    }

    pub fn get(&self, id: ObjectId) -> Option<&Recipe> {
        self.by_id.get(&id)
    }

    /// Keeps an object whole if there is room, and otherwise as `recipe`. One that is here already stays as it
    /// is, so that no recipe leads back to itself.
    pub fn add(&mut self, id: ObjectId, kind: Kind, bytes: Vec<u8>, recipe: Recipe) {
        if self.by_id.contains_key(&id) {
            return;
        }
        let Some(left) = self.room.checked_sub(bytes.len()) else {
            self.by_id.insert(id, recipe);
            return;
        };
        self.room = left;
        self.by_id.insert(id, Recipe::Whole(kind, bytes));
    }

    /// The nearest tree at or below `base` that needs no edits, and all edits since.
    pub fn with_earlier_edits(
        &self,
        mut base: Option<ObjectId>,
        mut edits: Edits,
    ) -> (Option<ObjectId>, Edits) {
        while let Some(Recipe::Tree(before, earlier)) = base.and_then(|id| self.get(id)) {
            for (name, entry) in earlier {
                edits.entry(name.clone()).or_insert(*entry);
            }
            base = *before;
        }
        (base, edits)
    }
}
