//! What the attributes of a daemon say, as constant data, and what it therefore needs from its role or cluster.

use crate::rule::{Capability, Clause, rules};
use crate::runtime::{CTR, HOST_SERVICES, PODS};

rules! {
    TWICE = error(
        "daemon-twice",
        "two daemons have one name",
        "keep one, or give the other struct another `name`",
        "The name is that of the unit, the container and the pod",
    );
    NO_RUNTIME = error(
        "daemon-needs-runtime",
        "a daemon with an `image` needs a container runtime",
        "add a field of type `Containerd`, `Docker` or `Podman` to the role",
        "CRI-O has no command that runs a container outside a pod",
    );
    NO_POD_RUNTIME = error(
        "static-pod-needs-runtime",
        "a static pod needs a runtime for the kubelet",
        "add a field of type `Containerd`, `CriO` or `Docker` to the role",
        "Podman does not speak CRI",
    );
    NO_IMAGE = error(
        "pod-needs-image",
        "a pod cannot run a daemon that has no image",
        "add `image` to the daemon's attribute, or make the daemon itself a field of a role",
        "A pod's container is made from an image",
    );
    NO_PROGRAM = error(
        "daemon-needs-program",
        "ctr passes arguments only to a program that is named",
        "add the image's entry point to the daemon's attribute, as `program = \"/bin/name\"`",
        "`ctr run` takes what follows the container's name for the whole command",
    );
    UNMET = error(
        "daemon-need-unmet",
        "nothing provides what the daemon needs",
        "add the component that provides it, or take it out of the daemon's `needs`",
        "The daemon's own attribute",
    );
}

/// The attribute of a daemon's struct. Each field is named after its key.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Declaration {
    /// The struct's name.
    pub owner: &'static str,
    pub name: &'static str,
    pub image: Option<&'static str>,
    pub program: Option<&'static str>,
    pub arguments: &'static [&'static str],
    pub host_network: bool,
    pub host_pid: bool,
    pub privileged: bool,
    pub read_only_root: bool,
    /// `user` as a number.
    pub user: Option<u32>,
    /// `user` as a name.
    pub account: Option<&'static str>,
    pub group: Option<u32>,
    pub capabilities: Option<&'static [&'static str]>,
    pub tcp: &'static [u16],
    pub udp: &'static [u16],
    pub after: &'static [&'static str],
    /// One for each field.
    pub slots: &'static [Slot],
}

/// The attribute of a daemon's field.
#[derive(Debug)]
pub struct Slot {
    /// `Struct.field`.
    pub name: &'static str,
    /// What the field holds.
    pub kind: Kind,
    /// How the program is told.
    pub delivery: Delivery,
}

/// What a field holds.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// A value, or only ports.
    Value,
    /// A path of the host.
    #[allow(missing_docs)]
    Mount { target: &'static str, read_only: bool, is_file: bool },
    /// The contents of the file at this path.
    File(&'static str),
    /// The daemon's image.
    Image,
    /// Where the daemon's program comes from.
    Source,
}

/// How a program is told of a field's value, or of the path at which it finds the field's mount or file.
#[derive(Clone, Copy, Debug)]
pub enum Delivery {
    /// It is not.
    Nothing,
    /// After a flag.
    #[allow(missing_docs)]
    Flag { name: &'static str, is_separate: bool },
    /// In this variable.
    Variable(&'static str),
    /// As an argument by itself.
    Argument,
}

/// What runs a daemon.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// systemd.
    Unit,
    /// The kubelet, from a file.
    StaticPod,
    /// The kubelet, for a DaemonSet.
    DaemonSet,
}

/// Stands where a daemon has nothing to say, since each has the same number of clauses.
const NOTHING: Clause = Clause::provides(Capability::role("calico-dsl/daemon"));

/// The clause of one entry of `needs`.
pub const fn needs(capability: Capability) -> Clause {
    Clause::needs(capability, &UNMET).about(capability.name())
}

impl Kind {
    /// Where the program finds the mount or the file.
    pub(super) const fn path(self) -> Option<&'static str> {
        match self {
            Self::Mount { target: path, .. } | Self::File(path) => Some(path),
            Self::Value | Self::Image | Self::Source => None,
        }
    }
}

impl Declaration {
    /// A role, or a cluster, has the daemon once.
    pub const fn is_alone(&self, form: Form) -> Clause {
        let own = Capability::role(self.name);
        Clause::provides_alone(if let Form::DaemonSet = form { own.across_cluster() } else { own }, &TWICE)
            .about(self.name)
    }

    /// Something can run the daemon in that form.
    pub const fn can_run(&self, form: Form) -> Clause {
        match (form, self.has_image()) {
            (Form::Unit, true) => Clause::needs(HOST_SERVICES, &NO_RUNTIME),
            (Form::StaticPod, true) => Clause::needs(PODS, &NO_POD_RUNTIME),
            // A daemon with neither has an error of its own.
            (Form::StaticPod | Form::DaemonSet, false) if self.program.is_some() => Clause::breaks(&NO_IMAGE),
            _ => NOTHING,
        }
    }

    /// What runs the daemon in that form can pass it its arguments.
    pub const fn can_be_told(&self, form: Form) -> Clause {
        if matches!(form, Form::Unit) && self.has_image() && self.program.is_none() && self.has_arguments() {
            Clause::conflicts(CTR, &NO_PROGRAM)
        } else {
            NOTHING
        }
    }

    pub(super) const fn has_image(&self) -> bool {
        let mut slots = self.slots;
        while let [slot, rest @ ..] = slots {
            if let Kind::Image = slot.kind {
                return true;
            }
            slots = rest;
        }
        self.image.is_some()
    }

    const fn has_arguments(&self) -> bool {
        let mut slots = self.slots;
        while let [slot, rest @ ..] = slots {
            if let Delivery::Flag { .. } | Delivery::Argument = slot.delivery {
                return true;
            }
            slots = rest;
        }
        !self.arguments.is_empty()
    }

    /// The user and the group as numbers. The group is the user's number unless it is stated, as runtimes differ on it.
    pub(super) fn ids(&self) -> Option<(u32, u32)> {
        self.user.map(|user| (user, self.group.unwrap_or(user)))
    }

    /// The owner of the directories that the daemon writes to, as `chown` takes it; `None` for root.
    pub(super) fn other_user(&self) -> Option<String> {
        let by_number = self.ids().filter(|(user, _)| *user != 0).map(|(user, group)| format!("{user}:{group}"));
        by_number.or(self.account.filter(|name| *name != "root").map(|name| format!("{name}:")))
    }
}
