//! The kind FelixConfiguration, whose fields are those of the table.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::parameter::Parameter;
use crate::calico::kinds::Kind;
use crate::calico::kinds::info::Impact::AtOnce;
use crate::calico::kinds::info::{FieldInfo, KindInfo, Timing};
use crate::calico::release::{Feature, since};
use crate::value::Selector;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FelixSpec {
    pub node_selector: Option<Selector>,
    #[serde(flatten, serialize_with = "by_field", deserialize_with = "by_parameter")]
    pub settings: BTreeMap<Parameter, Value>,
}

impl Kind for FelixSpec {
    const NAME: &str = "FelixConfiguration";
    const INFO: KindInfo = KindInfo {
        // `Parameter::impacts` says what each field does.
        fields: &[
            FieldInfo::new("/spec/failsafeInboundHostPorts", "null", &[AtOnce]).timed(Timing::Failsafes),
            FieldInfo::new("/spec/failsafeOutboundHostPorts", "null", &[AtOnce]).timed(Timing::Failsafes),
        ],
        inner_defaults: &[
            ("/logSeverityScreen", r#""Info""#),
            ("/reportingInterval", r#""0s""#),
            ("/floatingIPs", r#""Disabled""#),
            ("/bpfConnectTimeLoadBalancing", r#""TCP""#),
            ("/bpfHostNetworkedNATWithoutCTLB", r#""Enabled""#),
            ("/nftablesMode", r#""Auto""#),
            ("/bpfEnabled", "false"),
            ("/wireguardEnabled", "false"),
            ("/wireguardEnabledV6", "false"),
        ],
        ..KindInfo::settings(Self::NAME)
    };

    fn releases_with(path: &str) -> Option<Feature> {
        if path == "nodeSelector" {
            Some(since(3, 32, 0))
        } else {
            Parameter::of_field(path).map(|parameter| parameter.row().releases)
        }
    }
}

fn with_fields() -> impl Iterator<Item = Parameter> {
    Parameter::ALL.iter().copied().filter(|parameter| !parameter.row().field.is_empty())
}

/// Writes what is unset as null, as a struct's `None` is written.
fn by_field<S: Serializer>(settings: &BTreeMap<Parameter, Value>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(with_fields().map(|parameter| (parameter.row().field, settings.get(&parameter))))
}

fn by_parameter<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<Parameter, Value>, D::Error> {
    let setting = |(field, value): (String, Value)| {
        Ok((
            Parameter::of_field(&field).ok_or_else(|| D::Error::custom(format_args!("unknown field `{field}`")))?,
            value,
        ))
    };
    BTreeMap::deserialize(deserializer)?.into_iter().map(setting).collect()
}

impl Parameter {
    /// Whether Calico writes a default for it into every FelixConfiguration, so that one for some nodes hides the value
    /// in `default` (`setDefaults` in `libcalico-go/lib/clientv3/felixconfig.go`, and the CRD).
    pub(crate) fn is_filled_in(self) -> bool {
        matches!(
            self,
            Self::BPFConnectTimeLoadBalancing
                | Self::BPFHostNetworkedNATWithoutCTLB
                | Self::FloatingIPs
                | Self::NFTablesMode
        )
    }
}
