//! The kind KubeControllersConfiguration.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::info::Impact::{AtOnce, PicksHosts};
use super::info::{FieldInfo, KindInfo};
use super::kind::Kind;
use super::values::{LogSeverity, Period, Switch};
use crate::calico::release::{Feature, since};
use crate::value::{Cidr, Selector};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ControllersSpec {
    #[serde(default)]
    pub controllers: Controllers,
    pub log_severity_screen: Option<LogSeverity>,
    pub health_checks: Option<Switch>,
    pub etcd_v3_compaction_period: Option<Period>,
    pub prometheus_metrics_port: Option<u16>,
    pub debug_profile_port: Option<u16>,
}

impl Kind for ControllersSpec {
    const NAME: &str = "KubeControllersConfiguration";
    const INFO: KindInfo = KindInfo {
        fields: &[
            FieldInfo::new("/spec/controllers", "null", &[AtOnce]),
            FieldInfo::new("/spec/controllers/node/hostEndpoint", "null", &[PicksHosts]),
            FieldInfo::new("/spec/debugProfilePort", "null", &[AtOnce]),
            FieldInfo::new("/spec/etcdV3CompactionPeriod", r#""10m""#, &[AtOnce]),
            FieldInfo::new("/spec/healthChecks", r#""Enabled""#, &[AtOnce]),
            FieldInfo::new("/spec/logSeverityScreen", r#""Info""#, &[AtOnce]),
            FieldInfo::new("/spec/prometheusMetricsPort", "9094", &[AtOnce]),
        ],
        inner_defaults: &[
            ("/reconcilerPeriod", r#""5m""#),
            ("/syncLabels", r#""Enabled""#),
            ("/leakGracePeriod", r#""15m""#),
            ("/autoCreate", r#""Disabled""#),
            ("/createDefaultHostEndpoint", r#""Enabled""#),
            ("/assignIPs", r#""AllServices""#),
            ("/policyNameMigrator", r#""Enabled""#),
            ("/policyMigration/enabled", r#""Enabled""#),
        ],
        ..KindInfo::settings(Self::NAME)
    };
    const RELEASES: Feature = Feature::CONTROLLER_SETTINGS;
    const LATER_FIELDS: &[(&str, Feature)] = &[
        ("controllers.loadBalancer", Feature::LOAD_BALANCER_CONTROLLER),
        ("controllers.node.hostEndpoint.createDefaultHostEndpoint", since(3, 30, 0)),
        ("controllers.node.hostEndpoint.templates", since(3, 30, 0)),
        ("controllers.node.hostEndpoint.templates.interfacePattern", since(3, 31, 0)),
        ("controllers.node.hostEndpoint.templates.annotations", since(3, 33, 0)),
        ("controllers.policyMigration", Feature::POLICY_MIGRATION_KEY),
        ("controllers.migration", Feature::MIGRATION_KEY),
    ];
}

/// The settings of each controller. Where `ENABLED_CONTROLLERS` is unset, one that is `None` does not run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Controllers {
    pub node: Option<NodeController>,
    pub policy: Option<Reconciler>,
    pub workload_endpoint: Option<Reconciler>,
    pub service_account: Option<Reconciler>,
    pub namespace: Option<Reconciler>,
    pub load_balancer: Option<LoadBalancerController>,
    /// The switch of the policy renamer in Calico 3.32.
    pub policy_migration: Option<PolicyMigration>,
    /// The same switch from Calico 3.33.
    pub migration: Option<Migration>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Reconciler {
    pub reconciler_period: Option<Period>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct NodeController {
    pub reconciler_period: Option<Period>,
    pub sync_labels: Option<Switch>,
    pub host_endpoint: Option<HostEndpoints>,
    pub leak_grace_period: Option<Period>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct HostEndpoints {
    pub auto_create: Option<Switch>,
    pub create_default_host_endpoint: Option<Switch>,
    pub templates: Option<Vec<HostEndpointTemplate>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct HostEndpointTemplate {
    pub generate_name: Option<String>,
    pub node_selector: Option<Selector>,
    #[serde(rename = "interfaceCIDRs")]
    pub interface_cidrs: Option<Vec<Cidr>>,
    pub interface_pattern: Option<String>,
    pub labels: Option<BTreeMap<String, String>>,
    pub annotations: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct LoadBalancerController {
    #[serde(rename = "assignIPs")]
    pub assign_ips: Option<Assignment>,
}

/// The services that get an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Assignment {
    AllServices,
    RequestedServicesOnly,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct PolicyMigration {
    pub enabled: Option<Switch>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Migration {
    pub policy_name_migrator: Option<Switch>,
}
