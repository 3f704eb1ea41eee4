//! Two people roll out, and one of them is killed.

use std::thread;
use std::time::Duration;

use calico_dsl::output::export::Engine::Ansible;
use serde_json::json;

use super::changes::{install, neighbours};
use super::design::{Design, Store};
use super::site::Site;
use crate::deploy::engines::EXPORT;

#[test]
fn the_second_roll_out_is_refused_and_a_killed_one_leaves_no_wrong_route() {
    let Some(mut site) = Site::boot(3, 3) else { return };
    site.start_routers();
    let mesh = Design::units(Store::Etcd, 3);
    install(&site, Ansible, &mesh);
    site.switch.run(["cp", "-a", EXPORT, "/srv/earlier"]);
    let earlier = || site.switch.attempt(["ansible-playbook", "/srv/earlier/site.yml"]).into_result().unwrap_err();

    site.deliver(Ansible, &mesh.clone().with_reflectors(&[0]).plan(&site));
    site.assert_no_loss("mesh to a reflector, and the earlier export meanwhile", &site.pods(), || {
        thread::scope(|scope| {
            scope.spawn(|| site.run(Ansible, "site", &[]).into_result().unwrap());
            thread::sleep(Duration::from_secs(6));
            let refusal = earlier();
            assert!(refusal.contains("root@switch is rolling out") || refusal.contains("has begun since"), "{refusal}");
        });
    });
    assert_eq!(neighbours(&site, 2), [1]);
    assert!(earlier().contains("This export is older than the one that root@switch last rolled out"));

    site.roll_out(Ansible, &mesh.plan(&site));
    site.deliver(Ansible, &mesh.in_racks(&[0, 0, 0]).plan(&site));
    let pods = site.pods();
    site.assert_no_loss("mesh to a router, killed at its end", &pods, || site.interrupt_at("TASK [Finish"));
    assert!(site.host(1).run(["ip", "route", "show", "table", "13242816"]).contains("via 10.0.0.13"));

    // The third host goes, and the second gets its block.
    let address = pods[2].addresses[0];
    site.leave(3);
    site.host(3).run(["systemctl", "stop", "calico-node"]);
    site.set_link(3, "down");
    site.calicoctl(["delete", "node", "n3", "--skip-not-exists"]).run();
    site.switch.run(["birdc", "restart", "all"]);
    let annotations = json!({"cni.projectcalico.org/ipAddrs": json!([address]).to_string()});
    let mut heir = site.get(["pod", "web-n2"]);
    heir["metadata"] = json!({"name": "heir", "annotations": annotations});
    site.kubectl(["create", "--filename=-"]).stdin(heir.to_string()).run();
    site.host(1).wait_for("the block's new node", || pods[0].reaches(address).then_some(()).ok_or("no answer"));
}
