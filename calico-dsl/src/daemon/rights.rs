//! Finds a daemon that would not get the rights that it asks for, or lacks those that it needs.

use super::declaration::Form;
use super::description::Description;
use crate::capability;
use crate::rule::{Diagnostic, Error, rules};

rules! {
    CAPABILITIES_LOST = refusal(
        "daemon-capabilities-lost",
        "in a container, a user other than root loses its capabilities unless the program's file has them too",
        "remove `user`, since `capabilities` leaves root only those that it lists",
        "capabilities(7); ctr, Docker and the kubelet set no ambient capabilities",
    );
    LOW_PORT = refusal(
        "daemon-low-port",
        "a port below 1024 of the host needs the capability `NET_BIND_SERVICE`, which the daemon lacks",
        "choose a higher port, or add `NET_BIND_SERVICE` to `capabilities` and in a container remove `user`",
        "ip(7), unless the host lowers `net.ipv4.ip_unprivileged_port_start`",
    );
    CANNOT_WRITE = refusal(
        "daemon-cannot-write",
        "what is created for this writable mount would belong to root, and the daemon runs as another user",
        "add `read_only`, or remove `user`; a unit or a `StaticPod` creates a directory for its user",
        "The kubelet creates a missing host path for root",
    );
}

impl Description {
    /// Fails if a field's value could not be used, or if the daemon lacks a right in that form.
    pub(super) fn check_as(&self, form: Form) -> Result<(), Error> {
        self.check()?;
        let (is_other_user, capabilities) = (self.declaration.other_user().is_some(), self.capabilities());
        let can_bind =
            capabilities.as_ref().map_or(!is_other_user, |all| all.contains(&capability!("NET_BIND_SERVICE")));
        let mut findings = Vec::new();
        if let Some(first) = capabilities.iter().flatten().next().filter(|_| is_other_user && self.image.is_some()) {
            findings.push(Diagnostic::new(&CAPABILITIES_LOST, format_args!("`{first}`")));
        }
        let low = self.ports.iter().filter(|port| port.number < 1024 && self.is_on_host_network() && !can_bind);
        findings.extend(low.map(|port| Diagnostic::new(&LOW_PORT, port)));
        let written = self.mounts.iter().filter(|mount| is_other_user && !mount.read_only);
        let roots = written.filter(|mount| form == Form::DaemonSet || mount.is_file);
        findings.extend(roots.map(|mount| Diagnostic::new(&CANNOT_WRITE, format_args!("`{}`", mount.source))));
        Error::check(findings).map(drop)
    }
}
