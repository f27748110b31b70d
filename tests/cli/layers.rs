//! The modules keep to the layers that docs/architecture.md draws.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

#[test]
fn a_module_imports_only_from_lines_above_its_own() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let mut layers = BTreeMap::new();
    for (layer, line) in page.lines().filter(|line| line.starts_with("| `")).enumerate() {
        let modules = line.split('|').nth(1).unwrap().split(',');
        layers.extend(modules.map(|module| (module.trim().trim_matches('`'), layer)));
    }
    let layer_of = |module: &str| *layers.get(module).unwrap_or_else(|| panic!("the table lacks {module}"));

    let src = root.join("src");
    for entry in walkdir::WalkDir::new(&src) {
        let path = entry.unwrap().into_path();
        if path.extension().is_none_or(|extension| extension != "rs")
            || path.ends_with("lib.rs")
            || path.ends_with("tests.rs")
        {
            continue;
        }
        let relative = path.strip_prefix(&src).unwrap().to_str().unwrap();
        let module = relative.split(['/', '.']).next().unwrap();
        let own_layer = layer_of(module);
        for rest in fs::read_to_string(&path).unwrap().split("crate::").skip(1) {
            let used =
                rest.split(|character: char| !character.is_ascii_lowercase() && character != '_').next().unwrap();
            assert!(used == module || layer_of(used) < own_layer, "{relative} imports {used}");
        }
    }
}
