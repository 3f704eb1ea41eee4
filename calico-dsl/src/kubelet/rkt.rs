//! The kubelet in the hyperkube image, started by rkt, as Kubespray ran it.

use super::invocation::Invocation;
use super::service::{self, IS_THE_KUBELET, NEEDS_RUNTIME, Start, WANTS_DNS};
use super::settings::{KubeletSettings, setters};
use crate::format::Command;
use crate::format::container::rkt::{self, Rkt};
use crate::format::container::{Container, Mount};
use crate::format::systemd::Section;
use crate::model::Supply;
use crate::model::{Component, HostContext, Publisher, SetupStep, omittable};
use crate::rule::{Clause, Facts, VersionRange, rules};
use crate::runtime::PodRuntime;
use crate::value::{AbsolutePath, Image, ParseError, Product, Url};
use crate::{name, path, url};

rules! {
    UNSUPPORTED = error(
        "rkt-kubelet-version",
        "the kubelet runs under rkt only on Kubernetes 1.8 to 1.12",
        "use `Kubelet`, which also supports 1.22 and later",
        "rkt ended in 2020, and Kubernetes no longer publishes the hyperkube image",
    );
    HIDDEN_MOUNT = warning(
        "rkt-mount-order",
        "rkt may mount the outer of two nested paths last, which hides the inner one",
        "move one of the directories out of the other",
        "`evaluateMounts` in rkt's `stage1_fly/run/main.go` walks an unordered map",
    );
}

/// A GPG key that rkt is to trust for all images, for [`RktKubelet::with_signing_keys`].
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let key = SigningKey::new(url!("https://example.com/aci.gpg"), "0123 4567 89AB CDEF 0123 4567 89AB CDEF 0123 4567")?;
/// let kubelet = RktKubelet::new().with_signing_keys([key]);
/// # Ok::<(), calico_dsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SigningKey {
    url: Url,
    /// Where rkt stores it, which it names after the fingerprint.
    stored_at: AbsolutePath,
}

impl SigningKey {
    /// The key at `url`. Its fingerprint, as `gpg` prints it, tells whether a host already trusts it.
    ///
    /// # Errors
    ///
    /// Fails unless the fingerprint is 40 hex digits. Spaces between them are ignored.
    pub fn new(url: Url, fingerprint: &str) -> Result<Self, ParseError> {
        let digits = fingerprint.split_whitespace().collect::<String>().to_ascii_lowercase();
        if digits.len() != 40 || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(ParseError::new("a key's fingerprint is 40 hex digits"));
        }
        Ok(Self { url, stored_at: path!("/etc/rkt/trustedkeys/root.d").join(&digits)? })
    }
}

const QUAY_AND_COREOS: [SigningKey; 2] = [
    SigningKey {
        url: url!("https://quay.io/aci-signing-key"),
        stored_at: path!("/etc/rkt/trustedkeys/root.d/bff313cdaa560b16a8987b8f72abf5f6799d33bc"),
    },
    SigningKey {
        url: url!("https://coreos.com/dist/pubkeys/aci-pubkeys.gpg"),
        stored_at: path!("/etc/rkt/trustedkeys/root.d/8b86de38890ddb7291867b025210bd8888182190"),
    },
];

/// A role's component that runs the kubelet in a container of the runtime rkt, for Kubernetes 1.8 to 1.12.
///
/// rkt starts only the kubelet, and the role's runtime runs the pods. Every path that a setter names is mounted into
/// the kubelet's container.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// #[derive(NodeRole)]
/// struct Worker { runtime: Docker, kubelet: RktKubelet }
///
/// let worker = Worker::builder().kubelet(RktKubelet::new().loading_modules()).build();
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RktKubelet {
    settings: KubeletSettings,
    program: AbsolutePath,
    image: Option<Image>,
    is_signed: bool,
    signing_keys: Vec<SigningKey>,
    loads_modules: bool,
    ca_directories: Vec<AbsolutePath>,
    etcd_directory: AbsolutePath,
    mounts: Vec<Mount>,
}

