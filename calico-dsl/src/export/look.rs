//! The first look at a host: a read-only script that names all that the plan needs there and is missing.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::applying::Applying;
use crate::calico::common::order::{OPERATOR_NAMESPACE, node_namespace};
use crate::calico::policy::clients::ClosedPort;
use crate::calico::rollout::HostRequirements;
use crate::format::container::{Launcher, LauncherKind};
use crate::model::{Fetch, Host, Need, Plan, Profile};
use crate::rule::Error;
use crate::value::{Cidr, Family, UnitName};

/// Commands of the shell, in which every word is text.
struct Calls(String);

impl Calls {
    fn on(host: &Host) -> Self {
        Self(format!("host={}\n", Self::quote([host.inventory_name()])))
    }

    fn quote<'w>(words: impl IntoIterator<Item = &'w str>) -> String {
        words.into_iter().map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect::<Vec<_>>().join(" ")
    }

    fn add<'w>(&mut self, function: &str, words: impl IntoIterator<Item = &'w str>) {
        self.0.push_str(&format!("{function} {}\n", Self::quote(words)));
    }
}

/// How the host will get the identity with which it fetches tokens, if it has none yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Identity {
    Delivered,
    Own,
}

/// The functions that the calls below name. Whoever runs them ends with `exit $status`.
pub(super) const SCRIPT: &str = include_str!("fixed/look.sh");

/// The calls for one host.
pub(super) fn of_host(
    host: &Host,
    profile: &Profile,
    requirements: &HostRequirements,
    closed: &[ClosedPort],
    identity: Identity,
) -> Result<String, Error> {
    let mut calls = Calls::on(host);
    let addresses: Vec<_> = host.addresses().map(|address| address.to_string()).collect();
    calls.add("addresses", addresses.iter().map(String::as_str));
    profile.prerequisites.iter().for_each(|unit| calls.add("service", [unit.as_str()]));
    programs(&mut calls, profile);
    accounts(&mut calls, profile);
    requirements.private_registry.iter().for_each(|registry| logins(&mut calls, profile, registry));
    for need in &requirements.needs {
        match need {
            Need::File { path, .. } | Need::Kubeconfig { path, .. } if profile.installs(&path.on(host)?) => {}
            Need::File { path, fix } | Need::Kubeconfig { path, fix } => {
                calls.add("file", [path.on(host)?.as_str(), fix])
            }
            Need::Program { path, .. } if profile.binaries.iter().any(|binary| binary.path() == path) => {}
            Need::Program { path, fix } => calls.add("program", [path.as_str(), fix]),
            Need::Unclaimed { path, fix } => calls.add("unclaimed", [path.as_str(), fix]),
            Need::KernelModule(module) => calls.add("kernel", [module.name, module.option, module.purpose]),
            Need::RouteTo(landmark) => {
                let own = host.address_of(Family::of(*landmark)).map(|own| [own, *landmark].map(|it| it.to_string()));
                own.iter().for_each(|pair| calls.add("route", pair.each_ref().map(String::as_str)));
            }
            Need::Check(function) => calls.add(function, []),
        }
    }
    closed.iter().for_each(|port| clients(&mut calls, port));
    let kubelet = profile.kubelet();
    if !requirements.credentials.is_empty() {
        let is_provided = identity == Identity::Delivered || kubelet.is_some();
        let source = if is_provided { "" } else { requirements.kubelet_kubeconfig.as_str() };
        calls.add(
            "credentials",
            [source].into_iter().chain(requirements.credentials.iter().map(|it| it.kubeconfig.as_str())),
        );
    }
    Ok(calls.0)
}

/// The calls that tell whether a host can apply the manifests.
pub(super) fn of_applier(applying: &Applying<'_>, profile: &Profile) -> Result<String, Error> {
    let mut calls = Calls::on(applying.host);
    if applying.needs_kubernetes() {
        cluster(&mut calls, applying, profile.kubelet())?;
    }
    Ok(calls.0)
}

fn clients(calls: &mut Calls, ClosedPort { number, clients }: &ClosedPort) {
    /// `ss` hands its filter to the kernel as one message.
    const MOST_RANGES: usize = 500;
    if clients.len() > MOST_RANGES {
        return calls.add(
            "note",
            [&*format!("SKIPPED the check of who is connected to port {number}, which has too many clients")],
        );
    }
    for family in Family::BOTH.into_iter().filter(|it| !clients.contains(&Cidr::whole(*it))) {
        let ranges = clients.iter().filter(|range| range.family() == family).map(Cidr::to_string);
        let words: Vec<_> =
            [number.to_string(), family.choose("4", "6").to_owned()].into_iter().chain(ranges).collect();
        calls.add("clients", words.iter().map(String::as_str));
    }
}

fn programs(calls: &mut Calls, profile: &Profile) {
    let launchers: BTreeMap<_, _> =
        profile.pulls().map(|(launcher, _)| (launcher.program(), runtime(launcher))).collect();
    for (program, runtime) in launchers {
        calls.add("program", [program.as_str(), &format!("install it, or name it with `{runtime}::with_program`")]);
    }
    // A setup step may be what installs it.
    let is_set_up = |path| profile.setup_steps.iter().any(|step| step.creates() == path);
    for binary in profile.binaries.iter().filter(|binary| binary.fetch == Fetch::Present && !is_set_up(binary.path())) {
        let fix =
            "install it, name it with the component's `with_program`, or give it a `BinarySource` that fetches it";
        calls.add("program", [binary.path().as_str(), fix]);
    }
}

