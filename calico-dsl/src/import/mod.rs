//! Writes a crate whose program describes a dumped cluster.
//!
//! The program is planned three times. The first plan has the components alone, and shows what our defaults are. The second has
//! every setting that has a setter, and what it still lacks becomes patches and raw objects. The third is the one that
//! is written, and is held against the dump. Where another tool keeps the installation, or that third plan fails, the program
//! states `InstalledElsewhere`.

mod basis;
mod code;
mod credentials;
mod folder;
mod hosts;
mod parts;
mod patches;
mod problem;
mod review;
mod sketch;
mod source;
mod unmodelled;

use std::collections::BTreeMap;
use std::path::Path;

pub(crate) use basis::Options;
pub(crate) use folder::check_is_free;
pub(crate) use review::Review;

use self::basis::Basis;
use self::sketch::Sketch;
use crate::calico::kinds::Resource;
use crate::calico::kinds::installation::InstallationSpec;
use crate::calico::release::Feature;
use crate::change::migration_rules::{HAND_OVER, LET_GO};
use crate::change::outcome::{Outcome, outcomes};
use crate::format::Data;
use crate::inventory::Inventory;
use crate::live::Live;
use crate::model::Plan;
use crate::rule::{Diagnostic, Error, Rule, Severity};
use crate::state::found::Found;
use crate::state::running::Running;
use crate::state::{State, keeper};

pub(crate) const RULES: &[&[&Rule]] = &[problem::RULES];

const INVENTORY: &str = "inventory.yaml";

/// What an import has written.
pub(crate) struct Imported {
    pub calico: crate::value::Version,
    /// `None` for a cluster that is only synced.
    pub hosts: Option<usize>,
    pub is_elsewhere: bool,
    /// Their paths in the folder.
    pub files: Vec<String>,
    pub review: Review,
}

/// One program for the cluster.
struct Description {
    sketch: Sketch,
    /// The paths and the text of the files that it reads.
    files: Vec<(String, String)>,
    plan: Plan,
    review: Review,
}

/// What every description is made of.
struct Cluster<'a> {
    live: &'a State,
    basis: Basis,
    hosts: Option<Inventory>,
}

pub(crate) fn run(live: &Live, options: &Options<'_>, folder: &Path) -> Result<Imported, Error> {
    let (marked, withheld) = credentials::removed(live.state());
    let running = Running::of(&marked).with_any_node();
    if let Some(sign) = running.operator().filter(|_| running.installation.is_none()) {
        let detail = match Resource::<InstallationSpec>::read(sign) {
            Some(Err(error)) => error.to_string(),
            _ => format!("the dump has the {} `{}`, and no Installation `default`", sign.kind(), sign.name()),
        };
        return Err(marked.locate(sign, Diagnostic::new(&problem::OPERATOR, detail)).into());
    }
    let (basis, keeper) = (Basis::of(&running, options)?, running.keeper());
    let obstacle = basis::obstacle(&running, basis.calico);
    let may_leave = !options.takes_over && running.has_pods() && Feature::CHECKED_CRDS.is_in(basis.calico);
    if let Some(obstacle) = obstacle.as_ref().filter(|_| !may_leave) {
        return Err(Error::new(&problem::UNSUPPORTED, obstacle));
    }
    let (mut findings, mut files, calico) = (Vec::new(), Vec::new(), basis.calico);
    let (hosts, way) = match options.inventory {
        _ if basis.is_synced => None,
        Some(file) => Some((Inventory::load(file)?, folder::way_to(folder, file)?)),
        None => {
            files.push((INVENTORY.to_owned(), hosts::inventory(&Found::of(running, calico), &mut findings)?));
            Some((Inventory::from_text(&folder.join(INVENTORY).to_string_lossy(), &files[0].1)?, INVENTORY.to_owned()))
        }
    }
    .unzip();
    files.extend(
        options
            .pins
            .as_ref()
            .map(|it| Ok::<_, Error>(("pins.json".to_owned(), Data::new(&it.0)?.to_json()?)))
            .transpose()?,
    );

    // As it will be once the other tool has let go.
    let unmarked = options.takes_over.then(|| marked.map(keeper::unmarked));
    let cluster = Cluster { live: unmarked.as_ref().unwrap_or(&marked), basis, hosts };
    let hand_over = keeper.as_ref().filter(|_| options.takes_over).map(|tool| format!("{tool} keeps it now"));
    let reason = keeper.map(|tool| format!("{tool} keeps the installation")).or(obstacle).filter(|_| may_leave);
    let (Description { sketch, files: read, plan, mut review }, reason) = match reason {
        Some(_) => (cluster.as_elsewhere()?, reason),
        None => cluster.as_ours_if_possible(may_leave)?,
    };

    let planned = State::of_plan(&plan);
    findings.extend(withheld.into_iter().filter(|(object, _)| planned.entry(object.id()).is_some()).map(|(_, it)| it));
    findings.extend(reason.iter().map(|reason| Diagnostic::new(&problem::ELSEWHERE, reason)));
    findings.extend(hand_over.map(|detail| Diagnostic::new(&HAND_OVER, detail).with_steps(vec![LET_GO])));
    review.findings.splice(..0, findings.into_iter().chain(sketch.assumptions.iter().cloned()));
    files.extend(read);
    files.splice(..0, source::files(&sketch, &folder::package(folder)?, way.as_deref())?);
    folder::write(folder, &files)?;
    let (files, hosts) = (files.into_iter().map(|(path, _)| path).collect(), way.map(|_| plan.hosts().len()));
    Ok(Imported { calico, hosts, is_elsewhere: reason.is_some(), files, review })
}

