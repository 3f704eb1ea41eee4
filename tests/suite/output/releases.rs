//! A change of Calico's release: which are migrations, and which traps `diff` and a write report.

use calico_dsl::output::Tree;
use calico_dsl::prelude::*;

use super::support::{codes, refused, written};
use crate::support::{Sketch, hosts, parts};

type Cluster = fn(&'static str) -> Sketch;

fn units(line: &'static str) -> Sketch {
    Sketch::bird(line).workers(hosts(2))
}

fn pods(line: &'static str) -> Sketch {
    let sum = checksum!("sha256:0000000000000000000000000000000000000000000000000000000000000000");
    let datastore = KubernetesDatastore::new().with_crds(url!("https://example.com/crds.yaml"), sum);
    Sketch::new(line).with(datastore).with(Bird::new()).with(SelfHosted::new()).with(PolicyController::new())
}

fn ebpf(line: &'static str) -> Sketch {
    pods(line).with(Ebpf::new()).with(ApiServer::new(ip!("10.0.0.11")))
}

fn mirrored(line: &'static str) -> Sketch {
    units(line).with(Registry::new(endpoint!("mirror.example.com")))
}

fn reports(cluster: Cluster, from: &'static str, to: &'static str, code: &str) -> bool {
    let (out, new) = (written(&cluster(from).planned()), cluster(to).planned());
    let found = codes(Tree::new(&out).diff(&new).unwrap().warnings());
    assert_eq!(codes(new.write(&out).unwrap().warnings()), found);
    found.contains(&code)
}

#[test]
fn a_downgrade_and_an_unsupported_jump_are_migrations() {
    for (from, to, code) in [
        ("3.32", "3.30", "migration-downgrade"),
        ("3.32.4", "3.32", "migration-downgrade"),
        ("3.3", "3.32", "migration-release-jump"),
        ("3.30", "3.33", "migration-release-jump"),
        ("3.31", "3.34", "migration-release-jump"),
    ] {
        let (out, new) = (written(&units(from).planned()), units(to).planned());
        assert_eq!(codes(refused(&out, &new).diagnostics()), [code], "{from} to {to}");
        Tree::new(&out).acknowledging(code).write(&new).unwrap();
    }
    for (from, to) in [("3.3", "3.24"), ("3.24", "3.32"), ("3.31", "3.33")] {
        units(to).planned().write(written(&units(from).planned()).path()).unwrap();
    }
}

/// Each row has a cluster that the trap concerns, and one that it does not.
#[test]
fn a_trap_is_reported_to_the_clusters_that_it_concerns() {
    let chosen: Cluster = |line| {
        let cni = Cni::new().with_bandwidth(false).with_cni_version(calico_dsl::format::cni::CniVersion::V0_3_1);
        Sketch::bird(line).role(parts![Docker::new(), CalicoNode::new(), cni], hosts(1))
    };
    let cases: [(&str, &str, &str, Cluster, Cluster); 14] = [
        ("upgrade-typha-drops-clients", "3.24", "3.25", |line| pods(line).with(Typha::new()), pods),
        ("upgrade-plugin-account", "3.25", "3.26", units, pods),
        ("upgrade-reverse-path-filter", "3.25", "3.26", ebpf, pods),
        ("upgrade-object-uids", "3.27", "3.28", pods, units),
        (
            "upgrade-vxlan-offload",
            "3.27",
            "3.28",
            |line| pods(line).with(IpPool::<Vxlan>::new(cidr!("10.244.0.0/16"))),
            pods,
        ),
        ("upgrade-bandwidth-unchained", "3.29", "3.30", units, chosen),
        ("upgrade-registry", "3.30", "3.31", units, mirrored),
        ("upgrade-cni-version", "3.32", "3.33", pods, chosen),
        ("upgrade-admin-policies", "3.31", "3.32", pods, units),
        ("upgrade-policy-names", "3.31", "3.32", units, pods),
        ("upgrade-mirror-images", "3.32", "3.33", mirrored, units),
        ("upgrade-ebpf-kernel", "3.32", "3.33", ebpf, pods),
        (
            "upgrade-metrics-clients",
            "3.32",
            "3.33",
            |line| pods(line).with(Felix::new().with_prometheus_metrics_cert_file(path!("/a.pem"))),
            pods,
        ),
        (
            "upgrade-ipip-routes",
            "3.32",
            "3.33",
            |line| pods(line).with(IpPool::<Ipip>::new(cidr!("10.244.0.0/16"))),
            pods,
        ),
    ];
    for (code, from, to, concerned, other) in cases {
        assert!(reports(concerned, from, to, code), "{code} from {from}");
        assert!(!reports(other, from, to, code) && !reports(concerned, to, to, code), "{code} from {from}");
    }
}

#[test]
fn a_trap_is_reported_only_between_its_releases() {
    assert!(reports(units, "3.28", "3.29.0", "upgrade-policy-prefix"));
    assert!(reports(units, "3.29.0", "3.29", "upgrade-policy-prefix"));
    assert!(!reports(units, "3.28", "3.29", "upgrade-policy-prefix"));
}

#[test]
fn ebpf_passes_through_the_patch_that_reads_both_kinds_of_vxlan() {
    let write = |cluster: Cluster, from, to| cluster(to).planned().write(written(&cluster(from).planned()).path());
    assert_eq!(codes(write(ebpf, "3.29", "3.31").unwrap_err().diagnostics()), ["migration-ebpf-vxlan"]);
    assert!(
        write(ebpf, "3.29", "3.30").is_ok()
            && write(ebpf, "3.30", "3.31").is_ok()
            && write(pods, "3.29", "3.31").is_ok()
    );
}
