//! Holds a plan against what a running cluster holds.

use std::collections::BTreeSet;

use serde_json::Value;

use super::outcome::Outcome;
use crate::calico::common::claims::RunsElsewhere;
use crate::calico::kinds::Kind;
use crate::calico::kinds::ipam::IpamSpec;
use crate::calico::kinds::others::SECRET;
use crate::calico::policy::review;
use crate::calico::{Addressing, Datastore};
use crate::format::kubernetes::CALICO;
use crate::model::Plan;
use crate::rule::{Diagnostic, rules};
use crate::state::expected::Expected;
use crate::state::guarded::Guarded;
use crate::state::machines::machines;
use crate::state::record::Record;
use crate::state::running::Running;
use crate::state::stamp::STATED;
use crate::state::{Installer, State};
use crate::value::Family;

rules! {
    OPERATOR = error(
        "live-operator",
        "the Tigera operator runs Calico in this cluster, and the plan would start a second calico-node on each host",
        "use `Operator` in place of `SelfHosted` and `CalicoNode`; leaving the operator stops calico-node on every host, \
         and `explain migration-installation` has the steps",
        "The operator keeps its DaemonSet in `calico-system`, and restores it when it is changed",
    );
    DIFFERS = error(
        "installation-differs",
        "the installation is not as the plan states it, so the plan's checks do not hold for this cluster",
        "correct the version, `InstalledElsewhere` or the field that the message names; `import` writes them from a dump",
        "The variables of calico-node, the operator's Installation, and the cluster's pools",
    );
    RECORD_DAMAGED = error(
        "live-record-damaged",
        "the ConfigMap `kube-system/calico-dsl-record`, in which roll-outs keep their record of the cluster, cannot be read",
        "restore the ConfigMap, or delete it and roll out the plan that the cluster runs, which records it anew",
        "The manual's page on rolling out",
    );
    SELECTOR = error(
        "live-selector",
        "a running workload has another selector than the planned one, and Kubernetes lets no selector change",
        "state the live selector and the pods' labels in a `Patch`; deleting the workload also clears the way, but stops \
         all of its pods at once",
        "`ValidateDeploymentUpdate` and `ValidateDaemonSetUpdate` in kubernetes/kubernetes, `pkg/apis/apps/validation`",
    );
    OTHER_ADDRESS = refusal(
        "live-other-address",
        "calico-node has registered another address for a host than the plan states",
        "if the registered address is the right one, put it into the inventory; if not, have calico-node detect the planned \
         one, through `with_autodetection` or under `InstalledElsewhere` in the tool that installs Calico, and restart it",
        "Peers and tunnels use the address in the node's resource (`node/pkg/lifecycle/startup`)",
    );
    UNPLANNED_POOL = warning(
        "live-unplanned-pool",
        "the cluster has a pool that the plan lacks, so the plan's MTU, ports and checks take no account of it",
        "add an `IpPool` with that pool's name and range; or describe the pool with `NoDefaultPools::with_pool`, and \
         waive this",
        "A roll-out leaves alone the objects that it did not apply",
    );
    NOT_COMPARED = warning(
        "live-kind-missing",
        "the dump has no object of some kinds that the plan states, so those objects were not compared with the \
         cluster; a roll-out still applies them",
        "make the dump with the command `dump`, or read the cluster itself with `--context`",
        "kubectl prints nothing for a kind without objects, so a dump cannot tell that from a kind that was left out",
    );
}

/// What is found only with a dump. Every command that is given one reports these.
const CHECKS: &[fn(&Plan, &State) -> Vec<Diagnostic>] = &[record, installer, selectors, first_address, pools, policy];

/// Those that the cluster does not waive.
pub(crate) fn findings(plan: &Plan, live: &State) -> Vec<Diagnostic> {
    CHECKS.iter().flat_map(|check| check(plan, live)).filter(|finding| !plan.cluster().waives(finding)).collect()
}

/// Those that say that the cluster is not as planned. Applications' policies count only if they cut what must stay open.
#[cfg(feature = "live")]
pub(crate) fn faults(plan: &Plan, live: &State) -> Vec<Diagnostic> {
    let of_objects = [record, installer, selectors, addresses, pools].into_iter().flat_map(|check| check(plan, live));
    of_objects.chain(review::beside(plan, live.objects(), false)).collect()
}

