//! Writes a crate whose program describes a dumped cluster.
//!
//! The program is planned three times. The first plan has the parts alone, and shows what our defaults are. The second has
//! every setting that has a setter, and what it still lacks becomes patches and raw objects. The third is the one that
//! is written, and is held against the dump.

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

pub(crate) use basis::Versions;
pub(crate) use folder::check_is_free;
pub(crate) use review::Review;

use self::basis::Basis;
use self::sketch::Sketch;
use crate::calico::kinds::Resource;
use crate::calico::kinds::installation::InstallationSpec;
use crate::change::outcome::{Outcome, outcomes};
use crate::inventory::Inventory;
use crate::live::Live;
use crate::rule::{Diagnostic, Error, Rule, Severity};
use crate::state::State;
use crate::state::found::Found;
use crate::state::running::Running;

pub(crate) const RULES: &[&[&Rule]] = &[problem::RULES];

const INVENTORY: &str = "inventory.yaml";

/// What an import has written.
pub(crate) struct Imported {
    pub calico: crate::value::Version,
    pub hosts: usize,
    /// Their paths in the folder.
    pub files: Vec<String>,
    pub review: Review,
}

/// Without an `inventory` of the user's own, the crate gets one of the dump's Nodes.
pub(crate) fn run(live: &Live, inventory: Option<&Path>, versions: Versions, folder: &Path) -> Result<Imported, Error> {
    let (live, withheld) = credentials::removed(live.state());
    let live = &live;
    let running = Running::of(live);
    if let Some(sign) = running.operator().filter(|_| running.installation.is_none()) {
        let detail = match Resource::<InstallationSpec>::read(sign) {
            Some(Err(error)) => error.to_string(),
            _ => format!("the dump has the {} `{}`, and no Installation `default`", sign.kind(), sign.name()),
        };
        return Err(live.locate(sign, Diagnostic::new(&problem::OPERATOR, detail)).into());
    }
    let basis = Basis::of(&running, versions)?;
    let (found, mut findings, mut files) = (Found::of(running, basis.calico), Vec::new(), Vec::new());
    let (hosts, way) = match inventory {
        Some(file) => (Inventory::load(file)?, folder::way_to(folder, file)?),
        None => {
            files.push((INVENTORY.to_owned(), hosts::inventory(&found, &mut findings)?));
            (Inventory::from_text(&folder.join(INVENTORY).to_string_lossy(), &files[0].1)?, INVENTORY.to_owned())
        }
    };
    let describe = |base: &[Outcome<'_>]| {
        let mut sketch = Sketch::new(&basis);
        parts::add(&mut sketch, &found, base)?;
        hosts::add_roles(&mut sketch, &found, &hosts).map(|()| sketch)
    };
    let mut sketch = describe(&outcomes(live, &State::of_plan(&describe(&[])?.draft())))?;
    let typed = State::of_plan(&sketch.draft());
    files.extend(unmodelled::add(&mut sketch, &found, &outcomes(live, &typed))?);
    // The roles come last in a cluster's struct.
    sketch.fields.sort_by_key(|field| field.of_type.to_string().starts_with("Nodes"));

    let draft = sketch.draft();
    let refusals = draft.warnings().iter().filter(|it| it.rule().severity() == Severity::Refusal);
    let waived: BTreeMap<_, _> = refusals.map(|it| (it.code(), it.message())).collect();
    findings
        .extend(waived.iter().map(|(code, message)| Diagnostic::new(&problem::WAIVED, format!("`{code}`; {message}"))));
    sketch.waived = Vec::from_iter(waived.into_keys()).leak();

    let plan = sketch.draft();
    let planned = State::of_plan(&plan);
    findings.extend(withheld.into_iter().filter(|(object, _)| planned.entry(object.id()).is_some()).map(|(_, it)| it));
    let mut review = review::of(&found, &plan);
    review.findings.splice(..0, findings.into_iter().chain(sketch.assumptions.iter().cloned()));
    files.splice(..0, source::files(&sketch, &folder::package(folder)?, &way)?);
    folder::write(folder, &files)?;
    let files = files.into_iter().map(|(path, _)| path).collect();
    Ok(Imported { calico: found.calico, hosts: plan.hosts().len(), files, review })
}
