//! Pods' metadata, placement and updates, and the Services of their metrics.

use calico_dsl::prelude::*;
use serde_json::{Value, json};

use crate::support::{Sketch, host, hosts, object, objects, parts, pod, pod_env};

fn bare() -> Sketch {
    Sketch::new("3.32").with(KubernetesDatastore::new()).with(Bird::new())
}

fn daemon_set(pod: PodSettings) -> Sketch {
    bare().with(SelfHosted::new().with_pod(pod))
}

fn typha(pod: PodSettings) -> Sketch {
    Sketch::hosted("3.32").with(Bird::new()).with(Typha::new().with_pod(pod))
}

#[test]
fn metadata_priority_and_init_resources_reach_the_template() {
    let settings = PodSettings::new()
        .with_label(label!("team=net"))
        .with_annotation(label_key!("example.com/note"), "a: b")
        .with_priority_class(name!("network"))
        .with_init_resources(Resources::new().with_cpu_request(quantity!("50m")));
    let spec = object(&daemon_set(settings).planned(), "DaemonSet", "calico-node")["spec"].clone();
    let (metadata, pod) = (&spec["template"]["metadata"], &spec["template"]["spec"]);
    assert_eq!(metadata["labels"], json!({ "k8s-app": "calico-node", "team": "net" }));
    assert_eq!(spec["selector"]["matchLabels"], json!({ "k8s-app": "calico-node" }), "a selector cannot change");
    assert!(
        metadata["annotations"]["example.com/note"] == "a: b"
            && metadata["annotations"]["checksum/cni-config"].is_string()
    );
    assert_eq!(pod["priorityClassName"], "network");
    let cpu = |container: &Value| container["resources"]["requests"]["cpu"].clone();
    assert_eq!(pod["initContainers"].as_array().unwrap().iter().map(cpu).collect::<Vec<_>>(), ["50m"; 3]);
    assert_eq!(cpu(&pod["containers"][0]), "250m");

    daemon_set(PodSettings::new().with_label(label!("k8s-app=other"))).refused(&["setting-clash"]);
    daemon_set(PodSettings::new().with_annotation(label_key!("checksum/cni-config"), "")).refused(&["setting-clash"]);
    assert!("a=b".parse::<calico_dsl::value::LabelKey>().is_err());
}

#[test]
fn affinity_and_spread_take_the_api_s_form() {
    let settings = PodSettings::new()
        .with_affinity(Affinity::nodes_with([label!("rack=a"), label!("rack=b")]))
        .with_affinity(Affinity::nodes_without_key(label_key!("spot")))
        .with_affinity(Affinity::nodes_without([label!("disk=slow")]).with_weight(5))
        .with_affinity(Affinity::away_from_pods(label!("app=db"), label_key!("rack")))
        .with_affinity(Affinity::near_pods(label!("app=api"), label_key!("zone")).with_weight(7))
        .with_spread(Spread::over(label_key!("rack")).with_max_skew(2).with_required(true));
    let pod = pod(&typha(settings).planned(), "Deployment", "calico-typha");
    let term = |app, key| json!({ "labelSelector": { "matchLabels": { "app": app } }, "topologyKey": key });
    let expected = json!({
        "nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": { "nodeSelectorTerms": [{ "matchExpressions": [
                { "key": "rack", "operator": "In", "values": ["a", "b"] }, { "key": "spot", "operator": "DoesNotExist" },
            ] }] },
            "preferredDuringSchedulingIgnoredDuringExecution": [
                { "weight": 5, "preference": { "matchExpressions": [{ "key": "disk", "operator": "NotIn", "values": ["slow"] }] } },
            ],
        },
        "podAntiAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": [term("db", "rack")] },
        "podAffinity": { "preferredDuringSchedulingIgnoredDuringExecution": [{ "weight": 7, "podAffinityTerm": term("api", "zone") }] },
    });
    assert_eq!(pod["affinity"], expected);
    let own = json!({ "matchLabels": { "k8s-app": "calico-typha" } });
    let spread =
        json!({ "topologyKey": "rack", "maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": own });
    assert_eq!(pod["topologySpreadConstraints"], json!([spread]));

    let mixed = Affinity::nodes_with([label!("a=1"), label!("b=1")]);
    for wrong in [mixed, Affinity::nodes_with([]), Affinity::nodes_with_key(label_key!("a")).with_weight(0)] {
        typha(PodSettings::new().with_affinity(wrong)).refused(&["bad-object"]);
    }
    let racks = || Spread::over(label_key!("rack"));
    typha(PodSettings::new().with_spread(racks().with_max_skew(0))).refused(&["bad-object"]);
    typha(PodSettings::new().with_spread(racks()).with_spread(racks())).refused(&["setting-clash"]);
    let on_old_kubernetes = PolicyController::new().with_pod(PodSettings::new().with_spread(racks()));
    Sketch::bird("3.1").with(on_old_kubernetes).workers(hosts(1)).refused(&["bad-object"]);
}

