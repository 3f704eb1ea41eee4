//! The project's tasks: the command line over the examples, and the tools that maintain the project.

mod bench;
mod docs;
mod examples;
mod felix;
mod lab;
mod package;
mod upstream;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

/// The top of the checkout.
fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask)
}

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let task = match arguments.first().and_then(|first| first.to_str()) {
        Some("bench") => bench::run,
        Some("docs") => docs::run,
        Some("felix") => felix::run,
        Some("import") => return calico_dsl::cli::__import("cargo xtask import", &arguments[1..]),
        Some("lab") => lab::run,
        Some("package") => package::run,
        Some("upstream") => upstream::run,
        _ => return examples::run(&arguments),
    };
    match task(&arguments[1..]) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
