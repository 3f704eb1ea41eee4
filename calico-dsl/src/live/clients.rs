//! Runs the user's kubectl, calicoctl and curl.

use std::process::{Command, Output};

use super::contents::Contents;
use super::file;
use super::problem::COMMAND;
use crate::rule::Diagnostic;

/// One command that only reads.
pub(crate) struct Call(Vec<String>);

impl Call {
    /// Without a `context`, kubectl takes its current one.
    pub(super) fn kubectl<'w>(context: Option<&str>, words: impl IntoIterator<Item = &'w str>) -> Self {
        let start = ["kubectl".to_owned()].into_iter().chain(context.map(|name| format!("--context={name}")));
        Self(start.chain(words.into_iter().map(str::to_owned)).collect())
    }

    pub(super) fn calicoctl<'w>(words: impl IntoIterator<Item = &'w str>) -> Self {
        Self(["calicoctl"].into_iter().chain(words).chain(["--allow-version-mismatch"]).map(str::to_owned).collect())
    }

    pub(crate) fn curl(url: &str) -> Self {
        Self(
            ["curl", "--fail", "--silent", "--show-error", "--location", "--proto", "=https", url]
                .map(str::to_owned)
                .into(),
        )
    }

    fn failed(&self, why: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(&COMMAND, format_args!("`{}`: {why}", self.0.join(" ")))
    }

    /// Fails only if the program cannot be started.
    pub(super) fn attempt(&self) -> Result<Output, Diagnostic> {
        Command::new(&self.0[0]).args(&self.0[1..]).output().map_err(|cause| self.failed(&cause).caused_by(cause))
    }

    /// What it prints, if it succeeds.
    pub(crate) fn text(&self) -> Result<String, Diagnostic> {
        let Output { status, stdout, stderr } = self.attempt()?;
        if status.success() {
            return String::from_utf8(stdout).map_err(|cause| self.failed(cause));
        }
        // The last line has the cause. Those before it are warnings and retries.
        let said = String::from_utf8_lossy(&stderr);
        Err(self.failed(said.trim().lines().last().map_or_else(|| status.to_string(), str::to_owned)))
    }

    /// The objects that it prints.
    pub(super) fn objects(&self) -> Result<Contents, Diagnostic> {
        let mut contents = Contents::default();
        file::read_text(&mut contents, &self.0.join(" "), &self.text()?)?;
        Ok(contents)
    }
}
