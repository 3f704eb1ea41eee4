//! The real operator in its pod, set up by one run of the export, and the network that it makes.

use std::fs;

use calico_dsl::output::export::Engine::Ansible;
use calico_dsl::prelude::*;

use super::design::{Design, Part, Store};
use super::site::Site;
use crate::sync::{FILES, MANIFESTS, given};

#[test]
fn the_operator_makes_a_network_of_the_installation() {
    let skipped = "the real operator did NOT install Calico";
    let (Some(program), Some(upstream)) = (given("operator", skipped), given("upstream", skipped)) else { return };
    let Some(site) = Site::boot(2, 2) else { return };
    for file in FILES {
        site.switch.write(&format!("/srv/www/{MANIFESTS}/{file}"), fs::read(upstream.join(file)).unwrap(), 0o644);
    }
    site.push_operator(&program);

    let operator = Operator::new().with_autodetection(Family::V4, Autodetection::KubernetesInternalIp);
    let mut design = Design { daemon_set: None, ..Design::daemon_set(Store::Kubernetes, 2) };
    design.bird = Some(Bird::new().with_as_number(65000));
    design.extras = vec![Part::Operator(operator), Part::Services(LoadBalancerPool::new(cidr!("198.51.100.0/28")))];
    site.roll_out(Ansible, &design.plan(&site));

    // The roll-out has waited for the operator, and has made its own pool after the operator's.
    let status = site.get(["daemonset", "calico-node", "--namespace=calico-system"])["status"].take();
    assert_eq!(status["numberReady"], 2);
    let owner = |pool| site.resource("ippool", pool)["metadata"]["labels"]["app.kubernetes.io/managed-by"].take();
    assert_eq!(owner("pool-10-244-0-0-16"), "tigera-operator");
    assert!(owner("pool-198-51-100-0-28").is_null());
    site.assert_works();
    site.assert_is_clean(&design.plan(&site));
    let again = site.roll_out(Ansible, &design.plan(&site));
    assert_eq!(again.matches("changed=0").count(), again.matches("changed=").count(), "{again}");
}
