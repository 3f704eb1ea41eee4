//! calicoctl, and the files that point it at the datastore.

use serde_json::{Map, json};

use crate::calico::common::capability::{HAS_DATASTORE, HAS_VERSION};
use crate::calico::common::claims::{ReadsDatastore, ReplacesImage};
use crate::calico::dataplane::ApiServer;
use crate::calico::datastore::{Datastore, DatastoreAccess};
use crate::calico::release::{CalicoImage, Feature, Release};
use crate::format::Data;
use crate::format::systemd::EnvironmentFile;
use crate::model::plan::ClusterView;
use crate::model::{
    Addons, Binary, BinarySource, Component, Document, File, HostContext, HostPath, Published, Publisher, omittable,
};
use crate::rule::{Facts, rules};
use crate::value::{AbsolutePath, Family, Image};
use crate::{path, var};

rules! {
    RENAMED = error(
        "calicoctl-renamed",
        "from Calico 3.33, calicoctl is the program `calico`, which acts as calicoctl only under that file name",
        "give `Calicoctl::with_program` a path that ends in `/calicoctl`",
        "`cmd/calico/main.go`",
    );
}

/// A role's component that installs Calico's command-line tool as `/usr/bin/calicoctl`, with
/// `/etc/calico/calicoctl.cfg` for the cluster's datastore.
///
/// The role that has [`Addons`] needs it, since a roll-out applies pools and Calico's other resources with calicoctl.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(NodeRole)]
/// struct Master { runtime: Containerd, ctl: Calicoctl, addons: Addons }
///
/// let master = Master::builder().ctl(Calicoctl::new().with_program(path!("/opt/bin/calicoctl"))).build();
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Calicoctl {
    program: Option<AbsolutePath>,
    image: Option<Image>,
    source: BinarySource,
    kubeconfig: Option<HostPath>,
    has_network_environment: bool,
}

/// Where calicoctl looks by itself.
pub(crate) const CONFIG: AbsolutePath = path!("/etc/calico/calicoctl.cfg");

impl Calicoctl {
    pub(crate) const PROGRAM: AbsolutePath = path!("/usr/bin/calicoctl");

    /// Where calicoctl is installed, for hosts whose `/usr` is read-only. An export for Ignition puts it into `/opt/bin`
    /// by itself.
    #[must_use]
    pub fn with_program(self, program: AbsolutePath) -> Self {
        Self { program: Some(program), ..self }
    }

    pub(crate) fn program(&self) -> AbsolutePath {
        self.program.clone().unwrap_or(Self::PROGRAM)
    }

    /// The image that calicoctl is copied from, in place of the release's.
    #[must_use]
    pub fn with_image(self, image: Image) -> Self {
        Self { image: Some(image), ..self }
    }

    /// Where calicoctl comes from.
    #[must_use]
    pub fn with_source(self, source: BinarySource) -> Self {
        Self { source, ..self }
    }

    /// calicoctl's credentials on the Kubernetes datastore. By default they are those of the role's [`Addons`], else
    /// the datastore's.
    #[must_use]
    pub fn with_kubeconfig(self, kubeconfig: impl Into<HostPath>) -> Self {
        Self { kubeconfig: Some(kubeconfig.into()), ..self }
    }

    /// Also writes `/etc/calico/network-environment`, with `DEFAULT_IPV4`, `KUBERNETES_MASTER` and the datastore's variables.
    #[must_use]
    pub fn with_network_environment(self) -> Self {
        Self { has_network_environment: true, ..self }
    }

    fn binary(&self, context: &mut HostContext<'_>, release: &Release) -> Binary {
        let image = release.image_or(self.image.as_ref(), CalicoImage::Calicoctl);
        let image = if self.source == BinarySource::default() { context.accept(image) } else { None };
        let inside = if release.has(Feature::ONE_IMAGE) {
            Release::PROGRAM
        } else if release.has(Feature::CALICOCTL_IN_USR_BIN) {
            path!("/usr/bin/calicoctl")
        } else {
            path!("/calicoctl")
        };
        let program = self.program();
        if image.is_some() && release.has(Feature::ONE_IMAGE) && program.components().next_back() != Some("calicoctl") {
            context.report(&RENAMED, format_args!("`{program}`"));
        }
        let url = release.download(CalicoImage::Calicoctl, "calicoctl", context.architecture());
        Binary::new(program, self.source.clone())
            .published(Published { image: image.map(|image| (image, inside)), url })
    }

    fn config(&self, context: &mut HostContext<'_>, release: &Release, datastore: &DatastoreAccess) -> Data {
        let mut spec: Map<_, _> =
            datastore.settings.iter().map(|(key, value)| (key.calicoctl.to_owned(), value.as_str().into())).collect();
        let own = self.kubeconfig.as_ref().and_then(|path| context.resolve_spliced(path));
        // The kubeconfig that the roll-out provides is calico-node's, which may not write Calico's settings.
        let of_root =
            context.get().is_some_and(Datastore::has_default_kubeconfig).then_some(path!("/root/.kube/config"));
        let of_addons = context.get::<Addons>().and_then(|addons| addons.kubeconfig.clone().or(of_root));
        if let (Some(slot), Some(path)) = (spec.get_mut("kubeconfig"), own.or(of_addons)) {
            *slot = path.as_str().into();
        }
        // calicoctl compares both exactly.
        let (api, kind) = if release.has(Feature::V3_API) {
            ("projectcalico.org/v3", "CalicoAPIConfig")
        } else {
            ("v1", "calicoApiConfig")
        };
        Data::from_json(json!({ "apiVersion": api, "kind": kind, "spec": spec }))
    }
}

fn network_environment(context: &HostContext<'_>, datastore: &DatastoreAccess) -> EnvironmentFile {
    let address =
        context.spliced_host().address_of(Family::V4).map(|address| (var!("DEFAULT_IPV4"), address.to_string()));
    let master = context.get::<ApiServer>().map(|server| (var!("KUBERNETES_MASTER"), server.host().to_owned()));
    let variables = address.into_iter().chain(master).chain(datastore.env());
    variables.fold(EnvironmentFile::new(), |file, (variable, value)| file.with_env(variable, value))
}

omittable!(Calicoctl);

impl Component for Calicoctl {
    const FACTS: Facts = Facts::role(&[HAS_VERSION, HAS_DATASTORE]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
        ReplacesImage::claim(publisher, CalicoImage::Calicoctl, self.image.as_ref());
        publisher.publish(ReadsDatastore);
    }

    fn plan_host(&self, context: &mut HostContext<'_>) {
        let (Some(release), Some(datastore)) = (context.get::<Release>(), context.get::<Datastore>()) else { return };
        let Some(datastore) = datastore.spliced_access(context) else { return };
        let (binary, config) = (self.binary(context, release), self.config(context, release, &datastore));
        context.add_binary(binary);
        context.add_file(File::new(CONFIG, Document::Yaml(config)));
        if self.has_network_environment {
            let file = network_environment(context, &datastore);
            context.add_file(File::new(path!("/etc/calico/network-environment"), Document::Environment(file)));
        }
    }
}

/// Whether it has the check that `--allow-version-mismatch` switches off.
pub(crate) fn refuses_other_versions(cluster: &ClusterView) -> bool {
    cluster.get::<Release>().is_some_and(|release| release.has(Feature::VERSION_CHECK))
}
