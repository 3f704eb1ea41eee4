//! How calico-node finds its address, against the addresses that the plan knows.

use calico_dsl::prelude::*;

use crate::support::{Sketch, host, hosts, parts, pod, pod_env};

fn hosted(calico: SelfHosted) -> Sketch {
    let pool = IpPool::<Ipip>::new(cidr!("10.64.0.0/16"));
    Sketch::new("3.32").with(KubernetesDatastore::new()).with(Bird::new()).with(pool).with(calico)
}

#[test]
fn by_default_each_node_takes_the_address_with_which_it_reaches_a_planned_host() {
    let method =
        |sketch: Sketch| pod_env(&pod(&sketch.planned(), "DaemonSet", "calico-node"))["IP_AUTODETECTION_METHOD"].take();
    let workers = |calico| hosted(calico).role(Vec::new(), hosts(3));
    assert_eq!(method(workers(SelfHosted::new())), "can-reach=10.0.1.1");
    assert_eq!(method(workers(SelfHosted::new()).role(parts![Addons::new()], [host(9)])), "can-reach=10.0.1.9");
    assert_eq!(
        method(workers(SelfHosted::new().with_autodetection(Family::V4, Autodetection::FirstFound))),
        "first-found"
    );
    assert!(method(hosted(SelfHosted::new())).is_null(), "no address is planned");
}

#[test]
fn a_method_must_be_able_to_find_the_planned_address() {
    let by = |method: &str| {
        let calico = SelfHosted::new().with_autodetection(Family::V4, method.parse().unwrap());
        hosted(calico).role(Vec::new(), [host(1), host(257)])
    };
    let plan = by("cidr=10.0.1.0/24").findings();
    let missed = plan.iter().find(|it| it.code() == "detection-misses-address").unwrap();
    assert_eq!((missed.host(), missed.other_hosts()), (Some(&name!("w257")), 0));
    assert!(by("can-reach=127.0.0.1").finds("detection-misses-address"));
    assert!(by("cidr=10.0.0.0/8").finds("detection-covers-pool"));
    assert!(by("cidr=10.0.0.0/15").findings().iter().all(|it| !it.code().starts_with("detection-")));

    let unit = CalicoNode::new().with_autodetection(Family::V4, "cidr=172.16.0.0/12".parse().unwrap());
    assert!(Sketch::bird("3.32").workers_with(unit, hosts(1)).finds("detection-misses-address"));
}
