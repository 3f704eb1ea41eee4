//! What a user has told Felix, through [`Felix`], a variable of calico-node or a raw FelixConfiguration.

use super::grammar::{boolean, integer};
use super::parameter::Parameter;
use super::settings::Felix;
use crate::calico::common::claims::Overhead;
use crate::format::container::EnvValue;
use crate::model::Publisher;
use crate::model::plan::ClusterView;
use crate::value::{Family, Variable};

/// One calico-node has this parameter as a variable.
struct FelixVariable(Parameter, String);

/// Lets other components see one of calico-node's extra variables, if it is Felix's.
pub(crate) fn publish_variable(publisher: &mut Publisher<'_>, variable: &Variable, value: &EnvValue) {
    // Felix skips an empty variable.
    let text = value.as_text().filter(|text| !text.is_empty());
    if let Some((parameter, text)) = Parameter::of_variable(variable).zip(text) {
        publish(publisher, parameter, text);
    }
}

/// Lets other components see settings that another tool gives Felix.
pub(crate) fn publish_settings(publisher: &mut Publisher<'_>, felix: &Felix) {
    felix.settings().iter().for_each(|setting| publish(publisher, setting.parameter, &setting.text));
}

fn publish(publisher: &mut Publisher<'_>, parameter: Parameter, text: &str) {
    publisher.publish(FelixVariable(parameter, text.to_owned()));
    for family in Family::BOTH.into_iter().filter(|_| boolean(text) == Some(true)) {
        if parameter == Parameter::wireguard(family) {
            publisher.publish(Overhead::wireguard(family));
        } else if parameter == Parameter::BPFEnabled {
            publisher.publish(Overhead::vxlan(family));
        }
    }
}

impl Parameter {
    pub(crate) fn wireguard(family: Family) -> Self {
        family.choose(Self::WireguardEnabled, Self::WireguardEnabledV6)
    }

    /// The value that the user has given it. Of several, it is the one that Felix takes.
    pub(crate) fn stated(self, cluster: &ClusterView) -> Option<&str> {
        let mut variables = cluster.all::<FelixVariable>().chain(cluster.in_roles());
        let variable = variables.find(|variable| variable.0 == self).map(|variable| &variable.1);
        let (raw, typed) = (self.in_raw(cluster).map(|field| &field.1), Felix::of(cluster).get(self));
        let [in_environment, in_resource] =
            [false, true].map(|has_field| typed.filter(|it| it.in_resource.is_some() == has_field).map(|it| &it.text));
        in_environment.or(variable).or(raw).or(in_resource).map(String::as_str)
    }

    /// The value that calico-node's environment gives it, which defeats every FelixConfiguration, as that would hold it.
    pub(crate) fn in_environment(self, cluster: &ClusterView) -> Option<serde_json::Value> {
        let typed = Felix::of(cluster).get(self).filter(|setting| setting.in_resource.is_none());
        let mut variables = cluster.all::<FelixVariable>().chain(cluster.in_roles());
        let text = typed.map(|it| &it.text).or_else(|| variables.find(|it| it.0 == self).map(|it| &it.1))?;
        Some(self.row().grammar.read(text).filter(|value| !value.is_null()).unwrap_or_else(|| text.as_str().into()))
    }

    pub(crate) fn stated_switch(self, cluster: &ClusterView) -> Option<bool> {
        boolean(self.stated(cluster)?)
    }

    pub(crate) fn stated_number(self, cluster: &ClusterView) -> Option<i64> {
        integer(self.stated(cluster)?)
    }

    /// The port of Felix's metrics, if its own settings switch them on.
    pub(crate) fn metrics_port(cluster: &ClusterView) -> Option<u16> {
        Self::PrometheusMetricsEnabled.stated_switch(cluster).filter(|is_on| *is_on)?;
        Self::PrometheusMetricsPort.stated_number(cluster).unwrap_or(9091).try_into().ok()
    }

    /// Whether the user has given it that one of its choices. Felix ignores case.
    pub(crate) fn is_stated_as(self, cluster: &ClusterView, choice: &str) -> bool {
        self.stated(cluster).is_some_and(|text| text.eq_ignore_ascii_case(choice))
    }
}
