//! A baseline as a tree's index and an export's list of files store it.

use std::collections::BTreeSet;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::guarded::Guarded;
use crate::calico::summary::Summary;
use crate::model::Plan;
use crate::value::Name;

/// Part of the format of an export's list of files, so fields are only ever added.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Outline {
    pub cluster: Summary,
    /// `None` if it is not known.
    pub guarded: Option<Guarded>,
    /// The roles that have hosts.
    pub roles: BTreeSet<String>,
    /// By name.
    pub hosts: Vec<StoredHost>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredHost {
    pub name: Name,
    /// Only where it is not the name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inventory_name: Option<Box<str>>,
    pub addresses: Box<[IpAddr]>,
}

impl Outline {
    pub(crate) fn of_plan(plan: &Plan) -> Self {
        let hosts = plan.hosts().map(|host| StoredHost {
            name: host.name().clone(),
            inventory_name: Some(host.inventory_name()).filter(|name| *name != host.name().as_str()).map(Box::from),
            addresses: host.addresses().collect(),
        });
        let roles = plan.cluster().one_of_each_role_set().flat_map(|at| plan.cluster().role_names(at));
        Self {
            cluster: Summary::of(plan),
            guarded: Some(Guarded::of(plan)),
            roles: roles.map(str::to_owned).collect(),
            hosts: hosts.collect(),
        }
    }
}