fn accounts(calls: &mut Calls, profile: &Profile) {
    // A setup step that names one may be what creates it.
    let words = || profile.setup_steps.iter().flat_map(|step| step.command().arguments());
    for (database, name) in profile.accounts.iter().filter(|(_, name)| words().all(|it| it.as_text() != Some(name))) {
        calls.add("account", [database, name.as_str()]);
    }
}

fn logins(calls: &mut Calls, profile: &Profile, registry: &str) {
    let pulls = profile.pulls().filter(|(_, image)| image.registry() == registry);
    let launchers: BTreeMap<_, _> = pulls.map(|(launcher, _)| (launcher.program(), launcher)).collect();
    for (program, launcher) in launchers {
        let files = launcher.login_files(registry);
        let (sign, fix) = match launcher.kind() {
            LauncherKind::Ctr => ("authorization", format!("put an `Authorization` header into {}", files[0])),
            LauncherKind::Docker => (registry, format!("run `{program} login {registry}` as root")),
            LauncherKind::Podman => (registry, format!("run `{program} login --authfile={} {registry}`", files[0])),
        };
        calls.add("registry_login", [registry, sign, &fix].into_iter().chain(files.iter().map(String::as_str)));
    }
}

fn runtime(launcher: &Launcher) -> &'static str {
    match launcher.kind() {
        LauncherKind::Ctr => "Containerd",
        LauncherKind::Docker => "Docker",
        LauncherKind::Podman => "Podman",
    }
}

fn cluster(calls: &mut Calls, applying: &Applying<'_>, kubelet: Option<&UnitName>) -> Result<(), Error> {
    for (_, path) in applying.plan.secrets().iter().flat_map(|secret| &secret.keys) {
        let fix = "put it there, since a Secret is made from it, or name another in `EtcdTls`";
        calls.add("file", [path.on(applying.host)?.as_str(), fix]);
    }
    if applying.installs_kubectl {
        calls.add("note", ["SKIPPED the checks on the cluster, since the roll-out itself installs kubectl"]);
        return Ok(());
    }
    let kubectl = || applying.kubectl.iter().map(String::as_str);
    calls.0.push_str(&format!("ask_cluster() {{ command {} \"$@\"; }}\n", Calls::quote(kubectl())));
    let program = Calls::quote(kubectl().take(1).chain(["install it, or name it with `Addons::with_kubectl`"]));
    let kubelet = Calls::quote([kubelet.map_or("", UnitName::as_str)]);
    calls.0.push_str(&format!("if program {program} && api_server {kubelet}; then :\n"));
    for ((namespace, name), (reader, keys)) in read_secrets(applying.plan)? {
        calls.add("secret", [&namespace, &name, &reader].into_iter().chain(&keys).map(String::as_str));
    }
    calls.0.push_str("fi\n");
    Ok(())
}

/// By namespace and name, the first object that reads a Secret, and the keys that must be in it.
pub(super) type Secrets = BTreeMap<(String, String), (String, BTreeSet<String>)>;

/// The Secrets that Calico's objects name and that the plan does not make.
pub(super) fn read_secrets(plan: &Plan) -> Result<Secrets, Error> {
    let mut secrets = Secrets::new();
    let objects = |is_calicos: bool| {
        plan.manifests().iter().filter(move |it| it.is_calicos() == is_calicos).flat_map(|it| it.objects())
    };
    for object in objects(true).filter(|object| object.kind() != "Node") {
        // calico-node looks for BGP passwords in its own namespace, and the operator for pull secrets in its own.
        let reader = if object.kind() == "Installation" { OPERATOR_NAMESPACE } else { node_namespace(plan.cluster()) };
        let namespace = object.namespace().unwrap_or(reader.as_str());
        visit(&object.data().json()?, &mut |name, key| {
            let reader = format!("the {} {}", object.kind(), object.name());
            let entry = secrets.entry((namespace.to_owned(), name.to_owned())).or_insert((reader, BTreeSet::new()));
            entry.1.extend(key.map(str::to_owned));
        });
    }
    let from_files = plan.secrets().iter().map(|secret| (secret.namespace.as_str(), secret.name.as_str()));
    let stated = objects(false).filter(|object| object.kind() == "Secret");
    for (namespace, name) in from_files.chain(stated.map(|it| (it.namespace().unwrap_or("default"), it.name()))) {
        secrets.remove(&(namespace.to_owned(), name.to_owned()));
    }
    Ok(secrets)
}

/// Calls `found` with the name, and the key if there is one, of each Secret that must exist.
fn visit(value: &Value, found: &mut impl FnMut(&str, Option<&str>)) {
    let pull_secrets = value["imagePullSecrets"].as_array().into_iter().flatten();
    for reference in [&value["secretKeyRef"], &value["secret"]].into_iter().chain(pull_secrets) {
        let name = reference["name"].as_str().or(reference["secretName"].as_str());
        if let Some(name) = name.filter(|_| reference["optional"] != true) {
            found(name, reference["key"].as_str());
        }
    }
    match value {
        Value::Array(items) => items.iter().for_each(|item| visit(item, found)),
        Value::Object(entries) => entries.values().for_each(|entry| visit(entry, found)),
        _ => {}
    }
}