#[test]
fn the_plan_knows_where_affinity_puts_pods() {
    let spare = || [host(9).with_label(label!("unit=yes"))];
    let avoiding = Affinity::nodes_without_key(label_key!("unit"));
    daemon_set(PodSettings::new().with_affinity(avoiding.clone())).workers(spare()).planned();
    daemon_set(PodSettings::new().with_affinity(avoiding.with_weight(1)))
        .workers(spare())
        .refused(&["node-runs-twice"]);

    let spread = typha(PodSettings::new().with_spread(Spread::over(label_key!("unit")))).role(Vec::new(), spare());
    assert_eq!(object(&spread.planned(), "Node", "w9")["metadata"]["labels"], json!({ "unit": "yes" }));
}

#[test]
fn an_update_strategy_suits_its_workload() {
    let by = |strategy| PodSettings::new().with_update_strategy(strategy);
    let of_node = |strategy| {
        object(&daemon_set(by(strategy)).planned(), "DaemonSet", "calico-node")["spec"]["updateStrategy"].clone()
    };
    assert_eq!(of_node(UpdateStrategy::RollingPercent(10))["rollingUpdate"], json!({ "maxUnavailable": "10%" }));
    assert_eq!(of_node(UpdateStrategy::OnDelete), json!({ "type": "OnDelete" }));
    let limits = |sketch: Sketch, name| {
        object(&sketch.planned(), "Deployment", name)["spec"]["strategy"]["rollingUpdate"].clone()
    };
    assert_eq!(
        limits(typha(by(UpdateStrategy::Rolling(0))), "calico-typha"),
        json!({ "maxUnavailable": 0, "maxSurge": "100%" })
    );
    let controller = |strategy| typha(PodSettings::new()).with(PolicyController::new().with_pod(by(strategy)));
    let alone = json!({ "maxUnavailable": 1, "maxSurge": 0 });
    assert_eq!(limits(controller(UpdateStrategy::Rolling(1)), "calico-kube-controllers"), alone);

    for wrong in [UpdateStrategy::Recreate, UpdateStrategy::Rolling(0), UpdateStrategy::RollingPercent(101)] {
        daemon_set(by(wrong)).refused(&["bad-object"]);
    }
    typha(by(UpdateStrategy::OnDelete)).refused(&["bad-object"]);
    controller(UpdateStrategy::Rolling(0)).refused(&["bad-object"]);
}

#[test]
fn a_strategy_that_may_stop_every_pod_is_a_warning() {
    use UpdateStrategy::{OnDelete, Recreate, Rolling, RollingPercent};
    let by = |strategy| PodSettings::new().with_update_strategy(strategy);
    let site = || Sketch::new("3.32").with(KubernetesDatastore::new()).with(Bird::new()).role(parts![], hosts(4));
    let of_typha = |strategy| {
        let typha = Typha::new().with_replicas(2).with_pod(by(strategy));
        site().with(SelfHosted::new()).with(typha).finds("update-all-at-once")
    };
    assert_eq!([Recreate, Rolling(2), RollingPercent(100)].map(of_typha), [true; 3]);
    assert_eq!([Rolling(1), RollingPercent(99)].map(of_typha), [false; 2]);

    let of_node = |strategy| site().with(SelfHosted::new().with_pod(by(strategy))).finds("update-all-at-once");
    assert_eq!([Rolling(4), RollingPercent(76)].map(of_node), [true; 2]);
    assert_eq!([Rolling(3), RollingPercent(75), OnDelete].map(of_node), [false; 3]);
    assert!(site().with(Operator::new().with_pod(by(RollingPercent(100)))).finds("update-all-at-once"));
}

#[test]
fn each_metrics_service_selects_its_workload_at_its_port() {
    let node = || bare().with(SelfHosted::new().with_metrics_port(9091));
    let all =
        node().with(Typha::new().with_metrics_port(9093)).with(PolicyController::new().with_namespace(name!("calico")));
    assert!(objects(&all.planned()).iter().all(|it| !it["metadata"]["name"].as_str().unwrap().ends_with("-metrics")));
    let plan = all.with(MetricsServices::new()).planned();
    for (kind, name, port) in [
        ("DaemonSet", "calico-node", 9091),
        ("Deployment", "calico-typha", 9093),
        ("Deployment", "calico-kube-controllers", 9094),
    ] {
        let (service, workload) = (object(&plan, "Service", &format!("{name}-metrics")), object(&plan, kind, name));
        assert_eq!(service["spec"]["selector"], workload["spec"]["template"]["metadata"]["labels"]);
        assert_eq!(service["metadata"]["namespace"], workload["metadata"]["namespace"]);
        assert_eq!(service["spec"]["ports"][0]["targetPort"], port);
    }
    let env = pod_env(&pod(&plan, "Deployment", "calico-typha"));
    assert_eq!([&env["TYPHA_PROMETHEUSMETRICSENABLED"], &env["TYPHA_PROMETHEUSMETRICSPORT"]], ["true", "9093"]);

    let by_felix = Felix::new().with_prometheus_metrics_enabled(true).with_prometheus_metrics_port(9200);
    let unserved = daemon_set(PodSettings::new()).with(MetricsServices::new());
    assert!(unserved.finds("metrics-none-served"));
    assert_eq!(
        object(&unserved.with(by_felix).planned(), "Service", "calico-node-metrics")["spec"]["ports"][0]["port"],
        9200
    );
    for taken in [0, 5473, 9091, 9098] {
        node().with(Typha::new().with_metrics_port(taken)).refused(&["typha-metrics-port"]);
    }
}
