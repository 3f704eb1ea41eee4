//! The operator's own manifest, the images that it runs, and the ImageSet that pins them.

use super::own_pod;
use super::part::Operator;
use super::rules::{CANNOT, DIGESTS, OTHER_VERSION, UNKNOWN};
use crate::calico::common::claims::ReplacesImage;
use crate::calico::common::{Pins, Registry};
use crate::calico::datastore::CalicoApi;
use crate::calico::kinds::installation::{OPERATOR_API, SecretName};
use crate::calico::release::operator::{REPOSITORY, ReleaseFile, public_registry};
use crate::calico::release::{Feature, Release};
use crate::format::kubernetes::{Object, PodSettings, api};
use crate::model::pass::Claim;
use crate::model::{ClusterContext, Remote, RemoteWorkload, Supply};
use crate::name;
use crate::value::{Checksum, Image, Url, Version};

/// The names below `calico/` of the images that pods run, and of those that the operator only looks up.
fn names(release: &Release, operator: &Operator, api: CalicoApi) -> [Vec<&'static str>; 2] {
    let chosen = |all: &[(&'static str, bool)]| all.iter().filter(|it| it.1).map(|it| it.0).collect();
    let whisker = ("whisker", operator.has_whisker);
    if release.has(Feature::ONE_IMAGE) {
        return [chosen(&[("calico", true), ("node", true), ("third-party-cni-plugins", true), whisker]), Vec::new()];
    }
    let run = chosen(&[
        ("apiserver", api == CalicoApi::Server),
        ("cni", true),
        ("goldmane", operator.runs_goldmane()),
        ("kube-controllers", true),
        ("node", true),
        ("typha", true),
        ("webhooks", api == CalicoApi::Native),
        whisker,
        ("whisker-backend", operator.has_whisker),
    ]);
    [run, vec!["csi", "key-cert-provisioner", "node-driver-registrar", "pod2daemon-flexvol"]]
}

/// Adds the operator's manifest, and returns the ImageSet if the mirror has digests.
pub(super) fn add(
    context: &mut ClusterContext<'_>,
    release: &Release,
    operator: &Operator,
    secrets: Option<&[SecretName]>,
) -> Option<Object> {
    for claim in context.all::<Claim<ReplacesImage>>() {
        let detail = format!("the image `{}`; only a `Registry` changes where images come from", claim.1);
        context.in_field(claim.field, |context| context.report(&CANNOT, detail));
    }
    let has_mirror = context.get::<Registry>().is_some();
    let image = |name| {
        let (repository, version) = (format!("calico/{name}"), release.version());
        let image = match has_mirror {
            true => release.mirrored(&repository, version).ok(),
            false => Image::release(public_registry(version), &repository, version).ok(),
        };
        Some((name, image?))
    };
    let names = names(release, operator, CalicoApi::of(context.cluster()));
    let [run, looked_up] = names.map(|names| names.into_iter().filter_map(image).collect::<Vec<_>>());
    if let Some((url, checksum, public)) = manifest(context, release, operator) {
        let image = operator.image.clone().unwrap_or_else(|| mirrored(context, release, &public));
        if version_of(&image).zip(version_of(&public)).is_some_and(|(named, needed)| named != needed) {
            context.report(&OTHER_VERSION, format_args!("`{image}`, for `{public}`"));
        }
        let patch = own_pod::patch(context, &operator.own_pod, &image, secrets);
        let is_patched = image != public || secrets.is_some() || operator.own_pod != PodSettings::new();
        let others: Vec<_> = run.iter().map(|(_, image)| image.clone()).collect();
        [&image].into_iter().chain(&others).for_each(|image| context.check_supply(&Supply::Image(image.clone())));
        let workload = Some(RemoteWorkload { patch, is_patched, others });
        context.add_remote(Remote { name: name!("calico-operator"), url, checksum, workload });
    }
    image_set(context, release, [run, looked_up].concat())
}

fn manifest(
    context: &mut ClusterContext<'_>,
    release: &Release,
    operator: &Operator,
) -> Option<(Url, Checksum, Image)> {
    let (version, file) = (release.version(), ReleaseFile::Operator);
    let known = operator.manifest.clone().or_else(|| {
        let (url, checksum) = Pins::file(context.cluster(), file, version)?;
        Some((url, checksum, Pins::operator(context.get(), version)?))
    });
    if known.is_none() {
        context.report(&UNKNOWN, Pins::remedy(version));
    }
    known
}

/// The mirror's copy of upstream's image. Any other is the user's own choice.
fn mirrored(context: &ClusterContext<'_>, release: &Release, public: &Image) -> Image {
    let is_upstreams = (public.registry(), public.repository(), public.digest()) == ("quay.io", REPOSITORY, None);
    let version = public.tag().and_then(|tag| tag.parse().ok());
    let version = version.filter(|_| is_upstreams && context.get::<Registry>().is_some());
    version.and_then(|version| release.mirrored(REPOSITORY, version).ok()).unwrap_or_else(|| public.clone())
}

/// A rebuild's tag has a suffix, as in `v1.42.3-fips`.
fn version_of(image: &Image) -> Option<Version> {
    image.tag()?.split('-').next()?.parse().ok()
}

fn image_set(context: &mut ClusterContext<'_>, release: &Release, mut images: Vec<(&str, Image)>) -> Option<Object> {
    images.iter().find(|(_, image)| image.digest().is_some())?;
    images.sort_by_key(|(name, _)| *name);
    let lacking = images.iter().filter(|(_, image)| !image.digest().is_some_and(|it| it.starts_with("sha256:")));
    let lacking: Vec<_> = lacking.map(|(name, _)| format!("`calico/{name}:v{}`", release.version())).collect();
    if !lacking.is_empty() {
        context.report(&DIGESTS, lacking.join(", "));
    }
    let entry = |(name, image): &(&str, Image)| PinnedImage {
        image: format!("calico/{name}"),
        digest: image.digest().map(str::to_owned),
    };
    let spec = ImageSetSpec { images: images.iter().map(entry).collect() };
    let metadata = api::Metadata::new(format_args!("calico-v{}", release.version()), None);
    Some(Object::typed(OPERATOR_API, "ImageSet", metadata, api::Body { spec }))
}

api::structs! {
    ImageSetSpec { images: Vec<PinnedImage> }
    PinnedImage { image: String, digest: Option<String> }
}
