//! Hosts, groups and their nesting, and from them the order in which variables hide each other.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::limit;
use super::problem::{self, SYNTAX};
use super::store::Id;
use crate::rule::{Diagnostic, Origin};

pub(super) type HostId = u32;
pub(super) type GroupId = usize;

pub(super) const ALL: GroupId = 0;
pub(super) const UNGROUPED: GroupId = 1;

pub(super) struct HostRecord {
    pub name: Arc<str>,
    /// Its line in the inventory file: the first that gives it variables, or else the first that names it.
    pub line: u32,
    /// Mappings of its own variables, weakest first.
    pub variables: Vec<Id>,
    /// The same from its groups. Hosts of the same groups share it.
    pub inherited: Arc<[Id]>,
}

#[derive(Default)]
pub(super) struct GroupRecord {
    pub name: String,
    pub line: u32,
    pub hosts: Vec<HostId>,
    pub children: Vec<GroupId>,
    /// Mappings of variables from the inventory file, weakest first.
    pub variables: Vec<Id>,
    /// The same from `group_vars`.
    pub variable_files: Vec<Id>,
    /// `ansible_group_priority`.
    pub priority: Option<i64>,
}

pub(super) struct Graph {
    file: Arc<str>,
    /// By name. A [`HostId`] is a place in here.
    pub hosts: IndexMap<Arc<str>, HostRecord>,
    /// By exact name: an inventory can make `kube-master` the parent of `kube_control_plane`. A [`GroupId`] is a place in
    /// here.
    pub groups: IndexMap<String, GroupRecord>,
    /// By [`canonical`] name, every group that the name can mean.
    namesakes: HashMap<String, Vec<GroupId>>,
    memberships: usize,
}

/// The spelling that all names of one group share.
pub(super) fn canonical(group: &str) -> String {
    match group.replace('-', "_") {
        name if name == "kube_master" => "kube_control_plane".into(),
        name => name,
    }
}

impl Graph {
    pub(super) fn new(file: Arc<str>) -> Self {
        let (hosts, groups, namesakes) = Default::default();
        let mut graph = Self { file, hosts, groups, namesakes, memberships: 0 };
        graph.group("all", 1);
        graph.group("ungrouped", 1);
        graph
    }

    pub(super) fn origin(&self, line: u32) -> Origin {
        Origin::new(self.file.clone(), line)
    }

    /// The group with exactly that name, which is added if it is new.
    pub(super) fn group(&mut self, name: &str, line: u32) -> GroupId {
        self.groups.get_index_of(name).unwrap_or_else(|| {
            let record = GroupRecord { name: name.into(), line, ..GroupRecord::default() };
            let (id, _) = self.groups.insert_full(name.into(), record);
            self.namesakes.entry(canonical(name)).or_default().push(id);
            id
        })
    }

    pub(super) fn has_group(&self, exact_name: &str) -> bool {
        self.groups.contains_key(exact_name)
    }

    /// Whether a group has that name in any spelling.
    pub(super) fn has_namesake(&self, name: &str) -> bool {
        self.namesakes.contains_key(&canonical(name))
    }

    pub(super) fn find_host(&self, name: &str) -> Option<HostId> {
        self.hosts.get_index_of(name).map(|id| id as HostId)
    }

    /// Puts a host, new or known, in a group, and gives it more variables.
    pub(super) fn place(&mut self, name: &str, group: GroupId, variables: &[Id], line: u32) -> Result<(), Diagnostic> {
        limit::HOST_NAME.check(name.len(), || self.origin(line))?;
        self.memberships += 1;
        limit::MEMBERSHIPS.check(self.memberships, || self.origin(line))?;
        let id = self.find_host(name).unwrap_or_else(|| {
            let name = Arc::<str>::from(name);
            let record = HostRecord { name: name.clone(), line, variables: Vec::new(), inherited: Arc::default() };
            self.hosts.insert_full(name, record).0 as HostId
        });
        let host = &mut self.hosts[id as usize];
        if host.variables.is_empty() && !variables.is_empty() {
            host.line = line;
        }
        host.variables.extend(variables);
        self.groups[group].hosts.push(id);
        limit::HOSTS.check(self.hosts.len(), || self.origin(line))
    }

