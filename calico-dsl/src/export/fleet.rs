//! Groups the hosts that take the same steps.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::Arc;

use super::applying::Applying;
use super::credentials::{self, Credentials};
use super::host::{self, HostSteps};
use super::look::{self, Identity};
use super::step::{Content, Upload, digest};
use super::{Engine, first_boot};
use crate::calico::policy::clients::ClosedPorts;
use crate::calico::rollout::{ClusterRequirements, HostRequirements};
use crate::model::{Addons, Host, Plan, Profile, RenderedHost};
use crate::rule::{Diagnostic, Error, rules};

rules! {
    UNTARGETABLE = error(
        "export-host-name",
        "Salt and Ansible cannot single out this host by its inventory name",
        "give the host an inventory name that no other has, of letters, digits and `._-`, with \
         `Host::with_inventory_name`",
        "Salt's list matcher splits at commas, and Ansible reads `,:!&*~` in a name as a pattern",
    );
}

/// Hosts with one list of steps.
pub(super) struct Group<'a> {
    pub hosts: Vec<&'a Host>,
    pub profile: Arc<Profile>,
    pub requirements: HostRequirements,
    pub credentials: Option<Credentials>,
    pub steps: HostSteps,
}

/// All hosts of a plan, in groups. Those that can apply the manifests come first.
pub(super) struct Fleet<'a> {
    pub plan: &'a Plan,
    pub cluster: ClusterRequirements,
    /// The hosts that can apply the manifests, by their place in the plan.
    pub appliers: BTreeMap<usize, Applying<'a>>,
    pub groups: Vec<Group<'a>>,
    /// For each of the plan's hosts, its group.
    group_of: Vec<usize>,
    identity: Identity,
    closed: ClosedPorts,
}

impl<'a> Fleet<'a> {
    pub fn new(plan: &'a Plan, engine: Engine, findings: &mut Vec<Diagnostic>) -> Result<Self, Error> {
        let moved =
            |profile: &Profile| first_boot::with_writable_calicoctl(profile).filter(|_| engine == Engine::Ignition);
        let mut appliers: BTreeMap<_, _> = Applying::all(plan, findings)?.into_iter().map(|it| (it.at, it)).collect();
        for (at, applying) in &mut appliers {
            if let Some(ctl) = &mut applying.calicoctl
                && moved(&plan.render_host(*at)?.profile).is_some()
            {
                ctl.program = first_boot::WRITABLE_CALICOCTL;
            }
        }
        let first = appliers.values().next();
        let has_courier = first.is_some() && engine == Engine::Ansible;
        let lifetime = first.map_or(Addons::TOKEN_LIFETIME, |applying| applying.addons.token_lifetime);

        let requirements = HostRequirements::per_host(plan.cluster());
        let (mut groups, mut group_of) = (Vec::<Group<'_>>::new(), vec![0; plan.hosts().len()]);
        let mut places = HashMap::<(Arc<Profile>, &HostRequirements, bool), usize>::new();
        let mut by_hand = Vec::new();
        for at in appliers.keys().copied().chain((0..group_of.len()).filter(|at| !appliers.contains_key(at))) {
            let (rendered, requirements, own) = (plan.render_host(at)?, &requirements[at], appliers.get(&at));
            group_of[at] =
                *places.entry((rendered.profile.clone(), requirements, own.is_some())).or_insert(groups.len());
            if group_of[at] == groups.len() {
                let profile = moved(&rendered.profile).map_or_else(|| rendered.profile.clone(), Arc::new);
                let credentials = Credentials::of(requirements, lifetime);
                let steps = host::steps(&profile, requirements, credentials.clone(), own)?;
                groups.push(Group {
                    hosts: Vec::new(),
                    profile,
                    requirements: requirements.clone(),
                    credentials,
                    steps,
                });
            }
            groups[group_of[at]].hosts.push(rendered.host());
            by_hand.extend((requirements.is_outside && !requirements.credentials.is_empty()).then(|| rendered.host()));
        }
        if let ([first, others @ ..], false) = (by_hand.as_slice(), has_courier) {
            let mut finding = first.locate(Diagnostic::new(&credentials::BY_HAND, ""));
            finding.add_hosts(others.len());
            findings.push(finding);
        }
        let identity = if has_courier { Identity::Delivered } else { Identity::Own };
        let (cluster, closed) = (ClusterRequirements::of(plan.cluster()), ClosedPorts::of_plan(plan));
        Ok(Self { plan, cluster, appliers, groups, group_of, identity, closed })
    }

    /// The group of the host at that place in the plan.
    pub fn group(&self, at: usize) -> &Group<'a> {
        &self.groups[self.group_of[at]]
    }

    /// The host that applies the manifests if it is up.
    pub fn first_applier(&self) -> Option<&Applying<'a>> {
        self.appliers.values().next()
    }

    /// The calls of the first look at the host at that place.
    pub fn look(&self, at: usize, host: &RenderedHost<'_>) -> Result<String, Error> {
        look::of_host(host.host(), &host.profile, &self.group(at).requirements, self.closed.of_host(at), self.identity)
    }

    /// A file's text for the host at that place.
    pub fn text(&self, upload: &Upload, at: usize, host: &RenderedHost<'_>) -> Result<String, Error> {
        Ok(match &upload.content {
            Content::Fixed(text) => text.to_string(),
            Content::Shared(text) => (*text).to_owned(),
            Content::Record(text) => text.clone(),
            Content::Planned(file) => host.contents[*file].to_string(),
            Content::Look => {
                let applying = self.first_applier().filter(|applying| applying.at == at);
                let more = applying.map(|it| look::of_applier(it, &host.profile)).transpose()?.unwrap_or_default();
                format!("{}\n{}{more}exit $status\n", look::SCRIPT, self.look(at, host)?)
            }
            Content::Stamp { names, files } => {
                digest(names.iter().map(String::as_str).chain(files.iter().map(|at| host.contents[*at].as_ref())))
            }
        })
    }

    /// An inventory name is a target, a folder and part of a URL, and must mean only itself in each.
    pub fn check_inventory_names(&self, findings: &mut Vec<Diagnostic>) {
        let mut owners = HashMap::new();
        for host in self.plan.hosts() {
            let name = host.inventory_name();
            let is_word = name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
            let detail = match owners.insert(name, host.name()) {
                Some(other) => format!("`{name}` also stands for `{other}`"),
                None if !is_word && name.parse::<IpAddr>().is_err() => format!("`{}`", name.escape_debug()),
                None => continue,
            };
            findings.push(host.locate(Diagnostic::new(&UNTARGETABLE, detail)));
        }
    }
}