fn policy(plan: &Plan, live: &State) -> Vec<Diagnostic> {
    review::beside(plan, live.objects(), true)
}

fn record(_: &Plan, live: &State) -> Vec<Diagnostic> {
    Vec::from_iter(Record::of(live).damage.map(|key| Diagnostic::new(&RECORD_DAMAGED, format_args!("its key `{key}`"))))
}

fn installer(plan: &Plan, live: &State) -> Vec<Diagnostic> {
    if let Some(expected) = Expected::of(plan) {
        return expected.contradictions(live).iter().map(|detail| Diagnostic::new(&DIFFERS, detail)).collect();
    }
    let runs_node = |_: &_| matches!(Guarded::of(plan).installer(), Some(Installer::DaemonSet | Installer::Units));
    let sign = Running::of(live).operator().filter(runs_node);
    Vec::from_iter(
        sign.map(|it| live.locate(it, Diagnostic::new(&OPERATOR, format_args!("the {} `{}`", it.kind(), it.name())))),
    )
}

fn selectors(plan: &Plan, live: &State) -> Vec<Diagnostic> {
    let workloads = plan.manifests().iter().flat_map(|manifest| manifest.objects()).filter(|it| it.group() == "apps");
    let findings = workloads.filter_map(|planned| {
        let running = &live.entry(planned.id())?.object;
        let [old, new] = [running, planned].map(|it| it.data().get::<Value>("/spec/selector"));
        let detail = format!("the {} `{}` has {}", planned.kind(), planned.name(), old.as_ref()?);
        (old != new).then(|| live.locate(running, Diagnostic::new(&SELECTOR, detail)))
    });
    findings.collect()
}

fn addresses(plan: &Plan, live: &State) -> Vec<Diagnostic> {
    let nodes = machines(live);
    let findings = nodes.iter().filter_map(|node| {
        let host = plan.cluster().host(plan.cluster().position(node.name.as_str())?);
        let mut pairs = Family::BOTH.into_iter().filter_map(|it| Some((node.link(it)?.address, host.address_of(it)?)));
        let (registered, planned) = pairs.find(|(registered, planned)| registered != planned)?;
        Some(host.locate(Diagnostic::new(&OTHER_ADDRESS, format_args!("{registered}, not {planned}"))))
    });
    findings.collect()
}

/// The first, which says how many more hosts there are.
fn first_address(plan: &Plan, live: &State) -> Vec<Diagnostic> {
    let mut findings = addresses(plan, live).into_iter();
    let mut first = findings.next();
    first.iter_mut().for_each(|first| first.add_hosts(findings.len()));
    Vec::from_iter(first)
}

fn pools(plan: &Plan, live: &State) -> Vec<Diagnostic> {
    // Those of another tool are among the facts of its installation.
    let addressing = plan.cluster().get::<Addressing>().filter(|_| !RunsElsewhere::is_so(plan.cluster()));
    let Some(addressing) = addressing.filter(|it| it.has_pools()) else { return Vec::new() };
    let planned: BTreeSet<_> = addressing.all().map(|pool| pool.name()).collect();
    let others =
        live.of_kind(CALICO, "IPPool").filter(|it| !planned.contains(it.name()) && it.annotation(STATED).is_none());
    others.map(|it| live.locate(it, Diagnostic::new(&UNPLANNED_POOL, format_args!("`{}`", it.name())))).collect()
}

/// Whether no dump can have it: a Secret, or IPAM's settings in etcd, which calicoctl cannot list.
pub(crate) fn is_never_dumped(plan: &Plan, outcome: &Outcome<'_>) -> bool {
    let is_on_etcd = plan.cluster().get::<Datastore>().is_some_and(|it| !it.is_kubernetes());
    !outcome.is_known
        && (outcome.object.kind() == SECRET.kind || (is_on_etcd && IpamSpec::INFO.covers(outcome.object.id())))
}

/// Names the other planned kinds of which the dump tells nothing.
pub(crate) fn not_compared(plan: &Plan, outcomes: &[Outcome<'_>]) -> Option<Diagnostic> {
    let unknown = outcomes.iter().filter(|it| !it.is_known && !is_never_dumped(plan, it));
    let kinds = Vec::from_iter(unknown.map(|it| it.object.kind()).collect::<BTreeSet<_>>());
    (!kinds.is_empty()).then(|| Diagnostic::new(&NOT_COMPARED, kinds.join(", ")))
}
