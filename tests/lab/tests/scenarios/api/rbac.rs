//! The API server's authoriser agrees with our RBAC, for yes and for no.

use std::collections::BTreeSet;

use calico_dsl::Plan;
use calico_dsl_lab::ControlPlane;
use serde_json::{Value, json};

/// A service account, the arguments of `kubectl auth can-i`, and the answer under upstream's own manifests.
pub type Question = (&'static str, &'static str, bool);

pub const OLD_CONTROLLER: &[Question] = &[
    ("calico-kube-controllers", "watch networkpolicies.networking.k8s.io", true),
    ("calico-kube-controllers", "list namespaces", true),
    ("calico-kube-controllers", "delete pods", false),
];

pub const ON_ETCD: &[Question] = &[
    ("calico-kube-controllers", "watch networkpolicies.networking.k8s.io", true),
    ("calico-kube-controllers", "update services --subresource=status", true),
    ("calico-kube-controllers", "create networkpolicies.networking.k8s.io", false),
    ("calico-kube-controllers", "get secrets", false),
    ("calico-cni-plugin", "get pods", true),
    ("calico-cni-plugin", "patch pods --subresource=status", false),
];

pub const ON_KUBERNETES: &[Question] = &[
    ("calico-node", "watch networkpolicies.networking.k8s.io", true),
    ("calico-node", "patch nodes --subresource=status", true),
    ("calico-node", "create serviceaccounts/calico-cni-plugin --subresource=token", true),
    ("calico-node", "create serviceaccounts/default --subresource=token", false),
    ("calico-node", "delete nodes", false),
    ("calico-node", "get secrets", false),
    ("calico-cni-plugin", "patch pods --subresource=status", true),
    ("calico-cni-plugin", "list pods", false),
];

/// Calico's manual has calico-node read the one Secret with the passwords.
pub const WITH_BGP_PASSWORD: &[Question] = &[
    ("calico-node", "watch secrets/bgp", true),
    ("calico-node", "get secrets/typha-certs", false),
    ("calico-cni-plugin", "get secrets/bgp", false),
];

const VERBS: [&str; 7] = ["get", "list", "watch", "create", "update", "patch", "delete"];

pub fn check(plane: &ControlPlane<'_>, plan: &Plan, questions: &[Question]) {
    let accounts: Vec<_> = super::objects(plan).filter(|object| object.kind() == "ServiceAccount").collect();
    for (name, question, is_allowed) in questions {
        let account = accounts.iter().find(|account| account.name() == *name).expect("the plan has the account");
        let namespace = account.namespace().unwrap();
        let user = format!("--as=system:serviceaccount:{namespace}:{name}");
        let answer =
            plane.kubectl(["auth", "can-i", &user, "--namespace", namespace]).args(question.split(' ')).attempt();
        // kubectl also says no to a resource that it does not know, with a warning.
        assert!(!answer.stderr.contains("doesn't have a resource type"), "{answer}");
        assert_eq!(answer.stdout.trim_end(), if *is_allowed { "yes" } else { "no" }, "{answer}");
    }
    check_every_rule(plane, plan);
}

/// Each account may do just what the ClusterRole of its name says, with every resource that any role names.
///
/// It sends the reviews that `can-i` sends, since that command cannot name a resource whose CRD is absent.
fn check_every_rule(plane: &ControlPlane<'_>, plan: &Plan) {
    let rules_of = |name: Option<&str>| -> Vec<Value> {
        let roles = super::objects(plan).filter(|object| object.kind() == "ClusterRole");
        let roles = roles.filter(|role| name.is_none_or(|name| role.name() == name));
        roles.flat_map(|role| role.data().get::<Vec<Value>>("/rules").unwrap()).collect()
    };
    let all_rules = rules_of(None);
    let named = all_rules.iter().flat_map(|rule| {
        list(rule, "apiGroups").flat_map(|group| list(rule, "resources").map(move |resource| (group, resource)))
    });
    let resources: BTreeSet<_> = named.filter(|(_, resource)| *resource != "*").chain([("", "secrets")]).collect();

    let (mut reviews, mut expected) = (Vec::new(), Vec::new());
    for account in super::objects(plan).filter(|object| object.kind() == "ServiceAccount") {
        let rules = rules_of(Some(account.name()));
        let user = format!("system:serviceaccount:{}:{}", account.namespace().unwrap(), account.name());
        for ((group, path), verb) in resources.iter().flat_map(|resource| VERBS.map(|verb| (*resource, verb))) {
            let grants = |rule: &Value| {
                let has = |key, wanted| list(rule, key).any(|item| item == wanted || item == "*");
                has("apiGroups", group)
                    && has("resources", path)
                    && has("verbs", verb)
                    && rule["resourceNames"].is_null()
            };
            let (resource, subresource) = path.split_once('/').unwrap_or((path, ""));
            let attributes = json!({"group": group, "resource": resource, "subresource": subresource, "verb": verb});
            let spec = json!({"user": user, "resourceAttributes": attributes});
            reviews.push(json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec}));
            expected.push(rules.iter().any(grants).to_string());
        }
    }
    let list = json!({"apiVersion": "v1", "kind": "List", "items": reviews});
    let create = ["create", "--validate=false", "--output=jsonpath={.status.allowed}{\"\\n\"}", "-f", "-"];
    let answers = plane.kubectl(create).stdin(list.to_string()).run();
    assert_eq!(answers.lines().count(), reviews.len());
    for ((answer, expected), review) in answers.lines().zip(&expected).zip(&reviews) {
        assert_eq!(answer, expected, "{}", review["spec"]);
    }
    assert!(answers.contains("true") && answers.contains("false"));
}

fn list<'a>(rule: &'a Value, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    rule[key].as_array().into_iter().flatten().filter_map(Value::as_str)
}
