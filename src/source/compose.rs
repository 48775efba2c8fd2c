//! Under Compose the records are in named volumes, which only a container can reach.

use super::document::parse_yaml;
use super::file::{self, CONFIG_LIMIT};
use crate::model::items;
use crate::text::{Text, shown, tr};
use serde_json::Value;
use std::path::Path;

/// In the order that Docker tries them.
const NAMES: [&str; 4] =
    ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];
const RECORD_FOLDERS: [&str; 2] = ["/.zhin", "/data"];

/// The command that exports the records, if the workspace's Compose file keeps them in volumes.
pub fn way_to_volumes(root: &Path) -> Option<Text> {
    let (name, bytes) = NAMES
        .into_iter()
        .find_map(|name| Some((name, file::read(&root.join(name), CONFIG_LIMIT).ok()??)))?;
    let document = parse_yaml(file::decode(&bytes).trim_start_matches('\u{feff}')).ok()?;
    let services = document.value["services"].as_object()?;
    // A database beside the bot has a `data` volume too, but is not built from this folder.
    let mut by_likelihood = Vec::from_iter(services);
    by_likelihood
        .sort_by_key(|(name, service)| (service.get("build").is_none(), !name.contains("zhin")));
    let (service, folder) = RECORD_FOLDERS.into_iter().find_map(|records| {
        by_likelihood.iter().find_map(|(name, service)| {
            let mut targets = items(&service["volumes"]).iter().filter_map(target_of_named);
            let folder =
                targets.find_map(|target| target.trim_end_matches('/').strip_suffix(records))?;
            let is_stock_server = service.get("build").is_none()
                && (folder.is_empty() || folder.starts_with("/var/lib/"));
            (!is_stock_server).then_some((name, if folder.is_empty() { "/" } else { folder }))
        })
    })?;
    Some(tr!(
        "{name} keeps them in volumes. With the Linux binary in this folder, make an export for --from: docker compose run --rm --no-deps -T -v \"$PWD/zhin-inspect:/zhin-inspect:ro\" --entrypoint /zhin-inspect {service} export --cwd {folder} --days 7 -o - > week.zip",
        "{name} 把它们存放在卷中。把 Linux 版程序放到本目录，导出后用 --from 打开：docker compose run --rm --no-deps -T -v \"$PWD/zhin-inspect:/zhin-inspect:ro\" --entrypoint /zhin-inspect {service} export --cwd {folder} --days 7 -o - > week.zip",
        name = Text::own(name),
        service = shown(&*shell_words::quote(service)),
        folder = shown(&*shell_words::quote(folder))
    ))
}

/// Where a named volume is mounted. A folder of the host starts like a path.
fn target_of_named(mount: &Value) -> Option<&str> {
    let (source, target) = match mount.as_str() {
        Some(short) => {
            short.split_once(':').map(|(source, rest)| (source, rest.split(':').next()))?
        }
        None => (mount["source"].as_str()?, mount["target"].as_str()),
    };
    target.filter(|_| !source.starts_with(['.', '/', '~', '$']))
}
