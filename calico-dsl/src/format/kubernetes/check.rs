//! Finds slips in an object of Kubernetes' own kinds without asking a server: in its kind, names, ports and pods.
//!
//! A kind or a field that resembles none of these tables may be of a later release, and is left to the server.

use serde_json::Value;

use super::rbac::GROUP as RBAC;
use super::{BAD_OBJECT, Object, STATIC_REFERENCE};
use crate::rule::{Diagnostic, Error, slip_of};
use crate::value::Name;

/// By API group.
const KINDS: [(&str, &str); 6] = [
    (
        "",
        "Binding ConfigMap Endpoints Event LimitRange List Namespace Node PersistentVolume PersistentVolumeClaim Pod \
         PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount",
    ),
    ("apps", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"),
    ("batch", "CronJob Job"),
    ("networking.k8s.io", "IPAddress Ingress IngressClass NetworkPolicy ServiceCIDR"),
    ("policy", "PodDisruptionBudget PodSecurityPolicy"),
    (RBAC, "ClusterRole ClusterRoleBinding Role RoleBinding"),
];

/// The fields of a pod's `spec` and of the structs in it, by the name under which a struct or a list of them stands.
const POD_FIELDS: [(&str, &str); 8] = [
    (
        "spec",
        "activeDeadlineSeconds affinity automountServiceAccountToken containers dnsConfig dnsPolicy enableServiceLinks \
         ephemeralContainers hostAliases hostIPC hostNetwork hostPID hostUsers hostname hostnameOverride \
         imagePullSecrets initContainers nodeName nodeSelector os overhead preemptionPolicy priority priorityClassName \
         readinessGates resourceClaims resources restartPolicy runtimeClassName schedulerName schedulingGates \
         securityContext serviceAccount serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain \
         terminationGracePeriodSeconds tolerations topologySpreadConstraints volumes",
    ),
    (
        "containers initContainers",
        "args command env envFrom image imagePullPolicy lifecycle livenessProbe name ports readinessProbe resizePolicy \
         resources restartPolicy restartPolicyRules securityContext startupProbe stdin stdinOnce \
         terminationMessagePath terminationMessagePolicy tty volumeDevices volumeMounts workingDir",
    ),
    (
        "securityContext",
        "allowPrivilegeEscalation appArmorProfile capabilities fsGroup fsGroupChangePolicy privileged procMount \
         readOnlyRootFilesystem runAsGroup runAsNonRoot runAsUser seLinuxChangePolicy seLinuxOptions seccompProfile \
         supplementalGroups supplementalGroupsPolicy sysctls windowsOptions",
    ),
    ("env", "name value valueFrom"),
    ("ports", "containerPort hostIP hostPort name protocol"),
    ("volumeMounts", "mountPath mountPropagation name readOnly recursiveReadOnly subPath subPathExpr"),
    ("volumes", "configMap downwardAPI emptyDir hostPath name persistentVolumeClaim projected secret"),
    ("resources", "claims limits requests"),
];

/// The object, unless it has a slip.
pub(super) fn accepted(object: Object) -> Result<Object, Error> {
    Error::check(slips(&object)).map(|_| object)
}

/// A finding for each slip.
pub(crate) fn slips(object: &Object) -> Vec<Diagnostic> {
    let Some((_, kinds)) = KINDS.iter().find(|(group, _)| *group == object.group()) else { return Vec::new() };
    let mut found = Vec::new();
    if kinds.split_whitespace().any(|kind| kind == object.kind()) {
        let whole = object.data().json().unwrap_or_default();
        check_names(object, &mut found);
        match object.kind() {
            "Service" => check_service(&whole["spec"], &mut found),
            "ConfigMap" => check_data(&whole["data"], &mut found),
            _ => {}
        }
        let pod = object.pod_pointer().and_then(|pointer| whole.pointer(pointer));
        pod.into_iter().for_each(|pod| check_pod("spec", &pod["spec"], &mut found));
    } else if let Some((group, _)) = KINDS.iter().find(|(_, all)| all.split_whitespace().any(|it| it == object.kind()))
    {
        let group = if group.is_empty() { "`v1`".to_owned() } else { format!("the group `{group}`") };
        found.push(format!("has the `apiVersion` `{}`, and its kind is in {group}", object.api_version()));
    } else if let Some(meant) = slip_of(object.kind(), kinds.split_whitespace()) {
        found.push(format!("has a kind that does not exist; write `{meant}`"));
    }
    let describe =
        |slip| Diagnostic::new(&BAD_OBJECT, format_args!("the {} `{}` {slip}", object.kind(), object.name()));
    found.into_iter().map(describe).collect()
}

fn check_names(object: &Object, found: &mut Vec<String>) {
    let is_label = |text: &str| text.parse::<Name>().is_ok_and(|name| name.is_label());
    match object.name().parse::<Name>() {
        // These may hold a colon.
        _ if object.group() == RBAC || ["IPAddress", "Event"].contains(&object.kind()) => {}
        Err(error) => found.push(format!("has a malformed name: {error}")),
        Ok(name) if ["Namespace", "Service"].contains(&object.kind()) && !name.is_label() => {
            found.push("needs a name of at most 63 characters without a dot".to_owned());
        }
        Ok(_) => {}
    }
    if let Some(namespace) = object.namespace().filter(|namespace| !is_label(namespace)) {
        found.push(format!("has the namespace `{namespace}`, which is not one lower-case DNS label"));
    }
}

fn check_port(key: &str, port: &Value, found: &mut Vec<String>) {
    if !port[key].as_u64().is_some_and(|number| (1..=65535).contains(&number)) {
        found.push(format!("has the `{key}` {}, which is no number from 1 to 65535", port[key]));
    }
}

fn check_service(spec: &Value, found: &mut Vec<String>) {
    let ports = spec["ports"].as_array().map_or(&[][..], Vec::as_slice);
    ports.iter().for_each(|port| check_port("port", port, found));
    let is_headless = spec["clusterIP"] == "None" || spec["clusterIPs"][0] == "None";
    if ports.is_empty() && !is_headless && spec["type"] != "ExternalName" {
        found.push("has no port, which only a headless Service may".to_owned());
    }
}

fn check_data(data: &Value, found: &mut Vec<String>) {
    for (key, value) in data.as_object().into_iter().flatten() {
        let is_word = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        if !is_word || !(1..=253).contains(&key.len()) || key == "." || key.starts_with("..") {
            found.push(format!("has the key `{key}`, and a key is of letters, digits and `-_.`"));
        } else if !value.is_string() && !value.is_null() {
            found.push(format!("has a value under `{key}` that is not text"));
        }
    }
}

/// Checks what stands under the key `name` in a pod.
fn check_pod(name: &str, value: &Value, found: &mut Vec<String>) {
    let Some((_, known)) = POD_FIELDS.iter().find(|(names, _)| names.split(' ').any(|it| it == name)) else { return };
    for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
        if name == "ports" {
            check_port("containerPort", item, found);
        }
        for (key, inner) in item.as_object().into_iter().flatten() {
            match slip_of(key, known.split_whitespace()) {
                Some(meant) if meant != key => found.push(format!("has no field `{key}`; write `{meant}`")),
                _ => check_pod(key, inner, found),
            }
        }
    }
}

/// As [`slips`], for a pod that a kubelet reads from a file. The kubelet refuses one that refers to another object.
pub(crate) fn slips_of_static_pod(pod: &Object) -> Vec<Diagnostic> {
    const REFERENCES: &str = "configMap configMapKeyRef configMapRef imagePullSecrets persistentVolumeClaim secret \
                              secretKeyRef secretRef serviceAccountName";
    fn reference(value: &Value) -> Option<&str> {
        let is_reference = |key: &str| REFERENCES.split_whitespace().any(|it| it == key);
        match value {
            Value::Array(items) => items.iter().find_map(reference),
            Value::Object(fields) => fields
                .iter()
                .find_map(|(key, inner)| if is_reference(key) { Some(key.as_str()) } else { reference(inner) }),
            _ => None,
        }
    }
    let spec = pod.pod_spec().unwrap_or_default();
    let refers =
        reference(&spec).map(|key| Diagnostic::new(&STATIC_REFERENCE, format_args!("`{key}` in `{}`", pod.name())));
    slips(pod).into_iter().chain(refers).collect()
}
