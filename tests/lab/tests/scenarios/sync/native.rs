//! With native CRDs, the program behind Salt's and Ansible's roll-outs needs no calicoctl.

use calico_dsl::output::export::Engine;
use calico_dsl::prelude::{Cluster as _, SelfHosted};

use super::plans::{Installer, site};
use super::{Cluster, EXPORT, MANIFESTS, boot};

/// Takes the stages on the cluster alone, and prints the changes.
const STAGES: &str = r#"
import glob, json, sys
exec(open(sys.argv[1] + "/library/calico_dsl.py").read().partition("from ansible.module_utils")[0])
from rollout import cluster, plan, process, store
hosts = [json.load(open(path)) for path in sorted(glob.glob(sys.argv[1] + "/files/*/host.json"))]
own = next(host["applier"]["plan"] for host in hosts if host["applier"])
for stage in ["make", "nodes", "finish", "commit"]:
    getattr(cluster.Rollout(store.Store(plan.load({**json.load(open(sys.argv[1] + "/plan.json")), **own}))), stage)()
print(*process.changes, sep="\n", end="")
"#;

#[test]
fn a_roll_out_applies_and_removes_resources_with_kubectl() {
    let Some(node) = boot() else { return };
    let cluster = Cluster::start(&node, &["w1", "w2"]);
    node.shell(&format!(
        "mkdir -p /var/lib/calico-dsl /run/calico-dsl; cd /srv/www/{MANIFESTS}
         for file in *; do cp $file /var/lib/calico-dsl/download-$(sha256sum <$file | cut -c-64); done"
    ));
    let roll_out = |racks, has_public: bool| {
        let mut site = site(Installer::DaemonSet(SelfHosted::new()), racks);
        site.public = site.public.filter(|_| has_public);
        let migration = (!has_public).then_some("migration-pool-range");
        cluster.deliver_acknowledging(&site.plan().unwrap(), Engine::Ansible, migration);
        node.command(["python3", "-", EXPORT]).stdin(STAGES).run()
    };
    assert!(roll_out(2, true).contains("IPPool ipv4: created"));
    assert_eq!(cluster.plane.get(["ipamconfiguration", "default"])["spec"]["strictAffinity"], true);
    assert_eq!(cluster.names("bgppeers"), ["r1", "r2"]);
    assert_eq!(roll_out(2, true), "");

    roll_out(1, false);
    assert_eq!(cluster.names("bgppeers"), ["r1"]);
    assert_eq!(cluster.plane.get(["ippool", "public"])["spec"]["disabled"], true);
}
