//! Felix's parameters on which all nodes must agree.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::calico::felix::Parameter;
use crate::calico::kinds::installation::DataPlane;

/// What a baseline has for a parameter that is left out, or that means the same.
pub(crate) const DEFAULT: &str = "its default";

pub(crate) struct Agreed {
    pub parameter: Parameter,
    /// The values that mean the same as leaving it out, in lower case.
    pub defaults: &'static [&'static str],
    /// The Installation's data plane for which the operator gives it that value. For any other it resets it.
    pub data_plane: Option<(DataPlane, &'static str)>,
    /// Whether units have it as a variable, which the cluster's objects do not show.
    pub is_in_units: bool,
}

const fn agreed(parameter: Parameter, defaults: &'static [&'static str]) -> Agreed {
    Agreed { parameter, defaults, data_plane: None, is_in_units: false }
}

pub(crate) const AGREED: [Agreed; 9] = [
    Agreed {
        data_plane: Some((DataPlane::Ebpf, "true")),
        is_in_units: true,
        ..agreed(Parameter::BPFEnabled, &["false"])
    },
    agreed(Parameter::IptablesBackend, &["auto"]),
    Agreed {
        data_plane: Some((DataPlane::Nftables, "enabled")),
        ..agreed(Parameter::NFTablesMode, &["auto", "disabled"])
    },
    agreed(Parameter::VXLANPort, &["4789"]),
    agreed(Parameter::VXLANVNI, &["4096"]),
    agreed(Parameter::WireguardEnabled, &["false"]),
    agreed(Parameter::WireguardEnabledV6, &["false"]),
    agreed(Parameter::WireguardListeningPort, &["51820"]),
    agreed(Parameter::WireguardListeningPortV6, &["51821"]),
];

impl Agreed {
    /// Its value among these settings, in lower case, unless that is its default.
    pub(crate) fn among(&self, settings: &BTreeMap<Parameter, Value>) -> Option<String> {
        let value = settings.get(&self.parameter)?;
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_lowercase);
        (!self.defaults.contains(&text.as_str())).then_some(text)
    }

    /// Its value under an Installation with that data plane, or `None` if the operator leaves it alone.
    pub(crate) fn under(&self, data_plane: DataPlane) -> Option<&'static str> {
        self.data_plane.map(|(own, value)| if own == data_plane { value } else { DEFAULT })
    }
}