impl Default for RktKubelet {
    fn default() -> Self {
        Self {
            settings: KubeletSettings::default(),
            program: Rkt::new().program().clone(),
            image: None,
            is_signed: false,
            signing_keys: QUAY_AND_COREOS.into(),
            loads_modules: false,
            ca_directories: vec![path!("/usr/share/ca-certificates")],
            etcd_directory: path!("/etc/ssl/etcd"),
            mounts: Vec::new(),
        }
    }
}

impl RktKubelet {
    /// Where rkt is installed; `/usr/bin/rkt` by default.
    #[must_use]
    pub fn with_rkt(self, program: AbsolutePath) -> Self {
        Self { program, ..self }
    }

    /// A hyperkube image in a Docker registry, which has no signature for rkt to check. The default is the
    /// release's, `gcr.io/google-containers/hyperkube-<architecture>`.
    #[must_use]
    pub fn with_docker_image(self, image: Image) -> Self {
        Self { image: Some(image), is_signed: false, ..self }
    }

    /// A signed hyperkube image in rkt's own format, as quay.io served them.
    #[must_use]
    pub fn with_signed_image(self, image: Image) -> Self {
        Self { image: Some(image), is_signed: true, ..self }
    }

    /// The keys that rkt trusts, in place of those of quay.io and coreos.com.
    #[must_use]
    pub fn with_signing_keys(self, keys: impl IntoIterator<Item = SigningKey>) -> Self {
        Self { signing_keys: keys.into_iter().collect(), ..self }
    }

    /// Mounts `/lib/modules`, so that the kubelet can load kernel modules.
    #[must_use]
    pub fn loading_modules(self) -> Self {
        Self { loads_modules: true, ..self }
    }

    /// The directories that the links in `/etc/ssl/certs` point into, in place of Debian's
    /// `/usr/share/ca-certificates`. Red Hat has `/etc/pki/tls` and `/etc/pki/ca-trust`.
    #[must_use]
    pub fn with_ca_directories(self, directories: impl IntoIterator<Item = AbsolutePath>) -> Self {
        Self { ca_directories: directories.into_iter().collect(), ..self }
    }

    /// Where a network plugin finds etcd's certificates; `/etc/ssl/etcd` by default. Those of the cluster's
    /// own datastore are mounted wherever they are.
    #[must_use]
    pub fn with_etcd_directory(self, directory: AbsolutePath) -> Self {
        Self { etcd_directory: directory, ..self }
    }

    /// The local volume provisioner's base directory, and the one that it mounts disks in.
    #[must_use]
    pub fn with_local_volumes(self, base: AbsolutePath, mounts: AbsolutePath) -> Self {
        self.with_mount(Mount::read_write(base)).with_mount(Mount::read_write(mounts))
    }

    /// Shows the kubelet another path of the host.
    #[must_use]
    pub fn with_mount(mut self, mount: Mount) -> Self {
        self.mounts.push(mount);
        self
    }

    setters!();

