//! Calico's CNI plugin on a role's hosts: its binaries, and the file that a runtime hands to it.

use super::cni_settings::{self, BINARY_DIRECTORY, CONFIG_DIRECTORY, CniSettings};
use crate::calico::common::LogLevel;
use crate::calico::common::capability::{CNI_PLUGIN, HAS_DATASTORE, HAS_VERSION};
use crate::calico::common::claims::{InstallsPlugin, ReadsDatastore, UsesKubeconfig};
use crate::calico::datastore::{Datastore, covering};
use crate::calico::pool::HostLocalIpam;
use crate::calico::release::{CalicoImage, Feature, Release};
use crate::format::container::{Launcher, Mount};
use crate::model::{
    Binary, BinarySource, ClusterContext, Component, Document, File, HostContext, HostPath, Need, Published, Publisher,
    omittable,
};
use crate::path;
use crate::rule::{Clause, Facts};
use crate::value::{AbsolutePath, Image};

/// A role's component that installs Calico's CNI plugin: the programs `calico` and `calico-ipam`, and the file
/// `/etc/cni/net.d/10-calico.conflist`. On Calico 3.3 and earlier the file ends in `.conf` unless plugins are chained.
///
/// Every role whose hosts run pods needs it, unless the cluster has [`SelfHosted`](crate::calico::SelfHosted). The
/// file's policy, MTU and IPAM settings follow from the cluster's components.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(NodeRole)]
/// struct Worker { runtime: Containerd, node: CalicoNode, cni: Cni }
///
/// let worker = Worker::builder().cni(Cni::new().with_portmap(false).with_log_level(LogLevel::Debug)).build();
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cni {
    cni: CniSettings,
    kubeconfig: Option<HostPath>,
    sources: [BinarySource; 2],
}

impl Cni {
    cni_settings::setters!();

    /// The image that the binaries are copied from, in place of the release's.
    #[must_use]
    pub fn with_image(mut self, image: Image) -> Self {
        self.cni.image = Some(image);
        self
    }

    /// How much the plugin logs.
    #[must_use]
    pub fn with_log_level(mut self, level: LogLevel) -> Self {
        self.cni.log_level = level;
        self
    }

    /// The plugin's credentials. By default they are the service account `calico-cni-plugin`'s in
    /// `/etc/cni/net.d/calico-kubeconfig`, and on Calico 3.3 and earlier `/etc/kubernetes/kubelet.kubeconfig`.
    #[must_use]
    pub fn with_kubeconfig(self, kubeconfig: impl Into<HostPath>) -> Self {
        Self { kubeconfig: Some(kubeconfig.into()), ..self }
    }

    /// Where `calico` and `calico-ipam` come from. Unless that is the default, the standard plugins must be on the hosts.
    #[must_use]
    pub fn with_sources(self, calico: BinarySource, ipam: BinarySource) -> Self {
        Self { sources: [calico, ipam], ..self }
    }

    fn kubeconfig(&self, context: &mut HostContext<'_>, release: &Release) -> Option<AbsolutePath> {
        match &self.kubeconfig {
            Some(path) => context.resolve_spliced(path),
            None => Some(default_kubeconfig(release, &self.cni.config_directory())),
        }
    }

    fn file(&self, context: &mut HostContext<'_>, release: &Release) -> Option<File> {
        let datastore = context.get::<Datastore>()?.spliced_access(context)?;
        let (node, kubeconfig) = (context.spliced_host().name().to_string(), self.kubeconfig(context, release)?);
        let config = context.accept(self.cni.config(
            context.cluster(),
            release,
            context.get()?,
            node.as_str(),
            &datastore,
            kubeconfig.as_str(),
        ))?;
        let path = context.accept(self.cni.config_directory().join(&format!("10-calico.{}", config.extension())))?;
        Some(File::new(path, Document::Cni(config)))
    }

