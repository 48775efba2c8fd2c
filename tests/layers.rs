//! Which layer may import which. `docs/architecture.md` has the same table in words.

use std::path::Path;

/// A layer names only layers above it in this list, so no import can run in a circle.
const LAYERS: &[(&str, &str)] = &[
    ("js", ""),
    ("text", ""),
    ("model", "js text"),
    ("mask", "js text model"),
    ("zhin", "js text model"),
    ("sdk", "js text model zhin"),
    ("recording", "js text model zhin sdk"),
    ("rebuild", "js text model zhin sdk recording"),
    ("analysis", "js text model mask zhin sdk recording rebuild"),
    ("source", "js text model mask zhin sdk recording"),
    ("bot", "text model zhin recording source"),
    ("tap", "js text model mask recording source"),
    ("measure", "text model zhin sdk recording rebuild analysis source bot"),
    ("advice", "js text model zhin recording rebuild analysis measure"),
    ("render", "js text model mask zhin rebuild analysis"),
    (
        "reports",
        "js text model mask zhin sdk recording rebuild analysis source bot measure advice render",
    ),
    (
        "export",
        "js text model mask zhin sdk recording rebuild analysis source bot measure render reports",
    ),
    ("tui", "js text model zhin rebuild source bot measure render reports"),
    (
        "cli",
        "text model mask zhin recording rebuild source bot tap measure render reports export tui",
    ),
];
const PURE: [&str; 11] = [
    "advice",
    "js",
    "mask",
    "text",
    "model",
    "zhin",
    "sdk",
    "recording",
    "rebuild",
    "analysis",
    "render",
];
const TEST_FILES: [&str; 5] =
    ["same_answers.rs", "tests.rs", "vectors.rs", "properties.rs", "secrecy.rs"];

/// The name and text of each file of a layer, without its tests.
fn files_of(layer: &str) -> Vec<(String, String)> {
    let mut folders = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer)];
    let mut files = Vec::new();
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().unwrap() == "rs"
                && !TEST_FILES.iter().any(|name| path.ends_with(name))
            {
                let text = std::fs::read_to_string(&path).unwrap();
                let code = text.split("#[test]").next().unwrap().split("mod tests").next().unwrap();
                files.push((path.display().to_string(), code.into()));
            }
        }
    }
    files
}

#[test]
fn a_layer_imports_only_what_it_may() {
    let import = regex::Regex::new(r"crate::(\w+|\{[^;]*)").unwrap();
    for (place, (layer, allowed)) in LAYERS.iter().enumerate() {
        let allowed: Vec<&str> = allowed.split_whitespace().collect();
        let is_earlier = |name: &&str| LAYERS[..place].iter().any(|(earlier, _)| earlier == name);
        assert!(allowed.iter().all(is_earlier), "{layer} may import a later layer");
        for (path, code) in files_of(layer) {
            for found in import.captures_iter(&code) {
                for name in found[1].split(['{', '}', ',', ' ']).filter(|name| !name.is_empty()) {
                    assert!(name == *layer || allowed.contains(&name), "{path} imports {name}");
                }
            }
        }
    }
}

#[test]
fn every_folder_is_a_layer() {
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("src").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let is_known =
            path.ends_with("testing") || LAYERS.iter().any(|(layer, _)| path.ends_with(layer));
        assert!(is_known || !path.is_dir(), "{path:?}");
    }
}

#[test]
fn the_core_reads_no_file_and_starts_no_thread() {
    let impure = regex::Regex::new(
        r"std::(fs|thread|env|process|net)|rayon|Timestamp::now|TimeZone::system",
    )
    .unwrap();
    for (path, code) in PURE.into_iter().flat_map(files_of) {
        assert_eq!(impure.find(&code).map(|found| found.as_str()), None, "{path}");
    }
}

#[test]
fn no_static_is_mutable() {
    let mutable = regex::Regex::new(
        r"static mut|thread_local|static \w+: [^=]*(Mutex|RwLock|Atomic|Cell|OnceLock)",
    )
    .unwrap();
    for (path, code) in LAYERS.iter().flat_map(|(layer, _)| files_of(layer)) {
        assert_eq!(mutable.find(&code).map(|found| found.as_str()), None, "{path}");
    }
}
