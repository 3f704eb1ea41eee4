//! systemd service units, drop-ins and environment files.
//!
//! ```
//! use calico_dsl::format::systemd::{Phase, ServiceUnit};
//! use calico_dsl::format::{Argument, Command};
//! use calico_dsl::{path, unit, var};
//!
//! let echo = Command::new(path!("/bin/echo")).with_argument("100% $text").with_argument(Argument::value(var!("HOME")));
//! let unit = ServiceUnit::new(unit!("hello.service")).with_command(Phase::Start, echo);
//! assert_eq!(unit.render()?, "[Service]\nExecStart=/bin/echo \"100%% $$text\" \"${HOME}\"\n");
//! # Ok::<(), calico_dsl::Error>(())
//! ```

mod environment;
mod quote;
mod unit;
mod write;

pub use environment::EnvironmentFile;
pub use unit::{DropIn, Phase, Relation, Restart, Section, ServiceType, ServiceUnit};

/// Where an administrator's units are.
pub(crate) const UNIT_DIRECTORY: crate::value::AbsolutePath = crate::path!("/etc/systemd/system");
