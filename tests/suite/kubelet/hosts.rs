//! The kubelet on hosts that kubeadm or systemd-resolved have shaped, and in clusters that put IPv6 first.

use calico_dsl::prelude::*;

use crate::support::{Sketch, host, parts, text};

fn with(kubelet: Kubelet) -> Sketch {
    Sketch::bird("3.32").role(parts![Containerd::default(), kubelet], [host(1).with_address(ip!("fd00::1"))])
}

fn unit(plan: &Plan) -> String {
    plan.host("w1").unwrap().unit("kubelet.service").unwrap().render().unwrap()
}

#[test]
fn kubeadms_drop_in_is_hidden_by_one_that_sets_nothing() {
    let hiding =
        text(&with(Kubelet::default()).planned(), "w1", "/etc/systemd/system/kubelet.service.d/10-kubeadm.conf");
    assert!(hiding.lines().all(|line| line.starts_with('#')));
}

#[test]
fn a_resolver_file_of_the_users_own_is_not_linked() {
    let usual = with(Kubelet::default()).planned();
    assert!(text(&usual, "w1", "kubelet-config").contains("resolvConf: /run/kubelet-resolv.conf"));
    assert!(unit(&usual).contains("/etc/calico-dsl/link-resolvers.sh /run/kubelet-resolv.conf"));
    for kubelet in [
        Kubelet::default().with_config("resolvConf", "/etc/own"),
        Kubelet::default().with_flag("resolv-conf", "/etc/own"),
    ] {
        let plan = with(kubelet).planned();
        assert!(!(unit(&plan) + &text(&plan, "w1", "kubelet-config")).contains("kubelet-resolv"));
    }
}

#[test]
fn the_first_address_is_of_the_clusters_first_family() {
    let (ipv4, ipv6) = (cidr!("10.96.0.0/16"), cidr!("fd00:96::/112"));
    for (first, second, flag) in
        [(ipv4, ipv6, "--node-ip=10.0.1.1,fd00::1"), (ipv6, ipv4, "--node-ip=fd00::1,10.0.1.1")]
    {
        let ranges = ClusterNetwork::new().with_service_range(first).with_service_range(second);
        assert!(unit(&with(Kubelet::default()).with(ranges).planned()).contains(flag));
    }
}

#[test]
fn what_is_enforced_needs_its_cgroup() {
    let enforcing = |levels: &[&str]| Kubelet::default().with_config("enforceNodeAllocatable", levels);
    let refused = |kubelet| with(kubelet).refused(&["kubelet-bad-value"]);
    assert!(refused(enforcing(&["pods", "system-reserved"])).contains("needs `systemReservedCgroup`"));
    assert!(refused(enforcing(&["kube-reserved-compressible"])).contains("needs `kubeReservedCgroup`"));
    assert!(refused(enforcing(&["pods", "none"])).contains("only alone"));
    assert!(refused(enforcing(&["pod"])).contains("cannot have `pod`"));
    let complete = enforcing(&["system-reserved"]).with_config("systemReservedCgroup", "/system.slice");
    assert!(refused(complete.clone().with_config("reservedSystemCPUs", "0")).contains("cannot go with"));
    with(complete).planned();
    with(enforcing(&["none"]).with_config("cgroupsPerQOS", false)).planned();
}
