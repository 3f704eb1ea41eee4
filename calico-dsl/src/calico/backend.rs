//! Networking backends: what distributes routes between nodes. BIRD, which has settings, is in `bgp`.

use super::capability::{HAS_VERSION, IS_BACKEND, VXLAN_BACKEND, WITHOUT_BIRD};
use super::release::{BEFORE_CURRENT, CURRENT};
use crate::model::{Component, Publisher, omittable};
use crate::rule::{Clause, Facts, rules};

rules! {
    NO_GOBGP = error(
        "gobgp-removed",
        "this Calico release has no GoBGP, and would run BIRD without saying so",
        "use `Bird`",
        "`node/filesystem/etc/rc.local` lost the branch in 3.22",
    );
    NO_VXLAN = error(
        "vxlan-backend-too-old",
        "this Calico release has no VXLAN backend, and would run BIRD without saying so",
        "use `Bird`, or state Calico 3.30 or later",
        "`node/filesystem/etc/rc.local` has the value from 3.7",
    );
}

/// The cluster's backend, as components read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// [`Bird`](super::Bird).
    Bird,
    /// [`GoBgp`].
    GoBgp,
    /// [`VxlanBackend`].
    Vxlan,
    /// [`PolicyOnly`].
    PolicyOnly,
}

impl Backend {
    /// The value of `CALICO_NETWORKING_BACKEND`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Bird => "bird",
            Self::GoBgp => "gobgp",
            Self::Vxlan => "vxlan",
            Self::PolicyOnly => "none",
        }
    }

    pub(super) fn speaks_bgp(self) -> bool {
        matches!(self, Self::Bird | Self::GoBgp)
    }
}

macro_rules! backend {
    ($(#[$doc:meta])* $type:ident = $backend:ident $(, $clause:expr)*) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct $type {}

        omittable!($type);

        impl Component for $type {
            const FACTS: Facts = Facts::cluster(&[HAS_VERSION, IS_BACKEND, Clause::provides(WITHOUT_BIRD) $(, $clause)*]);

            fn publish(&self, publisher: &mut Publisher<'_>) {
                publisher.publish(Backend::$backend);
            }
        }
    };
}

backend! {
    /// BGP through GoBGP, on Calico 2 and 3.1 to 3.3.
    GoBgp = GoBgp, Clause::refuses(CURRENT, &NO_GOBGP)
}

backend! {
    /// No BGP: Felix programs the routes of VXLAN pools.
    VxlanBackend = Vxlan, Clause::provides(VXLAN_BACKEND), Clause::refuses(BEFORE_CURRENT, &NO_VXLAN)
}

backend! {
    /// No routing at all: Calico enforces policy on a network that something else routes.
    PolicyOnly = PolicyOnly
}
