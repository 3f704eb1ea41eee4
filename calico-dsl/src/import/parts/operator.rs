//! The operator, what serves Calico's API, and the registry that the Installation names.

use std::time::Duration;

use quote::quote;
use serde_json::Value;

use super::operator_pod;
use super::settings::log_level;
use crate::calico::felix::Pattern;
use crate::calico::kinds::installation::OPERATOR;
use crate::calico::kinds::installation::{Detection, InstallationSpec, PluginKind, PluginLog};
use crate::calico::kinds::values::Switch;
use crate::calico::release::operator::public_registry;
use crate::calico::{Autodetection, CalicoApi, CniLogFile, HostLocalIpam, Operator, Registry, Typha};
use crate::format::kubernetes::{Object, PodSettings};
use crate::import::code::{Code, call, set};
use crate::import::sketch::{Sketch, field};
use crate::path;
use crate::state::found::{Found, parsed};
use crate::state::keyed::items;
use crate::state::operator::{self, Installation};
use crate::value::{AbsolutePath, Checksum, Endpoint, Family, Image};

pub(super) fn add_api(sketch: &mut Sketch, found: &Found<'_>) {
    let (live, api) = (found.running.live, operator::api(found.running.live));
    if found.running.installation.is_some() && operator::is_native(live).is_none() {
        sketch.assume("Calico's CRDs are taken not to be the native ones; add the CRDs to the dump to tell");
    }
    sketch.add((api != CalicoApi::Calicoctl).then(|| field!(api: CalicoApi = api.into())));
}

pub(super) fn add(sketch: &mut Sketch, found: &Found<'_>, installation: &Installation<'_>) {
    let (spec, has) = (&installation.spec, |kind| found.running.live.find(OPERATOR, kind, "", "default").is_some());
    let mut calico = settings(spec);
    set!(calico.with_goldmane(true) if has("Goldmane") && !has("Whisker"));
    set!(calico.with_whisker(true) if has("Whisker"));
    set!(calico.with_pool_management(false) if installation.pools().is_empty());

    set!(calico.with_kube_proxy_management(true) if spec.calico_network.kube_proxy_management == Some(Switch::Enabled));
    set!(calico.with_own_pod <- operator_pod::settings(found).map(|pod| sketch.function("operator", "pod", quote!(PodSettings), pod)));
    let (public, location) = (sketch.operator_image(), location(found, spec));
    // The Installation's registry says nothing of the operator's own image.
    let usual = public
        .clone()
        .and_then(|it| Some(it.to_string().replacen("quay.io", location?, 1)))
        .and_then(|it| it.parse().ok());
    let is_public = location == Some(public_registry(found.calico));
    let image = operator_pod::image(found).or(public.clone().filter(|_| is_public));
    if let (None, Some(location)) = (&image, location) {
        sketch
            .assume(format_args!("the operator's own image is taken to be in `{location}` too, as `tigera/operator`"));
    }
    set!(calico.with_image <- image.filter(|image| Some(image) != usual.as_ref().or(public.as_ref())));

    let mut secrets = spec.image_pull_secrets.iter().flatten().map(|secret| secret.name.clone());
    let mut mirror = location.and_then(|location| registry(found, spec, location));
    mirror = mirror.map(|mut mirror| {
        set!(mirror.with_pull_secret <- secrets.next());
        mirror
    });
    let mut pod = call!(PodSettings::new());
    set!(pod.with_pull_secret <- secrets);
    set!(calico.with_pod(pod) if pod.value != PodSettings::new());

    sketch.add(field!(calico: Operator = calico));
    sketch.add((spec.cni.ipam.kind == PluginKind::HostLocal).then(|| field!(host_local: HostLocalIpam)));
    if let Some(port) = spec.typha_metrics_port {
        let mut typha = call!(Typha::new());
        set!(typha.with_metrics_port(port));
        sketch.add(field!(typha: Typha = typha));
    }
    sketch.add(mirror.map(|mirror| field!(registry: Registry = mirror)));
}

