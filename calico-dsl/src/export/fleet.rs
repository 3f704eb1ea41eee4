//! Groups the hosts that take the same steps.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::Arc;

use super::applying::Applying;
use super::credentials::{self, Credentials};
use super::host::{self, HostSteps};
use super::look::{self, Identity};
use super::stages::{self, Stage};
use super::step::{Action, Content, HostStep, Upload, digest};
use super::{Engine, ExportFile, first_boot};
use crate::calico::policy::clients::ClosedPorts;
use crate::calico::rollout::{ClusterRequirements, HostRequirements};
use crate::model::{Addons, Host, Plan, Profile, RenderedHost};
use crate::rule::{Diagnostic, Error, rules};
use crate::value::Mode;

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
    /// Unique, and fit to be a file's name and part of a Salt state's.
    pub name: String,
    pub hosts: Vec<&'a Host>,
    pub profile: Arc<Profile>,
    pub requirements: HostRequirements,
    pub steps: HostSteps,
}

/// All hosts of a plan, in groups. The host that applies the manifests is the first group.
pub(super) struct Fleet<'a> {
    pub plan: &'a Plan,
    pub cluster: ClusterRequirements,
    pub applying: Option<Applying<'a>>,
    pub groups: Vec<Group<'a>>,
    /// For each of the plan's hosts, its group.
    group_of: Vec<usize>,
    identity: Identity,
    closed: ClosedPorts,
}

impl<'a> Fleet<'a> {
    pub fn new(
        plan: &'a Plan,
        engine: Engine,
        acknowledged: &[String],
        findings: &mut Vec<Diagnostic>,
    ) -> Result<Self, Error> {
        let moved =
            |profile: &Profile| first_boot::with_writable_calicoctl(profile).filter(|_| engine == Engine::Ignition);
        let mut applying = Applying::find(plan, acknowledged, findings)?;
        if let Some(Applying { at, calicoctl: Some(ctl), .. }) = &mut applying
            && moved(&plan.render_host(*at)?.profile).is_some()
        {
            ctl.program = first_boot::WRITABLE_CALICOCTL;
        }
        let applier = applying.as_ref().map(|applying| applying.at);
        let courier = applying.as_ref().filter(|_| engine == Engine::Ansible);
        let lifetime = applying.as_ref().map_or(Addons::TOKEN_LIFETIME, |applying| applying.addons.token_lifetime);

        let all_duties = HostRequirements::per_host(plan.cluster());
        let (mut groups, mut group_of) = (Vec::<Group<'_>>::new(), vec![0; plan.hosts().len()]);
        let mut places = HashMap::<(Arc<Profile>, &HostRequirements, bool), usize>::new();
        let mut namesakes = HashMap::<String, usize>::new();
        let mut by_hand = Vec::new();
        for at in applier.into_iter().chain((0..group_of.len()).filter(|at| Some(*at) != applier)) {
            let (rendered, requirements, is_applier) = (plan.render_host(at)?, &all_duties[at], Some(at) == applier);
            group_of[at] = *places.entry((rendered.profile.clone(), requirements, is_applier)).or_insert(groups.len());
            if group_of[at] == groups.len() {
                let stem = stem(&rendered.profile) + if is_applier { "-applier" } else { "" };
                let name = match namesakes.entry(stem.clone()).and_modify(|count| *count += 1).or_insert(1) {
                    1 => stem,
                    count => format!("{stem}-{count}"),
                };
                let profile = moved(&rendered.profile).map_or_else(|| rendered.profile.clone(), Arc::new);
                let own = applying.as_ref().filter(|_| is_applier);
                let steps =
                    host::steps(&profile, requirements, Credentials::of(requirements, lifetime, courier)?, own)?;
                groups.push(Group { name, hosts: Vec::new(), profile, requirements: requirements.clone(), steps });
            }
            groups[group_of[at]].hosts.push(rendered.host());
            by_hand.extend((requirements.is_outside && !requirements.credentials.is_empty()).then(|| rendered.host()));
        }
        if let ([first, others @ ..], None) = (by_hand.as_slice(), courier) {
            let mut finding = first.locate(Diagnostic::new(&credentials::BY_HAND, ""));
            finding.add_hosts(others.len());
            findings.push(finding);
        }
        let identity = if courier.is_some() { Identity::Delivered } else { Identity::Own };
        let (cluster, closed) = (ClusterRequirements::of(plan.cluster()), ClosedPorts::of_plan(plan));
        Ok(Self { plan, cluster, applying, groups, group_of, identity, closed })
    }

    /// The group of the host at that place in the plan.
    pub fn group(&self, at: usize) -> &Group<'a> {
        &self.groups[self.group_of[at]]
    }

