//! IPAM's settings on etcd, which calicoctl takes only as flags.

use crate::calico::kinds::Resource;
use crate::calico::kinds::ipam::IpamSpec;
use crate::calico::kinds::values::Switch;
use crate::model::{Applier, Manifest};

/// What a roll-out runs in place of `calicoctl apply`.
#[derive(serde::Serialize)]
pub(crate) struct IpamCommand {
    /// calicoctl's arguments. It writes nothing if the settings hold already.
    pub arguments: Vec<String>,
    /// The rows that `calicoctl ipam show --show-configuration` then has. It does not show KubeVirt's setting.
    rows: Vec<(&'static str, String)>,
}

impl IpamCommand {
    /// `None` unless the manifest holds those settings.
    pub fn of(manifest: &Manifest) -> Option<Self> {
        let spec = Resource::<IpamSpec>::read(
            manifest.objects().first().filter(|_| manifest.applier() == Applier::Calicoctl)?,
        )?
        .ok()?
        .spec;
        let mut command = Self { arguments: vec!["ipam".to_owned(), "configure".to_owned()], rows: Vec::new() };
        for (flag, row, value) in [
            ("strictaffinity", "StrictAffinity", spec.strict_affinity.map(|it| it.to_string())),
            ("max-blocks-per-host", "MaxBlocksPerHost", spec.max_blocks_per_host.map(|it| it.to_string())),
        ] {
            command.arguments.extend(value.iter().map(|value| format!("--{flag}={value}")));
            command.rows.extend(value.map(|value| (row, value)));
        }
        let word = |switch| if switch == Switch::Enabled { "Enabled" } else { "Disabled" };
        let persistence = spec.machine_address_persistence.map(word);
        command.arguments.extend(persistence.map(|word| format!("--kubevirt-ip-persistence={word}")));
        Some(command)
    }
}
