//! With native CRDs, the program behind Salt's and Ansible's roll-outs needs no calicoctl.

use calico_dsl::output::export::Engine;
use calico_dsl::prelude::{Cluster as _, SelfHosted};

use super::plans::{Installer, site};
use super::{Cluster, EXPORT, MANIFESTS, boot};

#[test]
fn a_roll_out_applies_and_removes_resources_with_kubectl() {
    let Some(node) = boot() else { return };
    let cluster = Cluster::start(&node, &["w1", "w2"]);
    node.shell(&format!(
        "mkdir -p /var/lib/calico-dsl; cd /srv/www/{MANIFESTS}
         for file in *; do cp $file /var/lib/calico-dsl/download-$(sha256sum <$file | cut -c-64); done"
    ));
    let roll_out = |racks, has_public: bool| {
        let mut site = site(Installer::DaemonSet(SelfHosted::new()), racks);
        site.public = site.public.filter(|_| has_public);
        let migration = (!has_public).then_some("migration-pool-range");
        cluster.deliver_acknowledging(&site.plan().unwrap(), Engine::Ansible, migration);
        let run = |stage| format!("python3 {EXPORT}/scripts/cluster.py {stage} <$(find {EXPORT} -name plan.json)");
        ["foresee", "make", "nodes", "finish"].map(|stage| node.shell(&run(stage))).concat()
    };
    assert!(roll_out(2, true).contains("IPPool ipv4: created"));
    assert_eq!(cluster.plane.get(["ipamconfiguration", "default"])["spec"]["strictAffinity"], true);
    assert_eq!(cluster.names("bgppeers"), ["r1", "r2"]);
    assert_eq!(roll_out(2, true), "");

    roll_out(1, false);
    assert_eq!(cluster.names("bgppeers"), ["r1"]);
    assert_eq!(cluster.plane.get(["ippool", "public"])["spec"]["disabled"], true);
}
