//! Roll-outs for Salt, Ansible, cloud-init and Ignition, and folders for Argo CD, Flux and Helm.
//!
//! [`Plan::export`] describes the steps once for each group of hosts that are alike, and lowers them to an [`Engine`].
//! Salt and Ansible both run the Python package in `program`, which takes those steps.

mod applying;
mod conducted;
mod credentials;
mod first_addons;
mod first_boot;
mod fleet;
mod host;
mod host_plan;
mod look;
mod program;
mod rollout_plan;
mod services;
mod step;
mod sync;
mod user_data;

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use crate::calico::policy::sync::SyncedPolicy;
use crate::model::Plan;
use crate::rule::{Diagnostic, Error};
use crate::tree::{Tree, WriteReport};
use crate::value::{Mode, ParseError};
use fleet::Fleet;
pub use sync::repository::GitRepository;

pub(crate) const RULES: &[&[&crate::rule::Rule]] = &[
    applying::RULES,
    credentials::RULES,
    first_boot::RULES,
    fleet::RULES,
    sync::helm::RULES,
    sync::repository::RULES,
    sync::RULES,
    sync::unsynced::RULES,
    user_data::RULES,
];

/// A file of an export: its path there, its contents and its mode.
type ExportFile<B = String> = (String, B, Mode);

/// What carries a plan to its hosts, or to its cluster alone. As text it is `salt`, `ansible`, `cloud-init`, `ignition`,
/// `kustomize` or `helm`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// A state tree with its `top.sls`, and the orchestration `calico_dsl.rollout`.
    Salt,
    /// The playbook `site.yml`, with its tasks and files.
    Ansible,
    /// `<host>.yaml`, the user data for each host's first boot. Above 16 KiB, `<host>.yaml.gz` is the same compressed.
    CloudInit,
    /// `<host>.ign`, the config for each host's first boot.
    Ignition,
    /// `kustomization.yaml` with a folder for each wave, for Argo CD, Flux or `kubectl apply -k`. It reaches no host.
    /// A [`GitRepository`] adds Argo CD's Application and Flux's Kustomizations.
    Kustomize,
    /// `values.yaml` for upstream's chart `tigera-operator`, beside a kustomization of all other objects. It needs an
    /// [`Operator`](crate::calico::Operator), and reaches no host.
    Helm,
}

impl Engine {
    /// Every engine.
    pub const ALL: &[Self] = &[Self::Salt, Self::Ansible, Self::CloudInit, Self::Ignition, Self::Kustomize, Self::Helm];

    fn name(self) -> &'static str {
        match self {
            Self::Salt => "salt",
            Self::Ansible => "ansible",
            Self::CloudInit => "cloud-init",
            Self::Ignition => "ignition",
            Self::Kustomize => "kustomize",
            Self::Helm => "helm",
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Engine {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let engine = Self::ALL.iter().copied().find(|engine| engine.name().eq_ignore_ascii_case(text));
        engine
            .ok_or(ParseError::new("the engine is `salt`, `ansible`, `cloud-init`, `ignition`, `kustomize` or `helm`"))
    }
}

impl Tree {
    /// Writes a roll-out for that engine into the folder, as [`Plan::export`] does, with the acknowledged migrations.
    ///
    /// ```no_run
    /// use calico_dsl::output::{Tree, export::Engine};
    ///
    /// # fn export(plan: &calico_dsl::Plan) -> Result<(), calico_dsl::Error> {
    /// Tree::new("out/ansible").acknowledging("migration-encapsulation").export(plan, Engine::Ansible)?;
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// Fails where [`write`](Self::write) does, and for a plan that the engine cannot carry out.
    pub fn export(&self, plan: &Plan, engine: Engine) -> Result<WriteReport, Error> {
        plan.export_to(self, engine)
    }
}

impl Plan {
    /// Writes a roll-out for that engine into `directory`.
    ///
    /// As with [`write`](Self::write), files of an earlier export that are no longer needed are removed, and no other
    /// file is touched.
    ///
    /// # Errors
    ///
    /// Fails where [`write`](Self::write) does, and for a plan that the engine cannot carry out, such as one with a
    /// host that Ansible cannot single out by name. A change that needs a migration is refused here; [`Tree::export`]
    /// can acknowledge it.
    pub fn export(&self, engine: Engine, directory: impl AsRef<Path>) -> Result<WriteReport, Error> {
        Tree::new(directory).export(self, engine)
    }

    fn export_to(&self, tree: &Tree, engine: Engine) -> Result<WriteReport, Error> {
        let mut findings = Vec::new();
        match engine {
            Engine::Salt | Engine::Ansible => {
                let fleet = Fleet::new(self, engine, &mut findings)?;
                fleet.check_inventory_names(&mut findings);
                let warnings = self.unwaived(findings)?;
                self.write_export(tree, engine, warnings, conducted::files(&fleet, engine, tree.acknowledged())?)
            }
            Engine::CloudInit => {
                let (fleet, mut oversized) = (Fleet::new(self, engine, &mut findings)?, None);
                let files = (0..self.hosts().len()).flat_map(|at| match first_boot::cloud_init(&fleet, at) {
                    Ok(file) => user_data::with_compressed(file, &mut oversized),
                    Err(error) => vec![Err(error)],
                });
                let mut report = self.write_export(tree, engine, self.unwaived(findings)?, files)?;
                report.warnings.extend(self.unwaived(Vec::from_iter(oversized))?);
                Ok(report)
            }
            Engine::Ignition => {
                let fleet = Fleet::new(self, engine, &mut findings)?;
                first_boot::check_writable(&fleet, &mut findings);
                let files = (0..self.hosts().len()).map(|at| first_boot::ignition(&fleet, at));
                self.write_export(tree, engine, self.unwaived(findings)?, files)
            }
            Engine::Kustomize | Engine::Helm => {
                let policy = SyncedPolicy::of(self);
                let (files, earlier) =
                    (sync::files(self, engine, &policy, &mut findings)?, || sync::earlier(tree.directory()));
                let warnings = self.unwaived(findings)?;
                let guard = || tree.guard_sync(self, &policy, earlier().as_deref());
                Ok(tree.write_export(self, engine.name(), guard, readable(files))?.after(warnings))
            }
        }
    }

    /// The warnings that the cluster does not waive. It fails if any finding is an error.
    fn unwaived(&self, mut findings: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, Error> {
        findings.retain(|finding| !self.cluster().waives(finding));
        Error::check(findings)
    }

    fn write_export<B: AsRef<[u8]>>(
        &self,
        tree: &Tree,
        engine: Engine,
        warnings: Vec<Diagnostic>,
        files: impl Iterator<Item = Result<ExportFile<B>, Error>>,
    ) -> Result<WriteReport, Error> {
        Ok(tree.write_export(self, engine.name(), || tree.guard_roll_out(self), files)?.after(warnings))
    }
}

impl WriteReport {
    fn after(mut self, warnings: Vec<Diagnostic>) -> Self {
        self.warnings.splice(..0, warnings);
        self
    }
}

fn readable(files: Vec<(String, String)>) -> impl Iterator<Item = Result<ExportFile, Error>> {
    files.into_iter().map(|(path, text)| Ok((path, text, Mode::READABLE)))
}
