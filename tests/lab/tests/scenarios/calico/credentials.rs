//! The tokens of units and of the CNI plugin have their accounts' rights, and outlive their lifetime.

use std::thread;
use std::time::Duration;

use calico_dsl::output::export::Engine::Ansible;
use calico_dsl_lab::Node;

use super::design::Store;
use super::install::lone_reflector;
use super::site::{ADMIN, Site};

const OF_NODE: &str = "/etc/calico/kubeconfig";
const OF_PLUGIN: &str = "/etc/cni/net.d/calico-kubeconfig";

fn identity(host: &Node, kubeconfig: &str) -> Result<String, String> {
    let output = "--output=jsonpath={.status.userInfo.username}";
    host.attempt(["kubectl", "--kubeconfig", kubeconfig, "auth", "whoami", output]).into_result()
}

#[test]
fn a_reflector_outside_kubernetes_and_tokens_that_expire() {
    let Some(site) = Site::boot(3, 2) else { return };
    let mut design = lone_reflector(Store::Kubernetes);
    // The shortest that Kubernetes grants.
    design.addons = design.addons.with_token_lifetime(Duration::from_secs(600));
    let users_own = site.host(1).read(ADMIN);
    site.host(1).write(OF_PLUGIN, &users_own, 0o600);
    site.roll_out(Ansible, &design.plan(&site));
    site.assert_is_clean(&design.plan(&site));

    let (worker, reflector) = (site.host(2), site.host(3));
    let account = |name: &str| Ok(format!("system:serviceaccount:kube-system:{name}"));
    assert_eq!([worker, reflector].map(|host| identity(host, OF_NODE)), ["calico-node"; 2].map(account));
    assert_eq!(identity(worker, OF_PLUGIN), account("calico-cni-plugin"));
    for kubeconfig in [OF_NODE, "/var/lib/calico-dsl/identity.kubeconfig"] {
        let may = |words: &[&str]| {
            reflector.command(["kubectl", "--kubeconfig", kubeconfig, "auth", "can-i"]).args(words).attempt().stdout
        };
        assert_eq!(may(&["get", "secrets", "--namespace=kube-system"]), "no\n");
        assert_eq!(
            may(&["create", "serviceaccounts/default", "--subresource=token", "--namespace=kube-system"]),
            "no\n"
        );
    }
    worker.shell(&format!(
        "cp /var/lib/calico/credentials/calico-node.token /lab/first.token
         sed 's#tokenFile: .*\"#tokenFile: /lab/first.token#' {OF_NODE} >/lab/first.kubeconfig"
    ));
    assert_eq!(identity(worker, "/lab/first.kubeconfig"), account("calico-node"));
    site.assert_works();
    let starts = || site.hosts.iter().map(|host| host.property("calico-node", "InvocationID")).collect::<Vec<_>>();
    let before = starts();

    // The API server allows a minute's leeway.
    let has_expired = (0..50).any(|_| {
        thread::sleep(Duration::from_secs(15));
        identity(worker, "/lab/first.kubeconfig").is_err_and(|error| error.contains("Unauthorized"))
    });
    assert!(has_expired);
    site.recreate_pods();
    site.assert_works();
    assert_eq!(identity(reflector, OF_NODE), account("calico-node"));
    assert_eq!(starts(), before);
    assert_eq!(site.host(1).read(OF_PLUGIN), users_own);
    site.assert_no_token_is_logged();
}
