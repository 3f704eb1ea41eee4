//! Clusters put together at run time, so that a test can state one in a few lines.
//!
//! The structs here are generic, which leaves all judging to `plan()`. `ui` tests the compiler's share.

use std::collections::{BTreeMap, BTreeSet};

use calico_dsl::Error;
use calico_dsl::calico::policy::{self, shape};
use calico_dsl::format::container::Container;
use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;
use calico_dsl::rule::{Diagnostic, Severity};
use serde_json::Value;

use crate::refusals::Waiving;

macro_rules! any_of {
    ($name:ident: $($variant:ident($type:ty)),* $(,)?) => {
        #[derive(Component, Clone)]
        #[allow(clippy::large_enum_variant)]
        pub enum $name { $($variant($type)),* }

        $(impl From<$type> for $name {
            fn from(part: $type) -> Self {
                Self::$variant(part)
            }
        })*
    };
}

any_of!(Part:
    Etcd(Etcd), EtcdV2(EtcdV2), Kubernetes(KubernetesDatastore), Bird(Bird), GoBgp(GoBgp), VxlanBackend(VxlanBackend),
    PolicyOnly(PolicyOnly), Controller(PolicyController), SelfHosted(SelfHosted), Typha(Typha), Ebpf(Ebpf),
    WireGuard(WireGuard), Nftables(Nftables), Ipip(IpPool<Ipip>), Vxlan(IpPool<Vxlan>), Plain(IpPool<Unencapsulated>),
    NoPools(NoDefaultPools), HostLocal(HostLocalIpam), Ranges(ClusterNetwork), Peer(BgpPeer), Mtu(LinkMtu),
    Filter(BgpFilter), Rack(Rack),
    Registry(Registry), Api(ApiServer), Felix(Felix), Manifest(Manifest), Dns(ClusterDns),
    Services(LoadBalancerPool), Reserved(IpReservation), Ipam(Ipam), Settings(ControllerSettings),
    Proxy(KubeProxy), Metrics(MetricsServices), Patch(Patch),
    Protection(HostProtection), Global(policy::GlobalNetworkPolicy), Namespaced(policy::NetworkPolicy), Tier(policy::Tier),
    BeforeDnat(policy::GlobalNetworkPolicy<shape::BeforeDnat>), Untracked(policy::GlobalNetworkPolicy<shape::Untracked>),
    KubernetesPolicy(policy::KubernetesNetworkPolicy), Staged(policy::Staged<policy::NetworkPolicy>),
    StagedKubernetes(policy::Staged<policy::KubernetesNetworkPolicy>), Endpoint(policy::HostEndpoint),
    GlobalSet(policy::GlobalNetworkSet), Set(policy::NetworkSet),
    ClusterPolicy(policy::ClusterNetworkPolicy), Flow(policy::RequiredFlow),
    Operator(Operator), Serving(CalicoApi), Elsewhere(InstalledElsewhere), Pins(Pins), Git(GitRepository),
);

any_of!(RolePart:
    Containerd(Containerd), Docker(Docker), Podman(Podman), CriO(CriO), Node(CalicoNode), Cni(Cni), Ctl(Calicoctl),
    Reflector(RouteReflector), Addons(Addons), Kubelet(Kubelet), Custom(Custom), Preparation(HostPreparation),
    Rkt(RktKubelet),
);

