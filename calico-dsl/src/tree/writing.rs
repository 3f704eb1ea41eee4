//! The output tree: `hosts/`, `cluster/` and `index.json` in one folder.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::diff::{self, Comparison, HostChanges, Steps, left};
use super::folder::{Folder, Found, write_folder};
use super::index::{self, Hosts, Index};
use super::{Drift, WriteReport, earlier};
use crate::calico::policy::sync::SyncedPolicy;
use crate::calico::policy::transition::Transition;
use crate::change::baselines::Baselines;
use crate::change::{Diff, against_live, warnings};
use crate::format::kubernetes::Object;
use crate::model::{Manifest, Plan, threads};
use crate::rule::{Diagnostic, Error};
use crate::state::outline::Outline;
use crate::state::{Baseline, State};
use crate::value::Mode;

/// How many hosts a thread takes at a time.
const SHARE: usize = 128;

type Progress = Box<dyn Fn(usize, usize) + Send + Sync>;

/// A folder that holds a plan's files or a roll-out of them, or is to hold them.
pub struct Tree {
    directory: PathBuf,
    acknowledged: Vec<String>,
    progress: Option<Progress>,
    dump: Option<Arc<State>>,
}

impl Tree {
    /// The tree in that folder, which need not exist yet.
    pub fn new(directory: impl AsRef<Path>) -> Self {
        Self { directory: directory.as_ref().to_owned(), acknowledged: Vec::new(), progress: None, dump: None }
    }

    /// Lets [`write`](Self::write) and [`export`](Self::export) go ahead with the migration that has this code.
    #[must_use]
    pub fn acknowledging(mut self, code: impl Into<String>) -> Self {
        self.acknowledged.push(code.into());
        self
    }

    #[cfg(feature = "live")]
    pub(crate) fn with_dump(self, dump: Arc<State>) -> Self {
        Self { dump: Some(dump), ..self }
    }

