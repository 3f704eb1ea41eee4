//! Reads a cluster through the user's own kubectl and calicoctl, and writes what was read as a dump.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::clients::Call;
use super::contents::Contents;
use super::problem::UNWRITABLE;
use super::status::{READING, SESSIONS, node_pods};
use super::{Live, file, reports};
use crate::calico::common::order::{NAMESPACE, OPERATED_NAMESPACE, OPERATOR_NAMESPACE};
use crate::calico::kinds::Kind;
use crate::calico::kinds::installation::OPERATOR;
use crate::calico::kinds::ipam::IpamSpec;
use crate::calico::kinds::others::DEFINITION;
use crate::calico::schema::SCHEMAS;
use crate::format::kubernetes::rbac::GROUP as RBAC;
use crate::format::kubernetes::{CALICO, CALICO_STORAGE, Object, ObjectId};
use crate::model::Plan;
use crate::rule::{Diagnostic, Error};
use crate::state::record::Record;
use crate::state::running::Running;
use crate::state::{Baseline, State, reduce};

const ADMISSION: &str = "admissionregistration.k8s.io";

/// The kinds of Kubernetes of which every object is kept.
const WHOLE: [(&str, &str); 15] = [
    ("", "Endpoints"),
    ("", "Namespace"),
    ("", "Node"),
    ("", "Pod"),
    ("", "Service"),
    ("", "ServiceAccount"),
    (ADMISSION, "MutatingWebhookConfiguration"),
    (ADMISSION, "ValidatingWebhookConfiguration"),
    ("networking.k8s.io", "NetworkPolicy"),
    ("networking.k8s.io", "ServiceCIDR"),
    ("policy", "PodDisruptionBudget"),
    (RBAC, "ClusterRole"),
    (RBAC, "ClusterRoleBinding"),
    (RBAC, "Role"),
    (RBAC, "RoleBinding"),
];

/// The kinds in which others may keep credentials, so that only Calico's objects and the plan's are kept whole.
const CHOSEN: [(&str, &str); 6] = [
    ("", "ConfigMap"),
    ("apps", "DaemonSet"),
    ("apps", "Deployment"),
    ("apps", "StatefulSet"),
    ("batch", "CronJob"),
    ("batch", "Job"),
];

/// The objects in `kube-system` that hold settings of the network.
const NETWORK_SETTINGS: [&str; 5] =
    ["kube-proxy", "kubeadm-config", "kubernetes-services-endpoint", "node-local-dns", "nodelocaldns"];

/// The groups of which every custom kind is read.
const GROUPS: [&str; 4] = [CALICO, CALICO_STORAGE, OPERATOR, "policy.networking.k8s.io"];

/// `-r` lets the client use only BIRD's `show` commands.
const SHOW_SESSIONS: &str =
    "for it in bird bird6; do birdcl -r -s /var/run/calico/$it.ctl show protocols || exit; done";

/// So many commands run at once.
const AT_ONCE: usize = 8;

type Kinds = BTreeSet<(String, String)>;

struct Reader<'a> {
    context: Option<&'a str>,
    contents: Contents,
    /// The groups and kinds that CustomResourceDefinitions serve.
    custom: Kinds,
    /// The groups that a server of their own serves, which may be down.
    aggregated: HashSet<String>,
}

impl Live {
    /// Reads every kind that a command can use, and those of the plan, but never a Secret. With `is_thorough`, it also
    /// asks for what only `status` reads: each node's BGP sessions, and on etcd the addresses in use.
    pub(crate) fn fetch(context: Option<&str>, plan: Option<&Plan>, is_thorough: bool) -> Result<Self, Error> {
        let threads = rayon::ThreadPoolBuilder::new().num_threads(AT_ONCE).build().map_err(Error::other)?;
        let (planned, datastore) = plan.map(|it| (State::of_plan(it), Baseline::of_plan(it).datastore)).unzip();
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        threads.install(|| {
            let mut reader = Reader::new(context)?;
            reader.add([own(READING, "start", json!({ "time": time }))])?;
            reader.read_kubernetes(planned.as_ref())?;
            let seen = reader.contents.clone().finish();
            if is_on_etcd(&seen, datastore.flatten()) {
                reader.read_etcd(is_thorough)?;
            } else {
                let kinds = SCHEMAS.iter().map(|schema| schema.kind).filter(|kind| *kind != "Node");
                let kinds = kinds.chain(["ClusterInformation", "IPAMBlock"]);
                reader.contents.listed.extend(kinds.map(|kind| (CALICO.to_owned(), kind.to_owned())));
            }
            if is_thorough && Running::of(&seen).backend().is_none_or(|backend| backend == "bird") {
                reader.read_sessions(&seen)?;
            }
            Ok(Self(Arc::new(reader.contents.finish())))
        })
    }

