//! What a roll-out must know of the operator.

use crate::calico::common::order::Slot;
use crate::calico::kinds::installation::InstallationSpec;
use crate::model::{Manifest, Plan};

/// A pool that the operator must have made before the manifest is applied. Without an API to write through, the
/// operator makes its pools only in a cluster that has none.
pub(crate) fn awaited_pool(plan: &Plan, manifest: &Manifest) -> Option<String> {
    (manifest.file_name() == Slot::LaterPools.manifest([]).file_name()).then_some(())?;
    let installation = plan.manifests().iter().flat_map(Manifest::objects).find_map(InstallationSpec::of)?;
    Some(installation.calico_network.ip_pools?.into_iter().next()?.name)
}
