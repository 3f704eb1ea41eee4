//! `plan.json`: all that the program on the applying host is told. Its `plan.py` has the same fields.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use super::applying::{Applying, ClusterStep};
use super::step::downloaded;
use crate::calico::common::order::{NAMESPACE, OPERATED_NAMESPACE, OPERATOR_NAMESPACE};
use crate::calico::felix::FelixSpec;
use crate::calico::kinds::bgp::{BgpConfigurationSpec, BgpPeerSpec};
use crate::calico::kinds::endpoint::{HostEndpointSpec, SetSpec};
use crate::calico::kinds::info::{Client, KindInfo, Ownership, PolicyGroup, Removal, Timing};
use crate::calico::kinds::installation::{DataPlane, InstallationSpec, OPERATOR_API};
use crate::calico::kinds::ipam::IpamSpec;
use crate::calico::kinds::node::{KubernetesNode, NodeSpec};
use crate::calico::kinds::others::{CALICO_CONFIG, DAEMON_SET, DEFINITION, DEPLOYMENT, SECRET};
use crate::calico::kinds::policy::GlobalSpec;
use crate::calico::kinds::pool::IpPoolSpec;
use crate::calico::kinds::{API_VERSION, Kind};
use crate::calico::policy::{SETS_OF_HOSTS, transition};
use crate::calico::rollout::{IpamCommand, awaited_pool};
use crate::calico::schema::SCHEMAS;
use crate::change::guards::{self, Condition, GUARDS, Guard};
use crate::format::FieldPath;
use crate::format::kubernetes::{Object, SPELLINGS, Spellings};
use crate::model::{FileSecret, Manifest, RemoteWorkload};
use crate::rule::Error;
use crate::state::agreed::{AGREED, Agreed};
use crate::state::expected::Expected;
use crate::state::keeper::{MARKS, Mark};
use crate::state::{Baseline, State, record};
use crate::value::{AbsolutePath, Checksum, Name, Version};

/// A kind's `apiVersion` and name.
type Ref = (&'static str, &'static str);

/// The fields that differ between the hosts that can apply the plan.
#[derive(Serialize)]
pub(super) struct OwnPart<'a> {
    /// The start of each command of kubectl.
    kubectl: &'a [String],
    /// calicoctl, and the flags that end each of its commands.
    calicoctl: Option<Vec<String>>,
    /// By a Secret's `namespace/name`, the file for each of its keys.
    secret_files: BTreeMap<String, BTreeMap<&'static str, AbsolutePath>>,
}

impl<'a> OwnPart<'a> {
    pub fn new(applying: &'a Applying<'a>) -> Result<Self, Error> {
        let files = |FileSecret { name, namespace, keys }: &FileSecret| {
            let files = keys.iter().map(|(key, path)| Ok((*key, path.on(applying.host)?)));
            Ok((format!("{namespace}/{name}"), files.collect::<Result<_, Error>>()?))
        };
        let calicoctl = applying.calicoctl.as_ref().filter(|ctl| ctl.has_resources);
        Ok(Self {
            kubectl: &applying.kubectl,
            calicoctl: calicoctl.map(|ctl| [&[ctl.program.to_string()], &ctl.flags[..]].concat()),
            secret_files: applying.plan.secrets().iter().map(files).collect::<Result<_, Error>>()?,
        })
    }
}

