//! Imports point down the map in `docs/architecture.md`, and no files import each other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use syn::visit::{self, Visit};

/// A module's path from the crate's root, or a path as the source spells it.
type Name = Vec<String>;
type Imports = BTreeMap<Name, BTreeSet<Name>>;

/// What one file names, outside its tests.
#[derive(Default)]
struct Source {
    paths: Vec<Name>,
    /// What each `use` brings in, by its new name.
    uses: BTreeMap<String, Name>,
    /// A file that only lists modules and passes names on depends on none of them.
    has_code: bool,
}

impl Source {
    fn parse(text: &str) -> Self {
        let (file, mut source) = (syn::parse_file(text).unwrap(), Self::default());
        source.has_code =
            file.items.iter().any(|item| !matches!(item, syn::Item::Mod(_) | syn::Item::Use(_)));
        source.visit_file(&file);
        source
    }

    fn add_use(&mut self, mut path: Name, tree: &syn::UseTree) {
        let (name, alias) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(path, &step.tree);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|item| self.add_use(path.clone(), item));
            }
            syn::UseTree::Glob(_) => return self.paths.push(path),
            syn::UseTree::Name(leaf) => (&leaf.ident, None),
            syn::UseTree::Rename(leaf) => (&leaf.ident, Some(leaf.rename.to_string())),
        };
        path.extend((name != "self").then(|| name.to_string()));
        self.uses.insert(alias.unwrap_or(path[path.len() - 1].clone()), path.clone());
        self.paths.push(path);
    }
}

impl Visit<'_> for Source {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Name::new(), &item.tree);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident != "tests" {
            visit::visit_item_mod(self, item);
        }
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+( :: \w+)+").unwrap());
        let tokens = call.tokens.to_string();
        let found =
            PATH.find_iter(&tokens).map(|found| found.as_str().split(" :: ").map(str::to_owned).collect());
        self.paths.extend(found);
    }
}

/// The file that defines what `path` means in the file `from`, through any re-exports.
fn resolve(sources: &BTreeMap<Name, Source>, from: &Name, path: &[String]) -> Option<Name> {
    let mut at = from.clone();
    for (place, step) in path.iter().enumerate() {
        let child = [&at[..], std::slice::from_ref(step)].concat();
        let used = sources.get(&at).and_then(|source| source.uses.get(step));
        match step.as_str() {
            "crate" | "git_smem" => at.clear(),
            "super" => drop(at.pop()),
            "self" => {}
            _ if sources.contains_key(&child) => at = child,
            _ => {
                return match used.filter(|used| used[0] != *step) {
                    Some(used) => resolve(sources, &at, &[used, &path[place + 1..]].concat()),
                    None => (place > 0).then_some(at),
                };
            }
        }
    }
    Some(at)
}

fn imports(sources: &BTreeMap<Name, Source>) -> Imports {
    let of = |(name, source): (&Name, &Source)| {
        let used = source.paths.iter().filter_map(|path| resolve(sources, name, path));
        let has_code = |used: &Name| used != name && sources.get(used).is_some_and(|source| source.has_code);
        (name.clone(), used.filter(has_code).collect())
    };
    sources.iter().filter(|(_, source)| source.has_code).map(of).collect()
}

/// The files that are part of a circle, or lie between two.
fn circles(mut imports: Imports) -> Imports {
    loop {
        let before = imports.clone();
        imports.values_mut().for_each(|used| used.retain(|name| before.contains_key(name)));
        imports.retain(|name, used| !used.is_empty() && before.values().any(|used| used.contains(name)));
        if imports == before {
            return imports;
        }
    }
}

fn our_imports() -> Imports {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let read = |path: std::path::PathBuf| {
        let name = path.strip_prefix(&top).ok()?.to_str()?.strip_suffix(".rs")?.replace('\\', "/");
        let name: Name = name.trim_end_matches("/mod").split('/').map(str::to_owned).collect();
        // The files at the top are entry points and helpers for tests.
        (path.parent()? != top && name.last()? != "tests")
            .then(|| (name, Source::parse(&std::fs::read_to_string(path).unwrap())))
    };
    imports(
        &walkdir::WalkDir::new(&top)
            .into_iter()
            .filter_map(|entry| read(entry.unwrap().into_path()))
            .collect(),
    )
}

#[test]
fn imports_point_down_the_map() {
    let rows: Vec<_> = include_str!("../../docs/architecture.md")
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split(" |").next())
        .flat_map(|cell| cell.split(", "))
        .filter_map(|name| name.trim_matches('`').strip_suffix('/'))
        .collect();
    let level = |name: &Name| rows.iter().position(|row| *row == name[0]).expect("it is on the map");
    let imports = our_imports();
    assert!(imports.values().flatten().count() > 1000);
    for (name, used) in &imports {
        used.iter().for_each(|used| assert!(level(used) >= level(name), "{name:?} uses {used:?}"));
    }
}

#[test]
fn no_files_import_each_other() {
    assert_eq!(circles(our_imports()), Imports::new());
}

#[test]
fn a_circle_is_found_through_a_re_export_and_inside_a_macro() {
    let files = [
        ("top", "mod a; mod b; mod c; pub use a::A;"),
        ("top/a", "use super::b; pub struct A; fn f() { println!(\"{}\", b::B); }"),
        ("top/b", "pub const B: crate::top::A = todo!();"),
        ("top/c", "use super::A; fn f() {}"),
    ];
    let sources =
        files.map(|(name, text)| (name.split('/').map(str::to_owned).collect(), Source::parse(text)));
    let found: Vec<_> = circles(imports(&sources.into())).into_keys().map(|name| name.join("/")).collect();
    assert_eq!(found, ["top/a", "top/b"]);
}
