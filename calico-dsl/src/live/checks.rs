//! What a plan can be asked about a dump.

use super::Live;
use crate::calico::policy::Reachability;
use crate::change::against_live;
use crate::model::Plan;
use crate::rule::{Diagnostic, Error};
use crate::tree::Tree;

impl Plan {
    /// Judges the plan against a running cluster, and returns the warnings that only the dump shows. For the changes and
    /// the migrations, give the dump to [`Tree::with_live`](crate::output::Tree::with_live). Both need the feature `live`.
    ///
    /// # Errors
    ///
    /// Fails if rolling the plan out on that cluster cannot work.
    pub fn check_against(&self, live: &Live) -> Result<Vec<Diagnostic>, Error> {
        Error::check(against_live::findings(self, live.state()))
    }

    /// What policy will let through in a running cluster once the plan has been rolled out. The dump's pods, namespaces
    /// and nodes count, and so do its policies, unless the plan replaces or removes them. It needs the feature `live`.
    ///
    /// # Errors
    ///
    /// Fails for a cluster without Calico, or with one before 3.24.
    pub fn reachability_in(&self, live: &Live) -> Result<Reachability<'_>, Error> {
        Reachability::new(self, live.objects())
    }

    /// The migrations that a roll-out to that cluster needs.
    #[cfg(feature = "cli")]
    pub(crate) fn migrations_on(&self, live: &crate::state::State) -> Vec<Diagnostic> {
        let migrations = crate::change::baselines::Baselines::of(self, None, Some(live)).migrations();
        migrations.iter().map(|migration| migration.diagnostic()).collect()
    }
}

impl Tree {
    /// Has the migration guards and [`diff`](Self::diff) compare with this running cluster too. For the changes, the
    /// folder's earlier tree then counts only for hosts' files and for what the dump does not tell.
    /// It needs the feature `live`.
    #[must_use]
    pub fn with_live(self, live: Live) -> Self {
        self.with_dump(live.state().clone())
    }
}
