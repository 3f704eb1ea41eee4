//! The settings of IPAM and of kube-controllers.

use std::time::Duration;

use calico_dsl::calico::HostEndpointTemplate;
use calico_dsl::model::Applier;
use calico_dsl::prelude::*;
use serde_json::json;

use super::raw::raw;
use crate::support::{Sketch, host, hosts, object, objects, parts};

fn pool() -> IpPool<Vxlan> {
    IpPool::new(cidr!("10.244.0.0/20"))
}

fn hosted(line: &'static str) -> Sketch {
    Sketch::hosted(line).with(Bird::new()).with(PolicyController::new())
}

fn strict() -> Ipam {
    Ipam::new().with_strict_affinity(true)
}

#[test]
fn on_the_kubernetes_datastore_kubectl_writes_ipam_s_stored_form() {
    let by_hand = raw("IPAMConfiguration", "default", json!({ "maxBlocksPerHost": 4 }));
    let site = hosted("3.24").with(pool());
    for sketch in [site.clone().with(strict().with_max_blocks_per_host(4)), site.clone().with(strict()).with(by_hand)] {
        let plan = sketch.plan().unwrap();
        let manifest = plan.manifests().iter().find(|it| it.file_name() == "19-calico-ipam.yaml").unwrap();
        assert_eq!((manifest.applier(), plan.warnings()), (Applier::Kubectl, &[][..]));
        let spec = json!({ "strictAffinity": true, "autoAllocateBlocks": true, "maxBlocksPerHost": 4 });
        assert_eq!(object(&plan, "IPAMConfig", "default")["spec"], spec);
        assert!(objects(&plan).iter().all(|object| object["kind"] != "IPAMConfiguration"));
    }
    assert_eq!(objects(&site.clone().with(Ipam::new()).planned()), objects(&site.planned()));
}

#[test]
fn ipam_s_settings_are_those_that_calico_accepts() {
    hosted("3.32").with(Ipam::new().with_max_blocks_per_host(4)).refused(&["ipam-bad-setting"]);
    hosted("3.32").with(Ipam::new().with_automatic_blocks(false)).refused(&["ipam-bad-setting"]);
    hosted("3.32").with(raw("IPAMConfiguration", "other", json!({}))).refused(&["ipam-bad-setting"]);
    hosted("3.31").with(strict().with_persistent_machine_addresses(false)).refused(&["release-lacks-setting"]);
    Sketch::bird("3.32").with(strict().with_automatic_blocks(false)).refused(&["ipam-bad-setting"]);
    Sketch::bird("3.29").with(strict().with_max_blocks_per_host(4)).refused(&["release-lacks-setting"]);
    let old = Sketch::bird("3.29").with(strict()).planned();
    assert_eq!(object(&old, "IPAMConfiguration", "default")["spec"], json!({ "strictAffinity": true }));
    assert!(hosted("3.32").with(strict()).with(HostLocalIpam::new()).finds("ipam-unused"));
}

#[test]
fn a_node_s_blocks_must_hold_its_pods() {
    let small = hosted("3.32").with(pool().with_block_size(32));
    assert!(small.finds("ipam-block-limit"));
    assert!(!small.with(strict().with_max_blocks_per_host(110)).finds("ipam-block-limit"));
    assert!(hosted("3.32").with(pool()).with(strict().with_max_blocks_per_host(1)).finds("ipam-block-limit"));
    let admitting = |pods| {
        let role = parts![Containerd::new(), CalicoNode::new(), Cni::new(), Kubelet::new().with_max_pods(pods)];
        let dns = ClusterDns::at(ip!("10.96.0.10"));
        Sketch::bird("3.32").with(dns).with(pool().with_block_size(29)).role(role, hosts(1)).finds("ipam-block-limit")
    };
    assert_eq!([160, 161].map(admitting), [false, true]);
}

#[test]
fn the_controller_s_settings_keep_the_defaults_that_are_not_stated() {
    let storage = HostEndpointTemplate::new(name!("storage")).with_range(cidr!("10.9.0.0/16"));
    let settings = ControllerSettings::new()
        .with_log_level(LogLevel::Warning)
        .with_reconciler_period(Duration::from_secs(90))
        .with_requested_services_only(true)
        .with_host_endpoint_template(storage.with_node_selector(selector!("has(disk)")));
    let disk = [host(4).with_label(label!("disk=ssd"))];
    let plan = hosted("3.30").with(pool()).with(settings).role(Vec::new(), disk).plan().unwrap();
    let every = json!({ "reconcilerPeriod": "90s" });
    let template = json!({ "generateName": "storage", "interfaceCIDRs": ["10.9.0.0/16"], "nodeSelector": "has(disk)" });
    let controllers = json!({
        "node": {
            "hostEndpoint": { "autoCreate": "Enabled", "templates": [template] },
            "leakGracePeriod": "15m", "reconcilerPeriod": "5m", "syncLabels": "Enabled",
        },
        "policy": every, "namespace": every, "serviceAccount": every, "workloadEndpoint": every,
        "loadBalancer": { "assignIPs": "RequestedServicesOnly" },
    });
    let spec = json!({ "logSeverityScreen": "Warning", "controllers": controllers });
    assert_eq!((&object(&plan, "KubeControllersConfiguration", "default")["spec"], plan.warnings()), (&spec, &[][..]));
    assert_eq!(object(&plan, "Node", "w4")["metadata"]["labels"], json!({ "disk": "ssd" }));
}

#[test]
fn the_controller_s_settings_need_a_controller_that_has_them() {
    let settings = ControllerSettings::new;
    Sketch::hosted("3.32").with(Bird::new()).with(settings()).refused(&["settings-need-controller"]);
    hosted("3.29").with(settings().with_requested_services_only(true)).refused(&["release-lacks-setting"]);
    let bare = settings().with_host_endpoint_template(HostEndpointTemplate::new(name!("a")));
    assert!(hosted("3.32").with(bare).finds("host-endpoint-template-idle"));
}

#[test]
fn without_label_sync_the_roll_out_labels_calico_s_nodes() {
    let has_nodes = |is_synced| {
        let site = Sketch::bird("3.32").with(pool().with_node_selector(selector!("kubernetes.io/os == 'linux'")));
        let site = site.with(PolicyController::new()).with(ControllerSettings::new().with_label_sync(is_synced));
        objects(&site.workers(hosts(1)).planned()).iter().any(|object| object["kind"] == "Node")
    };
    assert_eq!([true, false].map(has_nodes), [false, true]);
}