#[derive(Serialize)]
pub(super) struct RolloutPlan<'a> {
    needs_kubernetes: bool,
    reads_passwords: bool,
    can_wait: bool,
    /// The flag with which kubectl tries a write and stores nothing.
    dry_run: &'static str,
    has_bird: bool,
    is_native: bool,
    is_on_kubernetes: bool,
    /// Whether the cluster's objects tell how Calico runs.
    is_observable: bool,
    /// The release that the operator is to report, and the workloads that it makes, in the order in which they start.
    operated: Option<&'a str>,
    operated_workloads: [Object; 3],
    spellings: Spellings,
    /// The last row holds for every kind that has none.
    kinds: Vec<KindRow>,
    /// The kinds that the program reads for what they say.
    landmarks: BTreeMap<&'static str, Ref>,
    /// The kinds in which it looks for our stamp if the cluster's record has no list.
    searched: Vec<Ref>,
    /// The header of that record.
    record: Object,
    lease: Object,
    guards: &'static [Guard],
    /// By code, a migration's steps, each with the conditions under which a change takes it.
    migration_steps: BTreeMap<&'static str, Vec<(&'static str, &'static [Condition])>>,
    /// How the names of our sets of hosts begin.
    sets_of_hosts: [&'static str; 4],
    /// An object of more bytes is applied on the server's side.
    large: usize,
    agreed: Vec<AgreedRow>,
    baseline: Baseline,
    /// What the plan takes for true of another tool's installation, and the marks by which such a tool shows.
    expected: Option<Expected>,
    marks: &'static [Mark],
    acknowledged: BTreeSet<&'a String>,
    /// Each host's name, with the keys of the labels that it declares.
    hosts: &'a BTreeMap<String, Vec<String>>,
    kubelet_labels: [&'static str; 5],
    /// The field that drains a pool.
    disabled: FieldPath,
    default_failsafes: BTreeMap<&'static str, Vec<Value>>,
    /// The tier, and its policies, that hold the lifelines while policy changes.
    scaffold: Vec<Object>,
    steps: Vec<Step<'a>>,
}

/// What the program needs of a [`KindInfo`].
#[derive(Serialize)]
struct KindRow {
    group: &'static str,
    kind: &'static str,
    only: Option<(&'static str, &'static str)>,
    is_namespaced: bool,
    is_layered: bool,
    client: Client,
    ownership: Ownership,
    on_removal: Removal,
    rank: u8,
    policy_group: Option<PolicyGroup>,
    deletion_moves_routes: bool,
    fields: Vec<FieldRow>,
}

#[derive(Serialize)]
struct FieldRow {
    path: FieldPath,
    default: Value,
    timing: Timing,
    moves_routes: bool,
    picks_hosts: bool,
}

#[derive(Serialize)]
struct AgreedRow {
    name: String,
    field: &'static str,
    variable: String,
    defaults: &'static [&'static str],
    data_plane: Option<(DataPlane, &'static str)>,
    is_in_units: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Step<'a> {
    Definitions {
        name: &'a Name,
        file: AbsolutePath,
        checksum: &'a Checksum,
        workload: Option<Object>,
        patch: Option<&'a Object>,
    },
    Ipam(IpamCommand),
    Secret {
        header: Object,
    },
    Manifest {
        objects: Vec<&'a Object>,
        /// By an object's name, the fields that are set only when it is created.
        initial: BTreeMap<&'a str, Vec<&'a FieldPath>>,
        is_calicos: bool,
        awaits_nodes: bool,
        follows_operator: bool,
    },
}

impl<'a> RolloutPlan<'a> {
    /// `state` is that of the plan. The program lets the `acknowledged` migrations through.
    pub fn new(applying: &'a Applying<'a>, state: &'a State, acknowledged: &'a [String]) -> Result<Self, Error> {
        let (plan, cluster, baseline) = (applying.plan, &applying.cluster, Baseline::of_plan(applying.plan));
        let calicoctl = applying.calicoctl.as_ref().filter(|ctl| ctl.has_resources);
        let operated =
            |kind: &KindInfo, name| Object::build("apps/v1", kind.kind, name, Some(&OPERATED_NAMESPACE), json!({}));
        Ok(Self {
            needs_kubernetes: applying.needs_kubernetes(),
            reads_passwords: cluster.reads_passwords,
            can_wait: applying.can_wait(),
            dry_run: applying.dry_run(),
            has_bird: cluster.has_bird && applying.writes_resources(),
            is_native: cluster.is_native,
            is_on_kubernetes: cluster.is_on_kubernetes,
            is_observable: cluster.is_observable,
            operated: cluster.operated.as_deref(),
            operated_workloads: [
                operated(&DEPLOYMENT, "calico-typha"),
                operated(&DAEMON_SET, "calico-node"),
                operated(&DEPLOYMENT, "calico-kube-controllers"),
            ],
            spellings: SPELLINGS,
            kinds: KindInfo::all().chain([&KindInfo::UNKNOWN]).map(KindRow::of).collect(),
            landmarks: landmarks(),
            searched: baseline.release.map(searched).unwrap_or_default(),
            record: Object::build("v1", CALICO_CONFIG.kind, record::NAME, Some(&NAMESPACE), json!({})),
            lease: Object::build("v1", CALICO_CONFIG.kind, record::LEASE, Some(&NAMESPACE), json!({})),
            guards: GUARDS,
            migration_steps: GUARDS
                .iter()
                .map(|guard| (guard.rule.code(), guards::steps(guard.rule).collect()))
                .collect(),
            sets_of_hosts: SETS_OF_HOSTS,
            large: Object::LARGE,
            agreed: AGREED.iter().map(AgreedRow::of).collect(),
            baseline,
            expected: Expected::of(plan),
            marks: MARKS,
            acknowledged: acknowledged.iter().collect(),
            hosts: state.hosts(),
            kubelet_labels: KubernetesNode::KUBELET_LABELS,
            disabled: FieldPath::of_pointer(IpPoolSpec::DISABLED),
            default_failsafes: transition::default_failsafes().into(),
            scaffold: calicoctl.map(|_| transition::scaffold(plan)).unwrap_or_default(),
            steps: applying
                .steps()
                .into_iter()
                .map(|step| Step::of(step, applying, state))
                .collect::<Result<_, _>>()?,
        })
    }
}

fn landmarks() -> BTreeMap<&'static str, Ref> {
    fn of<K: Kind>() -> Ref {
        (K::API_VERSION, K::NAME)
    }
    BTreeMap::from([
        ("node", of::<KubernetesNode>()),
        ("calico_node", of::<NodeSpec>()),
        ("daemon_set", ("apps/v1", DAEMON_SET.kind)),
        ("deployment", ("apps/v1", DEPLOYMENT.kind)),
        ("config_map", ("v1", CALICO_CONFIG.kind)),
        ("definition", ("apiextensions.k8s.io/v1", DEFINITION.kind)),
        ("installation", of::<InstallationSpec>()),
        ("api_server", (OPERATOR_API, "APIServer")),
        ("operator_status", (OPERATOR_API, "TigeraStatus")),
        ("information", (API_VERSION, "ClusterInformation")),
        ("pool", of::<IpPoolSpec>()),
        ("bgp", of::<BgpConfigurationSpec>()),
        ("peer", of::<BgpPeerSpec>()),
        ("felix", of::<FelixSpec>()),
        ("host_endpoint", of::<HostEndpointSpec>()),
        ("global_policy", of::<GlobalSpec>()),
        ("global_set", of::<SetSpec<true>>()),
        ("admin_policy", ("policy.networking.k8s.io/v1alpha1", "AdminNetworkPolicy")),
        ("baseline_policy", ("policy.networking.k8s.io/v1alpha1", "BaselineAdminNetworkPolicy")),
    ])
}

