//! The DaemonSet, Typha and the controller, and the registry of their images.

use quote::quote;
use serde_json::Value;

use super::felix::Reading;
use super::{cni, pods};
use crate::calico::felix::{self, Parameter};
use crate::calico::release::line;
use crate::calico::{
    Autodetection, HostLocalIpam, LogLevel, PolicyController, Registry, SelfHosted, Typha, TyphaTls,
    is_modelled_variable,
};
use crate::change::outcome::Outcome;
use crate::change::same::Judge;
use crate::format::kubernetes::PodSettings;
use crate::import::code::{Code, call, set};
use crate::import::sketch::{Sketch, field};
use crate::state::difference::is_same;
use crate::state::found::{Found, parsed};
use crate::state::keyed::{CONFIG_MAP, items, text};
use crate::state::network::TEMPLATE;
use crate::state::running::Workload;
use crate::value::{AbsolutePath, Endpoint, Family, Image, Name, Variable};

/// `None` for the default, and for a level that has no variant.
pub(super) fn log_level(text: &str) -> Option<LogLevel> {
    [LogLevel::Debug, LogLevel::Warning, LogLevel::Error]
        .into_iter()
        .find(|level| level.as_str().eq_ignore_ascii_case(text))
}

pub(super) fn add(sketch: &mut Sketch, found: &Found<'_>, felix: &Reading, base: &[Outcome<'_>]) {
    let of = |workload: &Workload<'_>| base.iter().find(|it| it.is_planned && it.live == Some(workload.object));
    if let Some(node) = &found.running.node {
        let mut calico = self_hosted(found, node, felix);
        if let Some(own) = of(node) {
            calico = with_extras(sketch, calico, found, felix, own, base);
        }
        sketch.add(field!(calico: SelfHosted = calico));
        let is_host_local =
            found.running.around.network().is_some_and(|it| it["plugins"][0]["ipam"]["type"] == "host-local");
        sketch.add(
            (is_host_local || node.variable("USE_POD_CIDR") == Some("true")).then(|| field!(host_local: HostLocalIpam)),
        );
    }
    if let Some(workload) = &found.typha {
        let mut typha = typha(found, workload);
        set!(typha.with_image <- of(workload).and_then(main_image));
        set!(typha.with_pod <- of(workload).and_then(|base| pod_settings(sketch, "typha", base)));
        sketch.add(field!(typha: Typha = typha));
    }
    if let Some(workload) = &found.running.controller {
        let mut controller = call!(PolicyController::new());
        let namespace = workload.object.namespace().filter(|it| *it != "kube-system");
        set!(controller.with_namespace <- namespace.and_then(|it| it.parse::<Name>().ok()));
        set!(controller.with_image <- of(workload).and_then(main_image));
        set!(controller.with_pod <- of(workload).and_then(|base| pod_settings(sketch, "controller", base)));
        sketch.add(field!(controller: PolicyController = controller));
    }
    sketch.add(registry(found).map(|registry| field!(registry: Registry = registry)));
}

/// The live image of a container, unless it is the planned one.
fn image([live, planned]: [&Value; 2]) -> Option<Image> {
    parsed(&live["image"]).filter(|_| !is_same("image", &live["image"], &planned["image"]))
}

fn main_image(base: &Outcome<'_>) -> Option<Image> {
    image(pods::containers(base))
}

fn pod_settings(sketch: &mut Sketch, owner: &str, base: &Outcome<'_>) -> Option<Code<PodSettings>> {
    let pod = pods::settings(base, pods::variables(base))?;
    Some(sketch.function(owner, "pod", quote!(PodSettings), pod))
}

/// The mirror that calico-node's image comes from, with the pull secret that all workloads share.
fn registry(found: &Found<'_>) -> Option<Code<Registry>> {
    let workloads = Vec::from_iter(found.running.node.iter().chain(&found.running.controller).chain(&found.typha));
    let image = workloads.first()?.image()?;
    let (folder, _) = image.repository().rsplit_once('/')?;
    let prefix = folder.strip_suffix("calico").filter(|prefix| prefix.is_empty() || prefix.ends_with('/'))?;
    if prefix.is_empty() && image.registry() == line::of(found.calico.line()).registry {
        return None;
    }
    let secrets = |it: &Workload<'_>| it.fields["spec"]["template"]["spec"]["imagePullSecrets"].clone();
    let of_first = secrets(workloads[0]);
    let shared = items(&of_first).iter().find(|secret| workloads.iter().all(|it| items(&secrets(it)).contains(secret)));
    let mut registry = call!(Registry::new(image.registry().parse::<Endpoint>().ok()?));
    set!(registry.with_prefix(format!("/{}", prefix.trim_end_matches('/')).parse::<AbsolutePath>().ok()?) if !prefix.is_empty());
    set!(registry.with_pull_secret <- shared.and_then(|secret| parsed::<Name>(&secret["name"])));
    Some(registry)
}