    /// Calls `progress` now and then with the number of hosts done, and of all hosts.
    #[must_use]
    pub fn with_progress(self, progress: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Box::new(progress)), ..self }
    }

    /// Writes the files that differ, and removes those that an earlier write made and `plan` lacks.
    ///
    /// It waits for any other write to the folder.
    ///
    /// # Errors
    ///
    /// Fails and changes nothing if a file that no write made is in the way, if the folder's index is damaged or of a
    /// later format, if a component reports an error while its host is rendered, or if the change needs a migration
    /// that is not acknowledged.
    ///
    /// It also fails if the folder cannot be written. Every file is then whole, and the next write finishes the work.
    pub fn write(&self, plan: &Plan) -> Result<WriteReport, Error> {
        let folder = Folder::open_to_write(&self.directory, index::FILE)?;
        let mut warnings = self.guard(earlier::baseline(&folder), plan)?;
        let (found, index) = self.compare(&folder, plan)?;
        let steps = folder.record().map(|_| Steps::new(&folder, plan, &index)).transpose()?;
        self.guard_policy(steps.as_ref(), plan)?;
        warnings.extend(left::warnings(&folder, plan, &index)?);
        Ok(with_warnings(folder.commit(found, &index)?, warnings, plan))
    }

    /// Writes the files of an export of that kind. A first one is compared with the tree in its folder or the one above.
    pub(crate) fn write_export<B: AsRef<[u8]>>(
        &self,
        plan: &Plan,
        kind: &str,
        guard_order: impl Fn() -> Result<(), Error>,
        files: impl IntoIterator<Item = Result<(String, B, Mode), Error>>,
    ) -> Result<WriteReport, Error> {
        // Read before the folder is locked. A file of that name may be anyone's, so one that cannot be read is no tree.
        let mut nearby = self.directory.ancestors().take(2);
        let tree = nearby.find_map(|directory| earlier::baseline(&Folder::open_to_read(directory, index::FILE).ok()?));
        let mut warnings = Vec::new();
        let note = |exported: Option<&Outline>| {
            warnings = self.guard(exported.cloned().map(Baseline::from).or(tree), plan)?;
            guard_order()?;
            Ok(Outline::of_plan(plan))
        };
        let report = write_folder(&self.directory, kind, note, files)?;
        Ok(with_warnings(report, warnings, plan))
    }

    /// Refuses the migrations that are not acknowledged, and otherwise says what a roll-out leaves undone.
    fn guard(&self, earlier: Option<Baseline>, plan: &Plan) -> Result<Vec<Diagnostic>, Error> {
        if earlier.is_none() && self.dump.is_none() {
            return Ok(Vec::new());
        }
        Error::check(self.dump.iter().flat_map(|dump| against_live::findings(plan, dump)).collect())?;
        let baselines = Baselines::of(plan, earlier, self.dump.as_deref());
        self.refuse_unacknowledged(baselines.migrations().into_iter().map(|migration| migration.diagnostic()))?;
        Ok(warnings::of(&baselines, plan))
    }

    /// Refuses a change of policy that cuts a lifeline on its way from the dump, or from the earlier tree's steps.
    fn guard_policy(&self, earlier: Option<&Steps<'_>>, plan: &Plan) -> Result<(), Error> {
        let is_known = earlier.is_some() || self.dump.is_some();
        let transition = is_known.then(|| diff::policy::transition(plan, earlier, self.dump.as_deref())).flatten();
        self.refuse_unacknowledged(transition.iter().flat_map(Transition::cuts))
    }

    /// Refuses a roll-out that cuts a lifeline on its way from the dump.
    pub(crate) fn guard_roll_out(&self, plan: &Plan) -> Result<(), Error> {
        self.guard_policy(None, plan)
    }

    /// Refuses a sync that does, from the dump or from the objects of the `earlier` export.
    pub(crate) fn guard_sync(
        &self,
        plan: &Plan,
        policy: &SyncedPolicy,
        earlier: Option<&[Object]>,
    ) -> Result<(), Error> {
        let transition = diff::policy::from_stored(plan, earlier.map(Vec::from_iter), self.dump.as_deref());
        self.refuse_unacknowledged(transition.iter().flat_map(|it| it.cuts_of_sync(policy)))
    }

    pub(crate) fn directory(&self) -> &Path {
        &self.directory
    }

    fn refuse_unacknowledged(&self, migrations: impl Iterator<Item = Diagnostic>) -> Result<(), Error> {
        Error::check(migrations.filter(|it| !self.acknowledged.iter().any(|code| code == it.code())).collect())
            .map(drop)
    }

    /// The codes of the migrations that a roll-out may go ahead with.
    pub(crate) fn acknowledged(&self) -> &[String] {
        &self.acknowledged
    }

    /// Every way in which the folder differs from `plan`, by path. It writes nothing.
    ///
    /// # Errors
    ///
    /// Fails if the folder cannot be read, if its index is damaged or of a later format, or if a component reports an
    /// error while its host is rendered. A difference is no error.
    pub fn check(&self, plan: &Plan) -> Result<Vec<Drift>, Error> {
        let folder = Folder::open_to_read(&self.directory, index::FILE)?;
        let (found, index) = self.compare(&folder, plan)?;
        folder.drift(found, &index)
    }

    /// What writing `plan` would change, and what that does to a running cluster. It writes nothing.
    ///
    /// Old text is read from the folder, hand edits included. Against a folder with no index and without a dump, all is
    /// new, and every effect is [`Effect::Unknown`](crate::output::Effect::Unknown).
    ///
    /// # Errors
    ///
    /// Fails if the folder cannot be read, if its index is damaged or of a later format, or if a component reports an
    /// error while its host is rendered. A migration is no error here: [`Diff::migrations`] lists it.
    pub fn diff(&self, plan: &Plan) -> Result<Diff, Error> {
        let folder = Folder::open_to_read(&self.directory, index::FILE)?;
        let parts = share_out(plan, None, |places| {
            let mut hosts = Hosts::default();
            for at in places {
                hosts.push(&plan.render_host(at)?);
            }
            Ok(hosts)
        })?;
        let new = Index::of(plan, &manifests(plan)?, parts)?;
        let comparison = Comparison::new(folder.record(), &new, plan);
        let shares = share_out(plan, self.progress.as_ref(), |places| {
            let (mut cursor, mut changes) = (folder.cursor(), HostChanges::default());
            for at in places {
                changes.add_planned(&mut cursor, &comparison, at, &plan.render_host(at)?.contents)?;
            }
            Ok(changes)
        })?;
        let mut changes = HostChanges::default();
        shares.into_iter().for_each(|share| changes.append(share));
        diff::of(&folder, plan, &new, changes, self.dump.as_deref())
    }

    fn compare(&self, folder: &Folder<Index>, plan: &Plan) -> Result<(Found, Index), Error> {
        let manifests = manifests(plan)?;
        let mut comparison = folder.compare();
        for (manifest, text) in plan.manifests().iter().zip(&manifests) {
            comparison.offer(&index::manifest_path(manifest), text.as_bytes(), Mode::READABLE)?;
        }
        let shares = share_out(plan, self.progress.as_ref(), |places| {
            let (mut comparison, mut hosts) = (folder.compare(), Hosts::default());
            for at in places {
                let rendered = plan.render_host(at)?;
                for (file, text) in rendered.profile.files.iter().zip(&rendered.contents) {
                    comparison.offer(
                        &index::host_path(rendered.host().name(), &file.path),
                        text.as_bytes(),
                        file.mode,
                    )?;
                }
                hosts.push(&rendered);
            }
            Ok((comparison.finish(), hosts))
        })?;
        let (mut found, mut parts) = (comparison.finish(), Vec::new());
        for (more, hosts) in shares {
            found.append(more);
            parts.push(hosts);
        }
        Ok((found, Index::of(plan, &manifests, parts)?))
    }
}

