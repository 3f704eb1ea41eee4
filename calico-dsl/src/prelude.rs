//! What a program that declares a cluster needs: `use calico_dsl::prelude::*;`.

pub use crate::calico::policy::HostProtection;
pub use crate::calico::{
    ApiServer, Autodetection, BgpFilter, BgpPeer, Bird, CalicoApi, CalicoNode, Calicoctl, ClusterNetwork, Cni,
    CniLogFile, ControllerSettings, Ebpf, Etcd, EtcdTls, EtcdV2, Felix, FilterRule, GoBgp, HostLocalIpam,
    HostPreparation, InstalledElsewhere, IpPool, IpReservation, Ipam, Ipip, KubeProxy, KubernetesDatastore, LinkMtu,
    LoadBalancerPool, LogLevel, MetricsServices, Nftables, NoDefaultPools, Operator, Pins, PolicyController,
    PolicyOnly, PoolUse, Rack, Registry, RouteReflector, SelfHosted, Typha, TyphaTls, Unencapsulated, Vxlan,
    VxlanBackend, WireGuard, felix,
};
pub use crate::daemon::{DaemonSet, HostAddress, HostName, HostSocket, StaticPod};
pub use crate::export::GitRepository;
pub use crate::format::container::Mount;
pub use crate::format::kubernetes::{
    Affinity, ConfigMap, Namespace, Object, PodSettings, Resources, Service, Spread, UpdateStrategy,
};
#[cfg(feature = "inventory")]
pub use crate::inventory::{Group, Inventory};
pub use crate::kubelet::{
    CgroupDriver, CloudProvider, ClusterDns, Kubelet, NetworkPlugin, NodeResource, RktKubelet, SigningKey,
};
pub use crate::model::{Addons, BinarySource, HostPath, Manifest, Patch};
pub use crate::runtime::{Containerd, CriO, Docker, Podman};
pub use crate::value::{AbsolutePath, Architecture, Cidr, Family, Name, Selector};
pub use crate::{Cluster, Component, Daemon, Host, NodeRole, Nodes, Plan};
pub use crate::{
    account, capability, checksum, cidr, community, endpoint, image, interface_pattern, ip, label, label_key, name,
    path, quantity, selector, taint, unit, url, var,
};