impl Cluster<'_> {
    /// A program that installs Calico.
    fn as_ours(&self) -> Result<Description, Error> {
        let found = Found::of(Running::of(self.live), self.basis.calico);
        let describe = |base: &[Outcome<'_>]| self.sketch(&found, |sketch| parts::add(sketch, &found, base));
        let sketch = describe(&outcomes(self.live, &State::of_plan(&describe(&[])?.draft())))?;
        Description::new(sketch, &found, false)
    }

    /// The same; or, if only that has no fault, one that leaves the installation alone, and why.
    fn as_ours_if_possible(&self, may_leave: bool) -> Result<(Description, Option<String>), Error> {
        let ours = self.as_ours()?;
        let Some(fault) = ours.fault().filter(|_| may_leave) else { return Ok((ours, None)) };
        let reason = format!("a program that installs Calico would stop at `{}`; {}", fault.code(), fault.message());
        let beside = self.as_elsewhere()?;
        Ok(if beside.fault().is_none() { (beside, Some(reason)) } else { (ours, None) })
    }

    /// A program that leaves the installation alone. If it could not state the pools that are left, it describes those too.
    fn as_elsewhere(&self) -> Result<Description, Error> {
        let describe = |all_pools| {
            let mut found = Found::of(Running::of(self.live).with_any_node(), self.basis.calico);
            let installers = parts::elsewhere::take_installers(&mut found, all_pools);
            let mut sketch = self.sketch(&found, |sketch| parts::add_beside(sketch, &found, &installers))?;
            let others = installers.iter().filter(|it| it.object.kind().starts_with("BGP"));
            sketch
                .assumptions
                .extend(others.map(|it| Diagnostic::new(&problem::LEFT_OUT, format!("the {}", it.object.title()))));
            Description::new(sketch, &found, true)
        };
        let with_pools = describe(false)?;
        if with_pools.fault().is_none() { Ok(with_pools) } else { describe(true) }
    }

    fn sketch(&self, found: &Found<'_>, add: impl Fn(&mut Sketch) -> Result<(), Error>) -> Result<Sketch, Error> {
        let mut sketch = Sketch::new(&self.basis);
        add(&mut sketch)?;
        self.hosts.iter().try_for_each(|hosts| hosts::add_roles(&mut sketch, found, hosts))?;
        Ok(sketch)
    }
}

impl Description {
    /// Adds what the typed components leave over, and waives what the cluster breaks. Beside another tool's installation, a
    /// setting that no plan may have can be left out, since it then stays as it is.
    fn new(mut sketch: Sketch, found: &Found<'_>, may_leave_out: bool) -> Result<Self, Error> {
        let typed = sketch.draft();
        let of_operator = parts::operator_pod::patch(found, &typed);
        let mut files =
            unmodelled::add(&mut sketch, found, &outcomes(found.running.live, &State::of_plan(&typed)), of_operator)?;
        // The roles come last in a cluster's struct.
        sketch.fields.sort_by_key(|field| field.of_type.to_string().starts_with("Nodes"));
        for error in sketch.draft().warnings().iter().filter(|it| may_leave_out && it.is_final()) {
            let is_optional =
                |name: &&str| !["backend", "calico", "datastore"].contains(name) && !name.contains("pool");
            if let Some(name) = error.field().filter(is_optional).filter(|name| sketch.remove(name)) {
                files.retain(|(path, _)| *path != format!("src/{name}.yaml"));
                let detail = format!("the field `{name}`, because of `{}`; {}", error.code(), error.message());
                sketch.assumptions.push(Diagnostic::new(&problem::LEFT_OUT, detail));
            }
        }

        let draft = sketch.draft();
        let refusals = draft.warnings().iter().filter(|it| it.rule().severity() == Severity::Refusal);
        let waived: BTreeMap<_, _> = refusals.map(|it| (it.code(), it.message())).collect();
        let findings =
            waived.iter().map(|(code, message)| Diagnostic::new(&problem::WAIVED, format!("`{code}`; {message}")));
        sketch.assumptions.splice(..0, findings);
        sketch.waived = Vec::from_iter(waived.into_keys()).leak();
        let plan = sketch.draft();
        Ok(Self { review: review::of(found, &plan), sketch, files, plan })
    }

    /// The first reason why it does not plan, or would change the cluster.
    fn fault(&self) -> Option<&Diagnostic> {
        self.review.findings.iter().find(|it| it.is_final())
    }
}
