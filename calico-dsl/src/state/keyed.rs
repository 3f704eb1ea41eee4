//! Rewrites an object so that two spellings of it can be compared field by field.
//!
//! A pod's containers, variables and mounts become maps, by name or by path. A mount holds its volume, a variable the
//! value that `calico-config` gives it, and a role the single rights of its rules. The CNI template is parsed.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::network::{self, TEMPLATE};
use crate::calico::kinds::installation::InstalledPool;
use crate::calico::kinds::values::LinkAddress;
use crate::format::kubernetes::Object;

/// Calico's own ConfigMap, whose values count as those of the variables that name them.
pub(crate) const CONFIG_MAP: &str = "calico-config";

/// The lists whose order means nothing.
const SETS: &[&str] = &[
    "/spec/allowedUses",
    "/spec/reservedCIDRs",
    "/spec/serviceClusterIPs",
    "/spec/serviceExternalIPs",
    "/spec/serviceLoadBalancerIPs",
    "/spec/template/spec/tolerations",
    "/subjects",
];

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn entries(map: &Value) -> impl Iterator<Item = (&str, &Value)> {
    map.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The entry of that type in an object's `status.conditions`, or null.
pub(crate) fn condition<'a>(object: &'a Value, of_type: &str) -> &'a Value {
    items(&object["status"]["conditions"]).iter().find(|it| it["type"] == of_type).unwrap_or(&Value::Null)
}

pub(crate) fn json(object: &Object) -> Value {
    object.data().json().unwrap_or_default()
}

/// One verb on one resource, or on one URL.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Right<'a> {
    pub group: &'a str,
    pub resource: &'a str,
    pub name: &'a str,
    pub url: &'a str,
    pub verb: &'a str,
}

pub(crate) fn rights(rules: &Value) -> BTreeSet<Right<'_>> {
    let mut rights = BTreeSet::new();
    for rule in items(rules) {
        let each = |key: &str| items(&rule[key]).iter().map(text).chain(items(&rule[key]).is_empty().then_some(""));
        for (group, resource) in each("apiGroups").flat_map(|group| each("resources").map(move |it| (group, it))) {
            for (name, url) in each("resourceNames").flat_map(|name| each("nonResourceURLs").map(move |it| (name, it)))
            {
                rights.extend(each("verbs").map(|verb| Right { group, resource, name, url, verb }));
            }
        }
    }
    rights
}

/// What the objects of one side of a comparison refer to.
pub(crate) struct Surroundings {
    config: Value,
    /// The variables of the DaemonSet's containers `install-cni` and `calico-node`.
    variables: [Value; 2],
}

