//! Shell scripts that units call. Their text is fixed, and all that varies reaches them as an argument.

use super::Command;
use crate::path;
use crate::value::AbsolutePath;

/// A script that must be on the host of a unit that calls it. A plan writes it there.
///
/// ```
/// use calico_dsl::format::container::{Container, Launcher};
/// use calico_dsl::{image, name};
///
/// let unit = Launcher::ctr().service(&Container::new(name!("cache"), image!("redis:8")))?;
/// assert!(unit.scripts().any(|script| script.path().as_str() == "/etc/calico-dsl/runc.sh"));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Script {
    path: AbsolutePath,
    text: &'static str,
}

impl Script {
    pub(crate) const DIRECTORY: AbsolutePath = path!("/etc/calico-dsl");

    pub(crate) const fn new(path: AbsolutePath, text: &'static str) -> Self {
        Self { path, text }
    }

    /// Where the script must be, as a program that root can run.
    pub fn path(&self) -> &AbsolutePath {
        &self.path
    }

    /// The text of the file.
    pub fn text(&self) -> &'static str {
        self.text
    }

    /// The command that runs it, with no arguments yet.
    pub(crate) fn command(self) -> Command {
        Command::new(path!("/bin/sh")).with_argument(self.path.as_str()).needing(self)
    }
}

/// The [`Script`] of that name in the folder `scripts` beside the calling file.
macro_rules! script {
    ($name:literal) => {
        $crate::format::Script::new(
            $crate::path!(concat!("/etc/calico-dsl/", $name)),
            include_str!(concat!("scripts/", $name)),
        )
    };
}

pub(crate) use script;
