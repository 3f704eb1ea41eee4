//! The one table of the changes that are migrations.
//!
//! A guard is data that names fields of a [`Baseline`](crate::state::Baseline) by JSON pointers. `migration.rs` and the
//! roll-out's `guards.py` both evaluate these rows, and know none of their own.

use serde::{Serialize, Serializer};

use super::migration_rules::*;
use super::release::{DOWNGRADE, JUMP};
use crate::calico::policy::transition::CUT_ON_THE_WAY;
use crate::rule::Rule;
use Condition::{Becomes, Had, Keeps, Lacks, Same, Shared, Was};
use Test::{Above, Below, Changes, ChangesOrGoes, Differs, Gains, Goes, NoMachineInCommon, NothingInCommon, Spans};

#[derive(Serialize)]
pub(crate) struct Guard {
    #[serde(rename = "code", serialize_with = "code")]
    pub rule: &'static Rule,
    /// `{name}` stands for the name of the pool, and `{limit}` for the value that the test names.
    pub subject: &'static str,
    /// Without one, the guard compares the two baselines themselves.
    pub each: Option<Each>,
    pub path: &'static str,
    pub test: Test,
    /// The changes that are no migration, each from a value to another or to none.
    pub except: &'static [(&'static str, Option<&'static str>)],
    /// All must hold.
    pub when: &'static [Condition],
}

