//! How a workload replaces its pods.

use super::BAD_OBJECT;
use super::api::{NumberOrText, Strategy, WorkloadSpec};
use crate::rule::Error;

/// How a workload replaces its pods when their template changes.
///
/// ```
/// use calico_dsl::prelude::*;
///
/// let calico = SelfHosted::new().with_pod(PodSettings::new().with_update_strategy(UpdateStrategy::RollingPercent(10)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UpdateStrategy {
    /// At most this many pods are unavailable at a time.
    Rolling(u16),
    /// At most this share of the pods is unavailable at a time.
    RollingPercent(u8),
    /// For a DaemonSet: a pod is replaced only once someone deletes it.
    OnDelete,
    /// For a Deployment: all pods stop before the first new one starts.
    Recreate,
}

impl UpdateStrategy {
    /// Puts it into the `spec` of a workload of that kind. The workload keeps its own limit on extra pods.
    pub(super) fn add_to(self, spec: &mut WorkloadSpec, kind: &str) -> Result<(), Error> {
        let refuse = |why| Err(Error::new(&BAD_OBJECT, format_args!("`UpdateStrategy::{self:?}` on a {kind} {why}")));
        let strategy = if kind == "DaemonSet" { &mut spec.update_strategy } else { &mut spec.strategy };
        // A workload that recreates its pods must never have two at once.
        let none = Some(NumberOrText::Number(0));
        let surge =
            if strategy.r#type == "Recreate" { none.clone() } else { strategy.rolling_update.max_surge.clone() };
        *strategy = match (self, kind) {
            (_, "ReplicaSet" | "Pod") | (Self::OnDelete, "Deployment") | (Self::Recreate, "DaemonSet") => {
                return refuse("does not exist");
            }
            (Self::Rolling(0) | Self::RollingPercent(0), _) if kind == "DaemonSet" || surge == none => {
                return refuse("could never replace a pod");
            }
            (Self::RollingPercent(101..), _) => return refuse("is more than all pods"),
            (Self::Rolling(pods), _) => Strategy::rolling(NumberOrText::Number(pods), surge),
            (Self::RollingPercent(share), _) => Strategy::rolling(NumberOrText::Text(format!("{share}%")), surge),
            (Self::OnDelete, _) => Strategy::of_type("OnDelete"),
            (Self::Recreate, _) => Strategy::of_type("Recreate"),
        };
        Ok(())
    }
}