fn with_warnings(mut report: WriteReport, warnings: Vec<Diagnostic>, plan: &Plan) -> WriteReport {
    report.warnings.extend(warnings);
    report.warnings.retain(|warning| !plan.cluster().waives(warning));
    report
}

fn manifests(plan: &Plan) -> Result<Vec<String>, Error> {
    plan.manifests().iter().map(Manifest::render).collect()
}

/// Runs `work` on all cores over ranges of the plan's hosts. The results are in the hosts' order.
fn share_out<T: Send>(
    plan: &Plan,
    progress: Option<&Progress>,
    work: impl Fn(Range<usize>) -> Result<T, Error> + Sync,
) -> Result<Vec<T>, Error> {
    let (total, done) = (plan.hosts().len(), Mutex::new(0));
    let share = |number: usize| {
        let places = number * SHARE..total.min((number + 1) * SHARE);
        let result = work(places.clone());
        // Called under the lock, so that the count never runs backwards.
        if let (Some(progress), Ok(mut done)) = (progress, done.lock()) {
            *done += places.len();
            progress(*done, total);
        }
        result
    };
    threads::map((0..total.div_ceil(SHARE)).collect(), share).into_iter().collect()
}

impl fmt::Debug for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tree")
            .field("directory", &self.directory)
            .field("acknowledged", &self.acknowledged)
            .finish_non_exhaustive()
    }
}

impl Plan {
    /// Writes the plan's tree to that folder, as [`Tree::write`] does.
    ///
    /// # Errors
    ///
    /// Fails where [`Tree::write`] does. A change that needs a migration is always refused here;
    /// [`Tree::acknowledging`] lets one through.
    pub fn write(&self, directory: impl AsRef<Path>) -> Result<WriteReport, Error> {
        Tree::new(directory).write(self)
    }
}
