//! Networking backends: what distributes routes between nodes. BIRD, which has settings, is in `bgp`.

use crate::calico::common::capability::{HAS_VERSION, IS_BACKEND, VXLAN_BACKEND, WITHOUT_BIRD};
use crate::calico::release::{Feature, line};
use crate::model::{Component, Publisher, omittable};
use crate::rule::{Clause, Facts, rules};
use crate::value::hidden::Message;

const LATER_OR_BIRD: Message = line::later_or(Feature::VXLAN, "use `Bird`");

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
        LATER_OR_BIRD.as_str(),
        "`node/filesystem/etc/rc.local` has the value from 3.7",
    );
}

/// The cluster's backend, as components read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// [`Bird`](crate::calico::Bird).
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

    pub(crate) fn speaks_bgp(self) -> bool {
        matches!(self, Self::Bird | Self::GoBgp)
    }
}

/// The networking backend that distributes routes with the BGP daemon GoBGP, on Calico 2 and 3.1 to 3.3. Later releases
/// take [`Bird`](crate::calico::Bird).
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.1.3", kubernetes = "1.11.2")]
/// struct Old { datastore: Etcd, backend: GoBgp }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GoBgp {}

omittable!(GoBgp);

impl Component for GoBgp {
    const FACTS: Facts =
        Facts::cluster(&[HAS_VERSION, IS_BACKEND, Clause::provides(WITHOUT_BIRD), Feature::GOBGP.needed(&NO_GOBGP)]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(Backend::GoBgp);
    }
}

/// The networking backend without BGP: Felix programs the routes of VXLAN pools. A cluster has exactly one backend.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Prod { datastore: KubernetesDatastore, backend: VxlanBackend, calico: SelfHosted, pool: IpPool<Vxlan> }
///
/// Prod::builder().pool(IpPool::new(cidr!("10.244.0.0/16"))).build().plan()?;
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct VxlanBackend {}

omittable!(VxlanBackend);

impl Component for VxlanBackend {
    const FACTS: Facts = Facts::cluster(&[
        HAS_VERSION,
        IS_BACKEND,
        Clause::provides(WITHOUT_BIRD),
        Clause::provides(VXLAN_BACKEND),
        Feature::VXLAN.needed(&NO_VXLAN),
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(Backend::Vxlan);
    }
}

/// The networking backend that routes nothing: Calico enforces policy on a pod network that something else routes. A
/// cluster has exactly one backend.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Prod { datastore: KubernetesDatastore, backend: PolicyOnly, calico: SelfHosted, ipam: HostLocalIpam }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PolicyOnly {}

omittable!(PolicyOnly);

impl Component for PolicyOnly {
    const FACTS: Facts = Facts::cluster(&[HAS_VERSION, IS_BACKEND, Clause::provides(WITHOUT_BIRD)]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(Backend::PolicyOnly);
    }
}
