//! A daemon's ports against those of other daemons, of Calico and of the kubelet.

use std::net::SocketAddr;

use calico_dsl::Error;
use calico_dsl::prelude::*;

use super::{NO_PART, NOTHING, Pair, Plain, plan, plan_part, refused};
use crate::support::{host, hosts};

macro_rules! listeners {
    ($($type:ident $name:literal),*) => {$(
        #[derive(Daemon, Clone)]
        #[daemon(name = $name, image = "busybox:1", host_network)]
        struct $type {
            #[daemon(tcp)]
            tcp: Option<SocketAddr>,
            #[daemon(udp)]
            udp: Option<u16>,
            #[daemon(tcp)]
            own: Option<HostSocket>,
        }

        impl $type {
            fn at(socket: &str) -> Self {
                Self::builder().tcp(socket.parse().ok()).build()
            }
        }
    )*};
}

listeners!(One "one", Two "two");

fn both(one: impl Component, two: impl Component) -> Result<Plan, Error> {
    plan(Docker::new(), Pair { first: one, second: two })
}

#[test]
fn two_daemons_of_a_host_clash_only_on_one_socket() {
    let error = refused(both(One::at("0.0.0.0:8080"), Two::at("127.0.0.1:8080")), "port-clash");
    assert!(
        error.contains("`Pair.second.second`: ") && error.contains("8080/tcp is taken by `Pair.second.first`"),
        "{error}"
    );
    refused(both(StaticPod::new(One::at("[::]:8080")), Two::at("0.0.0.0:8080")), "port-clash");
    both(One::at("127.0.0.2:8080"), Two::at("127.0.0.1:8080")).unwrap();
    both(One::at("0.0.0.0:8080"), Two::builder().udp(Some(8080)).build()).unwrap();

    let own = || One::builder().own(Some(HostAddress.with_port(8080))).build();
    both(own(), Two::at("127.0.0.1:8080")).unwrap();
    assert!(refused(both(own(), Two::at("10.0.1.3:8080")), "port-clash").contains("host w3\n"));
}

#[test]
fn daemons_of_two_roles_clash_on_a_host_that_has_both() {
    #[derive(Cluster)]
    #[cluster(kubernetes = "1.34.3")]
    struct Roles<A, B> {
        a: A,
        b: B,
    }
    fn role<D: Component>(daemon: D, number: u16) -> impl Component {
        Pair { first: Docker::new(), second: daemon }.on([host(number)])
    }
    let (one, two) = (One::at("0.0.0.0:8080"), Two::at("0.0.0.0:8080"));
    refused(Roles { a: role(one.clone(), 1), b: role(two.clone(), 1) }.plan(), "port-clash");
    Roles { a: role(one.clone(), 1), b: role(two, 2) }.plan().unwrap();
    Roles { a: role(one.clone(), 1), b: role(one, 1) }.plan().unwrap();
}

fn with_calico(part: impl Component, daemon: impl Component) -> Result<Plan, Error> {
    #[derive(Cluster)]
    #[cluster(calico = "3.32.1", kubernetes = "1.34.3")]
    struct Site<P, R> {
        datastore: KubernetesDatastore,
        backend: Bird,
        calico: SelfHosted,
        controller: PolicyController,
        pool: IpPool<Vxlan>,
        part: P,
        nodes: R,
    }
    let calico =
        SelfHosted::new().with_metrics_port(9091).with_autodetection(Family::V4, Autodetection::KubernetesInternalIp);
    let nodes = Pair { first: Docker::new(), second: daemon }.on(hosts(3));
    Site::builder().calico(calico).pool(IpPool::new(cidr!("10.244.0.0/16"))).part(part).nodes(nodes).build().plan()
}

#[test]
fn calico_and_the_kubelet_keep_their_ports() {
    for (port, owner) in [(179, "BGP"), (9091, "Felix metrics"), (9099, "Felix's health"), (10250, "the kubelet")] {
        let daemon = || One::at(&format!("0.0.0.0:{port}"));
        assert!(refused(with_calico(NO_PART, daemon()), "port-clash").contains(owner));
        assert!(refused(with_calico(DaemonSet::new(daemon()), NOTHING), "port-clash").contains(owner));
    }
    assert!(refused(with_calico(NO_PART, One::builder().udp(Some(4789)).build()), "port-clash").contains("VXLAN"));
    refused(with_calico(Typha::new(), One::at("0.0.0.0:5473")), "port-clash-with-pod");
    with_calico(NO_PART, One::builder().own(Some(HostAddress.with_port(9099))).build()).unwrap();
    with_calico(Felix::new().with_health_port(9199), One::at("0.0.0.0:9099")).unwrap();

    let moved = || Kubelet::new().with_config("healthzPort", 10348);
    both(moved(), One::at("0.0.0.0:10248")).unwrap();
    refused(both(moved(), One::at("0.0.0.0:10348")), "port-clash");
}

#[test]
fn a_daemon_set_clashes_where_its_pods_may_run() {
    let in_pool = |pool: &str| PodSettings::new().with_node_selector(format!("pool={pool}").parse().unwrap());
    let (one, two) = (DaemonSet::new(One::at("0.0.0.0:8080")), DaemonSet::new(Two::at("0.0.0.0:8080")));
    let beside_unit = |part| {
        let labelled = hosts(3).into_iter().map(|host| host.with_label(label!("pool=a")));
        Plain { part, nodes: Pair { first: Docker::new(), second: Two::at("0.0.0.0:8080") }.on(labelled) }.plan()
    };
    refused(beside_unit(one.clone().with_pod(in_pool("a"))), "port-clash-with-pod");
    beside_unit(one.clone().with_pod(in_pool("b"))).unwrap();

    #[derive(Component)]
    struct Sets {
        one: DaemonSet<One>,
        two: DaemonSet<Two>,
    }
    refused(plan_part(Sets { one: one.clone(), two: two.clone() }), "port-clash-with-pod");
    plan_part(Sets { one: one.with_pod(in_pool("a")), two: two.with_pod(in_pool("b")) }).unwrap();
}
