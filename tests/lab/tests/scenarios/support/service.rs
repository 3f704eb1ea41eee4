//! `calico-node.service` on a node, and the checks of it. They return what is wrong, so that the
//! scenarios with planted faults can show that they notice.

use std::collections::BTreeMap;

use calico_dsl::Plan;
use calico_dsl::format::container::Container;
use calico_dsl_lab::stand_in::Record;
use calico_dsl_lab::{Node, Registry, StandInImage};

use super::clusters::NAME;
use super::output::Output;

pub const UNIT: &str = "calico-node.service";
pub const UNIT_FILE: &str = "/etc/systemd/system/calico-node.service";

/// What the image and the runtimes give every container.
const OWN_VARIABLES: [&str; 4] = ["PATH", "HOME", "HOSTNAME", "container"];
const OWN_MOUNTS: [&str; 6] = ["/", "/run", "/run/.containerenv", "/etc/hosts", "/etc/hostname", "/etc/resolv.conf"];
const OWN_TREES: [&str; 3] = ["/dev", "/proc", "/sys"];

pub fn is_runtimes_mount(point: &str) -> bool {
    OWN_MOUNTS.contains(&point) || OWN_TREES.iter().any(|tree| std::path::Path::new(point).starts_with(tree))
}

pub struct Service<'node> {
    node: &'node Node,
    pub container: Container,
}

impl<'node> Service<'node> {
    /// Publishes `image` under the planned name, and puts the host's files on the node.
    pub fn install(node: &'node Node, registry: &Registry<'_>, plan: &Plan, image: &StandInImage) -> Self {
        let container = plan.host(NAME).unwrap().container("calico-node").unwrap().clone();
        registry.push(&container.image().to_string(), image);
        Output::of(plan).install(NAME, node);
        Self { node, container }
    }

    pub fn runs(&self) -> Vec<Record> {
        Record::all_in(&self.node.journal(UNIT))
    }

    /// Runs `systemctl start` or `restart`. The container must come up at the first try.
    pub fn launch(&self, verb: &str) -> Result<Record, String> {
        let before = self.runs().len();
        let asked = self.node.attempt(["systemctl", verb, UNIT]);
        self.node.wait_for("calico-node to start or to fail", || match self.runs().into_iter().nth(before) {
            Some(run) => Ok(Ok(run)),
            None if self.node.property(UNIT, "SubState") == "running" => Err("it has printed nothing"),
            None => Ok(Err(format!("calico-node did not start: {}{}", asked.stderr, self.node.journal(UNIT)))),
        })
    }

    /// Does something to the running service, and waits for systemd to bring up one new container.
    pub fn survive(&self, harm: &[&str]) -> Record {
        let before = self.runs().len();
        self.node.run(harm);
        self.node.wait_for("a new container", || self.runs().into_iter().nth(before).ok_or("there is none"))
    }

    /// The ids, within the node, of the first processes of all stand-in containers.
    pub fn payloads(&self) -> Vec<String> {
        let pattern = format!("^/bin/busybox sh {}", StandInImage::PROGRAM);
        let is_first = |pid: &&str| {
            let status = self.node.attempt(["cat", &format!("/proc/{pid}/status")]).stdout;
            status.lines().any(|line| line.starts_with("NSpid:") && line.ends_with("\t1"))
        };
        self.node.attempt(["pgrep", "-f", &pattern]).stdout.lines().filter(is_first).map(String::from).collect()
    }

    /// One container runs, with the planned privileges, variables and mounts and with no others.
    pub fn check(&self, run: &Record) -> Result<(), String> {
        let payloads = self.payloads();
        let [pid] = &payloads[..] else { return Err(format!("the containers are {payloads:?}")) };
        same("the command", &run.argv[..], &[StandInImage::PROGRAM.to_owned()])?;

        let planned = self.container.env().map(|(name, value)| (name.to_string(), value.as_text().unwrap().to_owned()));
        let mut received = run.environment.clone();
        received.retain(|name, _| !OWN_VARIABLES.contains(&name.as_str()));
        same_entries("the variable", &received, &planned.collect())?;

        let mounts = self.container.mounts();
        let planned: BTreeMap<_, _> =
            mounts.iter().map(|mount| (mount.target().to_string(), mount.is_read_only())).collect();
        let received = run.mounts.iter().filter(|(point, _)| planned.contains_key(*point) || !is_runtimes_mount(point));
        let received = received.map(|(point, mount)| (point.clone(), mount.read_only)).collect();
        same_entries("being read-only of the mount", &received, &planned)?;
        let inode = |path: &str| self.node.run(["stat", "--dereference", "--format=%d:%i %F", path]);
        for mount in mounts {
            let inside = inode(&format!("/proc/{pid}/root{}", mount.target()));
            same(&format!("what is at {}", mount.target()), &inside, &inode(mount.host_path().unwrap().as_str()))?;
        }

        same("the network", &inode(&format!("/proc/{pid}/ns/net")), &inode("/proc/1/ns/net"))?;
        let capabilities = |pid: &str| self.node.run(["grep", "CapEff", &format!("/proc/{pid}/status")]);
        same("the set of capabilities", &capabilities(pid), &capabilities("1"))
    }

    /// Stops the service: the container gets SIGTERM and goes, and the unit ends inactive.
    pub fn stop(&self) -> Result<(), String> {
        self.node.run(["systemctl", "stop", UNIT]);
        if !self.runs().last().is_some_and(|run| run.terminated) {
            return Err("the container got no SIGTERM".to_owned());
        }
        same("the unit's state", self.node.property(UNIT, "ActiveState").as_str(), "inactive")?;
        same("the list of containers", &self.payloads()[..], &[])
    }
}

fn same<T: PartialEq + std::fmt::Debug + ?Sized>(what: &str, found: &T, planned: &T) -> Result<(), String> {
    if found == planned { Ok(()) } else { Err(format!("{what} is {found:?}, and should be {planned:?}")) }
}

fn same_entries<T: PartialEq + std::fmt::Debug>(
    what: &str,
    found: &BTreeMap<String, T>,
    planned: &BTreeMap<String, T>,
) -> Result<(), String> {
    let mut keys = found.keys().chain(planned.keys());
    keys.try_for_each(|key| same(&format!("{what} {key}"), &found.get(key), &planned.get(key)))
}
