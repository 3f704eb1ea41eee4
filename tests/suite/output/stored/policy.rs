//! One of each kind of policy object.

use calico_dsl::calico::policy::*;
use calico_dsl::prelude::*;

use super::clusters::{Node, host};

/// One policy object.
#[derive(Component, Clone, Debug)]
pub enum Policy {
    Protection(HostProtection),
    Global(GlobalNetworkPolicy),
    Early(GlobalNetworkPolicy<shape::BeforeDnat>),
    Namespaced(NetworkPolicy),
    Staged(Staged<NetworkPolicy>),
    Kubernetes(KubernetesNetworkPolicy),
    GlobalSet(GlobalNetworkSet),
    Set(NetworkSet),
    Endpoint(HostEndpoint),
}

fn web() -> Rule<shape::WithPorts> {
    Rule::allow().tcp(Ports::from(443).and(8000..=8080))
}

/// The site's policy.
pub fn all() -> Vec<Policy> {
    let tier = Tier::new(name!("security"), 100).with_pass(true);
    let banned = GlobalNetworkPolicy::for_pods(name!("banned"), labels!("app == 'web'"))
        .in_tier(&tier)
        .with_ingress(Rule::deny().from(Peer::global(labels!("has(banned)"))));
    let hosts = GlobalNetworkPolicy::for_hosts(name!("web"), labels!("all()"))
        .with_order(10)
        .with_ingress(web())
        .with_ingress(Rule::allow().icmp().except_type_and_code(3, 4).from(Peer::role::<Node>()));
    let early = GlobalNetworkPolicy::before_dnat(name!("node-port"), labels!("all()"))
        .with_ingress(Rule::deny().tcp(30080).from(cidr!("203.0.113.0/24")));
    let in_shop = |name, selector| NetworkPolicy::new(name!("shop"), name, selector);
    let database = in_shop(name!("db"), labels!("app == 'db'"))
        .with_ingress(Rule::allow().tcp(5432).from(Peer::selected(labels!("app == 'web'"))));
    let reads = in_shop(name!("reads"), labels!("app == 'api'"))
        .with_ingress(Rule::allow_http(80).with_method(HttpMethod::Get).with_path_prefix(path!("/v1")));
    let cache = KubernetesNetworkPolicy::new(name!("shop"), name!("cache"), label!("app=cache"))
        .with_ingress(KubernetesRule::new().tcp(6379).with_pods(KubernetesSelector::all()));
    let link = HostEndpoint::on_interface(&host(), interface_name!("eth1"), []).with_tcp_port(port_name!("ssh"), 22);
    vec![
        Policy::Protection(HostProtection::administered_from([cidr!("192.0.2.0/28")]).with_ssh_port(22)),
        Policy::Global(banned),
        Policy::Global(hosts),
        Policy::Early(early),
        Policy::Namespaced(database),
        Policy::Staged(reads.staged()),
        Policy::Kubernetes(cache),
        Policy::GlobalSet(GlobalNetworkSet::new(name!("bad"), [cidr!("203.0.113.0/24")]).with_label(label!("banned="))),
        Policy::Set(NetworkSet::new(name!("shop"), name!("partners"), [cidr!("198.18.0.0/24")])),
        Policy::Endpoint(link),
    ]
}