fn settings(spec: &InstallationSpec) -> Code<Operator> {
    let (network, mut calico) = (&spec.calico_network, call!(Operator::new()));
    let methods = [&network.node_address_autodetection_v4, &network.node_address_autodetection_v6];
    for (family, method) in Family::BOTH.into_iter().zip(methods) {
        // The operator's default for IPv4 is not ours.
        let method = method.as_ref().map_or((family == Family::V4).then_some(Autodetection::FirstFound), autodetection);
        set!(calico.with_autodetection(family, method) for method in method);
    }
    let wait = network.linux_policy_setup_timeout_seconds.filter(|seconds| *seconds > 0);
    set!(calico.with_metrics_port <- spec.node_metrics_port);
    set!(calico.with_portmap(false) if network.host_ports == Some(Switch::Disabled));
    set!(calico.with_ip_forwarding(true) if network.container_ip_forwarding == Some(Switch::Enabled));
    set!(calico.with_policy_wait <- wait.map(|seconds| Duration::from_secs(seconds.into())));
    set!(calico.with_cni_log_level <- log_level(spec.logging.cni.log_severity));
    set!(calico.with_cni_log_file <- log_file(&spec.logging.cni));
    set!(calico.with_cni_config_directory <- spec.cni.conf_dir.clone().filter(|it| *it != path!("/etc/cni/net.d")));
    set!(calico.with_cni_binary_directory <- spec.cni.bin_dir.clone().filter(|it| *it != path!("/opt/cni/bin")));
    calico
}

fn autodetection(method: &Detection) -> Option<Autodetection> {
    let patterns = |list: &str| list.split(',').map(|it| it.parse::<Pattern>().ok()).collect::<Option<_>>();
    Some(match method {
        Detection::FirstFound(is_on) => is_on.then_some(Autodetection::FirstFound)?,
        Detection::Kubernetes(_) => Autodetection::KubernetesInternalIp,
        Detection::Interface(list) => Autodetection::Interface(patterns(list)?),
        Detection::SkipInterface(list) => Autodetection::SkipInterface(patterns(list)?),
        Detection::CanReach(destination) => Autodetection::CanReach(destination.parse().ok()?),
        Detection::Cidrs(ranges) => Autodetection::Cidr(ranges.clone()),
    })
}

/// `None` for the operator's defaults.
fn log_file(log: &PluginLog) -> Option<Code<CniLogFile>> {
    let megabytes = log.log_file_max_size.as_ref().and_then(|size| size.strip_suffix("Mi")?.parse::<u16>().ok());
    let mut file = call!(CniLogFile::default());
    set!(file.with_max_megabytes <- megabytes.filter(|size| *size != 100));
    set!(file.with_max_days <- log.log_file_max_age_days.filter(|days| *days != 30));
    set!(file.with_max_files <- log.log_file_max_count.filter(|files| *files != 10));
    (file.value != CniLogFile::default()).then_some(file)
}

fn stated(field: &Option<String>) -> Option<&str> {
    field.as_deref().map(|it| it.trim_matches('/')).filter(|it| !["", "UseDefault"].contains(it))
}

fn image_set<'a>(found: &Found<'a>) -> Option<&'a Object> {
    found.running.live.find(OPERATOR, "ImageSet", "", &format!("calico-v{}", found.calico))
}

/// What stands before `calico/node`, if the images are not simply upstream's.
fn location<'s>(found: &Found<'_>, spec: &'s InstallationSpec) -> Option<&'s str> {
    let public = public_registry(found.calico);
    let is_changed = image_set(found).is_some() || stated(&spec.image_path).or(stated(&spec.image_prefix)).is_some();
    stated(&spec.registry).filter(|it| *it != public).or(is_changed.then_some(public))
}

/// The mirror, with the digests of the release's ImageSet.
fn registry(found: &Found<'_>, spec: &InstallationSpec, location: &str) -> Option<Code<Registry>> {
    let images: Value = image_set(found).and_then(|set| set.data().get("/spec/images")).unwrap_or_default();
    let digest = |entry: &Value| {
        let image = format!("{}:v{}", entry["image"].as_str()?, found.calico).parse::<Image>().ok()?;
        Some((image, parsed::<Checksum>(&entry["digest"])?))
    };
    let folder = |path: &str| format!("/{path}").parse::<AbsolutePath>().ok();
    let (host, prefix) = location.split_once('/').map_or((location, None), |(host, prefix)| (host, Some(prefix)));
    let mut registry = call!(Registry::new(host.parse::<Endpoint>().ok()?));
    set!(registry.with_prefix <- prefix.and_then(folder));
    set!(registry.with_image_path <- stated(&spec.image_path).and_then(folder));
    set!(registry.with_image_prefix <- stated(&spec.image_prefix).map(str::to_owned));
    set!(registry.with_digest(image, digest) for (image, digest) in items(&images).iter().filter_map(digest));
    Some(registry)
}
