//! What the typed components leave over, as patches and as raw objects.

use std::collections::{BTreeMap, HashSet};

use quote::quote;
use serde_json::{Value, json};

use super::code::{Code, Literal};
use super::patches::{header, patch, put};
use super::sketch::{Field, Sketch};
use crate::change::outcome::Outcome;
use crate::change::same::{Judge, KEPT_RIGHTS};
use crate::format::kubernetes::{CALICO, Object, rbac};
use crate::format::{Data, without_unset};
use crate::model::{Manifest, Patch};
use crate::name;
use crate::rule::Error;
use crate::state::difference::Difference;
use crate::state::found::{Found, Setting};
use crate::state::keyed::{items, json, rights};
use crate::state::withheld::HIDDEN;
use crate::value::Name;

/// Adds the fields, and returns the paths and the text of the files that they read.
pub(super) fn add(
    sketch: &mut Sketch,
    found: &Found<'_>,
    outcomes: &[Outcome<'_>],
    of_operator: Option<Value>,
) -> Result<Vec<(String, String)>, Error> {
    let judge = Judge::new(found, outcomes, |it| &it.stated);
    let (mut resources, mut objects, mut patches) = (Vec::new(), Vec::new(), Vec::from_iter(of_operator));
    let planned: BTreeMap<_, _> = outcomes
        .iter()
        .filter(|it| it.is_planned)
        .filter_map(|it| Some(((it.live?.kind(), it.live?.name()), it)))
        .collect();
    let is_installed = |it: &Object| {
        it.kind() == "IPPool" && found.running.installation.as_ref().is_some_and(|own| own.holds(it.name()))
    };
    for setting in found.settings.iter().filter(|it| !is_installed(it.object)) {
        resources.extend(match planned.get(&(setting.object.kind(), setting.object.name())) {
            Some(outcome) => amendment(setting, &judge.differences(outcome)),
            None => whole(setting),
        });
    }
    let settings: HashSet<_> = found.settings.iter().map(|it| (it.object.kind(), it.object.name())).collect();
    for outcome in outcomes.iter().filter(|it| it.object.kind() != "Node") {
        let Some(live) = outcome.live.filter(|it| it.group() != CALICO || !settings.contains(&(it.kind(), it.name())))
        else {
            continue;
        };
        if outcome.is_planned {
            let differences = judge.differences(outcome);
            objects.extend(kept_rights(outcome, outcomes, &differences));
            patches.extend(patch(outcome, &differences));
        } else if live.kind() != "CustomResourceDefinition" && !outcome.old.to_string().contains(HIDDEN) {
            // An earlier roll-out applied it, so the next one would delete it.
            let mut object = json(live);
            object["metadata"] = without_unset(
                json!({ "name": live.name(), "namespace": live.namespace(), "labels": object["metadata"]["labels"], "annotations": outcome.old["metadata"]["annotations"] }),
            );
            if live.group() == CALICO { &mut resources } else { &mut objects }.push(object);
        }
    }

    let mut files = Vec::new();
    let mut file = |name: &str, summary: &str, documents: &[Value]| {
        let texts: Vec<_> =
            documents.iter().map(|it| Data::from_json(it.clone()).to_yaml()).collect::<Result<_, _>>()?;
        files.push((format!("src/{name}.yaml"), format!("# {summary}\n{}", texts.join("---\n"))));
        Ok::<_, Error>(format!("{name}.yaml"))
    };
    let manifests: [(_, Name, _, _); 2] = [
        (
            "resources",
            name!("imported-resources"),
            resources,
            "Calico's objects and settings that the program has no type for. Settings merge with typed ones of the same name.",
        ),
        (
            "objects",
            name!("imported-objects"),
            objects,
            "What the running cluster has beyond the objects of Calico's release.",
        ),
    ];
    for (field, name, documents, summary) in manifests.into_iter().filter(|(_, _, documents, _)| !documents.is_empty())
    {
        let (path, literal) = (file(field, summary, &documents)?, name.tokens());
        let value = Manifest::new(name, documents.into_iter().map(Object::new).collect::<Result<Vec<_>, _>>()?);
        let tokens = quote!(Manifest::new(#literal, read(include_str!(#path), Object::new)?));
        sketch.add(Field::new(field, quote!(Manifest), Code { value, tokens }));
    }
    if !patches.is_empty() {
        let path = file(
            "patches",
            "Where the running objects differ from the defaults and no setter says so. Remove a field to take the default.",
            &patches,
        )?;
        let value = patches.into_iter().map(Patch::new).collect::<Result<Vec<_>, _>>()?;
        sketch.add(Field::new(
            "patches",
            quote!(Vec<Patch>),
            Code { value, tokens: quote!(read(include_str!(#path), Patch::new)?) },
        ));
    }
    sketch.functions.extend((!files.is_empty()).then(|| {
        quote! {
            /// Each document of a YAML file, as an object or a patch.
            fn read<T>(yaml: &str, make: fn(Value) -> Result<T, Error>) -> Result<Vec<T>, Error> {
                let documents: Vec<Value> = serde_saphyr::from_multiple(yaml).map_err(Error::other)?;
                documents.into_iter().map(make).collect()
            }
        }
    }));
    Ok(files)
}

fn resource(setting: &Setting<'_>) -> Value {
    json!({ "apiVersion": setting.object.api_version(), "kind": setting.object.kind(), "metadata": { "name": setting.object.name() } })
}

/// An object that no part stands for, unless it says nothing.
fn whole(setting @ Setting { object, fields }: &Setting<'_>) -> Option<Value> {
    let metadata = without_unset(json!({ "name": object.name(), "labels": fields["metadata"]["labels"] }));
    let whole = json!({ "apiVersion": object.api_version(), "kind": object.kind(), "metadata": metadata, "spec": fields["spec"] });
    (!setting.says_nothing()).then_some(whole)
}

/// The fields that the typed object lacks.
fn amendment(setting: &Setting<'_>, differences: &[Difference]) -> Option<Value> {
    let mut raw = resource(setting);
    // A raw list would be appended to a typed one.
    for difference in differences.iter().filter(|it| !it.old.is_null() && !it.new.is_array()) {
        let path = difference.keys();
        if !matches!(path[..], ["spec", field, ..] if setting.fields["spec"][field].is_null()) {
            put(&mut raw, &path, difference.old.clone());
        }
    }
    (raw != resource(setting)).then_some(raw)
}

/// A role with the rights that the live one has beyond the release's, and its binding. A patch would freeze the release's.
fn kept_rights(outcome: &Outcome<'_>, outcomes: &[Outcome<'_>], differences: &[Difference]) -> Vec<Value> {
    let Some(live) = outcome.live.filter(|_| differences.iter().any(|it| it.keys().starts_with(&["rules"]))) else {
        return Vec::new();
    };
    let [live, planned] = [live, outcome.object].map(json);
    let mut verbs = BTreeMap::<_, Vec<_>>::new();
    for right in rights(&live["rules"]).difference(&rights(&planned["rules"])) {
        verbs.entry([right.group, right.resource, right.name, right.url]).or_default().push(right.verb);
    }
    let rules = verbs.into_iter().map(|([group, resource, name, url], verbs)| match url {
        "" => without_unset(json!({ "apiGroups": [group], "resources": [resource], "resourceNames": (!name.is_empty()).then_some([name]), "verbs": verbs })),
        url => json!({ "nonResourceURLs": [url], "verbs": verbs }),
    });
    let (kind, name) = (outcome.object.kind(), format!("{}{KEPT_RIGHTS}", outcome.object.name()));
    let (mut role, mut binding) = (header(outcome), header(outcome));
    (role["metadata"]["name"], role["rules"]) = (json!(name), rules.collect());
    (binding["metadata"]["name"], binding["kind"]) = (json!(name), json!(format!("{kind}Binding")));
    binding["roleRef"] = json!({ "apiGroup": rbac::GROUP, "kind": kind, "name": name });
    let binds = |it: &&Outcome<'_>| {
        it.stated["roleRef"]["kind"] == kind && it.stated["roleRef"]["name"] == outcome.object.name()
    };
    let bindings = outcomes.iter().filter(binds).map(|it| json(it.object));
    binding["subjects"] = bindings.flat_map(|it| items(&it["subjects"]).to_vec()).collect();
    vec![role, binding]
}
