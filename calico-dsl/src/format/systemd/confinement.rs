//! Typed setters for whom a service runs as, how much it may use, and what it may touch.

use std::collections::BTreeSet;
use std::num::{NonZeroU32, NonZeroU64};
use std::time::Duration;

use super::grammar::is_off;
use super::{Section, ServiceUnit, write};
use crate::value::{Account, LinuxCapability};

/// How much of the file system a service cannot write to.
///
/// ```
/// use calico_dsl::format::systemd::{ProtectSystem, ServiceUnit};
///
/// let unit = ServiceUnit::new(calico_dsl::unit!("web.service")).with_protect_system(ProtectSystem::Strict);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ProtectSystem {
    /// `/usr` and the boot loader's directories.
    Yes,
    /// Those and `/etc`.
    Full,
    /// All but `/dev`, `/proc` and `/sys`.
    Strict,
}

/// What a service sees of `/home`, `/root` and `/run/user`.
///
/// ```
/// use calico_dsl::format::systemd::{ProtectHome, ServiceUnit};
///
/// let unit = ServiceUnit::new(calico_dsl::unit!("web.service")).with_protect_home(ProtectHome::ReadOnly);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ProtectHome {
    /// Nothing.
    Yes,
    /// All, without writing to it.
    ReadOnly,
    /// Empty directories.
    Tmpfs,
}

fn yes_or_no(is_on: bool) -> &'static str {
    if is_on { "yes" } else { "no" }
}

/// In the unit of a container these act on the runtime's client. The container has setters of its own.
///
/// ```
/// use std::num::NonZeroU64;
///
/// use calico_dsl::format::Command;
/// use calico_dsl::format::systemd::{Phase, ServiceUnit};
/// use calico_dsl::{account, capability, path, unit};
///
/// let unit = ServiceUnit::new(unit!("haproxy.service"))
///     .with_command(Phase::Start, Command::new(path!("/usr/sbin/haproxy")))
///     .with_user(account!("haproxy"))
///     .with_capabilities([capability!("NET_BIND_SERVICE")])
///     .with_memory_limit(NonZeroU64::new(1 << 30).unwrap());
/// assert!(unit.render()?.contains("AmbientCapabilities=CAP_NET_BIND_SERVICE\nMemoryMax=1G\n"));
/// # Ok::<(), calico_dsl::Error>(())
/// ```
impl ServiceUnit {
    /// Sets a key of `[Service]`, in place of any earlier value.
    fn set(mut self, key: &str, value: impl ToString) -> Self {
        self.settings.retain(|(_, known, _)| known != key);
        self.with_setting(Section::Service, key, value.to_string())
    }

    /// `User=`. The host must have the user.
    #[must_use]
    pub fn with_user(self, user: Account) -> Self {
        self.set("User", user)
    }

    /// `Group=`. The host must have the group.
    #[must_use]
    pub fn with_group(self, group: Account) -> Self {
        self.set("Group", group)
    }

    /// `User=` and `Group=` as numbers. systemd starts nothing unless the host has accounts with these numbers.
    #[must_use]
    pub fn with_user_ids(self, user: u32, group: u32) -> Self {
        self.set("User", user).set("Group", group)
    }

    /// The accounts that the host must have, each after the database of `getent` that lists it.
    pub(crate) fn accounts(&self) -> impl Iterator<Item = (&'static str, String)> {
        let value = |key: &str| self.settings.iter().rfind(|(_, known, _)| known == key).map(|(.., value)| value);
        let is_static = value("DynamicUser").is_none_or(|switch| switch.is_empty() || is_off(switch));
        [("passwd", "User"), ("group", "Group")].into_iter().filter_map(move |(database, key)| {
            Some((database, value(key).filter(|name| is_static && !name.is_empty())?.clone()))
        })
    }

    /// `DynamicUser=`: whether systemd makes a user up for as long as the service runs.
    #[must_use]
    pub fn with_dynamic_user(self, is_on: bool) -> Self {
        self.set("DynamicUser", yes_or_no(is_on))
    }

    /// Gives the service these capabilities, and those of an earlier call, and no others, whichever user it runs as.
    #[must_use]
    pub fn with_capabilities(self, capabilities: impl IntoIterator<Item = LinuxCapability>) -> Self {
        let earlier = self.settings.iter().filter(|(_, key, _)| key == "AmbientCapabilities");
        let mut all: BTreeSet<LinuxCapability> =
            earlier.flat_map(|(.., names)| names.split(' ')).filter_map(|name| name.parse().ok()).collect();
        all.extend(capabilities);
        let names = all.iter().map(|name| format!("CAP_{name}")).collect::<Vec<_>>().join(" ");
        self.set("CapabilityBoundingSet", &names).set("AmbientCapabilities", names)
    }

    /// `MemoryMax=`, in bytes.
    #[must_use]
    pub fn with_memory_limit(self, bytes: NonZeroU64) -> Self {
        let power = (bytes.trailing_zeros() / 10).min(4);
        self.set("MemoryMax", format!("{}{}", bytes.get() >> (10 * power), ["", "K", "M", "G", "T"][power as usize]))
    }

    /// `CPUQuota=`, in hundredths of one CPU.
    #[must_use]
    pub fn with_cpu_limit(self, percent: NonZeroU32) -> Self {
        self.set("CPUQuota", format!("{percent}%"))
    }

    /// `TasksMax=`: the most processes and threads.
    #[must_use]
    pub fn with_task_limit(self, tasks: NonZeroU32) -> Self {
        self.set("TasksMax", tasks)
    }

    /// `TimeoutStopSec=`. Zero switches the timeout off.
    #[must_use]
    pub fn with_stop_timeout(self, timeout: Duration) -> Self {
        self.set("TimeoutStopSec", write::span(timeout))
    }

    /// `ProtectSystem=`.
    #[must_use]
    pub fn with_protect_system(self, level: ProtectSystem) -> Self {
        let word = match level {
            ProtectSystem::Yes => "yes",
            ProtectSystem::Full => "full",
            ProtectSystem::Strict => "strict",
        };
        self.set("ProtectSystem", word)
    }

    /// `ProtectHome=`.
    #[must_use]
    pub fn with_protect_home(self, level: ProtectHome) -> Self {
        let word = match level {
            ProtectHome::Yes => "yes",
            ProtectHome::ReadOnly => "read-only",
            ProtectHome::Tmpfs => "tmpfs",
        };
        self.set("ProtectHome", word)
    }

    /// `NoNewPrivileges=`: whether a setuid program gives the service no further rights.
    #[must_use]
    pub fn with_no_new_privileges(self, is_on: bool) -> Self {
        self.set("NoNewPrivileges", yes_or_no(is_on))
    }

    /// `PrivateTmp=`: whether the service has a `/tmp` and a `/var/tmp` of its own.
    #[must_use]
    pub fn with_private_tmp(self, is_on: bool) -> Self {
        self.set("PrivateTmp", yes_or_no(is_on))
    }

    /// `PrivateDevices=`: whether the service sees no physical device.
    #[must_use]
    pub fn with_private_devices(self, is_on: bool) -> Self {
        self.set("PrivateDevices", yes_or_no(is_on))
    }
}
