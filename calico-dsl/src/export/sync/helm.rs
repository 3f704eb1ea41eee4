//! The values of upstream's chart `tigera-operator`.

use serde_json::{Value, json};

use crate::calico::common::order::{OPERATOR_NAMESPACE, privileged_namespace};
use crate::calico::kinds::installation::OPERATOR_API;
use crate::calico::release::Feature;
use crate::calico::{ENDPOINT, Release};
use crate::format::kubernetes::Object;
use crate::format::{Data, FieldPath, merge};
use crate::model::{Manifest, Plan};
use crate::name;
use crate::rule::{Error, rules};
use crate::state::keyed::{entries, items};
use crate::value::Image;

rules! {
    NO_OPERATOR = error(
        "export-helm-needs-operator",
        "upstream's chart installs Calico only through the operator",
        "use `Operator` in place of `SelfHosted`, or export for `kustomize`",
        "`charts/tigera-operator`",
    );
    NO_VALUE = error(
        "export-helm-lacks-value",
        "upstream's chart has no value for this field of the operator's own pod",
        "remove it from `Operator::with_own_pod` or from the patch, or export for `kustomize`",
        "`charts/tigera-operator/templates/tigera-operator/02-tigera-operator.yaml`",
    );
}

/// The kinds of which the chart makes one object, each with the key of its `spec` in the values.
const KEYS: [(&str, &str); 4] =
    [("Installation", "installation"), ("APIServer", "apiServer"), ("Goldmane", "goldmane"), ("Whisker", "whisker")];

/// The fields of the operator's pod that the chart takes under the same names.
const OF_POD: [&str; 5] = ["affinity", "dnsConfig", "nodeSelector", "priorityClassName", "tolerations"];

fn key(object: &Object) -> Option<&'static str> {
    let is_charts = (object.api_version(), object.name()) == (OPERATOR_API, "default");
    KEYS.into_iter().find(|(kind, _)| is_charts && *kind == object.kind()).map(|(_, key)| key)
}

fn is_endpoint(object: &Object) -> bool {
    (object.kind(), object.namespace(), object.name()) == ("ConfigMap", Some(OPERATOR_NAMESPACE.as_str()), ENDPOINT)
}

/// Whether the chart makes the object.
pub(super) fn is_in_values(object: &Object) -> bool {
    key(object).is_some() || is_endpoint(object)
}

/// The chart makes no namespace, and the one that Helm can make would not admit the operator's pod everywhere.
pub(super) fn namespace() -> Manifest {
    Manifest::new(name!("tigera-operator-namespace"), [privileged_namespace(&OPERATOR_NAMESPACE)]).numbered(4)
}

pub(super) fn values(plan: &Plan) -> Result<(String, String), Error> {
    let operator = plan.remotes().iter().find_map(|remote| remote.workload.as_ref());
    let (Some(operator), Some(release)) = (operator, plan.cluster().get::<Release>()) else {
        return Err(Error::new(&NO_OPERATOR, ""));
    };
    // The chart's own values switch all four on.
    let mut values: Value = KEYS.into_iter().map(|(_, key)| (key, json!({ "enabled": false }))).collect();
    merge(&mut values, own_pod(&operator.patch, release)?);
    for object in plan.manifests().iter().flat_map(Manifest::objects) {
        let field = |pointer| object.data().get::<Value>(pointer);
        if let Some(key) = key(object) {
            values[key] = field("/spec").filter(Value::is_object).unwrap_or_else(|| json!({}));
            merge(&mut values[key], json!({ "enabled": true }));
        } else if is_endpoint(object) {
            let (host, port) = (field("/data/KUBERNETES_SERVICE_HOST"), field("/data/KUBERNETES_SERVICE_PORT"));
            values["kubernetesServiceEndpoint"] = json!({ "host": host, "port": port });
        }
    }
    if release.has(Feature::CHART_VOLUME_PATH) {
        values["kubeletVolumePluginPath"] = values["installation"]["kubeletVolumePluginPath"].clone();
    }
    let header =
        format!("# For the chart tigera-operator v{}, in the namespace {OPERATOR_NAMESPACE}.\n", release.version());
    Ok(("values.yaml".to_owned(), header + &Data::from_json(values).to_yaml()?))
}

/// The values that give the operator's Deployment the fields of the patch.
fn own_pod(patch: &Object, release: &Release) -> Result<Value, Error> {
    let (whole, has_variables) = (patch.data().json()?, release.has(Feature::CHART_VARIABLES));
    let (mut values, mut lacking) = (json!({ "tigeraOperator": patch.images().first().map(image) }), Vec::new());
    for (path, value) in FieldPath::leaves(&whole) {
        match path.keys()[..] {
            ["apiVersion" | "kind"] | ["metadata", "name" | "namespace"] => {}
            ["spec", "template", "metadata", "labels", key] => values["podLabels"][key] = value.clone(),
            ["spec", "template", "metadata", "annotations", key] => values["podAnnotations"][key] = value.clone(),
            // The chart gives the Installation's to the operator's service account.
            ["spec", "template", "spec", "imagePullSecrets"] => {}
            ["spec", "template", "spec", "containers"] => {
                for (field, value) in items(value).iter().flat_map(entries) {
                    match field {
                        "name" if value == patch.name() => {}
                        "image" => {}
                        "resources" => values[field] = value.clone(),
                        "env" if has_variables => values["tigeraOperator"][field] = value.clone(),
                        _ => lacking.push(format!("the container's `{field}`")),
                    }
                }
            }
            ["spec", "template", "spec", field, ..]
                if OF_POD.contains(&field) || (field == "dnsPolicy" && has_variables) =>
            {
                values[field] = whole["spec"]["template"]["spec"][field].clone();
            }
            _ => lacking.push(format!("`{path}`")),
        }
    }
    if lacking.is_empty() { Ok(values) } else { Err(Error::new(&NO_VALUE, lacking.join(", "))) }
}

/// The chart joins these three as `registry/image:version`.
fn image(image: &Image) -> Value {
    let digest = image.digest().map(|digest| format!("@{digest}")).unwrap_or_default();
    let version = format!("{}{digest}", image.tag().unwrap_or("latest"));
    json!({ "registry": image.registry(), "image": image.repository(), "version": version })
}
