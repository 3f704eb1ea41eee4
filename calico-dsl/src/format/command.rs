//! A program and its arguments. No shell is involved, so text is always text.

use super::Script;
use crate::value::{AbsolutePath, Variable};

/// A program to run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Command {
    program: AbsolutePath,
    arguments: Vec<Argument>,
    may_fail: bool,
    /// Whether a unit runs it as root, whatever the service's own user and limits.
    pub(super) is_privileged: bool,
    script: Option<Script>,
}

impl Command {
    /// The program, with no arguments yet.
    pub fn new(program: AbsolutePath) -> Self {
        Self { program, arguments: Vec::new(), may_fail: false, is_privileged: false, script: None }
    }

    /// Adds an argument.
    #[must_use]
    pub fn with_argument(self, argument: impl Into<Argument>) -> Self {
        self.with_arguments([argument])
    }

    /// Adds several arguments.
    #[must_use]
    pub fn with_arguments(mut self, arguments: impl IntoIterator<Item = impl Into<Argument>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Lets whatever runs the command go on if it fails.
    #[must_use]
    pub fn ignoring_failure(self) -> Self {
        Self { may_fail: true, ..self }
    }

    pub(crate) fn privileged(self) -> Self {
        Self { is_privileged: true, ..self }
    }

    /// Notes a script that the command runs, or names to its program.
    pub(crate) fn needing(self, script: Script) -> Self {
        Self { script: Some(script), ..self }
    }

    pub(crate) fn script(&self) -> Option<&Script> {
        self.script.as_ref()
    }

    /// The program.
    pub fn program(&self) -> &AbsolutePath {
        &self.program
    }

    /// The arguments, without the program.
    pub fn arguments(&self) -> &[Argument] {
        &self.arguments
    }

    /// Whether a failure is ignored.
    pub fn ignores_failure(&self) -> bool {
        self.may_fail
    }

    /// The program and its arguments as the process gets them, or `None` if one refers to a variable.
    pub fn argv(&self) -> Option<Vec<&str>> {
        std::iter::once(Some(self.program.as_str())).chain(self.arguments.iter().map(Argument::as_text)).collect()
    }
}

/// Text, references to environment variables, or both.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Argument(Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Piece {
    Text(String),
    Value(Variable),
    /// Only ever the whole of an argument.
    Words(Variable),
}

impl Argument {
    /// `$VAR`: the variable's value, split into as many arguments as it has words.
    pub fn words(variable: Variable) -> Self {
        Self(vec![Piece::Words(variable)])
    }

    /// `${VAR}`: the variable's value as one argument.
    pub fn value(variable: Variable) -> Self {
        Self(vec![Piece::Value(variable)])
    }

    /// One argument made of several, such as `--ip=` and `${IP}`. Variables in it are not split.
    pub fn concat(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut pieces = Vec::new();
        for piece in parts.into_iter().flat_map(|part| part.0) {
            match (pieces.last_mut(), piece) {
                (Some(Piece::Text(last)), Piece::Text(text)) => last.push_str(&text),
                (_, Piece::Words(variable)) => pieces.push(Piece::Value(variable)),
                (_, piece) => pieces.push(piece),
            }
        }
        Self(pieces)
    }

    /// The text, unless the argument refers to a variable.
    pub fn as_text(&self) -> Option<&str> {
        match self.0.as_slice() {
            [] => Some(""),
            [Piece::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// The variables that it refers to.
    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Text(_) => None,
            Piece::Value(variable) | Piece::Words(variable) => Some(variable),
        })
    }

    pub(crate) fn pieces(&self) -> &[Piece] {
        &self.0
    }
}

impl From<String> for Argument {
    fn from(text: String) -> Self {
        Self(vec![Piece::Text(text)])
    }
}

impl From<&str> for Argument {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}