    /// Writes the dump as one file in that folder, which only its owner can read. Returns the file.
    pub(crate) fn write(&self, folder: &Path) -> Result<PathBuf, Error> {
        let path = folder.join("cluster.json");
        let lists = self.0.listed().map(|(group, kind)| {
            let api_version = if group.is_empty() { "v1".to_owned() } else { format!("{group}/v1") };
            json!({ "apiVersion": api_version, "kind": format!("{kind}List"), "items": [] })
        });
        let write = || -> io::Result<()> {
            std::fs::create_dir_all(folder)?;
            let mut file = BufWriter::new(tempfile::NamedTempFile::new_in(folder)?);
            lists.chain(self.objects().map(|object| json!(object))).try_for_each(|it| writeln!(file, "{it:#}"))?;
            file.into_inner()?.persist(&path)?;
            Ok(())
        };
        write().map_err(|cause| Diagnostic::new(&UNWRITABLE, format_args!("{}: {cause}", path.display())))?;
        Ok(path)
    }
}

/// An object of one of the kinds that only a dump has.
fn own((group, kind): (&str, &str), name: &str, spec: Value) -> Value {
    json!({ "apiVersion": format!("{group}/v1"), "kind": kind, "metadata": { "name": name }, "spec": spec })
}

/// What runs counts before what is planned. Units on etcd leave no sign in Kubernetes unless a roll-out has recorded them.
fn is_on_etcd(seen: &State, planned: Option<String>) -> bool {
    let recorded = Record::of(seen).baseline.and_then(|baseline| baseline.datastore);
    let datastore = Running::of(seen).datastore().map(str::to_owned).or(recorded).or(planned);
    // The calicoctl of Calico 2 has other kinds.
    datastore.is_none_or(|it| it == "etcdv3")
}

fn bears_on_the_network(object: &Object) -> bool {
    let ObjectId { namespace, name, .. } = object.id();
    let runs_node = || object.images().iter().any(|image| image.repository().contains("calico"));
    [OPERATED_NAMESPACE, OPERATOR_NAMESPACE].iter().any(|it| it.as_str() == namespace)
        || (namespace == NAMESPACE.as_str() && (name.starts_with("calico") || NETWORK_SETTINGS.contains(&name)))
        || name == "tigera-operator"
        || runs_node()
}

/// The results of all, or every error.
fn each<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R, Diagnostic> + Sync + Send,
) -> Result<Vec<R>, Error> {
    let (done, failed): (Vec<_>, Vec<_>) = items.par_iter().with_max_len(1).map(work).partition(Result::is_ok);
    Error::check(failed.into_iter().filter_map(Result::err).collect())?;
    Ok(done.into_iter().flatten().collect())
}

impl<'a> Reader<'a> {
    /// Finds out what the API server serves. `kubectl api-resources` would fail while any aggregated server is down.
    fn new(context: Option<&'a str>) -> Result<Self, Error> {
        let mut reader =
            Self { context, contents: Contents::default(), custom: Kinds::new(), aggregated: HashSet::new() };
        let columns = "--output=custom-columns=NAME:.metadata.name,GROUP:.spec.group,KIND:.spec.names.kind";
        let mut definitions = Vec::new();
        for line in
            Call::kubectl(context, ["get", "customresourcedefinitions", "--no-headers", columns]).text()?.lines()
        {
            if let [name, group, kind] = Vec::from_iter(line.split_whitespace())[..] {
                reader.custom.insert((group.to_owned(), kind.to_owned()));
                let api_version = format!("{}/v1", DEFINITION.group);
                definitions
                    .push(json!({ "apiVersion": api_version, "kind": DEFINITION.kind, "metadata": { "name": name } }));
            }
        }
        reader.add(definitions)?;
        let services = reader.list(&("apiregistration.k8s.io".to_owned(), "APIService".to_owned()))?;
        let remote = services.objects.iter().filter(|(it, _)| it.data().get::<Value>("/spec/service/name").is_some());
        reader.aggregated = remote.filter_map(|(it, _)| it.data().get("/spec/group")).collect();
        reader.take([services]);
        Ok(reader)
    }

    fn add(&mut self, objects: impl IntoIterator<Item = Value>) -> Result<(), Diagnostic> {
        file::read_text(&mut self.contents, "the cluster", &Value::from_iter(objects).to_string())
    }

    fn take(&mut self, all: impl IntoIterator<Item = Contents>) {
        for Contents { objects, listed } in all {
            self.contents.objects.extend(objects);
            self.contents.listed.extend(listed);
        }
    }

    /// All objects of a kind. One that the server does not have has none.
    fn list(&self, key @ (group, kind): &(String, String)) -> Result<Contents, Diagnostic> {
        // The dot at the end stands for the core group. Without it, kubectl could take Calico's kind of that name.
        let resource =
            if group.is_empty() { format!("{kind}.v1.") } else { format!("{}.{group}", kind.to_lowercase()) };
        let must_exist = self.custom.contains(key) || self.aggregated.contains(group) || group.is_empty();
        let mut contents = match Call::kubectl(self.context, ["get", &resource, "--all-namespaces", "--output=json"])
            .objects()
        {
            Err(error) if !must_exist && error.detail().contains("doesn't have a resource type") => Contents::default(),
            other => other?,
        };
        let id = ObjectId::new(group, kind, "", "");
        contents.listed.insert((id.group.to_owned(), id.kind.to_owned()));
        Ok(contents)
    }

