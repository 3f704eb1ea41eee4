//! Loads what an earlier tree says of the cluster. The forms of earlier releases are brought up to date here, and only here.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::folder::{Cursor, Digest, Folder};
use super::index::{self, Index, SetupStep};
use crate::calico::kinds::Kind;
use crate::calico::kinds::ipam::IpamSpec;
use crate::calico::kinds::node::{KubernetesNode, NodeSpec};
use crate::calico::rollout::NODE_UNIT;
use crate::format::kubernetes::Object;
use crate::model::Applier;
use crate::state::guarded::Guarded;
use crate::state::outline::{Outline, StoredHost};
use crate::state::ties::Ties;
use crate::state::{Baseline, State, Statement, stored};
use crate::value::AsNumber;

/// The baseline of the plan that was last written to the tree.
pub(super) fn baseline(folder: &Folder<Index>) -> Option<Baseline> {
    let index = folder.record()?;
    let hosts = index.hosts.iter().map(|host| StoredHost {
        name: host.name.clone(),
        inventory_name: host.inventory_name.clone(),
        addresses: host.addresses.clone(),
    });
    let mut guarded = index.guarded.clone().or_else(|| guarded_of_files(folder, index));
    if let Some(guarded) = guarded.as_mut().filter(|it| it.tied_hosts.is_none()) {
        let ties: Ties = objects(folder, index).iter().flatten().collect();
        let tied = index.hosts.iter().filter(|host| ties.hold(&host.name, host.addresses.iter().copied()));
        guarded.tied_hosts = Some(tied.map(|host| host.name.clone()).collect());
    }
    Some(Baseline::from(Outline {
        cluster: index.cluster.clone(),
        guarded,
        roles: index.profiles.values().flat_map(|profile| profile.roles.iter().cloned()).collect(),
        hosts: hosts.collect(),
    }))
}

/// The objects of these steps, as a roll-out leaves them that does or does not keep a record.
pub(super) fn state<'a>(
    folder: &Folder<Index>,
    index: &Index,
    steps: impl Iterator<Item = (&'a SetupStep, &'a [Object])>,
    is_recorded: bool,
) -> State {
    let mut objects = Vec::new();
    for (number, (step, stated)) in steps.enumerate() {
        objects.extend(stated.iter().enumerate().map(|(at, object)| {
            let is_recorded = is_recorded && !is_command(step, object);
            (object.clone(), Statement { place: (number, at), is_recorded, ..Statement::default() })
        }));
    }
    if index.is_of_first_release() {
        let statement = Statement { is_recorded, ..Statement::default() };
        objects.extend(nodes_of_units(folder, index).into_iter().map(|node| (node, statement.clone())));
    }
    State::of_statements(objects, index.hosts.iter().map(|host| (host.name.to_string(), Vec::new())).collect())
}

/// On etcd, IPAM's settings are a command of calicoctl, and no object that could be deleted.
pub(super) fn is_command(step: &SetupStep, object: &Object) -> bool {
    matches!(step, SetupStep::Manifest { applier: Applier::Calicoctl, .. }) && IpamSpec::is_kind_of(object)
}

fn unedited(cursor: &mut Cursor<'_>, path: &str, digest: Digest) -> Option<String> {
    String::from_utf8(cursor.read(path).ok()?.filter(|bytes| Digest::of(bytes) == digest)?).ok()
}

/// The objects of the tree's manifests, unless one of those is gone or edited.
fn objects(folder: &Folder<Index>, index: &Index) -> Option<Vec<Object>> {
    let (mut cursor, mut objects) = (folder.cursor(), Vec::new());
    for step in &index.apply {
        if let SetupStep::Manifest { file, sha256, .. } = step {
            objects.extend(stored::objects(&unedited(&mut cursor, file.as_str(), *sha256)?)?);
        }
    }
    Some(objects)
}

/// Release 1.0.0 kept these settings only in the tree's files. One that is gone or edited leaves them unknown.
fn guarded_of_files(folder: &Folder<Index>, index: &Index) -> Option<Guarded> {
    let (mut guarded, mut cursor, mut profiles) = (Guarded::default(), folder.cursor(), HashSet::new());
    objects(folder, index)?.iter().for_each(|object| guarded.add_object(object));
    for host in index.hosts.iter().filter(|host| profiles.insert(&host.profile)) {
        for (file, digest) in index.files_of(host) {
            let text = unedited(&mut cursor, &index::host_path(&host.name, &file.path), digest)?;
            if file.restarts.contains(&NODE_UNIT) {
                guarded.has_units = true;
                guarded.add_felix(&stored::options(&file.path, &text).into_iter().collect(), &Value::Null);
            }
            guarded.add_network(stored::cni_file(&file.path, &text));
        }
    }
    Some(guarded)
}

/// Release 1.0.0 gave a host its own AS only through the unit, from which calico-node has stored it on its Node.
fn nodes_of_units(folder: &Folder<Index>, index: &Index) -> Vec<Object> {
    let mut cursor = folder.cursor();
    let node = |host: &index::Host| {
        let number: AsNumber =
            index.files_of(host).filter(|(it, _)| it.restarts.contains(&NODE_UNIT)).find_map(|(file, _)| {
                let bytes = cursor.read(&index::host_path(&host.name, &file.path)).ok()??;
                stored::options(&file.path, &String::from_utf8_lossy(&bytes)).get("AS")?.as_str()?.parse().ok()
            })?;
        let (api_version, body) = match index.cluster.datastore.as_deref()? {
            "kubernetes" => {
                let annotations = json!({ KubernetesNode::AS_NUMBER: number.to_string() });
                (KubernetesNode::API_VERSION, json!({ "metadata": { "annotations": annotations } }))
            }
            "etcdv3" => (NodeSpec::API_VERSION, json!({ "spec": { "bgp": { "asNumber": number } } })),
            _ => return None,
        };
        Some(Object::build(api_version, NodeSpec::NAME, host.name.as_str(), None, body))
    };
    index.hosts.iter().filter_map(node).collect()
}
