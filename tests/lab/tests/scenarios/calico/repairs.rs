//! A roll-out that fails puts the cluster back by itself.

use calico_dsl::output::export::Engine::{Ansible, Salt};
use calico_dsl::prelude::*;

use super::changes::install;
use super::design::{Design, Store};
use super::site::{REGISTRY, ROUTERS, Site};

const PUT_BACK: &str = "What it changed is put back, and the cluster works as before";

#[test]
fn a_broken_image_in_units_and_a_wrong_password() {
    let Some(mut site) = Site::boot(3, 3) else { return };
    site.start_routers();
    site.create_password();
    let router = BgpPeer::router(name!("router"), ROUTERS[1].0.into(), ROUTERS[1].1);
    let good = Design { peers: vec![router], ..Design::units(Store::Kubernetes, 3) };
    install(&site, Ansible, &good);
    let unit = |number, property| site.host(number).property("calico-node", property);
    let others = || [2, 3].map(|number| unit(number, "InvocationID"));
    let before = others();

    // It starts and answers its own probe, and runs nothing.
    let broken = good.clone().with_nodes(|node| node.with_image(format!("{REGISTRY}/web:lab").parse().unwrap()));
    site.assert_no_loss("a broken image", &site.pods(), || {
        let words = ["n1: waiting for Calico: BIRD does not answer", "The host is put back as it was", PUT_BACK];
        site.fail_to_roll_out(Ansible, &broken.plan(&site), "", &words);
    });
    assert!(others() == before && !unit(1, "ExecStart").contains("web:lab"));

    // The router has none.
    site.assert_no_loss("a wrong password", &site.pods(), || {
        let words = ["no BGP session with 10.0.0.2, which was up before", PUT_BACK];
        site.fail_to_roll_out(Ansible, &good.clone().with_password(false).plan(&site), "45", &words);
    });
    assert!(site.resource("bgppeer", "router")["spec"]["password"].is_null());
    assert_eq!(site.sessions_of_router(1).len(), 3);
    site.assert_new_pods_talk(&[1, 2, 3], 1);
}

#[test]
fn a_missing_image_in_the_daemon_set() {
    let Some(site) = Site::boot(2, 2) else { return };
    let good = Design::daemon_set(Store::Etcd, 2);
    install(&site, Salt, &good);
    let pods = || site.kubectl(["get", "pods", "-nkube-system", "-lk8s-app=calico-node", "-oname"]).run();
    let before = pods();
    let image = format!("{REGISTRY}/missing:lab").parse().unwrap();
    let broken = Design { daemon_set: Some(SelfHosted::default().with_image(image)), ..good.clone() };

    site.deliver(Salt, &broken.plan(&site));
    let foreseen = site.run(Salt, "site", &[("check", "")]).stdout;
    assert!(foreseen.contains("missing:lab") && pods() == before, "{foreseen}");
    site.assert_no_loss("a missing image", &site.pods(), || {
        site.fail_to_roll_out(Salt, &broken.plan(&site), "", &["does not start", PUT_BACK]);
    });
    let after = pods();
    assert_eq!(before.lines().filter(|pod| after.contains(pod)).count(), 1);
    let strategy = site.get(["daemonset", "calico-node", "-nkube-system"])["spec"]["updateStrategy"]["type"].take();
    assert_eq!(strategy, "RollingUpdate");
    site.assert_works();
}
