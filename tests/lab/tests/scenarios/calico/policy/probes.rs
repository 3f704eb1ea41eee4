//! Hosts and pods that listen on ports, and try those of the others.

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::atomic::{AtomicU16, Ordering};

use calico_dsl::calico::policy::Port;
use calico_dsl::ip;
use calico_dsl_lab::Node;
use serde_json::{Value, json};

use crate::calico::site::{REGISTRY, Site, addresses};

const PROGRAM: &str = include_str!("probe.py");

pub type Place = (IpAddr, Port);

/// A network namespace with its addresses.
pub struct Probe<'site> {
    pub name: String,
    pub node: &'site Node,
    pub addresses: Vec<IpAddr>,
    /// The `nsenter` flag for it.
    network: String,
}

fn word((address, port): &Place) -> String {
    format!("{address},{},{}", port.number(), port.transport().to_string().to_lowercase())
}

impl<'site> Probe<'site> {
    pub fn of_node(name: &str, node: &'site Node, addresses: Vec<IpAddr>) -> Self {
        Self { name: name.to_owned(), node, addresses, network: "--net=/proc/1/ns/net".to_owned() }
    }

    pub fn host(site: &'site Site, number: u8) -> Self {
        Self::of_node(site.host(number).name(), site.host(number), addresses(number).into())
    }

    pub fn switch(site: &'site Site) -> Self {
        Self::of_node("outside", &site.switch, vec![ip!("10.0.0.1"), ip!("fd00::1")])
    }

    /// Starts a pod on that host.
    pub fn pod(site: &'site Site, number: u8, namespace: &str, name: &str, labels: Value) -> Self {
        let host_port = (name == "web").then_some(super::services::HOST_PORT);
        let (node, ports) =
            (site.host(number), json!([{ "name": "data", "containerPort": 5432, "hostPort": host_port }]));
        let container = json!({ "name": "main", "image": format!("{REGISTRY}/web:lab"), "ports": ports });
        let items = json!([
            { "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": name, "namespace": namespace } },
            {
                "apiVersion": "v1", "kind": "Pod", "metadata": { "name": name, "namespace": namespace, "labels": labels },
                "spec": { "nodeName": node.name(), "serviceAccountName": name, "containers": [container] },
            },
        ]);
        let list = json!({ "apiVersion": "v1", "kind": "List", "items": items }).to_string();
        node.wait_for("its pod to be accepted", || {
            site.kubectl(["apply", "--filename=-"]).stdin(&list).attempt().into_result()
        });
        let pod = node.wait_for("its pod", || site.running_pod(node, namespace, name));
        Self { name: format!("{namespace}/{name}"), node, addresses: pod.addresses, network: pod.network }
    }

    fn words(&self, verb: &[&str], places: &[Place]) -> Vec<String> {
        let start = ["nsenter", &self.network, "python3", "-c", PROGRAM];
        start.iter().chain(verb).map(|word| (*word).to_owned()).chain(places.iter().map(word)).collect()
    }

    fn unit(&self, purpose: &str) -> String {
        format!("{purpose}-{}", self.name.replace('/', "-"))
    }

    /// Answers on these ports, at each of its addresses.
    pub fn serve(&self, ports: &[Port]) {
        let places: Vec<_> =
            self.addresses.iter().flat_map(|address| ports.iter().map(|port| (*address, *port))).collect();
        self.node.spawn(&self.unit("serve"), self.words(&["serve"], &places));
    }

    /// Those of the places that answer a new connection.
    pub fn reaches(&self, places: &[Place]) -> HashSet<Place> {
        static USED: AtomicU16 = AtomicU16::new(0);
        let first = 33000 + USED.fetch_add(places.len() as u16, Ordering::Relaxed) % 27000;
        let answered = self.node.run(self.words(&["try", &first.to_string()], places));
        places.iter().filter(|place| answered.lines().any(|line| line == word(place))).copied().collect()
    }

    /// Connects to each of the places four times a second, until [`stop`](Self::stop).
    pub fn watch(&self, places: &[Place]) {
        let into_file = ["sh", "-c", r#"exec "$@" >"/run/$0""#, &self.unit("watch")].map(String::from);
        self.node.spawn(&self.unit("watch"), into_file.into_iter().chain(self.words(&["watch"], places)));
    }

    /// A line for each connection that was tried, which begins with `opened` or `failed`.
    pub fn stop(&self) -> Vec<String> {
        let log = self.node.shell(&format!("systemctl stop {0}; cat /run/{0}", self.unit("watch")));
        assert!(!log.is_empty(), "{} has tried no connection", self.name);
        log.lines().map(|line| format!("{line} from {}", self.name)).collect()
    }
}