/// Nodes are always looked at, and calicoctl cannot list IPAM's settings.
fn searched(release: Version) -> Vec<Ref> {
    let listed = SCHEMAS.iter().filter(|it| it.is_in(release) && ![NodeSpec::NAME, IpamSpec::NAME].contains(&it.kind));
    listed.map(|schema| (API_VERSION, schema.kind)).collect()
}

impl KindRow {
    fn of(info: &KindInfo) -> Self {
        let KindInfo {
            group, kind, only, is_namespaced, is_layered, client, ownership, on_removal, policy_group, ..
        } = *info;
        let fields = info.fields.iter().map(|field| FieldRow {
            path: field.path(),
            default: field.default(),
            timing: field.timing,
            moves_routes: field.impacts.iter().any(|it| it.moves_routes()),
            picks_hosts: field.impacts.iter().any(|it| it.picks_hosts()),
        });
        Self {
            group,
            kind,
            only,
            is_namespaced,
            is_layered,
            client,
            ownership,
            on_removal,
            rank: info.rank as u8,
            policy_group,
            deletion_moves_routes: info.on_deletion.iter().any(|it| it.moves_routes()),
            fields: fields.collect(),
        }
    }
}

impl AgreedRow {
    fn of(&Agreed { parameter, defaults, data_plane, is_in_units }: &Agreed) -> Self {
        let variable = parameter.variable().map(|it| it.to_string()).unwrap_or_default();
        Self { name: parameter.to_string(), field: parameter.field(), variable, defaults, data_plane, is_in_units }
    }
}

impl<'a> Step<'a> {
    fn of(step: ClusterStep<'a>, applying: &Applying<'_>, state: &'a State) -> Result<Self, Error> {
        Ok(match step {
            ClusterStep::Definitions(remote) => Self::Definitions {
                name: &remote.name,
                file: downloaded(&remote.checksum)?,
                checksum: &remote.checksum,
                workload: remote.workload.as_ref().map(|RemoteWorkload { patch, .. }| {
                    Object::build(patch.api_version(), patch.kind(), patch.name(), Some(&OPERATOR_NAMESPACE), json!({}))
                }),
                patch: remote.patch(),
            },
            ClusterStep::Secret(FileSecret { name, namespace, .. }) => {
                Self::Secret { header: Object::build("v1", SECRET.kind, name.as_str(), Some(namespace), json!({})) }
            }
            ClusterStep::Manifest(manifest) => {
                IpamCommand::of(manifest).map_or_else(|| Self::of_manifest(manifest, applying, state), Self::Ipam)
            }
        })
    }

    /// A Node that two manifests state is in the first, with the fields of both.
    fn of_manifest(manifest: &Manifest, applying: &Applying<'_>, state: &'a State) -> Self {
        let number = applying.plan.manifests().iter().position(|it| it.name() == manifest.name());
        let stated = state.entries().iter().filter_map(|entry| Some((&entry.object, entry.statement()?)));
        let mut stated: Vec<_> = stated.filter(|(_, statement)| Some(statement.place.0) == number).collect();
        stated.sort_by_key(|(_, statement)| statement.place);
        let initial = stated.iter().filter(|(_, it)| !it.initial.is_empty()).filter_map(|(object, statement)| {
            let fields = json!(object);
            let paths: Vec<_> = statement.initial.iter().filter(|path| !path.get(&fields).is_null()).collect();
            (!paths.is_empty()).then(|| (object.name(), paths))
        });
        Self::Manifest {
            initial: initial.collect(),
            objects: stated.into_iter().map(|(object, _)| object).collect(),
            is_calicos: manifest.is_calicos(),
            awaits_nodes: manifest.awaits_nodes(),
            follows_operator: awaited_pool(applying.plan, manifest).is_some(),
        }
    }
}