    fn add_binaries(&self, context: &mut HostContext<'_>, release: &Release) {
        let image = release.image_or(self.cni.image.as_ref(), CalicoImage::Cni);
        let image = if self.sources.contains(&BinarySource::default()) { context.accept(image) } else { None };
        let is_one_program = release.has(Feature::ONE_IMAGE);
        for (program, source) in ["calico", "calico-ipam"].into_iter().zip(self.sources.clone()) {
            let Some(path) = context.accept(self.cni.binary_directory().join(program)) else { continue };
            let inside = BINARY_DIRECTORY.join(program).ok().filter(|_| !is_one_program).unwrap_or(Release::PROGRAM);
            let url = release.download(CalicoImage::Cni, program, context.architecture());
            let published = Published { image: image.clone().map(|image| (image, inside)), url };
            context.add_binary(Binary::new(path, source).published(published));
        }
        if self.sources[0] == BinarySource::default() && context.get::<Launcher>().is_some() {
            self.add_standard_plugins(context, release);
        }
    }

    fn add_standard_plugins(&self, context: &mut HostContext<'_>, release: &Release) {
        // An unknown image has been reported for Calico's own plugin.
        let Ok(image) = self.cni.plugins_image(release) else { return };
        let directory = if release.has(Feature::ONE_IMAGE) { path!("/plugins") } else { BINARY_DIRECTORY };
        let standard = [
            ("loopback", true),
            ("host-local", context.get::<HostLocalIpam>().is_some()),
            ("portmap", self.cni.chains_portmap(release) && release.has(Feature::PORTMAP_IN_IMAGE)),
            ("bandwidth", self.cni.chains_bandwidth(release) && release.has(Feature::BANDWIDTH_IN_IMAGE)),
        ];
        for (program, _) in standard.into_iter().filter(|(_, is_used)| *is_used) {
            if let (Ok(path), Ok(inside)) = (self.cni.binary_directory().join(program), directory.join(program)) {
                let published = Published { image: Some((image.clone(), inside)), url: None };
                context.add_binary(Binary::new(path, BinarySource::default()).published(published));
            }
        }
    }
}

omittable!(Cni);

impl Component for Cni {
    const FACTS: Facts = Facts::role(&[Clause::provides(CNI_PLUGIN), HAS_VERSION, HAS_DATASTORE]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        publisher.publish(self.clone());
        publisher.publish(InstallsPlugin);
        self.cni.publish(publisher);
        publisher.publish(ReadsDatastore);
        let fix = "put it there, or leave out `Cni::with_kubeconfig` so that the roll-out provides one";
        match self.kubeconfig.clone() {
            Some(path) => publisher.publish(Need::Kubeconfig { path, fix }),
            None => publisher.publish(UsesKubeconfig::Plugin(self.cni.config_directory())),
        }
    }

    fn plan_cluster(&self, context: &mut ClusterContext<'_>) {
        if let Some(release) = context.get::<Release>() {
            self.cni.check(context, release);
        }
    }

    fn plan_host(&self, context: &mut HostContext<'_>) {
        let Some(release) = context.get::<Release>() else { return };
        self.add_binaries(context, release);
        if let Some(file) = self.file(context, release) {
            context.add_file(file);
        }
    }
}

/// The plugin's kubeconfig where the user names none. One that lies beside the CNI file moves with it.
pub(crate) fn default_kubeconfig(release: &Release, config_directory: &AbsolutePath) -> AbsolutePath {
    let usual = &release.line.defaults.plugin_kubeconfig;
    let name = usual.components().next_back().filter(|_| usual.parent() == Some(CONFIG_DIRECTORY));
    name.and_then(|name| config_directory.join(name).ok()).unwrap_or_else(|| usual.clone())
}

/// The host's directories of CNI files and of plugins.
pub(crate) fn directories(context: &HostContext<'_>) -> [AbsolutePath; 2] {
    let of_role = |Cni { cni, .. }: &Cni| [cni.config_directory(), cni.binary_directory()];
    context.get().map_or([CONFIG_DIRECTORY, BINARY_DIRECTORY], of_role)
}

/// What the plugin reads beyond the CNI directories, for a kubelet in a container; `None` without the plugin.
pub(crate) fn plugin_mounts(context: &mut HostContext<'_>) -> Option<Vec<Mount>> {
    let (cni, release) = (context.get::<Cni>()?, context.get::<Release>()?);
    let datastore = context.get::<Datastore>()?.spliced_access(context)?;
    let kubeconfig = covering(cni.kubeconfig(context, release)?);
    Some([Mount::read_write(path!("/var/lib/calico")), kubeconfig].into_iter().chain(datastore.mounts()).collect())
}
