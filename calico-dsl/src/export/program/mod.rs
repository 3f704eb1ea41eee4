//! The Python package `rollout`, as the single file in which it travels to an engine and to hosts.

use serde_json::json;

use super::{credentials, host, look};

/// Each module's name and source.
macro_rules! modules {
    ($($name:ident)*) => { &[$((stringify!($name), include_str!(concat!("rollout/", stringify!($name), ".py")))),*] };
}

const MODULES: &[(&str, &str)] = modules!(
    __init__ agent applier backup bird cluster compare conductor drive dry_run elsewhere fields guards health jobs
    kinds lease leftovers observed packets plan process reconcile record retire routes secret site snapshot
    steps store systemd tigera tunnel undo watch workloads writer
);

const SCRIPTS: [(&str, &str); 3] =
    [("copy-from-image.sh", host::COPY_FROM_IMAGE), ("credentials.sh", credentials::SCRIPT), ("look.sh", look::SCRIPT)];

/// The package, and then the lines that an engine runs.
pub(super) fn with(main: &str) -> String {
    let modules = MODULES.iter().map(|(name, source)| format!("FILES[\"{name}.py\"] = r'''{source}'''\n"));
    let scripts = SCRIPTS.iter().map(|(name, text)| format!("FILES[\"{name}\"] = {}\n", json!(text)));
    format!("{}\n\n{}\ninstall()\n\n{main}", include_str!("launcher.py"), String::from_iter(modules.chain(scripts)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_package_has_all_its_modules_and_nothing_that_ends_their_quotes() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/export/program/rollout");
        let names = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        assert_eq!(names.filter(|name| name.ends_with(".py")).count(), MODULES.len());
        assert!(MODULES.iter().all(|(_, source)| !source.contains("'''")) && with("").is_ascii());
    }
}
