//! Runs all checks of policy: on a plan's objects as patches have left them, and on those beside a dump's.

use std::sync::Arc;

use super::allowing::EmptyGroup;
use super::declare::declared::Declared;
use super::declare::flow::RequiredFlow;
use super::declare::global::IS_HOST;
use super::declare::group::Group;
use super::declare::protection::HostProtection;
use super::engine::evaluator::Evaluator;
use super::engine::labels::Labels;
use super::engine::objects::{Author, Body, Item, KUBERNETES_POLICY, Key};
use super::engine::ranges::Ranges;
use super::engine::truth::Truth;
use super::needs::Needs;
use super::{inputs, lifelines, lint, order, validate};
use crate::calico::common::claims::{InstallsPlugin, RunsNodePods};
use crate::calico::kinds::policy::Direction;
use crate::calico::kinds::policy_rule::Protocol;
use crate::calico::release::Release;
use crate::format::kubernetes::Object;
use crate::model::pass::Claim;
use crate::model::{ClusterContext, Manifest, Plan};
use crate::rule::{Diagnostic, Error, rules};
use crate::value::{Cidr, Family, Selector};

rules! {
    NO_CONTROL_PLANE = error(
        "protection-needs-control-plane",
        "`HostProtection` cannot tell which hosts run the API server, and so who may reach the kubelets",
        "give the control plane's role a field of type `Addons`, or call `HostProtection::with_control_plane`",
        "The API server connects to each kubelet for logs, `exec` and port forwarding",
    );
    NO_SSH = refusal(
        "protection-without-ssh",
        "`HostProtection` lets nobody use SSH, so Ansible loses the hosts",
        "give `HostProtection::administered_from` a range, or waive this if Salt or a console is all that you need",
        "Felix's failsafe for SSH is replaced by those that follow from the plan",
    );
    OPEN_SSH = refusal(
        "protection-ssh-open",
        "a failsafe port of Felix keeps SSH open to addresses that `HostProtection::administered_from` does not name",
        "remove `with_failsafe_inbound_host_ports` from `Felix`, so that `HostProtection` writes the list; or give that \
         entry the administrators' range. With a dump, the list may be in a FelixConfiguration of the cluster",
        "`felix/rules/static.go`: the failsafes come before all of a host's policy",
    );
    EMPTY_ROLE = warning(
        "policy-peer-empty",
        "a rule names a role that has no hosts, and so matches nothing until it has some",
        "give the role hosts, or remove the rule",
        "A selector that picks only an empty network set matches nothing",
    );
    UNKNOWN_GROUP = refusal(
        "policy-peer-unknown",
        "a rule names the pools, etcd, the routers or the control plane, and the plan has no address for that, so the rule \
         never matches",
        "declare the pools or the routers, give etcd's members by address, or name the addresses in the rule",
        "A selector that picks only an empty network set matches nothing",
    );
    NOT_ENFORCED = refusal(
        "policy-not-enforced",
        "on etcd and without kube-controllers, pods have no labels for Calico and allow everything, so this policy is not \
         enforced",
        "add a field of type `PolicyController` to the cluster",
        "`cni-plugin/pkg/k8s/k8s.go` reads a pod's labels only if the CNI file has `policy`",
    );
}

fn report(context: &mut ClusterContext<'_>, findings: Vec<Diagnostic>) {
    context.accept(Err::<(), _>(Error::of_all(findings)));
}

pub(crate) fn check(context: &mut ClusterContext<'_>) {
    let cluster = context.cluster();
    if cluster.get::<Claim<RequiredFlow>>().is_none()
        && !context
            .manifests()
            .iter()
            .flat_map(Manifest::objects)
            .any(|it| it.kind().ends_with("Policy") || inputs::is_of_policy(it))
    {
        return;
    }
    check_enforced(context);
    let Some((release, needs)) = cluster.get::<Release>().zip(Needs::of(cluster)) else { return };
    let Some(platform) = inputs::platform(cluster, &needs) else { return };
    let (authors, mut findings) = (inputs::authors(cluster), Vec::new());
    for object in context.manifests().iter().flat_map(Manifest::objects).filter(|it| order::slot(it).is_some()) {
        let typed =
            || cluster.all::<Claim<Declared>>().find(|it| it.object == *object).map(|it| Author::Typed(it.field));
        let author = Key::of(object).map_or_else(typed, |key| authors.get(&key).copied()).unwrap_or(Author::Raw(""));
        for fault in validate::faults(object, release.version(), matches!(author, Author::Typed(_))) {
            let detail = format_args!("the {} `{}`: {fault}", object.kind(), object.name());
            findings.push(Diagnostic::new(&validate::INVALID, detail).in_field(author.field()));
        }
    }
    for group in cluster.all::<Claim<EmptyGroup>>() {
        let may_fill = matches!(group.0, Group::Role(_)) || cluster.hosts().len() == 0;
        let (rule, set) = (if may_fill { &EMPTY_ROLE } else { &UNKNOWN_GROUP }, group.0.set_name());
        findings.push(Diagnostic::new(rule, format_args!("the set `{set}`")).in_field(group.field));
    }
    if let Some(protection) = cluster.get::<Claim<HostProtection>>() {
        let lacks_servers = needs.api_servers.0.is_empty() && cluster.hosts().len() > 0;
        let broken = [(lacks_servers, &NO_CONTROL_PLANE), (protection.administrators.is_empty(), &NO_SSH)];
        let broken = broken.into_iter().filter(|(is_broken, _)| *is_broken);
        findings.extend(broken.map(|(_, rule)| Diagnostic::new(rule, "").in_field(protection.field)));
    }
    // What an invalid policy would do is no news.
    if !findings.iter().any(Diagnostic::is_final) {
        let evaluator = Evaluator::new(cluster, &platform, inputs::planned(cluster, context.manifests(), []));
        let lifelines = lifelines::check(&evaluator, &needs.beside(cluster, &evaluator.policy_objects));
        findings.extend(lifelines.findings.into_iter().chain(lint::check(&evaluator, &platform)));
        findings.extend(cluster.get().and_then(|protection| open_ssh(&evaluator, protection)));
        order::sort(context, &evaluator.ruleset, &lifelines.keepers);
    }
    report(context, findings);
}

