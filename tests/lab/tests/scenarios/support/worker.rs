//! A one-node Kubernetes cluster whose kubelet runs from the planned unit and configuration.

use calico_dsl::prelude::*;
use calico_dsl_lab::stand_in::Record;
use calico_dsl_lab::{ControlPlane, Kubernetes, Node};
use serde_json::{Map, Value};

use super::clusters::NAME;
use super::output::Output;

/// A kubelet with the lab's program, and with what it needs where there are no cgroup controllers.
pub fn kubelet() -> Kubelet {
    let program = Kubernetes::V1_34.program("kubelet").parse().unwrap();
    let kubelet = Kubelet::default().with_program(program).with_source(BinarySource::present());
    let settings: Map<String, Value> = serde_json::from_str(Node::KUBELET_SETTINGS).unwrap();
    settings.into_iter().fold(kubelet, |kubelet, (field, value)| match field.as_str() {
        "featureGates" => value
            .as_object()
            .unwrap()
            .iter()
            .fold(kubelet, |kubelet, (gate, is_on)| kubelet.with_feature_gate(gate, is_on.as_bool().unwrap())),
        _ => kubelet.with_config(field, value),
    })
}

/// Starts a control plane and the planned kubelet, with the credentials where kubeadm would leave them.
pub fn start<'node>(node: &'node Node, output: &Output) -> ControlPlane<'node> {
    let plane = ControlPlane::start(node, Kubernetes::V1_34, &[ip!("10.0.1.11")]);
    plane.write_kubeconfig("/etc/kubernetes/kubelet.conf", &format!("/O=system:nodes/CN=system:node:{NAME}"));
    node.write("/etc/kubernetes/pki/ca.crt", node.read(&plane.pki().ca()), 0o644);
    output.install(NAME, node);
    node.run(["systemctl", "start", "kubelet"]);
    plane.start_scheduler();
    plane.start_controllers();
    node.wait_for("the kubelet to register", || {
        assert_eq!(node.property("kubelet", "SubState"), "running", "{}", node.journal("kubelet"));
        plane.kubectl(["get", "node", NAME]).attempt().into_result()
    });
    plane
}

/// Waits until `kubectl wait` with these arguments is satisfied.
pub fn await_condition(node: &Node, plane: &ControlPlane<'_>, arguments: &[&str]) {
    node.wait_for(&arguments.join(" "), || {
        let waited = plane.kubectl(["wait", "--timeout=10s"]).args(arguments).attempt().into_result();
        waited.map_err(|error| error + &plane.kubectl(["get", "events", "--all-namespaces"]).run())
    });
}

/// The runs of the stand-in in the containers of that name, as far as the node still has their logs.
pub fn runs(node: &Node, container: &str) -> Vec<Record> {
    // A line of a CRI log is a time, a stream, `P` for a part of a line or `F` for its end, and the text.
    let text = |line: &str| match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
        [_, _, "P", part] => part.to_owned(),
        [_, _, "F", end] => format!("{end}\n"),
        _ => String::new(),
    };
    let log = node.attempt(["sh", "-c", &format!("cat /var/log/pods/*/{container}/*.log")]).stdout;
    Record::all_in(&log.lines().map(text).collect::<String>())
}

/// The first run of the stand-in in a pod's container of that name.
pub fn first_run(node: &Node, plane: &ControlPlane<'_>, container: &str) -> Record {
    node.wait_for(&format!("the container {container}"), || {
        let run = runs(node, container).into_iter().next();
        run.ok_or_else(|| plane.kubectl(["get", "events", "--all-namespaces"]).run())
    })
}