/// The items of a list, in pairs. An old item is paired with the first new one that has a value in common with it at one
/// of the `keys`, which are tried in order.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Each {
    pub list: &'static str,
    pub keys: &'static [&'static str],
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case", tag = "is", content = "than")]
pub(crate) enum Test {
    /// Both sides have a value, and the two differ.
    Changes,
    /// The old side has a value, and the new one has another or none.
    ChangesOrGoes,
    /// Only the old side has a value.
    Goes,
    /// Both sides have a list, and the new one has an item that the old one lacks.
    Gains,
    /// Both sides have values, and none is in both. `*` in the guard's path stands for each item of a list.
    NothingInCommon,
    /// The old version is below the first of these, and the new one is at least the second.
    Spans([&'static str; 2]),
    /// As `ChangesOrGoes`, and also for a value that only the new side has.
    Differs,
    /// Both sides have a list of URLs, and no host is in both. A host that only gets another port is the same machine.
    NoMachineInCommon,
    /// The old version is above, or below, the one that the new side has at that pointer.
    Above(&'static str),
    Below(&'static str),
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case", tag = "is", content = "of")]
pub(crate) enum Condition {
    /// The old baseline has one of these values, or for `None` any. `*` in a pointer stands for each item of a list.
    Was(&'static [(&'static str, Option<&'static str>)]),
    /// The same for the new baseline.
    Becomes(&'static [(&'static str, Option<&'static str>)]),
    /// The new baseline has no value there.
    Lacks(&'static str),
    /// The two baselines' lists have an item in common.
    Shared(&'static str),
    /// The old one of the compared items has `true` there.
    Had(&'static str),
    /// The compared items do not have two different values there.
    Same(&'static str),
    /// Both of them have the same value there.
    Keeps(&'static str),
}

fn code<S: Serializer>(rule: &&'static Rule, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(rule.code())
}

pub(super) const HOSTS: &str = "/hosts";

/// Where calico-node did not run, there is no network to keep.
const HAS_RUN: Condition = Was(&[("/installer", None)]);
/// A plan without Calico is one migration, of the datastore.
const STAYS: Condition = Becomes(&[("/datastore", None)]);
/// Of another tool's installation, a plan only states what it is.
const IS_OURS: Condition = Lacks("/keeper");
/// The eBPF data plane forwards node ports through VXLAN.
const HAS_VXLAN: Condition =
    Was(&[("/backend", Some("vxlan")), ("/pools/*/tunnel", Some("vxlan")), ("/felix/BPFEnabled", Some("true"))]);
const EBPF: &[(&str, Option<&str>)] = &[("/felix/BPFEnabled", Some("true"))];
const WITHOUT_BGP: &[(&str, Option<&str>)] = &[("/backend", Some("vxlan")), ("/backend", Some("none"))];
const OPERATED: &[(&str, Option<&str>)] = &[("/installer", Some("the operator"))];

const fn guard(rule: &'static Rule, subject: &'static str, path: &'static str, test: Test) -> Guard {
    Guard { rule, subject, each: None, path, test, except: &[], when: &[] }
}

/// A setting of a running Calico.
const fn setting(rule: &'static Rule, subject: &'static str, path: &'static str) -> Guard {
    Guard { when: &[HAS_RUN, STAYS], ..guard(rule, subject, path, Changes) }
}

/// One that is a part of the installation.
const fn installed(rule: &'static Rule, subject: &'static str, path: &'static str) -> Guard {
    Guard { when: &[HAS_RUN, STAYS, IS_OURS], ..setting(rule, subject, path) }
}

const fn of_pool(rule: &'static Rule, subject: &'static str, path: &'static str, test: Test) -> Guard {
    Guard { each: Some(Each { list: "/pools", keys: &["/name", "/range"] }), ..guard(rule, subject, path, test) }
}

/// An address or a place in the inventory that goes from one name to another, whether or not the old name stays.
const fn renamed(keys: &'static [&'static str]) -> Guard {
    Guard { each: Some(Each { list: HOSTS, keys }), ..guard(&NODE_NAME, "node name", "/name", Changes) }
}

pub(crate) const GUARDS: &[Guard] = &[
    guard(&OWNER, "program", "/owner", Changes),
    guard(&OTHER_CLUSTER, "hosts' addresses", "/hosts/*/addresses", NothingInCommon),
    guard(&DATASTORE, "datastore", "/datastore", ChangesOrGoes),
    guard(&ETCD, "etcd members", "/etcd_members", NoMachineInCommon),
    Guard {
        when: &[HAS_RUN, STAYS],
        ..guard(&HAND_OVER, "the other tool that keeps the installation,", "/keeper", Differs)
    },
    Guard { when: &[IS_OURS], ..guard(&BACKEND, "backend", "/backend", ChangesOrGoes) },
    of_pool(&POOL_RANGE, "range of the pool `{name}`", "/range", ChangesOrGoes),
    of_pool(&POOL_RANGE, "name of the pool `{name}`", "/name", Changes),
    of_pool(&BLOCK_SIZE, "block size of the pool `{name}`", "/block_size", Changes),
    of_pool(&ENCAPSULATION, "encapsulation of the pool `{name}`", "/encapsulation", Changes),
    Guard {
        when: &[Keeps("/tunnel"), Keeps("/range")],
        ..of_pool(&ENCAPSULATION, "tunnel addresses for the pool `{name}`", "/tunnel_addresses", ChangesOrGoes)
    },
    Guard { when: &[IS_OURS], ..guard(&DOWNGRADE, "Calico", "/release", Above("/newest_release")) },
    Guard {
        when: &[IS_OURS],
        ..guard(&JUMP, "Calico, whose new release upgrades {limit} and later,", "/release", Below("/upgrades_from"))
    },
    Guard {
        when: &[Was(EBPF), Becomes(EBPF), IS_OURS],
        ..guard(&EBPF_VXLAN, "Calico under eBPF", "/release", Spans(["3.30.7", "3.31"]))
    },
    Guard {
        when: &[Was(&[("/admin_policies", None)]), IS_OURS],
        ..guard(&ADMIN_POLICIES, "Calico with admin policies", "/release", Spans(["3.32", "3.32"]))
    },
    Guard {
        when: &[Becomes(&[("/selected_labels", Some("node-role.kubernetes.io/master"))])],
        ..guard(
            &NODE_LABEL,
            "Kubernetes, with a selector on `node-role.kubernetes.io/master`,",
            "/kubernetes",
            Spans(["1.24", "1.24"]),
        )
    },
    Guard {
        // A roll-out stops the units that have left the plan.
        except: &[("units", None)],
        when: &[STAYS, IS_OURS],
        ..guard(&INSTALLATION, "calico-node", "/installer", ChangesOrGoes)
    },
    installed(&IPAM, "IPAM", "/ipam"),
    // Between nodes alone, the roll-out holds the routes while the sessions come back.
    Guard { when: &[HAS_RUN, STAYS, Shared("/routers")], ..setting(&AS_NUMBER, "AS number", "/as_number") },
    // Calico's API server only adds a way to the data that calicoctl writes.
    Guard { except: &[("calicoctl", Some("server"))], ..installed(&API, "`CalicoApi`", "/api") },
    Guard {
        when: &[HAS_RUN, STAYS, Same("/name")],
        ..of_pool(&POOL_OWNER, "owner of the pool `{name}`", "/owner", Changes)
    },
    Guard {
        when: &[Was(OPERATED), Becomes(OPERATED), IS_OURS, Becomes(&[("/api", Some("calicoctl"))]), Same("/owner")],
        ..of_pool(&POOLS_WITHOUT_API, "the pool `{name}`", "/installed", Differs)
    },
    Guard {
        when: &[HAS_RUN, Was(&[("/kube_proxy", Some("ipvs"))]), Becomes(EBPF), IS_OURS],
        ..setting(&IPVS, "eBPF, where kube-proxy is in IPVS mode,", "/felix/BPFEnabled")
    },
    installed(&DATA_PLANE, "Felix's `BPFEnabled`", "/felix/BPFEnabled"),
    installed(&DATA_PLANE, "Felix's `NFTablesMode`", "/felix/NFTablesMode"),
    setting(&DATA_PLANE, "Felix's `IptablesBackend`", "/felix/IptablesBackend"),
    Guard { when: &[HAS_RUN, STAYS, HAS_VXLAN], ..setting(&TUNNEL, "Felix's `VXLANPort`", "/felix/VXLANPort") },
    Guard { when: &[HAS_RUN, STAYS, HAS_VXLAN], ..setting(&TUNNEL, "Felix's `VXLANVNI`", "/felix/VXLANVNI") },
    setting(&TUNNEL, "Felix's `WireguardEnabled`", "/felix/WireguardEnabled"),
    setting(&TUNNEL, "Felix's `WireguardEnabledV6`", "/felix/WireguardEnabledV6"),
    Guard {
        when: &[HAS_RUN, STAYS, Was(&[("/felix/WireguardEnabled", Some("true"))])],
        ..setting(&TUNNEL, "Felix's `WireguardListeningPort`", "/felix/WireguardListeningPort")
    },
    Guard {
        when: &[HAS_RUN, STAYS, Was(&[("/felix/WireguardEnabledV6", Some("true"))])],
        ..setting(&TUNNEL, "Felix's `WireguardListeningPortV6`", "/felix/WireguardListeningPortV6")
    },
    renamed(&["/addresses"]),
    renamed(&["/inventory_name"]),
    Guard {
        each: Some(Each { list: HOSTS, keys: &["/name", "/addresses", "/inventory_name"] }),
        when: &[STAYS, Had("/is_tied")],
        ..guard(&HOST_LEAVES, "planned host with a BGP peer or a place in policy,", "/name", Goes)
    },
    Guard { when: &[HAS_RUN], ..guard(&CUT_ON_THE_WAY, "connections that are cut on the way", "/hazards", Gains) },
];

/// The steps that only some changes take, each with the conditions of those.
const SOME_STEPS: &[(&str, &[Condition])] = &[
    (POOLS_TO_VXLAN, &[Was(&[("/backend", Some("bird"))]), Becomes(&[("/backend", Some("vxlan"))])]),
    (MESH_OFF_FIRST, &[Was(WITHOUT_BGP), Becomes(&[("/backend", Some("bird"))])]),
    (MESH_ON_LAST, &[Was(WITHOUT_BGP), Becomes(&[("/backend", Some("bird"))])]),
    (BIRD_FIRST, &[Was(&[("/backend", Some("vxlan"))])]),
    (PROXY_TO_NFTABLES, &[Becomes(&[("/felix/NFTablesMode", Some("enabled"))])]),
    (PROXY_FROM_NFTABLES, &[Was(&[("/felix/NFTablesMode", Some("enabled"))])]),
    (DROP_POLICY_WAIT, &[Was(OPERATED), Becomes(&[("/felix/NFTablesMode", Some("enabled"))])]),
    (LET_GO, &[IS_OURS]),
    (HAND_TO_OTHER, &[Becomes(&[("/keeper", None)])]),
    (START_PROXY, &[Was(EBPF)]),
    (STOP_PROXY, &[Becomes(EBPF)]),
    (LEAVE_DAEMON_SET, &[Was(&[("/installer", Some("a DaemonSet"))])]),
    (LEAVE_UNITS, &[Was(&[("/installer", Some("units"))])]),
    (TO_OPERATOR, &[Becomes(OPERATED)]),
    (LEAVE_OPERATOR, &[Was(OPERATED)]),
    (CLEAR_CONDITION, &[Becomes(&[("/installer", Some("units"))])]),
    (TO_NATIVE, &[Becomes(&[("/api", Some("native"))])]),
    (FROM_NATIVE, &[Was(&[("/api", Some("native"))])]),
    (STOP_PRUNING, &[Becomes(&[("/api", Some("calicoctl"))])]),
    (GIVE_POD_RANGES, &[Becomes(&[("/ipam", Some("host-local"))])]),
];

/// A migration's steps, each with the conditions under which a change takes it.
pub(crate) fn steps(rule: &Rule) -> impl Iterator<Item = (&'static str, &'static [Condition])> {
    rule.steps().iter().map(|step| SOME_STEPS.iter().find(|(text, _)| text == step).copied().unwrap_or((step, &[])))
}
