//! A cluster's hosts, pods and policies, sorted into classes and ready to be asked.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use super::objects::{Body, Item, PolicyObjects};
use super::operators;
use super::pods::Pod;
use super::pools::{Pool, pools};
use super::population::Builder;
use super::ranges::{Partition, Ranges};
use super::ruleset::{Platform, Ruleset, Table};
use super::settings::Settings;
use super::subject::{Subject, Subjects};
use super::wiring::Wiring;
use crate::model::Host;
use crate::model::plan::ClusterView;
use crate::value::{Cidr, Family};

pub(crate) struct Evaluator<'a> {
    pub cluster: &'a ClusterView,
    pub policy_objects: PolicyObjects,
    pub ruleset: Ruleset,
    pub settings: Vec<Settings>,
    pub pools: Vec<Pool>,
    pub wirings: Vec<Wiring>,
    /// For each host of the plan, a place in the wirings if it runs Felix.
    pub nodes: Vec<Option<usize>>,
    /// For each host, a number that it shares with the hosts that policy cannot tell from it.
    pub classes: Vec<usize>,
    pub sets: Vec<(Ranges, Subject)>,
    /// The pods that have a network of their own.
    pub pods: Vec<(Arc<Item>, Subject)>,
    /// Their places, by address.
    pub pod_at: HashMap<IpAddr, usize>,
    /// The pods and host endpoints that each address belongs to, apart from automatic endpoints.
    pub holders: HashMap<IpAddr, Vec<Subject>>,
    pub partition: Partition,
    /// That of the one node which stands for all of a plan without hosts.
    pub(super) of_any_node: Wiring,
    /// The hosts' places, by address.
    by_address: Vec<(IpAddr, usize)>,
}

impl<'a> Evaluator<'a> {
    pub fn new(cluster: &'a ClusterView, platform: &Platform, mut policy_objects: PolicyObjects) -> Self {
        operators::add(cluster, platform, &mut policy_objects);
        let ruleset = Ruleset::new(&policy_objects, platform);
        let mut builder = Builder {
            cluster,
            policy_objects: &policy_objects,
            subjects: Subjects::new(&ruleset),
            holders: HashMap::new(),
        };
        let (sets, pods) = (builder.sets(), builder.pods());
        let (settings, wirings, nodes) = builder.nodes();
        let (holders, pools) = (builder.holders, pools(cluster, &policy_objects));

        let of_pools: Vec<Ranges> = pools.iter().map(|pool| [pool.range].into_iter().collect()).collect();
        let failsafes = settings.iter().flat_map(|it| it.failsafes.iter().flatten()).flat_map(|it| &it.peers);
        let of_sets = sets.iter().map(|(ranges, _)| ranges);
        let partition = Partition::new(ruleset.ranges.all.iter().chain(of_sets).chain(failsafes).chain(&of_pools));
        let hosts = cluster.hosts().enumerate();
        let mut by_address: Vec<_> = hosts.flat_map(|(at, host)| host.addresses().map(move |it| (it, at))).collect();
        by_address.sort_unstable();
        let addresses = pods.iter().enumerate().filter_map(|(at, (item, _))| Some((at, &item.pod()?.addresses)));
        let pod_at = addresses.flat_map(|(at, all)| all.iter().map(move |it| (*it, at))).collect();
        let classes = Vec::new();
        let evaluator = Self {
            cluster,
            policy_objects,
            ruleset,
            settings,
            pools,
            wirings,
            nodes,
            classes,
            sets,
            pods,
            pod_at,
            holders,
            partition,
            of_any_node: Wiring::default(),
            by_address,
        };
        Self { classes: evaluator.classify(), ..evaluator }
    }

    fn classify(&self) -> Vec<usize> {
        let has_subnets = self.pools.iter().any(|pool| pool.is_cross_subnet);
        let (mut classes, mut last) = (Table::default(), None);
        let class = |(at, host): (usize, &Host)| {
            let addresses = Family::BOTH.map(|family| {
                let address = host.address_of(family)?;
                let subnet = host.subnet(family).filter(|_| has_subnets);
                Some((self.partition.number(address), self.holders.get(&address), subnet))
            });
            let tunnels = self.tunnel_addresses(host).iter().map(|address| self.partition.number(*address));
            let likeness = (self.nodes[at], addresses, Vec::from_iter(tunnels));
            // Neighbours are mostly alike, and comparing is quicker than hashing.
            match &last {
                Some((known, class)) if *known == likeness => *class,
                _ => last.insert((likeness.clone(), classes.place(likeness))).1,
            }
        };
        self.cluster.hosts().enumerate().map(class).collect()
    }

    /// The addresses that a dump shows on the host's tunnels.
    pub fn tunnel_addresses(&self, host: &Host) -> &[IpAddr] {
        let node = self.policy_objects.node(host.name().as_str());
        if let Some(Body::Node(addresses)) = node.map(|node| &node.body) { addresses } else { &[] }
    }

    pub fn host_at(&self, address: IpAddr) -> Option<usize> {
        self.by_address.binary_search_by_key(&address, |(own, _)| *own).ok().map(|at| self.by_address[at].1)
    }

    /// The place of the pod's node, if that is planned and runs Felix.
    pub fn node_of(&self, pod: &Pod) -> Option<usize> {
        self.cluster.position(pod.node.as_ref()?).filter(|at| self.nodes[*at].is_some())
    }

    /// Whether each address in the range is a node's.
    pub fn has_only_nodes_in(&self, range: Cidr) -> bool {
        let from = self.by_address.partition_point(|(address, _)| *address < range.network());
        let inside = self.by_address[from..].iter().take_while(|(address, _)| range.contains(*address));
        inside.filter(|(_, at)| self.nodes[*at].is_some()).count() as u128 == range.size()
    }

    /// Whether a node has an address in the range.
    pub fn has_node_in(&self, range: Cidr) -> bool {
        let from = self.by_address.partition_point(|(address, _)| *address < range.network());
        let mut inside = self.by_address[from..].iter().take_while(|(address, _)| range.contains(*address));
        inside.any(|(_, at)| self.nodes[*at].is_some())
    }
}
