//! Hosts as kubeadm leaves them, behind one switch that has no route out.

mod checks;
mod engines;
mod kubeadm;
mod logs;
mod status;
mod switch;
mod traffic;

use std::env;
use std::io::{self, Write};
use std::net::IpAddr;
use std::thread;

use calico_dsl_lab::{CalicoImages, Node, NodeCommand, StandInImage};
use serde_json::Value;
use tempfile::TempDir;

pub use checks::{connects, within};
pub use kubeadm::ADMIN;
pub use switch::{DOWNLOADS, REGISTRY, ROUTERS};

/// The hosts are `n1`, `n2` and so on, and `n1` has the control plane and Calico's etcd.
pub struct Site {
    pub hosts: Vec<Node>,
    /// The switch. It is also the first rack's router, the registry, and the machine that runs Ansible and Salt's master.
    pub switch: Node,
    /// The first is the one to install.
    pub releases: Vec<CalicoImages>,
    second_router: Option<Node>,
    exports: TempDir,
}

/// The IPv4 and the IPv6 address of the host with that number.
pub fn addresses(number: u8) -> [IpAddr; 2] {
    [[10, 0, 0, 10 + number].into(), [0xfd00, 0, 0, 0, 0, 0, 0, 0x10 + u16::from(number)].into()]
}

/// Prints past the test runner, which would hide it when the scenario passes.
pub fn announce(text: impl std::fmt::Display) {
    let line = format!("{}: {text}\n", thread::current().name().unwrap_or_default());
    io::stderr().write_all(line.as_bytes()).unwrap();
}

impl Site {
    /// The releases that `--calico` names.
    pub fn releases() -> Vec<CalicoImages> {
        let archives = env::var_os("CALICO_DSL_LAB_CALICO").unwrap_or_default();
        let archives = env::split_paths(&archives).filter(|archive| !archive.as_os_str().is_empty());
        archives.map(|archive| CalicoImages::import(&archive).unwrap()).collect()
    }

    /// Boots `count` hosts, of which the first `joined` are Kubernetes nodes. `None` if there is no Calico to run.
    pub fn boot(count: u8, joined: u8) -> Option<Self> {
        Self::bare(count, &[]).inspect(|site| site.start_kubernetes(joined))
    }

    /// The same with the real kubeadm, which all hosts join.
    pub fn boot_with_kubeadm(count: u8) -> Option<Self> {
        Self::bare(count, &kubeadm::images()).inspect(Self::run_kubeadm)
    }

    /// The registry also has these images.
    fn bare(count: u8, images: &[(String, StandInImage)]) -> Option<Self> {
        let releases = Self::releases();
        if releases.is_empty() {
            announce("SKIPPED, since it needs real Calico: pass --calico DIR");
            return None;
        }
        let hosts = (1..=count).map(|number| Node::boot_for_kubelet(&format!("n{number}"))).collect();
        let site = Self {
            hosts,
            switch: Node::boot("switch"),
            releases,
            second_router: None,
            exports: TempDir::new().unwrap(),
        };
        site.start_switch();
        (1..=count).for_each(|number| site.plug_in(site.host(number), &addresses(number)));
        site.start_registry(images);
        Some(site)
    }

    pub fn host(&self, number: u8) -> &Node {
        &self.hosts[usize::from(number) - 1]
    }

    /// Reboots a host. Its link comes up only after its services have begun to start.
    pub fn reboot(&mut self, number: u8) {
        self.hosts[usize::from(number) - 1].reboot();
        self.plug_in(self.host(number), &addresses(number));
    }

    pub fn kubectl(&self, words: impl IntoIterator<Item: AsRef<str>>) -> NodeCommand {
        self.host(1).command(["kubectl", "--kubeconfig", ADMIN]).args(words)
    }

    /// The calicoctl that the roll-out installed.
    pub fn calicoctl(&self, words: impl IntoIterator<Item: AsRef<str>>) -> NodeCommand {
        self.host(1).command(["calicoctl", "--allow-version-mismatch"]).args(words)
    }

    #[track_caller]
    pub fn get(&self, words: impl IntoIterator<Item: AsRef<str>>) -> Value {
        serde_json::from_str(&self.kubectl(["get", "--output=json"]).args(words).run()).unwrap()
    }

    #[track_caller]
    pub fn resource(&self, kind: &str, name: &str) -> Value {
        serde_json::from_str(&self.calicoctl(["get", kind, name, "--output=json"]).run()).unwrap()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}", self.kubectl(["get", "nodes,pods", "--all-namespaces", "--output=wide"]).attempt().stdout);
            self.hosts.iter().for_each(|host| eprintln!("{}", logs::tail(host)));
        }
    }
}
