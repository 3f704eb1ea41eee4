//! Reduces Kubernetes objects to flat facts, so that two spellings of one configuration come out equal.
//!
//! RBAC rules become single grants, variables get the values that their ConfigMap holds, mounts get their
//! volumes, the CNI template is filled in and parsed, and fields at the API server's default are dropped.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

/// Values by path, such as `DaemonSet/calico-node/spec/template/spec/hostNetwork`.
pub type Facts = BTreeMap<String, String>;

/// What stands for every member of a set.
const PRESENT: &str = "yes";

pub fn facts(objects: &[Value]) -> Result<Facts> {
    let mut facts = Facts::new();
    for object in objects {
        let mut body = object.clone();
        let (kind, name) = (text(&object["kind"]), text(&object["metadata"]["name"]));
        match kind {
            "ClusterRole" | "Role" => body["rules"] = grants(&object["rules"]),
            "ClusterRoleBinding" | "RoleBinding" => body["subjects"] = set(&object["subjects"]),
            // Their values are compared where a variable reads them.
            "ConfigMap" => body["data"] = Value::Null,
            "DaemonSet" | "Deployment" => {
                resolve_pod(&mut body["spec"]["template"], objects).with_context(|| format!("{kind} {name}"))?;
            }
            _ => {}
        }
        let path = format!("{kind}/{name}");
        ensure!(facts.insert(path.clone(), PRESENT.to_owned()).is_none(), "{path} is there twice");
        flatten(&path, &body, &mut facts);
    }
    // A pool's encapsulation is a field of its resource, or a variable if calico-node makes the pool.
    for (field, variable) in [("ipipMode", "CALICO_IPV4POOL_IPIP"), ("vxlanMode", "CALICO_IPV4POOL_VXLAN")] {
        let says_it = |path: &String, _: &mut String| path.ends_with(field) || path.ends_with(variable);
        let modes: Vec<_> = facts.extract_if(.., says_it).map(|(_, mode)| mode).collect();
        facts.insert(format!("pool/{field}"), modes.join(", "));
    }
    Ok(facts)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn flatten(path: &str, value: &Value, facts: &mut Facts) {
    match value {
        Value::Null => {}
        Value::Object(fields) => fields.iter().for_each(|(key, value)| flatten(&format!("{path}/{key}"), value, facts)),
        Value::Array(list) if list.iter().any(Value::is_object) => {
            list.iter().enumerate().for_each(|(at, item)| flatten(&format!("{path}/{at}"), item, facts));
        }
        _ if is_default(path, value) => {}
        _ => drop(facts.insert(path.to_owned(), if value == PRESENT { PRESENT.to_owned() } else { value.to_string() })),
    }
}

fn is_default(path: &str, value: &Value) -> bool {
    let defaults = [
        ("/readOnly", json!(false)),
        ("/hostNetwork", json!(false)),
        ("Probe/periodSeconds", json!(10)),
        ("/protocol", json!("TCP")),
        // For an image whose tag is not `latest`.
        ("/imagePullPolicy", json!("IfNotPresent")),
    ];
    defaults.iter().any(|(ending, default)| path.ends_with(ending) && value == default)
}

/// A list whose order means nothing.
fn set(list: &Value) -> Value {
    let member = |item: &Value| {
        let fields: BTreeMap<_, _> = item.as_object().into_iter().flatten().collect();
        fields.iter().map(|(key, value)| format!("{key}={value}").replace('"', "")).collect::<Vec<_>>().join(",")
    };
    items(list).iter().map(|item| (member(item), PRESENT)).collect()
}

fn grants(rules: &Value) -> Value {
    let mut grants = Map::new();
    for rule in items(rules) {
        let any = [Value::Null];
        let each = |key: &str| {
            if rule[key].is_array() { items(&rule[key]) } else { &any }.iter().map(text).collect::<Vec<_>>()
        };
        let mut lines = vec![String::new()];
        for key in ["apiGroups", "resources", "resourceNames", "nonResourceURLs", "verbs"] {
            lines =
                lines.iter().flat_map(|line| each(key).into_iter().map(move |part| format!("{line}:{part}"))).collect();
        }
        grants.extend(lines.into_iter().map(|line| (line, PRESENT.into())));
    }
    grants.into()
}

fn resolve_pod(template: &mut Value, objects: &[Value]) -> Result<()> {
    // A workload names and places its pods itself.
    for key in ["name", "namespace"] {
        template["metadata"][key].take();
    }
    let pod = &mut template["spec"];
    let volumes = pod["volumes"].take();
    pod["tolerations"] = set(&pod["tolerations"]);
    pod["initOrder"] = items(&pod["initContainers"]).iter().map(|container| container["name"].clone()).collect();
    for key in ["initContainers", "containers"] {
        let resolved = items(&pod[key])
            .iter()
            .map(|container| Ok((text(&container["name"]), resolve_container(container.clone(), &volumes, objects)?)));
        pod[key] = resolved.collect::<Result<_>>()?;
    }
    Ok(())
}

fn resolve_container(mut container: Value, volumes: &Value, objects: &[Value]) -> Result<Value> {
    if container["command"].is_array() {
        let arguments = container["args"].take();
        container["command"] = [items(&container["command"]), items(&arguments)].concat().into();
    }

    let mut mounts = Map::new();
    for mut mount in items(&container["volumeMounts"]).iter().cloned() {
        let name = mount["name"].take();
        let mut volume =
            items(volumes).iter().find(|volume| volume["name"] == name).cloned().context("a mount has no volume")?;
        volume["name"].take();
        if let Some(path) = volume.pointer_mut("/hostPath/path") {
            *path = text(path).trim_end_matches('/').into();
        }
        if volume["secret"].is_object() {
            mount["readOnly"] = true.into();
        }
        mount["volume"] = volume;
        mounts.insert(format!("[{}]", text(&mount["mountPath"].take())), mount);
    }
    container["volumeMounts"] = mounts.into();

    let mut env = Map::new();
    for variable in items(&container["env"]) {
        let value = match (&variable["valueFrom"]["configMapKeyRef"], &variable["valueFrom"]) {
            (_, Value::Null) => text(&variable["value"]).into(),
            (Value::Null, source) => {
                format!("<{}>", source["fieldRef"]["fieldPath"].as_str().context("an unknown source")?).into()
            }
            (reference, _) => {
                let is_named =
                    |object: &&Value| object["kind"] == "ConfigMap" && object["metadata"]["name"] == reference["name"];
                let value = objects.iter().find(is_named).and_then(|map| map["data"].get(text(&reference["key"])));
                value.with_context(|| format!("no ConfigMap holds {reference}"))?.clone()
            }
        };
        let name = text(&variable["name"]);
        ensure!(env.insert(name.to_owned(), value).is_none(), "{name} is set twice");
    }
    if let Some(template) = env.remove("CNI_NETWORK_CONFIG") {
        container["installs"] = installed(text(&template), &mut env)?;
    }
    container["env"] = env.into();
    Ok(container)
}

/// The file that the CNI installer writes (`cni-plugin/pkg/install/install.go`). It uses up the variables
/// that only fill the template.
fn installed(template: &str, env: &mut Map<String, Value>) -> Result<Value> {
    let mut file = template.to_owned();
    for (variable, default) in [("CNI_MTU", "1500"), ("KUBERNETES_NODE_NAME", "<host name>"), ("ETCD_ENDPOINTS", "")] {
        file = file.replace(&format!("__{variable}__"), env.remove(variable).as_ref().map_or(default, text));
    }
    for (placeholder, path) in [
        ("__KUBECONFIG_FILEPATH__", "calico-kubeconfig"),
        ("__ETCD_CA_CERT_FILE__", "calico-tls/etcd-ca"),
        ("__ETCD_CERT_FILE__", "calico-tls/etcd-cert"),
        ("__ETCD_KEY_FILE__", "calico-tls/etcd-key"),
    ] {
        file = file.replace(placeholder, &format!("/etc/cni/net.d/{path}"));
    }
    serde_json::from_str(&file).context("the filled CNI template is not JSON")
}
