//! The inventory of the dump's Nodes, and the roles of its hosts.

use std::collections::BTreeMap;
use std::net::IpAddr;

use proc_macro2::TokenStream;
use quote::quote;
use serde_json::{Value, json};

use super::basis::kubeadm;
use super::code::{Code, call, set};
use super::problem::{ASSUMED, INCOMPLETE};
use super::sketch::{Field, Sketch, field};
use crate::calico::kinds::node::KubernetesNode;
use crate::calico::{CalicoNode, Calicoctl, Cni, RouteReflector};
use crate::format::{Command, Data, without_unset};
use crate::inventory::{Group, Inventory};
use crate::model::{Addons, BinarySource, Host};
use crate::path;
use crate::rule::{Diagnostic, Error};
use crate::runtime::{Containerd, CriO, Docker};
use crate::state::found::Found;
use crate::state::keyed::entries;
use crate::state::machines::Machine;
use crate::value::{AsNumber, Family, Label};

/// Kubespray's names.
const CONTROL_PLANE: &str = "kube_control_plane";
const WORKERS: &str = "kube_node";
const REFLECTORS: &str = "calico_rr";

/// What Calico's settings rely on of one node.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Traits {
    as_number: Option<AsNumber>,
    labels: Vec<Label>,
}

fn cluster_id(machine: &Machine<'_>) -> Option<IpAddr> {
    machine.bgp("routeReflectorClusterID", KubernetesNode::CLUSTER_ID)
}

fn traits(machine: &Machine<'_>, is_read: impl Fn(&str) -> bool) -> Traits {
    let labels =
        [&machine.kubernetes, &machine.calico].into_iter().flat_map(|node| entries(&node["metadata"]["labels"]));
    let is_implied = |key: &str, value: &str| match key {
        "kubernetes.io/hostname" => value == machine.name.as_str(),
        "route-reflector" => value == "true" && cluster_id(machine).is_some(),
        _ => [("kubernetes.io/os", "linux"), ("kubernetes.io/arch", "amd64")].contains(&(key, value)),
    };
    let labels: BTreeMap<_, _> = labels.filter_map(|(key, value)| Some((key, value.as_str()?))).collect();
    let labels = labels.into_iter().filter(|(key, value)| is_read(key) && !is_implied(key, value));
    Traits {
        as_number: machine.bgp("asNumber", KubernetesNode::AS_NUMBER),
        labels: labels.filter_map(|(key, value)| format!("{key}={value}").parse().ok()).collect(),
    }
}

/// A DaemonSet runs on Kubernetes' Linux nodes alone. Units run wherever Calico has a node.
fn members<'f, 'a>(found: &'f Found<'a>) -> impl Iterator<Item = &'f Machine<'a>> {
    let is_outside = |it: &Machine<'_>| it.kubernetes.is_null() && found.running.live.mentions("", "Node");
    let linux = found.machines.iter().filter(|it| !it.is_windows());
    linux.filter(move |it| !found.running.has_pods() || !is_outside(it))
}

/// An Ansible inventory in YAML, with Kubespray's groups and variables.
pub(super) fn inventory(found: &Found<'_>, assumptions: &mut Vec<Diagnostic>) -> Result<String, Error> {
    let (keys, mut hosts) = (found.label_keys(), json!({}));
    let mut groups = json!({ CONTROL_PLANE: { "hosts": {} }, WORKERS: { "hosts": {} } });
    let is_control_plane = |machine: &Machine<'_>| {
        let labels = &machine.kubernetes["metadata"]["labels"];
        ["control-plane", "master"].iter().any(|role| !labels[format!("node-role.kubernetes.io/{role}")].is_null())
    };
    let first = members(found)
        .next()
        .ok_or_else(|| Error::new(&INCOMPLETE, "the Nodes; or name the hosts with `--inventory`"))?;
    let stand_in = (!members(found).any(is_control_plane)).then_some(&first.name);
    assumptions.extend(stand_in.map(|name| {
        Diagnostic::new(
            &ASSUMED,
            format_args!("no Node has a control-plane label, so `{name}` is to apply the manifests"),
        )
    }));
    for machine in members(found) {
        // An address that Calico does not use would switch its family on.
        let is_registered = Family::BOTH.into_iter().any(|family| machine.link(family).is_some());
        let has_pool = |family: Family| {
            found.settings.iter().any(|it| {
                it.fields["spec"]["cidr"].as_str().is_some_and(|cidr| cidr.contains(':') == (family == Family::V6))
            })
        };
        let [ip, ip6] = Family::BOTH.map(|family| match machine.link(family) {
            Some(link) if link.prefix_length < family.bits() => Some(link.to_string()),
            Some(link) => Some(link.address.to_string()),
            None if is_registered || (family == Family::V6 && !has_pool(family)) => None,
            None => machine.internal_address(family).map(|address| address.to_string()),
        });
        let reached =
            Family::BOTH.into_iter().find_map(|family| machine.internal_address(family).or(machine.address(family)));
        if ip.is_none() && ip6.is_none() {
            let detail =
                format_args!("an address of the Node `{}`; or name the hosts with `--inventory`", machine.name);
            return Err(found.running.live.locate(machine.object, Diagnostic::new(&INCOMPLETE, detail)).into());
        }
        let (name, Traits { as_number, labels }) = (machine.name.as_str(), traits(machine, |key| keys.contains(key)));
        let labels: Value = labels.iter().map(|label| (label.key(), label.value())).collect();
        hosts[name] = without_unset(
            json!({ "ansible_host": reached, "ip": ip, "ip6": ip6, "local_as": as_number, "node_labels": labels }),
        );
        let group = if is_control_plane(machine) || stand_in == Some(&machine.name) { CONTROL_PLANE } else { WORKERS };
        for group in [group].into_iter().chain(cluster_id(machine).map(|_| REFLECTORS)) {
            groups[group]["hosts"][name] = json!({});
        }
    }
    Data::from_json(json!({ "all": { "hosts": hosts, "children": groups } })).to_yaml()
}

