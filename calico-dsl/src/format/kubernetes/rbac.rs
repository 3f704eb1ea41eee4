//! Service accounts, cluster roles and their bindings.

use serde_json::{Value, json};

use super::Object;
use crate::format::without_unset;
use crate::value::{Name, Version};

/// One rule of a role.
#[derive(Clone, Debug)]
pub(crate) struct Grant {
    pub groups: &'static [&'static str],
    pub resources: Vec<&'static str>,
    pub verbs: &'static [&'static str],
    /// Empty for all objects of the resource.
    pub names: &'static [&'static str],
}

impl Grant {
    /// The API group of pods, nodes and services.
    pub(crate) const CORE: &[&str] = &[""];

    pub(crate) fn new(
        groups: &'static [&'static str],
        resources: &[&'static str],
        verbs: &'static [&'static str],
    ) -> Self {
        Self { groups, resources: resources.to_vec(), verbs, names: &[] }
    }

    fn json(&self) -> Value {
        let Self { groups, resources, verbs, names } = self;
        without_unset(json!({ "apiGroups": groups, "resources": resources, "verbs": verbs, "resourceNames": names }))
    }
}

const GROUP: &str = "rbac.authorization.k8s.io";

/// `None` before 1.6, which has no RBAC beyond an alpha.
fn api_version(kubernetes: Version) -> Option<String> {
    let line = kubernetes.line();
    (line >= (1, 6)).then(|| format!("{GROUP}/{}", if line >= (1, 8) { "v1" } else { "v1beta1" }))
}

/// A service account, with a cluster role of the same name bound to it.
pub(crate) fn account(name: &str, namespace: &Name, grants: &[Grant], kubernetes: Version) -> Vec<Object> {
    let subject = json!({ "kind": "ServiceAccount", "name": name, "namespace": namespace });
    let mut objects = vec![Object::build("v1", "ServiceAccount", name, Some(namespace), json!({}))];
    objects.extend(bound_role(name, subject, grants, kubernetes));
    objects
}

/// A cluster role that is bound to a user.
pub(crate) fn user(role: &str, user: &str, grants: &[Grant], kubernetes: Version) -> Vec<Object> {
    bound_role(role, json!({ "apiGroup": GROUP, "kind": "User", "name": user }), grants, kubernetes)
}

/// A role that lets an account of `namespace` watch the named Secrets there, and no others.
pub(crate) fn secret_reader(role: &str, account: &str, namespace: &Name, secrets: &[&Name]) -> [Object; 2] {
    let rule = json!({ "apiGroups": [""], "resources": ["secrets"], "resourceNames": secrets, "verbs": ["get", "list", "watch"] });
    let subject = json!({ "kind": "ServiceAccount", "name": account, "namespace": namespace });
    role_and_binding(&format!("{GROUP}/v1"), role, Some(namespace), subject, vec![rule])
}

/// An account that may ask for its own tokens and for those of `accounts`, and as which every kubelet may act.
///
/// The node authoriser refuses a kubelet's own request for a token that is bound to no pod.
pub(crate) fn token_issuer<'a>(
    name: &'a str,
    namespace: &Name,
    accounts: impl IntoIterator<Item = &'a str>,
) -> Vec<Object> {
    let rule = |resource, names: Vec<&str>, verb| json!({ "apiGroups": [""], "resources": [resource], "resourceNames": names, "verbs": [verb] });
    let roles = [
        (
            name.to_owned(),
            json!({ "kind": "ServiceAccount", "name": name, "namespace": namespace }),
            rule("serviceaccounts/token", accounts.into_iter().chain([name]).collect(), "create"),
        ),
        (
            format!("{name}-nodes"),
            json!({ "apiGroup": GROUP, "kind": "Group", "name": "system:nodes" }),
            rule("serviceaccounts", vec![name], "impersonate"),
        ),
    ];
    let bound = |(role, subject, rule): (String, _, _)| {
        role_and_binding(&format!("{GROUP}/v1"), &role, Some(namespace), subject, vec![rule])
    };
    [Object::build("v1", "ServiceAccount", name, Some(namespace), json!({}))]
        .into_iter()
        .chain(roles.into_iter().flat_map(bound))
        .collect()
}

fn bound_role(name: &str, subject: Value, grants: &[Grant], kubernetes: Version) -> Vec<Object> {
    let rules = grants.iter().map(Grant::json).collect();
    api_version(kubernetes).map(|api| role_and_binding(&api, name, None, subject, rules).into()).unwrap_or_default()
}

fn role_and_binding(api: &str, name: &str, namespace: Option<&Name>, subject: Value, rules: Vec<Value>) -> [Object; 2] {
    let kind = if namespace.is_some() { "Role" } else { "ClusterRole" };
    let binding = json!({ "roleRef": { "apiGroup": GROUP, "kind": kind, "name": name }, "subjects": [subject] });
    [
        Object::build(api, kind, name, namespace, json!({ "rules": rules })),
        Object::build(api, &format!("{kind}Binding"), name, namespace, binding),
    ]
}