    /// The hosts of every group that the name can mean: a group's own first, then its children's, level by level.
    pub(super) fn members(&self, name: &str) -> Option<Vec<HostId>> {
        let named = self.namesakes.get(&canonical(name))?;
        if *named.first()? == ALL {
            return Some((0..self.hosts.len() as HostId).collect());
        }
        let groups = reach(named, |group| &self.groups[group].children);
        let hosts = groups.into_iter().flat_map(|group| self.groups[group].hosts.iter().copied());
        Some(hosts.collect::<IndexSet<_>>().into_iter().collect())
    }

    /// Works out what each host inherits, once all groups and their variables are known.
    pub(super) fn finish(&mut self) -> Result<(), Diagnostic> {
        let mut parents = vec![Vec::new(); self.groups.len()];
        for (id, group) in self.groups.values().enumerate() {
            group.children.iter().for_each(|child| parents[*child].push(id));
        }
        let depths = self.depths(&parents)?;
        let mut direct = vec![Vec::new(); self.hosts.len()];
        for (id, group) in self.groups.values().enumerate().skip(UNGROUPED + 1) {
            group.hosts.iter().for_each(|host| direct[*host as usize].push(id));
        }

        self.groups[UNGROUPED].hosts.clear();
        let (mut known, mut memberships) = (HashMap::new(), 0);
        for (id, mut groups) in direct.into_iter().enumerate() {
            if groups.is_empty() {
                self.groups[UNGROUPED].hosts.push(id as HostId);
                groups.push(UNGROUPED);
            }
            groups.push(ALL);
            let (count, inherited): &(usize, Arc<[Id]>) = known.entry(groups).or_insert_with_key(|groups| {
                let groups = reach(groups, |group| &parents[group]);
                (groups.len(), self.precedence(groups, &depths))
            });
            memberships += inherited.len().max(*count);
            limit::MEMBERSHIPS.check(memberships, || self.origin(self.hosts[id].line))?;
            self.hosts[id].inherited = inherited.clone();
        }
        Ok(())
    }

    /// Ansible sorts groups by depth, priority and name, and puts all of `group_vars` above the inventory file.
    fn precedence(&self, mut groups: Vec<GroupId>, depths: &[usize]) -> Arc<[Id]> {
        groups.sort_by_key(|id| (depths[*id], self.groups[*id].priority.unwrap_or(1), &self.groups[*id].name));
        let groups = groups.iter().map(|id| &self.groups[*id]);
        let in_file = groups.clone().flat_map(|group| &group.variables);
        in_file.chain(groups.flat_map(|group| &group.variable_files)).copied().collect()
    }

    /// Each group's longest distance from `all`.
    fn depths(&self, parents: &[Vec<GroupId>]) -> Result<Vec<usize>, Diagnostic> {
        let mut depths: Vec<_> = (0..parents.len()).map(|id| usize::from(id != ALL)).collect();
        let mut waiting: Vec<_> = parents.iter().map(Vec::len).collect();
        let mut ready: Vec<_> = (0..parents.len()).filter(|id| waiting[*id] == 0).collect();
        while let Some(id) = ready.pop() {
            limit::NESTING.check(depths[id], || self.origin(self.groups[id].line))?;
            for &child in &self.groups[id].children {
                depths[child] = depths[child].max(depths[id] + 1);
                waiting[child] -= 1;
                if waiting[child] == 0 {
                    ready.push(child);
                }
            }
        }
        let Some(mut id) = waiting.iter().position(|count| *count > 0) else { return Ok(depths) };
        // That group may only hang below the loop. Going up through the groups that still wait leads into it.
        let mut seen = HashSet::new();
        while seen.insert(id) {
            id = parents[id].iter().copied().find(|parent| waiting[*parent] > 0).unwrap_or(id);
        }
        let GroupRecord { name, line, .. } = &self.groups[id];
        Err(problem::at(self.origin(*line), &SYNTAX, format_args!("the group `{name}` contains itself")))
    }
}

/// These groups and all that `next` leads to, breadth first, each once.
fn reach<'a>(start: &[GroupId], next: impl Fn(GroupId) -> &'a Vec<GroupId>) -> Vec<GroupId> {
    let mut found: IndexSet<_> = start.iter().copied().collect();
    let mut at = 0;
    while let Some(&group) = found.get_index(at) {
        found.extend(next(group).iter().copied());
        at += 1;
    }
    found.into_iter().collect()
}