/// The hosts of the program, as its code names them.
struct Hosts {
    /// By node name, what the inventory lacks.
    amendments: BTreeMap<String, Traits>,
}

impl Hosts {
    fn new(found: &Found<'_>, nodes: &Group) -> Self {
        let keys = found.label_keys();
        let amendments = nodes.iter().filter_map(|host| {
            let machine = &found.machines[found.machines.binary_search_by_key(&host.name(), |it| &it.name).ok()?];
            let mut lacking = traits(machine, |key| keys.contains(key));
            lacking.labels.retain(|label| !host.labels().contains(label));
            lacking.as_number = lacking.as_number.filter(|number| host.as_number() != Some(*number));
            (lacking != Traits::default()).then(|| (host.name().to_string(), lacking))
        });
        Self { amendments: amendments.collect() }
    }

    fn amended(host: Host, traits: &Traits) -> Code<Host> {
        let mut host = Code { value: host, tokens: quote!(host) };
        set!(host.with_as_number <- traits.as_number);
        set!(host.with_label <- traits.labels.iter().cloned());
        host
    }

    /// The function that adds what the inventory lacks.
    fn function(&self, any: &Host) -> TokenStream {
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        self.amendments.iter().for_each(|(name, traits)| alike.entry(traits).or_default().push(name));
        let arms = alike.into_iter().map(|(traits, names)| {
            let amended = Self::amended(any.clone(), traits).tokens;
            quote!(#(#names)|* => #amended)
        });
        quote! {
            /// What the Nodes have and the inventory does not say: `local_as` and `node_labels`.
            fn amended(host: Host) -> Host {
                match host.name().as_str() {
                    #(#arms,)*
                    _ => host,
                }
            }
        }
    }

    /// The group in that variable, or only its hosts with those names.
    fn of(&self, group: &Group, variable: TokenStream, names: Option<&[String]>) -> Code<Vec<Host>> {
        let chosen =
            group.iter().filter(|host| names.is_none_or(|names| names.iter().any(|name| name == host.name().as_str())));
        let amend = |host: Host| match self.amendments.get(host.name().as_str()) {
            Some(traits) => Self::amended(host, traits).value,
            None => host,
        };
        let filter = names.map(|names| quote!(.filter(|host| [#(#names),*].contains(&host.name().as_str()))));
        let map = (!self.amendments.is_empty()).then(|| quote!(.map(amended)));
        let tokens =
            if filter.is_none() && map.is_none() { quote!(&#variable) } else { quote!(#variable.iter() #filter #map) };
        Code { value: chosen.map(amend).collect(), tokens }
    }
}

pub(super) fn add_roles(sketch: &mut Sketch, found: &Found<'_>, inventory: &Inventory) -> Result<(), Error> {
    let (control_plane, reflectors) =
        (inventory.group(CONTROL_PLANE)?, inventory.find_group(REFLECTORS).unwrap_or_default());
    let mut nodes = control_plane.union(&inventory.group(WORKERS)?);
    let apart = (!reflectors.without(&nodes).is_empty()).then(|| quote!(.union(&inventory.group(#REFLECTORS)?)));
    nodes = nodes.union(&reflectors);
    sketch.prologue = quote! {
        let control_plane = inventory.group(#CONTROL_PLANE)?;
        let nodes = control_plane.union(&inventory.group(#WORKERS)?)#apart;
    };
    let hosts = Hosts::new(found, &nodes);
    sketch
        .functions
        .extend(nodes.iter().next().filter(|_| !hosts.amendments.is_empty()).map(|any| hosts.function(&any)));

    let (applying, is_shared) = runtimes(sketch, found, &control_plane);
    let fields = applier(sketch, found, &applying);
    let summary = " The first of these hosts applies the manifests.";
    sketch.add_role(
        "control_plane",
        "ControlPlane",
        summary,
        vec![(fields, hosts.of(&control_plane, quote!(control_plane), None))],
    );

    let (mut fields, mut summary) = (
        Vec::from_iter(is_shared.then(|| applying.clone())),
        " Calico's pods bring all that they need. The hosts are declared so that they are checked.",
    );
    if !found.running.has_pods() {
        sketch.assume(
            "the dump has no DaemonSet, so calico-node is taken to run from units with the default settings. Compare \
             what `gen` writes with the hosts' units and CNI files before you roll out",
        );
        (fields, summary) =
            (vec![applying, field!(node: CalicoNode), field!(cni: Cni)], " A host that runs calico-node from a unit.");
    }
    sketch.add_role("nodes", "Node", summary, vec![(fields, hosts.of(&nodes, quote!(nodes), None))]);

    // Without BIRD, a cluster ID on a Node does nothing.
    let mut by_id = BTreeMap::<_, Vec<_>>::new();
    for machine in members(found).filter(|_| found.running.backend().is_none_or(|it| it == "bird")) {
        cluster_id(machine).into_iter().for_each(|id| by_id.entry(id).or_default().push(machine.name.to_string()));
    }
    let mut of_group = Vec::from_iter(reflectors.iter().map(|host| host.name().to_string()));
    of_group.sort();
    let values = by_id.iter().map(|(id, names)| {
        let mut reflector = call!(RouteReflector::new());
        set!(reflector.with_cluster_id(*id) if reflector.value != RouteReflector::new().with_cluster_id(*id));
        let on = if *names == of_group {
            sketch.prologue.extend(quote!(let reflectors = inventory.group(#REFLECTORS)?;));
            hosts.of(&reflectors, quote!(reflectors), None)
        } else {
            hosts.of(&nodes, quote!(nodes), Some(names))
        };
        (vec![field!(reflector: RouteReflector = reflector)], on)
    });
    let values = values.collect();
    sketch.add_role("reflectors", "Reflector", " A node that passes routes on between its peers.", values);
    Ok(())
}

/// The runtime of the control plane, and whether all nodes have it.
fn runtimes(sketch: &mut Sketch, found: &Found<'_>, control_plane: &Group) -> (Field, bool) {
    fn runtime<'a>(machine: &'a Machine<'_>) -> Option<&'a str> {
        Some(machine.reported("containerRuntimeVersion").split_once("://")?.0)
    }
    let first = control_plane.iter().map(|host| host.name().clone()).min();
    let own = members(found).filter(|it| Some(&it.name) == first.as_ref()).chain(members(found)).find_map(runtime);
    let is_shared = members(found).filter_map(runtime).all(|other| Some(other) == own);
    let field = match own {
        Some("docker") => field!(runtime: Docker),
        Some("cri-o") => field!(runtime: CriO),
        _ => {
            if own != Some("containerd") {
                sketch.assume("the hosts' container runtime is taken to be containerd");
            }
            let mut containerd = call!(Containerd::new());
            set!(containerd.with_program(path!("/usr/local/bin/ctr")) if found.is_kubespray());
            field!(runtime: Containerd = containerd)
        }
    };
    (field, is_shared)
}

fn applier(sketch: &mut Sketch, found: &Found<'_>, runtime: &Field) -> Vec<Field> {
    let (mut ctl, mut addons) = (call!(Calicoctl::new()), call!(Addons::new()));
    // CRI-O has no command that copies a program out of an image.
    if runtime.of_type.to_string() == "CriO" {
        sketch.assume("under CRI-O, calicoctl is taken to be installed on the control plane");
        set!(ctl.with_program(path!("/usr/local/bin/calicoctl")));
        set!(ctl.with_source(call!(BinarySource::present())));
    }
    set!(addons.with_kubectl(call!(Command::new(path!("/usr/local/bin/kubectl")))) if found.is_kubespray());
    if found.is_kubespray() || kubeadm(&found.running).is_object() {
        set!(addons.with_kubeconfig(path!("/etc/kubernetes/admin.conf")));
    } else {
        sketch.assume(
            "nothing shows that kubeadm made this cluster, so root's `kubectl` on the control plane is taken to find its \
             own credentials. Name others in `Addons`, or import with `--synced` if no roll-out logs in to the hosts",
        );
    }
    vec![runtime.clone(), field!(ctl: Calicoctl = ctl), field!(addons: Addons = addons)]
}