fn self_hosted(found: &Found<'_>, node: &Workload<'_>, felix: &Reading) -> Code<SelfHosted> {
    let mut calico = call!(SelfHosted::new());
    for (family, variable) in [(Family::V4, "IP"), (Family::V6, "IP6")] {
        let stated = node.variable(&format!("{variable}_AUTODETECTION_METHOD")).filter(|text| !text.contains('$'));
        let method = match stated.and_then(|text| text.parse::<Autodetection>().ok()) {
            None if family == Family::V4 && found.detects_own_address() => Some(Autodetection::KubernetesInternalIp),
            // Stating a method switches detection on.
            method => method
                .or(stated.is_none().then_some(Autodetection::FirstFound))
                .filter(|it| it.fault(family).is_none() && node.variable(variable) == Some("autodetect")),
        };
        set!(calico.with_autodetection(family, method) for method in method);
    }
    set!(calico.with_log_level <- log_level(node.variable("CALICO_STARTUP_LOGLEVEL").unwrap_or_default()));
    set!(calico.with_metrics_port <- felix.metrics_port);
    cni::with_directories(calico, &node.fields["spec"]["template"]["spec"]["initContainers"]["install-cni"])
}

fn with_extras(
    sketch: &mut Sketch,
    mut calico: Code<SelfHosted>,
    found: &Found<'_>,
    felix: &Reading,
    own: &Outcome<'_>,
    base: &[Outcome<'_>],
) -> Code<SelfHosted> {
    let init =
        |name: &str| [&own.old, &own.stated].map(|side| &side["spec"]["template"]["spec"]["initContainers"][name]);
    set!(calico.with_image <- main_image(own));
    set!(calico.with_cni_image <- image(init("install-cni")));
    set!(calico.with_plugins_image <- image(init("cni-plugins")).filter(|_| !init("cni-plugins")[1].is_null()));
    if let Some(map) = base.iter().find(|it| it.is("ConfigMap", CONFIG_MAP) && it.old["data"][TEMPLATE].is_object()) {
        calico = cni::with_network(calico, &map.old["data"][TEMPLATE], &map.stated["data"][TEMPLATE]);
    }
    let judge = Judge::new(found, base, |it| &it.stated);
    let live = &pods::containers(own)[0]["env"];
    let is_needed = |name: &Variable| {
        let is_free = Parameter::of_variable(name).is_none_or(|parameter| felix.is_free(parameter));
        let is_valid = felix::check_variable(name, live[name.as_str()].as_str(), found.calico).is_ok();
        is_free
            && is_valid
            && !is_modelled_variable(name)
            && !judge.is_same_variable(name.as_str(), &live[name.as_str()], &Value::Null)
    };
    set!(calico.with_env(name, value) for (name, value) in pods::variables(own).into_iter().filter(|(name, _)| is_needed(name)));
    set!(calico.with_mount <- pods::mounts(own));
    set!(calico.with_pod <- pods::settings(own, Vec::new()).map(|pod| sketch.function("calico", "pod", quote!(PodSettings), pod)));
    calico
}

fn typha(found: &Found<'_>, workload: &Workload<'_>) -> Code<Typha> {
    let mut typha = call!(Typha::new());
    let has_metrics = workload.variable("TYPHA_PROMETHEUSMETRICSENABLED") == Some("true");
    set!(typha.with_replicas <- parsed::<u16>(&workload.fields["spec"]["replicas"]));
    set!(typha.with_metrics_port <- parsed::<u16>(&workload.container()["env"]["TYPHA_PROMETHEUSMETRICSPORT"]).filter(|_| has_metrics));
    // Secrets with other keys than ours, such as Kubespray's, stay as they are through patches.
    let secret =
        |it: &Workload<'_>| parsed::<Name>(&it.container()["volumeMounts"]["/typha-tls"]["secret"]["secretName"]);
    if let Some((server, client)) = secret(workload).zip(found.running.node.as_ref().and_then(secret)) {
        let names = [&found.variables()["FELIX_TYPHACN"], &workload.container()["env"]["TYPHA_CLIENTCN"]];
        let mut tls = call!(TyphaTls::new(server, client));
        if let ([Some(server), Some(client)], true) =
            (names.map(parsed::<Name>), names.map(text) != ["typha-server", "typha-client"])
        {
            set!(tls.with_common_names(server, client));
        }
        set!(typha.with_tls(tls));
    }
    typha
}