    fn mounts(&self, invocation: &Invocation<'_>, runtime: &PodRuntime) -> Vec<Mount> {
        let read_only = [path!("/etc/os-release"), path!("/etc/hosts"), path!("/etc/ssl/certs")];
        // The kubelet looks for the runtime's data where the runtime usually has it.
        let data = match runtime.service.as_str() {
            "containerd.service" => path!("/var/lib/containerd"),
            "crio.service" => path!("/var/lib/containers"),
            _ => path!("/var/lib/docker"),
        };
        let own = [
            Mount::read_write(path!("/etc/resolv.conf")).existing(),
            Mount::read_write(self.settings.directory.clone()),
            Mount::read_only(self.etcd_directory.clone()),
            Mount::read_write(path!("/run")).existing(),
            Mount::read_write(runtime.docker_directory.clone().unwrap_or(data.clone())).at(data),
            // The volumes of running pods are mounted below it.
            Mount::read_write(path!("/var/lib/kubelet")).recursive(),
            Mount::read_write(path!("/var/log")),
        ];
        let modules = self.loads_modules.then(|| Mount::read_write(path!("/lib/modules")).existing());
        let system = read_only.into_iter().chain(self.ca_directories.clone());
        let mut mounts: Vec<_> =
            system.map(|path| Mount::read_only(path).existing()).chain(own).chain(modules).collect();
        for wanted in self.mounts.iter().chain(&invocation.paths) {
            // What the kubelet only reads may as well be in a directory that it can write to.
            let is_readable = wanted.is_read_only()
                && !self.mounts.contains(wanted)
                && rkt::enclosing(wanted, &mounts).is_some_and(|outer| rkt::shows(outer, wanted));
            mounts.extend((!is_readable).then(|| wanted.clone()));
        }
        mounts
    }
}

omittable!(RktKubelet);

const KUBERNETES: VersionRange = VersionRange::of(Product::Kubernetes);

impl Component for RktKubelet {
    const FACTS: Facts = Facts::role(&[
        IS_THE_KUBELET,
        NEEDS_RUNTIME,
        WANTS_DNS,
        Clause::refuses(KUBERNETES.before(1, 8), &UNSUPPORTED),
        Clause::refuses(KUBERNETES.since(1, 13), &UNSUPPORTED),
    ]);

    fn publish(&self, publisher: &mut Publisher<'_>) {
        service::publish(&self.settings, publisher);
        publisher.publish(crate::calico::RegistersLabels(self.settings.labels.clone()));
    }

    fn plan_cluster(&self, context: &mut crate::model::ClusterContext<'_>) {
        super::labels::check_hosts(context);
    }

    fn plan_host(&self, context: &mut HostContext<'_>) {
        let Some(runtime) = context.get::<PodRuntime>() else { return };
        let Some(image) = self.image.clone().or_else(|| service::hyperkube(context)) else { return };
        let invocation = Invocation::new(&self.settings, runtime, context);
        let Some(start) = Start::add_file(&self.settings, &invocation, context) else { return };
        let mounts = rkt::without_repeats(self.mounts(&invocation, runtime));
        let volumes = rkt::volumes(&mounts);
        for inner in &volumes {
            // An outer mount on top does harm only if it shows something else, or cannot be written to.
            let others = volumes.iter().copied().filter(|other| other.target() != inner.target());
            let is_harmed = |outer: &&Mount| !rkt::shows(outer, inner) || outer.is_read_only() && !inner.is_read_only();
            if let Some(outer) = rkt::enclosing(inner, others).filter(is_harmed) {
                context.report(&HIDDEN_MOUNT, format_args!("`{}` in `{}`", inner.target(), outer.target()));
            }
        }
        let container = Container::new(name!("kubelet"), image)
            .privileged()
            .on_host_network()
            .with_mounts(mounts)
            .with_entrypoint(path!("/kubelet"))
            .with_arguments(start.arguments.clone());
        let rkt = Rkt::new().with_program(self.program.clone()).debugging();
        let rkt = if self.is_signed { rkt } else { rkt.pulling_docker_images() };
        let Some(unit) = context.accept(rkt.service(&container)) else { return };
        let unit = unit.with_open_file_limit(40_000).with_setting(Section::Service, "User", "root");
        start.add_service(unit, &self.settings, runtime, context);
        context.record_container(container);
        for key in &self.signing_keys {
            let arguments = ["trust", "--skip-fingerprint-review", "--root", key.url.as_str()];
            let trust = Command::new(self.program.clone()).with_arguments(arguments);
            context.add_supply(Supply::Download(key.url.clone(), None));
            context.add_setup_step(SetupStep::new(trust, key.stored_at.clone()));
        }
    }
}
