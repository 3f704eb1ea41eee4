//! The link MTU, from which those of pods and tunnels follow.

use super::common::capability::{HAS_DATASTORE, OF_THE_INSTALLATION, only};
use super::common::claims::Overhead;
use super::pool::{Addressing, Tunnel};
use super::release::{Feature, Release};
use crate::model::pass::Derived;
use crate::model::plan::ClusterView;
use crate::model::{ClusterContext, Component, Publisher};
use crate::rule::{Facts, rules};
use crate::value::Family;

rules! {
    TOO_LARGE = error(
        "mtu-too-large",
        "the pod MTU does not fit the link",
        "lower `LinkMtu::with_pod_mtu`, or leave that call out so that the pod MTU follows from the link's",
        "`felix/dataplane/linux/int_dataplane.go` has each encapsulation's overhead",
    );
    TOO_SMALL = error(
        "mtu-too-small",
        "the pod MTU is below what IP needs",
        "raise the MTU in `LinkMtu`",
        "RFC 791 asks for 68 bytes, and RFC 8200 for 1280",
    );
    UNKNOWN = refusal(
        "mtu-unknown",
        "this Calico release does not detect the MTU, so pods get 1500 bytes, which do not fit in the tunnel",
        "add a field of type `LinkMtu`",
        "Felix detects the MTU from 3.17",
    );
}

/// A cluster component that states the MTU of the links between hosts. Pods and tunnels get that MTU less the largest
/// overhead of any tunnel in use.
///
/// Without this component, Calico 3.24 and later detect the MTU.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(Cluster)]
/// #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
/// struct Prod { datastore: KubernetesDatastore, backend: Bird, calico: SelfHosted, pool: IpPool<Ipip>, mtu: LinkMtu }
///
/// // IP in IP takes 20 bytes, so pods get 8980.
/// Prod::builder().pool(IpPool::new(cidr!("10.244.0.0/16"))).mtu(LinkMtu::new(9000)).build().plan()?;
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinkMtu {
    link: u16,
    pods: Option<u16>,
}

impl LinkMtu {
    /// Links that carry this many bytes.
    pub fn new(bytes: u16) -> Self {
        Self { link: bytes, pods: None }
    }

    /// A smaller MTU for pods and tunnels than the link allows.
    #[must_use]
    pub fn with_pod_mtu(self, bytes: u16) -> Self {
        Self { pods: Some(bytes), ..self }
    }
}

impl Component for LinkMtu {
    const FACTS: Facts = Facts::cluster(&[only("calico-dsl/link-mtu"), HAS_DATASTORE, OF_THE_INSTALLATION]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(*self);
    }
}

/// The MTU that pods and tunnels get. A cluster has one only with a [`LinkMtu`]; without that, Felix detects it.
///
/// ```
/// use calico_dsl::calico::PodMtu;
/// use calico_dsl::model::HostContext;
///
/// /// The largest TCP segment that fits in a pod's IPv4 packet.
/// fn segment_size(context: &HostContext<'_>) -> Option<u16> {
///     context.get::<PodMtu>().map(|mtu| mtu.bytes() - 40)
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PodMtu(u16);

impl PodMtu {
    /// The size of the largest packet.
    pub fn bytes(self) -> u16 {
        self.0
    }
}

impl Derived for PodMtu {
    fn derive(cluster: &ClusterView) -> Option<Self> {
        let (mtu, addressing) = (cluster.get::<LinkMtu>()?, cluster.get()?);
        Some(Self(mtu.pods.unwrap_or(mtu.link.saturating_sub(overhead(cluster, addressing)))))
    }
}

/// Encapsulations are not stacked, so the largest counts.
fn overhead(cluster: &ClusterView, addressing: &Addressing) -> u16 {
    let of_vxlan =
        Family::BOTH.into_iter().filter(|family| addressing.uses(Tunnel::Vxlan, *family)).map(Overhead::vxlan);
    let of_pools: Vec<_> =
        of_vxlan.chain(addressing.uses(Tunnel::Ipip, Family::V4).then_some(Overhead::IPIP)).collect();
    let in_use = of_pools
        .iter()
        .chain(cluster.all())
        .chain(cluster.in_roles())
        .filter(|Overhead(family, _)| addressing.gives_pods(*family));
    in_use.map(|Overhead(_, bytes)| *bytes).max().unwrap_or(0)
}

pub(super) fn check(context: &mut ClusterContext<'_>) {
    let (Some(release), Some(addressing)) = (context.get::<Release>(), context.get::<Addressing>()) else { return };
    let overhead = overhead(context.cluster(), addressing);
    let (Some(LinkMtu { link, .. }), Some(&PodMtu(pods))) = (context.get(), context.get()) else {
        if overhead > 0 && !release.has(Feature::MTU_DETECTION) {
            context.report(&UNKNOWN, "");
        }
        return;
    };
    let (most, least) = (link.saturating_sub(overhead), if addressing.gives_pods(Family::V6) { 1280 } else { 68 });
    if pods > most {
        context.report(&TOO_LARGE, format_args!("{pods} exceeds {most}, the link's {link} less {overhead} overhead"));
    } else if pods < least {
        context.report(&TOO_SMALL, format_args!("{pods} is less than {least}"));
    }
}