    fn read_kubernetes(&mut self, planned: Option<&State>) -> Result<(), Error> {
        let owned = |(group, kind): (&str, &str)| (group.to_owned(), kind.to_owned());
        let mut whole: Kinds = WHOLE.map(owned).into();
        let is_native = self.custom.iter().any(|(group, _)| group == CALICO);
        let is_read = |group: &str| GROUPS.contains(&group) && !(is_native && group == CALICO_STORAGE);
        whole.extend(self.custom.iter().filter(|(group, kind)| is_read(group) && !reduce::is_dropped(kind)).cloned());
        let mut kinds: Kinds = whole.iter().cloned().chain(CHOSEN.map(owned)).collect();
        self.take(each(&Vec::from_iter(&kinds), |kind| self.list(kind))?);

        let record = Record::of(&self.contents.clone().finish());
        let stated = planned.into_iter().flat_map(State::objects).map(Object::id);
        let ours: HashSet<_> = stated.chain(record.applied().into_iter().flatten()).collect();
        let others =
            ours.iter().filter(|id| id.group != CALICO && id.kind != DEFINITION.kind && !reduce::is_dropped(id.kind));
        let more: Vec<_> =
            others.map(|id| owned((id.group, id.kind))).filter(|kind| kinds.insert(kind.clone())).collect();
        self.take(each(&more, |kind| self.list(kind))?);

        let chosen: HashSet<_> =
            CHOSEN.into_iter().chain(more.iter().map(|(group, kind)| (&**group, &**kind))).collect();
        self.contents.objects.retain_mut(|(object, _)| {
            let id = object.id();
            let is_whole = !chosen.contains(&(id.group, id.kind)) || ours.contains(&id) || bears_on_the_network(object);
            is_whole || reduce::template_alone(json!(object)).map(|kept| *object = Object::from_json(kept)).is_some()
        });
        Ok(())
    }

    fn read_etcd(&mut self, with_addresses: bool) -> Result<(), Error> {
        let list = |kind: &str, is_namespaced: bool| {
            Call::calicoctl(
                ["get", kind, "--output=json"].into_iter().chain(is_namespaced.then_some("--all-namespaces")),
            )
            .objects()
        };
        let information = list("ClusterInformation", false)?;
        let release = Running::of(&information.clone().finish()).reported_version();
        self.take([information]);
        // calicoctl has no `get` for IPAM's settings.
        let kinds =
            SCHEMAS.iter().filter(|it| it.kind != IpamSpec::NAME && release.is_none_or(|release| it.is_in(release)));
        let kinds: Vec<_> = kinds.map(|it| (it.kind, it.info.is_namespaced)).chain([("Profile", false)]).collect();
        self.take(each(&kinds, |(kind, is_namespaced)| list(kind, *is_namespaced))?);
        if with_addresses && release.is_some() {
            // It reads Services, and has no option for a context. They do not bear on the blocks.
            let home = || std::env::home_dir().unwrap_or_default().join(".kube/config");
            let files = std::env::var_os("KUBECONFIG").unwrap_or_default();
            let first = std::env::split_paths(&files).find(|file| file.is_file()).unwrap_or_else(home);
            let kubeconfig = format!("--kubeconfig={}", first.display());
            self.add(reports::blocks(&Call::calicoctl(["ipam", "check", "--show-all-ips", &kubeconfig]).text()?))?;
            self.contents.listed.insert((CALICO.to_owned(), "IPAMBlock".to_owned()));
        }
        Ok(())
    }

    /// Asks the BIRD in each pod of calico-node. A node that does not answer is part of what `status` reports.
    fn read_sessions(&mut self, seen: &State) -> Result<(), Error> {
        let pods: Vec<_> = node_pods(seen).filter(|pod| pod.can_answer()).collect();
        let Some(first) = pods.first() else { return Ok(()) };
        let namespace = format!("--namespace={}", first.object.id().namespace);
        let question =
            Call::kubectl(self.context, ["auth", "can-i", "create", "pods", "--subresource=exec", &namespace]);
        let is_forbidden = question.attempt()?.stdout.starts_with(b"no");
        let answers = each(&pods, |pod| {
            let words =
                ["exec", &namespace, pod.object.name(), "--container=calico-node", "--", "sh", "-c", SHOW_SESSIONS];
            let spec = match (!is_forbidden).then(|| Call::kubectl(self.context, words).text()) {
                Some(Ok(protocols)) => json!({ "peers": reports::sessions(&protocols) }),
                Some(Err(error)) => json!({ "unseen": error.detail() }),
                None => json!({ "unseen": "this user may not run `kubectl exec` in calico-node's pods" }),
            };
            Ok(own(SESSIONS, pod.node(), spec))
        })?;
        Ok(self.add(answers)?)
    }
}
