//! The capabilities into which Linux divides root's rights.

use std::borrow::Cow;

use super::ParseError;
use super::scan::{self, ensure};
use super::text::text_value;

/// A capability of Linux, by its name in capabilities(7), with or without `CAP_`.
///
/// ```
/// use calico_dsl::capability;
///
/// assert_eq!(capability!("CAP_NET_ADMIN"), capability!("NET_ADMIN"));
/// assert!("NET_ADMN".parse::<calico_dsl::value::LinuxCapability>().is_err());
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LinuxCapability(Cow<'static, str>);

text_value!(LinuxCapability, parse);

/// In the order of their numbers.
#[rustfmt::skip]
const ALL: &[&str] = &[
    "CHOWN", "DAC_OVERRIDE", "DAC_READ_SEARCH", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID", "SETPCAP",
    "LINUX_IMMUTABLE", "NET_BIND_SERVICE", "NET_BROADCAST", "NET_ADMIN", "NET_RAW", "IPC_LOCK", "IPC_OWNER",
    "SYS_MODULE", "SYS_RAWIO", "SYS_CHROOT", "SYS_PTRACE", "SYS_PACCT", "SYS_ADMIN", "SYS_BOOT", "SYS_NICE",
    "SYS_RESOURCE", "SYS_TIME", "SYS_TTY_CONFIG", "MKNOD", "LEASE", "AUDIT_WRITE", "AUDIT_CONTROL", "SETFCAP",
    "MAC_OVERRIDE", "MAC_ADMIN", "SYSLOG", "WAKE_ALARM", "BLOCK_SUSPEND", "AUDIT_READ", "PERFMON", "BPF",
    "CHECKPOINT_RESTORE",
];

const fn parse(text: &str) -> Result<&str, ParseError> {
    let name = if let Some(name) = scan::strip(text, "CAP_") { name } else { text };
    ensure!(
        scan::one_of(name, ALL),
        "Linux has no such capability; write a name from capabilities(7) in capitals, such as `NET_ADMIN`"
    );
    Ok(name)
}
