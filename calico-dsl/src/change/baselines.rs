//! The baselines that a plan is held against: a dump's, the one in the cluster's record, and an earlier folder's.

use serde_json::Value;

use super::migration::{Migration, migrations};
use super::outcome::{Outcome, outcomes};
use crate::calico::felix::FelixSpec;
use crate::calico::kinds::Kind;
use crate::calico::kinds::bgp::{BgpConfigurationSpec, BgpPeerSpec};
use crate::format::kubernetes::{CALICO, ObjectId};
use crate::model::Plan;
use crate::state::defaults::without_defaults;
use crate::state::keyed::json;
use crate::state::record::Record;
use crate::state::running::{Running, main_container};
use crate::state::stamp::STATED;
use crate::state::{Baseline, Installer, State};

/// Each of them counts, since a dump and a folder can both be out of date.
pub(crate) struct Baselines {
    planned: Baseline,
    /// A dumped cluster's, before and after the roll-out.
    observed: Option<[Baseline; 2]>,
    recorded: Option<Baseline>,
    earlier: Option<Baseline>,
}

impl Baselines {
    /// `dump` comes with the plan's outcomes in it.
    pub(crate) fn new(plan: &Plan, mut earlier: Option<Baseline>, dump: Option<(&State, &[Outcome<'_>])>) -> Self {
        let planned = Baseline::of_plan(plan);
        let Some((live, outcomes)) = dump else { return Self { planned, observed: None, recorded: None, earlier } };
        earlier.iter_mut().for_each(|earlier| earlier.untie_stopped_hosts(live));
        let (running, record) = (Running::under(plan, live), Record::of(live));
        let mut sides = [Baseline::observe(&running, &record, earlier.as_ref(), &planned), planned.clone()];
        add_shared_settings(&mut sides, &running, outcomes);
        Self { planned, observed: Some(sides), recorded: record.baseline, earlier }
    }

    pub(crate) fn of(plan: &Plan, earlier: Option<Baseline>, dump: Option<&State>) -> Self {
        let Some(live) = dump else { return Self::new(plan, earlier, None) };
        Self::new(plan, earlier, Some((live, &outcomes(live, &State::of_plan(plan)))))
    }

    /// The old baseline that is nearest to the cluster, and its new one.
    pub(crate) fn nearest(&self) -> Option<[&Baseline; 2]> {
        self.pairs().next()
    }

    pub(crate) fn of_folder(&self) -> Option<[&Baseline; 2]> {
        self.earlier.as_ref().map(|earlier| [earlier, &self.planned])
    }

    fn pairs(&self) -> impl Iterator<Item = [&Baseline; 2]> {
        let recorded = self.recorded.as_ref().map(|recorded| [recorded, &self.planned]);
        [self.observed.as_ref().map(<[_; 2]>::each_ref), recorded, self.of_folder()].into_iter().flatten()
    }

    pub(crate) fn migrations(&self) -> Vec<Migration> {
        migrations(self.pairs())
    }
}

/// Others write these objects too, so what the plan leaves unstated in them stays.
fn add_shared_settings(sides: &mut [Baseline; 2], running: &Running<'_>, outcomes: &[Outcome<'_>]) {
    let live = running.live;
    let fields = |id: ObjectId<'_>| -> [Value; 2] {
        match outcomes.iter().find(|it| it.object.id() == id) {
            Some(outcome) => [outcome.old.clone(), outcome.new.clone()],
            None => {
                let fields = live.entry(id).map(|it| without_defaults(running.around.keyed(json(&it.object))));
                [fields.clone(), fields].map(Option::unwrap_or_default)
            }
        }
    };
    if live.mentions(CALICO, BgpConfigurationSpec::NAME) || live.mentions(CALICO, BgpPeerSpec::NAME) {
        for (side, fields) in
            sides.iter_mut().zip(fields(ObjectId::new(CALICO, BgpConfigurationSpec::NAME, "", "default")))
        {
            side.set_bgp(&fields["spec"]);
        }
    }
    let others = live.of_kind(CALICO, BgpPeerSpec::NAME).filter(|peer| peer.annotation(STATED).is_none());
    sides[1].routers.extend(others.filter_map(|peer| peer.data().get("/spec/peerIP")));

    // Felix's settings come from two places, and a dump that lacks one does not tell them.
    let knows_variables = running.node.is_some() || sides[0].installer != Some(Installer::DaemonSet);
    if knows_variables && live.mentions(CALICO, FelixSpec::NAME) {
        // Another tool's variables are held against what the plan expects of them.
        let nodes = fields(ObjectId::new("apps", "DaemonSet", "kube-system", "calico-node"));
        let nodes = if sides[1].keeper.is_some() { Default::default() } else { nodes };
        let resources = fields(ObjectId::new(CALICO, FelixSpec::NAME, "", "default"));
        for ((side, node), resource) in sides.iter_mut().zip(nodes).zip(resources) {
            side.set_felix(&main_container(&node, "calico-node")["env"], &resource["spec"]);
        }
    }
}
