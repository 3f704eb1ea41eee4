//! Files that `EnvironmentFile=` reads.

use super::quote;
use crate::format::{INEXPRESSIBLE, SETTING_CLASH, repeated};
use crate::rule::Error;
use crate::value::Variable;

/// `NAME=value` lines, which systemd and a POSIX shell read alike.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EnvironmentFile(Vec<(Variable, String)>);

impl EnvironmentFile {
    /// An empty file.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a variable, which [`Argument::value`](crate::format::Argument::value) passes on as it is.
    #[must_use]
    pub fn with_env(mut self, variable: Variable, value: impl Into<String>) -> Self {
        self.0.push((variable, value.into()));
        self
    }

    /// Adds a variable that [`Argument::words`](crate::format::Argument::words) splits into exactly these words.
    #[must_use]
    pub fn with_words(self, variable: Variable, words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let quoted = |word: &str| if quote::is_bare(word) { word.to_owned() } else { quote::backslashed(word, "\\\"") };
        let words: Vec<_> = words.into_iter().map(|word| quoted(word.as_ref())).collect();
        self.with_env(variable, words.join(" "))
    }

    /// The variables, in order.
    pub fn env(&self) -> impl Iterator<Item = (&Variable, &str)> {
        self.0.iter().map(|(variable, value)| (variable, value.as_str()))
    }

    /// The text of the file.
    ///
    /// # Errors
    ///
    /// Fails if a variable is given twice, or if a value holds a NUL or a Unicode noncharacter, or is longer than 128
    /// KiB.
    pub fn render(&self) -> Result<String, Error> {
        if let Some((variable, _)) = repeated(&self.0, |(variable, _)| variable) {
            return Err(Error::new(&SETTING_CLASH, format_args!("`{variable}` in an environment file")));
        }
        let line = |(variable, value): (&Variable, &str)| match quote::check_variable(value) {
            Err(why) => Err(Error::new(&INEXPRESSIBLE, format_args!("the value of `{variable}` {why}"))),
            Ok(()) if quote::is_bare(value) => Ok(format!("{variable}={value}\n")),
            Ok(()) => Ok(format!("{variable}={}\n", quote::backslashed(value, "\\\"$`"))),
        };
        self.env().map(line).collect()
    }
}