impl Surroundings {
    /// Of several ConfigMaps, the later ones' keys hide the earlier ones'.
    pub(crate) fn new<'a>(config_maps: impl IntoIterator<Item = &'a Object>, daemon_set: Option<&Object>) -> Self {
        let data = config_maps.into_iter().filter_map(|map| map.data().get::<Map<_, _>>("/data"));
        let mut around = Self { config: data.flatten().collect(), variables: Default::default() };
        if let Some(daemon_set) = daemon_set {
            let keyed = around.keyed(json(daemon_set));
            let pod = &keyed["spec"]["template"]["spec"];
            around.variables =
                [&pod["initContainers"]["install-cni"], &pod["containers"]["calico-node"]].map(|it| it["env"].clone());
        }
        around
    }

    /// The CNI file, with the placeholders for the node's name and its kubeconfig still in it.
    pub(crate) fn network(&self) -> Option<Value> {
        network::filled(self.config[TEMPLATE].as_str()?, &self.variables[0], &self.variables[1])
    }

    pub(crate) fn keyed(&self, mut object: Value) -> Value {
        if let Some(Value::Array(ranges)) = object.pointer_mut("/spec/reservedCIDRs") {
            for range in ranges {
                *range = text(range).parse::<LinkAddress>().map_or_else(|_| range.clone(), |whole| json!(whole));
            }
        }
        if let Some(Value::Array(tolerations)) = object.pointer_mut("/spec/template/spec/tolerations") {
            let fields = tolerations.iter_mut().filter_map(Value::as_object_mut);
            fields.for_each(|fields| fields.retain(|key, value| key != "operator" || value != "Equal"));
        }
        for list in ["/spec/failsafeInboundHostPorts", "/spec/failsafeOutboundHostPorts"] {
            let ports = object.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
            for port in ports.filter_map(Value::as_object_mut) {
                port.retain(|_, value| value != "");
                port.entry("protocol").and_modify(|protocol| *protocol = text(protocol).to_uppercase().into());
            }
        }
        normalise_pools(&mut object);
        // The operator adds this slash.
        if let Some(Value::String(registry)) = object.pointer_mut("/spec/registry").filter(|it| *it != "UseDefault") {
            registry.extend((!registry.is_empty() && !registry.ends_with('/')).then_some('/'));
        }
        for pointer in SETS {
            if let Some(Value::Array(set)) = object.pointer_mut(pointer) {
                set.sort_by_cached_key(Value::to_string);
            }
        }
        if let Some(Value::Object(pod)) = object.pointer_mut("/spec/template/spec") {
            let volumes = pod.remove("volumes").unwrap_or_default();
            for (_, list) in pod.iter_mut().filter(|(key, _)| ["containers", "initContainers"].contains(&key.as_str()))
            {
                *list = items(list).iter().map(|it| (container_key(it), self.container(it, &volumes))).collect();
            }
        }
        match (text(&object["kind"]), text(&object["metadata"]["name"])) {
            ("ClusterRole" | "Role", _) => object["rules"] = by_resource(&rights(&object["rules"])),
            ("ConfigMap", CONFIG_MAP) => {
                if let Some(template) = object.pointer_mut("/data").and_then(|data| data.get_mut(TEMPLATE)) {
                    let filled = network::filled(text(template), &self.variables[0], &self.variables[1]);
                    *template = filled.map_or_else(|| "(no valid JSON)".into(), by_plugin);
                }
            }
            _ => {}
        }
        object
    }

    fn container(&self, container: &Value, volumes: &Value) -> Value {
        let mut fields = container.as_object().cloned().unwrap_or_default();
        fields.remove("name");
        let variables = items(&container["env"]).iter().map(|it| (text(&it["name"]), self.value(it)));
        let mounts = items(&container["volumeMounts"]).iter().map(|it| (text(&it["mountPath"]), mount(it, volumes)));
        fields.extend([("env".to_owned(), variables.collect()), ("volumeMounts".to_owned(), mounts.collect())]);
        fields.into()
    }

    /// A variable's text as its `value` would spell it, or else its `valueFrom`.
    fn value(&self, variable: &Value) -> Value {
        let (source, reference) = (&variable["valueFrom"], &variable["valueFrom"]["configMapKeyRef"]);
        let is_resolved = reference["name"] == CONFIG_MAP && reference["key"] != TEMPLATE;
        match self.config[text(&reference["key"])].as_str().filter(|_| is_resolved) {
            Some(value) => value.replace('$', "$$").into(),
            None if source.is_object() => source.clone(),
            None => text(&variable["value"]).into(),
        }
    }
}

/// Calico 3.31 renamed this container, and Kubespray did not.
pub(crate) fn container_key(container: &Value) -> &str {
    match text(&container["name"]) {
        "mount-bpffs" => "ebpf-bootstrap",
        name => name,
    }
}

fn mount(mount: &Value, volumes: &Value) -> Value {
    let volume = items(volumes).iter().find(|volume| volume["name"] == mount["name"]).unwrap_or(&Value::Null);
    let fields = entries(mount).chain(entries(volume)).filter(|(key, _)| !["mountPath", "name"].contains(key));
    let mut whole: Value = fields.map(|(key, value)| (key, value.clone())).collect();
    if let Some(Value::String(path)) = whole.pointer_mut("/hostPath/path") {
        path.truncate(path.trim_end_matches('/').len().max(1));
    }
    if whole["secret"].is_object() {
        whole["readOnly"] = true.into();
    }
    whole
}

fn by_resource(rights: &BTreeSet<Right<'_>>) -> Value {
    let mut verbs = Map::new();
    for Right { group, resource, name, url, verb } in rights {
        let [group, name] =
            [(".", group), (" ", name)].map(|(mark, it)| if it.is_empty() { "".into() } else { [mark, it].concat() });
        if let Value::Array(known) = verbs.entry(format!("{url}{resource}{group}{name}")).or_insert(json!([])) {
            known.push((*verb).into());
        }
    }
    verbs.into()
}

/// The plugins by their type, and their order as `chain`.
fn by_plugin(mut network: Value) -> Value {
    let (mut plugins, mut chain) = (Map::new(), Vec::new());
    for (at, plugin) in items(&network["plugins"]).iter().cloned().enumerate() {
        let program = text(&plugin["type"]).to_owned();
        plugins.insert(if chain.contains(&program) { format!("{program} {at}") } else { program.clone() }, plugin);
        chain.push(program);
    }
    (network["plugins"], network["chain"]) = (plugins.into(), chain.into());
    network
}

/// Spells an Installation's pools in one way, so that two lists of them compare.
fn normalise_pools(object: &mut Value) {
    let Some(list) = object.pointer_mut("/spec/calicoNetwork/ipPools") else { return };
    if let Ok(mut pools) = serde_json::from_value::<Vec<InstalledPool>>(list.clone()) {
        pools.sort_by(|one, other| one.name.cmp(&other.name));
        *list = json!(pools);
    }
}