    /// How the manifests are applied, if the host at that place is the one that does it.
    pub fn applying_at(&self, at: usize) -> Option<&Applying<'a>> {
        self.applying.as_ref().filter(|applying| applying.at == at)
    }

    /// A file's text for the host at that place.
    pub fn text(&self, upload: &Upload, at: usize, host: &RenderedHost<'_>) -> Result<String, Error> {
        Ok(match &upload.content {
            Content::Fixed(text) => text.to_string(),
            Content::Shared(text) => (*text).to_owned(),
            Content::Record(text) => text.clone(),
            Content::Planned(file) => host.contents[*file].to_string(),
            Content::Look => look::script(
                host.host(),
                &host.profile,
                &self.group(at).requirements,
                self.closed.of_host(at),
                self.identity,
                self.applying_at(at),
            )?,
            Content::Stamp { names, files } => {
                digest(names.iter().map(String::as_str).chain(files.iter().map(|at| host.contents[*at].as_ref())))
            }
        })
    }

    /// The files that Salt or Ansible sends or runs: shared scripts below `scripts`, and a folder for each host below `hosts`.
    pub fn uploads<'s>(
        &'s self,
        stages: &'s [Stage<'_>],
        scripts: &str,
        hosts: &'s str,
    ) -> impl Iterator<Item = Result<ExportFile, Error>> + use<'s, 'a> {
        // The manual has people run this one by hand.
        let mut shared = BTreeMap::from([("credentials.sh", credentials::SCRIPT)]);
        for upload in stages.iter().flat_map(|stage| &stage.steps).flat_map(uploads_of) {
            if let (Some(name), Content::Shared(text)) = (upload.shared_name(), &upload.content) {
                shared.insert(name, text);
            }
        }
        let file = |(name, text): (_, &str)| Ok((format!("{scripts}/{name}"), text.to_owned(), Mode::READABLE));
        let shared: Vec<_> = shared.into_iter().map(file).collect();

        let of_group = |group| {
            let steps = stages::alone(self, stages, group);
            let own = steps.iter().flat_map(uploads_of).filter(|upload| upload.shared_name().is_none());
            own.map(|upload| (upload.source(), upload.clone())).collect::<BTreeMap<_, _>>()
        };
        let of_groups: Vec<_> = (0..self.groups.len()).map(of_group).collect();
        let of_host = move |at: usize| {
            let rendered = match self.plan.render_host(at) {
                Ok(rendered) => rendered,
                Err(error) => return vec![Err(error)],
            };
            let file = |(source, upload): (&String, &Upload)| {
                let path = format!("{hosts}/{}/{source}", rendered.host().inventory_name());
                Ok((path, self.text(upload, at, &rendered)?, upload.export_mode()))
            };
            of_groups[self.group_of[at]].iter().map(file).collect::<Vec<_>>()
        };
        shared.into_iter().chain((0..self.group_of.len()).flat_map(of_host))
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

fn uploads_of(step: &HostStep) -> Vec<&Upload> {
    match &step.action {
        Action::Write(upload) => vec![upload],
        Action::Script(script) => [&script.source].into_iter().chain(&script.input).collect(),
        _ => Vec::new(),
    }
}

/// The names of the roles, without a `-`, which is kept for suffixes.
fn stem(profile: &Profile) -> String {
    let words = profile.roles.iter().flat_map(|role| role.split(|c: char| !c.is_ascii_alphanumeric()));
    let stem = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").to_ascii_lowercase();
    if stem.is_empty() { "role".to_owned() } else { stem }
}
