//! `status` names the cause of each fault that is planted in a running cluster.

use calico_dsl::Plan;
use calico_dsl::output::export::Engine::Ansible;
use calico_dsl::prelude::*;
use serde_json::{Value, json};

use super::changes::install;
use super::design::{Design, Part, Store};
use super::site::{REGISTRY, ROUTERS, Site};

/// Four blocks of four addresses.
fn with_small_pool(design: Design) -> Design {
    Design { pools: vec![Part::Vxlan(IpPool::new(cidr!("10.244.0.0/28")).with_block_size(30))], ..design }
}

fn create(site: &Site, kind: &str, name: &str, spec: &Value) {
    let object = json!({"apiVersion": "projectcalico.org/v3", "kind": kind, "metadata": {"name": name}, "spec": spec});
    site.calicoctl(["create", "--filename=-"]).stdin(object.to_string()).run();
}

/// Leaks an address, and then uses up the rest.
fn spend_addresses(site: &Site, plan: &Plan) {
    // As when a runtime forgets a sandbox.
    site.host(2).shell(
        "jq '.plugins[0] + {name, cniVersion}' /etc/cni/net.d/*calico.conflist |
         CNI_COMMAND=ADD CNI_CONTAINERID=ghost CNI_NETNS=/ghost CNI_IFNAME=eth0 CNI_PATH=/opt/cni/bin \
         CNI_ARGS='IgnoreUnknown=1;K8S_POD_NAMESPACE=default;K8S_POD_NAME=ghost' /opt/cni/bin/calico-ipam",
    );
    site.assert_finds(plan, &["[ipam-leak]", "for the pod default/ghost"]);
    for number in 0..11 {
        site.kubectl(["run", &format!("filler-{number}"), &format!("--image={REGISTRY}/web:lab")]).run();
    }
    site.assert_finds(plan, &["[ipam-exhausted]", "(10.244.0.0/28) has 16 in use"]);
    site.kubectl(["delete", "pods", "--selector=run", "--wait=false"]).run();
}

#[test]
fn of_the_daemon_set() {
    let Some(mut site) = Site::boot(3, 3) else { return };
    site.start_routers();
    let mut design = with_small_pool(Design::daemon_set(Store::Kubernetes, 3));
    design.extras.push(Part::Typha(Typha::new()));
    design.peers.push(BgpPeer::router(name!("router"), ROUTERS[0].0.into(), ROUTERS[0].1));
    install(&site, Ansible, &design);
    let (plan, edit) = (design.plan(&site), |line: &str| site.kubectl(["-nkube-system"]).args(line.split(' ')).run());
    assert_eq!(site.assert_is_clean(&plan).unseen(), [""; 0], "the cluster holds all that this plan makes");

    create(&site, "FelixConfiguration", "node.n2", &json!({"vxlanPort": 8472}));
    site.assert_finds(&plan, &["[drift-unplanned]", "`spec.vxlanPort` set to 8472", "host n2"]);
    create(&site, "BGPPeer", "by-hand", &json!({"node": "n3", "peerIP": "10.0.0.77", "asNumber": 65077}));
    site.assert_finds(&plan, &["[drift-unplanned]", "BGPPeer by-hand", "10.0.0.77"]);
    edit("annotate node n3 projectcalico.org/ASNumber=65003");
    site.assert_finds(&plan, &["[drift-unplanned]", "its own `asNumber`, 65003", "host n3"]);
    site.assert_finds(&plan, &["[bgp-session-down]", "the peer `router` at 10.0.0.1", "Bad peer AS", "host n3"]);
    edit("delete felixconfiguration/node.n2 bgppeer/by-hand");
    edit("annotate node n3 projectcalico.org/ASNumber-");
    site.assert_is_clean(&plan);

    site.switch.run(["systemctl", "stop", "router"]);
    site.assert_finds(
        &plan,
        &["[bgp-session-down]", "the peer `router` at 10.0.0.1", "Connection refused", "and 2 more"],
    );
    edit("delete bgppeer router");
    site.assert_finds(&plan, &["[drift-missing]", "BGPPeer router"]);
    spend_addresses(&site, &plan);

    site.interrupt_at("PLAY [Apply the add-ons");
    site.assert_finds(&plan, &["[rollout-unfinished]", "root@switch", "holds the lease"]);
    edit(&format!("set image deployment/calico-kube-controllers *={REGISTRY}/calico/kube-controllers:v3.32.9"));
    site.assert_finds(&plan, &["[pod-not-ready]", "calico-kube-controllers", "Pull"]);
    site.assert_finds(&plan, &["[version-differs]", "is 3.32.9 where"]);

    site.host(3).shell("ip link add stray type bridge; ip address add 10.9.9.3/24 dev stray; ip link set stray up");
    edit(
        r#"patch daemonset/calico-node --type=json --patch=[{"op":"replace","path":"/spec/updateStrategy","value":{"type":"OnDelete"}}]"#,
    );
    edit("set env daemonset/calico-node --containers=calico-node IP_AUTODETECTION_METHOD=first-found");
    edit("delete pods --selector=k8s-app=calico-node --field-selector=spec.nodeName=n3");
    site.assert_finds(&plan, &["[live-other-address]", "10.9.9.3, not 10.0.0.13", "host n3"]);
    site.assert_finds(&plan, &["[drift-field]", "IP_AUTODETECTION_METHOD", "first-found"]);

    edit(r#"patch deployment/calico-typha --patch={"spec":{"template":{"spec":{"nodeSelector":{"typha":"here"}}}}}"#);
    edit("delete replicasets --selector=k8s-app=calico-typha");
    site.assert_finds(&plan, &["[pod-unscheduled]", "calico-typha", "didn't match Pod's node affinity/selector"]);
    site.assert_finds(&plan, &["[typha-no-endpoints]"]);
    site.host(2).run(["systemctl", "stop", "kubelet"]);
    site.assert_finds(&plan, &["[node-not-ready]", "stopped posting", "host n2"]);
}

#[test]
fn of_units_on_etcd() {
    let Some(site) = Site::boot(2, 2) else { return };
    let design = with_small_pool(Design::units(Store::Etcd, 2));
    install(&site, Ansible, &design);
    let plan = design.plan(&site);
    assert!(site.status(&plan).unseen().iter().any(|it| it.starts_with("the BGP sessions of n1, n2")));
    site.calicoctl(["patch", "felixconfiguration", "node.n2", "--patch", r#"{"spec":{"vxlanPort":8472}}"#]).run();
    site.assert_finds(&plan, &["[drift-unplanned]", "`spec.vxlanPort` set to 8472", "host n2"]);
    spend_addresses(&site, &plan);
}
