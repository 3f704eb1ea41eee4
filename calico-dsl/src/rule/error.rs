//! The crate's one error type: everything that was found, at once.

use std::fmt;

use super::{Diagnostic, Rule, rules};
use crate::value::ParseError;

rules! {
    OTHER = error(
        "program-error",
        "the program that declares the cluster failed",
        "correct the program or its input",
        "`Error::other`",
    );
    BAD_VALUE = error(
        "bad-value",
        "a value does not fit its grammar",
        "correct the value",
        "The grammar of each type in `calico_dsl::value`",
    );
}

/// One or more errors, with the warnings that were found beside them.
///
/// `Debug` prints the same text as `Display`, so that `main` can return it.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Vec<Diagnostic>);

impl Error {
    pub(crate) fn new(rule: &'static Rule, detail: impl fmt::Display) -> Self {
        Diagnostic::new(rule, detail).into()
    }

    /// An error of your own program, so that a function which builds a cluster can use `map_err(Error::other)?`.
    pub fn other(cause: impl fmt::Display) -> Self {
        Self::new(&OTHER, cause)
    }

    /// Fails if any of the findings is an error, and otherwise hands them back.
    pub(crate) fn check(findings: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, Self> {
        if findings.iter().any(Diagnostic::is_error) { Err(Self(findings)) } else { Ok(findings) }
    }

    /// All that was found, in a fixed order.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0
    }

    pub(crate) fn into_diagnostics(self) -> Vec<Diagnostic> {
        self.0
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl From<ParseError> for Error {
    fn from(error: ParseError) -> Self {
        Self::new(&BAD_VALUE, error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, diagnostic) in self.0.iter().enumerate() {
            write!(f, "{}{diagnostic}", if at == 0 { "" } else { "\n\n" })?;
        }
        Ok(())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
