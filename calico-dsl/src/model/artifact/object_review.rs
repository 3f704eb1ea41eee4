//! Checks the user's own Kubernetes objects, typed or raw, by themselves and against each other.

use super::{Additions, Manifest};
use crate::format::kubernetes::{Object, api, check};
use crate::model::RunsStaticPod;
use crate::model::plan::ClusterView;
use crate::rule::{Diagnostic, rules};

rules! {
    SELECTS_NOTHING = refusal(
        "service-selects-nothing",
        "the plan has pods in this Service's namespace, and the Service selects none of them",
        "correct its selector, or take the Service from the workload's `service()`",
        "A Service without endpoints refuses every connection",
    );
    SELECTS_UNPLANNED = warning(
        "service-without-workload",
        "the plan has no pods for this Service",
        "correct its namespace, add its workload, or waive this if something else runs the pods",
        "A Service without endpoints refuses every connection",
    );
    NAMESPACE_LATE = refusal(
        "namespace-after-its-objects",
        "an object is applied before the Namespace that it is in",
        "put the Namespace first: in its manifest, or among the cluster's fields",
        "The API server refuses an object in a namespace that does not exist",
    );
    TOO_LARGE = error(
        "object-too-large",
        "the cluster cannot store an object of this size",
        "split the object into several",
        "The API server takes 1 MiB of data in a ConfigMap or a Secret, and etcd 1.5 MiB in one request",
    );
}

/// The pods of one workload.
struct Pods<'a> {
    namespace: &'a str,
    labels: api::Map,
    is_users: bool,
}

fn namespace(object: &Object) -> &str {
    object.namespace().unwrap_or("default")
}

fn is_core(object: &Object, kind: &str) -> bool {
    (object.group(), object.kind()) == ("", kind)
}

pub(in crate::model) fn review(additions: &Additions, cluster: &ClusterView) -> Vec<Diagnostic> {
    let patched: Vec<_> = additions.amendments.iter().filter(|it| check::slips(&it.before).is_empty()).collect();
    let mut findings: Vec<_> =
        patched.iter().flat_map(|it| check::slips(&it.after).into_iter().map(|slip| slip.in_field(it.field))).collect();
    let field = |manifest: &Manifest| {
        additions.own.iter().find(|own| own.name() == manifest.name()).map_or("", |own| own.field)
    };
    for manifest in &additions.manifests {
        findings
            .extend(manifest.objects().iter().filter_map(oversized).map(|finding| finding.in_field(field(manifest))));
    }
    let manifests = additions.manifests.iter().filter(|manifest| !manifest.is_calicos());
    let own: Vec<_> = manifests.flat_map(|it| it.objects().iter().map(|object| (field(it), object))).collect();
    let pods =
        if own.iter().any(|(_, object)| is_core(object, "Service")) { pods(additions, cluster) } else { Vec::new() };
    let namespaces: Vec<_> = own.iter().enumerate().filter(|(_, (_, object))| is_core(object, "Namespace")).collect();
    for (at, (field, object)) in own.iter().enumerate() {
        // A slip that a patch made is the patch's.
        let is_reported = patched.iter().any(|it| it.after.id() == object.id());
        let mut found = if is_reported { Vec::new() } else { check::slips(object) };
        found.extend(unselected(object, &pods));
        if namespaces.iter().any(|(later, (_, it))| *later > at && object.namespace() == Some(it.name())) {
            let detail = format_args!("the {} `{}` in `{}`", object.kind(), object.name(), namespace(object));
            found.push(Diagnostic::new(&NAMESPACE_LATE, detail));
        }
        findings.extend(found.into_iter().map(|finding| finding.in_field(field)));
    }
    findings
}

fn oversized(object: &Object) -> Option<Diagnostic> {
    const MIB: usize = 1 << 20;
    let (size, most) = if object.is_large() && (is_core(object, "ConfigMap") || is_core(object, "Secret")) {
        let bytes =
            |key| object.data().get::<api::Map>(key).unwrap_or_default().values().map(String::len).sum::<usize>();
        let [text, base64] =
            if object.kind() == "Secret" { ["/stringData", "/data"] } else { ["/data", "/binaryData"] };
        (bytes(text) + bytes(base64) / 4 * 3, MIB)
    } else {
        (object.data().size(), MIB * 3 / 2)
    };
    (size > most).then(|| Diagnostic::new(&TOO_LARGE, format_args!("the {} has {size} bytes", object.title())))
}

fn pods<'a>(additions: &'a Additions, cluster: &'a ClusterView) -> Vec<Pods<'a>> {
    let objects =
        additions.manifests.iter().flat_map(|it| it.objects().iter().map(|object| (!it.is_calicos(), object)));
    let of_objects = objects.filter_map(|(is_users, object)| {
        Some(Pods { namespace: namespace(object), labels: object.pod_labels()?, is_users })
    });
    let of_hosts = cluster.in_roles().map(|RunsStaticPod(namespace, labels)| Pods {
        namespace: namespace.as_str(),
        labels: labels.clone(),
        is_users: true,
    });
    of_objects.chain(of_hosts).collect()
}

/// The finding of a Service that selects none of the pods.
fn unselected(service: &Object, pods: &[Pods<'_>]) -> Option<Diagnostic> {
    let selector: api::Map = is_core(service, "Service").then(|| service.data().get("/spec/selector"))??;
    let mut near = pods.iter().filter(|pods| pods.namespace == namespace(service));
    let is_selected = |pods: &Pods<'_>| selector.iter().all(|(key, value)| pods.labels.get(key) == Some(value));
    if selector.is_empty() || near.clone().any(is_selected) {
        return None;
    }
    let labels: Vec<_> = selector.iter().map(|(key, value)| format!("{key}={value}")).collect();
    let detail = format!("`{}` in `{}` selects `{}`", service.name(), namespace(service), labels.join(","));
    Some(Diagnostic::new(if near.any(|pods| pods.is_users) { &SELECTS_NOTHING } else { &SELECTS_UNPLANNED }, detail))
}
