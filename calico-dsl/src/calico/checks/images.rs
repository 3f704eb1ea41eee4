//! Checks that images are of the declared release, and that every workload can pull its own.

use crate::calico::common::claims::ReplacesImage;
use crate::calico::release::Release;
use crate::format::kubernetes::Object;
use crate::model::pass::Claim;
use crate::model::{ClusterContext, Manifest, Supply};
use crate::rule::rules;
use crate::value::Version;

rules! {
    OTHER_RELEASE = warning(
        "image-of-other-release",
        "this image's tag names another patch release than the one whose commands, variables and rights it is given",
        "name the image of the declared release, or waive this while you try another",
        "Calico's manifests run all programs of one release, and differ between releases",
    );
    OTHER_LINE = refusal(
        "image-of-other-line",
        "this image's tag names another minor version than the one whose commands, variables, rights and CRDs it is given",
        "state the image's version in `#[cluster(calico = ..)]`, or name the image of the declared release",
        "Calico's manifests run all programs of one release, and differ between releases",
    );
    NO_PULL_SECRET = refusal(
        "pull-secret-missing",
        "one of Calico's workloads has a pull secret for this registry, and another has none",
        "state the Secret once for all of them, with `Registry::with_pull_secret`",
        "The kubelet uses only the pull secrets of the pod, or of its service account",
    );
}

pub(crate) fn check(context: &mut ClusterContext<'_>) {
    check_releases(context);
    let manifests = context.manifests().to_vec();
    for image in manifests.iter().flat_map(Manifest::objects).flat_map(Object::images) {
        context.check_supply(&Supply::Image(image));
    }
    check_pull_secrets(context, &manifests);
}

fn check_releases(context: &mut ClusterContext<'_>) {
    let (cluster, Some(release)) = (context.cluster(), context.get::<Release>()) else { return };
    for claim in cluster.all::<Claim<ReplacesImage>>().chain(cluster.in_roles()) {
        let ReplacesImage(which, image) = &**claim;
        // A rebuild's tag has a suffix, as in `v3.32.1-fips`.
        let tagged = image.tag().and_then(|tag| tag.split('-').next()?.parse::<Version>().ok());
        if let Some((tagged, declared)) = tagged.zip(release.program_version(*which))
            && tagged != declared
        {
            let rule = if tagged.line() == declared.line() { &OTHER_RELEASE } else { &OTHER_LINE };
            context.in_field(claim.field, |it| it.report(rule, format_args!("`{image}`, for {declared}")));
        }
    }
}

fn check_pull_secrets(context: &mut ClusterContext<'_>, manifests: &[Manifest]) {
    let objects = manifests.iter().filter(|manifest| manifest.is_calicos()).flat_map(Manifest::objects);
    let workloads = objects.filter_map(|object| Some((object, object.pod_spec()?.get("imagePullSecrets").is_some())));
    let (with, without): (Vec<_>, Vec<_>) = workloads.partition(|(_, has_secret)| *has_secret);
    let private: Vec<_> = with.iter().flat_map(|(object, _)| object.images()).collect();
    for (object, _) in without {
        if let Some(image) = object.images().iter().find(|own| private.iter().any(|it| it.registry() == own.registry()))
        {
            let detail = format_args!("the {} `{}` pulls from `{}`", object.kind(), object.name(), image.registry());
            context.report(&NO_PULL_SECRET, detail);
        }
    }
}
