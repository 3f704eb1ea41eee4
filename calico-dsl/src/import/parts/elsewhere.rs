//! An installation that stays another tool's: the facts of it, and which of Calico's settings are that tool's too.

use std::collections::BTreeMap;

use quote::quote;
use serde_json::Value;

use super::felix::{add_kube_proxy, add_setter};
use super::pools::{Typed, is_for_services};
use crate::calico::felix::{FelixSpec, Parameter};
use crate::calico::kinds::Kind;
use crate::calico::kinds::installation::DataPlane;
use crate::calico::kinds::pool::IpPoolSpec;
use crate::calico::{Ebpf, Felix, HostLocalIpam, InstalledElsewhere, Nftables};
use crate::format::kubernetes::Object;
use crate::import::code::{Code, call, set};
use crate::import::sketch::{Sketch, field};
use crate::state::expected::{READ_BY_CHECKS, spelt};
use crate::state::found::{Found, Setting};
use crate::state::keeper::keeper;
use crate::state::keyed::{entries, json};
use crate::state::running::felix_settings;
use crate::value::Name;

fn is_default_felix(object: &Object) -> bool {
    FelixSpec::is_kind_of(object) && object.name() == "default"
}

/// Takes out of `found` what the installer keeps, and what a plan could only be refused for. Returns the objects.
pub(in crate::import) fn take_installers<'a>(found: &mut Found<'a>, all_pools: bool) -> Vec<Setting<'a>> {
    let (running, variables) = (&found.running, felix_settings(found.variables(), &Value::Null));
    let is_installers = |Setting { object, fields }: &mut Setting<'_>| {
        let listed = running.installation.iter().flat_map(|it| it.pools());
        let is_listed = listed.into_iter().any(|pool| fields["spec"]["cidr"] == pool.cidr.to_string());
        let is_for_pods =
            IpPoolSpec::is_kind_of(object) && fields["spec"]["allowedUses"] != serde_json::json!(["LoadBalancer"]);
        keeper(object).is_some() || (is_for_pods && (all_pools || is_listed || running.backend() == Some("none")))
    };
    let installers = Vec::from_iter(found.settings.extract_if(.., is_installers));
    let own = found.settings.iter_mut().find(|it| is_default_felix(it.object));
    if let Some(spec) = own.and_then(|it| it.fields["spec"].as_object_mut()) {
        let is_theirs = |it: Parameter| Parameter::OF_DATA_PLANE.contains(&it) || variables.contains_key(&it);
        spec.retain(|field, _| !Parameter::of_field(field).is_some_and(is_theirs));
    }
    installers
}

/// `installers` are the objects that [`take_installers`] has taken.
pub(super) fn add(sketch: &mut Sketch, found: &Found<'_>, installers: &[Setting<'_>]) {
    let running = &found.running;
    let mut calico = match running.installation {
        Some(_) => call!(InstalledElsewhere::by_operator()),
        None => call!(InstalledElsewhere::new()),
    };
    if let Some(node) = running.node.as_ref().filter(|_| running.installation.is_none()) {
        let namespace = node.object.namespace().filter(|it| *it != calico.value.namespace.as_str());
        set!(calico.with_namespace <- namespace.and_then(|it| it.parse::<Name>().ok()));
        set!(calico.with_controller(false) if !running.deploys("calico-kube-controllers"));
        set!(calico.with_typha(true) if running.deploys("calico-typha"));
    }
    for setting in installers.iter().filter(|it| IpPoolSpec::is_kind_of(it.object)) {
        let spec = serde_json::from_value(setting.fields["spec"].clone()).ok().filter(|it| !is_for_services(it));
        match setting
            .object
            .name()
            .parse()
            .ok()
            .zip(spec)
            .and_then(|(name, it)| Typed::new(found, name, it, false, true))
        {
            Some(Typed::Ipip(pool)) => set!(calico.with_pool(pool)),
            Some(Typed::Vxlan(pool)) => set!(calico.with_pool(pool)),
            Some(Typed::Routed(pool)) => set!(calico.with_pool(pool)),
            None => {}
        }
    }
    let (own, theirs) = (own_felix(found), their_felix(found));
    let facts = facts(found, &theirs, &own.value);
    set!(calico.with_felix(sketch.function("installers", "felix", quote!(Felix), facts)) if facts.value != Felix::new());
    sketch.add(field!(calico: InstalledElsewhere = calico));

    let is_host_local = running.ipam().is_some_and(|it| it == "host-local") && running.backend() != Some("none");
    sketch.add(is_host_local.then(|| field!(host_local: HostLocalIpam)));
    let stated = |parameter| theirs.get(&parameter).map(spelt).unwrap_or_default();
    let data_plane = running.installation.as_ref().map(|it| it.spec.calico_network.linux_dataplane);
    if data_plane.map_or(stated(Parameter::BPFEnabled) == "true", |it| it == DataPlane::Ebpf) {
        sketch.add(field!(ebpf: Ebpf));
    } else {
        let has_nftables =
            data_plane.map_or(stated(Parameter::NFTablesMode) == "enabled", |it| it == DataPlane::Nftables);
        sketch.add(has_nftables.then(|| field!(nftables: Nftables)));
        add_kube_proxy(sketch, found);
    }
    sketch.add((own.value != Felix::new()).then(|| field!(felix: Felix = own)));
}

/// The fields of the default FelixConfiguration that are left to the plan.
fn own_felix(found: &Found<'_>) -> Code<Felix> {
    let (mut felix, is_operated) = (call!(Felix::new()), found.running.installation.is_some());
    let spec =
        found.settings.iter().find(|it| is_default_felix(it.object)).map_or(&Value::Null, |it| &it.fields["spec"]);
    for setting in entries(spec).filter_map(|(field, value)| Some((Parameter::of_field(field)?, value))) {
        add_setter(&mut felix, found, setting, |it| it.as_field(is_operated).is_some());
    }
    felix
}

/// All that Felix reads, from whomever.
fn their_felix(found: &Found<'_>) -> BTreeMap<Parameter, Value> {
    let default = found.running.live.objects().find(|it| is_default_felix(it)).map(json).unwrap_or_default();
    felix_settings(found.variables(), &default["spec"])
}

/// Where the settings that the checks read are not what those assume.
fn facts(found: &Found<'_>, theirs: &BTreeMap<Parameter, Value>, own: &Felix) -> Code<Felix> {
    let (mut facts, dropped) = (call!(Felix::new()), Value::from("Drop"));
    for (parameter, usual) in READ_BY_CHECKS.into_iter().filter(|(parameter, _)| own.get(*parameter).is_none()) {
        // This is Felix's own default, which Calico's manifests and the operator replace.
        let is_left_out = parameter == Parameter::DefaultEndpointToHostAction && found.running.node.is_some();
        let value = theirs.get(&parameter).or(is_left_out.then_some(&dropped));
        if let Some(value) = value.filter(|value| !usual.contains(&spelt(value).as_str())) {
            add_setter(&mut facts, found, (parameter, value), |_| true);
        }
    }
    facts
}
