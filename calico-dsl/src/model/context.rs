//! What a component can read and add while it is planned.

use std::any::Any;
use std::cell::Cell;
use std::fmt;

use super::artifact::{Additions, FileSecret, Remote};
use super::plan::{ClusterView, Reads};
use super::printable::PrintableHost;
use super::{
    AirGap, Binary, Directory, Document, File, Host, HostPath, HostPlan, Manifest, ReadsStaticPods, SetupStep, Supply,
};
use crate::format::container::{Container, Launcher};
use crate::format::kubernetes::{Object, Pod, check};
use crate::format::systemd::{DropIn, Relation, ServiceUnit, UNIT_DIRECTORY};
use crate::format::{INEXPRESSIBLE, Script};
use crate::path;
use crate::rule::{Diagnostic, Error, Rule};
use crate::value::{AbsolutePath, Architecture, Label, Mode, UnitName, Version};

/// The methods that both contexts have.
macro_rules! shared_methods {
    ($context:ident) => {
        impl<'a> $context<'a> {
            /// The first published value of that type: of the component's own role, else of the cluster.
            pub fn get<T: Any>(&self) -> Option<&'a T> {
                self.all().next()
            }

            /// The cluster's Calico version, if it states one.
            pub fn calico_version(&self) -> Option<Version> {
                self.cluster.attribute.calico
            }

            /// The cluster's Kubernetes version.
            pub fn kubernetes_version(&self) -> Version {
                self.cluster.attribute.kubernetes
            }

            /// Reports a broken rule. `detail` names the values at fault, and may be empty.
            pub fn report(&mut self, rule: &'static Rule, detail: impl fmt::Display) {
                self.findings.push(Diagnostic::new(rule, detail).in_field(self.field));
            }

            /// The value, or `None` after reporting the error.
            pub fn accept<T>(&mut self, result: Result<T, impl Into<Error>>) -> Option<T> {
                let field = self.field;
                let found = |error: Error| error.into_diagnostics().into_iter().map(|finding| finding.in_field(field));
                result.map_err(|error| self.findings.extend(found(error.into()))).ok()
            }

            /// Reports an image or a download that does not come from the cluster's mirror, if it has one.
            pub(crate) fn check_supply(&mut self, supply: &Supply) {
                let finding = self.get::<AirGap>().and_then(|air_gap| air_gap.judge(supply));
                self.findings.extend(finding.map(|finding| finding.in_field(self.field)));
            }

            /// What the cluster's components have published.
            pub(crate) fn cluster(&self) -> &'a ClusterView {
                self.cluster
            }
        }

        impl fmt::Debug for $context<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($context)).field("field", &self.field).finish_non_exhaustive()
            }
        }
    };
}

shared_methods!(ClusterContext);
shared_methods!(HostContext);

/// The whole cluster, as [`Component::plan_cluster`](super::Component::plan_cluster) sees it.
pub struct ClusterContext<'a> {
    pub(super) cluster: &'a ClusterView,
    pub(super) role: Option<usize>,
    pub(super) field: &'static str,
    pub(super) findings: &'a mut Vec<Diagnostic>,
    pub(super) additions: &'a mut Additions,
}

impl<'a> ClusterContext<'a> {
    /// All published values of that type: those of the component's own role, then the cluster's.
    pub fn all<T: Any>(&self) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let cluster = self.cluster;
        self.role.into_iter().flat_map(|role| cluster.role_values(role)).chain(cluster.all())
    }

    /// Every host once, by name.
    pub fn hosts(&self) -> impl ExactSizeIterator<Item = &'a Host> + use<'a> {
        self.cluster.hosts()
    }

    /// The hosts of the component's own role, as they were given. A cluster component has none.
    pub fn role_hosts(&self) -> &'a [Host] {
        self.role.map_or(&[], |role| self.cluster.role_hosts(role))
    }

    /// The hosts with a role that publishes a `T`, each with the first such value.
    pub fn hosts_with<T: Any>(&self) -> impl Iterator<Item = (&'a Host, &'a T)> + use<'a, T> {
        self.cluster.hosts_with()
    }

    /// Reports a rule that one host breaks.
    pub fn report_host(&mut self, host: &Host, rule: &'static Rule, detail: impl fmt::Display) {
        self.findings.push(host.locate(Diagnostic::new(rule, detail).in_field(self.field)));
    }

    /// Reports, as one finding, a rule that all these hosts break. With no hosts it reports nothing.
    pub fn report_hosts<'h>(
        &mut self,
        hosts: impl IntoIterator<Item = &'h Host>,
        rule: &'static Rule,
        detail: impl fmt::Display,
    ) {
        const MOST_NAMED: usize = 10;
        // What is wrong with a host that could not be read follows from that, and is no news.
        let hosts: Vec<_> =
            hosts.into_iter().filter(|host| !host.problems().iter().any(Diagnostic::is_error)).collect();
        let Some((first, others)) = hosts.split_first() else { return };
        let mut detail = detail.to_string();
        if !others.is_empty() {
            let names: Vec<_> = hosts.iter().take(MOST_NAMED).map(|host| host.name().as_str()).collect();
            let names = names.join(", ") + if hosts.len() > MOST_NAMED { ", ..." } else { "" };
            detail = if detail.is_empty() { names } else { format!("{detail} ({names})") };
        }
        let mut finding = first.locate(Diagnostic::new(rule, detail).in_field(self.field));
        finding.add_hosts(others.len());
        self.findings.push(finding);
    }

    /// Adds a manifest, to be applied after Calico's own. The same one twice counts once.
    pub fn add_manifest(&mut self, manifest: Manifest) {
        let added = self.additions.add_manifest(manifest, self.field);
        self.accept(added);
    }

    pub(crate) fn add_remote(&mut self, mut remote: Remote) {
        if let Some(air_gap) = self.get::<AirGap>() {
            remote.url = air_gap.download(remote.url);
        }
        self.check_supply(&remote.supply());
        self.additions.remotes.push(remote);
    }

    pub(crate) fn add_secret(&mut self, secret: FileSecret) {
        if !self.additions.secrets.contains(&secret) {
            self.additions.secrets.push(secret);
        }
    }
}

