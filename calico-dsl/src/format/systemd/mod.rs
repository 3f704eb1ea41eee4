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

mod confinement;
mod directive;
mod environment;
mod grammar;
mod quote;
mod unit;
mod write;

pub use confinement::{ProtectHome, ProtectSystem};
pub use environment::EnvironmentFile;
pub use unit::{DropIn, Phase, Relation, Restart, Section, ServiceType, ServiceUnit};

/// Where an administrator's units are.
pub(crate) const UNIT_DIRECTORY: crate::value::AbsolutePath = crate::path!("/etc/systemd/system");

crate::rule::rules! {
    NOT_A_SERVICE = error(
        "unit-not-a-service",
        "a `ServiceUnit` has the name of another kind of unit",
        "end the name in `.service`, or add the other unit as a `File`",
        "systemd.unit(5): a unit's suffix decides which sections it reads",
    );
    NO_START = error(
        "unit-without-start",
        "a service has no start command",
        "add one with `with_command(Phase::Start, ..)`, or amend another's unit with `into_drop_in`",
        "systemd.service(5), `ExecStart=`",
    );
    SEVERAL_STARTS = error(
        "unit-with-several-starts",
        "a service has several start commands, which only a oneshot service may",
        "run the earlier ones in `Phase::StartPre`, or call `with_type(ServiceType::Oneshot)`",
        "systemd.service(5), `ExecStart=`",
    );
    ONESHOT_RESTARTS = error(
        "unit-oneshot-restarts",
        "a oneshot service cannot always restart",
        "use `Restart::OnFailure`, or another `ServiceType`",
        "systemd.service(5), `Restart=`",
    );
    BAD_DIRECTIVE = error(
        "unit-directive",
        "systemd would ignore this setting",
        "correct the key, its section or its value in `with_setting`, or use a typed setter of `ServiceUnit`",
        "systemd.directives(7); `systemd-analyze verify` reports the same",
    );
    UNKNOWN_DIRECTIVE = refusal(
        "unit-directive-unknown",
        "systemd up to 257 has no such directive, and would ignore it",
        "correct the key in `with_setting`, or start a key of your own with `X-`",
        "systemd.directives(7)",
    );
}
