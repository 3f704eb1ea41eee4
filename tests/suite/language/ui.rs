//! Every file in `tests/ui` fails to compile, with one error that says what to write instead.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The compiler that the `.stderr` files come from. Others word and lay out their part differently.
const RECORDED_WITH: &str = "rustc 1.95.";

fn cases() -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("ui")).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

fn errors(case: &Path) -> Vec<String> {
    let recorded = fs::read_to_string(case.with_extension("stderr")).unwrap();
    recorded.lines().filter(|line| line.starts_with("error")).map(str::to_owned).collect()
}

#[test]
fn invalid_programs_do_not_compile() {
    let version = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into())).arg("--version").output().unwrap();
    if version.stdout.starts_with(RECORDED_WITH.as_bytes()) && std::env::var_os("UI_MESSAGES_ONLY").is_none() {
        trybuild::TestCases::new().compile_fail("ui/*.rs");
    } else {
        each_fails_with_our_message();
    }
}

#[test]
fn each_case_says_why_it_is_invalid_and_has_one_error() {
    for case in cases() {
        assert!(fs::read_to_string(&case).unwrap().starts_with("//! "), "{}", case.display());
        assert_eq!(errors(&case).len(), 1, "{}", case.display());
    }
}

fn each_fails_with_our_message() {
    let (tests, scratch) = (Path::new(env!("CARGO_MANIFEST_DIR")), Path::new(env!("CARGO_TARGET_TMPDIR")).join("ui"));
    let mut manifest = format!(
        "[workspace]\n[package]\nname = \"ui\"\nedition = \"2024\"\n[dependencies]\ncalico-dsl.path = {:?}\ncalico-dsl-extension.path = {:?}\n",
        tests.join("../calico-dsl"),
        tests.join("extension"),
    );
    for case in cases() {
        manifest += &format!("[[bin]]\nname = {:?}\npath = {case:?}\n", case.file_stem().unwrap());
    }
    fs::create_dir_all(&scratch).unwrap();
    fs::write(scratch.join("Cargo.toml"), manifest).unwrap();
    fs::copy(tests.join("../Cargo.lock"), scratch.join("Cargo.lock")).unwrap();
    let arguments = ["check", "--offline", "--bins", "--keep-going", "--message-format=json", "--target-dir=target"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(&scratch).output().unwrap();
    let messages: Vec<serde_json::Value> =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect();
    for case in cases() {
        let name = case.file_stem().unwrap().to_str().unwrap();
        let found =
            messages.iter().filter(|each| each["target"]["name"] == name && each["message"]["level"] == "error");
        let found: String = found.map(|each| each["message"]["rendered"].as_str().unwrap()).collect();
        let recorded = errors(&case).remove(0);
        let (header, message) = recorded.split_once(": ").unwrap();
        // Of an error that is wholly the compiler's, such as a missing method, only the code is stable.
        let is_ours = ["error", "error[E0080]", "error[E0277]"].contains(&header);
        let expected = if is_ours { message.trim_start_matches("evaluation panicked: ") } else { header };
        assert!(found.contains(expected), "{name} should fail with {expected:?}:\n{found}");
    }
}
