//! kubectl and the API server read every string in our YAML back as that string.

use std::collections::BTreeMap;

use calico_dsl::prelude::*;
use calico_dsl_lab::{ControlPlane, Kubernetes, Node};
use serde_json::json;

use crate::support::awkward;

#[test]
fn every_awkward_string_stays_a_string() {
    let node = Node::boot("cp1");
    let plane = ControlPlane::start(&node, Kubernetes::V1_34, &[]);
    let texts = [awkward::yaml_strings(), awkward::strings(1000)].concat();
    let is_key = |text: &&String| {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
        !text.is_empty() && *text != "." && !text.starts_with("..") && text.bytes().all(allowed)
    };
    let as_values = texts.iter().enumerate().map(|(at, text)| (format!("value-{at}"), text.clone()));
    let as_keys = texts.iter().filter(is_key).map(|text| (text.clone(), "key".to_owned()));
    let data: BTreeMap<_, _> = as_values.chain(as_keys).collect();

    let objects = [
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "no"}, "data": data}),
        json!({
            "apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "1e3"},
            "template": {"spec": {"containers": [{"name": "y", "image": "y", "args": texts}]}},
        }),
    ];
    let manifest = Manifest::new(name!("strings"), objects.map(|object| Object::new(object).unwrap()));
    plane.kubectl(["create", "--validate=strict", "-f", "-"]).stdin(manifest.render().unwrap()).run();

    let stored = &plane.get(["configmap", "no"])["data"];
    for (key, text) in &data {
        assert_eq!(stored[key].as_str(), Some(text.as_str()), "the key {key:?}");
    }
    let stored = &plane.get(["podtemplate", "1e3"])["template"]["spec"]["containers"][0]["args"];
    for (at, text) in texts.iter().enumerate() {
        assert_eq!(stored[at].as_str(), Some(text.as_str()), "item {at}");
    }
}
