//! Checks IPAM's settings, and puts them in a form that a program can apply.
//!
//! `calicoctl apply` knows the kind only from 3.33, and on etcd then stores it under a key that IPAM does not read. So
//! kubectl writes the stored form on the Kubernetes datastore, and on etcd a roll-out runs `calicoctl ipam configure`.

use serde_json::json;

use crate::calico::common::claims::AdmitsPods;
use crate::calico::common::order::Slot;
use crate::calico::datastore::{CalicoApi, Datastore};
use crate::calico::kinds::Resource;
use crate::calico::kinds::ipam::IpamSpec;
use crate::calico::members::Members;
use crate::calico::pool::{Addressing, HostLocalIpam, Ipam};
use crate::calico::release::{Feature, Release};
use crate::calico::schema::check_release;
use crate::format::kubernetes::Object;
use crate::format::without_unset;
use crate::model::ClusterContext;
use crate::rule::rules;
use crate::value::Family;

rules! {
    REFUSED = error(
        "ipam-bad-setting",
        "Calico refuses these settings of `Ipam`",
        "call `Ipam::with_strict_affinity(true)` if the setting needs strict affinity, or else remove the setting",
        "`SetIPAMConfig` in `libcalico-go/lib/ipam/ipam.go`, and `calicoctl/calicoctl/commands/ipam/configure.go`",
    );
    UNUSED = refusal(
        "ipam-unused",
        "with `HostLocalIpam` no pod gets its address from Calico's IPAM, so its settings have no effect on pods",
        "remove `HostLocalIpam`, or the settings of Calico's IPAM",
        "The CNI file names `host-local` in place of `calico-ipam`",
    );
    BLOCK_LIMIT = warning(
        "ipam-block-limit",
        "the blocks that one node may claim hold fewer addresses than its kubelet admits pods",
        "use larger blocks, raise `Ipam::with_max_blocks_per_host` (which needs `with_strict_affinity(true)`), or \
         lower `Kubelet::with_max_pods`",
        "`libcalico-go/lib/ipam/ipam.go` stops at 20 blocks for each node unless it is told otherwise",
    );
}

const DEFAULT_BLOCK_LIMIT: u32 = 20;
const DEFAULT_MAX_PODS: u16 = 110;

/// Runs after a raw object has been merged with the typed one.
pub(crate) fn finish(context: &mut ClusterContext<'_>) {
    let Some(release) = context.get::<Release>().filter(|release| release.has(Feature::IPAM_SETTINGS)) else { return };
    let is_on_kubernetes = context.get().is_some_and(Datastore::is_kubernetes);
    let mut limit = None;
    for settings in Ipam::stated(context.cluster()) {
        context.in_field(settings.field, |context| check(context, release, &settings, is_on_kubernetes));
        limit = settings.spec.max_blocks_per_host.filter(|limit| *limit > 0);
        let object = match CalicoApi::of(context.cluster()) {
            CalicoApi::Native => Resource::new("default", whole(&settings.spec)).object(),
            _ if is_on_kubernetes => stored(&whole(&settings.spec)),
            _ => as_flags(&settings.spec, release),
        };
        context.replace_manifest(Slot::Ipam.manifest([object]));
    }
    if context.get::<HostLocalIpam>().is_none() {
        check_block_limit(context, limit.unwrap_or(DEFAULT_BLOCK_LIMIT));
    }
}

fn check(context: &mut ClusterContext<'_>, release: &Release, settings: &Resource<IpamSpec>, is_on_kubernetes: bool) {
    let is_strict = settings.spec.strict_affinity == Some(true);
    let is_limited = settings.spec.max_blocks_per_host.is_some_and(|limit| limit > 0);
    let is_manual = settings.spec.auto_allocate_blocks == Some(false);
    let faults = [
        (settings.metadata.name != "default", "an IPAMConfiguration must be named `default`"),
        (is_limited && !is_strict, "a limit of blocks needs strict affinity"),
        (is_manual && !is_strict, "switching automatic blocks off needs strict affinity"),
        (is_manual && !is_on_kubernetes, "on etcd, calicoctl cannot switch automatic blocks off"),
    ];
    faults.iter().filter(|(holds, _)| *holds).for_each(|(_, fault)| context.report(&REFUSED, fault));
    if is_limited && !is_on_kubernetes {
        context.accept(release.require(Feature::BLOCK_LIMIT_FLAG, "a limit of blocks on etcd"));
    }
    check_release(context, release, &settings.object());
    if context.get::<HostLocalIpam>().is_some() {
        context.report(&UNUSED, "");
    }
}

/// The CRD requires both switches.
fn whole(spec: &IpamSpec) -> IpamSpec {
    IpamSpec {
        strict_affinity: spec.strict_affinity.or(Some(false)),
        auto_allocate_blocks: spec.auto_allocate_blocks.or(Some(true)),
        ..spec.clone()
    }
}

fn stored(spec: &IpamSpec) -> Object {
    Object::build(
        "crd.projectcalico.org/v1",
        "IPAMConfig",
        "default",
        None,
        json!({ "spec": without_unset(json!(spec)) }),
    )
}

/// The two settings that depend on each other are both stated, so that one which leaves the plan is reset.
fn as_flags(spec: &IpamSpec, release: &Release) -> Object {
    let spec = IpamSpec {
        strict_affinity: spec.strict_affinity.or(Some(false)),
        max_blocks_per_host: release.has(Feature::BLOCK_LIMIT_FLAG).then(|| spec.max_blocks_per_host.unwrap_or(0)),
        auto_allocate_blocks: None,
        ..spec.clone()
    };
    Resource::new("default", spec).object()
}

fn check_block_limit(context: &mut ClusterContext<'_>, limit: u32) {
    let cluster = context.cluster();
    let (Some(addressing), Some(members)) = (cluster.get::<Addressing>(), cluster.get::<Members>()) else { return };
    let kubelets: Vec<_> = cluster.per_host::<AdmitsPods>().collect();
    for family in Family::BOTH {
        let serving = addressing.pools.iter().filter(|it| it.family() == family && it.serves_pods() && it.has_blocks());
        // No node can do better than with the largest blocks of any pool.
        let Some(pool) = serving.min_by_key(|pool| pool.block_size()) else { continue };
        let addresses = u64::from(limit) << (family.bits() - pool.block_size());
        let short = members.nodes(cluster).filter(|(at, _, member)| {
            let pods = kubelets[*at].and_then(|AdmitsPods(pods)| *pods).unwrap_or(DEFAULT_MAX_PODS);
            member.is_kubernetes_node && addresses < u64::from(pods)
        });
        let detail = format!("{limit} blocks of {} hold {addresses} addresses", pool.title());
        context
            .in_field(pool.field, |context| context.report_hosts(short.map(|(_, host, _)| host), &BLOCK_LIMIT, detail));
    }
}
