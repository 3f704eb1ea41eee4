//! The kinds that policy selects: HostEndpoint, GlobalNetworkSet and NetworkSet.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::info::{KindInfo, PolicyGroup, Rank};
use super::kind::Kind;
use super::policy_rule::Protocol;
use super::values::LinkAddress;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct HostEndpointSpec {
    pub node: Option<String>,
    pub interface_name: Option<String>,
    #[serde(rename = "expectedIPs")]
    pub expected_ips: Option<Vec<IpAddr>>,
    pub profiles: Option<Vec<String>>,
    pub ports: Option<Vec<EndpointPort>>,
}

impl Kind for HostEndpointSpec {
    const NAME: &str = "HostEndpoint";
    const INFO: KindInfo =
        KindInfo { rank: Rank::Last, policy_group: Some(PolicyGroup::Hosts), ..KindInfo::calico(Self::NAME) };
}

impl HostEndpointSpec {
    /// The profile that Calico provides, and that allows all traffic.
    pub(crate) const ALLOW: &str = "projectcalico-default-allow";

    pub(crate) fn interface(&self) -> Option<&str> {
        self.interface_name.as_deref().filter(|name| !name.is_empty())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EndpointPort {
    pub name: String,
    pub protocol: Protocol,
    pub port: u16,
}

/// A GlobalNetworkSet, or with `false` a NetworkSet. Its ranges may have host bits, and need no length.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SetSpec<const IS_GLOBAL: bool = true> {
    pub nets: Option<Vec<LinkAddress>>,
}

impl<const IS_GLOBAL: bool> Kind for SetSpec<IS_GLOBAL> {
    const NAME: &str = if IS_GLOBAL { "GlobalNetworkSet" } else { "NetworkSet" };
    const INFO: KindInfo = KindInfo { is_namespaced: !IS_GLOBAL, ..KindInfo::named_by_policy(Self::NAME) };
}
