//! Checks the objects that users write themselves against their kinds, and moves each into the manifest of its kind.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Map, Value};

use crate::calico::common::order::Slot;
use crate::calico::kinds::API_VERSION;
use crate::calico::kinds::info::KindInfo;
use crate::calico::policy::Declared;
use crate::calico::raw::merged;
use crate::calico::release::line::NEWEST;
use crate::calico::release::operator::ReleaseFile;
use crate::calico::release::{Feature, Release};
use crate::calico::schema::{SCHEMAS, Schema, check_release};
use crate::format::kubernetes::CALICO;
use crate::format::kubernetes::Object;
use crate::model::pass::Claim;
use crate::model::{ClusterContext, Manifest};
use crate::rule::{nearest, rules};
use crate::value::Version;

rules! {
    UNKNOWN_FIELD = error(
        "resource-unknown-field",
        "the object has a field that its kind lacks, so calicoctl would refuse it during the roll-out",
        "correct the field's name, which is case-sensitive, or remove the field",
        "`calicoctl/calicoctl/resourcemgr/resourcemgr.go` parses strictly; the fields are those of `manifests/crds.yaml`",
    );
    UNREADABLE = error(
        "resource-unreadable",
        "this object does not fit its kind, so calicoctl would refuse it during the roll-out",
        "correct the object",
        "The release's CRDs, `manifests/crds.yaml`",
    );
    UNLISTED = refusal(
        "resource-unlisted",
        "this object does not fit its kind as the newest known patch release has it, so no check sees it",
        "correct the object, unless the stated patch release has added that field or value",
        "The CRDs of the newest known patch release, `manifests/crds.yaml`",
    );
    UNKNOWN_KIND = refusal(
        "resource-unknown-kind",
        "calicoctl cannot apply an object of this kind",
        "correct its `kind`, which is case-sensitive, or remove the object",
        "`calicoctl/calicoctl/resourcemgr` has one file for each kind",
    );
    OVERRIDES = warning(
        "resource-overrides",
        "an object in a `Manifest` replaces a value that follows from one of the cluster's components",
        "remove the field from the object, and state the value on the component",
        "Each value is declared once",
    );
}

/// Runs after the passes that add typed resources.
pub(crate) fn adopt(context: &mut ClusterContext<'_>) {
    let Some(release) = context.get::<Release>().filter(|release| release.has(Feature::V3_API)) else { return };
    let (mut slots, mut seen) = (BTreeMap::new(), HashSet::new());
    for manifest in context.own_manifests().to_vec() {
        let mut kept = Vec::new();
        context.in_field(manifest.field, |context| {
            for object in manifest.objects() {
                let schema = Schema::for_object(object);
                // The second of two with one name stays where it is, and is reported as a clash.
                let is_first = |_: &Slot| seen.insert((object.kind().to_owned(), object.name().to_owned()));
                let whole = match schema.and_then(|schema| schema.slot).filter(is_first) {
                    Some(slot) => slots.entry(slot).or_insert_with(|| Adopter::new(context, slot)).add(context, object),
                    None => {
                        kept.push(object.clone());
                        object
                    }
                };
                check(context, release, schema, whole);
            }
        });
        context.replace_manifest(manifest.with_objects(kept));
    }
    slots.into_iter().for_each(|(slot, adopter)| context.replace_manifest(adopter.finish(slot)));
}

/// Reports the fields of typed policies that the release lacks.
pub(crate) fn check_typed_policy(context: &mut ClusterContext<'_>) {
    let Some(release) = context.get::<Release>() else { return };
    for declared in context.all::<Claim<Declared>>().filter(|it| it.object.kind().ends_with("NetworkPolicy")) {
        context.in_field(declared.field, |context| check_release(context, release, &declared.object));
    }
}

/// One of Calico's manifests, while it takes in raw objects.
struct Adopter {
    objects: Vec<Object>,
    typed: HashMap<(String, String), usize>,
}

impl Adopter {
    fn new(context: &ClusterContext<'_>, slot: Slot) -> Self {
        let objects = context.objects_of(&slot.manifest([])).to_vec();
        let typed = objects.iter().zip(0..).map(|(it, at)| ((it.kind().to_owned(), it.name().to_owned()), at));
        Self { typed: typed.collect(), objects }
    }

    /// Returns the object as it will be applied.
    fn add(&mut self, context: &mut ClusterContext<'_>, raw: &Object) -> &Object {
        let Some(&at) = self.typed.get(&(raw.kind().to_owned(), raw.name().to_owned())) else {
            self.objects.push(raw.clone());
            return &self.objects[self.objects.len() - 1];
        };
        let (whole, replaced) = merged(&self.objects[at], raw);
        replaced.iter().for_each(|path| context.report(&OVERRIDES, format_args!("`{path}` of {}", subject(raw))));
        self.objects[at] = whole;
        &self.objects[at]
    }

    fn finish(mut self, slot: Slot) -> Manifest {
        // A pool is disabled only once its successor is there.
        self.objects.sort_by_cached_key(|object| {
            let is_disabled = object.data().get("/spec/disabled") == Some(true);
            (SCHEMAS.iter().position(|schema| schema.kind == object.kind()), is_disabled)
        });
        slot.manifest(self.objects)
    }
}

fn subject(object: &Object) -> String {
    format!("the {} `{}`", object.kind(), object.name())
}

pub(super) fn check(context: &mut ClusterContext<'_>, release: &Release, schema: Option<&Schema>, object: &Object) {
    let is_known = release.has(Feature::CHECKED_CRDS) && release.version().line() <= NEWEST.number;
    if !is_known || object.api_version() != API_VERSION {
        return;
    }
    let subject = subject(object);
    let Some(schema) = schema else {
        let kinds = || KindInfo::all().filter(|info| info.group == CALICO).map(|info| info.kind);
        if let Some(meant) = nearest(object.kind(), kinds()).filter(|_| !kinds().any(|kind| kind == object.kind())) {
            context.report(&UNKNOWN_KIND, format_args!("{subject}; the nearest is `{meant}`"));
        }
        return;
    };
    if context.accept(release.require(schema.releases, &subject)).is_none() {
        return;
    }
    let (major, minor) = release.version().line();
    // A patch release that came after this crate may have a field that the struct lacks.
    let is_listed =
        release.version() <= ReleaseFile::Crds.stand_in(release.version()).unwrap_or(Version::new(major, minor, 0));
    let [unknown, unreadable] = if is_listed { [&UNKNOWN_FIELD, &UNREADABLE] } else { [&UNLISTED; 2] };
    let keys = object.data().get::<Map<String, Value>>("").into_iter().flatten().map(|(key, _)| key);
    for key in keys.filter(|key| !["apiVersion", "kind", "metadata", "spec", "status"].contains(&key.as_str())) {
        context.report(unknown, format_args!("{subject}: `{key}` stands outside `spec`"));
    }
    match (schema.reread)(object) {
        Some(Ok(_)) => check_release(context, release, object),
        Some(Err(error)) => {
            // serde tells its errors apart only by their text.
            let rule = if error.inner().to_string().starts_with("unknown field") { unknown } else { unreadable };
            context.report(rule, format_args!("{subject}: {error}"));
        }
        None => {}
    }
}