/// A user's component that does as its function says on each host.
#[derive(Clone)]
pub struct Custom(pub fn(&mut calico_dsl::model::HostContext<'_>));

impl Component for Custom {
    const FACTS: calico_dsl::rule::Facts = calico_dsl::rule::Facts::role(&[]);

    fn plan_host(&self, context: &mut calico_dsl::model::HostContext<'_>) {
        self.0(context);
    }
}

#[derive(NodeRole)]
pub struct Role<C> {
    parts: Vec<C>,
}

/// A cluster in the making.
#[derive(Clone)]
pub struct Sketch {
    calico: &'static str,
    parts: Vec<Part>,
    roles: Vec<Nodes<Role<RolePart>>>,
}

macro_rules! versions {
    ($($key:literal => $calico:literal on $kubernetes:literal),* $(,)?) => {
        impl Sketch {
            pub fn plan_as(&self, waives_refusals: bool) -> Result<Plan, Error> {
                let parts = self.parts.clone();
                let role = |at: usize| self.roles.get(at).cloned().unwrap_or_else(|| std::iter::empty().collect());
                assert!(self.roles.len() <= 3);
                match self.calico {
                    $($key => {
                        #[derive(Cluster)]
                        #[cluster(calico = $calico, kubernetes = $kubernetes)]
                        struct Any<P, R> { parts: Vec<P>, first: R, second: R, third: R }
                        let any = Any { parts, first: role(0), second: role(1), third: role(2) };
                        if waives_refusals { Waiving(any).plan() } else { any.plan() }
                    })*
                    other => panic!("no cluster for {other}"),
                }
            }
        }
    };
}

versions! {
    "2.1.0" => "2.1.0" on "1.5.7", "2.1" => "2.1.5" on "1.5.7", "2.1 with RBAC" => "2.1.5" on "1.7.0", "2.2" => "2.2.1" on "1.6.4", "2.3" => "2.3.0" on "1.6.4",
    "2.4" => "2.4.1" on "1.7.0", "2.5" => "2.5.1" on "1.9.0", "2.6" => "2.6.12" on "1.8.4", "2.6.99" => "2.6.99" on "1.8.4",
    "3.1" => "3.1.3" on "1.11.2", "3.2" => "3.2.8" on "1.11.2", "3.3" => "3.3.7" on "1.12.1",
    "3.30" => "3.30.7" on "1.33.0", "3.31" => "3.31.7" on "1.34.3", "3.32" => "3.32.1" on "1.34.3",
    "3.32 on 1.30" => "3.32.1" on "1.30.0", "3.33" => "3.33.0" on "1.36.0", "3.34" => "3.34.0" on "1.36.0",
    "3.24" => "3.24.6" on "1.24.0", "3.25" => "3.25.2" on "1.24.0", "3.26" => "3.26.5" on "1.28.0", "3.27" => "3.27.5" on "1.28.0",
    "3.28" => "3.28.5" on "1.30.0", "3.28 on 1.24" => "3.28.5" on "1.24.0", "3.29.0" => "3.29.0" on "1.30.0", "3.29" => "3.29.7" on "1.32.0",
    "3.32 on 1.36" => "3.32.1" on "1.36.0", "3.27 on 1.23" => "3.27.5" on "1.23.0", "3.27 on 1.24" => "3.27.5" on "1.24.0",
    "3.32.0" => "3.32.0" on "1.34.3", "3.32.2" => "3.32.2" on "1.34.3", "3.32.4" => "3.32.4" on "1.34.3",
    "3.32.99" => "3.32.99" on "1.34.3",
}

/// A list of role components of any types.
macro_rules! parts {
    ($($part:expr),* $(,)?) => { vec![$($crate::support::RolePart::from($part)),*] };
}

pub(crate) use parts;

impl Sketch {
    pub fn new(calico: &'static str) -> Self {
        Self { calico, parts: Vec::new(), roles: Vec::new() }
    }

    /// The line's etcd on one member, and BIRD.
    pub fn bird(calico: &'static str) -> Self {
        Self::etcd(calico).with(Bird::default())
    }

    pub fn etcd(calico: &'static str) -> Self {
        let members = [ip!("10.0.0.11")];
        Self::new(calico).with(if calico.starts_with('2') {
            EtcdV2::on(members).into()
        } else {
            Part::Etcd(Etcd::on(members))
        })
    }

    /// The DaemonSet on the Kubernetes datastore, on three hosts, with no backend yet.
    pub fn hosted(calico: &'static str) -> Self {
        Self::new(calico).with(KubernetesDatastore::default()).with(SelfHosted::default()).role(Vec::new(), hosts(3))
    }

    pub fn with(mut self, part: impl Into<Part>) -> Self {
        self.parts.push(part.into());
        self
    }

    pub fn role(mut self, parts: Vec<RolePart>, hosts: impl IntoIterator<Item = Host>) -> Self {
        self.roles.push(Role { parts }.on(hosts));
        self
    }

    /// calico-node under containerd, the CNI plugin and calicoctl.
    pub fn workers(self, hosts: impl IntoIterator<Item = Host>) -> Self {
        self.workers_with(CalicoNode::default(), hosts)
    }

    pub fn workers_with(self, node: CalicoNode, hosts: impl IntoIterator<Item = Host>) -> Self {
        self.role(parts![Containerd::default(), node, Cni::default(), Calicoctl::default()], hosts)
    }

    pub fn plan(&self) -> Result<Plan, Error> {
        self.plan_as(false)
    }

    /// The plan with all refusals waived, so that a test need state only what it is about.
    #[track_caller]
    pub fn planned(&self) -> Plan {
        self.plan_as(true).unwrap()
    }

    /// The error's text, after checking that it has these codes, and beside them only what can be waived.
    #[track_caller]
    pub fn refused(&self, codes: &[&str]) -> String {
        let error = self.plan().unwrap_err();
        let counts =
            |it: &&Diagnostic| it.rule().severity() == Severity::Error || (it.is_error() && codes.contains(&it.code()));
        let found: BTreeSet<_> = error.diagnostics().iter().filter(counts).map(|each| each.code()).collect();
        assert_eq!(found, codes.iter().copied().collect(), "{error}");
        error.to_string()
    }

    /// The warnings and the refusals. There must be no error that no waiver lets through.
    #[track_caller]
    pub fn findings(&self) -> Vec<Diagnostic> {
        let all = self.plan().map_or_else(|error| error.diagnostics().to_vec(), |plan| plan.warnings().to_vec());
        assert!(all.iter().all(|it| it.rule().severity() != Severity::Error), "{:?}", self.plan());
        all
    }

    /// The text of the findings with that code, of which there must be one.
    #[track_caller]
    pub fn finding(&self, code: &str) -> String {
        let all = self.findings();
        let texts: Vec<_> = all.iter().filter(|each| each.code() == code).map(ToString::to_string).collect();
        assert!(!texts.is_empty(), "no {code} among {all:?}");
        texts.join("\n")
    }

    /// The codes of the findings about BGP.
    #[track_caller]
    pub fn bgp_findings(&self) -> Vec<&'static str> {
        self.findings().iter().map(|each| each.code()).filter(|code| code.starts_with("bgp-")).collect()
    }

    #[track_caller]
    pub fn finds(&self, code: &str) -> bool {
        !self.found(code).is_empty()
    }

    /// The details of the findings with that code.
    #[track_caller]
    pub fn found(&self, code: &str) -> Vec<String> {
        self.findings().iter().filter(|it| it.code() == code).map(|it| it.detail().to_owned()).collect()
    }
}

/// `w1` at 10.0.1.1, and so on.
pub fn host(number: u16) -> Host {
    let [high, low] = number.to_be_bytes();
    Host::new(format!("w{number}").parse().unwrap(), [10, high, 1, low].into())
}

pub fn hosts(count: u16) -> Vec<Host> {
    (1..=count).map(host).collect()
}

pub fn tls() -> EtcdTls {
    EtcdTls::new(path!("/var/lib/etcd/ca.pem"))
        .with_client(path!("/var/lib/etcd/etcd-client.pem"), path!("/var/lib/etcd/etcd-client.pem"))
}

pub fn node(plan: &Plan, host: &str) -> Container {
    plan.host(host).unwrap().container("calico-node").unwrap().clone()
}

/// calico-node's variables on that host.
pub fn node_env(plan: &Plan, host: &str) -> BTreeMap<String, String> {
    node(plan, host).env().map(|(name, value)| (name.to_string(), value.as_text().unwrap().to_owned())).collect()
}

/// The text of the one file of that host whose path holds `part`.
pub fn text(plan: &Plan, host: &str, part: &str) -> String {
    let rendered = plan.render().find(|each| each.host().name().as_str() == host).unwrap();
    let found: Vec<_> = rendered.files().filter(|(path, _)| path.as_str().contains(part)).collect();
    assert_eq!(found.len(), 1, "{part}");
    found[0].1.to_owned()
}

/// Calico's own entry in that host's CNI file.
pub fn plugin(plan: &Plan, host: &str) -> Value {
    let file: Value = serde_json::from_str(&text(plan, host, "10-calico.conf")).unwrap();
    file.pointer("/plugins/0").unwrap_or(&file).clone()
}

pub fn calicoctl(plan: &Plan, host: &str) -> Value {
    serde_saphyr::from_str(&text(plan, host, "calicoctl.cfg")).unwrap()
}

/// Every object, read back from the manifests' text.
pub fn objects(plan: &Plan) -> Vec<Value> {
    let texts = plan.manifests().iter().map(|manifest| manifest.render().unwrap());
    texts.flat_map(|text| serde_saphyr::from_multiple::<Value>(&text).unwrap()).collect()
}

#[track_caller]
pub fn object(plan: &Plan, kind: &str, name: &str) -> Value {
    let found = objects(plan).into_iter().find(|object| object["kind"] == kind && object["metadata"]["name"] == name);
    found.unwrap_or_else(|| panic!("no {kind} {name}"))
}

/// The pod spec of a workload.
#[track_caller]
pub fn pod(plan: &Plan, kind: &str, name: &str) -> Value {
    object(plan, kind, name)["spec"]["template"]["spec"].clone()
}

/// The main container's variables: each one's `value`, else its `valueFrom`.
pub fn pod_env(pod: &Value) -> Value {
    let entry = |each: &Value| {
        (each["name"].as_str().unwrap().to_owned(), each.get("value").unwrap_or(&each["valueFrom"]).clone())
    };
    pod["containers"][0]["env"].as_array().unwrap().iter().map(entry).collect()
}

/// A property test's settings: the same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

/// The engines that set up hosts, and so carry all of a plan.
pub const HOST_ENGINES: &[Engine] = &[Engine::Salt, Engine::Ansible, Engine::CloudInit, Engine::Ignition];