/// One host, as [`Component::plan_host`](super::Component::plan_host) sees it.
///
/// A host may have several roles. Equal additions merge, and different ones at one path are an error.
pub struct HostContext<'a> {
    pub(super) cluster: &'a ClusterView,
    pub(super) role: usize,
    pub(super) roles: &'a [usize],
    pub(super) field: &'static str,
    pub(super) host: &'a Host,
    pub(super) reads: &'a Cell<Reads>,
    pub(super) manifests: &'a [Manifest],
    pub(super) findings: &'a mut Vec<Diagnostic>,
    pub(super) plan: &'a mut HostPlan,
}

impl<'a> HostContext<'a> {
    /// All published values of that type: those of the component's own role, of the host's other roles, then the cluster's.
    pub fn all<T: Any>(&self) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let (cluster, own) = (self.cluster, self.role);
        let others = self.roles.iter().copied().filter(move |role| *role != own);
        std::iter::once(own).chain(others).flat_map(|role| cluster.role_values(role)).chain(cluster.all())
    }

    /// The values of that type that the host's roles published, in an order that all its components see alike.
    pub(crate) fn in_order_of_roles<T: Any>(&self) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let cluster = self.cluster;
        self.roles.iter().flat_map(|role| cluster.role_values(*role))
    }

    fn note(&self, reads: Reads) {
        self.reads.set(self.reads.get().max(reads));
    }

    /// The host. A component that asks for it is called for each host, and the others once for all that are alike.
    pub fn host(&self) -> &'a Host {
        self.note(Reads::Host);
        self.host
    }

    /// The host's values, to copy into documents as text. Unlike [`host`](Self::host), this costs no call for each host.
    pub(crate) fn spliced_host(&self) -> PrintableHost<'a> {
        PrintableHost(self.host)
    }

    /// The host's labels. Asking for them alone lets hosts with equal labels be planned together.
    pub fn labels(&self) -> &'a [Label] {
        self.note(Reads::Labels);
        self.host.labels()
    }

    /// The host's CPU architecture.
    pub fn architecture(&self) -> Architecture {
        self.host.architecture()
    }

    /// The path on this host, or `None` after reporting why it has none.
    pub fn resolve(&mut self, path: &HostPath) -> Option<AbsolutePath> {
        if path.fixed().is_none() {
            self.host();
        }
        self.resolve_spliced(path)
    }

    /// As [`resolve`](Self::resolve), for a caller that only copies the path into documents, as a [`PrintableHost`]'s values.
    pub(crate) fn resolve_spliced(&mut self, path: &HostPath) -> Option<AbsolutePath> {
        let resolved = path.on(self.host);
        self.accept(resolved)
    }

    /// Adds a file. Its directory is created.
    ///
    /// A file that a service's start command names, or that its container mounts, restarts that service when it changes.
    pub fn add_file(&mut self, mut file: File) {
        if file.path().parent().is_some_and(|directory| directory == self.static_pod_directory()) {
            file.document().objects().iter().for_each(|pod| self.note_static_pod(pod));
            file = file.watched();
        }
        let added = self.plan.add_file(file, self.field);
        self.accept(added);
    }

    /// Has the host's kubelet run the pod from a file, which is in `/etc/kubernetes/manifests` unless the planned
    /// kubelet has another directory.
    pub fn add_static_pod(&mut self, pod: &Pod) {
        self.add_static_pod_in(&self.static_pod_directory(), pod);
    }

    pub(crate) fn add_static_pod_in(&mut self, directory: &AbsolutePath, pod: &Pod) {
        let Some(object) = self.accept(pod.object(self.kubernetes_version())) else { return };
        let Some(path) = self.accept(directory.join(&format!("{}.yaml", object.name()))) else { return };
        self.note_static_pod(&object);
        let added = self.plan.add_file(File::new(path, Document::Yaml(object.data().clone())).watched(), self.field);
        self.accept(added);
    }

    pub(crate) fn static_pod_directory(&self) -> AbsolutePath {
        self.get().map_or(path!("/etc/kubernetes/manifests"), |ReadsStaticPods(directory)| directory.clone())
    }

    fn note_static_pod(&mut self, pod: &Object) {
        self.findings.extend(check::slips_of_static_pod(pod).into_iter().map(|slip| slip.in_field(self.field)));
        pod.images().into_iter().for_each(|image| self.add_supply(Supply::Image(image)));
    }

    fn add_script(&mut self, script: &Script) {
        let file = File::new(script.path().clone(), Document::Text(script.text().to_owned()));
        self.add_file(file.with_mode(Mode::EXECUTABLE));
    }

    /// Adds a directory.
    pub fn add_directory(&mut self, directory: Directory) {
        let added = self.plan.add_directory(directory, self.field);
        self.accept(added);
    }

    /// Adds a program. One that comes out of an image needs a runtime on the host.
    pub fn add_binary(&mut self, binary: Binary) {
        let (binary, finding) = binary.resolve(self.get(), self.get(), self.architecture());
        self.findings.extend(finding.map(|finding| finding.in_field(self.field)));
        binary.fetch.supply().into_iter().for_each(|supply| self.add_supply(supply));
        let added = self.plan.add_binary(binary, self.field);
        self.accept(added);
    }

    /// Notes something that the host fetches.
    pub(crate) fn add_supply(&mut self, supply: Supply) {
        if self.plan.add_supply(supply.clone()) {
            self.check_supply(&supply);
        }
    }

    /// Adds a command that is run once, before services start.
    pub fn add_setup_step(&mut self, step: SetupStep) {
        if step.command().argv().is_none() {
            return self.report(
                &INEXPRESSIBLE,
                format_args!("the setup step for `{}` refers to a variable, and has no environment", step.creates()),
            );
        }
        step.command().script().into_iter().for_each(|script| self.add_script(script));
        self.plan.add_setup_step(step);
    }

    /// Names a service that something else installs, and that must run before anything is set up.
    pub fn add_prerequisite(&mut self, service: UnitName) {
        self.plan.add_prerequisite(service);
    }

    /// Adds a unit, to be enabled and started. It restarts when it or one of its environment files changes.
    ///
    /// One that no other unit wants is wanted by `multi-user.target`, so that it starts after a boot.
    pub fn add_service(&mut self, mut unit: ServiceUnit) {
        if unit.related(Relation::WantedBy).next().is_none() {
            unit = unit.with_relation(Relation::WantedBy, crate::unit!("multi-user.target"));
        }
        let name = unit.name().clone();
        self.add_unit_file(name.as_str(), Document::Unit(unit), &name);
        self.plan.add_service(name);
    }

    /// Notes that someone else manages a service which an earlier plan may have installed.
    pub(crate) fn hand_over(&mut self, service: UnitName) {
        self.plan.hand_over(service);
    }

    /// Adds a drop-in, whose change restarts its unit.
    pub fn add_drop_in(&mut self, drop_in: DropIn) {
        let unit = drop_in.settings().name().clone();
        self.add_unit_file(&format!("{unit}.d/{}.conf", drop_in.name()), Document::DropIn(drop_in), &unit);
    }

    fn add_unit_file(&mut self, relative: &str, document: Document, unit: &UnitName) {
        document.unit_settings().into_iter().flat_map(ServiceUnit::scripts).for_each(|script| self.add_script(script));
        if let Some(path) = self.accept(UNIT_DIRECTORY.join(relative)) {
            self.add_file(File::new(path, document).restarting(unit.clone()));
        }
    }

    /// Runs a container as a service under the role's runtime, with the directories that it mounts.
    ///
    /// The component should need [`HOST_SERVICES`](crate::runtime::HOST_SERVICES), so that a role without a
    /// runtime does not compile.
    pub fn add_container(&mut self, container: Container) {
        self.add_container_with(container, |unit| unit);
    }

    /// As [`add_container`](Self::add_container), with changes to the unit, such as its ordering.
    pub fn add_container_with(&mut self, container: Container, amend: impl FnOnce(ServiceUnit) -> ServiceUnit) {
        let Some(launcher) = self.get::<Launcher>() else {
            return self.report(&super::artifact::host_plan::NO_LAUNCHER, container.name());
        };
        if let Some(unit) = self.accept(launcher.service(&container)) {
            let unit = amend(unit);
            self.plan.add_image(unit.name().clone(), launcher.clone(), container.image().clone());
            // A roll-out pulls the image before it stops the service.
            launcher.pull_if_missing(container.image()).script().into_iter().for_each(|script| self.add_script(script));
            self.add_service(unit);
            self.record_container(container);
        }
    }

    /// Notes a container that a unit of the caller's making runs.
    pub(crate) fn record_container(&mut self, container: Container) {
        self.add_supply(Supply::Image(container.image().clone()));
        let (directories, _) = container.directories();
        self.plan.add_container(container, directories);
    }

    /// A document that has been added, to change it. Meant for [`amend_host`](super::Component::amend_host).
    ///
    /// Every component of the host is then planned for each host, which costs the most.
    pub fn document_mut(&mut self, path: &AbsolutePath) -> Option<&mut Document> {
        self.note(Reads::Documents);
        self.plan.document_mut(path)
    }
}
