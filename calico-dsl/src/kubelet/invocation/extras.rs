//! Adds the flags and fields that have no setter to what the kubelet is told.

use serde_json::Value;

use super::{Invocation, flag_text};
use crate::format::SETTING_CLASH;
use crate::kubelet::options::{self, REFUSED, Table};
use crate::model::HostContext;
use crate::rule::Diagnostic;

/// The flags that a typed value stands for, each with where that value is stated.
const MODELLED: [(&str, &str); 27] = [
    ("bootstrap-kubeconfig", "`with_bootstrap_kubeconfig`"),
    ("cgroup-driver", "`with_cgroup_driver`"),
    ("client-ca-file", "`with_client_ca`"),
    ("cloud-provider", "`with_cloud_provider`"),
    ("cluster-dns", "the cluster's `ClusterDns`"),
    ("cluster-domain", "the cluster's `ClusterDns`"),
    ("cni-bin-dir", "the role's `Cni` or `with_network_plugin`"),
    ("cni-conf-dir", "the role's `Cni` or `with_network_plugin`"),
    ("config", "`with_config_directory`"),
    ("container-runtime", "the role's runtime"),
    ("container-runtime-endpoint", "the role's runtime"),
    ("experimental-bootstrap-kubeconfig", "`with_bootstrap_kubeconfig`"),
    ("feature-gates", "`with_feature_gate`"),
    ("hostname-override", "the `Host`"),
    ("kube-reserved", "`with_kube_reserved`"),
    ("kubeconfig", "`with_kubeconfig`"),
    ("max-pods", "`with_max_pods`"),
    ("network-plugin", "the role's `Cni` or `with_network_plugin`"),
    ("node-ip", "the `Host`"),
    ("node-labels", "`with_label`"),
    ("pod-infra-container-image", "`with_pause_image`"),
    ("register-with-taints", "`with_taint`"),
    ("system-reserved", "`with_system_reserved`"),
    ("tls-cert-file", "`with_serving_certificate`"),
    ("tls-private-key-file", "`with_serving_certificate`"),
    ("v", "`with_verbosity`"),
    ("volume-plugin-dir", "`with_flexvolume_directory`"),
];

impl Invocation<'_> {
    /// Adds the settings that have no setter. They replace defaults, but never a typed value or each other.
    pub(super) fn extras(&mut self, context: &mut HostContext<'_>) {
        let mut extras = Vec::new();
        for (table, name, value) in &self.settings.extras {
            if let Some(value) = context.accept(value.clone().and_then(|data| data.json())) {
                flatten(*table, name.clone(), value, &mut extras);
            }
        }
        let mut given: Vec<&str> = Vec::new();
        for (table, name, value) in &extras {
            let meaning = if *table == Table::Flags { options::field_of(name).unwrap_or(name) } else { name };
            let finding = self.fault(*table, name, value, meaning, &given);
            finding.iter().for_each(|finding| context.report(finding.rule(), finding.detail()));
            given.push(meaning);
            match table {
                _ if finding.is_some_and(|finding| finding.is_final()) => {}
                Table::Fields => drop(self.fields.insert(name.clone(), value.clone())),
                Table::Flags => {
                    self.fields.remove(meaning);
                    self.flags.insert(name.clone(), flag_text(value));
                }
            }
        }
    }

    fn fault(&self, table: Table, name: &str, value: &Value, meaning: &str, given: &[&str]) -> Option<Diagnostic> {
        let shown = table.show(name);
        if table == Table::Fields && !self.is_current() {
            return Some(Diagnostic::new(&REFUSED, format_args!("{shown}; up to 1.12 use `with_flag`")));
        }
        let finding = table.check(name, value, self.version);
        let owner = MODELLED.iter().find(|(flag, _)| options::field_of(flag).unwrap_or(flag) == meaning);
        match owner {
            _ if finding.as_ref().is_some_and(|finding| *finding.rule() == REFUSED) => finding,
            Some((_, owner)) => Some(Diagnostic::new(&SETTING_CLASH, format_args!("{shown} comes from {owner}"))),
            None if given.contains(&meaning) => Some(Diagnostic::new(&SETTING_CLASH, shown)),
            None => finding,
        }
    }
}

/// Splits `authentication: { webhook: { enabled } }` into the fields that the table lists.
fn flatten(table: Table, name: String, value: Value, out: &mut Vec<(Table, String, Value)>) {
    match value {
        Value::Object(entries) if options::is_section(&name) => {
            entries.into_iter().for_each(|(key, value)| flatten(table, format!("{name}.{key}"), value, out));
        }
        value => out.push((table, name, value)),
    }
}