/// Reports the policies for pods, where nothing tells Calico which pod is which.
fn check_enforced(context: &mut ClusterContext<'_>) {
    let cluster = context.cluster();
    let has_pods = cluster.get::<RunsNodePods>().is_some() || cluster.in_roles::<InstallsPlugin>().next().is_some();
    if !has_pods || inputs::knows_pods(cluster) {
        return;
    }
    let planned = inputs::planned(cluster, context.manifests(), []);
    let endpoints: Vec<_> = planned.of_kind("HostEndpoint").map(|it| Labels::of(it.labels.clone())).collect();
    let is_for_hosts = |selector: &Selector| {
        selector.as_str().contains(IS_HOST)
            || endpoints.iter().any(|it| it.meet(&selector.expression("")) == Truth::Yes)
    };
    let is_for_pods = |item: &&Arc<Item>| match &item.body {
        Body::Policy(spec, _) if item.key.kind == "GlobalNetworkPolicy" => {
            spec.apply_on_forward != Some(true) && !spec.selector.as_ref().is_some_and(is_for_hosts)
        }
        _ => [KUBERNETES_POLICY, "NetworkPolicy"].contains(&item.key.kind),
    };
    let finding =
        |item: &Arc<Item>| Diagnostic::new(&NOT_ENFORCED, format!("the {}", item.key)).in_field(item.author.field());
    report(context, planned.items().filter(is_for_pods).map(finding).collect());
}

/// A failsafe list that the user states replaces that of the protection, and may let others use SSH.
fn open_ssh(evaluator: &Evaluator<'_>, protection: &Claim<HostProtection>) -> Option<Diagnostic> {
    let administrators: Ranges = protection.administrators.iter().copied().collect();
    let inbound = evaluator.settings.iter().flat_map(|settings| &settings.failsafes[Direction::Ingress as usize]);
    let anyone: Ranges = Family::BOTH.map(Cidr::whole).into_iter().collect();
    let range = inbound
        .filter(|failsafe| (failsafe.protocol, failsafe.port) == (Protocol::TCP, protection.ssh_port))
        .flat_map(|failsafe| failsafe.peers.as_ref().unwrap_or(&anyone).cidrs())
        .find(|range| administrators.holds(*range) != Truth::Yes)?;
    let detail = format_args!("TCP {} from {range}", protection.ssh_port);
    Some(Diagnostic::new(&OPEN_SSH, detail).in_field(protection.field))
}

/// The findings that the plan has only beside the objects of a dump. `with_lints` adds those that cut nothing.
pub(crate) fn beside<'a>(plan: &Plan, live: impl IntoIterator<Item = &'a Object>, with_lints: bool) -> Vec<Diagnostic> {
    let (cluster, policy_objects) = (plan.cluster(), inputs::planned(plan.cluster(), plan.manifests(), live));
    let Some(needs) =
        Needs::of(cluster).filter(|_| policy_objects.has_policy() || cluster.get::<Claim<RequiredFlow>>().is_some())
    else {
        return Vec::new();
    };
    let Some(platform) = inputs::platform(cluster, &needs) else { return Vec::new() };
    let evaluator = Evaluator::new(cluster, &platform, policy_objects);
    let mut findings = lifelines::check(&evaluator, &needs.beside(cluster, &evaluator.policy_objects)).findings;
    findings.extend(if with_lints { lint::check(&evaluator, &platform) } else { Vec::new() });
    findings.extend(cluster.get().and_then(|protection| open_ssh(&evaluator, protection)));
    findings.retain(|finding| !plan.warnings().contains(finding));
    findings
}
