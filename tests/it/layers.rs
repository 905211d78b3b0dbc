//! The library's imports point down the map in `docs/architecture.md`.

#[test]
fn imports_point_down_the_map() {
    let rows = include_str!("../../docs/architecture.md")
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split(" |").next());
    let order: Vec<_> = rows
        .flat_map(|cell| cell.split(", "))
        .filter_map(|name| name.trim_matches('`').strip_suffix('/'))
        .collect();
    assert!(order.len() > 10, "{order:?}");
    // The shared files at the top of `src/` come last.
    let level = |name: &str| order.iter().position(|known| *known == name).unwrap_or(order.len() - 1);
    let source = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in walkdir::WalkDir::new(&source).into_iter().map(|entry| entry.unwrap().into_path()) {
        if file.extension().is_none_or(|ending| ending != "rs") || file.ends_with("fuzz.rs") {
            continue;
        }
        let own = file.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap();
        assert!(own.ends_with(".rs") || order.contains(&own), "{own} is not on the map");
        for after in std::fs::read_to_string(&file).unwrap().split("crate::").skip(1) {
            let used = after.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
            assert!(level(used) >= level(own), "{} uses {used}", file.display());
        }
    }
}
