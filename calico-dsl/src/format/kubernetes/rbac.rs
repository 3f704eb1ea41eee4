//! Service accounts, cluster roles and their bindings.

use super::api::{self, Metadata};
use super::{Object, ServiceAccount};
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

    fn rule(&self) -> PolicyRule {
        let Self { groups, resources, verbs, names } = self.clone();
        let resource_names = names.iter().map(ToString::to_string).collect();
        PolicyRule { api_groups: groups, resources, verbs, resource_names }
    }

    /// The rule for the objects of these names alone.
    fn rule_for(&self, names: impl IntoIterator<Item = impl ToString>) -> PolicyRule {
        PolicyRule { resource_names: names.into_iter().map(|name| name.to_string()).collect(), ..self.rule() }
    }
}

pub(crate) const GROUP: &str = "rbac.authorization.k8s.io";
const V1: &str = "rbac.authorization.k8s.io/v1";

api::structs! {
    PolicyRule {
        api_groups: &'static [&'static str],
        resources: Vec<&'static str>,
        verbs: &'static [&'static str],
        resource_names: Vec<String>,
    }
    Role { rules: Option<Vec<PolicyRule>> }
    RoleBinding { role_ref: Subject, subjects: Vec<Subject> }
    Subject { api_group: &'static str, kind: &'static str, name: String, namespace: Option<Name> }
}

impl Subject {
    fn account(name: &str, namespace: &Name) -> Self {
        Self { api_group: "", kind: "ServiceAccount", name: name.to_owned(), namespace: Some(namespace.clone()) }
    }

    /// A user, a group or a role.
    fn of_kind(kind: &'static str, name: &str) -> Self {
        Self { api_group: GROUP, kind, name: name.to_owned(), namespace: None }
    }
}

fn service_account(name: &str, namespace: &Name) -> Object {
    ServiceAccount(Metadata::new(name, Some(namespace))).unchecked()
}

/// `None` before 1.6, which has no RBAC beyond an alpha.
fn api_version(kubernetes: Version) -> Option<String> {
    let line = kubernetes.line();
    (line >= (1, 6)).then(|| format!("{GROUP}/{}", if line >= (1, 8) { "v1" } else { "v1beta1" }))
}

/// A service account, with a cluster role of the same name bound to it.
pub(crate) fn account(name: &str, namespace: &Name, grants: &[Grant], kubernetes: Version) -> Vec<Object> {
    let mut objects = vec![service_account(name, namespace)];
    objects.extend(bound_role(name, Subject::account(name, namespace), grants, kubernetes));
    objects
}

/// A cluster role that is bound to a user.
pub(crate) fn user(role: &str, user: &str, grants: &[Grant], kubernetes: Version) -> Vec<Object> {
    bound_role(role, Subject::of_kind("User", user), grants, kubernetes)
}

/// A role that lets an account of `namespace` watch the named Secrets there, and no others.
pub(crate) fn secret_reader(role: &str, account: &str, namespace: &Name, secrets: &[&Name]) -> [Object; 2] {
    let rule = Grant::new(Grant::CORE, &["secrets"], &["get", "list", "watch"]).rule_for(secrets);
    role_and_binding(V1, role, Some(namespace), Subject::account(account, namespace), vec![rule])
}

/// An account that may ask for the tokens of `accounts`.
pub(crate) fn token_issuer<'a>(
    name: &str,
    namespace: &Name,
    accounts: impl IntoIterator<Item = &'a str>,
) -> [Object; 3] {
    let rule = Grant::new(Grant::CORE, &["serviceaccounts/token"], &["create"]).rule_for(accounts);
    let [role, binding] = role_and_binding(V1, name, Some(namespace), Subject::account(name, namespace), vec![rule]);
    [service_account(name, namespace), role, binding]
}

/// A role that lets every kubelet act as that account.
pub(crate) fn lent_to_nodes(account: &str, namespace: &Name) -> [Object; 2] {
    let rule = Grant::new(Grant::CORE, &["serviceaccounts"], &["impersonate"]).rule_for([account]);
    role_and_binding(
        V1,
        &format!("{account}-nodes"),
        Some(namespace),
        Subject::of_kind("Group", "system:nodes"),
        vec![rule],
    )
}

fn bound_role(name: &str, subject: Subject, grants: &[Grant], kubernetes: Version) -> Vec<Object> {
    let rules = grants.iter().map(Grant::rule).collect();
    api_version(kubernetes).map(|api| role_and_binding(&api, name, None, subject, rules).into()).unwrap_or_default()
}

fn role_and_binding(
    api: &str,
    name: &str,
    namespace: Option<&Name>,
    subject: Subject,
    rules: Vec<PolicyRule>,
) -> [Object; 2] {
    let kind = if namespace.is_some() { "Role" } else { "ClusterRole" };
    let binding = RoleBinding { role_ref: Subject::of_kind(kind, name), subjects: vec![subject] };
    [
        Object::typed(api, kind, Metadata::new(name, namespace), Role { rules: Some(rules) }),
        Object::typed(api, &format!("{kind}Binding"), Metadata::new(name, namespace), binding),
    ]
}
