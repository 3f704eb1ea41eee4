//! What it means that the network works.

use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use calico_dsl::__private::schema::SCHEMAS;
use calico_dsl::prelude::Object;
use calico_dsl_lab::Node;
use serde_json::{Value, json};

use super::{REGISTRY, Site, logs};

/// The pod `web-<host>`, which answers on port 80.
pub struct Pod<'site> {
    pub host: &'site Node,
    pub addresses: Vec<IpAddr>,
    /// The `nsenter` flag for its network.
    pub network: String,
}

impl Pod<'_> {
    pub fn reaches(&self, address: IpAddr) -> bool {
        let url = format!("http://{}/", SocketAddr::new(address, 80));
        self.host.attempt(["nsenter", &self.network, "curl", "-fsg", "--connect-timeout", "1", &url]).stdout == "web"
    }
}

/// Whether a new TCP connection from that machine opens.
pub fn connects(from: &Node, address: IpAddr, port: u16) -> bool {
    from.attempt(["timeout", "2", "bash", "-c", &format!(": </dev/tcp/{address}/{port}")]).succeeded()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

/// Whether it is the Node of a host outside Kubernetes.
fn has_no_kubelet(object: &Value) -> bool {
    object["status"]["nodeInfo"]["kubeletVersion"] == ""
}

/// Repeats `probe` until it succeeds or the patience ends.
pub fn within<T>(patience: Duration, mut probe: impl FnMut() -> Result<T, String>) -> Result<T, String> {
    let start = Instant::now();
    loop {
        match probe() {
            Err(_) if start.elapsed() < patience => std::thread::sleep(Duration::from_secs(1)),
            result => return result,
        }
    }
}

impl Site {
    /// Asserts all of [`check`](Self::check).
    #[track_caller]
    pub fn assert_works(&self) {
        if let Err(fault) = self.check(Duration::from_secs(120)) {
            panic!("{fault}");
        }
    }

    /// Calico is ready; pods on all nodes reach each other and a Service; a NetworkPolicy stops that; no error repeats.
    pub fn check(&self, patience: Duration) -> Result<(), String> {
        within(patience, || self.readiness())?;
        let errors: Vec<_> = self.hosts.iter().map(logs::errors).collect();
        let pods = self.pods();
        let service = json!({
            "apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"},
            "spec": {"selector": {"host": "n1"}, "ports": [{"port": 80}], "clusterIP": "10.96.0.80"},
        });
        self.kubectl(["apply", "--filename=-"]).stdin(service.to_string()).run();
        let all_are = |is_open: bool| {
            for from in &pods {
                let others =
                    pods.iter().filter(|to| to.addresses != from.addresses).flat_map(|to| to.addresses.clone());
                let service = (from.host.name() != "n1").then_some([10, 96, 0, 80].into());
                if let Some(address) = others.chain(service).find(|address| from.reaches(*address) != is_open) {
                    let verb = if is_open { "does not reach" } else { "gets past the NetworkPolicy to" };
                    return Err(format!("the pod on {} {verb} {address}", from.host.name()));
                }
            }
            Ok(())
        };
        within(patience, || all_are(true))?;
        let policy = json!({
            "apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "closed"},
            "spec": {"podSelector": {}, "policyTypes": ["Ingress"]},
        });
        self.kubectl(["apply", "--filename=-"]).stdin(policy.to_string()).run();
        within(patience, || all_are(false))?;
        self.kubectl(["delete", "networkpolicy", "closed"]).run();
        within(patience, || all_are(true))?;
        within(patience, || self.readiness())?;
        self.hosts.iter().zip(&errors).try_for_each(|(host, before)| logs::none_repeats(host, before))
    }

    /// Asserts that our structs read every resource that Calico's programs and the roll-out have stored.
    pub fn assert_resources_are_understood(&self) {
        let release = self.releases[0].tag.trim_start_matches('v').parse().unwrap();
        // calicoctl reads IPAM's settings only through `ipam show`.
        for schema in SCHEMAS.iter().filter(|schema| schema.kind != "IPAMConfiguration" && schema.is_in(release)) {
            let stored: Value = serde_json::from_str(&self.calicoctl(["get", schema.kind, "-ojson"]).run()).unwrap();
            assert!(schema.kind != "Node" || !list(&stored["items"]).is_empty());
            for item in list(&stored["items"]) {
                let read = (schema.reread)(&Object::new(item).unwrap()).unwrap();
                read.unwrap_or_else(|error| panic!("{error} in {item}"));
            }
        }
    }

    fn readiness(&self) -> Result<(), String> {
        let is_ready = |object: &Value| {
            list(&object["status"]["conditions"]).iter().any(|it| it["type"] == "Ready" && it["status"] == "True")
        };
        let objects = self.get(["nodes,pods", "--namespace=kube-system"]);
        let mut present = list(&objects["items"]).iter().filter(|it| it["metadata"]["deletionTimestamp"].is_null());
        if let Some(object) = present.find(|object| !is_ready(object) && !has_no_kubelet(object)) {
            return Err(format!("the {} {} is not ready", object["kind"], name(object)));
        }
        for host in self.hosts.iter().filter(|host| host.exists("/etc/systemd/system/calico-node.service")) {
            host.attempt(["systemctl", "is-active", "calico-node"]).into_result()?;
        }
        Ok(())
    }

    /// One pod on each Kubernetes node, made if it is missing.
    pub fn pods(&self) -> Vec<Pod<'_>> {
        let nodes = self.get(["nodes"]);
        let nodes = list(&nodes["items"]).iter().filter(|node| !has_no_kubelet(node));
        let hosts: Vec<_> =
            nodes.map(|node| self.hosts.iter().find(|host| host.name() == name(node)).unwrap()).collect();
        assert!(hosts.len() > 1, "there are no two nodes to connect");
        let pod = |host: &&Node| {
            json!({
                "apiVersion": "v1", "kind": "Pod",
                "metadata": {"name": format!("web-{}", host.name()), "labels": {"host": host.name()}},
                "spec": {"nodeName": host.name(), "containers": [{"name": "web", "image": format!("{REGISTRY}/web:lab")}]},
            })
        };
        let all = json!({"apiVersion": "v1", "kind": "List", "items": hosts.iter().map(pod).collect::<Vec<_>>()});
        self.kubectl(["apply", "--filename=-"]).stdin(all.to_string()).run();
        hosts
            .into_iter()
            .map(|host| host.wait_for("its pod", || self.running_pod(host, "default", &format!("web-{}", host.name()))))
            .collect()
    }

    pub fn running_pod<'site>(&self, host: &'site Node, namespace: &str, pod: &str) -> Result<Pod<'site>, String> {
        let status = self.get(["pod", pod, "--namespace", namespace])["status"].take();
        let addresses: Vec<IpAddr> =
            list(&status["podIPs"]).iter().map(|it| it["ip"].as_str().unwrap().parse().unwrap()).collect();
        let script =
            r#"cd /run/netns; for each in *; do [ -z "$(ip -n $each -o address show to $0)" ] || echo $each; done"#;
        let network = addresses.first().map(|address| host.attempt(["sh", "-c", script, &address.to_string()]).stdout);
        match network.filter(|found| !found.is_empty() && status["phase"] == "Running") {
            Some(found) => Ok(Pod { host, addresses, network: format!("--net=/run/netns/{}", found.trim_end()) }),
            None => Err(self.kubectl(["events", "--namespace", namespace, &format!("--for=pod/{pod}")]).run()),
        }
    }

    /// The Secret `bgp`.
    pub fn create_password(&self) {
        self.kubectl(["create", "secret", "generic", "bgp", "-nkube-system", "--from-literal=password=secret"]).run();
    }

    /// Asserts that new pods on these hosts, each in a block that no node has had, pass packets of full size to each
    /// other. Old pods and small packets hide faults. `round` is another on each call.
    #[track_caller]
    pub fn assert_new_pods_talk(&self, numbers: &[u8], round: u8) {
        let name = |number: &u8| format!("new-{round}-n{number}");
        for number in numbers {
            let address = format!(r#"["10.244.{}.197"]"#, 4 * round + number);
            let pod = json!({
                "apiVersion": "v1", "kind": "Pod",
                "metadata": {"name": name(number), "annotations": {"cni.projectcalico.org/ipAddrs": address}},
                "spec": {"nodeName": format!("n{number}"), "containers": [{"name": "web", "image": format!("{REGISTRY}/web:lab")}]},
            });
            self.kubectl(["create", "--filename=-"]).stdin(pod.to_string()).run();
        }
        let running = |number: &u8| {
            let host = self.host(*number);
            host.wait_for("its new pod", || self.running_pod(host, "default", &name(number)))
        };
        let pods: Vec<_> = numbers.iter().map(running).collect();
        let ping = r#"mtu=$(ip -oneline link show eth0 | cut -d' ' -f5); ping -c1 -W1 -Mdo -s $((mtu - 28)) "$0""#;
        for (from, to) in pods.iter().flat_map(|from| pods.iter().map(move |to| (from, to.addresses[0].to_string()))) {
            let pass = || from.host.attempt(["nsenter", &from.network, "sh", "-c", ping, &to]).into_result().map(drop);
            within(Duration::from_secs(20), pass).unwrap_or_else(|error| panic!("from {}: {error}", from.host.name()));
        }
        self.kubectl(["delete", "pods", "--wait=false"]).args(numbers.iter().map(name)).run();
    }

    /// Deletes the pods and makes them again, so that the CNI plugin runs on every node.
    pub fn recreate_pods(&self) -> Vec<Pod<'_>> {
        self.kubectl(["delete", "pods", "--all", "--timeout=120s"]).run();
        self.pods()
    }
}
